#pragma once

#include <span>

#include "solver/model/problem.hpp"
#include "solver/support/files.hpp"

namespace dapple {

/// What every frame of a run has in common.
struct FrameLayout {
    Grid grid;
    Precision precision = Precision::float64;
    std::vector<std::string> fields;
    bool has_shape = false;                     ///< Every field is then NaN outside.
    std::vector<Composite> composites{};        ///< Those whose parts stand together among the fields.
    std::vector<std::string> surface_fields{};  ///< They are not among the others, and have frames of their own.

    static FrameLayout of(const Problem& problem);
    /// The one whose first part is this field, or null.
    [[nodiscard]] const Composite* composite_at(std::size_t field) const;
};

/// Writes a box of all fields, given as [field][z][y][x], as a .vti file. The caller syncs it.
void write_image(const Path& path, const FrameLayout& layout, double time, const Box& box,
                 std::span<const std::byte> values);

/// What write_image() was given.
struct StoredImage {
    double time = 0;
    Box box;
    std::vector<std::byte> values;
};

/// A field that the file lacks is NaN. Throws FileError if Dapple has not written it for this grid.
StoredImage read_image(const Path& path, const FrameLayout& layout);

/// Writes the .pvti file that joins pieces, which lie beside it as <its stem>/<piece_name(number)>.
void write_joined_image(const Path& path, const FrameLayout& layout, const std::vector<Box>& pieces);

std::string piece_name(std::size_t number);

}  // namespace dapple

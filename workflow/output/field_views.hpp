#pragma once

#include "workflow/output/vtk_image.hpp"
#include "workflow/pictures/slice.hpp"

namespace dapple {

/// What one panel of a picture shows of some neighbouring fields of a frame.
struct FieldView {
    enum class Kind { itself, modulus, phase, sum, greatest, leader };
    std::string name;
    std::string range_key;  ///< Under which output.ranges can fix its colours; or empty.
    Kind kind = Kind::itself;
    std::size_t first = 0, count = 1;

    /// Adds the points of `part` to a slice, from the values of a piece of the frame, as [field][z][y][x].
    void show(const Box& piece, const Box& part, Precision precision, std::span<const std::byte> values,
              Slice& slice) const;
};

/// A complex field shows its modulus and its phase. A large family shows its sum, its greatest member's value, and
/// which member that is.
std::vector<FieldView> views_of(const FrameLayout& layout);

}  // namespace dapple

#pragma once

#include <optional>

#include "solver/model/host/samples.hpp"
#include "solver/support/files.hpp"

// Fields as their files hold them. Every reader throws InputError, with the cause alone.
namespace dapple {

struct FieldRequest {
    std::optional<std::string> name{};  ///< Of the dataset or the array.
    std::optional<std::size_t> component{};
    std::size_t dimensions = 1;  ///< 0 for as many as the file has.
    std::size_t most_values = 0;
    std::optional<std::size_t> slice{}, frame{};  ///< Of a stack of pictures.
    bool is_raw = false;                          ///< The stored numbers, neither scaled nor looked up.
    bool wants_values = true;                     ///< Or only the counts and the axes.
    const Grid* grid = nullptr;                   ///< The domain's, once that is known.
};

struct FileAxis {
    std::size_t order = 0;              ///< The axes of the domain are taken in this order, x first.
    std::vector<double> coordinates{};  ///< Of each sample, if the file has any.
    bool is_reversed = false;           ///< Of an axis with none.
    double spacing = 0;                 ///< Of an axis with none, if the file is calibrated. It places no value.
    std::optional<double> low_edge{};   ///< Of such an axis of a map.
    std::string unit{};
};

struct FileField {
    explicit FileField(Samples values) : samples(std::move(values)) {
        for (std::size_t axis = 0; axis < 3; ++axis) axes.at(axis).order = axis;
    }

    Samples samples;
    std::array<FileAxis, 3> axes;
    double scale = 1, offset = 0;   ///< What is stored stands for stored * scale + offset,
    std::vector<double> missing{};  ///< unless, once unsigned, it is one of these,
    Interval valid{};               ///< or lies outside this.
    double wrap = 0;                ///< What a negative value lacks, where unsigned numbers are stored as signed ones.
    bool is_selected = false;       ///< Its first axes are those of the domain, even if one has a single sample.
    bool may_be_transposed = true;  ///< Nothing but their order says which axis is which.
    bool must_cover = false;        ///< Its coordinates must cover the domain, unless it is to be stretched.
};

/// The field has several components, and the request picks none.
struct UnpickedComponent : InputError {
    UnpickedComponent(std::size_t components, const std::string& cause) : InputError(cause), count(components) {}
    std::size_t count;
};

/// Which axes of an array span the domain. The shape is x first.
struct AxisSelection {
    AxisSelection(const std::vector<std::size_t>& shape, const FieldRequest& request);

    std::vector<std::size_t> kept;
    std::optional<std::size_t> component_axis;
    std::size_t component = 0;
    Index3 points{1, 1, 1};
};

/// The component that a request picks, of so many.
std::size_t pick_component(std::size_t count, const FieldRequest& request);
InputError wrong_shape(const std::vector<std::size_t>& shape, std::size_t dimensions);

/// Of red, green, blue, and an opacity from 0 to 1. Stored numbers are not mixed.
double grey_level(const std::array<double, 4>& colour, bool is_raw);

/// Also netCDF-4, with its packing, missing values and coordinates.
FileField read_hdf5(const Path& path, const FieldRequest& request);
FileField read_npy(const Path& path, const FieldRequest& request);
/// Pictures have grey levels from 0 to 1, and their top row at the greatest y.
FileField read_png(const Path& path, const FieldRequest& request);
FileField read_tiff(const Path& path, const FieldRequest& request);
/// Point data or cell data. With no name, the file must hold one array.
FileField read_vti(const Path& path, const FieldRequest& request);
FileField read_pvti(const Path& path, const FieldRequest& request);
/// The distance to a closed surface at the points of the grid, negative inside.
FileField read_mesh(const Path& path, const FieldRequest& request);

/// Atomically, in a form that read_hdf5() gives back. Throws FileError.
void write_hdf5(const Path& path, const std::string& dataset, const PlacedSamples& samples, std::size_t dimensions);

}  // namespace dapple

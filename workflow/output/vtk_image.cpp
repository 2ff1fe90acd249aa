#include "workflow/output/vtk_image.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <list>
#include <sstream>
#include <utility>

#include "solver/support/parallel.hpp"
#include "workflow/output/inline_xml.hpp"
#include "workflow/output/surface_frame.hpp"

namespace dapple {
namespace {

/// The first and the last index along each axis.
std::array<int, 6> vtk_extent(const Box& box) {
    std::array<int, 6> extent{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        extent.at(2 * axis) = static_cast<int>(box.first.at(axis));
        extent.at(2 * axis + 1) = static_cast<int>(box.first.at(axis) + box.extent.at(axis) - 1);
    }
    return extent;
}

constexpr std::size_t least_shared_points = std::size_t{1} << 17;

/// VTK's ghost flags. ParaView draws no cell that has a hidden point.
std::vector<std::byte> hidden_points(const FrameLayout& layout, std::size_t points, std::span<const std::byte> values) {
    constexpr std::byte hidden{2};
    std::vector<std::byte> flags(points);
    parallel_for(points, least_shared_points, [&](std::size_t first, std::size_t end) {
        const std::size_t fields = layout.fields.size();
        for (std::size_t point = first; point < end; ++point) {
            std::size_t field = 0;
            while (field < fields && std::isnan(load_real(values, layout.precision, field * points + point))) ++field;
            if (field == fields) flags[point] = hidden;
        }
    });
    return flags;
}

/// For the surface of a volume, ParaView heeds only these. A cell has the points around it as its corners.
std::vector<std::byte> hidden_cells(const Index3& points, std::span<const std::byte> point_flags) {
    constexpr std::byte hidden{32};
    Index3 cells{};
    std::ranges::transform(points, cells.begin(), [](std::size_t count) { return count > 1 ? count - 1 : 1; });
    const std::size_t right = points[0] - cells[0], up = (points[1] - cells[1]) * points[0],
                      behind = (points[2] - cells[2]) * points[0] * points[1];
    std::vector<std::byte> flags(volume(cells));
    parallel_for(cells[1] * cells[2], divide_up(least_shared_points, cells[0]), [&](std::size_t row, std::size_t end) {
        for (; row < end; ++row) {
            const std::byte* corner = &point_flags[flat_index({0, row % cells[1], row / cells[1]}, points)];
            const auto face = [&](std::size_t x) {
                return corner[x] | corner[x + up] | corner[x + behind] | corner[x + up + behind];
            };
            for (std::size_t x = 0; x < cells[0]; ++x) {
                if ((face(x) | face(x + right)) != std::byte{}) flags[row * cells[0] + x] = hidden;
            }
        }
    });
    return flags;
}

/// An array of the file, which holds so many of the fields.
struct FrameArray {
    std::string name;
    std::size_t fields = 1;
    bool is_vector = false;  ///< ParaView's have three components, in any dimension.

    [[nodiscard]] std::string attributes(Precision precision) const {
        return fmt::format(R"(type="Float{}" Name="{}"{})", 8 * real_bytes(precision), name,
                           is_vector ? R"( NumberOfComponents="3")" : "");
    }
};

std::vector<FrameArray> arrays_of(const FrameLayout& layout) {
    std::vector<FrameArray> arrays;
    for (std::size_t field = 0; field < layout.fields.size();) {
        const Composite* whole = layout.composite_at(field);
        if (whole == nullptr || whole->rank != 1 || whole->is_complex) {
            arrays.push_back({layout.fields[field++]});
            continue;
        }
        for (const std::size_t end = field + whole->parts.size(); field < end; field += layout.grid.dimensions)
            arrays.push_back(
                {layout.fields[field].substr(0, layout.fields[field].rfind('[')), layout.grid.dimensions, true});
    }
    return arrays;
}

/// Names the arrays that a reader shows first.
std::string active_arrays(const std::vector<FrameArray>& arrays) {
    std::string text;
    for (const bool is_vector : {false, true}) {
        const auto first = std::ranges::find(arrays, is_vector, &FrameArray::is_vector);
        if (first != arrays.end()) text += fmt::format(R"( {}="{}")", is_vector ? "Vectors" : "Scalars", first->name);
    }
    return text;
}

std::string placing(const Grid& grid) {
    return fmt::format(R"(Origin="{} {} {}" Spacing="{} {} {}")", grid.first_point(0), grid.first_point(1),
                       grid.first_point(2), grid.spacing(0), grid.spacing(1), grid.spacing(2));
}

constexpr std::string_view ghost_attributes = R"(type="UInt8" Name="vtkGhostType")";

template <std::size_t bytes>
std::vector<std::byte> interleaved(std::span<const std::byte> fields, std::size_t points) {
    std::vector<std::byte> vectors(3 * points * bytes);
    parallel_for(points, least_shared_points, [&](std::size_t first, std::size_t end) {
        for (std::size_t axis = 0; axis < fields.size() / bytes / points; ++axis) {
            for (std::size_t point = first; point < end; ++point)
                std::memcpy(&vectors[(3 * point + axis) * bytes], &fields[(axis * points + point) * bytes], bytes);
        }
    });
    return vectors;
}

}  // namespace

FrameLayout FrameLayout::of(const Problem& problem) {
    FrameLayout layout{problem.box(), problem.precision, names_of(output_fields_of(problem, false)),
                       problem.shape.has_value()};
    layout.surface_fields = names_of(output_fields_of(problem, true));
    std::ranges::copy_if(problem.composites, std::back_inserter(layout.composites), [&](const Composite& own) {
        return std::search(layout.fields.begin(), layout.fields.end(), own.parts.begin(), own.parts.end()) !=
               layout.fields.end();
    });
    return layout;
}

const Composite* FrameLayout::composite_at(std::size_t field) const {
    const auto found =
        std::ranges::find_if(composites, [&](const Composite& own) { return own.parts[0] == fields[field]; });
    return found == composites.end() ? nullptr : &*found;
}

// Inline binary opens in every ParaView; some cannot parse appended data. Field names are identifiers with subscripts,
// and piece names are numbers, so nothing here needs escaping.
void write_image(const Path& path, const FrameLayout& layout, double time, const Box& box,
                 std::span<const std::byte> values) {
    const std::size_t points = volume(box.extent);
    const std::vector<FrameArray> arrays = arrays_of(layout);
    const std::string extent = fmt::format("{}", fmt::join(vtk_extent(box), " "));
    InlineXml xml;
    xml.add_text(
        fmt::format("<?xml version=\"1.0\"?>\n<VTKFile type=\"ImageData\" version=\"2.2\" byte_order=\"{}Endian\" "
                    "header_type=\"UInt64\">\n  <ImageData WholeExtent=\"{}\" {} Direction=\"1 0 0 0 1 0 0 0 1\">\n    "
                    "<FieldData>\n",
                    std::endian::native == std::endian::little ? "Little" : "Big", extent, placing(layout.grid)));
    xml.add_array(R"(type="Float64" Name="TimeValue" NumberOfTuples="1")", std::as_bytes(std::span(&time, 1)));
    xml.add_text(
        fmt::format("    </FieldData>\n  <Piece Extent=\"{}\">\n    <PointData{}>\n", extent, active_arrays(arrays)));
    std::list<std::vector<std::byte>> computed;
    if (layout.has_shape) xml.add_array(ghost_attributes, computed.emplace_back(hidden_points(layout, points, values)));
    for (const FrameArray& own : arrays) {
        std::span<const std::byte> array = values.first(own.fields * points * real_bytes(layout.precision));
        values = values.subspan(array.size());
        if (own.is_vector)
            array = computed.emplace_back(layout.precision == Precision::float32 ? interleaved<4>(array, points)
                                                                                 : interleaved<8>(array, points));
        xml.add_array(own.attributes(layout.precision), array);
    }
    xml.add_text("    </PointData>\n    <CellData>\n");
    if (layout.has_shape && layout.grid.dimensions == 3)
        xml.add_array(ghost_attributes, computed.emplace_back(hidden_cells(box.extent, computed.front())));
    xml.add_text("    </CellData>\n  </Piece>\n  </ImageData>\n</VTKFile>\n");
    xml.write(File(path, O_WRONLY | O_CREAT | O_TRUNC));
}

StoredImage read_image(const Path& path, const FrameLayout& layout) {
    const std::string text = read_start(path, std::filesystem::file_size(path));
    const auto require = [&](bool holds) {
        if (!holds) throw FileError(path.string() + " is damaged, or no frame of this run");
    };
    // None if there is no such array.
    const auto read_array = [&](const std::string& attributes, std::size_t bytes) {
        std::uint64_t size = 0;
        std::vector<std::byte> array;
        std::size_t tag = 0;
        while (tag != std::string::npos && text.compare(tag, attributes.size() + 11, "<DataArray " + attributes) != 0)
            tag = text.find('<', tag + 1);
        if (tag == std::string::npos) return array;
        const std::size_t start = text.find_first_not_of("> \n", text.find('>', tag));
        array.resize(sizeof size + bytes);
        require(start != std::string::npos && decode_base64(std::string_view(text).substr(start), array));
        std::memcpy(&size, array.data(), sizeof size);
        require(size == bytes);
        array.erase(array.begin(), array.begin() + sizeof size);
        return array;
    };
    StoredImage image;
    constexpr std::string_view piece = "<Piece Extent=\"";
    const std::vector<std::byte> time = read_array(R"(type="Float64" Name="TimeValue")", sizeof(double));
    require(!time.empty() && text.find(piece) != std::string::npos && text.ends_with("</VTKFile>\n"));
    image.time = load_real(time, Precision::float64, 0);
    std::istringstream extent(text.substr(text.find(piece) + piece.size(), 128));
    for (std::size_t axis = 0, last = 0; axis < 3; ++axis) {
        extent >> image.box.first.at(axis) >> last;
        require(extent && image.box.first.at(axis) <= last && last < layout.grid.points.at(axis));
        image.box.extent.at(axis) = last + 1 - image.box.first.at(axis);
    }
    const std::size_t points = volume(image.box.extent), bytes = real_bytes(layout.precision);
    require(points < text.size());
    constexpr std::byte part_of_nan{0xFF};
    image.values.assign(layout.fields.size() * points * bytes, part_of_nan);
    std::byte* target = image.values.data();
    for (const FrameArray& own : arrays_of(layout)) {
        const std::vector<std::byte> array =
            read_array(own.attributes(layout.precision), (own.is_vector ? 3 : 1) * points * bytes);
        if (!own.is_vector) std::ranges::copy(array, target);
        for (std::size_t i = 0; own.is_vector && !array.empty() && i < own.fields * points; ++i)
            std::memcpy(target + i * bytes, &array[(i % points * 3 + i / points) * bytes], bytes);
        target += own.fields * points * bytes;
    }
    return image;
}

void write_joined_image(const Path& path, const FrameLayout& layout, const std::vector<Box>& pieces) {
    const Grid& grid = layout.grid;
    const std::vector<FrameArray> arrays = arrays_of(layout);
    std::string text = fmt::format(
        "<?xml version=\"1.0\"?>\n<VTKFile type=\"PImageData\" version=\"1.0\">\n"
        "  <PImageData WholeExtent=\"{}\" GhostLevel=\"0\" {}>\n    <PPointData{}>\n",
        fmt::join(vtk_extent({{}, grid.points}), " "), placing(grid), active_arrays(arrays));
    for (const FrameArray& own : arrays)
        text += fmt::format("      <PDataArray {}/>\n", own.attributes(layout.precision));
    if (layout.has_shape) text += fmt::format("      <PDataArray {}/>\n", ghost_attributes);
    text += "    </PPointData>\n";
    if (layout.has_shape && grid.dimensions == 3)
        text += fmt::format("    <PCellData><PDataArray {}/></PCellData>\n", ghost_attributes);
    for (std::size_t number = 0; number < pieces.size(); ++number) {
        text += fmt::format("    <Piece Extent=\"{}\" Source=\"{}/{}\"/>\n", fmt::join(vtk_extent(pieces[number]), " "),
                            path.stem().string(), piece_name(number));
    }
    write_whole(path, text + "  </PImageData>\n</VTKFile>\n");
}

std::string piece_name(std::size_t number) { return fmt::format("{}.vti", number); }

}  // namespace dapple

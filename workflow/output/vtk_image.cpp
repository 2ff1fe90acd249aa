#include "workflow/output/vtk_image.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <vtkDoubleArray.h>
#include <vtkFieldData.h>
#include <vtkImageData.h>
#include <vtkNew.h>
#include <vtkPointData.h>
#include <vtkSmartPointer.h>
#include <vtkXMLImageDataWriter.h>

#include <vtkCellData.h>
#include <vtkUnsignedCharArray.h>
#include <algorithm>
#include <cmath>
#include <cstring>
#include "workflow/inputs/vtk_lock.hpp"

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

/// ParaView draws no cell that has one of these.
vtkSmartPointer<vtkUnsignedCharArray> hidden_points(const FrameLayout& layout, std::size_t points,
                                                    std::span<const std::byte> values) {
    auto flags = vtkSmartPointer<vtkUnsignedCharArray>::New();
    flags->SetName(vtkDataSetAttributes::GhostArrayName());
    for (std::size_t point = 0; point < points; ++point) {
        std::size_t field = 0;
        while (field < layout.fields.size() && std::isnan(load_real(values, layout.precision, field * points + point)))
            ++field;
        flags->InsertNextValue(field == layout.fields.size() ? vtkDataSetAttributes::HIDDENPOINT : 0);
    }
    return flags;
}

/// For the surface of a volume, ParaView heeds only these.
vtkSmartPointer<vtkUnsignedCharArray> hidden_cells(vtkImageData& image) {
    auto flags = vtkSmartPointer<vtkUnsignedCharArray>::New();
    flags->SetName(vtkDataSetAttributes::GhostArrayName());
    for (vtkIdType cell = 0; cell < image.GetNumberOfCells(); ++cell)
        flags->InsertNextValue(image.IsCellVisible(cell) != 0 ? 0 : vtkDataSetAttributes::HIDDENCELL);
    return flags;
}

/// An array of the file, which holds so many of the fields.
struct FrameArray {
    std::string name;
    std::size_t fields = 1;
    bool is_vector = false;  ///< ParaView's have three components, in any dimension.

    [[nodiscard]] int components() const { return is_vector ? 3 : 1; }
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

void interleave(std::span<const std::byte> fields, std::size_t bytes, vtkDataArray& vectors) {
    const auto points = static_cast<std::size_t>(vectors.GetNumberOfTuples());
    auto* target = static_cast<std::byte*>(vectors.GetVoidPointer(0));
    std::memset(target, 0, 3 * points * bytes);
    for (std::size_t i = 0; i < fields.size() / bytes; ++i)
        std::memcpy(target + (i % points * 3 + i / points) * bytes, &fields[i * bytes], bytes);
}

std::string encode_image(const Path& path, const FrameLayout& layout, double time, const Box& box,
                         std::span<std::byte> values) {
    const auto lock = lock_vtk();
    const Grid& grid = layout.grid;
    vtkNew<vtkImageData> image;
    image->SetExtent(vtk_extent(box).data());
    image->SetOrigin(grid.first_point(0), grid.first_point(1), grid.first_point(2));
    image->SetSpacing(grid.spacing(0), grid.spacing(1), grid.spacing(2));
    if (layout.has_shape) image->GetPointData()->AddArray(hidden_points(layout, volume(box.extent), values));
    if (layout.has_shape && grid.dimensions == 3) image->GetCellData()->AddArray(hidden_cells(*image));
    for (const FrameArray& own : arrays_of(layout)) {
        const auto array = vtkSmartPointer<vtkDataArray>::Take(
            vtkDataArray::CreateDataArray(layout.precision == Precision::float32 ? VTK_FLOAT : VTK_DOUBLE));
        const std::size_t bytes = own.fields * volume(box.extent) * real_bytes(layout.precision);
        array->SetName(own.name.c_str());
        array->SetNumberOfComponents(own.components());
        if (own.is_vector) {
            array->SetNumberOfTuples(static_cast<vtkIdType>(volume(box.extent)));
            interleave(values.first(bytes), real_bytes(layout.precision), *array);
        } else {
            array->SetVoidArray(values.data(), static_cast<vtkIdType>(volume(box.extent)), /*save=*/1);
        }
        vtkPointData& data = *image->GetPointData();
        data.AddArray(array);
        if (own.is_vector && data.GetVectors() == nullptr) data.SetActiveVectors(own.name.c_str());
        if (!own.is_vector && data.GetScalars() == nullptr) data.SetActiveScalars(own.name.c_str());
        values = values.subspan(bytes);
    }
    vtkNew<vtkDoubleArray> time_value;
    time_value->SetName("TimeValue");
    time_value->InsertNextValue(time);
    image->GetFieldData()->AddArray(time_value);

    // Inline binary opens in every ParaView; some cannot parse appended data, and zlib is five times slower.
    // VTK reports success on a full disk, so it writes to memory.
    vtkNew<vtkXMLImageDataWriter> writer;
    writer->SetInputData(image);
    writer->SetDataModeToBinary();
    writer->SetCompressorTypeToNone();
    writer->SetHeaderTypeToUInt64();
    writer->WriteToOutputStringOn();
    if (writer->Write() == 0 || writer->GetErrorCode() != 0) throw FileError("VTK could not encode " + path.string());
    return writer->GetOutputString();
}

}  // namespace

FrameLayout FrameLayout::of(const Problem& problem) {
    FrameLayout layout{problem.grid, problem.precision, names_of(problem.output_fields), problem.shape.has_value()};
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

void write_image(const Path& path, const FrameLayout& layout, double time, const Box& box,
                 std::span<std::byte> values) {
    write_whole(path, encode_image(path, layout, time, box, values));
}

// Field names are identifiers with subscripts, and piece names are numbers, so nothing here needs escaping.
void write_joined_image(const Path& path, const FrameLayout& layout, const std::vector<Box>& pieces) {
    const Grid& grid = layout.grid;
    const std::vector<FrameArray> arrays = arrays_of(layout);
    std::string text = fmt::format(
        "<?xml version=\"1.0\"?>\n<VTKFile type=\"PImageData\" version=\"1.0\">\n"
        "  <PImageData WholeExtent=\"{}\" GhostLevel=\"0\" Origin=\"{}\" Spacing=\"{} {} {}\">\n"
        "    <PPointData {}=\"{}\">\n",
        fmt::join(vtk_extent({{}, grid.points}), " "),
        fmt::format("{} {} {}", grid.first_point(0), grid.first_point(1), grid.first_point(2)), grid.spacing(0),
        grid.spacing(1), grid.spacing(2), arrays[0].is_vector ? "Vectors" : "Scalars", arrays[0].name);
    for (const FrameArray& own : arrays) {
        text += fmt::format("      <PDataArray type=\"Float{}\" Name=\"{}\"{}/>\n", 8 * real_bytes(layout.precision),
                            own.name, own.is_vector ? " NumberOfComponents=\"3\"" : "");
    }
    if (layout.has_shape) text += "      <PDataArray type=\"UInt8\" Name=\"vtkGhostType\"/>\n";
    text += "    </PPointData>\n";
    if (layout.has_shape && grid.dimensions == 3)
        text += "    <PCellData><PDataArray type=\"UInt8\" Name=\"vtkGhostType\"/></PCellData>\n";
    for (std::size_t number = 0; number < pieces.size(); ++number) {
        text += fmt::format("    <Piece Extent=\"{}\" Source=\"{}/{}\"/>\n", fmt::join(vtk_extent(pieces[number]), " "),
                            path.stem().string(), piece_name(number));
    }
    write_whole(path, text + "  </PImageData>\n</VTKFile>\n");
}

std::string piece_name(std::size_t number) { return fmt::format("{}.vti", number); }

}  // namespace dapple

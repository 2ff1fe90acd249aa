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
#include <cmath>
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
    for (const std::string& name : layout.fields) {
        const auto array = vtkSmartPointer<vtkDataArray>::Take(
            vtkDataArray::CreateDataArray(layout.precision == Precision::float32 ? VTK_FLOAT : VTK_DOUBLE));
        array->SetName(name.c_str());
        array->SetVoidArray(values.data(), static_cast<vtkIdType>(volume(box.extent)), /*save=*/1);
        image->GetPointData()->AddArray(array);
        values = values.subspan(volume(box.extent) * real_bytes(layout.precision));
    }
    image->GetPointData()->SetActiveScalars(layout.fields.front().c_str());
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

void write_image(const Path& path, const FrameLayout& layout, double time, const Box& box,
                 std::span<std::byte> values) {
    write_whole(path, encode_image(path, layout, time, box, values));
}

// Field names are identifiers and piece names are numbers, so nothing here needs escaping.
void write_joined_image(const Path& path, const FrameLayout& layout, const std::vector<Box>& pieces) {
    const Grid& grid = layout.grid;
    std::string text = fmt::format(
        "<?xml version=\"1.0\"?>\n<VTKFile type=\"PImageData\" version=\"1.0\">\n"
        "  <PImageData WholeExtent=\"{}\" GhostLevel=\"0\" Origin=\"{}\" Spacing=\"{} {} {}\">\n"
        "    <PPointData Scalars=\"{}\">\n",
        fmt::join(vtk_extent({{}, grid.points}), " "),
        fmt::format("{} {} {}", grid.first_point(0), grid.first_point(1), grid.first_point(2)), grid.spacing(0),
        grid.spacing(1), grid.spacing(2), layout.fields.front());
    for (const std::string& name : layout.fields) {
        text +=
            fmt::format("      <PDataArray type=\"Float{}\" Name=\"{}\"/>\n", 8 * real_bytes(layout.precision), name);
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

// Files that VTK itself has written, and that take several boxes to read.
#include "workflow/inputs/file_field.hpp"

#include <gmock/gmock.h>
#include <vtkCellData.h>
#include <vtkFloatArray.h>
#include <vtkImageData.h>
#include <vtkNew.h>
#include <vtkPointData.h>
#include <vtkSmartPointer.h>
#include <vtkStringArray.h>
#include <vtkXMLImageDataWriter.h>

#include "tests/workflow/configure.hpp"

namespace dapple::test {
namespace {

struct VtiKind {
    Index3 points;
    bool is_cell_data;
    int mode, pieces;
    int type = VTK_FLOAT;
};

/// Writes the array "wanted" beside other numbers and strings, and returns its values.
Field write_image(const Path& path, const VtiKind& kind) {
    vtkNew<vtkImageData> image;
    const auto last = [&](std::size_t axis) {
        return static_cast<int>(kind.points[axis]) - (kind.is_cell_data && kind.points[axis] > 1 ? 0 : 1);
    };
    image->SetExtent(-3, last(0) - 3, 5, last(1) + 5, 1, last(2) + 1);
    const auto wanted = vtk::TakeSmartPointer(vtkDataArray::CreateDataArray(kind.type));
    vtkNew<vtkFloatArray> other;
    vtkNew<vtkStringArray> labels;
    labels->SetName("labels");
    labels->SetNumberOfValues(static_cast<vtkIdType>(volume(kind.points)));
    wanted->SetName("wanted");
    other->SetName("other");
    Field values;
    for (std::size_t i = 0; i < volume(kind.points); ++i) {
        wanted->InsertNextTuple1(values.emplace_back(i % 1009 % (kind.type == VTK_BIT ? 2 : 1009)));
        other->InsertNextValue(0);
    }
    vtkFieldData* data = image->GetPointData();
    if (kind.is_cell_data) data = image->GetCellData();
    if (kind.pieces == 1 && kind.points[1] < 100) data->AddArray(labels);
    data->AddArray(other);
    data->AddArray(wanted);
    vtkNew<vtkXMLImageDataWriter> writer;
    writer->SetFileName(path.c_str());
    writer->SetInputData(image);
    writer->SetDataMode(kind.mode);
    writer->SetNumberOfPieces(kind.pieces);
    EXPECT_EQ(writer->Write(), 1);
    return values;
}

TEST(ImageFiles, GiveEveryKindOfVtiWhole) {
    const ScratchDirectory directory;
    const Path path = directory.path / "image.vti";
    for (const VtiKind& kind : {VtiKind{{131, 129, 127}, false, vtkXMLWriter::Appended, 1},
                                {{131, 129, 127}, true, vtkXMLWriter::Binary, 1},
                                {{1500, 1450, 1}, true, vtkXMLWriter::Appended, 1},
                                {{1500, 1450, 1}, false, vtkXMLWriter::Ascii, 1},
                                {{2'200'000, 1, 1}, true, vtkXMLWriter::Appended, 1},
                                {{1501, 1450, 1}, false, vtkXMLWriter::Binary, 1, VTK_BIT},
                                {{9, 8, 7}, false, vtkXMLWriter::Ascii, 1},
                                {{9, 8, 7}, false, vtkXMLWriter::Binary, 3}}) {
        const Field values = write_image(path, kind);
        const Samples samples = read_vti(path, {"wanted", {}, 3, values.size()}).samples;
        ASSERT_EQ(samples.points(), kind.points);
        EXPECT_EQ(distance(samples.read({{}, kind.points}), values), 0) << kind.mode;
    }
    EXPECT_THAT(
        [&] {
            read_vti(path, {{}, {}, 3, 504});
        },
        testing::ThrowsMessage<InputError>(testing::HasSubstr("other, wanted")));
    EXPECT_THAT(
        [&] {
            read_vti(path, {"other", {}, 3, 503});
        },
        testing::ThrowsMessage<InputError>(testing::HasSubstr("limit")));
}

}  // namespace
}  // namespace dapple::test

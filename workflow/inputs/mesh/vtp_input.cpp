#include <vtkCellArray.h>
#include <vtkIdList.h>
#include <vtkPolyData.h>
#include <vtkXMLPolyDataReader.h>

#include "workflow/inputs/mesh/triangle_mesh.hpp"
#include "workflow/inputs/vtk_lock.hpp"
#include "workflow/inputs/vtk_messages.hpp"

namespace dapple {

TriangleMesh read_vtp(const Path& path) {
    const auto lock = lock_vtk();
    const VtkMessages messages;
    const vtkNew<vtkXMLPolyDataReader> reader;
    reader->SetFileName(path.c_str());
    reader->Update();
    if (messages.hold("ERROR")) throw InputError("is damaged, or is no file of VTK's PolyData");
    vtkPolyData& data = *reader->GetOutput();
    TriangleMesh mesh;
    for (vtkIdType point = 0; point < data.GetNumberOfPoints(); ++point)
        data.GetPoint(point, mesh.points.emplace_back().data());
    const vtkNew<vtkIdList> list;
    for (vtkCellArray* cells : {data.GetPolys(), data.GetStrips()}) {
        if (!cells->IsValid()) throw InputError("is damaged");
        for (vtkIdType cell = 0; cell < cells->GetNumberOfCells(); ++cell) {
            cells->GetCellAtId(cell, list);
            const std::vector<std::int64_t> corners(list->begin(), list->end());
            if (cells == data.GetPolys()) mesh.add_polygon(corners);
            for (std::size_t i = 2; cells != data.GetPolys() && i < corners.size(); ++i)
                mesh.add_polygon({corners[i - 2], corners[i - 1], corners[i]});
        }
    }
    return mesh;
}

}  // namespace dapple

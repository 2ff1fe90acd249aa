#include "workflow/output/surface_frame.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <vtkCellArray.h>
#include <vtkFieldData.h>
#include <vtkPointData.h>
#include <vtkPolyData.h>
#include <vtkXMLPolyDataReader.h>

#include <algorithm>
#include <bit>
#include <list>

#include "solver/simulation.hpp"
#include "workflow/inputs/vtk_lock.hpp"
#include "workflow/inputs/vtk_messages.hpp"
#include "workflow/output/inline_xml.hpp"

namespace dapple {
namespace {

// No field can have a name with a space.
constexpr const char *area_array = "vertex area", *normal_array = "vertex normal", *wall_array = "surface number";

std::set<std::size_t> walls_of_outputs(const Problem& problem) {
    std::set<std::size_t> walls;
    for (const NamedFormula& field : output_fields_of(problem, true))
        walls.insert(location_of_output(problem, field.formula).region);
    return walls;
}

template <class Values>
std::vector<std::byte> in_precision(const Values& values, Precision precision) {
    const std::span bytes = std::as_bytes(std::span(values));
    std::vector<std::byte> stored(bytes.size() / sizeof(double) * real_bytes(precision));
    for (std::size_t i = 0; i < bytes.size() / sizeof(double); ++i)
        store_real(stored, precision, i, load_real(bytes, Precision::float64, i));
    return stored;
}

}  // namespace

void SurfaceMesh::append(const Grid& box, const SurfaceNet& net, std::size_t wall) {
    const auto first = static_cast<std::uint32_t>(points.size());
    dimensions = box.dimensions;
    for (const SurfaceNet::Vertex& vertex : net.vertices)
        points.push_back(vertex.position), normals.push_back(vertex.normal), areas.push_back(vertex.area);
    walls.resize(points.size(), static_cast<std::uint32_t>(wall));
    for (std::size_t start = 0; start < net.elements.size(); start += dimensions) {
        const std::span corners = std::span(net.elements).subspan(start, dimensions);
        const auto wraps = [&](std::uint32_t corner) {
            const Vector3 &from = net.vertices[corners[0]].position, &to = net.vertices[corner].position;
            return way_between(box, from, to) != to - from;
        };
        if (std::ranges::any_of(corners, wraps)) continue;
        for (const std::uint32_t corner : corners) elements.push_back(first + corner);
    }
}

Location location_of_output(const Problem& problem, NodeId formula) {
    if (!problem.has_locations()) return {};
    return location_of(problem, problem.graph, formula).value_or(whole_domain(problem)[0]);
}

std::vector<NamedFormula> output_fields_of(const Problem& problem, bool are_on_surfaces) {
    std::vector<NamedFormula> fields = problem.output_fields;
    std::erase_if(fields, [&](const NamedFormula& own) {
        return location_of_output(problem, own.formula).is_surface != are_on_surfaces;
    });
    return fields;
}

std::shared_ptr<const SurfaceMesh> mesh_of_outputs(const Problem& problem) {
    const auto mesh = std::make_shared<SurfaceMesh>();
    for (const std::size_t wall : walls_of_outputs(problem))
        mesh->append(problem.box(), *SurfaceNets::of(problem, wall), wall);
    return mesh;
}

SurfaceFrame read_surfaces(Simulation& simulation, const std::shared_ptr<const SurfaceMesh>& mesh) {
    const Problem& problem = simulation.problem();
    SurfaceFrame frame{mesh, simulation.time(), {}};
    std::vector<std::byte> values;
    for (const NamedFormula& field : output_fields_of(problem, true)) {
        const std::size_t wall = location_of_output(problem, field.formula).region;
        const std::shared_ptr<const SurfaceNet> net = SurfaceNets::of(problem, wall);
        const auto own = frame.fields.emplace_back(mesh->points.size(), NAN).begin() +
                         (std::ranges::find(mesh->walls, wall) - mesh->walls.begin());
        std::size_t next = 0;
        const auto index = [&] {
            return next < net->vertices.size() ? index_on_device(problem, net->vertices[next], next) : SIZE_MAX;
        };
        for (const Box& box : tile(problem.grid.points, simulation.plan().observation.staging_points)) {
            const std::size_t first = flat_index(box.first, problem.grid.points), end = first + volume(box.extent);
            if (index() >= end) continue;
            values.resize(volume(box.extent) * real_bytes(problem.precision));
            simulation.read({field.formula}, box, values);
            for (; index() < end; ++next)
                own[static_cast<std::ptrdiff_t>(next)] = load_real(values, problem.precision, index() - first);
        }
    }
    return frame;
}

void write_surface_frame(const Path& path, const SurfaceFrame& frame, const std::vector<std::string>& names,
                         Precision precision) {
    const SurfaceMesh& mesh = *frame.mesh;
    const std::string_view kind = std::array{"Verts", "Lines", "Polys"}.at(mesh.dimensions - 1);
    std::vector<std::uint32_t> ends(mesh.elements.size() / mesh.dimensions);
    for (std::size_t i = 0; i < ends.size(); ++i) ends[i] = static_cast<std::uint32_t>((i + 1) * mesh.dimensions);
    InlineXml xml;
    std::list<std::vector<std::byte>> converted;
    const auto add_reals = [&](const std::string& name, const auto& values) {
        xml.add_array(fmt::format(R"(type="Float{}" Name="{}"{})", 8 * real_bytes(precision), name,
                                  sizeof values[0] > sizeof(double) ? R"( NumberOfComponents="3")" : ""),
                      converted.emplace_back(in_precision(values, precision)));
    };
    const auto add_counts = [&](std::string_view name, const std::vector<std::uint32_t>& values) {
        xml.add_array(fmt::format(R"(type="Int32" Name="{}")", name), std::as_bytes(std::span(values)));
    };
    xml.add_text(
        fmt::format("<?xml version=\"1.0\"?>\n<VTKFile type=\"PolyData\" version=\"1.0\" byte_order=\"{}Endian\" "
                    "header_type=\"UInt64\">\n  <PolyData>\n    <FieldData>\n",
                    std::endian::native == std::endian::little ? "Little" : "Big"));
    xml.add_array(R"(type="Float64" Name="TimeValue" NumberOfTuples="1")", std::as_bytes(std::span(&frame.time, 1)));
    xml.add_text(fmt::format(
        "    </FieldData>\n  <Piece NumberOfPoints=\"{}\" NumberOf{}=\"{}\">\n    <PointData Scalars=\"{}\"{}>\n",
        mesh.points.size(), kind, ends.size(), names[0],
        mesh.dimensions == 3 ? fmt::format(R"( Normals="{}")", normal_array) : ""));
    for (std::size_t field = 0; field < names.size(); ++field) add_reals(names[field], frame.fields[field]);
    add_reals(area_array, mesh.areas), add_reals(normal_array, mesh.normals), add_counts(wall_array, mesh.walls);
    xml.add_text("    </PointData>\n    <Points>\n");
    add_reals("vertex position", mesh.points);
    xml.add_text(fmt::format("    </Points>\n    <{}>\n", kind));
    if (!ends.empty()) add_counts("connectivity", mesh.elements), add_counts("offsets", ends);
    xml.add_text(fmt::format("    </{}>\n  </Piece>\n  </PolyData>\n</VTKFile>\n", kind));
    xml.write(File(path, O_WRONLY | O_CREAT | O_TRUNC));
}

SurfaceFrame read_surface_frame(const Path& path, const std::vector<std::string>& names) {
    const auto lock = lock_vtk();
    const VtkMessages messages;
    const vtkNew<vtkXMLPolyDataReader> reader;
    reader->SetFileName(path.c_str());
    reader->Update();
    vtkPolyData& data = *reader->GetOutput();
    vtkDataArray *normals = data.GetPointData()->GetArray(normal_array),
                 *time = data.GetFieldData()->GetArray("TimeValue");
    if (messages.hold("ERROR") || normals == nullptr || normals->GetNumberOfComponents() != 3 || time == nullptr)
        throw InputError(fmt::format("{} is not a frame as Dapple writes it", path.string()));
    const auto mesh = std::make_shared<SurfaceMesh>();
    mesh->dimensions = data.GetNumberOfPolys() > 0 ? 3 : data.GetNumberOfLines() > 0 ? 2 : 1;
    for (vtkIdType point = 0; point < data.GetNumberOfPoints(); ++point) {
        data.GetPoint(point, mesh->points.emplace_back().data());
        normals->GetTuple(point, mesh->normals.emplace_back().data());
    }
    vtkDataArray& corners = *(mesh->dimensions == 3 ? data.GetPolys() : data.GetLines())->GetConnectivityArray();
    for (vtkIdType i = 0; i < corners.GetNumberOfTuples(); ++i)
        mesh->elements.push_back(static_cast<std::uint32_t>(corners.GetTuple1(i)));
    SurfaceFrame frame{mesh, time->GetTuple1(0), {}};
    for (const std::string& name : names) {
        std::vector<double>& values = frame.fields.emplace_back(mesh->points.size(), NAN);
        vtkDataArray* array = data.GetPointData()->GetArray(name.c_str());
        for (std::size_t i = 0; array != nullptr && i < values.size(); ++i)
            values[i] = array->GetComponent(static_cast<vtkIdType>(i), 0);
    }
    return frame;
}

}  // namespace dapple

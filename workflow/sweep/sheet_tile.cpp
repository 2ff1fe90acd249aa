#include "workflow/sweep/sheet_tile.hpp"

#include "solver/model/local/shape_probe.hpp"
#include "solver/model/membranes/locations.hpp"
#include "workflow/output/surface_picture.hpp"
#include "workflow/pictures/panels.hpp"

namespace dapple {
namespace {

constexpr std::size_t points_read_at_once = std::size_t{1} << 20;

std::vector<double> values_in(const CheckpointReader& checkpoint, const std::string& species, const Box& box) {
    std::vector<double> values(volume(box.extent));
    checkpoint.read(species, box, Precision::float64, std::as_writable_bytes(std::span(values)));
    return values;
}

/// `region` has the species' place as its shape.
SheetTile tile_of_volume(const CheckpointReader& checkpoint, const std::string& species, const Problem* region) {
    const Grid& grid = checkpoint.header().grid;
    Slice slice = grid.dimensions == 1 ? Slice(grid, {0, 1}, {SheetTile::side, 1})
                                       : Slice(grid, {0, 1}, drawn_shares(grid, 2), SheetTile::side);
    std::optional<ShapeProbe> probe;
    if (region != nullptr) probe.emplace(*region);
    for (const Box& piece : tile(grid.points, points_read_at_once)) {
        const std::optional<Box> box = slice.cut(piece);
        if (!box) continue;
        std::vector<double> values = values_in(checkpoint, species, *box);
        auto value = values.begin();
        each_point(*box, [&](const Index3& point) {
            const auto [x, y, z] = point;
            if (probe && !(*probe)({static_cast<double>(x), static_cast<double>(y), static_cast<double>(z)}).is_inside)
                *value = NAN;
            ++value;
        });
        slice.add(*box, *box, Precision::float64, std::as_bytes(std::span(values)));
    }
    const bool is_map = grid.dimensions > 1;
    return {slice.range(), is_map, [slice, is_map](const Bounds& scale) {
                constexpr Colour grey = 2;
                if (is_map) return paint(slice.raster(), scale, paper);
                Canvas frame(SheetTile::side, SheetTile::side, grey);
                frame.paste(draw_curve(slice, scale, SheetTile::side - 2, SheetTile::side - 2), 1, 1);
                return frame;
            }};
}

SheetTile tile_of_surface(const CheckpointReader& checkpoint, const std::string& species, const Problem& problem,
                          std::size_t wall) {
    const std::shared_ptr<const SurfaceNet> net = SurfaceNets::of(problem, wall);
    std::vector<double> values;
    std::size_t first = 0;
    // Both the boxes and the vertices come in the order of the points.
    for (const Box& box : tile(problem.grid.points, points_read_at_once)) {
        const std::vector<double> stored = values_in(checkpoint, species, box);
        while (values.size() < net->vertices.size()) {
            const std::size_t place = index_on_device(problem, net->vertices[values.size()], values.size()) - first;
            if (place >= stored.size()) break;
            values.push_back(stored[place]);
        }
        first += stored.size();
    }
    Bounds range;
    range.include(values);
    SurfaceMesh mesh;
    mesh.append(problem.box(), *net, wall);
    return {range, true,
            [box = problem.box(), mesh = std::move(mesh), values = std::move(values)](const Bounds& scale) {
                if (box.dimensions == 3) return draw_surface(mesh, values, scale, SheetTile::side, false);
                const std::array<double, 3> shares = drawn_shares(box, 2);
                return draw_membrane(box, mesh, values, scale, static_cast<int>(SheetTile::side * shares[0]),
                                     static_cast<int>(SheetTile::side * shares[1]));
            }};
}

}  // namespace

std::optional<SheetTile> read_tile(const CheckpointReader& checkpoint, const std::string& species,
                                   const Problem* problem) {
    if (std::ranges::count(checkpoint.header().species, species) == 0) return std::nullopt;
    if (problem == nullptr || !problem->shape) return tile_of_volume(checkpoint, species, nullptr);
    const auto found = std::ranges::find(problem->species, species, &Species::name);
    if (found == problem->species.end() || problem->grid.points != checkpoint.header().grid.points) return std::nullopt;
    const auto [region, is_surface] = found->location;
    if (is_surface && problem->box().dimensions == 1) return std::nullopt;
    if (is_surface) return tile_of_surface(checkpoint, species, *problem, region);
    const Problem view = problem->has_locations() ? view_of_region(*problem, region) : *problem;
    return tile_of_volume(checkpoint, species, &view);
}

}  // namespace dapple

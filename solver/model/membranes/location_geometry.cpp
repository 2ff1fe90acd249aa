#include "solver/model/membranes/location_geometry.hpp"

#include <algorithm>
#include "solver/model/membranes/vertex_list.hpp"
#include "solver/support/parallel.hpp"

namespace dapple {

LocationGeometry::LocationGeometry(const Problem& problem, std::size_t reach) : problem_(problem), fields_(problem) {
    for (const auto& [region, is_surface] : inhabited_locations(problem)) {
        if (!is_surface) regions_.try_emplace(region, problem, region, reach);
    }
    for (const Membrane& membrane : membranes_of(problem)) {
        const SurfaceNet& net = *(nets_[membrane.wall] = SurfaceNets::of(problem, membrane.wall));
        if (problem.locations.box) link_numbers_ = number_links(net);
        for (const std::size_t region : membrane.read) {
            const Region& own = regions_.at(region);
            sides_[{membrane.wall, region}] = link_side(net, membrane.wall, region, own.view, own.geometry);
        }
    }
}

LocationGeometry::Rows LocationGeometry::rows_of(std::size_t field) const {
    const std::size_t kind = GeometryFields(problem_).kind();
    if (field <= kind) return field < kind ? rows_of(steps_along(field - problem_.inputs.size())) : rows_of_kinds();
    if (field >= fields_.first_of_membranes) return rows_of(values_of(fields_[field]));
    for (const auto& [region, own] : regions_) {
        const bool is_presence = field == fields_.presence({region});
        if (is_presence || (field - own.fields.first < own.fields.count && !own.fields[field].is_of_layers()))
            return std::bind_front(&Geometry::read_row, &own.geometry, is_presence ? own.fields.kind() : field);
    }
    return {};
}

LocationGeometry::Rows LocationGeometry::rows_of(SparseValues values) const {
    return [points = problem_.grid.points, all = std::make_shared<const SparseValues>(std::move(values))](
               const Index3& first, std::span<double> row) {
        const std::size_t start = flat_index(first, points);
        std::ranges::fill(row, 0);
        for (auto own = std::ranges::lower_bound(*all, start, {}, &SparseValues::value_type::first);
             own != all->end() && own->first < start + row.size(); ++own)
            row[own->first - start] = own->second;
    };
}

// A cell is regular only if it is so for each region that has it, and holds no vertex and gets no share of one.
LocationGeometry::Rows LocationGeometry::rows_of_kinds() const {
    SparseValues marked;
    for (std::size_t field = fields_.first_of_membranes; field < fields_.end; ++field) {
        using enum MembraneField::Quantity;
        if (fields_[field].quantity == area || fields_[field].quantity == share)
            std::ranges::copy(values_of(fields_[field]), std::back_inserter(marked));
    }
    std::sort(marked.begin(), marked.end());
    return [this, marks = rows_of(std::move(marked))](const Index3& first, std::span<double> values) {
        constexpr auto near_edge = static_cast<double>(CellKind::near_edge),
                       regular = static_cast<double>(CellKind::regular);
        const std::size_t start = round_down(first[0], cells_in_run);
        const std::size_t end =
            std::min(divide_up(first[0] + values.size(), cells_in_run) * cells_in_run, problem_.grid.points[0]);
        std::vector<double> kinds(end - start), own(kinds.size());
        marks({start, first[1], first[2]}, kinds);
        for (double& kind : kinds) kind = kind != 0 ? near_edge : 0;
        for (const auto& [number, region] : regions_) {
            region.geometry.read_row(region.fields.kind(), {start, first[1], first[2]}, own);
            for (std::size_t x = 0; x < kinds.size(); ++x) {
                if (own[x] != 0 && kinds[x] != near_edge) kinds[x] = std::min(own[x], regular);
            }
        }
        for (std::size_t x = 0; x < kinds.size(); x += cells_in_run) {
            const std::span run = std::span(kinds).subspan(x, std::min(cells_in_run, kinds.size() - x));
            if (std::ranges::count(run, regular) == cells_in_run) run[0] = static_cast<double>(CellKind::regular_run);
            if (std::ranges::count(run, 0) == std::ssize(run)) run[0] = kind_of_outside_run;
        }
        std::ranges::copy(std::span(kinds).subspan(first[0] - start, values.size()), values.begin());
    };
}

const SurfaceNet::Link* LocationGeometry::find_link(const SurfaceNet& net, std::size_t vertex,
                                                    std::size_t number) const {
    for (std::size_t entry = net.link_starts[vertex]; entry < net.link_starts[vertex + 1]; ++entry) {
        if ((link_numbers_.empty() ? net.links[entry].direction : link_numbers_[entry]) == number)
            return &net.links[entry];
    }
    return nullptr;
}

LocationGeometry::SparseValues LocationGeometry::steps_along(std::size_t link) const {
    const SurfaceNet& net = *nets_.begin()->second;
    return at_vertices(net, [&](std::size_t i) {
        const SurfaceNet::Link* own = find_link(net, i, link);
        const double step = own == nullptr ? 0 : static_cast<double>(own->other) - static_cast<double>(i);
        if (problem_.precision == Precision::float32 && std::abs(step) > 0x1p24)
            throw InputError("single precision cannot number the vertices of so large a surface; use double");
        return step;
    });
}

LocationGeometry::SparseValues LocationGeometry::at_vertices(const SurfaceNet& net,
                                                             const std::function<double(std::size_t)>& value_at) const {
    constexpr std::size_t vertices_per_thread = 1 << 14;
    SparseValues values(net.vertices.size());
    parallel_for(values.size(), vertices_per_thread, [&](std::size_t i, std::size_t end) {
        for (; i < end; ++i) values[i] = {index_on_device(problem_, net.vertices[i], i), value_at(i)};
    });
    return values;
}

LocationGeometry::SparseValues LocationGeometry::shares_of(const MembraneField& field) const {
    const Grid& grid = problem_.grid;
    const std::vector<SurfaceNet::Vertex>& vertices = nets_.at(field.wall)->vertices;
    const std::vector<SideLink>& links = sides_.at({field.wall, field.region});
    SparseValues values;
    for (std::size_t i = 0; i < vertices.size(); ++i) {
        const Index3 cell = cell_beside(grid, vertices[i].cell, corner_offset(field.part)).value();
        if (const double share = links[i].shares.at(field.part); share != 0)
            values.emplace_back(flat_index(cell, grid.points), share / cell_measure(grid));
    }
    std::sort(values.begin(), values.end());
    return values;
}

// A label changes at the very edge, so it is read just inside.
LocationGeometry::SparseValues LocationGeometry::inputs_on(const SurfaceNet& net, std::size_t input) const {
    constexpr double inwards = 0.75;
    const Grid& grid = problem_.box();
    const Input& own = problem_.inputs[input];
    const bool are_labels = own.samples.are_labels || own.coarsened.are_labels;
    InputSampler sampler(are_labels ? own.samples : own.coarsened, grid);
    SparseValues values;
    for (const SurfaceNet::Vertex& vertex : net.vertices) {
        const Vector3 position = vertex.position - (are_labels ? inwards : 0) * (vertex.normal * spacings_of(grid));
        values.emplace_back(index_on_device(problem_, vertex, values.size()), sampler.at(place_at(grid, position)));
    }
    return values;
}

LocationGeometry::SparseValues LocationGeometry::values_of(const MembraneField& field) const {
    using enum MembraneField::Quantity;
    const SurfaceNet& net = *nets_.at(field.wall);
    if (field.quantity == share) return shares_of(field);
    if (field.quantity == input) return inputs_on(net, field.part);
    const std::vector<SideLink>* side = field.quantity >= corners ? &sides_.at({field.wall, field.region}) : nullptr;
    const double measure = cell_measure(problem_.grid);
    const auto value_at = [&](std::size_t i) -> double {
        const SurfaceNet::Vertex& vertex = net.vertices[i];
        switch (field.quantity) {
            case area: return vertex.area / measure;
            case position: return vertex.position.at(field.part);
            case normal: return vertex.normal.at(field.part);
            case beyond: return static_cast<double>(field.wall == 0 ? vertex.sides.inner : vertex.sides.outer);
            case corners: return (*side)[i].corners;
            case shift: return (*side)[i].shift.at(field.part);
            case depth: return (*side)[i].depth;
            default: break;
        }
        const SurfaceNet::Link* own = find_link(net, i, field.part);
        return own != nullptr ? own->weight / measure : 0;
    };
    return at_vertices(net, value_at);
}

}  // namespace dapple

// The kernels that take the cells one by one: stencils and reductions.
#include <algorithm>
#include "solver/model/local/cells.hpp"
#include "solver/model/membranes/vertex_list.hpp"
#include "solver/runtime/checks/pass_check.hpp"

namespace dapple {

std::vector<double> PassCheck::given_at_points(std::size_t field) {
    std::vector<std::size_t> places(points_.size());
    std::ranges::transform(points_, places.begin(),
                           [&](const TestPoint& at) { return field * field_size_ + at.place; });
    return answers_.read(plan_.stored, places);
}

std::vector<double> PassCheck::kinds_at_points() {
    if (!problem_.shape) return std::vector(points_.size(), static_cast<double>(CellKind::regular));
    return given_at_points(GeometryFields(problem_).kind());
}

void PassCheck::drop_points_outside() {
    const std::vector<double> kinds = kinds_at_points();
    std::erase_if(points_, [&, kind = kinds.begin()](const TestPoint&) mutable { return *kind++ == 0; });
}

// The first lines lie at the walls of the box, which a shape seldom reaches.
bool PassCheck::choose_cells(std::size_t axis) {
    constexpr std::size_t most_draws = 32;
    points_.clear();
    for (std::size_t draw = 0; draw < most_draws && points_.empty(); ++draw) {
        points_ = choose_points(plan_.decomposition, site_.subdomain, axis, false, problem_.species.size(), draw);
        drop_points_outside();
    }
    return !points_.empty();
}

// Leaves the points inside the shape, and returns the values of the other formulas there.
std::vector<PassCheck::Values> PassCheck::expect_results(const std::vector<GraphResult>& results,
                                                         const std::vector<NodeId>& others) {
    drop_points_outside();
    std::vector<NodeId> roots = values_of(results);
    roots.insert(roots.end(), others.begin(), others.end());
    for (const NodeId id : graph_.walk(roots, [](const Node& node) { return node.op != Op::neighbour; }))
        graph_[id].op == Op::neighbour ? fetch_neighbour(id) : fetch(id, nullptr);
    std::vector<Values> values = evaluate(roots);
    for (std::size_t i = 0; i < results.size(); ++i) {
        for (std::size_t point = 0; point < points_.size(); ++point)
            expect(results[i], points_[point], values[i][point]);
    }
    return {values.begin() + std::ssize(results), values.end()};
}

// The two formulas agree only where the stored coefficients are true, and here those hold test values.
void PassCheck::operator()(const StencilPass& pass) {
    if (!choose_cells(0)) return;
    upload_scalars(pass.constants);
    std::vector<NodeId> formulas = values_of(pass.results);
    formulas.insert(formulas.end(), pass.regular.begin(), pass.regular.end());
    const std::vector<Values> values = expect_results({}, formulas);
    const std::vector<double> kinds = kinds_at_points();
    for (std::size_t point = 0; point < points_.size(); ++point) {
        bool is_regular = !pass.regular.empty() && kinds[point] >= static_cast<double>(CellKind::regular);
        for (std::size_t axis = 0; axis < 3; ++axis) {
            const std::size_t along = points_[point].point.at(axis), reach = pass.reach.at(axis);
            is_regular = is_regular && along >= reach && along + reach < problem_.grid.points.at(axis);
        }
        for (std::size_t i = 0; i < pass.results.size(); ++i)
            expect(pass.results[i], points_[point], values[is_regular ? pass.results.size() + i : i][point]);
    }
    launch("a stencil", {});
}

// The points of the subdomain's first work-group, unless those are very many.
void PassCheck::operator()(const ReductionPass& pass) {
    constexpr std::size_t most_points = 8192;
    const Decomposition& decomposition = plan_.decomposition;
    const std::size_t unit = decomposition.own_units(site_.subdomain).first;
    Box box{{}, problem_.grid.points};
    box.extent.at(decomposition.axis()) =
        std::min(Decomposition::unit_planes(decomposition.axis()), box.extent.at(decomposition.axis()));
    box.first.at(decomposition.axis()) = unit * Decomposition::unit_planes(decomposition.axis());
    const std::size_t count = divide_up(volume(box.extent), pass.shares);
    std::size_t index = 0;
    each_point(box, [&](const Index3& point) {
        if (index++ < std::min(count, most_points) && point[1] < problem_.grid.points[1])
            points_.push_back({point, 0, 0, 0, place_of(decomposition, site_.subdomain, point)});
    });
    upload_scalars(pass.constants);
    std::vector<NodeId> operands;
    operands.reserve(pass.reductions.size());
    for (const NodeId id : pass.reductions) operands.push_back(graph_[id].operands[0]);
    const std::vector<Values> values = expect_results(pass.results, operands);
    for (std::size_t i = 0; i < values.size() && count <= most_points && !points_.empty(); ++i) {
        const bool adds = graph_[pass.reductions[i]].op == Op::total;
        Interval part = values[i][0];
        double magnitude = 0;
        for (const Interval& value : std::span(values[i]).subspan(1)) {
            part = adds ? part + value : Interval{std::max(part.low, value.low), std::max(part.high, value.high)};
            magnitude += std::max(std::abs(value.low), std::abs(value.high));
        }
        // Each addition rounds, here and on the device, and those of equal values all to one side.
        const double epsilon = problem_.precision == Precision::float32 ? 0x1p-23 : 0x1p-52;
        const double slack = magnitude * (rounding_.relative + static_cast<double>(count) * epsilon);
        if (std::isfinite(magnitude))
            answers_.expect(plan_.partials, 2 * (unit * pass.shares * values.size() + i),
                            rounding_(part) + Interval::around(0, adds ? slack : 0));
    }
    launch("a reduction", {});
}

// As kernels/stencil/neighbours.cl finds it.
void PassCheck::fetch_neighbour(NodeId id) {
    const Node& leaf = graph_[graph_[id].operands[0]];
    const NeighbourCode code = NeighbourCode::unpack(graph_[id].index);
    const Grid& grid = problem_.grid;
    const std::optional<std::size_t> link = link_of(grid, code.offset);
    const std::vector<double> steps = link ? given_at_points(problem_.inputs.size() + *link) : std::vector<double>{};
    auto step = steps.begin();
    std::vector<std::size_t> offsets;
    for (const TestPoint& at : points_) {
        Index3 cell{};
        double coordinate = 0;
        for (std::size_t axis = 0; axis < 3; ++axis) {
            const auto count = static_cast<long>(grid.points.at(axis)),
                       period = grid.has_walls(axis) ? 2 * count : count;
            const long index = static_cast<long>(at.point.at(axis)) + code.offset.at(axis),
                       wrapped = (index % period + period) % period;
            const long in_grid = wrapped < count ? wrapped : period - 1 - wrapped;
            cell.at(axis) =
                static_cast<std::size_t>(axis != 0 && axis == plan_.decomposition.halo_axis ? index : in_grid);
            if (axis == leaf.index)
                coordinate = static_cast<double>(code.goes_on ? index : in_grid) * grid.spacing(axis);
        }
        if (link) cell = {static_cast<std::size_t>(static_cast<double>(at.point[0]) + *step++), 0, 0};
        const std::size_t place = place_of(plan_.decomposition, site_.subdomain, cell);
        if (leaf.op == Op::input && leaf.index < plan_.given_fields)
            offsets.push_back(leaf.index * field_size_ + place);
        if (leaf.op == Op::input && leaf.index >= plan_.given_fields)
            known_[id].push_back(give(plan_.stored, leaf.index * field_size_ + place));
        if (leaf.op == Op::coordinate)
            known_[id].push_back(rounding_(Interval::of(grid.first_point(leaf.index))) +
                                 rounding_(Interval::of(coordinate)));
        if (own_uses(leaf.op) == uses_random) known_[id].push_back(bound_random(leaf.op));
        if (leaf.op == Op::species)
            known_[id].push_back(give(plan_.state, place * problem_.species.size() + leaf.index));
    }
    for (const double value : answers_.read(plan_.stored, offsets)) known_[id].push_back(Interval::of(value));
}

}  // namespace dapple

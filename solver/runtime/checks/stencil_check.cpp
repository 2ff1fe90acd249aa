#include <algorithm>
#include "solver/plan/passes/stencils.hpp"
#include "solver/runtime/checks/pass_check.hpp"

namespace dapple {

// Stage 4 of 6 reads three slots, and every formula of time is as at the start.
void PassCheck::operator()(const StencilPass& pass) {
    points_ = choose_points(plan_.decomposition, site_.subdomain, 0, false);
    upload_scalars(pass.constants);
    const Span span{.stage = {4, 0.5, 0.25, -0.125, std::min(1.0, coefficients_.dt()), 0}, .stage_count = 6};
    const StageSlots slots(span.stage.number);
    const std::size_t width = pass.targets.size();
    const auto in_work = [&](std::size_t slot, std::size_t place, std::size_t i) {
        return (slot * field_size_ + place) * width + i;
    };
    for (const NodeId id : graph_.walk(pass.anywhere)) {
        if (graph_[id].op == Op::neighbour) fetch_neighbour(id, pass, slots.source);
    }
    const std::vector<Values> rates = evaluate(pass.anywhere);
    std::vector<std::size_t> places;
    for (const TestPoint& at : points_) places.push_back(GeometryFields(problem_).kind() * field_size_ + at.place);
    const std::vector<double> kinds =
        problem_.shape ? answers_.read(plan_.stored, places) : std::vector(places.size(), 1.0);
    for (std::size_t entry = 0; entry < points_.size() * width; ++entry) {
        const std::size_t i = entry % width, point = entry / width, place = points_[point].place,
                          target = pass.targets[i];
        if (kinds[point] == 0) continue;
        if (pass.kind == StencilPass::Kind::store) {
            answers_.expect(plan_.stored, target * field_size_ + place, rates[i][point]);
            continue;
        }
        const bool is_last = pass.kind == StencilPass::Kind::last;
        const Interval start = give(plan_.state, in_state(points_[point], target));
        Interval change = rounding_(rounding_(Interval::of(span.stage.rate)) * rates[i][point]);
        if (pass.kind != StencilPass::Kind::first) {
            const auto weighed = [&](double weight, std::size_t slot) {
                return Interval::of(weight) * give(plan_.work, in_work(slot, place, i), false);
            };
            change = change + weighed(span.stage.previous, slots.source) + weighed(span.stage.older, slots.older) +
                     weighed(span.stage.first, 0);
        }
        const Interval result = change + (is_last ? Interval::of(1 - span.stage.previous) * start : Interval::of(0)) +
                                Interval::around(0, 4 * rounding_.relative);
        if (!is_last) answers_.expect(plan_.work, in_work(slots.target, place, i), result);
        if (is_last && graph_[problem_.species[target].cutoff].is_zero())
            answers_.expect(plan_.state, in_state(points_[point], target), result);
    }
    launch("a stencil", span);
}

// As kernels/stencil/neighbours.cl finds it.
void PassCheck::fetch_neighbour(NodeId id, const StencilPass& pass, std::size_t slot) {
    const Node& leaf = graph_[graph_[id].operands[0]];
    const NeighbourCode code = NeighbourCode::unpack(graph_[id].index);
    const Grid& grid = problem_.grid;
    const auto target = static_cast<std::size_t>(std::ranges::find(pass.targets, leaf.index) - pass.targets.begin());
    const bool is_staged = pass.kind > StencilPass::Kind::first && !code.is_at_start && target < pass.targets.size();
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
        const std::size_t place = place_of(plan_.decomposition, site_.subdomain, cell);
        if (leaf.op == Op::input) offsets.push_back(leaf.index * field_size_ + place);
        if (leaf.op == Op::coordinate)
            known_[id].push_back(rounding_(Interval::of(grid.first_point(leaf.index))) +
                                 rounding_(Interval::of(coordinate)));
        if (own_uses(leaf.op) == uses_random) known_[id].push_back(bound_random(leaf.op));
        if (leaf.op != Op::species) continue;
        const Interval start = give(plan_.state, place * problem_.species.size() + leaf.index);
        const Interval staged =
            is_staged ? give(plan_.work, (slot * field_size_ + place) * pass.targets.size() + target, false)
                      : Interval::of(0);
        known_[id].push_back(is_staged && pass.kind == StencilPass::Kind::last ? staged : rounding_(start + staged));
    }
    for (const double value : answers_.read(plan_.stored, offsets)) known_[id].push_back(Interval::of(value));
}

}  // namespace dapple

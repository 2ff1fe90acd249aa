#include "solver/runtime/checks/pass_check.hpp"
#include <algorithm>
#include <set>
#include "solver/formula/evaluator.hpp"
#include "solver/support/hash.hpp"
#include "solver/support/parallel.hpp"

namespace dapple {

std::vector<TestPoint> choose_points(const Decomposition& decomposition, std::size_t subdomain, std::size_t axis,
                                     bool takes_whole_lines, std::size_t species, std::size_t draw) {
    constexpr std::size_t wanted_points = 2048, many_species = 64;
    const std::size_t most_pairs = species < many_species ? 4 : 2;
    const std::size_t length = decomposition.grid.points.at(axis), pairs = pair_count(decomposition, axis),
                      across = axis == 0 ? 1 : 0;
    std::set<std::size_t> chosen{draw == 0 ? pairs - 1 : hash_combine(pairs, draw) % pairs};
    if (length <= 8 * wanted_points && draw == 0) chosen.insert(0);
    for (std::size_t i = 2; i < std::min(most_pairs, wanted_points / length); ++i)
        chosen.insert(hash_combine(i + draw * most_pairs, pairs) % pairs);
    std::vector<TestPoint> points;
    for (std::size_t pair : chosen) {
        while (pair > 0 && !pair_origin(decomposition, subdomain, axis, pair)) --pair;
        if (!points.empty() && points.back().pair == pair) continue;
        Index3 point = pair_origin(decomposition, subdomain, axis, pair).value();
        for (std::size_t line = 0; line < 2 && point.at(across) < decomposition.grid.points.at(across);
             ++line, ++point.at(across)) {
            for (std::size_t distance = 0; distance < length; ++distance) {
                if (!takes_whole_lines && distance == wanted_points)
                    distance = std::max(distance, length - wanted_points);
                point.at(axis) = distance;
                points.push_back({point, pair, line, distance, place_of(decomposition, subdomain, point)});
            }
        }
    }
    return points;
}

std::size_t PassCheck::in_state(const TestPoint& at, std::size_t species) const {
    return at.place * problem_.species.size() + species;
}

// Work fields may be modes, which sum to values of a sane size only if they are small and of both signs.
Interval PassCheck::give(BufferId buffer, std::size_t offset) {
    const double value = test_value(hash_combine(buffer, offset));
    return Interval::of(answers_.give(buffer, offset, buffer == plan_.work ? (value - 0.5) / 8 : value));
}

void PassCheck::expect(const GraphResult& result, const TestPoint& at, const Interval& value) {
    answers_.expect(result.is_species ? plan_.state : plan_.stored,
                    result.is_species ? in_state(at, result.target) : result.target * field_size_ + at.place, value);
}

void PassCheck::launch(std::string_view kernel, Span span) {
    for (std::size_t i = 0; i < span.arguments.numbers.size(); ++i) span.arguments.numbers.at(i) = test_value(i);
    answers_.check(kernel, [&] { built_.enqueue(span, site_, {0, built_.pair_count()}); });
}

// Every stage gets the time of the start.
void PassCheck::upload_scalars(const ScalarTable& table, std::optional<double> substep) {
    const auto at_start = [&](const ScalarTable& own) {
        Evaluator evaluator(graph_, own.formulas);
        const std::span<const double> values = evaluator.evaluate([&](NodeId) { return problem_.clock.start; });
        return std::vector(values.begin(), values.end());
    };
    std::vector<double> constants = coefficients_.leading_values(), timed;
    constants.back() = substep.value_or(constants.back());
    std::ranges::copy(at_start(table), std::back_inserter(constants));
    context_.upload(table.buffer, constants);
    const std::vector<double> row = at_start(plan_.timed);
    for (std::size_t i = 0; i <= 2 * plan_.timed_rows_per_half; ++i) timed.insert(timed.end(), row.begin(), row.end());
    context_.upload(plan_.timed.buffer, timed);
}

// Gives or reads a leaf that kernels load.
void PassCheck::fetch(NodeId id, const GraphPass* pass) {
    const Node& node = graph_[id];
    if (known_.contains(id)) return;
    std::vector<std::size_t> offsets;
    const std::size_t table_size = volume(table_box(plan_.decomposition, site_.subdomain).extent);
    for (const TestPoint& at : points_) {
        if (node.op == Op::species) known_[id].push_back(give(plan_.state, in_state(at, node.index)));
        if (node.op == Op::mirror) known_[id].push_back(mirrored(id, *pass, at.point));
        if (node.op == Op::argument) known_[id].push_back(Interval::of(test_value(node.index)));
        if (node.op == Op::scalar) known_[id].push_back(give(plan_.scalars, node.index));
        if (node.op == Op::input && node.index < plan_.given_fields)
            offsets.push_back(node.index * field_size_ + at.place);
        if (node.op == Op::input && node.index >= plan_.given_fields)
            known_[id].push_back(give(plan_.stored, node.index * field_size_ + at.place));
        if (node.op == Op::table)
            offsets.push_back(node.index * table_size + table_place(plan_.decomposition, site_.subdomain, at.point));
    }
    for (const double value : answers_.read(node.op == Op::input ? plan_.stored : plan_.mode_table_buffer, offsets))
        known_[id].push_back(Interval::of(value));
}

// By root.
std::vector<PassCheck::Values> PassCheck::evaluate(const std::vector<NodeId>& roots) {
    constexpr std::size_t operations_per_thread = 1 << 15;
    std::vector results(roots.size(), Values(points_.size()));
    const std::size_t operations = 1 + graph_.walk(roots, [&](const Node& node) { return is_computed(node); }).size();
    parallel_for(points_.size(), divide_up(operations_per_thread, operations), [&](std::size_t first, std::size_t end) {
        evaluate(roots, {first, end - first}, results);
    });
    return results;
}

bool PassCheck::is_computed(const Node& node) const { return node.is_field && !known_.contains(graph_.id_of(node)); }

void PassCheck::evaluate(const std::vector<NodeId>& roots, Range points, std::vector<Values>& results) const {
    const Grid& grid = problem_.grid;
    const auto is_given = [&](const Node& node) { return !is_computed(node); };
    std::unordered_map<NodeId, Interval> uniform;
    IntervalEvaluator evaluator(graph_, roots, rounding_, is_given);
    for (std::size_t i = points.first; i < points.end(); ++i) {
        const std::span<const Interval> values = evaluator.evaluate([&](NodeId id) {
            const Node& node = graph_[id];
            if (const auto found = known_.find(id); found != known_.end()) return found->second[i];
            if (own_uses(node.op) == uses_random) return bound_random(node.op);
            if (node.op == Op::coordinate) {
                const auto index = static_cast<double>(
                    spatial_index(plan_.decomposition, node.index, points_[i].point.at(node.index)));
                return rounding_(Interval::of(grid.first_point(node.index))) +
                       rounding_(Interval::of(index * grid.spacing(node.index)));
            }
            const auto [entry, is_new] = uniform.try_emplace(id);
            if (is_new) {
                Evaluator at_start(graph_, {node.op == Op::staged ? node.operands[0] : id});
                entry->second =
                    rounding_(Interval::of(at_start.evaluate([&](NodeId) { return problem_.clock.start; })[0]));
            }
            return entry->second;
        });
        for (std::size_t root = 0; root < roots.size(); ++root) results[root][i] = values[root];
    }
}

void check_pass(Context& context, const Problem& problem, const Plan& plan, const Coefficients& coefficients,
                Passes& passes, PassId pass) {
    BuiltPass& built = passes[pass];
    std::set<std::uint64_t>& checked = context.connection->checked_kernels;
    const auto* reduction = std::get_if<ReductionPass>(&plan.passes[pass]);
    if (checked.contains(passes.kernel_hash(pass)) || (reduction != nullptr && reduction->finishes)) return;
    std::visit(PassCheck(context, problem, plan, coefficients, built,
                         plan.footprints[pass].layout.value_or(SlabLayout::x_lines)),
               plan.passes[pass]);
    checked.insert(passes.kernel_hash(pass));
}

}  // namespace dapple

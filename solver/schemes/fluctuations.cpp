#include "solver/schemes/fluctuations.hpp"

#include <algorithm>
#include <numbers>

#include "solver/plan/passes/located_formulas.hpp"
#include "solver/schemes/schemes.hpp"
#include "solver/support/hash.hpp"

namespace dapple {
namespace {

/// How far a draw may go down and up.
struct Room {
    Formula below, above;
};

/// With the mean 0 and this variance, or as much of it as the room allows. `normal` is a standard normal number.
Formula bounded_draw(Formula variance, const Room& room, Formula normal) {
    constexpr double safe_deviations = 5;
    const Formula none = normal.number(0), deviation = variance.call(Op::sqrt);
    const Formula near = room.below.call(Op::min, room.above), far = room.below.call(Op::max, room.above);
    const Formula clipped = (deviation * normal).call(Op::min, near).call(Op::max, -near);
    const Formula tossed = choose(normal.call(Op::greater, none), deviation, -deviation);
    // Its small values come from the normal's tails, so single precision resolves rare leaps too.
    const Formula uniform = (normal.call(Op::abs) * normal.number(1 / std::numbers::sqrt2)).call(Op::erfc);
    const Formula leap = (variance / near).call(Op::min, far);
    const Formula away = choose((uniform * (near + leap)).call(Op::less, near), leap, -near);
    const Formula skewed = choose(room.below.call(Op::less_equal, room.above), away, -away);
    const Formula bounded = choose(deviation.call(Op::less_equal, near), tossed, skewed);
    const Formula drawn = choose((normal.number(safe_deviations) * deviation).call(Op::less, near), clipped, bounded);
    return choose(near.call(Op::greater, none), drawn, none);
}

/// That of one step in one cell. It is 0 where its formula is not a number, as a root is beyond its zero.
Formula variance_of_step(Planning& planning, const Fluctuation& fluctuation) {
    const Grid& grid = planning.problem.grid;
    const Species& moved = planning.problem.species[fluctuation.yields.at(0).species];
    const Formula none = zero(planning.plan.graph), weight = weight_in(planning, moved.location);
    const Formula cell = none.number(grid.measure() / static_cast<double>(volume(grid.points)));
    const Formula scale = planning.formula(planning.plan.noise_switch) * planning.formula(planning.plan.dt) / cell;
    const Formula variance = scale * as_seen_by(planning, moved, planning.formula(fluctuation.variance)) / weight;
    return choose((variance * weight).call(Op::greater, none), variance, none);
}

/// Noise never takes a species across 0, from either side.
void narrow(Room& room, Formula value, Formula amount, Formula share) {
    const Formula none = value.number(0), reach = share * (value / amount).call(Op::abs);
    const Formula is_positive = value.call(Op::greater_equal, none);
    const Formula lies_below = choose(amount.call(Op::greater, none), is_positive, is_positive.call(Op::logical_not));
    const Formula binds = share.call(Op::greater, none);
    room.below = choose(binds.call(Op::logical_and, lies_below), room.below.call(Op::min, reach), room.below);
    room.above = choose(binds.call(Op::greater, lies_below), room.above.call(Op::min, reach), room.above);
}

/// What all fluctuations add to each species.
std::vector<Formula> draw_changes(Planning& planning) {
    constexpr double boundless = 1e30;
    const Problem& problem = planning.problem;
    const Formula none = zero(planning.plan.graph);
    const auto part_of = [&](const Yield& own, Formula variance) {
        return planning.formula(own.amount) * planning.formula(own.amount) * variance;
    };
    std::vector<Formula> totals(problem.species.size(), none), changes = totals;
    for (const Fluctuation& fluctuation : problem.fluctuations) {
        for (const Yield& own : fluctuation.yields)
            totals[own.species] = totals[own.species] + part_of(own, variance_of_step(planning, fluctuation));
    }
    for (const Fluctuation& fluctuation : problem.fluctuations) {
        const Formula variance = variance_of_step(planning, fluctuation);
        Room room{none.number(boundless), none.number(boundless)};
        for (const Yield& own : fluctuation.yields) {
            const Formula value = planning.formula(problem.species[own.species].value);
            const Formula part = part_of(own, variance), total = totals[own.species];
            narrow(room, value, planning.formula(own.amount), part.id == total.id ? none.number(1) : part / total);
            if (fluctuation.ceiling)
                room.above = room.above.call(Op::min, planning.formula(*fluctuation.ceiling) - value);
        }
        const auto stream = static_cast<std::uint32_t>(hash_text(fluctuation.name));
        const Formula draw =
            bounded_draw(variance, room, planning.formula(planning.plan.graph.leaf(Op::randn, stream)));
        for (const Yield& own : fluctuation.yields)
            changes[own.species] = changes[own.species] + planning.formula(own.amount) * draw;
    }
    return changes;
}

}  // namespace

FluctuationStep::FluctuationStep(Planning& planning) : planning_(planning), program_(planning) {
    const Problem& problem = planning.problem;
    if (problem.fluctuations.empty()) return;
    Formulas targets;
    std::vector<NodeId> values;
    const std::vector<Formula> changes = draw_changes(planning);
    const Formula rounding = changes[0].number(problem.precision == Precision::float32 ? 1e-6 : 1e-14);
    for (std::size_t s = 0; s < changes.size(); ++s) {
        if (changes[s].is(0)) continue;
        // Where every share was taken, only the rounding of their sum is left.
        const Formula before = planning.formula(problem.species[s].value), after = before + changes[s];
        const Formula is_spent = after.call(Op::abs).call(Op::less, rounding * before.call(Op::abs));
        const Formula value = cut_off(choose(is_spent, before.number(0), after), problem.species[s]);
        targets.push_back(before);
        values.push_back(where_it_lives(planning, problem.species[s], value, before).id);
    }
    program_.set(targets, at_row(planning, values, static_cast<std::uint32_t>(2 * problem.numerics.substeps)));
    std::ranges::copy(program_.formulas(), std::back_inserter(planning.closing_formulas));
}

void FluctuationStep::add_to_cycle() {
    close_steps_with(planning_.plan, launches_of(planning_.plan, program_.plan_in_step()));
}

}  // namespace dapple

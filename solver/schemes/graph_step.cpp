#include "solver/schemes/graph_step.hpp"

#include "solver/formula/elimination.hpp"
#include "solver/model/histories.hpp"
#include "solver/plan/passes/graph_builder.hpp"
#include "solver/plan/passes/stored_coefficients.hpp"
#include "solver/schemes/exponential_step.hpp"
#include "solver/schemes/schemes.hpp"
#include "solver/space/discretisation.hpp"

namespace dapple {
namespace {

/// The methods of kernels/strang, for one substep from the time of one row.
class ReactionSubstep {
public:
    ReactionSubstep(Planning& planning, const Formulas& state, std::uint32_t row)
        : planning_(planning),
          reaction_(planning.plan.reaction),
          u_(state.begin(), state.begin() + std::ssize(reaction_.rates)),
          h_(planning.formula(planning.plan.substep)),
          row_(row) {}

    Formulas operator()() {
        if (!reaction_.gate_slopes.empty()) return rush_larsen(rush_larsen(u_, half(), 0), h_, 1);
        const ReactionMethod method = planning_.problem.numerics.reaction_method;
        const Formulas a = rates(u_, 0), b = rates(u_ + half() * a, 1);
        if (method == ReactionMethod::midpoint) return u_ + h_ * b;
        if (method == ReactionMethod::stiff) return lobatto_unless_slow(u_ + h_ * b);
        const Formulas c = rates(u_ + half() * b, 1), d = rates(u_ + h_ * c, 2);
        return u_ + h_ / h_.number(6) * (a + h_.number(2) * (b + c) + d);
    }

private:
    [[nodiscard]] Formula half() const { return h_.number(0.5) * h_; }
    Formulas at(const std::vector<NodeId>& formulas, const Formulas& values, std::uint32_t later) {
        return substitute(at_row(planning_, without_stored_coefficients(planning_, formulas), row_ + later),
                          planning_.species(), values);
    }
    Formulas rates(const Formulas& values, std::uint32_t later) { return at(reaction_.rates, values, later); }

    // The slope of a species that is no gate is 0.
    Formulas rush_larsen(Formulas trial, Formula length, std::uint32_t later) {
        const Formulas rate = rates(trial, later), slope = at(reaction_.gate_slopes, trial, later);
        for (std::size_t s = 0; s < trial.size(); ++s)
            trial[s] =
                u_[s] + length * (slope[s] * length).call(Op::exprel) * (rate[s] + slope[s] * (u_[s] - trial[s]));
        return trial;
    }

    /// As in kernels/strang/stiff.cl.
    Formula is_slow(const Formulas& values, std::uint32_t later) {
        const Formulas slopes = at(reaction_.jacobian, values, later);
        const std::size_t count = u_.size();
        Formula rows = h_.number(0), columns = rows;
        for (std::size_t s = 0; s < count; ++s) {
            Formula row = h_.number(0), column = row;
            for (std::size_t k = 0; k < count; ++k)
                row = row + slopes[s * count + k].call(Op::abs), column = column + slopes[k * count + s].call(Op::abs);
            rows = rows.call(Op::max, row), columns = columns.call(Op::max, column);
        }
        return (h_ * rows.call(Op::min, columns)).call(Op::less_equal, h_.number(0.5));
    }

    Formulas lobatto_unless_slow(const Formulas& midpoint) {
        const Formula stays_slow = is_slow(u_, 0).call(Op::logical_and, is_slow(midpoint, 2));
        Formulas next = lobatto();
        for (std::size_t s = 0; s < next.size(); ++s) next[s] = choose(stays_slow, midpoint[s], next[s]);
        return next;
    }

    Formulas lobatto() {
        constexpr int newton_steps = 5;
        const std::size_t count = u_.size();
        std::array stages{u_, u_};
        for (int iteration = 0; iteration < newton_steps; ++iteration) {
            std::vector rows(2 * count, std::vector(2 * count + 1, h_.number(0)));
            for (std::uint32_t stage = 0; stage < 2; ++stage) {
                const Formulas rate = rates(stages.at(stage), 2 * stage),
                               slopes = at(reaction_.jacobian, stages.at(stage), 2 * stage);
                for (std::size_t s = 0; s < count; ++s) {
                    std::vector<Formula>& row = rows[stage * count + s];
                    for (std::size_t k = 0; k < count; ++k)
                        row[stage * count + k] = h_.number(k == s ? 1 : 0) - h_ * slopes[s * count + k];
                    row[(1 - stage) * count + s] = h_.number(stage == 0 ? 1 : -1);
                    const Formula a = stages[0][s] - u_[s], b = stages[1][s] - u_[s];
                    row.back() = h_ * rate[s] + (stage == 0 ? -a - b : a - b);
                }
            }
            const std::vector<Formula> changes = solve_by_elimination(rows);
            for (std::size_t i = 0; i < changes.size(); ++i)
                stages.at(i / count)[i % count] = stages.at(i / count)[i % count] + changes[i];
        }
        return stages[1];
    }

    Planning& planning_;
    const Reaction& reaction_;
    Formulas u_;
    Formula h_;
    std::uint32_t row_;
};

/// Each mode grows and turns by its symbol times dt. A coefficient that depends on time has its mean by Simpson's rule.
Formulas diffuse(Planning& planning, Formulas state) {
    const Problem& problem = planning.problem;
    const auto rows_per_half = static_cast<std::uint32_t>(2 * problem.numerics.substeps);
    GraphBuilder builder(planning);
    const Formula dt = planning.formula(planning.plan.dt), none = dt.number(0);
    for (std::size_t s = 0; s < problem.own_species().size(); ++s) {
        const Species& species = problem.species[s];
        Formula growth = none;
        std::map<AxisSet, Formula> turns;
        for (const LinearTerm& term : species.terms) {
            const auto at = [&](std::uint32_t half) {
                return at_row(planning, {term.coefficient}, half * rows_per_half)[0];
            };
            const Formula factor = dt * (at(0) + dt.number(4) * at(1) + at(2)) / dt.number(6);
            const ModeTables& tables = builder.tables_of(term.multiplier, species.bases());
            for (std::size_t part = 0; part < tables.parts.size(); ++part) {
                Formula& sum =
                    tables.parts[part] == 0 ? growth : turns.try_emplace(tables.parts[part], none).first->second;
                sum = sum + factor * planning.formula(planning.plan.graph.leaf(
                                         Op::table, static_cast<std::uint32_t>(tables.first + part)));
            }
        }
        if (species.terms.empty()) continue;
        const Formula modes = builder.convert(state[s], at_points, species.bases());
        Formula turned = modes;
        for (const auto& [axes, angle] : turns)
            turned = angle.call(Op::cos) * turned +
                     angle.call(Op::sin) * planning.formula(planning.plan.graph.apply(Op::mirror, {turned.id}, axes));
        const Formula change = growth.call(Op::expm1) * turned + (turns.empty() ? none : turned - modes);
        state[s] = state[s] + builder.convert(change, species.bases(), at_points);
    }
    return state;
}

Formulas transport(Planning& planning, const Formulas& state, const StagePlan& stages) {
    switch (planning.problem.numerics.scheme) {
        case Scheme::strang: return diffuse(planning, state);
        case Scheme::etdrk2: return etdrk2_step(planning, state).state;
        case Scheme::etdrk4: return etdrk4_step(planning, state).state;
        case Scheme::rkl2:
        case Scheme::rk4: return rkl2_transport(planning, state, stages);
        case Scheme::implicit: break;
    }
    throw std::logic_error("an implicit step is no formula");
}

}  // namespace

Formulas step_formulas(Planning& planning, const Formulas& state, const StagePlan& stages) {
    const Problem& problem = planning.problem;
    Formulas next =
        problem.numerics.splits_reaction
            ? reaction_formulas(planning, transport(planning, reaction_formulas(planning, state, 0), stages), 1)
            : transport(planning, state, stages);
    for (std::size_t s = 0; s < next.size(); ++s) next[s] = cut_off(next[s], problem.species[s]);
    if (problem.numerics.scheme == Scheme::strang)
        next = add_weighted_noise(planning, next, static_cast<std::uint32_t>(2 * problem.numerics.substeps));

    return history_formulas(planning, next, zero(planning.plan.graph).number(0.5));
}

Formulas reaction_formulas(Planning& planning, Formulas state, std::uint32_t half) {
    const auto substeps = static_cast<std::uint32_t>(planning.problem.numerics.substeps);
    if (half == 0)
        state = substitute(at_row(planning, planning.plan.reaction.with_noise, 0), planning.species(), state);
    for (std::uint32_t substep = 0; substep < substeps; ++substep)
        std::ranges::copy(ReactionSubstep(planning, state, 2 * (half * substeps + substep))(), state.begin());
    return state;
}

Formulas history_formulas(Planning& planning, const Formulas& state, Formula middle) {
    const Problem& problem = planning.problem;
    const Formula leaf = planning.formula(planning.plan.graph.leaf(Op::time, middle_share));
    const auto last_row = static_cast<std::uint32_t>(4 * problem.numerics.substeps);
    Formulas next = state;
    for (const auto& [species, formula] : update_histories(problem, planning.formula(planning.plan.dt))) {
        const Formulas whole = substitute(discretisation_of(problem).discretise(planning, {formula}), {leaf}, {middle});
        next[species] = substitute(at_row(planning, whole.ids(), last_row), planning.species(), state)[0];
    }
    return next;
}

}  // namespace dapple

// A stage K of a Rosenbrock step solves A K = b. So its weight goes to b as the solution v of the transposed system,
// and to the state and the parameters also through A, as the derivative of -v A K.
#include "solver/sensitivity/implicit_adjoint.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "solver/model/equations/solved_species.hpp"
#include "solver/model/local/cells.hpp"
#include "solver/model/membranes/vertex_list.hpp"
#include "solver/plan/passes/located_formulas.hpp"
#include "solver/plan/passes/stencils.hpp"
#include "solver/plan/passes/transposition.hpp"
#include "solver/schemes/graph_step.hpp"
#include "solver/schemes/schemes.hpp"
#include "solver/solving/implicit_steps.hpp"
#include "solver/space/discretisation.hpp"

namespace dapple {
namespace {

Formulas each_times(const Formulas& factors, Formulas values) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = factors[i] * values[i];
    return values;
}

Formulas each_over(Formulas values, const Formulas& divisors) {
    for (std::size_t i = 0; i < values.size(); ++i) {
        if (!divisors[i].is(1)) values[i] = choose(divisors[i], values[i] / divisors[i], values[i].number(0));
    }
    return values;
}

/// In place. A coupling whose opposite has no room is left out, which only slows the solve.
void transpose_multigrid(Planning& planning, ProgramBuilder& prepare) {
    const MultigridPlan plan = planning.plan.multigrid.value();
    Graph& graph = planning.plan.graph;
    const Formula none = zero(graph);
    const std::size_t width = plan.width;
    const Formulas matrix = planning.values(plan.matrix), x = planning.values(planning.declare_field(width));
    const auto beside = [&](Formula value, const Offset& offset) {
        return planning.formula(graph.apply(Op::neighbour, {value.id}, NeighbourCode{offset}.pack()));
    };
    const auto entry = [&](std::size_t offset, std::size_t coupling) {
        return matrix[width * width + offset * plan.couplings.size() + coupling];
    };
    Formulas product(width, none);
    for (std::size_t i = 0; i < width * width; ++i) product[i / width] = product[i / width] + matrix[i] * x[i % width];
    for (std::size_t o = 0; o < plan.offsets.size(); ++o) {
        const Offset& offset = plan.offsets[o];
        const Offset way_back =
            link_of(planning.problem.grid, offset) ? offset : Offset{-offset[0], -offset[1], -offset[2]};
        const auto back = static_cast<std::size_t>(std::ranges::find(plan.offsets, way_back) - plan.offsets.begin());
        for (std::size_t c = 0; c < plan.couplings.size(); ++c) {
            const auto [row, column] = plan.couplings[c];
            const auto opposite = static_cast<std::size_t>(std::ranges::find(plan.couplings, std::pair(column, row)) -
                                                           plan.couplings.begin());
            const bool has_room = back < plan.offsets.size() && opposite < plan.couplings.size();
            product[row] = product[row] + entry(o, c) * (beside(x[column], offset) - x[column]);
            prepare.set(entry(o, c), has_room ? beside(entry(back, opposite), offset) : none);
        }
    }
    for (std::size_t column = 0; column < width; ++column) {
        Formulas ones(width, none);
        ones[column] = inside_shape(planning, none.number(1), none);
        const Formulas sums = transposed(planning.problem.grid, product, x, ones);
        for (std::size_t row = 0; row < width; ++row) prepare.set(matrix[row * width + column], sums[row]);
    }
    prepare.then();
}

Step moves_in_step(const Problem& problem, const Act& steps) {
    return static_cast<Step>(ImplicitSteps::count_substeps(problem, steps.stretch, steps.fastest_rate)) +
           (problem.numerics.splits_reaction ? 3 : 1);
}

class ImplicitAdjoint final : public StepAdjoint {
public:
    explicit ImplicitAdjoint(const AdjointPlanning& adjoint) {
        Planning& planning = adjoint.planning;
        const Problem& problem = planning.problem;
        if (!open_turns(problem, planning.plan.graph).empty())
            throw InputError("there is no gradient of a solved body that is free to turn; hold it at a wall");
        const LinearSystem system = implicit_system(planning);
        for (const NodeId capacity : planning.plan.implicit.value().capacities)
            capacities_.push_back(planning.formula(capacity));
        for (Field& field : shares_) field = planning.declare_field(system.species.size());
        solution_ = planning.declare_field(system.species.size());
        values_ = planning.declare_field(problem.species.size());
        plan_transposed_solver(planning, system);
        plan_stages(adjoint, system);
        plan_ends(adjoint, system);
    }

    void take(Workspace& workspace, const Act& act, Step first, Step end) override {
        ImplicitSteps steps(workspace.problem(), workspace.plan(), workspace.engine());
        for (Step number = first; number < end; ++number) {
            const Move move = find_move(workspace, act, number);
            switch (move.part) {
                case Part::solve: steps.solve_species(act.time); break;
                case Part::reaction: steps.react(act.stretch, move.step, move.half); break;
                case Part::stages: steps.take_stages(move.substep); break;
                case Part::close: steps.centre(), steps.close(act.stretch, move.step); break;
            }
            if (steps.failure())
                throw Divergence("as the run was taken again for its gradient, " + steps.failure().value().cause);
        }
    }

    void undo(Workspace& workspace, const Act& act, Step number, Field before) override {
        const Move move = find_move(workspace, act, number);
        if (move.part == Part::close) return undo_close(workspace, call_in(act, move), before);
        workspace.load_state(before);
        take(workspace, act, number, number + 1);
        if (move.part == Part::solve) return undo_solve(workspace, act.time);
        if (move.part == Part::stages) return undo_stages(workspace, move.substep, before);
        if (workspace.problem().has_algebraic_species() &&
            (move.half == 1 || !workspace.plan().implicit.value().solve_directly))
            undo_solve(workspace, act.stretch.stage_time(move.step, static_cast<double>(move.half)));
        workspace.apply(undo_reactions_.at(move.half), {before}, {}, call_in(act, move));
    }

private:
    enum class Part { solve, reaction, stages, close };

    struct Move {
        Part part;
        Step step = 0;
        std::size_t half = 0;
        ImplicitSteps::Substep substep{};
    };

    static Move find_move(Workspace& workspace, const Act& act, Step number) {
        if (act.kind == Act::Kind::solve) return {Part::solve};
        const Problem& problem = workspace.problem();
        const Step each = moves_in_step(problem, act), place = number % each, step = act.stretch.first + number / each;
        const Step reactions = problem.numerics.splits_reaction ? 1 : 0;
        if (place == each - 1) return {Part::close, step};
        if (reactions > 0 && (place == 0 || place == each - 2)) return {Part::reaction, step, place == 0 ? 0U : 1U};
        const ImplicitSteps steps(problem, workspace.plan(), workspace.engine());
        return {Part::stages, step, 0,
                steps.substep(act.stretch, step, static_cast<std::uint64_t>(place - reactions),
                              static_cast<std::uint64_t>(each - 1 - 2 * reactions))};
    }

    static ProgramCall call_in(const Act& steps, const Move& move) {
        return call_for_step(steps.stretch, move.step - steps.stretch.first);
    }

    void solve(Workspace& workspace, KrylovSolver& solver, Field share) const {
        constexpr int most_products = 2000;
        const bool is_single = workspace.problem().precision == Precision::float32;
        workspace.apply(right_side_, {share});
        solver.start(solution_);
        if (const double error = solver.iterate(is_single ? 1e-5 : 1e-10, most_products).error;
            !(error < (is_single ? 1e-3 : 1e-7)))
            throw Divergence(
                fmt::format("a linear solve for the gradient stopped at a residual of {:.2g} of its size", error));
    }

    // With a step of 0 only the solved species' rows count, and their own weights cancel.
    void undo_solve(Workspace& workspace, double time) const {
        KrylovSolver solver(workspace.plan(), transposed_, workspace.engine());
        KrylovSolver(workspace.plan(), workspace.engine()).prepare(time, 0, 0);
        solver.prepare(time, 0, 0);
        if (undo_centring_) workspace.apply(*undo_centring_);
        workspace.apply(share_out_);
        solve(workspace, solver, shares_[3]);
        workspace.save_state(values_);
        workspace.apply(undo_right_side_, {}, {}, {time});
    }

    void undo_close(Workspace& workspace, const ProgramCall& call, Field before) const {
        if (undo_closing_) {
            workspace.load_state(before);
            ImplicitSteps(workspace.problem(), workspace.plan(), workspace.engine()).centre();
            workspace.save_state(values_);
            workspace.apply(*undo_closing_, {values_}, {}, call);
        }
        if (undo_centring_) workspace.apply(*undo_centring_);
    }

    void undo_stages(Workspace& workspace, const ImplicitSteps::Substep& substep, Field before) const {
        const auto& [start, end, whole, noise] = substep;
        const double length = rosenbrock_gamma * whole;
        workspace.load_state(before);
        workspace.apply(share_out_);
        KrylovSolver solver(workspace.plan(), transposed_, workspace.engine());
        KrylovSolver(workspace.plan(), workspace.engine()).prepare(start, length, 0);
        solver.prepare(start, length, 0);
        for (std::size_t stage = rosenbrock_stages.size(); stage-- > 0;) {
            const auto& [is_at_end, trend, shifts, carried] = rosenbrock_stages.at(stage);
            solve(workspace, solver, shares_.at(stage));
            workspace.apply(shift_, {}, {shifts[0], shifts[1]});
            workspace.apply(undo_right_side_, {},
                            {length, shifts[0], shifts[1], rosenbrock_gamma * carried[0], rosenbrock_gamma * carried[1],
                             rosenbrock_gamma * carried[2]},
                            {is_at_end ? end : start});
            workspace.apply(undo_matrix_, {workspace.plan().implicit.value().stages.at(stage)}, {length, trend * whole},
                            {start});
            // The amplitudes are those of the stage's own time.
            if (noise && undo_noise_)
                workspace.apply(*undo_noise_, {}, {length}, {is_at_end ? end : start, {}, whole, *noise});
        }
    }

    // The unknown is v over the capacities, in which diffusion has the matrix that it has in the steps.
    void plan_transposed_solver(Planning& planning, const LinearSystem& system) {
        const Grid& grid = planning.problem.grid;
        LinearSystem turned = system;
        turned.unknowns = planning.values(planning.declare_field(system.species.size()));
        turned.product = [&](const Formulas& x) {
            const Formulas weights = each_times(system.factors, each_times(capacities_, x));
            return each_times(system.masses, x) -
                   each_over(transposed(grid, system.functions, system.unknowns, weights), capacities_);
        };
        ProgramBuilder prepare(planning);
        Preconditioner preconditioner{{}, capacities_, true};
        if (planning.plan.multigrid) {
            transpose_multigrid(planning, prepare);
            preconditioner.apply = [&](Formulas x) {
                for (std::size_t i = 0; i < x.size(); ++i)
                    x[i] = system.floats[i] ? x[i] - weighted_mean(x[i], capacities_[i]) : x[i];
                return each_times(capacities_, x);
            };
        } else {
            const Formulas forward = discretisation_of(planning.problem)
                                         .plan_preconditioner(planning, system, prepare)
                                         .apply(turned.unknowns);
            preconditioner.apply = [&, forward](const Formulas& x) {
                return transposed(grid, forward, turned.unknowns, x);
            };
        }
        transposed_ = plan_krylov(planning, turned, preconditioner, prepare);
        right_side_ =
            ProgramBuilder(planning, {shares_[0]})
                .set(planning.values(transposed_.right_side), each_over(planning.values(shares_[0]), capacities_))
                .plan();
    }

    void plan_stages(const AdjointPlanning& adjoint, const LinearSystem& system) {
        Planning& planning = adjoint.planning;
        const std::array<Field, 4> stages = planning.plan.implicit.value().stages;
        const auto argument = [&](std::uint32_t number) { return planning.argument(number); };
        const auto own = [&](const Formulas& all) {
            Formulas some;
            for (const std::size_t s : system.species) some.push_back(all[s]);
            return some;
        };
        const Formulas all_weights = planning.values(adjoint.weights), weights = own(all_weights),
                       values = planning.values(values_);
        const Formulas solution = each_times(capacities_, planning.values(solution_)),
                       of_rows = each_times(system.factors, solution);
        const Formula none = zero(planning.plan.graph), time = planning.formula(planning.plan.graph.leaf(Op::time));

        Formulas shifted = planning.species();
        const Formulas shifts = argument(0) * planning.values(stages[0]) + argument(1) * planning.values(stages[2]);
        for (std::size_t i = 0; i < shifts.size(); ++i) shifted[system.species[i]] = system.unknowns[i] + shifts[i];
        shift_ = ProgramBuilder(planning).set(planning.values(values_), shifted).plan();
        share_out_ = ProgramBuilder(planning)
                         .set(planning.values(shares_[0]), none.number(2) * weights)
                         .set(planning.values(shares_[1]), none * weights)
                         .set(planning.values(shares_[2]), weights)
                         .set(planning.values(shares_[3]), weights)
                         .plan();

        ProgramBuilder right_side(planning);
        const Formulas by_all = adjoint.pullback.through(
                           right_side, substitute(system.functions, planning.species(), values), values, of_rows),
                       found = own(by_all);
        right_side.set(all_weights, all_weights + by_all);
        for (std::uint32_t stage = 0; stage < 3; ++stage) {
            const Formulas share = planning.values(shares_.at(stage));
            right_side.set(share, share + argument(3 + stage) * each_times(system.masses, solution) +
                                      (stage == 1 ? none : argument(1 + stage / 2)) * found);
        }
        undo_right_side_ = adjoint.pullback.finish(right_side);

        Formulas changes = tangent(system.functions, system.unknowns, planning.values(stages[0]));
        const Formulas trends = tangent(system.functions, {time}, {time.number(1)});
        for (std::size_t i = 0; i < changes.size(); ++i) {
            if (!trends[i].is(0))
                changes[i] =
                    changes[i] + argument(1) * choose(trends[i].call(Op::abs).call(Op::less, none.number(INFINITY)),
                                                      trends[i], none);
        }
        ProgramBuilder matrix(planning, {stages[0]});
        matrix.set(all_weights, all_weights + adjoint.pullback.through(matrix, changes, planning.species(), of_rows));
        undo_matrix_ = adjoint.pullback.finish(matrix);

        Formulas noises;
        for (const std::size_t s : system.species)
            noises.push_back(discrete_noise(planning, planning.problem.species[s]));
        if (std::ranges::all_of(noises, [](Formula noise) { return noise.is(0); })) return;
        ProgramBuilder noise(planning);
        noise.set(all_weights, all_weights + adjoint.pullback.through(noise, noises, planning.species(), of_rows));
        undo_noise_ = adjoint.pullback.finish(noise);
    }

    void plan_ends(const AdjointPlanning& adjoint, const LinearSystem& system) {
        Planning& planning = adjoint.planning;
        const Formulas species = planning.species();
        Formulas centred = species, closed = species;
        for (std::size_t i = 0; i < system.species.size(); ++i) {
            const std::size_t s = system.species[i];
            if (system.floats[i]) centred[s] = without_mean(planning, planning.problem.species[s], species[s]);
        }
        for (std::size_t s = 0; s < species.size(); ++s) closed[s] = cut_off(species[s], planning.problem.species[s]);
        for (std::uint32_t half = 0; half < 2 && planning.problem.numerics.splits_reaction; ++half) {
            undo_reactions_.at(half) =
                adjoint.undo(with_times_of_launch(planning, reaction_formulas(planning, species, half)));
        }
        closed = history_formulas(planning, closed, species[0].number(0.5));
        if (centred.ids() != species.ids()) undo_centring_ = adjoint.undo(centred);
        if (closed.ids() != species.ids()) undo_closing_ = adjoint.undo(with_times_of_launch(planning, closed));
    }

    Formulas capacities_;  ///< Only while it is planned.
    KrylovPlan transposed_;
    std::array<Field, 4> shares_;  ///< The weights of the stages.
    Field solution_, values_;
    ProgramId right_side_ = 0, shift_ = 0, share_out_ = 0, undo_right_side_ = 0, undo_matrix_ = 0;
    std::optional<ProgramId> undo_centring_, undo_closing_, undo_noise_;
    std::array<ProgramId, 2> undo_reactions_{};
};

}  // namespace

Step count_implicit_moves(const Problem& problem, const Act& steps) {
    return steps.stretch.count * moves_in_step(problem, steps);
}

std::unique_ptr<StepAdjoint> plan_implicit_adjoint(const AdjointPlanning& adjoint) {
    return std::make_unique<ImplicitAdjoint>(adjoint);
}

}  // namespace dapple

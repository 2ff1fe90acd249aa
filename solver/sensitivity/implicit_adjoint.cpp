// A stage K of a Rosenbrock step solves A K = b. So its weight goes to b as the solution v of the transposed system,
// and to the state and the parameters also through A, as the derivative of -v A K.
#include "solver/sensitivity/implicit_adjoint.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "solver/model/equations/solved_species.hpp"
#include "solver/model/local/cells.hpp"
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
        const auto back = static_cast<std::size_t>(
            std::ranges::find(plan.offsets, Offset{-offset[0], -offset[1], -offset[2]}) - plan.offsets.begin());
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

class ImplicitAdjoint final : public StepAdjoint {
public:
    explicit ImplicitAdjoint(const AdjointPlanning& adjoint) {
        Planning& planning = adjoint.planning;
        const Problem& problem = planning.problem;
        const auto refuse = [&](const char* what) {
            throw InputError(
                fmt::format("there is no gradient through implicit steps with {}, and the scheme is implicit, since {}",
                            what, problem.numerics.scheme_reason));
        };
        if (problem.has_noise()) refuse("noise");
        if (problem.numerics.splits_reaction) refuse("a reaction that is split off");
        if (!open_turns(problem, planning.plan.graph).empty()) refuse("a body that is free to turn");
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
        Stretch part = act.stretch;
        part.first += first, part.count = end - first;
        if (act.kind == Act::Kind::solve ? !steps.solve_species(act.time) : steps.take(part, 0).has_fault())
            throw Divergence("as the run was taken again for its gradient, " + steps.failure().value().cause);
    }

    void undo(Workspace& workspace, const Act& act, Step move, Field before) override {
        workspace.load_state(before);
        take(workspace, act, move, move + 1);
        act.kind == Act::Kind::solve ? undo_solve(workspace, act.time)
                                     : undo_step(workspace, act.stretch, move, before);
    }

private:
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

    void undo_step(Workspace& workspace, const Stretch& stretch, Step step, Field before) const {
        const ProgramCall call = call_for_step(stretch, step);
        const double length = rosenbrock_gamma * stretch.dt, end = stretch.stage_time(stretch.first + step, 1);
        workspace.load_state(before);
        if (undo_closing_) {
            workspace.apply(shift_, {}, {2, 1, 1});
            workspace.apply(*undo_closing_, {values_}, {}, call);
        }
        if (undo_centring_) workspace.apply(*undo_centring_);
        workspace.apply(share_out_);
        KrylovSolver solver(workspace.plan(), transposed_, workspace.engine());
        KrylovSolver(workspace.plan(), workspace.engine()).prepare(call.time, length, 0);
        solver.prepare(call.time, length, 0);
        for (std::size_t stage = rosenbrock_stages.size(); stage-- > 0;) {
            const auto& [is_at_end, trend, shifts, carried] = rosenbrock_stages.at(stage);
            solve(workspace, solver, shares_.at(stage));
            workspace.apply(shift_, {}, {shifts[0], shifts[1], 0});
            workspace.apply(undo_right_side_, {},
                            {length, shifts[0], shifts[1], rosenbrock_gamma * carried[0], rosenbrock_gamma * carried[1],
                             rosenbrock_gamma * carried[2]},
                            {is_at_end ? end : call.time});
            workspace.apply(undo_matrix_, {workspace.plan().implicit.value().stages.at(stage)},
                            {length, trend * stretch.dt}, {call.time});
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
        const auto own = [&](Formulas all) {
            all.erase(all.begin() + std::ssize(system.species), all.end());
            return all;
        };
        const Formulas weights = own(planning.values(adjoint.weights)), values = own(planning.values(values_));
        const Formulas solution = each_times(capacities_, planning.values(solution_)),
                       of_rows = each_times(system.factors, solution);
        const Formula none = zero(planning.plan.graph), time = planning.formula(planning.plan.graph.leaf(Op::time));

        Formulas shifted = planning.species();
        std::ranges::copy(system.unknowns + argument(0) * planning.values(stages[0]) +
                              argument(1) * planning.values(stages[2]) + argument(2) * planning.values(stages[3]),
                          shifted.begin());
        shift_ = ProgramBuilder(planning).set(planning.values(values_), shifted).plan();
        share_out_ = ProgramBuilder(planning)
                         .set(planning.values(shares_[0]), none.number(2) * weights)
                         .set(planning.values(shares_[1]), none * weights)
                         .set(planning.values(shares_[2]), weights)
                         .set(planning.values(shares_[3]), weights)
                         .plan();

        ProgramBuilder right_side(planning);
        const Formulas found = adjoint.pullback.through(
            right_side, substitute(system.functions, system.unknowns, values), values, of_rows);
        right_side.set(weights, weights + found);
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
        matrix.set(weights, weights + adjoint.pullback.through(matrix, changes, system.unknowns, of_rows));
        undo_matrix_ = adjoint.pullback.finish(matrix);
    }

    void plan_ends(const AdjointPlanning& adjoint, const LinearSystem& system) {
        Planning& planning = adjoint.planning;
        const Formulas species = planning.species();
        Formulas centred = species, closed = species;
        for (std::size_t s = 0; s < system.species.size(); ++s) {
            if (system.floats[s]) centred[s] = species[s] - weighted_mean(species[s], cell_weight(planning));
            closed[s] = cut_off(species[s], planning.problem.species[s]);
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
    std::optional<ProgramId> undo_centring_, undo_closing_;
};

}  // namespace

std::unique_ptr<StepAdjoint> plan_implicit_adjoint(const AdjointPlanning& adjoint) {
    return std::make_unique<ImplicitAdjoint>(adjoint);
}

}  // namespace dapple

#include "solver/sensitivity/step_adjoints.hpp"

#include <utility>

#include "solver/plan/passes/stencils.hpp"
#include "solver/schemes/graph_step.hpp"
#include "solver/schemes/noise.hpp"
#include "solver/schemes/schemes.hpp"
#include "solver/support/hash.hpp"

namespace dapple {
namespace {

ProgramId plan_new_values(Planning& planning, const Formulas& values) {
    const Formulas species = planning.species();
    ProgramBuilder program(planning);
    for (std::size_t s = 0; s < species.size(); ++s) {
        if (values[s].id != species[s].id)
            program.set(species[s], inside_shape(planning, values[s], values[s].number(0)));
    }
    return program.plan();
}

/// A spectral step is one move.
class WholeStepAdjoint final : public StepAdjoint {
public:
    explicit WholeStepAdjoint(const AdjointPlanning& adjoint) {
        Planning& planning = adjoint.planning;
        const Formulas next = with_times_of_launch(planning, step_formulas(planning, planning.species()));
        backward_ = adjoint.undo(next);
        draws_late_ = planning.problem.numerics.scheme == Scheme::strang && !has_pointwise_noise(planning.problem);
        // The run's kernel may halve a substep, and the formulas cannot. If they lead elsewhere, that must show.
        if (planning.problem.numerics.reaction_method == ReactionMethod::stiff)
            forward_ = plan_new_values(planning, next);
    }

    void take(Workspace& workspace, const Act& steps, Step first, Step end) override {
        Stretch part = steps.stretch;
        part.first += first, part.count = end - first;
        if (!forward_) return workspace.engine().try_steps(part);
        for (Step step = first; step < end; ++step) workspace.apply(*forward_, {}, {}, call(steps, step));
    }

    void undo(Workspace& workspace, const Act& steps, Step move, Field before) override {
        workspace.apply(backward_, {before}, {}, call(steps, move));
    }

private:
    [[nodiscard]] ProgramCall call(const Act& steps, Step step) const {
        ProgramCall own = call_for_step(steps.stretch, step);
        own.counter += draws_late_ ? 1 : 0;
        return own;
    }

    bool draws_late_ = false;
    std::optional<ProgramId> forward_;
    ProgramId backward_ = 0;
};

/// What comes before the stages of a step is a move; then each substep, with its cutoffs; and then the rest.
class StagedStepAdjoint final : public StepAdjoint {
public:
    StagedStepAdjoint(const AdjointPlanning& adjoint, std::size_t most_stages) {
        Planning& planning = adjoint.planning;
        const Problem& problem = planning.problem;
        const Formulas species = planning.species();
        const auto cut = [&](Formulas values) {
            for (std::size_t s = 0; s < values.size(); ++s) values[s] = cut_off(values[s], problem.species[s]);
            return values;
        };
        const auto reaction = [&](std::uint32_t half) {
            return problem.numerics.splits_reaction ? reaction_formulas(planning, species, half) : species;
        };
        const auto both_ways = [&](const Formulas& formulas) -> std::optional<Programs> {
            if (formulas.ids() == species.ids()) return std::nullopt;
            const Formulas values = with_times_of_launch(planning, formulas);
            return Programs{plan_new_values(planning, values), adjoint.undo(values)};
        };
        plan_stages(adjoint, most_stages);
        Formulas between = species;
        for (const std::size_t s : moved_) between[s] = cut(species)[s];
        opening_ = both_ways(reaction(0));
        cutting_ = both_ways(between);
        closing_ = both_ways(history_formulas(planning, cut(reaction(1)), species[0].number(0.5)));
    }

    void take(Workspace& workspace, const Act& steps, Step first, Step end) override {
        for (Step number = first; number < end; ++number) {
            const Move move = find_move(workspace, steps, number);
            if (move.programs != nullptr) {
                if (*move.programs) workspace.apply(move.programs->value().forward, {}, {}, move.call);
            } else if (!moved_.empty()) {
                workspace.save_state(start_);
                take_stages(workspace, move, start_, move.stages.stages);
                workspace.apply(finish_, {changes_.at(move.stages.stages)});
            }
        }
    }

    void undo(Workspace& workspace, const Act& steps, Step number, Field before) override {
        const Move move = find_move(workspace, steps, number);
        if (move.programs != nullptr) {
            if (*move.programs) workspace.apply(move.programs->value().backward, {before}, {}, move.call);
            return;
        }
        if (moved_.empty()) return;
        take_stages(workspace, move, before, move.stages.stages - 1);
        workspace.apply(begin_undoing_);
        auto [own, later] = shares_;
        for (double later_older = 0; const std::size_t stage : falling(move.stages.stages)) {
            const RklStage weights = move.stages.stage(move.substep, stage, 1);
            workspace.apply(undo_stage_, {before, changes_[stage - 1], own, later},
                            {weights.previous, std::exchange(later_older, weights.older), weights.first, weights.rate,
                             weights.fraction, stage == 2 ? 1.0 : 0.0},
                            move.call);
            std::swap(own, later);
        }
    }

private:
    struct Programs {
        ProgramId forward, backward;
    };

    struct Move {
        const std::optional<Programs>* programs;  ///< Null for a substep.
        StagePlan stages;
        std::size_t substep;
        ProgramCall call;
    };

    static std::vector<std::size_t> falling(std::size_t count) {
        std::vector<std::size_t> numbers;
        while (count > 0) numbers.push_back(count--);
        return numbers;
    }

    [[nodiscard]] Move find_move(const Workspace& workspace, const Act& steps, Step number) const {
        const StagePlan stages = choose_stages(workspace.problem(), steps.bounds, steps.stretch.dt);
        const auto each = static_cast<Step>(2 * stages.substeps + 2);
        const auto place = static_cast<std::size_t>(number % each);
        ProgramCall call = call_for_step(steps.stretch, number / each);
        if (place == 0 || place > 2 * stages.substeps) return {place == 0 ? &opening_ : &closing_, stages, 0, call};
        call.seed = hash_combine(steps.stretch.seed, place / 2);
        return {place % 2 == 0 ? &cutting_ : nullptr, stages, place / 2, call};
    }

    void take_stages(Workspace& workspace, const Move& move, Field start, std::size_t count) const {
        for (std::size_t stage = 1; stage <= count; ++stage) {
            const RklStage weights = move.stages.stage(move.substep, stage, 1);
            workspace.apply(take_stage_,
                            {start, changes_[stage - 1], changes_[stage < 2 ? 0 : stage - 2],
                             changes_[stage < 2 ? 0 : 1], changes_.at(stage)},
                            {weights.previous, weights.older, weights.first, weights.rate, weights.fraction},
                            move.call);
        }
    }

    // The recurrence of an RklStage, and its transpose: a stage's change has a share in the next two, and the first
    // one's in all.
    void plan_stages(const AdjointPlanning& adjoint, std::size_t most_stages) {
        Planning& planning = adjoint.planning;
        const Formulas species = planning.species(), start = planning.values(adjoint.before),
                       weights = planning.values(adjoint.weights);
        const Formulas all_rates =
            with_times_of_launch(planning, stage_rates(planning, start, species, planning.argument(4)));
        for (std::size_t s = 0; s < species.size(); ++s) {
            if (!all_rates[s].is(0)) moved_.push_back(s);
        }
        if (moved_.empty()) return;
        const auto of_moved = [&](const Formulas& all) {
            Formulas own;
            for (const std::size_t s : moved_) own.push_back(all[s]);
            return own;
        };
        const auto declared = [&] { return planning.declare_field(moved_.size()); };
        start_ = planning.declare_field(species.size());
        while (changes_.size() <= std::max<std::size_t>(most_stages, 4)) changes_.push_back(declared());
        shares_ = {declared(), declared()};
        const Formulas previous = planning.values(changes_[1]), older = planning.values(changes_[2]),
                       first = planning.values(changes_[3]);
        const Formulas pushes = planning.argument(3) * planning.formula(planning.plan.dt) *
                                substitute(of_moved(all_rates), of_moved(species), of_moved(start) + previous);
        take_stage_ =
            ProgramBuilder(planning, {adjoint.before, changes_[1], changes_[2], changes_[3], changes_[4]})
                .set(planning.values(changes_[4]), pushes + planning.argument(0) * previous +
                                                       planning.argument(1) * older + planning.argument(2) * first)
                .plan();
        finish_ = ProgramBuilder(planning, {changes_[1]}).set(of_moved(species), of_moved(species) + previous).plan();

        const Formulas own = planning.values(shares_.first), later = planning.values(shares_.second),
                       of_first = planning.values(declared()), none(own.size(), own[0].number(0));
        begin_undoing_ =
            ProgramBuilder(planning).set(own, of_moved(weights)).set(later, none).set(of_first, none).plan();
        ProgramBuilder program(planning, {adjoint.before, changes_[1], shares_.first, shares_.second});
        Formulas leaves = start;
        leaves.insert(leaves.end(), previous.begin(), previous.end());
        const Formulas found = adjoint.pullback.through(program, pushes, leaves, own),
                       gathered = of_first + planning.argument(2) * own;
        for (std::size_t s = 0; s < start.size(); ++s) {
            if (!found[s].is(0)) program.set(weights[s], weights[s] + found[s]);
        }
        program.set(of_first, gathered)
            .set(later, Formulas(found.begin() + std::ssize(start), found.end()) + planning.argument(0) * own +
                            planning.argument(1) * later + planning.argument(5) * gathered);
        undo_stage_ = adjoint.pullback.finish(program);
    }

    std::vector<std::size_t> moved_;
    std::optional<Programs> opening_, cutting_, closing_;
    Field start_;
    std::vector<Field> changes_;      ///< By stage. That of stage 0 stays 0.
    std::pair<Field, Field> shares_;  ///< The weights of two stages' changes.
    ProgramId take_stage_ = 0, finish_ = 0, begin_undoing_ = 0, undo_stage_ = 0;
};

}  // namespace

ProgramId AdjointPlanning::undo(const Formulas& values) const {
    const Formulas state = planning.values(before), after = planning.values(weights);
    ProgramBuilder program(planning, {before});
    const Formulas found = pullback.through(program, substitute(values, planning.species(), state), state, after);
    for (std::size_t s = 0; s < found.size(); ++s) {
        if (found[s].id != inside_shape(planning, after[s], after[s].number(0)).id) program.set(after[s], found[s]);
    }
    return pullback.finish(program);
}

ProgramCall call_for_step(const Stretch& stretch, Step step) {
    return {.time = stretch.stage_time(stretch.first + step, 0),
            .dt = stretch.dt,
            .counter = stretch.first + step,
            .elapsed = stretch.times.high,
            .seed = stretch.seed};
}

Step count_moves(const Problem& problem, const Act& steps) {
    if (!problem.numerics.has_stages()) return steps.stretch.count;
    return steps.stretch.count *
           static_cast<Step>(2 * choose_stages(problem, steps.bounds, steps.stretch.dt).substeps + 2);
}

std::size_t count_stages(const Problem& problem, const Act& steps) {
    return problem.numerics.has_stages() ? choose_stages(problem, steps.bounds, steps.stretch.dt).stages : 0;
}

std::unique_ptr<StepAdjoint> plan_explicit_adjoint(const AdjointPlanning& adjoint, std::size_t most_stages) {
    if (adjoint.planning.problem.numerics.has_stages())
        return std::make_unique<StagedStepAdjoint>(adjoint, most_stages);
    return std::make_unique<WholeStepAdjoint>(adjoint);
}

}  // namespace dapple

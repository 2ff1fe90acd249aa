#include "solver/sensitivity/reversal.hpp"

#include <utility>

#include <fmt/format.h>
#include <algorithm>
#include <bit>
#include <numeric>
#include "solver/model/histories.hpp"
#include "solver/model/local/segments.hpp"
#include "solver/plan/passes/stencils.hpp"
#include "solver/schemes/schemes.hpp"
#include "solver/sensitivity/implicit_adjoint.hpp"

namespace dapple {
namespace {

Step moves_in(const Tape& tape, const Act& act) {
    if (act.kind != Act::Kind::steps) return 1;
    return (tape.problem->numerics.is_implicit() ? count_implicit_moves : count_moves)(*tape.problem, act);
}

std::pair<Step, std::size_t> moves_and_stages(const Tape& tape) {
    std::pair<Step, std::size_t> counts;
    for (const Act& act : tape.acts) {
        counts.first += moves_in(tape, act);
        if (act.kind == Act::Kind::steps) counts.second = std::max(counts.second, count_stages(*tape.problem, act));
    }
    return counts;
}

/// One for each move if they fit a quarter of the device. A CPU shares its memory with all else.
std::size_t count_snapshots(const Planning& planning, Step moves) {
    constexpr std::size_t least = 3, most = 4096, on_a_cpu = std::size_t{256} << 20;
    const DeviceLimits& limits = planning.limits;
    const std::size_t bytes = planning.problem.species.size() * field_size(planning.plan.decomposition) *
                              planning.real_size(),
                      taken = planning.plan.buffers[planning.plan.stored].bytes;
    const std::size_t room =
        std::min({limits.prefers_serial ? on_a_cpu : limits.memory_bytes / 4, limits.memory_bytes / 4,
                  (std::max(limits.largest_allocation, taken) - taken) / 4 * 3});
    return std::clamp(std::min(room / bytes, static_cast<std::size_t>(moves) + 1), least, most);
}

/// The most moves that so many snapshots can reverse, if none is taken more often than that.
double reach_of_snapshots(std::size_t snapshots, int repeats) {
    double reach = repeats < 0 ? 0 : 1;
    for (int i = 1; i <= repeats; ++i) reach = std::round(reach * (static_cast<double>(snapshots) + i) / i);
    return reach;
}

/// How many of the moves lie before the next snapshot.
Step moves_before_snapshot(Step moves, std::size_t spare) {
    int repeats = 1;
    const auto count = static_cast<double>(moves);
    while (reach_of_snapshots(spare, repeats) < count) ++repeats;
    const double before =
        std::max(count - reach_of_snapshots(spare - 1, repeats), reach_of_snapshots(spare, repeats - 2));
    return std::clamp<Step>(std::llround(before), 1, moves - 1);
}

NodeId formula_of(const Problem& problem, const Reversal::Observed& observed) {
    for (const Species& species : problem.species) {
        if (!observed.is_column && species.name == observed.name) return species.value;
    }
    return std::ranges::find(observed.is_column ? problem.diagnostics : problem.output_fields, observed.name,
                             &NamedFormula::name)
        ->formula;
}

}  // namespace

Reversal::Reversal(const Tape& tape, const Assignment& device, Varied varied, const std::vector<Observed>& observed)
    : varied_(std::move(varied)) {
    std::vector<NodeId> formulas;
    formulas.reserve(observed.size());
    for (const Observed& own : observed) formulas.push_back(formula_of(*tape.problem, own));
    Workspace& workspace =
        workspace_.emplace(*tape.problem, device, [&](Planning& planning) { plan(planning, tape, formulas); });
    for (const Probe& probe : probes_) workspace.write(probe.weights, 0, probe_weights(workspace.problem(), probe));
}

void Reversal::plan(Planning& planning, const Tape& tape, const std::vector<NodeId>& observed) {
    const std::size_t count = planning.problem.species.size();
    const auto [moves, stages] = moves_and_stages(tape);
    most_stages_ = std::bit_ceil(stages + 1);
    Pullback pullback(planning, varied_);
    weights_ = planning.declare_field(count), seed_ = planning.declare_field(), sums_ = pullback.sums();
    const AdjointPlanning adjoint{planning, pullback, planning.declare_field(count), weights_};
    steps_ = planning.plan.implicit ? plan_implicit_adjoint(adjoint) : plan_explicit_adjoint(adjoint, most_stages_);
    plan_assignments(adjoint);

    const Formulas state = planning.values(adjoint.before), weights = planning.values(weights_);
    const Formula none = zero(planning.plan.graph);
    value_ = planning.declare_scalar().id, size_ = planning.declare_scalar().id;
    probes_.clear(), undo_observed_.clear();
    for (const NodeId formula : observed) {
        const Formulas value = substitute({observable(planning, formula, probes_)}, planning.species(), state);
        const bool is_field = planning.plan.graph[formula].is_field;
        const Formula weight =
            is_field ? planning.values(seed_)[0] : planning.argument(0) / none.number(1).call(Op::total);
        ProgramBuilder program(planning, {adjoint.before});
        if (!is_field) program.set(planning.formula(value_), value[0]).then();
        const Formulas found = pullback.through(program, value, state, {inside_shape(planning, weight, none)});
        for (std::size_t s = 0; s < count; ++s) {
            if (!found[s].is(0)) program.set(weights[s], weights[s] + found[s]);
        }
        undo_observed_.push_back(pullback.finish(program));
    }
    Formula size = none;
    for (std::size_t s = 0; s < count; ++s) size = size + (weights[s] * state[s]).call(Op::abs);
    measure_ = ProgramBuilder(planning, {adjoint.before}).set(planning.formula(size_), size.call(Op::total)).plan();
    ProgramBuilder add_up(planning);
    totals_.clear();
    for (const Formula terms : planning.values({sums_.first, static_cast<std::uint32_t>(varied_.parameters.size())}))
        add_up.set(planning.formula(totals_.emplace_back(planning.declare_scalar().id)), terms.call(Op::total));
    add_up_ = add_up.plan();
    layer_slopes_ = pullback.layer_slopes();

    planned_moves_ = static_cast<Step>(std::bit_ceil(static_cast<std::uint64_t>(moves)));
    snapshots_ = {adjoint.before};
    for (std::size_t wanted = count_snapshots(planning, planned_moves_); snapshots_.size() < wanted;)
        snapshots_.push_back(planning.declare_field(count));
    if (static_cast<Step>(snapshots_.size()) <= planned_moves_) planned_moves_ = never;
}

// In the order of Plan::events.
void Reversal::plan_assignments(const AdjointPlanning& adjoint) {
    Planning& planning = adjoint.planning;
    const Problem& problem = planning.problem;
    std::map<Assignments, ProgramId> planned;
    const auto undo = [&](const Assignments& assignments) {
        if (planned.contains(assignments)) return planned.at(assignments);
        Formulas values = planning.species();
        const Formulas assigned = assigned_values(planning, assignments);
        for (std::size_t i = 0; i < assigned.size(); ++i) values[assignments[i].first] = assigned[i];
        return planned[assignments] = adjoint.undo(values);
    };
    Assignments initial;
    for (std::size_t s = 0; s < problem.species.size(); ++s) initial.emplace_back(s, problem.species[s].initial);
    const auto is_varied = [&](const auto& own) {
        return (problem.graph[own.second].uses & (uses_parameter | uses_input)) != 0;
    };
    if (std::ranges::any_of(initial, is_varied)) undo_initial_ = undo(initial);
    undo_events_.clear();
    for (const Event& event : problem.events) undo_events_.push_back(undo(event.new_values));
    if (problem.histories.empty()) return;
    Graph& graph = planning.plan.graph;
    undo_events_.push_back(undo(start_histories(problem, graph)));
    undo_events_.push_back(undo(update_histories(problem, planning.formula(graph.leaf(Op::time, elapsed_time)))));
}

bool Reversal::serves(const Tape& tape, const Varied& varied) const {
    const auto [moves, stages] = moves_and_stages(tape);
    return varied == varied_ && stages <= most_stages_ && moves <= planned_moves_ &&
           workspace_.value().serves(*tape.problem);
}

void Reversal::take_values(const Tape& tape, const std::vector<double>& parameters) {
    workspace_.value().take_inputs(*tape.problem);
    workspace_.value().set_parameters(parameters);
    if (!layer_slopes_.empty()) write_layer_slopes(parameters);
}

void Reversal::write_layer_slopes(const std::vector<double>& parameters) {
    Problem problem = workspace_.value().problem();
    const GeometryFields fields(problem);
    std::optional<Geometry> geometry;
    if (fields.has(GeometryField::Quantity::edge_area)) geometry.emplace(workspace_.value().problem(), 1);
    const std::size_t count = problem.parameters.size();
    for (const auto& [variation, layer, field] : layer_slopes_) {
        const auto direction = std::span(parameters).subspan(count + variation * (count + 1), count + 1);
        const double near = direction.back() / 8;  // since an edge counts in cells
        std::vector<double> slopes(volume(problem.grid.points));
        for (const double distance : {near, -near}) {
            for (std::size_t i = 0; i < count; ++i)
                problem.graph.set_value(problem.parameters[i].formula, parameters[i] + distance * direction[i]);
            problem.graph.update_constants();
            const auto value_at = layer_field(problem, geometry ? &*geometry : nullptr, fields[layer]);
            auto slope = slopes.begin();
            each_point({{}, problem.grid.points},
                       [&](const Index3& cell) { *slope++ += value_at(cell) / (2 * distance); });
        }
        workspace_.value().write(field, 0, slopes);
    }
}

void Reversal::begin(const Task& task) {
    task_ = &task;
    first_moves_ = {0};
    for (const Act& act : task.tape.acts) first_moves_.push_back(first_moves_.back() + moves_in(task.tape, act));
    for (std::size_t s = 0; s < task.start.size(); ++s) workspace_.value().write_species(s, task.start[s]);
    held_ = undone_ = 0;
    bounds_.reset();
}

std::size_t Reversal::act_at(Step move) const {
    return static_cast<std::size_t>(std::upper_bound(first_moves_.begin(), first_moves_.end(), move) -
                                    first_moves_.begin()) -
           1;
}

void Reversal::select_bounds(const Act& steps) {
    const Plan& plan = workspace_.value().plan();
    if (plan.stabilisers.empty() && !plan.stages) return;
    if (std::exchange(bounds_, steps.bounds) != steps.bounds) workspace_.value().engine().set_stiffness(steps.bounds);
}

// Reading the scalars waits for the device, which bounds its queue.
void Reversal::report_progress() {
    workspace_.value().engine().scalars();
    if (task_->listener.wants_progress())
        task_->listener.progress(static_cast<double>(undone_) / static_cast<double>(first_moves_.back()),
                                 "going backwards", "");
}

void Reversal::advance(Step first, Step end) {
    constexpr Step most_at_once = 1024;
    Workspace& workspace = workspace_.value();
    for (held_ = first; held_ < end;) {
        const std::size_t number = act_at(held_);
        const Act& act = task_->tape.acts[number];
        const Step offset = first_moves_[number],
                   stop = std::min({end, first_moves_[number + 1], held_ + most_at_once});
        if (act.kind == Act::Kind::initial) {
            workspace.apply(workspace.plan().initial, {}, {}, {act.time});
            for (const auto& [species, values] : task_->given_fields) workspace.write_species(species, values);
        } else if (act.kind == Act::Kind::event) {
            workspace.apply(workspace.plan().events[act.number], {}, {}, {.time = act.time, .counter = act.counter});
        } else if (act.kind == Act::Kind::steps || act.kind == Act::Kind::solve) {
            select_bounds(act);
            steps_->take(workspace, act, held_ - offset, stop - offset);
        }
        if (stop - std::exchange(held_, stop) == most_at_once) report_progress();
    }
}

void Reversal::undo_seed(const Act& act, Field before) {
    Workspace& workspace = workspace_.value();
    const Seed& seed = task_->seeds[act.number];
    if (seed.weights.size() > 1) workspace.write(seed_, 0, seed.weights);
    workspace.apply(undo_observed_[seed.observed], {before}, {seed.weights[0]}, {act.time});
    workspace.apply(measure_, {before});
    const std::vector<double> scalars = workspace.engine().scalars();
    result_.size = std::max(result_.size, workspace.value_of(size_, scalars));
    if (seed.weights.size() == 1) result_.values.emplace_back(act.number, workspace.value_of(value_, scalars));
}

void Reversal::undo_move(Step move, Field before) {
    constexpr Step between_reports = 64;
    Workspace& workspace = workspace_.value();
    const std::size_t number = act_at(move);
    const Act& act = task_->tape.acts[number];
    switch (act.kind) {
        case Act::Kind::initial:
            if (task_->reads_fields) result_.weights = workspace.read_all(weights_);
            for (const auto& entry : task_->given_fields)
                workspace.clear({weights_.first + static_cast<std::uint32_t>(entry.first), 1});
            if (undo_initial_) workspace.apply(*undo_initial_, {before}, {}, {act.time});
            break;
        case Act::Kind::event:
            workspace.apply(undo_events_[act.number], {before}, {}, {.time = act.time, .counter = act.counter});
            break;
        case Act::Kind::solve:
        case Act::Kind::steps:
            select_bounds(act);
            steps_->undo(workspace, act, move - first_moves_[number], before);
            break;
        case Act::Kind::observe: undo_seed(act, before); break;
        case Act::Kind::end:
            if (task_->reads_fields) result_.end = workspace.read_all(before);
            break;
    }
    held_ = -1;
    if (++undone_ % between_reports == 0 || workspace.plan().implicit) report_progress();
}

// The snapshot holds the state before the first of the moves.
void Reversal::reverse(Step first, Step end, std::size_t snapshot) {
    for (Workspace& workspace = workspace_.value(); end - first > 1;) {
        const Step middle = first + moves_before_snapshot(end - first, snapshots_.size() - snapshot - 1);
        if (held_ != first) workspace.load_state(snapshots_[snapshot]);
        advance(first, middle);
        workspace.save_state(snapshots_[snapshot + 1]);
        reverse(middle, std::exchange(end, middle), snapshot + 1);
    }
    undo_move(first, snapshots_[snapshot]);
}

HostState Reversal::take(const Task& task) {
    begin(task);
    advance(0, first_moves_.back());
    workspace_.value().save_state(snapshots_[0]);
    return workspace_.value().read_all(snapshots_[0]);
}

Reversal::Result Reversal::undo(const Task& task, const HostState& weights) {
    Workspace& workspace = workspace_.value();
    begin(task);
    result_ = {};
    workspace.clear(weights_), workspace.clear(sums_);
    for (std::size_t s = 0; s < weights.size(); ++s) workspace.write(weights_, s, weights[s]);
    workspace.save_state(snapshots_[0]);
    reverse(0, first_moves_.back(), 0);
    if (task.reads_fields && result_.weights.empty()) result_.weights = workspace.read_all(weights_);
    workspace.apply(add_up_);
    const std::vector<double> scalars = workspace.engine().scalars();
    for (std::size_t i = 0; i < sums_.count; ++i)
        result_.sums.push_back(i < totals_.size() ? std::vector{workspace.value_of(totals_[i], scalars)}
                                                  : workspace.read(sums_, i));
    return std::move(result_);
}

}  // namespace dapple

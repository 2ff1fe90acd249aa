#include "solver/device/stepper.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace dapple {

Stepper::Stepper(const Problem& problem, const Plan& plan, const std::vector<Seat>& seats, Transport& transport)
    : problem_(problem),
      plan_(plan),
      fleet_(plan, problem.precision, seats, transport),
      observer_(fleet_, problem, plan),
      timed_(fleet_, problem, plan),
      launcher_(fleet_, problem, plan),
      derived_constants_(fleet_, problem, plan, plan.observation.derived.constants),
      faults_(problem.species.size()),
      other_faults_(problem.species.size()) {
    ConstantTable(fleet_, problem, plan, plan.constants).update_for_time(problem.clock.start);
    for (const Flow& event : plan.events) event_constants_.emplace_back(fleet_, problem, plan, event.constants);
}

void Stepper::prepare() {
    observer_.store_inputs();
    launcher_.warm_up();
    if (fleet_.transport.carries_values()) observer_.check_kernels();
    ConstantTable(fleet_, problem_, plan_, plan_.constants).update_for_time(problem_.clock.start);
}

void Stepper::start_from_formulas() {
    step_ = 0;
    launcher_.bring_home();
    launcher_.check(plan_.initial.passes);
    ConstantTable constants(fleet_, problem_, plan_, plan_.initial.constants);
    run(plan_.initial, constants);
    start(0, true, "species.{}.initial is not finite at every point in {} precision");
}

void Stepper::start_from_written(Step step, bool runs_events) {
    start(step, runs_events, "the checkpoint's species {} is not finite in {} precision");
}

void Stepper::start(Step first_step, bool runs_events, std::string_view complaint) {
    launcher_.bring_home();
    for (std::size_t s = 0; s < problem_.species.size(); ++s) {
        if (observer_.is_finite(s)) continue;
        throw InputError(
            fmt::format(fmt::runtime(complaint), problem_.species[s].name, precision_name(problem_.precision)));
    }
    for (const Context& context : fleet_.contexts)
        context.queue.enqueueFillBuffer(context[plan_.faults], no_fault, 0, faults_.size() * sizeof(cl_int));
    step_ = first_step;
    is_settled_ = true;
    is_observed_ = false;
    if (runs_events) run_due_events();
}

void Stepper::advance(Step count) {
    for (const Step end = step_ + count; step_ < end;) {
        const Step stop =
            std::min({end, step_ + static_cast<Step>(plan_.window_steps), problem_.next_event_after(step_)});
        run_window(static_cast<int>(stop - step_));
        run_due_events();
    }
}

void Stepper::settle() {
    if (!is_settled_) run_window(0);
}

Observer& Stepper::observer(bool reduces) {
    settle();
    const bool refreshes = reduces && !is_observed_;
    if (refreshes) run(plan_.observation.derived, derived_constants_);
    launcher_.bring_home();
    if (refreshes) observer_.refresh(problem_.clock.time(step_));
    is_observed_ = is_observed_ || reduces;
    return observer_;
}

void Stepper::read(std::vector<NodeId> fields, const Box& box, std::span<std::byte> values) {
    for (NodeId& field : fields) field = plan_.observation.in_plan.at(field);
    const auto is_derived = [&](NodeId field) { return plan_.graph[field].op != Op::species; };
    observer(std::any_of(fields.begin(), fields.end(), is_derived)).read(fields, box, values);
}

std::span<std::byte> Stepper::allocate_slab() {
    return slabs_.emplace_back(fleet_.contexts.front(), plan_.buffers[plan_.observation.staging].bytes).bytes();
}

void Stepper::run(const Flow& flow, ConstantTable& constants) {
    constants.update_for_time(problem_.clock.time(step_));
    for (const PassId pass : flow.passes) launcher_.enqueue(pass, {.window_step = step_});
}

void Stepper::run_due_events() {
    for (std::size_t event = 0; event < problem_.events.size(); ++event) {
        if (!problem_.events[event].is_due(step_)) continue;
        settle();
        run(plan_.events[event], event_constants_[event]);
        check_faults();
    }
}

/// Opens `steps` steps and leaves the last unfinished; with none, finishes the step that is open.
void Stepper::run_window(int steps) {
    timed_.update(step_, steps);
    is_settled_ =
        launch_window(plan_, step_, steps, is_settled_, [this](PassId pass, const Span& span, bool feeds_halos) {
            feeds_halos ? launcher_.enqueue_and_fill_halos(pass, span) : launcher_.enqueue(pass, span);
        });
    check_faults();
    step_ += steps;
    is_observed_ = false;
}

void Stepper::arrive_at(Step step) {
    step_ = step;
    is_observed_ = false;
    run_due_events();
}

/// The blocking reads also bound the queues.
void Stepper::gather_faults() {
    const std::span<std::byte> all = std::as_writable_bytes(std::span(faults_));
    const std::span<std::byte> other = std::as_writable_bytes(std::span(other_faults_));
    const auto merge = [&] {
        for (std::size_t s = 0; s < faults_.size(); ++s) faults_[s] = std::min(faults_[s], other_faults_[s]);
    };
    std::fill(faults_.begin(), faults_.end(), no_fault);
    for (const Context& context : fleet_.contexts) {
        context.queue.enqueueReadBuffer(context[plan_.faults], CL_TRUE, 0, other.size(), other.data());
        merge();
    }
    if (!fleet_.leads()) fleet_.transport.send(0, all);
    for (std::size_t rank = 1; fleet_.leads() && rank < fleet_.transport.ranks(); ++rank) {
        fleet_.transport.receive(rank, other);
        merge();
    }
    fleet_.transport.broadcast(all);
}

void Stepper::check_faults() {
    gather_faults();
    if (const auto divergence = find_divergence(problem_, step_, faults_)) throw Divergence(*divergence);
}

}  // namespace dapple

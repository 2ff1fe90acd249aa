#include "solver/runtime/stepper.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <utility>
#include "solver/model/histories.hpp"

namespace dapple {

Stepper::Stepper(const Problem& problem, const Plan& plan, const std::vector<Assignment>& assignments,
                 Transport& transport)
    : problem_(problem),
      plan_(plan),
      devices_(plan, problem.precision, assignments, transport),
      launcher_(devices_, problem, plan),
      coefficients_(devices_, problem, plan),
      observer_(devices_, problem, plan, coefficients_.present()),
      copies_(devices_, problem, plan, coefficients_.present()),
      timed_(devices_, problem, plan, coefficients_.present()),
      faults_(2 * problem.species.size()) {}

void Stepper::prepare() {
    links_ = launcher_.connect();
    if (devices_.assignments.front().device.links == LinkChoice::direct && links_.links > 0 && links_.direct == 0)
        throw DeviceError(
            fmt::format("'links: direct' was asked for, but no link is direct, since {}",
                        links_.cause.empty() ? "only NVIDIA's cards in one machine have such links" : links_.cause));
    observer_.store_inputs();
    launcher_.warm_up(coefficients_.present());
    if (devices_.transport.carries_values()) {
        observer_.check_kernels();
        if (problem_.step_control != StepControl::none) copies_.check_kernels();
    }
    launcher_.note_change();
    coefficients_.upload_constants();
    store_coefficients();
}

void Stepper::store_coefficients() {
    if (plan_.coefficients) apply(*plan_.coefficients, {problem_.clock.start});
}

void Stepper::set_initial_values(double time) {
    observer(true);
    launcher_.check(plan_.programs[plan_.initial].passes, coefficients_.present());
    store_coefficients();
    apply(plan_.initial, {time});
}

void Stepper::apply(ProgramId id, const ProgramCall& call) {
    const Program& program = plan_.programs[id];
    if (id != plan_.observation.derived) observed_time_.reset();
    if (call.dt != 0) coefficients_.select(call.dt, true);
    constants_.try_emplace(id, devices_, coefficients_.present(), program.constants)
        .first->second.update(
            [&](NodeId leaf) { return plan_.graph[leaf].index == elapsed_time ? call.elapsed : call.time; });
    for (const PassId pass : program.passes)
        launcher_.enqueue(
            pass,
            {.window_step = call.counter, .seed = call.seed.value_or(problem_.seed), .arguments = call.arguments});
    launcher_.flush();
}

std::vector<double> Stepper::scalars() {
    std::vector<std::byte> bytes(plan_.buffers[plan_.scalars].bytes);
    devices_.context.queue.enqueueReadBuffer(devices_.context[plan_.scalars], CL_TRUE, 0, bytes.size(), bytes.data());
    std::vector<double> values(plan_.scalar_count);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = load_real(bytes, problem_.precision, i);
    return values;
}

void Stepper::assemble_multigrid() {
    if (!multigrid_) {
        apply(plan_.multigrid.value().find_links, {problem_.clock.start});
        multigrid_.emplace(devices_, problem_, plan_).choose_levels();
    }
    multigrid_.value().assemble();
}

void Stepper::apply_multigrid(Field from, Field to) {
    multigrid_.value().apply(from, to);
    launcher_.note_change(to);
}

StepNotes Stepper::apply_event(std::size_t event, const ProgramCall& call) {
    clear_faults();
    apply(plan_.events[event], call);
    gather_faults();
    StepNotes notes;
    notes.include(faults_, call.counter, problem_.precision);
    return notes;
}

StepNotes Stepper::advance(const Stretch& stretch, bool closes, bool takes_notes) {
    coefficients_.select(stretch.dt, stretch.is_noisy);
    observed_time_.reset();
    QueuedWindow window{.first = stretch.first, .takes_notes = takes_notes, .seed = stretch.seed};
    if (plan_.stages) window.stages = coefficients_.present().stages(stretch.are_halves);
    const auto enqueue = [&](const Launch& launch, Span span) {
        span.seed = stretch.seed;
        if (launch.is_staged)
            return each_stage(plan_, window.stages, span,
                              [&](PassId pass, const Span& own) { launcher_.enqueue(pass, own); });
        launch.feeds_halos ? launcher_.enqueue_and_fill_halos(launch.pass, span) : launcher_.enqueue(launch.pass, span);
    };
    StepNotes notes;
    for (const Step end = stretch.first + stretch.count;
         !notes.has_fault() && (window.first < end || (closes && !is_settled_)); window.first += window.steps) {
        window.steps = static_cast<int>(std::min(end - window.first, static_cast<Step>(plan_.window_steps)));
        window.ends = closes && window.first + window.steps == end;
        window.is_settled = std::exchange(is_settled_, window.ends || repeats_in_one_launch(plan_));
        if (takes_notes) clear_faults();
        timed_.update(stretch, window.first, window.steps);
        const bool is_shared = Batch::share(*this, window);
        if (!is_shared) launch_window(plan_, window, enqueue);
        launcher_.flush();
        if (!takes_notes) continue;
        // Rows come one after another, so the next one's reductions share this wait for the device.
        if (window.ends && std::exchange(expects_row_, false))
            start_refresh(stretch.start + static_cast<double>(end) * stretch.dt);
        if (!is_shared) gather_faults();
        notes.include(faults_, window.first, problem_.precision);
    }
    if (notes.has_fault()) is_settled_ = true;
    return notes;
}

void Stepper::react(const Stretch& stretch, Step step, std::size_t half) {
    coefficients_.select(stretch.dt, stretch.is_noisy);
    observed_time_.reset();
    timed_.update(stretch, step, 1);
    Span span = span_of(Role::joins, half == 1, half == 0);
    span.first_half = 1 + static_cast<int>(half), span.window_step = step;
    launcher_.enqueue(plan_.implicit.value().reaction.value(), span);
    launcher_.flush();
}

void Stepper::clear_notes() {
    if (!plan_.copies.estimates) return clear_faults();
    copies(false).clear_estimates();
}

void Stepper::set_parameters(std::span<const double> values) {
    observed_time_.reset();
    coefficients_.set_parameters(values);
    if (observer_.store_layers()) launcher_.note_change();
    store_coefficients();
    timed_.reload();
    multigrid_.reset();
}

Observer& Stepper::observer(bool changes_state) {
    if (changes_state) observed_time_.reset(), launcher_.note_change(), is_settled_ = true;
    if (!is_settled_) throw std::logic_error("the last step is still open");
    launcher_.transpose_to_x_lines();
    return observer_;
}

CopyStore& Stepper::copies(bool changes_state) {
    observer(changes_state);
    return copies_;
}

void Stepper::start_refresh(double time) {
    if (std::exchange(observed_time_, time) == time) return;
    apply(plan_.observation.derived, {time});
    observer().start_refresh(time);
}

Observer& Stepper::refreshed_observer(double time) {
    start_refresh(time);
    observer().finish_refresh();
    return observer_;
}

std::span<const double> Stepper::diagnostics(double time) {
    expects_row_ = plan_.decomposition.subdomains == 1;
    return refreshed_observer(time).diagnostics();
}

void Stepper::read(std::vector<NodeId> fields, const Box& box, double time, std::span<std::byte> values) {
    for (NodeId& field : fields) field = plan_.observation.in_plan.at(field);
    const auto is_derived = [&](NodeId field) { return plan_.graph[field].op != Op::species; };
    (std::ranges::any_of(fields, is_derived) ? refreshed_observer(time) : observer()).read(fields, box, values);
}

void Stepper::clear_faults() {
    const Context& context = devices_.context;
    context.queue.enqueueFillBuffer(context[plan_.faults], no_fault, 0, faults_.size() * sizeof(cl_int));
}

/// The blocking read also bounds the queue.
void Stepper::gather_faults() {
    const Context& context = devices_.context;
    context.queue.enqueueReadBuffer(context[plan_.faults], CL_TRUE, 0, faults_.size() * sizeof(cl_int), faults_.data());
    devices_.transport.merge_everywhere(std::span(faults_),
                                        [](cl_int& all, cl_int part) { all = std::min(all, part); });
}

}  // namespace dapple

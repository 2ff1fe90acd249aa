#include "workflow/run/run_controller.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "solver/model/limits.hpp"
#include "workflow/describe/provenance.hpp"
#include "workflow/run/directory/later_output.hpp"
#include "workflow/run/pace.hpp"
#include "workflow/run/progress.hpp"

namespace dapple {
namespace {

std::string cause_of_divergence(Simulation& simulation) {
    if (simulation.problem().step_control == StepControl::none)
        return "The step was not checked, so try a smaller time.dt, or leave out 'time.tolerance: none'; and check";
    const std::string roughness = blame_grid(simulation);
    return roughness.empty() ? "No step is short enough, so check"
                             : roughness + ". If that fails at the same time, the solution itself blows up; then check";
}

std::string how_to_go_on(const std::optional<Path>& checkpoint) {
    return "The last frame holds the last finite state. " +
           (checkpoint ? fmt::format("The last sound checkpoint is {}; --from starts a changed run there, and --fresh "
                                     "from the beginning.",
                                     as_argument(*checkpoint))
                       : "Add --fresh to start a changed run in the same directory.");
}

}  // namespace

RunController::RunController(StartingPoint& start, Placement placement, StopControl& stop, std::size_t buffers,
                             Transport& transport)
    : start_(start),
      configuration_(start.configuration),
      stop_(stop),
      simulation_(configuration_.problem, std::move(placement), transport),
      provenance_(provenance_of(configuration_.problem, simulation_.placement())) {
    while (buffers_.size() < buffers) buffers_.push_back(simulation_.allocate_staging());
    const auto has_only_ends = [](const Schedule& own) {
        return own.steps.size() <= 2 && (own.every == 0 || own.every * own.clock.dt > limits::steady_time / 2);
    };
    if (has_only_ends(configuration_.frames) && has_only_ends(configuration_.rows)) simulation_.skip_transient();
    load_state(simulation_, start, buffers_[0]);
    simulation_.check_on_arrival(configuration_.end);
    last_count_ = stop.last_count(simulation_.step_count());
    if (configuration_.problem.clock.is_automatic) simulation_.limit_steps(last_count_);
    checkpointed_time_ = simulation_.time();
}

void RunController::open(RunDirectory& directory, bool is_fresh) {
    listener_ = &directory.listener();
    is_fresh ? directory.move_aside() : keep_later_output(directory, start_);
    directory.claim();
    forecast_.emplace(
        simulation_, configuration_.problem.clock.time(configuration_.end),
        stop_.has_limit() || configuration_.problem.stop_condition || configuration_.problem.seeks_steady_state,
        *listener_);
    recorder_.emplace(simulation_, start_, directory, provenance_, buffers_);
    record();
    if (simulation_.step() == 0 && std::ranges::binary_search(configuration_.checkpoints.schedule.steps, 0))
        recorder().record_checkpoint(false);
    since_checkpoint_ = {};
}

Outcome RunController::run() {
    Progress progress(simulation_, configuration_.end, *listener_);
    Pace pace;
    const Stopwatch stepping;
    Outcome outcome;
    try {
        while (const std::optional<Step> halt = next_halt()) {
            recorder().update_report([this] { return fmt::format("Running {}.", position()); });
            pace.advance(simulation_, *halt);
            outcome.stepping_seconds = stepping.seconds();
            record();
            progress.report();
        }
        secure();
    } catch (const Impasse& impasse) {
        conclude_after(impasse);
        throw Impasse(
            fmt::format("the run cannot finish: {}. {}", impasse.what(), how_to_go_on(recorder().last_checkpoint())));
    } catch (const Divergence& divergence) {
        conclude_after(divergence);
        throw Divergence(fmt::format(
            "the run diverged: {}. {} the signs in the rates, and what log, sqrt and division are given. {}",
            divergence.what(), cause_of_divergence(simulation_), how_to_go_on(recorder().last_checkpoint())));
    }
    outcome.is_finished = conclude();
    // A run that has stopped at its count of steps is meant to go on.
    if (!outcome.is_finished && simulation_.step_count() >= last_count_)
        simulation_.finish_building([this] { return stop_.is_urgent(); });
    return outcome;
}

bool RunController::follow_retreat() {
    const std::optional<Retreat> retreat = simulation_.take_retreat();
    if (!retreat) return false;
    if (!retreat->reason.empty()) listener_->warn(retreat->reason);
    recorder().take_back();
    checkpointed_time_ = simulation_.time();
    return true;
}

// A run ends only in a state that has been checked.
void RunController::test_stop_condition() {
    if (simulation_.is_steady() && has_outputs_ && !std::exchange(has_met_condition_, true)) {
        listener_->note(fmt::format("the state is steady at t = {:.6g}", simulation_.time()));
        if (!configuration_.frames.is_empty()) recorder().record_last_frame();
        recorder().check_resolution(true);
        return;
    }
    if (!configuration_.problem.stop_condition || !has_outputs_ || !simulation_.is_at_step() ||
        !configuration_.rows.is_due(simulation_.step()) || !simulation_.meets_stop_condition())
        return;
    simulation_.check_last_step();
    has_met_condition_ = !follow_retreat();
    if (!has_met_condition_) return;
    listener_->note(fmt::format("time.stop_when holds at t = {:.12g}", simulation_.time()));
    if (!configuration_.frames.is_empty()) recorder().record_last_frame();
}

void RunController::record() {
    recorder().throw_if_failed();
    for (const std::string& notice : simulation_.take_notices()) listener_->note(notice);
    follow_retreat();
    has_outputs_ = recorder().record_outputs(stop_);
    test_stop_condition();
    if (!stop_.is_urgent() && simulation_.is_at_step() && simulation_.is_settled()) recorder().check_resolution(false);
    if (forecast_) forecast_->update();
}

std::optional<Step> RunController::next_halt() {
    const CheckpointSettings& checkpoints = configuration_.checkpoints;
    const bool is_urgent = stop_.is_urgent();
    const bool is_asked = std::exchange(served_requests_, stop_.checkpoint_requests()) < stop_.checkpoint_requests();
    const bool is_late = checkpoints.every_seconds && since_checkpoint_.seconds() >= *checkpoints.every_seconds;
    if (is_urgent || is_asked || is_late) {
        simulation_.settle();
        follow_retreat();
    }
    const Step step = simulation_.step();
    if (is_at_end() || simulation_.step_count() >= last_count_ || is_urgent) return std::nullopt;
    const bool is_due = simulation_.is_at_step() && checkpoints.schedule.is_due(step);
    if (is_asked || (simulation_.time() > checkpointed_time_ && (is_late || is_due))) {
        recorder().record_checkpoint(false);
        checkpointed_time_ = simulation_.time();
        since_checkpoint_ = {};
    }
    const Step resolution_check = recorder().next_resolution_check();
    return std::min({configuration_.end, configuration_.problem.clock.is_automatic ? never : last_count_,
                     checkpoints.schedule.next_after(step), configuration_.frames.next_after(step),
                     configuration_.rows.next_after(step), resolution_check > step ? resolution_check : never});
}

/// For a run that ends early. Its exit code matters more than its report, and a batch system kills it soon.
void RunController::try_report(const std::string& status) {
    constexpr double patience_seconds = 10;
    const Stopwatch watch;
    try {
        if (!recorder().record_report(status, [&] { return watch.seconds() > patience_seconds; }))
            listener_->warn("report.html would take too long now; a run that finishes always writes it");
    } catch (const std::runtime_error& error) {
        listener_->warn(fmt::format("there is no new report: {}", error.what()));
    }
}

// A final checkpoint vouches for all output, so it follows the report, which gives way to an urgent stop. Any other
// checkpoint comes first.
void RunController::secure() {
    std::exception_ptr failure;
    try {
        is_finished_ =
            is_at_end() && has_outputs_ &&
            recorder().record_report(fmt::format("Finished {}.", position()), [&] { return stop_.is_urgent(); });
    } catch (const std::exception&) {
        failure = std::current_exception();
    }
    recorder().record_checkpoint(is_finished_);
    if (!failure) return;
    recorder().finish();
    std::rethrow_exception(failure);
}

bool RunController::conclude() {
    recorder().finish();
    if (is_finished_) return true;
    recorder().check_resolution(true);
    try_report(fmt::format("Stopped by {} {}.", stop_.reason(), position()));
    return false;
}

void RunController::conclude_after(const Divergence& divergence) {
    if (!recorder_) return;
    recorder().record_last_frame();
    recorder().finish();
    try_report(fmt::format("Diverged: {}.", divergence.what()));
}

std::string RunController::position() const {
    const std::string at = fmt::format("at t = {:.12g}, step {}", simulation_.time(), simulation_.step_count());
    return configuration_.problem.clock.is_automatic ? at : fmt::format("{} of {}", at, configuration_.end);
}

}  // namespace dapple

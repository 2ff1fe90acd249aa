#include "app/run/run_loop.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "app/console.hpp"
#include "app/run/pace.hpp"
#include "app/run/progress.hpp"
#include "solver/model/split.hpp"

namespace dapple {
namespace {

std::string remedies(const Problem& problem) {
    if (problem.scheme != Scheme::strang) {
        const std::optional<std::string> linear = suggest_linear(problem);
        return "a smaller time.dt" + (linear ? ", or " + *linear : "");
    }
    if (problem.reaction_method == ReactionMethod::stiff) return "a smaller time.dt, or more time.substeps";
    return "a smaller time.dt, more time.substeps, or time.reaction: stiff";
}

Outcome step_and_record(Engine& engine, const Configuration& configuration, Course& course) {
    course.record();
    Progress progress(configuration.problem.clock, engine.step(), configuration.end);
    Pace pace;
    const Stopwatch stepping;
    Outcome outcome;
    while (const std::optional<Step> halt = course.next_halt()) {
        pace.take(*halt - engine.step(), [&](Step steps) { engine.advance(steps); });
        outcome.stepping_seconds = stepping.seconds();
        course.record();
        progress.report(engine.step());
    }
    course.secure();
    outcome.is_finished = course.conclude();
    return outcome;
}

}  // namespace

Course::Course(Engine& engine, const Configuration& configuration, Recorder& recorder, StopControl& stop)
    : engine_(engine),
      configuration_(configuration),
      recorder_(recorder),
      stop_(stop),
      first_(engine.step()),
      checkpointed_(first_) {}

void Course::record() {
    recorder_.throw_if_failed();
    has_outputs_ = recorder_.record_outputs(stop_);
    const std::vector<Step>& pinned = configuration_.checkpoints.schedule.steps;
    if (engine_.step() == 0 && !pinned.empty() && pinned[0] == 0) recorder_.record_checkpoint(false);
    if (!stop_.is_urgent()) recorder_.check_resolution(false);
}

std::optional<Step> Course::next_halt() {
    const CheckpointSettings& checkpoints = configuration_.checkpoints;
    const Step step = engine_.step(), last = std::min(configuration_.end, stop_.last_step(first_));
    if (step >= last || stop_.is_urgent()) return std::nullopt;
    const bool is_asked = std::exchange(served_requests_, stop_.checkpoint_requests()) < stop_.checkpoint_requests();
    const bool is_late = checkpoints.every_seconds && since_checkpoint_.seconds() >= *checkpoints.every_seconds;
    if (is_asked || (step > checkpointed_ && (is_late || checkpoints.schedule.is_due(step)))) {
        recorder_.record_checkpoint(false);
        checkpointed_ = step;
        since_checkpoint_ = {};
    }
    return std::min({last, checkpoints.schedule.next_after(step), configuration_.frames.next_after(step),
                     configuration_.rows.next_after(step), recorder_.next_resolution_check()});
}

/// For a run that ends early. Its exit code matters more than its report, and a batch system kills it soon.
void Course::try_report(const std::string& status) {
    constexpr double patience_seconds = 10;
    const Stopwatch watch;
    try {
        if (!recorder_.record_report(status, [&] { return watch.seconds() > patience_seconds; }))
            warn("report.html would take too long now; a run that finishes always writes it");
    } catch (const std::runtime_error& error) {
        warn(fmt::format("there is no new report: {}", error.what()));
    }
}

// A final checkpoint vouches for all output, so it follows the report, which gives way to an urgent stop. Any other
// checkpoint comes first.
void Course::secure() {
    std::exception_ptr failure;
    try {
        is_finished_ =
            engine_.step() == configuration_.end && has_outputs_ &&
            recorder_.record_report(fmt::format("Finished {}.", position()), [&] { return stop_.is_urgent(); });
    } catch (const std::exception&) {
        failure = std::current_exception();
    }
    recorder_.record_checkpoint(is_finished_);
    if (!failure) return;
    recorder_.finish();
    std::rethrow_exception(failure);
}

bool Course::conclude() {
    recorder_.finish();
    if (is_finished_) return true;
    recorder_.check_resolution(true);
    try_report(fmt::format("Stopped by {} {}.", stop_.reason(), position()));
    return false;
}

void Course::conclude_after(const Divergence& divergence) {
    recorder_.finish();
    try_report(fmt::format("Diverged: {}.", divergence.what()));
}

std::string Course::position() const {
    return fmt::format("at t = {:.12g}, step {} of {}", configuration_.problem.clock.time(engine_.step()),
                       engine_.step(), configuration_.end);
}

Outcome run_loop(Engine& engine, const Configuration& configuration, Recorder& recorder, StopControl& stop) {
    Course course(engine, configuration, recorder, stop);
    try {
        return step_and_record(engine, configuration, course);
    } catch (const Divergence& divergence) {
        course.conclude_after(divergence);
        const std::optional<Path> checkpoint = recorder.last_checkpoint();
        throw Divergence(fmt::format(
            "the run diverged: {}. Try {}; and check the signs in the rates, and what log, sqrt and division are "
            "given. {}",
            divergence.what(), remedies(configuration.problem),
            checkpoint ? fmt::format("The last sound checkpoint is {}; --from starts a changed run there, and --fresh "
                                     "from the beginning.",
                                     as_argument(*checkpoint))
                       : "Add --fresh to start a changed run in the same directory."));
    }
}

}  // namespace dapple

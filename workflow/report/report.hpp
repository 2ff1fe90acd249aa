#pragma once

#include <functional>

#include "checkpoints/format.hpp"
#include "solver/stepping/integrator_state.hpp"
#include "workflow/config/configuration.hpp"
#include "workflow/pictures/scale.hpp"

namespace dapple {

/// What a report says beyond the files in the run's directory.
struct ReportedRun {
    Path directory;
    const Configuration& configuration;
    Provenance provenance;
    Ancestor ancestor;
    Step step = 0;       ///< That the run has reached.
    std::string status;  ///< A sentence.
    std::string warning;
    std::vector<StepHistory::Sample> history{};  ///< Empty where every step was dt.
    std::vector<NumericsChange> changes{};
    double reload_seconds = 0;  ///< Above 0 while the run goes on.

    /// The times from step 0 to `step`.
    [[nodiscard]] Bounds times() const {
        return {configuration.problem.clock.start, configuration.problem.clock.time(step)};
    }
};

/// Writes report.html, from the pictures and rows of the whole run. Returns false, with nothing written, if
/// `should_abandon` says so on the way.
bool write_report(const ReportedRun& run, const std::function<bool()>& should_abandon);

}  // namespace dapple

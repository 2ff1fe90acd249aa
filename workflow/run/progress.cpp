#include "workflow/run/progress.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "solver/support/text.hpp"

namespace dapple {

double share_done(const Simulation& simulation, Step end) {
    const Clock& clock = simulation.problem().clock;
    return end == 0 ? 1 : std::clamp((simulation.time() - clock.start) / (clock.time(end) - clock.start), 0.0, 1.0);
}

void Progress::report() {
    if (!listener_.wants_progress()) return;
    const double share = share_done(simulation_, end_), seconds = elapsed_.seconds();
    if (share <= first_share_) return;
    const double rate = static_cast<double>(simulation_.steps_taken() - first_count_) / seconds;
    listener_.progress(share,
                       fmt::format("t = {:.6g}  {:.{}f} steps/s  {} left", simulation_.time(), rate, rate < 100 ? 2 : 0,
                                   format_duration(seconds * (1 - share) / (share - first_share_))),
                       simulation_.problem().clock.is_automatic
                           ? fmt::format("  (step {})", simulation_.step_count())
                           : fmt::format("  (step {} of {})", simulation_.step(), end_));
}

}  // namespace dapple

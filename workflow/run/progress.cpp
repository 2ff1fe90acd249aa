#include "workflow/run/progress.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <utility>
#include "solver/support/text.hpp"

namespace dapple {

double share_done(const Simulation& simulation, Step end) {
    const Clock& clock = simulation.problem().clock;
    return end == 0 ? 1 : std::clamp((simulation.time() - clock.start) / (clock.time(end) - clock.start), 0.0, 1.0);
}

// The first steps are short, and wait for kernels. So the estimate leaves them out, and then follows the later part.
void Progress::report() {
    const double seconds = elapsed_.seconds();
    if (seconds >= newer_.seconds + stretch_) {
        older_ = std::exchange(newer_, {seconds, share_done(simulation_, end_)});
        stretch_ *= 2;
    }
    if (!listener_.wants_progress()) return;
    const double share = share_done(simulation_, end_);
    if (share <= older_.share) return;
    const double rate = static_cast<double>(simulation_.steps_taken() - first_count_) / seconds;
    const double left = (seconds - older_.seconds) * (1 - share) / (share - older_.share);
    listener_.progress(share,
                       fmt::format("t = {:.6g}  {:.{}f} steps/s{}", simulation_.time(), rate, rate < 100 ? 2 : 0,
                                   older_.seconds > 0 && !simulation_.problem().seeks_steady_state
                                       ? fmt::format("  {} left", format_duration(left))
                                       : ""),
                       simulation_.problem().clock.is_automatic
                           ? fmt::format("  (step {})", simulation_.step_count())
                           : fmt::format("  (step {} of {})", simulation_.step(), end_));
}

}  // namespace dapple

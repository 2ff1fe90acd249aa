#include "workflow/config/schedule.hpp"

#include <algorithm>

namespace dapple {

Step Schedule::multiple(Step count) const {
    if (!clock.is_automatic) return count * static_cast<Step>(every);
    return count == 0 ? 0 : clock.nearest_step(clock.multiple(every * clock.dt, static_cast<double>(count)));
}

Step Schedule::multiples_until(Step step) const {
    if (every == 0 || step < 0) return 0;
    if (!clock.is_automatic) return step / static_cast<Step>(every) + 1;
    Step count = std::max<Step>(0, static_cast<Step>(duration_named(step) / (every * clock.dt)) - 2);
    while (multiple(count) <= step) ++count;
    return count;
}

Step Schedule::next_after(Step step) const {
    const auto listed = std::upper_bound(steps.begin(), steps.end(), step);
    return std::min(listed == steps.end() ? never : *listed, every == 0 ? never : multiple(multiples_until(step)));
}

Step Schedule::count_until(Step end) const {
    const auto is_extra = [&](Step step) { return step <= end && multiples_until(step) == multiples_until(step - 1); };
    return multiples_until(end) + std::count_if(steps.begin(), steps.end(), is_extra);
}

}  // namespace dapple

#include "solver/stepping/step_size_control.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace dapple {

Moment StepSizeControl::next_end(const Moment& from, const Clock& clock) const {
    const double offset = (std::floor(from.offset / size) + 1) * size;
    return offset >= 1 && !clock.is_automatic
               ? Moment{from.step + 1}
               : Moment{from.step, std::max(offset, std::nextafter(from.offset, INFINITY))};
}

void StepSizeControl::accept(double error, double length, int order, double largest_size) {
    constexpr double growth_margin = 1.5, crawl = 1e-7;
    largest_accepted = std::max(largest_accepted, length);
    crawling_steps = length < crawl * largest_accepted ? crawling_steps + 1 : 0;
    if (length < size) return;
    if (std::exchange(has_grown, false)) wait_after_failure /= 2;
    wait = std::max<Step>(wait - 1, 0);
    if (wait > 0 || size >= largest_size || growth_margin * std::ldexp(error, order + 1) >= 1) return;
    size *= 2;
    has_grown = true;
}

void StepSizeControl::reject(double error, double length, int order) {
    constexpr double most_halvings = 3;
    constexpr Step longest_wait = 128;
    if (std::exchange(has_grown, false)) wait = wait_after_failure = std::min(2 * wait_after_failure + 4, longest_wait);
    const double halvings = std::clamp(std::ceil(std::log2(error) / (order + 1)), 1.0, most_halvings);
    size = std::exp2(std::ceil(std::log2(length)) - halvings);
}

bool StepSizeControl::is_shortest(double length, const Moment& from, const Clock& clock) {
    return length <= std::max({0x1p-46 * from.offset, 0x1p-46 * std::abs(clock.time(from)) / clock.dt, 0x1p-70});
}

}  // namespace dapple

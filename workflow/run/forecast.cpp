#include "workflow/run/forecast.hpp"

#include <fmt/format.h>
#include "solver/model/limits.hpp"
#include "solver/support/text.hpp"
#include "workflow/run/resolution/resolution_check.hpp"

namespace dapple {

// It judges by the last stretch, and each is as long as all before it. So steps that are still growing raise no alarm.
void Forecast::update() {
    constexpr double first_stretch = 1, first_refusal = 10, long_wait = 600, many_steps = 1e7, still_growing = 0.7;
    constexpr Step least_steps = 1000;
    const Mark now{elapsed_.seconds(), simulation_.time(), simulation_.steps_taken()};
    if (!last_ || !simulation_.controlled_step()) last_ = now;
    const double seconds = now.seconds - last_->seconds, time = now.time - last_->time;
    const Step steps = now.steps - last_->steps;
    if (seconds < std::max(first_stretch, std::min(last_->seconds, long_wait) / 2) || time <= 0 || steps <= 0) return;
    last_ = now;
    const double stretches = (end_time_ - now.time) / time, steps_left = stretches * static_cast<double>(steps);
    const bool is_steady = steps_left > still_growing * std::exchange(steps_left_before_, steps_left);
    if (!is_steady || stretches * seconds < long_wait) return;
    const auto description = [&] {
        const std::string roughness = blame_grid(simulation_);
        const std::string outlook = is_open_ended_ ? "and the state is not steady yet"
                                                   : fmt::format("so t = {:.6g} is {:.1e} steps and {} away", end_time_,
                                                                 steps_left, format_duration(stretches * seconds));
        return fmt::format("at t = {:.6g} the steps are {:.2g} long, {}. {}{}", now.time,
                           time / static_cast<double>(steps), outlook, simulation_.describe_hindrance(),
                           roughness.empty() ? "" : ". " + roughness);
    };
    if (!is_open_ended_ && steps_left > static_cast<double>(limits::steps) && now.seconds > first_refusal &&
        now.steps > least_steps)
        throw Impasse(description());
    if (std::exchange(has_spoken_, true)) return;
    steps_left > many_steps && !is_open_ended_ ? listener_.warn(description()) : listener_.note(description());
}

}  // namespace dapple

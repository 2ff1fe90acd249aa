#include "solver/model/clock.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <charconv>
#include <cmath>

namespace dapple {
namespace {

constexpr Step mantissa_end = 10'000'000'000;
constexpr int exponent_bias = 50;

}  // namespace

Step name_of_duration(double duration) {
    if (!(duration >= 1e-49)) return 0;
    const std::string text = fmt::format("{:.9e}", std::min(duration, 9e49));  // d.ddddddddde+dd
    return (std::stoi(text.substr(12)) + exponent_bias) * mantissa_end + std::stoll(text[0] + text.substr(2, 9));
}

double duration_named(Step name) {
    const std::string text = fmt::format("{}e{}", name % mantissa_end, name / mantissa_end - exponent_bias - 9);
    double duration = 0;
    std::from_chars(text.data(), text.data() + text.size(), duration);
    return duration;
}

double round_to_decimal(double time) {
    const std::string text = fmt::format("{:.15g}", time);
    std::from_chars(text.data(), text.data() + text.size(), time);
    return time;
}

double Clock::time(Step step) const {
    if (!is_automatic) return time(Moment{step});
    if (step <= 0) return start;
    if (const auto asked = asked_times_.find(step); asked != asked_times_.end()) return asked->second;
    const double duration = duration_named(step);
    for (const double period : periods_) {
        if (const double exact = multiple(period, std::round(duration / period)); nearest_step(exact) == step)
            return exact;
    }
    return round_to_decimal(start + duration);
}

Moment Clock::moment(Step step) const { return is_automatic ? Moment{0, (time(step) - start) / dt} : Moment{step}; }

Moment Clock::later(const Moment& moment, double steps) const {
    const double offset = moment.offset + steps, whole = is_automatic ? 0 : std::floor(offset);
    return {moment.step + static_cast<Step>(whole), offset - whole};
}

Moment Clock::moment_after(double steps) const {
    if (is_automatic) return {0, steps};
    if (std::abs(steps - std::round(steps)) < 1e-6) steps = std::round(steps);
    return {static_cast<Step>(std::floor(steps)), steps - std::floor(steps)};
}

Step Clock::nearest_step(double time) const {
    return is_automatic ? name_of_duration(time - start) : std::llround((time - start) / dt);
}

Step Clock::nearest_step(const Moment& moment) const {
    return is_automatic ? name_of_duration(moment.offset * dt) : moment.step + (moment.offset < 0.5 ? 0 : 1);
}

Step Clock::step_before(const Moment& moment) const {
    if (!is_automatic) return moment.step;
    const Step nearest = nearest_step(moment);
    if (this->moment(nearest) <= moment) return nearest;
    return nearest % mantissa_end == mantissa_end / 10 ? nearest - mantissa_end / 10 - 1 : nearest - 1;
}

Step Clock::remember_time(double time) { return asked_times_.insert_or_assign(nearest_step(time), time).first->first; }

}  // namespace dapple

#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <map>
#include <vector>

namespace dapple {

/// Names a time at which a run can be read, in at most twelve digits that sort by time. With a given dt it counts the
/// steps. With automatic steps it is the time since the start as a decimal floating-point number: two digits for the
/// exponent plus 50, and ten for the mantissa.
using Step = std::int64_t;

inline constexpr Step never = std::numeric_limits<Step>::max();

/// Any time of a run, as (step + offset) dt after its start. With a given dt the offset is below 1, so that no digit is
/// lost in a long run. With automatic steps the step is 0.
struct Moment {
    Step step = 0;
    double offset = 0;

    static constexpr Moment last() { return {never, 0}; }
    auto operator<=>(const Moment&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

/// In units of dt.
inline double steps_between(const Moment& from, const Moment& to) {
    return static_cast<double>(to.step - from.step) + (to.offset - from.offset);
}

/// The name of a span of time under automatic steps, and the span that a name stands for, to ten digits.
Step name_of_duration(double duration);
double duration_named(Step name);

/// To 15 digits, so that 3 times 0.1 is 0.3.
double round_to_decimal(double time);

class Clock {
public:
    double start = 0;
    double dt = 1;  ///< With automatic steps, a power of two that is only their unit.
    bool is_automatic = false;

    // Times are computed afresh, so that they cannot drift.
    [[nodiscard]] double time(const Moment& moment) const {
        return start + (static_cast<double>(moment.step) + moment.offset) * dt;
    }
    [[nodiscard]] double time(Step step) const;

    [[nodiscard]] Moment moment(Step step) const;
    /// So many dt after another, with no rounding to a whole step.
    [[nodiscard]] Moment later(const Moment& moment, double steps) const;
    /// So many dt after the start.
    [[nodiscard]] Moment moment_after(double steps) const;
    [[nodiscard]] Step nearest_step(double time) const;
    [[nodiscard]] Step nearest_step(const Moment& moment) const;
    /// The last that is not after the moment.
    [[nodiscard]] Step step_before(const Moment& moment) const;

    // A name holds ten digits of a time. These keep the rest for the times that the user has asked for.
    Step remember_time(double time);
    void remember_period(double period) { periods_.push_back(period); }
    [[nodiscard]] double multiple(double period, double count) const {
        return round_to_decimal(start + count * period);
    }

private:
    std::map<Step, double> asked_times_;
    std::vector<double> periods_;
};

}  // namespace dapple

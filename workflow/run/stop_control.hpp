#pragma once

#include <optional>
#include <string>
#include "solver/model/clock.hpp"
#include "solver/support/stopwatch.hpp"

namespace dapple {

struct StopLimits {
    std::optional<Step> max_steps{};
    std::optional<double> wall_seconds{};
    std::optional<std::string> stop_file{};
};

/// The one object that decides when a run stops early. A front end adds its own causes by overriding poll().
class StopControl {
public:
    explicit StopControl(StopLimits limits = {}) : limits_(std::move(limits)) {}
    virtual ~StopControl() = default;

    /// The count of steps at which a run stops that this invocation takes up at `first`, or `never`.
    [[nodiscard]] Step last_count(Step first) const { return limits_.max_steps ? first + *limits_.max_steps : never; }
    [[nodiscard]] bool has_limit() const { return limits_.max_steps || limits_.wall_seconds || limits_.stop_file; }
    /// Whether anything asks for a stop as soon as can be.
    bool is_urgent();
    /// How many had come when is_urgent() last looked.
    [[nodiscard]] int checkpoint_requests() const { return checkpoint_requests_; }
    [[nodiscard]] const std::string& reason() const { return reason_; }

protected:
    virtual void poll() {}
    [[nodiscard]] bool is_stopping() const { return is_urgent_; }
    void request_stop(std::string reason) { is_urgent_ = true, reason_ = std::move(reason); }
    void request_checkpoint() { ++checkpoint_requests_; }

private:
    Stopwatch since_start_;
    StopLimits limits_;
    double next_check_ = 0;  ///< For the file, in seconds since the start.
    bool is_urgent_ = false;
    int checkpoint_requests_ = 0;
    std::string reason_ = "--max-steps";
};

}  // namespace dapple

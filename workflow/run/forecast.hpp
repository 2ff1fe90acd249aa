#pragma once

#include "solver/simulation.hpp"
#include "solver/support/stopwatch.hpp"

namespace dapple {

/// Says early, and once, if the steps that Dapple chooses will take very long to reach the end, and what holds them
/// down. It changes no step.
class Forecast {
public:
    /// `is_open_ended` says that something else may end the run first.
    Forecast(Simulation& simulation, double end_time, bool is_open_ended, Listener& listener)
        : simulation_(simulation), end_time_(end_time), is_open_ended_(is_open_ended), listener_(listener) {}

    /// After each advance. Throws Impasse if the run stays beyond the limit on steps.
    void update();

private:
    /// How far the run had come.
    struct Mark {
        double seconds, time;
        Step steps;
    };

    Simulation& simulation_;
    double end_time_;
    bool is_open_ended_;
    Listener& listener_;
    Stopwatch elapsed_;
    std::optional<Mark> last_;
    double steps_left_before_ = INFINITY;
    bool has_spoken_ = false;
};

}  // namespace dapple

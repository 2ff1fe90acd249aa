#pragma once

#include "solver/stepping/step_size_control.hpp"
#include "solver/stepping/step_watch.hpp"
#include "solver/stepping/timeline.hpp"

namespace dapple {

/// The mean size of the steps over a run, at a bounded count of times.
struct StepHistory {
    struct Sample {
        double time, steps_taken;
    };

    std::vector<Sample> samples;
    double stride = 1;

    void add(double time, Step steps_taken);
};

/// All that the choice of steps depends on, besides the fields. A checkpoint holds it.
struct IntegratorState {
    RunPosition position;
    RunPosition sound;  ///< Of Copy::sound. Controlled steps keep the two the same.
    bool is_controlled = false;
    double first_unsafe_time = NAN;  ///< Of a given dt.
    ErrorNorm norm;
    StepSizeControl size;
    StepWatch watch;
    StepHistory history;

    IntegratorState() = default;
    explicit IntegratorState(const Problem& problem);

    /// In a fixed order, since checkpoints keep it; docs/formats.md has the version.
    [[nodiscard]] std::vector<double> to_numbers(const Problem& problem) const;
    /// Throws InputError if they do not suit the problem.
    static IntegratorState from_numbers(const Problem& problem, std::span<const double> numbers);
};

}  // namespace dapple

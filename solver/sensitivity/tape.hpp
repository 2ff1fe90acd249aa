#pragma once

#include <span>
#include "solver/plan/window.hpp"
#include "solver/stepping/course.hpp"

namespace dapple {

/// The weights of a field or of a diagnostic at one moment, in the sum whose gradient is wanted.
struct Seed {
    Moment moment;
    std::size_t observed = 0;
    std::vector<double> weights;  ///< One for each point, or just one.
    double value = NAN;           ///< Of a diagnostic, as the run had it.
};

/// What a run has done to its state, in order.
struct Act {
    enum class Kind { initial, event, solve, steps, observe, end };

    Kind kind = Kind::end;
    double time = 0;
    std::size_t number = 0;  ///< Of an event in the plan, or of a seed.
    Step counter = 0;        ///< Of an event's random numbers.
    Stretch stretch{};
    StiffnessBounds bounds{};
    double fastest_rate = 0;
};

/// The acts under one set of numerics.
struct Tape {
    std::shared_ptr<const Problem> problem;
    std::vector<Act> acts;
};

/// The seeds must be in the order of time. Each controlled step is divided into so many.
/// A run that has ended on a steady state gets `further_steps`, each four times as long as all before it.
std::vector<Tape> tapes_of(const Course& course, std::span<const Seed> seeds, Step refinement, int further_steps);

}  // namespace dapple

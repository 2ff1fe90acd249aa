#pragma once

#include "solver/simulation.hpp"
#include "solver/support/stopwatch.hpp"

namespace dapple {

/// The share of the way from the start to `end`.
double share_done(const Simulation& simulation, Step end);

/// Tells a listener how far a simulation has come, from where it is now.
class Progress {
public:
    Progress(const Simulation& simulation, Step end, Listener& listener)
        : simulation_(simulation),
          end_(end),
          listener_(listener),
          first_count_(simulation.steps_taken()),
          first_share_(share_done(simulation, end)) {
        listener.wants_progress();  // starts its clock
    }

    void report();

private:
    const Simulation& simulation_;
    Step end_;
    Listener& listener_;
    Step first_count_;
    double first_share_;
    Stopwatch elapsed_;
};

}  // namespace dapple

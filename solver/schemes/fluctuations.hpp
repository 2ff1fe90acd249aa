#pragma once

#include "solver/plan/passes/program_builder.hpp"

namespace dapple {

/// Draws the problem's fluctuations after each step, in a pass of their own.
///
/// Each draw has the mean 0 and the variance of Ito's equation. A species is shared out among its fluctuations by their
/// variances, and none takes more than its share. Far from that bound the draw is normal. Near it, the draw either
/// takes the whole share or gives a larger amount, with the odds that keep both moments. So a trace of a species is
/// lost with the probability that Feller's exact solution gives it, and nothing goes below 0.
class FluctuationStep {
public:
    /// Before the scheme is planned.
    explicit FluctuationStep(Planning& planning);
    void add_to_cycle();

private:
    Planning& planning_;
    ProgramBuilder program_;
};

}  // namespace dapple

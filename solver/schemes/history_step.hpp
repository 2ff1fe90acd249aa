#pragma once

#include "solver/plan/passes/program_builder.hpp"

namespace dapple {

/// Whether the closing half step of the reaction updates the histories, which then cost no pass.
bool reaction_updates_histories(const Problem& problem);

/// Where it does not, passes of their own do that after each step.
class HistoryStep {
public:
    /// Before the scheme is planned,
    explicit HistoryStep(Planning& planning);
    /// and after that.
    void add_to_cycle();

private:
    Planning& planning_;
    ProgramBuilder program_;
};

}  // namespace dapple

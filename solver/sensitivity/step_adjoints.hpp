#pragma once

#include "solver/runtime/workspace.hpp"
#include "solver/sensitivity/pullback.hpp"
#include "solver/sensitivity/tape.hpp"

namespace dapple {

/// What the adjoint programs of one plan share.
struct AdjointPlanning {
    Planning& planning;
    Pullback& pullback;
    Field before;   ///< The state before a move. A launch names the snapshot that holds it.
    Field weights;  ///< The derivatives by the state.

    /// Takes the weights from after these new values of the species to before them.
    [[nodiscard]] ProgramId undo(const Formulas& values) const;
};

/// The steps of one scheme, forwards and backwards. Each is divided into moves, between which the fields are the whole
/// state.
class StepAdjoint {
public:
    virtual ~StepAdjoint() = default;

    /// On the workspace's state. Moves count from the start of the act.
    virtual void take(Workspace& workspace, const Act& steps, Step first, Step end) = 0;
    /// It may spoil the workspace's state.
    virtual void undo(Workspace& workspace, const Act& steps, Step move, Field before) = 0;
};

/// Of an act of explicit steps.
Step count_moves(const Problem& problem, const Act& steps);
std::size_t count_stages(const Problem& problem, const Act& steps);

/// For an explicit scheme, with room for so many stages.
std::unique_ptr<StepAdjoint> plan_explicit_adjoint(const AdjointPlanning& adjoint, std::size_t most_stages);

/// For the programs of one step of a stretch, counted from its first.
ProgramCall call_for_step(const Stretch& stretch, Step step);

}  // namespace dapple

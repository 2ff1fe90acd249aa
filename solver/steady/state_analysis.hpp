#pragma once

#include "solver/simulation.hpp"
#include "solver/steady/eigenmodes.hpp"

namespace dapple {

/// Answers questions about a simulation's present state. It keeps its kernels from one to the next. Its fields are by
/// species, and NaN outside a shape.
class StateAnalysis {
public:
    /// Without noise. That of a solved species is what is left of its equation.
    HostState rates(Simulation& simulation);
    /// By Newton's method. Throws Divergence, and changes nothing, if that finds none.
    void make_steady(Simulation& simulation, Listener& listener);
    std::vector<Eigenmode> eigenmodes(Simulation& simulation, std::size_t count, Listener& listener);

private:
    SteadySystem& system_for(Simulation& simulation, std::size_t eigenvalues, Listener& listener);

    std::unique_ptr<Workspace> for_rates_;
    ProgramId find_rates_ = 0;
    Field rates_;
    std::unique_ptr<SteadySystem> system_;
};

/// Its own species.
HostState state_of(Simulation& simulation);

/// As a user asks for them, with the neutral modes. It says if the state is not steady, or if some have not converged.
std::vector<Eigenmode> leading_eigenmodes(SteadySystem& system, std::size_t count, bool has_fields, Listener& listener);

}  // namespace dapple

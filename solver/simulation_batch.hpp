#pragma once

#include "solver/runtime/batch.hpp"
#include "solver/simulation.hpp"

namespace dapple {

/// Runs `work`, and returns the divergence that ended it, if any.
template <class Work>
std::optional<Divergence> divergence_in(const Work& work) {
    try {
        work();
        return std::nullopt;
    } catch (const Divergence& divergence) {
        return divergence;
    }
}

/// Steps many simulations in shared launches, to the bits that each would reach alone. Each takes its own checks,
/// events and controlled steps by itself.
class SimulationBatch {
public:
    /// Equal for simulations that can share a batch; none for one that cannot be in any.
    static std::optional<std::string> key_of(const Simulation& simulation);

    /// For up to `capacity` simulations on the connection of `model`, with its key. They all must outlive it.
    SimulationBatch(const Simulation& model, std::size_t capacity) : batch_(model.engine_, capacity) {}

    /// As advance_towards() for each. Returns for each the divergence that ended it, if any.
    std::vector<std::optional<Divergence>> advance_towards(const std::vector<Simulation*>& members, Step target,
                                                           Step most_steps = never);

private:
    Batch batch_;
};

}  // namespace dapple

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
/// events and controlled steps by itself, and so does one that has changed its numerics.
class SimulationBatch {
public:
    /// Equal for simulations that can share a batch; none for one that cannot be in any.
    static std::optional<std::string> key_of(const Simulation& simulation);

    /// For up to `capacity` simulations on the connection of `model`, with its key. They all must outlive it.
    SimulationBatch(const Simulation& model, std::size_t capacity);

    /// As advance_towards() for each. Returns for each the divergence that ended it, if any.
    std::vector<std::optional<Divergence>> advance_towards(const std::vector<Simulation*>& members, Step target,
                                                           Step most_steps = never);

private:
    /// Whether a member still has the batch's key. Where its engine is new, the batch is made again when next needed.
    bool fits(const Simulation& member);

    struct Seen {
        std::size_t engines_built = 0;
        bool fits = false;
    };

    std::optional<std::string> key_;
    std::size_t capacity_;
    const Simulation* model_;
    std::map<const Simulation*, Seen> seen_;
    std::optional<Batch> batch_;
};

}  // namespace dapple

#include "solver/simulation_batch.hpp"

namespace dapple {

std::vector<std::optional<Divergence>> advance_together(Batch& batch, const std::vector<Simulation*>& members,
                                                        const std::vector<Step>& targets, Step most_steps) {
    std::vector<std::optional<Divergence>> divergences(members.size());
    batch.run(members.size(), [&](std::size_t i) {
        try {
            members[i]->advance_towards(targets[i], most_steps);
        } catch (const Divergence& divergence) {
            divergences[i] = divergence;
        }
    });
    return divergences;
}

}  // namespace dapple

#pragma once

#include "solver/runtime/engine.hpp"
#include "solver/support/errors.hpp"

namespace dapple {

/// Equal for runs that can step in one batch. None for a plan with several subdomains, or with steps through the
/// library.
std::optional<std::string> batch_key(const Problem& problem, const Plan& plan);

/// Steps many runs in shared launches, to the bits that each would reach alone. It holds a copy of what their steps
/// read and write; between calls each engine has its own state, and can be read as ever.
class Batch {
public:
    /// For up to `capacity` engines on the connection of `model`, with its batch_key(). They all must outlive it.
    Batch(const Engine& model, std::size_t capacity);
    ~Batch();

    /// As Engine::advance() for each of the engines, with the last step closed. Their stretches must have the same
    /// steps, by
    /// number, and each engine's last step must be closed.
    std::vector<StepNotes> advance(const std::vector<Engine*>& engines, const std::vector<Stretch>& stretches);

private:
    class Slots;
    std::unique_ptr<Slots> slots_;
};

}  // namespace dapple

#pragma once

#include "solver/plan/plan.hpp"

namespace dapple {

/// A pointer in a kernel, and its buffer if the pass uses one.
struct Binding {
    const char* type;
    const char* name;
    std::optional<BufferId> buffer;
};

/// None for a pass that goes through the library. A launch costs time for each buffer among its arguments, a third of
/// a microsecond with NVIDIA's driver, so a pass takes only those that it uses, and its tables from one pool.
std::vector<Binding> bindings_of(const Plan& plan, PassId pass);

/// Of the allocation that holds all pooled buffers.
std::size_t pool_bytes(const Plan& plan);

/// In a batch, the bytes from one member's copy of a buffer to the next, and from one set of coefficients to the next.
struct BatchStrides {
    std::size_t slot = 0, set = 0;
};
BatchStrides batch_strides(const Plan& plan, BufferId id);

/// The passes of the plan's cycle.
std::set<PassId> stepping_passes(const Plan& plan);

}  // namespace dapple

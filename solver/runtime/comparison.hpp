#pragma once

#include <cstddef>
#include "solver/support/bounds.hpp"

namespace dapple {

/// The plan's copies of the state, by their use.
enum class Copy : std::size_t {
    sound,  ///< The last state that checks have vouched for.
    trial,  ///< The result of one whole step, to compare with that of two halves.
    start,  ///< Of a noisy step, which is checked without its noise.
};

/// How one species in the state compares with a copy.
struct Comparison {
    double difference = 0;  ///< The greatest; infinite if either is not finite.
    Bounds values;          ///< Of the state.
};

}  // namespace dapple

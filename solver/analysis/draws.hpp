#pragma once

#include "solver/support/hash.hpp"

namespace dapple {

/// Uniform numbers in (0, 1), the same with every standard library, so that an analysis always gives one answer.
class Draws {
public:
    double operator()() { return (static_cast<double>(hash_combine(count_++, 0) >> 12U) + 0.5) * 0x1p-52; }

private:
    std::uint64_t count_ = 0;
};

}  // namespace dapple

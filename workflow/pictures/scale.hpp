#pragma once

#include <string>
#include <vector>

#include "solver/support/bounds.hpp"

namespace dapple {

struct Tick {
    double share;  ///< Of the range.
    std::string label;
};

/// Round values within a range; no more than `most` + 1.
std::vector<Tick> round_ticks(const Bounds& range, int most);

/// The ends and the middle of a range, with the digits to tell them apart.
std::vector<Tick> end_ticks(const Bounds& range);

}  // namespace dapple

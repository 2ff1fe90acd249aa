#pragma once

#include <unordered_map>

#include "solver/model/problem.hpp"

namespace dapple {

/// Tells the formulas that have a Fourier series along a periodic axis from those, such as x*u, in which the position
/// makes a seam where the box wraps round. A formula that jumps in any case counts as periodic, since no other rule
/// could differentiate it.
class PeriodicityFinder {
public:
    PeriodicityFinder(Problem& problem, std::size_t axis) : problem_(problem), axis_(axis) {}

    /// The formula's derivatives must be resolved.
    bool is_periodic(NodeId formula);

private:
    bool closes_smoothly(NodeId formula);
    [[nodiscard]] bool has_equal_ends(NodeId formula) const;

    Problem& problem_;
    std::size_t axis_;
    std::unordered_map<NodeId, bool> found_;
};

}  // namespace dapple

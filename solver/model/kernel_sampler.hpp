#pragma once

#include "solver/formula/evaluator.hpp"
#include "solver/model/grid.hpp"

namespace dapple {

/// The kernel of a convolve() at the shortest offsets between points, so it is cut at half the box.
class KernelSampler {
public:
    KernelSampler(const Graph& graph, const Grid& grid, NodeId kernel);

    /// The kernel at a point's offset, times the measure of a cell. Throws InputError if that is not finite.
    double operator()(const Index3& point);

private:
    const Graph& graph_;
    const Grid& grid_;
    double cell_;
    Evaluator evaluator_;
};

/// From point 0 of a periodic axis, by the shorter way.
double shortest_offset(const Grid& grid, std::size_t axis, std::size_t index);

}  // namespace dapple

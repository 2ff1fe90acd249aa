#include "solver/model/kernel_sampler.hpp"

#include <cmath>

#include "solver/errors.hpp"
#include "solver/model/basis.hpp"

namespace dapple {

KernelSampler::KernelSampler(const Graph& graph, const Grid& grid, NodeId kernel)
    : graph_(graph),
      grid_(grid),
      cell_(grid.measure() / static_cast<double>(volume(grid.points))),
      evaluator_(graph, {kernel}) {}

double KernelSampler::operator()(const Index3& point) {
    const double weight = cell_ * evaluator_.evaluate([&](NodeId coordinate) {
        const std::size_t axis = graph_[coordinate].index;
        return shortest_offset(grid_, axis, point.at(axis));
    })[0];
    if (!std::isfinite(weight))
        throw InputError("the kernel of a convolve() is not finite at every offset, 0 included");
    return weight;
}

double shortest_offset(const Grid& grid, std::size_t axis, std::size_t index) {
    return grid.spacing(axis) * wave_count(Basis::periodic, grid.points.at(axis), index);
}

}  // namespace dapple

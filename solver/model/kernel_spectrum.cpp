#include "solver/model/kernel_spectrum.hpp"

#include "solver/model/host_transform.hpp"
#include "solver/model/kernel_sampler.hpp"

namespace dapple {
namespace {

Index3 swap_x_and_y(const Index3& index) { return {index[1], index[0], index[2]}; }

}  // namespace

KernelSpectrum::KernelSpectrum(const Graph& graph, const Grid& grid, NodeId kernel, const HostBudget& budget)
    : values_(swap_x_and_y(grid.points), budget), cursor_(values_) {
    KernelSampler weight(graph, grid, kernel);
    for (const Box& box : values_.boxes()) {
        ComplexLine weights;
        weights.reserve(volume(box.extent));
        each_point(box, [&](const Index3& point) { weights.emplace_back(weight(swap_x_and_y(point))); });
        values_.write(box, weights);
    }
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
        HostTransform transform(grid.points.at(axis));
        values_.map_lines(values_, swap_x_and_y({0, 1, 2}).at(axis), std::ref(transform));
    }
}

std::complex<double> KernelSpectrum::operator()(const Index3& mode) { return cursor_(swap_x_and_y(mode)); }

}  // namespace dapple

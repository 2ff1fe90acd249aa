#include "solver/analysis/kernel_transform.hpp"

#include <numeric>

#include "solver/model/kernel_sampler.hpp"

namespace dapple {

KernelTransform::KernelTransform(const Graph& graph, const Grid& grid, NodeId kernel) : grid_(grid) {
    KernelSampler weight(graph, grid, kernel);
    std::array<std::vector<double>, 3> planes;
    for (std::size_t axis = 0; axis < 3; ++axis) planes.at(axis).resize(grid.points.at(axis));
    each_point({{}, grid.points}, [&](const Index3& point) {
        const double size = std::abs(weight(point));
        for (std::size_t axis = 0; axis < 3; ++axis) planes.at(axis)[point.at(axis)] += size;
        bound_ += size;
    });

    constexpr double negligible = 1e-17;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        for (std::size_t j = 0; j < grid.points.at(axis); ++j) {
            if (planes.at(axis)[j] > negligible * bound_) support_.at(axis).push_back(j);
        }
    }
    each_point({{}, {support_[0].size(), support_[1].size(), support_[2].size()}}, [&](const Index3& i) {
        weights_.push_back(weight({support_[0][i[0]], support_[1][i[1]], support_[2][i[2]]}));
    });
}

std::complex<double> KernelTransform::operator()(const Wavevector& k) const {
    std::array<std::vector<std::complex<double>>, 3> phases;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        for (const std::size_t j : support_.at(axis)) {
            // The offset of half a box lies on both sides.
            const double angle = -k.at(axis) * shortest_offset(grid_, axis, j);
            phases.at(axis).emplace_back(std::cos(angle), 2 * j == grid_.points.at(axis) ? 0 : std::sin(angle));
        }
    }
    std::complex<double> sum;
    const double* row = weights_.data();
    for (const std::complex<double> z : phases[2]) {
        for (const std::complex<double> y : phases[1]) {
            sum += z * y * std::inner_product(phases[0].begin(), phases[0].end(), row, std::complex<double>{});
            row += phases[0].size();
        }
    }
    return sum;
}

}  // namespace dapple

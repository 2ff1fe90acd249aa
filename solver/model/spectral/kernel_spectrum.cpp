#include "solver/model/spectral/kernel_spectrum.hpp"

#include <algorithm>
#include <bit>
#include <numbers>
#include <utility>

#include "solver/model/basis.hpp"
#include "solver/model/host/host_fft.hpp"
#include "solver/model/spectral/kernel_quadrature.hpp"

namespace dapple {
namespace {

using ComplexField = HostField<std::complex<double>>;

/// Takes a line of a lattice to the modes of the grid. A lattice that does not lie on the points of a short transform
/// is spread onto them by a Gaussian, whose own transform is then divided out (Greengard and Lee 2004).
class LatticeTransform {
public:
    LatticeTransform(std::size_t modes, int level, std::int64_t first, std::size_t count)
        : modes_(modes),
          highest_(static_cast<std::size_t>(std::ldexp(static_cast<double>(modes) / 2, -std::max(level, 0)))),
          spreads_(level > 0 || level < -1),
          length_(spreads_ ? std::bit_ceil(4 * highest_ + 4) : modes << -level),
          transform_(length_) {
        const auto length = static_cast<double>(length_);
        for (std::size_t i = 0; i < count; ++i) {
            const double offset = std::ldexp(static_cast<double>(first) + static_cast<double>(i), level);
            const double place = std::fmod(offset, static_cast<double>(modes)) * length / static_cast<double>(modes);
            const double start = std::round(place) - (spreads_ ? reach : 0);
            starts_.push_back(static_cast<std::size_t>(start - length * std::floor(start / length)));
            for (int tap = 0; tap <= (spreads_ ? 2 * reach : 0); ++tap)
                taps_.push_back(spreads_ ? std::exp(-std::pow(start + tap - place, 2) / (2 * variance)) : 1);
        }
    }

    void operator()(ComplexLine& line) {
        const std::size_t width = taps_.size() / starts_.size();
        folded_.assign(length_, 0);
        for (std::size_t i = 0; i < line.size(); ++i) {
            for (std::size_t tap = 0, place = starts_[i]; tap < width;
                 ++tap, place = place + 1 == length_ ? 0 : place + 1)
                folded_[place] += taps_[i * width + tap] * line[i];
        }
        transform_(folded_);
        line.assign(modes_, 0);
        for (std::size_t waves = 0; waves <= highest_; ++waves) {
            constexpr double turn = 2 * std::numbers::pi;
            const double angle = turn * static_cast<double>(waves) / static_cast<double>(length_);
            const double factor = spreads_ ? std::exp(variance * angle * angle / 2) / std::sqrt(turn * variance) : 1;
            const std::complex<double> rising = factor * folded_[waves],
                                       falling = factor * folded_[(length_ - waves) % length_];
            line[waves] = rising;
            line[(modes_ - waves) % modes_] = 2 * waves == modes_ ? (rising + falling) / 2.0 : falling;
        }
    }

private:
    static constexpr int reach = 16;
    static constexpr double variance = 3.3;

    std::size_t modes_, highest_;
    bool spreads_;
    std::size_t length_;
    HostFft transform_;
    std::vector<std::size_t> starts_;
    std::vector<double> taps_;
    ComplexLine folded_;
};

ComplexField transform(const KernelLattice& lattice, const Grid& grid, const HostBudget& budget) {
    ComplexField field(lattice.weights.points(), budget);
    for (const Box& box : field.boxes()) {
        const std::vector<double> weights = lattice.weights.read(box);
        field.write(box, ComplexLine(weights.begin(), weights.end()));
    }
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
        const std::size_t stored_axis = swap_x_and_y({0, 1, 2}).at(axis);
        Index3 points = field.points();
        const std::size_t count = std::exchange(points.at(stored_axis), grid.points.at(axis));
        LatticeTransform along_axis(grid.points.at(axis), lattice.level, lattice.first.at(axis), count);
        ComplexField transformed(points, budget);
        transformed.map_lines(field, stored_axis, std::ref(along_axis));
        field = std::move(transformed);
    }
    return field;
}

}  // namespace

KernelSpectrum::KernelSpectrum(const Graph& graph, const Grid& grid, NodeId kernel, const HostBudget& budget)
    : values_(swap_x_and_y(grid.points), budget), cursor_(values_) {
    const std::shared_ptr<const KernelQuadrature> quadrature = kernel_quadrature(graph, grid, kernel);
    for (const KernelLattice& lattice : quadrature->lattices) {
        const ComplexField part = transform(lattice, grid, budget);
        for (const Box& box : values_.boxes()) {
            ComplexLine sums = values_.read(box);
            std::ranges::transform(sums, part.read(box), sums.begin(), std::plus{});
            values_.write(box, sums);
        }
    }
}

std::complex<double> KernelSpectrum::read(Cursor& cursor, const Index3& mode) { return cursor(swap_x_and_y(mode)); }

}  // namespace dapple

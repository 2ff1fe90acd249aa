#include "solver/model/spectral/symbol.hpp"

#include <set>

#include "solver/formula/calculus.hpp"
#include "solver/model/spectral/kernel_spectrum.hpp"

namespace dapple {

Mode::Mode(const Grid& grid, const Bases& bases, const Index3& mode_index) : index(mode_index) {
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
        k.at(axis) = wavenumber(grid, axis, bases.at(axis), index.at(axis));
        is_nyquist.at(axis) = bases.at(axis) == Basis::periodic && 2 * index.at(axis) == grid.points.at(axis);
    }
}

std::complex<double> Symbols::operator()(const Multiplier& multiplier, const Mode& mode) {
    const double square = mode.k[0] * mode.k[0] + mode.k[1] * mode.k[1] + mode.k[2] * mode.k[2];
    std::complex<double> symbol = 1;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        if (mode.is_nyquist.at(axis) && multiplier.orders.at(axis) % 2 != 0) return 0;
        for (std::size_t i = 0; i < multiplier.orders.at(axis); ++i) symbol *= std::complex(0.0, mode.k.at(axis));
    }
    for (std::size_t i = 0; i < multiplier.laplacians; ++i) symbol *= -square;
    for (const NodeId id : multiplier.filters) {
        const Node& filter = graph_[id];
        if (filter.op == Op::average && square != 0) return 0;
        if (filter.op == Op::convolve) {
            // An even kernel's imaginary part is only rounding, and would make its weights dear to compute.
            Kernel& kernel = kernel_of(id);
            const std::complex<double> value = KernelSpectrum::read(kernel.cursor, mode.index);
            symbol *= kernel.is_even ? value.real() : value;
        }
        if (filter.op != Op::fraclap) continue;
        const double power = graph_[filter.operands[1]].value;
        symbol *= square == 0 && power < 0 ? 0 : std::pow(square, power);  // an inverse leaves out the mean
    }
    return symbol;
}

void Symbols::prepare(const Multiplier& multiplier) {
    for (const NodeId id : multiplier.filters) {
        if (graph_[id].op == Op::convolve) kernel_of(id);
    }
}

Symbols::Kernel& Symbols::kernel_of(NodeId filter) {
    const NodeId kernel = graph_[filter].operands[0];
    if (const auto known = kernels_.find(kernel); known != kernels_.end()) return known->second;
    const auto spectrum = std::make_shared<const KernelSpectrum>(graph_, grid_, kernel);
    const bool is_even = odd_parts(graph_, grid_, {{}, 0, {filter}}).size() == 1;
    return kernels_.emplace(kernel, Kernel{spectrum, spectrum->cursor(), is_even}).first->second;
}

std::vector<AxisSet> odd_parts(const Graph& graph, const Grid& grid, const Multiplier& multiplier) {
    AxisSet odd = 0;
    std::vector<AxisSet> lopsided;
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
        if (multiplier.orders.at(axis) % 2 != 0) odd |= 1U << axis;
        ParityFinder parity(graph, [&](const Node& leaf) { return leaf.index == axis ? Parity::odd : Parity::even; });
        for (const NodeId id : multiplier.filters) {
            if (graph[id].op == Op::convolve && parity(graph[id].operands[0]) != Parity::even)
                lopsided.push_back(1U << axis);
        }
    }
    std::vector<AxisSet> parts = closure(lopsided);
    for (AxisSet& part : parts) part ^= odd;
    return parts;
}

std::vector<AxisSet> closure(const std::vector<AxisSet>& parts) {
    std::set<AxisSet> sets{0};
    for (const AxisSet part : parts) {
        for (const AxisSet known : std::set(sets)) sets.insert(known ^ part);
    }
    return {sets.begin(), sets.end()};
}

}  // namespace dapple

#pragma once

#include <complex>
#include <map>

#include "solver/model/problem.hpp"
#include "solver/model/spectral/kernel_spectrum.hpp"

namespace dapple {

/// The wave exp(i k.x); along a walled axis, the sine or cosine with that wavenumber.
struct Mode {
    Index3 index{};
    std::array<double, 3> k{};
    std::array<bool, 3> is_nyquist{};

    Mode(const Grid& grid, const Bases& bases, const Index3& mode_index);
};

/// The numbers by which multipliers scale modes. Throws InputError for a kernel that is not finite.
class Symbols {
public:
    /// Both must outlive it.
    Symbols(const Graph& graph, const Grid& grid) : graph_(graph), grid_(grid) {}

    /// An odd derivative gives 0 at Nyquist, where its wave vanishes on the grid.
    std::complex<double> operator()(const Multiplier& multiplier, const Mode& mode);
    std::complex<double> operator()(const LinearTerm& term, const Mode& mode) {
        return graph_[term.coefficient].value * (*this)(term.multiplier, mode);
    }

    [[nodiscard]] double value(NodeId constant) const { return graph_[constant].value; }

    /// Computes now what the multiplier will need. Copies share that, and each can then serve another thread.
    void prepare(const Multiplier& multiplier);

private:
    struct Kernel {
        std::shared_ptr<const KernelSpectrum> spectrum;
        KernelSpectrum::Cursor cursor;
        bool is_even;
    };

    Kernel& kernel_of(NodeId filter);

    const Graph& graph_;
    const Grid& grid_;
    std::map<NodeId, Kernel> kernels_;
};

/// A set of axes, one bit each.
using AxisSet = unsigned;

/// Each set of axes in which a part of the multiplier is odd. Only the empty set, for an even multiplier.
std::vector<AxisSet> odd_parts(const Graph& graph, const Grid& grid, const Multiplier& multiplier);

/// The sets that products of such parts can be odd in, rising.
std::vector<AxisSet> closure(const std::vector<AxisSet>& parts);

}  // namespace dapple

#pragma once

#include <complex>

#include "solver/formula/graph.hpp"
#include "solver/model/host/host_field.hpp"

namespace dapple {

/// The Fourier transform of the kernel of a convolve(), at the grid's modes.
class KernelSpectrum {
public:
    /// Throws InputError for a kernel that is not finite.
    KernelSpectrum(const Graph& graph, const Grid& grid, NodeId kernel, const HostBudget& budget = {});
    KernelSpectrum(const KernelSpectrum&) = delete;
    KernelSpectrum& operator=(const KernelSpectrum&) = delete;

    /// Modes are best visited y fastest, the order of their tables.
    std::complex<double> operator()(const Index3& mode) { return read(cursor_, mode); }

    /// The same for another thread, which needs a cursor of its own.
    using Cursor = HostField<std::complex<double>>::Cursor;
    [[nodiscard]] Cursor cursor() const { return Cursor(values_); }
    static std::complex<double> read(Cursor& cursor, const Index3& mode);

private:
    HostField<std::complex<double>> values_;  ///< With x and y swapped.
    Cursor cursor_;
};

}  // namespace dapple

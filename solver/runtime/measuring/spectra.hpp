#pragma once

#include "solver/model/spectral/spectrum.hpp"
#include "solver/opencl/library_transform.hpp"
#include "solver/runtime/gather_scatter.hpp"

namespace dapple {

/// Sums the power of a field over shells. The leader's device does that, box by box, so the count of subdomains changes
/// no bit; see kernels/output/spectrum.cl.
class Spectra {
public:
    Spectra(DeviceGroup& devices, const Problem& problem, const Plan& plan, GatherScatter& gather_scatter);

    /// Every rank calls it, and only the leader gets shells.
    std::vector<RadialSpectrum::Shell> measure(cl_uint field);

private:
    /// These two work on the box in the staging buffer. For the first, it must hold whole lines.
    void transform(const Box& box, std::size_t axis);
    void add_shells(const Box& box, RadialSpectrum& spectrum);
    /// For values at points that do not fit the staging buffer at once.
    void measure_through_host(cl_uint field, RadialSpectrum& spectrum);

    DeviceGroup& devices_;
    const Problem& problem_;
    const Observation& plan_;
    GatherScatter& gather_scatter_;
    const std::vector<Box> boxes_;
    const bool has_double_;
    std::size_t items_ = 1;  ///< For each shell.
    std::optional<Kernel> sum_shells_, pack_, unpack_;
    std::array<std::optional<LibraryFft>, 3> ffts_;
};

}  // namespace dapple

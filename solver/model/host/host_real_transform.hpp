#pragma once

#include "solver/model/basis.hpp"
#include "solver/model/host/host_fft.hpp"

namespace dapple {

/// The series of one basis along one axis, on the host. Points lie in their order in space.
class HostRealTransform {
public:
    HostRealTransform(const Grid& grid, std::size_t axis, Basis basis);

    std::vector<double> to_modes(const std::vector<double>& values);
    /// The derivative of this order of the sum.
    std::vector<double> to_points(const std::vector<double>& coefficients, std::size_t order);

private:
    /// Function k at point j is the real part of amplitudes_[k] * phases_[j] * exp(-2 pi i place(k) j / period_).
    [[nodiscard]] std::size_t place(std::size_t mode) const;

    Basis basis_;
    std::size_t length_, period_;
    HostFft transform_;
    ComplexLine amplitudes_, phases_;
    std::vector<double> wavenumbers_;
};

}  // namespace dapple

#include "solver/model/host/host_fft.hpp"

#include <algorithm>
#include <bit>
#include <numbers>
#include <unsupported/Eigen/FFT>

namespace dapple {

struct HostFft::Library : Eigen::FFT<double> {};

// Eigen's transform is quadratic for primes, so lengths other than powers of two go by Bluestein's convolution.
HostFft::HostFft(std::size_t length) : library_(std::make_unique<Library>()) {
    if (std::has_single_bit(length)) return;
    chirp_.resize(length);
    padded_.resize(std::bit_ceil(2 * length));
    std::size_t square = 0;  // j^2 modulo 2 length, which keeps the angle exact
    for (std::size_t j = 0; j < length; square = (square + 2 * j + 1) % (2 * length), ++j) {
        chirp_[j] = std::polar(1.0, -std::numbers::pi * static_cast<double>(square) / static_cast<double>(length));
        padded_[j] = padded_[(padded_.size() - j) % padded_.size()] = std::conj(chirp_[j]);
    }
    library_->fwd(filter_, padded_);
}

HostFft::~HostFft() = default;

void HostFft::operator()(ComplexLine& line) {
    if (chirp_.empty()) {
        library_->fwd(spectrum_, line);
        line.swap(spectrum_);
        return;
    }
    std::fill(padded_.begin(), padded_.end(), 0);
    std::transform(line.begin(), line.end(), chirp_.begin(), padded_.begin(), std::multiplies{});
    library_->fwd(spectrum_, padded_);
    std::transform(spectrum_.begin(), spectrum_.end(), filter_.begin(), spectrum_.begin(), std::multiplies{});
    library_->inv(padded_, spectrum_);
    std::transform(chirp_.begin(), chirp_.end(), padded_.begin(), line.begin(), std::multiplies{});
}

}  // namespace dapple

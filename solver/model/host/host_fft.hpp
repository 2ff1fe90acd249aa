#pragma once

#include <complex>
#include <memory>
#include <vector>

namespace dapple {

using ComplexLine = std::vector<std::complex<double>>;

/// A forward Fourier transform of any length in O(n log n), for work that is done once on the host.
class HostFft {
public:
    explicit HostFft(std::size_t length);
    ~HostFft();

    void operator()(ComplexLine& line);

private:
    struct Library;
    std::unique_ptr<Library> library_;
    ComplexLine chirp_, padded_, filter_, spectrum_;
};

}  // namespace dapple

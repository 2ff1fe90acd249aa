#pragma once

#include "solver/model/host/host_fft.hpp"

namespace dapple {

/// A linear step along a line: it adds own[k] z[k] + mirrored[k] z[-k] to mode k. Both hold the inverse's 1 / length.
struct Propagator {
    ComplexLine own, mirrored;
};

/// The propagators that take the same step on the line followed by zeros, up to at least twice its length. The step is
/// a convolution, so a line of any length can take it with a transform of a length that fuses, and needs no chirps.
Propagator padded(Propagator propagators, std::size_t length);

}  // namespace dapple

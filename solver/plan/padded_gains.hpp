#pragma once

#include "solver/model/host_transform.hpp"

namespace dapple {

/// A linear step along a line: it adds own[k] z[k] + mirrored[k] z[-k] to mode k. Both hold the inverse's 1 / length.
struct ModeGains {
    ComplexLine own, mirrored;
};

/// The gains that take the same step on the line followed by zeros, up to at least twice its length. The step is a
/// convolution, so a line of any length can take it with a transform of a length that fuses, and needs no chirps.
ModeGains padded(ModeGains gains, std::size_t length);

}  // namespace dapple

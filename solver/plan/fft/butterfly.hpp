#pragma once

#include <cstddef>
#include <vector>

namespace dapple {

/// w^power exp(-2 pi i root / radix), where w is the shift of a butterfly.
struct Twiddle {
    std::size_t power = 0, root = 0;

    bool operator==(const Twiddle&) const = default;
};

/// A twiddle times (-i)^quarter_turns, which costs no arithmetic.
struct TurnedTwiddle {
    std::size_t twiddle = 0, quarter_turns = 0;
};

/// A transform of a prime count of a butterfly's values, in place. All but the first are multiplied beforehand.
struct PrimeTransform {
    std::size_t first = 0, stride = 0;
    std::vector<TurnedTwiddle> factors;
};

/// The transform of the values v[q] w^q, for q below the radix. With every factor in front of a sum, a transform of
/// two values takes six fused operations in place of eight, and the radix 16 needs only eight twiddles.
struct Butterfly {
    explicit Butterfly(std::size_t radix);

    std::vector<Twiddle> twiddles;
    std::vector<PrimeTransform> transforms;
    std::vector<std::size_t> modes;  ///< That the transforms leave in each place.
};

}  // namespace dapple

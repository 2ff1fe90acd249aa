#include "solver/plan/fft/butterfly.hpp"

#include <algorithm>
#include <numeric>

namespace dapple {

Butterfly::Butterfly(std::size_t radix) : modes{0} {
    const std::size_t free_turn = radix / std::gcd(radix, std::size_t{4});
    const auto factor = [&](std::size_t power, std::size_t root) {
        const Twiddle twiddle{power, root % free_turn};
        const auto number =
            static_cast<std::size_t>(std::find(twiddles.begin(), twiddles.end(), twiddle) - twiddles.begin());
        if (number == twiddles.size()) twiddles.push_back(twiddle);
        return TurnedTwiddle{number, 4 * (root - twiddle.root) / radix};
    };
    // Odd primes come first, where a butterfly with no shift has no factors, since they cannot fuse any.
    for (const std::size_t prime : {13U, 11U, 7U, 5U, 3U, 2U}) {
        while (radix / modes.size() % prime == 0) {
            const std::size_t blocks = modes.size(), stride = radix / blocks / prime;
            std::vector<std::size_t> split;
            for (std::size_t block = 0; block < blocks; ++block) {
                std::vector<TurnedTwiddle> factors;
                for (std::size_t q = 0; q < prime; ++q) {
                    if (q > 0) factors.push_back(factor(q * stride, q * stride * modes[block]));
                    split.push_back(modes[block] + q * blocks);
                }
                for (std::size_t j = 0; j < stride; ++j)
                    transforms.push_back({block * prime * stride + j, stride, factors});
            }
            modes = std::move(split);
        }
    }
}

}  // namespace dapple

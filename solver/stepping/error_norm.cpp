#include "solver/stepping/error_norm.hpp"

#include <algorithm>
#include <limits>

namespace dapple {

void ErrorNorm::include(const std::vector<Comparison>& comparisons) {
    for (std::size_t s = 0; s < ranges.size(); ++s) {
        ranges[s].include(comparisons[s].values.low);
        ranges[s].include(comparisons[s].values.high);
    }
}

ErrorNorm::Worst ErrorNorm::worst(const std::vector<Comparison>& comparisons) const {
    constexpr double ulps = 8, finest = std::numeric_limits<double>::epsilon();
    const bool is_single = precision_ == Precision::float32;
    const double epsilon = is_single ? double{std::numeric_limits<float>::epsilon()} : finest;
    const double underflow =
        (is_single ? double{std::numeric_limits<float>::min()} : std::numeric_limits<double>::min()) / epsilon;
    double largest = 0;
    for (std::size_t s = 0; s < ranges.size() && weights_[s] == 1; ++s)
        largest = std::max(largest, ranges[s].magnitude());
    Worst worst;
    for (std::size_t s = 0; s < ranges.size(); ++s) {
        if (weights_[s] == 0) continue;
        // The level of a history is a difference, and has the rounding of its terms.
        const double difference = comparisons[s].difference,
                     magnitude = std::max(ranges[s].magnitude(), weights_[s] == 1 ? 0 : largest);
        if (!std::isfinite(difference)) return {INFINITY, s};
        // A species may be nothing but the rounding of others, which no step resolves.
        const double excess =
            magnitude < ulps * finest * largest ? 0 : difference - ulps * epsilon * magnitude - underflow;
        const double share = excess <= 0 ? 0 : weights_[s] * excess / std::max(width(s), excess / 1e6);
        if (share > worst.share) worst = {share, s};
    }
    return worst;
}

}  // namespace dapple

#pragma once

#include <algorithm>
#include <cmath>
#include <span>

namespace dapple {

/// The span of the finite values that were included.
struct Bounds {
    double low = INFINITY, high = -INFINITY;

    bool operator==(const Bounds&) const = default;
    [[nodiscard]] bool is_empty() const { return low > high; }
    /// Halved, so that it cannot overflow.
    [[nodiscard]] double half_width() const { return high / 2 - low / 2; }
    [[nodiscard]] double magnitude() const { return std::max(-low, high); }
    /// 0 at the low end and 1 at the high one; the middle, if they coincide.
    [[nodiscard]] double share(double value) const {
        return half_width() > 0 ? (value / 2 - low / 2) / half_width() : 0.5;
    }
    void include(double value) {
        if (!std::isfinite(value)) return;
        low = std::min(low, value);
        high = std::max(high, value);
    }
    void include(std::span<const double> values) {
        for (const double value : values) include(value);
    }
    void include(const Bounds& other) {
        low = std::min(low, other.low);
        high = std::max(high, other.high);
    }
};

}  // namespace dapple

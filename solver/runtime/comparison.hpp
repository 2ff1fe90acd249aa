#pragma once

#include <array>
#include <cstddef>
#include "solver/support/bounds.hpp"

namespace dapple {

/// The plan's copies of the state, by their use.
enum class Copy : std::size_t {
    sound,  ///< The last state that checks have vouched for.
    trial,  ///< The result of whole steps, to compare with that of their halves.
    start,  ///< Of a noisy step, which is checked without its noise. It is also the first of the plan's nodes.
};

inline Copy node_copy(std::size_t number) { return static_cast<Copy>(static_cast<std::size_t>(Copy::start) + number); }

/// What a comparison takes as the error of the state; see kernels/stages/copies.cl.
struct ComparisonOrder {
    enum class Kind : int {
        difference,     ///< From the second copy.
        embedded,       ///< What the steps have estimated.
        interpolation,  ///< The third difference of four copies, whose weighted sum becomes the state.
        correction      ///< The first copy less the second. The state gains the first weight times that, and nothing is
                        ///< found.
    };

    Kind kind = Kind::difference;
    std::array<Copy, 4> copies{};  ///< Of the first two kinds, the first is the state before the steps.
    /// Of an interpolation. For a difference, the state and the second copy both become the state plus the first weight
    /// times that difference.
    std::array<double, 4> weights{};

    bool measures_reaction = false;
    double time = 0;
    double reaction_step = 0;  ///< The time that the reaction takes at once.
    /// Of the steps: their length, their count, and their SchemeAccuracy::constant in all.
    double step = 0, count = 1, constant = 0;

    [[nodiscard]] bool changes_state() const { return kind == Kind::interpolation || weights[0] != 0; }
};

/// What a comparison finds of one species, over all points.
struct Comparison {
    Bounds values;      ///< Of the state.
    Bounds error;       ///< Its high end is infinite if any value is not finite.
    double change = 0;  ///< The greatest since the state before the steps.

    // Where the reaction is measured; see kernels/stages/stiffness.cl.
    double stiffness = 0;       ///< The fastest explicit rate at the points where this species leads it.
    double relative_error = 0;  ///< The greatest share of the value at its own point,
    double growth = -INFINITY;  ///< and the greatest slope of its rate by itself; both if it can regrow.
    double speed = 0;           ///< The greatest magnitude of its rate, as far as the step does not damp that.
    double peak = 0;            ///< The greatest change that a step has noted.

    [[nodiscard]] bool is_finite() const { return error.high < INFINITY; }
    [[nodiscard]] double greatest_error() const { return std::max(0.0, error.magnitude()); }
    void include(const Comparison& other) {
        values.include(other.values);
        error.include(other.error);
        for (const auto part : {&Comparison::change, &Comparison::stiffness, &Comparison::relative_error,
                                &Comparison::growth, &Comparison::speed, &Comparison::peak})
            this->*part = std::max(this->*part, other.*part);
    }
};

}  // namespace dapple

#include "solver/model/accuracy.hpp"

#include <algorithm>

namespace dapple {
namespace {

constexpr double reach_of_order_2 = 2, reach_of_order_4 = 2.78;

// Two half steps of a scheme of second order err by a third of their difference from one step. Stiff terms and walls
// can bring any scheme down to that order.
constexpr double share_of_doubling = 1.0 / 3;

// An embedded difference is the error of the stage, which is far greater than that of the result. Each share keeps the
// error of a whole run near the tolerance. The stage of etdrk4 is two orders lower, so its share follows the tolerance.
SchemeAccuracy accuracy_of(Scheme scheme, double tolerance) {
    switch (scheme) {
        case Scheme::strang: return {2, ErrorEstimate::doubling, 3, 1.0 / 16, share_of_doubling, 0.5, reach_of_order_2};
        case Scheme::etdrk2: return {2, ErrorEstimate::embedded, 2, 1.0 / 2, 0.25, 1, reach_of_order_2};
        case Scheme::etdrk4:
            return {4, ErrorEstimate::embedded, 3, 1.0 / 12, 0.6 * std::pow(tolerance, 0.25), 1, reach_of_order_4};
        case Scheme::implicit: return {3, ErrorEstimate::embedded, 3, 1.0 / 24, 0.3, 1, INFINITY};
        case Scheme::rkl2: return {2, ErrorEstimate::doubling, 3, 1.0 / 8, share_of_doubling, 1, reach_of_order_2};
        case Scheme::rk4: return {4, ErrorEstimate::doubling, 5, 1.0 / 120, share_of_doubling, 1, reach_of_order_4};
    }
    return {};
}

}  // namespace

SchemeAccuracy accuracy_of(const Problem& problem) {
    if (problem.numerics.splits_reaction) {
        SchemeAccuracy split = accuracy_of(Scheme::strang, problem.tolerance);
        split.reaction_share /= static_cast<double>(problem.numerics.substeps);
        if (problem.numerics.reaction_method == ReactionMethod::rk4) split.stable_reach = reach_of_order_4;
        if (problem.numerics.reaction_method == ReactionMethod::stiff) split.stable_reach = INFINITY;
        return split;
    }
    SchemeAccuracy own = accuracy_of(problem.numerics.scheme, problem.tolerance);
    // An embedded estimate would slow every step of a given dt. It cannot see histories, and takes noise for error.
    const bool needs_doubling =
        problem.step_control != StepControl::adaptive || !problem.histories.empty() ||
        std::ranges::any_of(problem.species, [&](const Species& species) { return problem.is_noisy(species); });
    if (own.is_embedded() && needs_doubling) {
        own.estimate = ErrorEstimate::doubling;
        own.power = own.order + 1;
        own.constant = 1 / std::tgamma(own.power + 1);
        own.error_share = share_of_doubling;
    }
    return own;
}

}  // namespace dapple

#include "solver/stepping/scheme_costs.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <utility>

namespace dapple {
namespace {

/// What a scheme would have taken for the counted steps. One that has not run yet is taken to be typical.
double predicted_work(const Problem& problem, Scheme scheme, double rate, const SchemeCosts::Count& count) {
    constexpr double products_in_step = 24, stable_decay = 2;
    const double steps = count.travel / (0.4 * std::cbrt(problem.tolerance));
    if (scheme == Scheme::implicit) {
        const double of_step = products_in_step * work_of_product(problem);
        return of_step / 4 + (rate > 0 ? rate * count.travel : steps * of_step);
    }
    if (rate > 0 || scheme != Scheme::etdrk4) return rate > 0 ? rate * count.time : INFINITY;
    const auto passes = static_cast<double>(std::max<std::size_t>(8 * problem.grid.dimensions - 7, 5));
    return passes * std::max(steps / 2, count.decays / stable_decay);
}

/// A change of scheme copies the state, and the first builds kernels, which a short run would not earn back.
double work_of_change(const Problem& problem, bool is_first) {
    constexpr double least = 200, most = 6000, points_worked = 4e8;
    const double work = std::clamp(points_worked / static_cast<double>(volume(problem.grid.points)), least, most);
    return is_first ? work : work / 2;
}

}  // namespace

double work_of_product(const Problem& problem) {
    return problem.numerics.method == Method::spectral ? 4 + 2 * static_cast<double>(problem.grid.dimensions) : 24;
}

// A few steps are enough to tell if they are dear.
Step SchemeCosts::wait(bool is_implicit) const {
    constexpr double enough_work = 2000;
    const double least_steps = is_implicit ? 8 : 24, most_steps = is_implicit ? 24 : 256;
    const double steps = count.steps < least_steps
                             ? least_steps
                             : std::min(most_steps, (is_implicit ? 2 : 1) * enough_work * count.steps / count.work);
    return static_cast<Step>(std::max(steps - count.steps, 0.0));
}

// A scheme takes over once it would have saved the work of the change. A reaction that limits the steps tends to stay,
// so implicit steps are then given the benefit of the doubt. They are tried at once if typical ones would pay, or if
// the run is still under strang, since etdrk4 has then been no remedy.
std::optional<SchemeCosts::Change> SchemeCosts::verdict(const Problem& problem) {
    constexpr double margin = 1.3, at_best = 0.25;
    const Numerics& now = problem.numerics;
    // The error of splitting limits the steps sooner than stability does, and etdrk4 is the first remedy for that.
    const bool must_split = now.scheme == Scheme::strang && (of(Scheme::etdrk4).is_ruled_out() ||
                                                             std::ranges::count(now.open_schemes, Scheme::etdrk4) == 0);
    const double limiting_decay = must_split ? 0.3 : 0.5;
    if (of(now.scheme).is_ruled_out()) return {{now.open_schemes.front(), "an implicit step failed"}};
    if (wait(now.is_implicit()) > 0) return std::nullopt;
    const Count counted = std::exchange(count, {});
    of(now.scheme) = {counted.work / std::max(now.is_implicit() ? counted.travel : counted.time, 1e-300)};
    std::optional<Scheme> best;
    double least = INFINITY;
    for (const Scheme scheme : now.open_schemes) {
        Candidate& own = of(scheme);
        if (scheme == now.scheme || own.is_ruled_out()) continue;
        const double work = predicted_work(problem, scheme, own.rate, counted);
        const bool is_stiff = scheme == Scheme::implicit && own.rate == 0 &&
                              counted.decays > limiting_decay * counted.steps && at_best * work < counted.work;
        own.savings = std::max(own.savings + counted.work - (is_stiff ? at_best : margin) * work, 0.0);
        // After a burst, implicit steps may have outgrown the others again.
        const bool has_recovered = now.is_implicit() && latest_rate * counted.time < margin * work;
        const bool is_due = (is_stiff && (now.scheme == Scheme::strang || work < counted.work)) ||
                            (!has_recovered && own.savings > work_of_change(problem, own.rate == 0));
        if (work < least || (is_stiff && !best)) least = work, best = is_due ? std::optional(scheme) : std::nullopt;
    }
    if (!best) return std::nullopt;
    for (Candidate& candidate : candidates) candidate.savings = 0;
    if (best == Scheme::implicit)
        return {{*best, fmt::format("the equations are stiff: an explicit step changed the state by only {:.1g} of its "
                                    "size",
                                    counted.travel / counted.steps)}};
    return {{*best, fmt::format("{} steps took about {:.2g} times its work", now.scheme_name(), counted.work / least)}};
}

}  // namespace dapple

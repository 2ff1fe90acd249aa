#include "solver/analysis/convergence.hpp"

#include <algorithm>
#include <cmath>

#include "solver/analysis/resolution.hpp"
#include "solver/model/accuracy.hpp"

namespace dapple {
namespace {

/// A suggestion aims this far below the tolerance, since it rests on an estimate.
constexpr double safety = 0.7;

}  // namespace

Problem with_half_step(Problem problem) {
    problem.clock.dt /= 2;
    for (Event& event : problem.events) event.first *= 2, event.every *= 2;
    return problem;
}

double error_per_difference(int order) { return 1 / (1 - std::exp2(-order)); }

Difference difference(const HostField<double>& first, const HostField<double>& second) {
    const auto each_difference = [&](const auto& visit) {
        for (const Box& box : first.boxes()) {
            const std::vector<double> ours = first.read(box), theirs = second.read(box);
            for (std::size_t i = 0; i < ours.size(); ++i) visit(ours[i] - theirs[i]);
        }
    };
    Difference found;
    each_difference([&](double value) { found.largest = std::max(found.largest, std::abs(value)); });
    if (found.largest == 0) return found;
    double sum = 0;  // relative to the largest, so that no square overflows
    each_difference([&](double value) { sum += std::pow(value / found.largest, 2); });
    found.rms = found.largest * std::sqrt(sum / static_cast<double>(volume(first.points())));
    return found;
}

void add_to(HostField<double>& sum, double factor, const HostField<double>& field) {
    for (const Box& box : sum.boxes()) {
        std::vector<double> values = sum.read(box);
        std::ranges::transform(values, field.read(box), values.begin(),
                               [&](double a, double b) { return a + factor * b; });
        sum.write(box, values);
    }
}

Bounds bounds_of(const HostField<double>& field) {
    Bounds bounds;
    for (const Box& box : field.boxes()) bounds.include(field.read(box));
    return bounds;
}

double error_scale(const Bounds& values) { return std::max(values.high - values.low, values.magnitude() / 100); }

std::size_t step_divisor(int order, double error, double tolerance) {
    if (error <= tolerance) return 1;
    const double least = std::pow(error / (safety * tolerance), 1 / static_cast<double>(order));
    // A whole divisor keeps every time on a step, and these keep the step a short decimal.
    for (std::size_t decade = 1;; decade *= 10) {
        for (const std::size_t factor : {2U, 4U, 5U, 8U, 10U}) {
            if (!(static_cast<double>(decade * factor) < least)) return decade * factor;
        }
    }
}

Index3 points_needed(const Grid& grid, double error, double tolerance) {
    Index3 points = grid.points;
    if (error <= tolerance) return points;
    constexpr double least_growth = 1.25, most_growth = 4;
    const double growth = error > unrelated_error
                              ? 2
                              : std::clamp(std::log(safety * tolerance) / std::log(error), least_growth, most_growth);
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis)
        points.at(axis) = fast_length(growth * static_cast<double>(points.at(axis)));
    return points;
}

double step_tolerance_needed(const Problem& problem, double error, double tolerance) {
    if (error <= tolerance) return problem.tolerance;
    return std::max(std::pow(10, std::floor(std::log10(problem.tolerance * safety * tolerance / error))),
                    least_tolerance(problem.precision));
}

}  // namespace dapple

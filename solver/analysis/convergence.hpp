#pragma once

#include "solver/model/host/host_field.hpp"
#include "solver/model/problem.hpp"
#include "solver/support/bounds.hpp"

// Errors of a run, from its differences to finer ones, and the settings that would lower them.
namespace dapple {

/// The same problem with half the step. Its events keep their times.
Problem with_half_step(Problem problem);

/// The error of a run is this many times its difference from one with half the step (Richardson).
double error_per_difference(int order);

struct Difference {
    double largest = 0, rms = 0;
};

Difference difference(const HostField<double>& first, const HostField<double>& second);

void add_to(HostField<double>& sum, double factor, const HostField<double>& field);
Bounds bounds_of(const HostField<double>& field);

/// What the errors of a species are measured against: from its least value to its greatest, but at least a hundredth
/// of its magnitude, since a constant has no range.
double error_scale(const Bounds& values);

/// Above this share of its range two runs have parted ways, and their difference no longer measures an error.
inline constexpr double unrelated_error = 0.25;

/// What to divide the step by. Errors and tolerances are shares of a range.
std::size_t step_divisor(int order, double error, double tolerance);

/// Takes the error to fall exponentially with the point count, as it does for a smooth solution.
Index3 points_needed(const Grid& grid, double error, double tolerance);

/// The time.tolerance that should bring the error of controlled steps within `tolerance`. Errors follow it.
double step_tolerance_needed(const Problem& problem, double error, double tolerance);

}  // namespace dapple

#pragma once

#include "solver/model/problem.hpp"

namespace dapple {

enum class ErrorEstimate {
    doubling,  ///< Steps are compared with twice as many of half the length, and the two results are extrapolated.
    embedded   ///< Each step is compared with its own last stage, and leaves the difference in stored fields.
};

/// What the control of steps, and `converge`, know of a scheme.
struct SchemeAccuracy {
    int order = 2;
    ErrorEstimate estimate = ErrorEstimate::doubling;
    /// For du/dt = r u, the two results of one step h differ by about constant |r h|^power u.
    int power = 3;
    double constant = 1.0 / 8;
    /// The share of that difference which counts as the error.
    double error_share = 1.0 / 3;
    /// The explicit reaction takes this share of a step at once, and is stable while that time, multiplied by its
    /// fastest rate, stays below `stable_reach`. Under rkl2 the stages decide both.
    double reaction_share = 1, stable_reach = 2;

    [[nodiscard]] bool is_embedded() const { return estimate == ErrorEstimate::embedded; }
};

inline double least_tolerance(Precision precision) { return precision == Precision::float32 ? 1e-7 : 1e-14; }

/// Of the scheme as this problem takes it.
SchemeAccuracy accuracy_of(const Problem& problem);

}  // namespace dapple

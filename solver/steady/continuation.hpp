#pragma once

#include "solver/steady/eigenmodes.hpp"

namespace dapple {

/// A steady state and its parameter; or a direction among those.
struct BranchVector {
    HostState state;
    double parameter = 0;
};

struct BranchPoint {
    BranchVector place, tangent;
    std::vector<double> growths{};  ///< The greatest real parts of its eigenvalues, falling.
    std::size_t unstable = 0;
};

/// Steps along a branch by pseudo-arclength (Keller 1977). A length of 1 is the parameter's whole range, or each
/// species' scale.
class Continuation {
public:
    /// `values_at` gives all the problem's parameters, from the one that varies.
    Continuation(SteadySystem& system, double range, std::function<std::vector<double>(double)> values_at)
        : system_(system), range_(range), values_at_(std::move(values_at)) {}

    /// The system then holds it.
    void go_to(const BranchVector& place);
    /// The point of the branch that lies this far along the tangent, with its own tangent. The system then holds it.
    std::optional<BranchPoint> step(const BranchPoint& from, double length, int most_iterations = 8);
    /// Of the last step.
    [[nodiscard]] int iterations() const { return iterations_; }

    [[nodiscard]] double dot(const BranchVector& a, const BranchVector& b) const;
    [[nodiscard]] BranchVector unit(const BranchVector& direction) const;

private:
    void set_parameter(double value);
    void find_slope_by_parameter(double value);
    /// The solution of B x + f p = the right side that is normal to the tangent, as x in the vector and p returned.
    std::optional<double> solve_across(double along_parameter, double share);

    SteadySystem& system_;
    double range_;
    std::function<std::vector<double>(double)> values_at_;
    int iterations_ = 0;
};

/// a + factor b.
BranchVector moved_along(BranchVector a, double factor, const BranchVector& b);

}  // namespace dapple

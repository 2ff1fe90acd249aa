#include "solver/steady/continuation.hpp"

#include <utility>

#include "solver/steady/newton.hpp"

namespace dapple {
namespace {

/// The system's spare vectors. The slope is h dF/dp, and the border is P times that, for a p of the whole range.
enum Spare : std::size_t {
    right_side_vector,
    change_vector,
    tangent_vector,
    slope_vector,
    border_vector,
    column_vector
};

}  // namespace

BranchVector moved_along(BranchVector a, double factor, const BranchVector& b) {
    for (std::size_t s = 0; s < a.state.size(); ++s) {
        for (std::size_t i = 0; i < a.state[s].size(); ++i) a.state[s][i] += factor * b.state[s][i];
    }
    a.parameter += factor * b.parameter;
    return a;
}

double Continuation::dot(const BranchVector& a, const BranchVector& b) const {
    return system_.dot(a.state, b.state) + a.parameter * b.parameter / (range_ * range_);
}

BranchVector Continuation::unit(const BranchVector& direction) const {
    return moved_along(moved_along(direction, -1, direction), 1 / std::sqrt(dot(direction, direction)), direction);
}

void Continuation::set_parameter(double value) { system_.workspace().set_parameters(values_at_(value)); }

void Continuation::go_to(const BranchVector& place) {
    set_parameter(place.parameter);
    system_.set_state(place.state);
}

// The host computes much from a parameter, so a difference serves. Its error only slows Newton's method.
void Continuation::find_slope_by_parameter(double value) {
    const double nudge = 1e-5 * (value == 0 ? range_ : std::min(range_, std::max(std::abs(value), 1e-3 * range_)));
    const Field slope = system_.spare(slope_vector), other = system_.spare(border_vector);
    const double low = value >= 0 && value < nudge ? value : value - nudge, high = value + nudge;
    set_parameter(low);
    system_.evaluate(other, system_.best_length());
    set_parameter(high);
    system_.evaluate(slope, system_.best_length());
    set_parameter(value);
    system_.space().combine(slope, -range_ / (high - low), other, range_ / (high - low));
}

// A Householder reflection takes the vectors (y, 0) to those that are normal to the tangent (Walker 1999). That leaves
// a system of the old size, which is regular at a fold.
std::optional<double> Continuation::solve_across(double along_parameter, double share) {
    VectorSpace& space = system_.space();
    const Field tangent = system_.spare(tangent_vector), column = system_.spare(column_vector),
                change = system_.spare(change_vector);
    const double sign = along_parameter < 0 ? -1 : 1, bend = 1 / (1 + std::abs(along_parameter));
    system_.multiply(tangent, column);
    space.combine(column, sign, system_.spare(border_vector), -bend);
    const auto product = [&](Field from, Field to) {
        const double along = space.dot(tangent, from);
        system_.multiply(from, to);
        space.combine(to, along, column, 1);
    };
    if (!system_.solve(system_.spare(right_side_vector), change, share, system_.find_neutral_directions(), product))
        return std::nullopt;
    const double along = space.dot(tangent, change);
    space.combine(change, -bend * along, tangent, 1);
    return -sign * along;
}

std::optional<BranchPoint> Continuation::step(const BranchPoint& from, double length, int most_iterations) {
    constexpr double solve_share = 1e-4, tangent_share = 1e-7, attainable = 1e-7, farthest = 1;
    VectorSpace& space = system_.space();
    const Field right_side = system_.spare(right_side_vector), change = system_.spare(change_vector),
                border = system_.spare(border_vector);
    const BranchVector direction = unit(from.tangent), guess = moved_along(from.place, length, direction);
    const double along_parameter = direction.parameter / range_;
    double parameter = guess.parameter, last = INFINITY;
    go_to(guess);
    system_.review_length();
    space.write(system_.spare(tangent_vector), direction.state);
    const auto linearise = [&](bool is_slope_due) {
        if (is_slope_due) find_slope_by_parameter(parameter);
        system_.prepare(system_.best_length());
        system_.precondition(system_.spare(slope_vector), border);
    };
    for (iterations_ = 1;; ++iterations_) {
        linearise(last > 1e-4);
        system_.residual(right_side);
        const std::optional<double> shift = solve_across(along_parameter, solve_share);
        const double size = shift ? std::hypot(space.norm(change), *shift) : INFINITY,
                     earlier = std::exchange(last, size);
        if (!shift || !(size < farthest)) return std::nullopt;
        system_.move_state(1, change);
        if (*shift != 0) set_parameter(parameter += *shift * range_);
        // The error that is left is about the correction, times the rate at which those fall.
        if (size * std::clamp(10 * size / earlier, iterations_ == 1 ? 1 : solve_share, 1.0) < newton_goal ||
            (size < attainable && size > earlier / 2))
            break;
        if (iterations_ == most_iterations) return std::nullopt;
    }
    linearise(iterations_ > 1);
    system_.multiply(system_.spare(tangent_vector), right_side);
    space.combine(right_side, along_parameter, border, -1);
    const std::optional<double> turn = solve_across(along_parameter, tangent_share);
    if (!turn) return std::nullopt;
    return BranchPoint{{system_.state(), parameter},
                       unit(moved_along(direction, 1, {space.read(change), *turn * range_}))};
}

}  // namespace dapple

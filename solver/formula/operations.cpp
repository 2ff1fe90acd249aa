#include "solver/formula/operations.hpp"

#include <cmath>

namespace dapple {
namespace {

double truth(bool holds) { return holds ? 1 : 0; }

double floored_remainder(double dividend, double divisor) {
    const double rest = std::fmod(dividend, divisor);
    return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

using In = const Arguments&;

// Unlike fmin and fmax, min and max pass a NaN on, so that it cannot hide.
constexpr auto operations = std::to_array<Operation>({
    {Op::number, "number", 0, nullptr},
    {Op::parameter, "parameter", 0, nullptr},
    {Op::time, "t", 0, nullptr},
    {Op::coordinate, "coordinate", 0, nullptr},
    {Op::species, "species", 0, nullptr},
    {Op::input, "input", 0, nullptr},
    {Op::rand, "rand", 0, nullptr},
    {Op::randn, "randn", 0, nullptr},
    {Op::negate, "negate", 1, [](In a) { return -a[0]; }},
    {Op::add, "add", 2, [](In a) { return a[0] + a[1]; }},
    {Op::subtract, "subtract", 2, [](In a) { return a[0] - a[1]; }},
    {Op::multiply, "multiply", 2, [](In a) { return a[0] * a[1]; }},
    {Op::divide, "divide", 2, [](In a) { return a[0] / a[1]; }},
    {Op::less, "less", 2, [](In a) { return truth(a[0] < a[1]); }},
    {Op::less_equal, "less_equal", 2, [](In a) { return truth(a[0] <= a[1]); }},
    {Op::greater, "greater", 2, [](In a) { return truth(a[0] > a[1]); }},
    {Op::greater_equal, "greater_equal", 2, [](In a) { return truth(a[0] >= a[1]); }},
    {Op::equal, "equal", 2, [](In a) { return truth(a[0] == a[1]); }},
    {Op::not_equal, "not_equal", 2, [](In a) { return truth(a[0] != a[1]); }},
    {Op::logical_and, "and", 2, [](In a) { return truth(a[0] != 0 && a[1] != 0); }},
    {Op::logical_or, "or", 2, [](In a) { return truth(a[0] != 0 || a[1] != 0); }},
    {Op::logical_not, "not", 1, [](In a) { return truth(a[0] == 0); }},
    {Op::derivative, "derivative", 1, nullptr},
    {Op::average, "mean", 1, nullptr},
    {Op::profile, "walls", 1, nullptr},
    {Op::inside, "inside", 0, nullptr},
    {Op::neighbour, "neighbour", 1, nullptr},
    {Op::regular, "regular", 0, nullptr},
    {Op::argument, "argument", 0, nullptr},
    {Op::scalar, "scalar", 0, nullptr},
    {Op::total, "total", 1, nullptr},
    {Op::greatest, "greatest", 1, nullptr},
    {Op::table, "table", 0, nullptr},
    {Op::staged, "staged", 1, nullptr},
    {Op::forward, "forward", 1, nullptr},
    {Op::inverse, "inverse", 1, nullptr},
    {Op::mirror, "mirror", 1, nullptr},
    {Op::ratio, "ratio", 3, [](In a) { return a[1] == 0 ? 1 : a[0] / a[1]; }},
    {Op::series, "series", 1, [](In) { return double{NAN}; }},  // evaluators look it up
    {Op::recorded, "recorded", 1, nullptr},
    {Op::sin, "sin", 1, [](In a) { return std::sin(a[0]); }},
    {Op::cos, "cos", 1, [](In a) { return std::cos(a[0]); }},
    {Op::tan, "tan", 1, [](In a) { return std::tan(a[0]); }},
    {Op::asin, "asin", 1, [](In a) { return std::asin(a[0]); }},
    {Op::acos, "acos", 1, [](In a) { return std::acos(a[0]); }},
    {Op::atan, "atan", 1, [](In a) { return std::atan(a[0]); }},
    {Op::atan2, "atan2", 2, [](In a) { return std::atan2(a[0], a[1]); }},
    {Op::sinh, "sinh", 1, [](In a) { return std::sinh(a[0]); }},
    {Op::cosh, "cosh", 1, [](In a) { return std::cosh(a[0]); }},
    {Op::tanh, "tanh", 1, [](In a) { return std::tanh(a[0]); }},
    {Op::exp, "exp", 1, [](In a) { return std::exp(a[0]); }},
    {Op::log, "log", 1, [](In a) { return std::log(a[0]); }},
    {Op::log10, "log10", 1, [](In a) { return std::log10(a[0]); }},
    {Op::sqrt, "sqrt", 1, [](In a) { return std::sqrt(a[0]); }},
    {Op::abs, "abs", 1, [](In a) { return std::abs(a[0]); }},
    {Op::sign, "sign", 1, [](In a) { return std::isnan(a[0]) ? a[0] : truth(a[0] > 0) - truth(a[0] < 0); }},
    {Op::floor, "floor", 1, [](In a) { return std::floor(a[0]); }},
    {Op::mod, "mod", 2, [](In a) { return floored_remainder(a[0], a[1]); }},
    {Op::min, "min", 2, [](In a) { return a[0] < a[1] || std::isnan(a[0]) ? a[0] : a[1]; }},
    {Op::max, "max", 2, [](In a) { return a[0] > a[1] || std::isnan(a[0]) ? a[0] : a[1]; }},
    {Op::hypot, "hypot", 2, [](In a) { return std::hypot(a[0], a[1]); }},
    {Op::erf, "erf", 1, [](In a) { return std::erf(a[0]); }},
    {Op::pow, "pow", 2, [](In a) { return a[1] == 2 ? a[0] * a[0] : std::pow(a[0], a[1]); }},
    {Op::choose, "if", 3, [](In a) { return a[0] != 0 ? a[1] : a[2]; }},
    {Op::expm1, "expm1", 1, [](In a) { return std::expm1(a[0]); }},
    {Op::log1p, "log1p", 1, [](In a) { return std::log1p(a[0]); }},
    {Op::erfc, "erfc", 1, [](In a) { return std::erfc(a[0]); }},
    {Op::exprel, "exprel", 1, [](In a) { return a[0] == 0          ? 1
                                                : a[0] == INFINITY ? a[0]
                                                                   : std::expm1(a[0]) / a[0]; }},
    {Op::sech, "sech", 1, [](In a) { return 1 / std::cosh(a[0]); }},
    {Op::heaviside, "heaviside", 1,
     [](In a) { return std::isnan(a[0]) ? a[0] : (truth(a[0] > 0) + truth(a[0] >= 0)) / 2; }},
    {Op::lap, "lap", 1, nullptr},
    {Op::fraclap, "fraclap", 2, nullptr},
    {Op::convolve, "convolve", 2, nullptr},
    {Op::first_time, "first_time", 1, nullptr},
    {Op::last_time, "last_time", 1, nullptr},
    {Op::duration, "duration", 1, nullptr},
    {Op::time_integral, "time_integral", 1, nullptr},
    {Op::time_maximum, "time_maximum", 1, nullptr},
    {Op::time_minimum, "time_minimum", 1, nullptr},
    {Op::mean, "mean", 1, nullptr},
    {Op::integral, "integral", 1, nullptr},
    {Op::minimum, "minimum", 1, nullptr},
    {Op::maximum, "maximum", 1, nullptr},
    {Op::at, "at", 1, nullptr},  // and one coordinate per axis
    {Op::regions, "regions", 1, nullptr},
    {Op::influx, "influx", 1, nullptr},  // and a wall
});

constexpr bool listed_in_order() {
    for (std::size_t i = 0; i < operations.size(); ++i) {
        if (operations.at(i).op != static_cast<Op>(i)) return false;
    }
    return true;
}
static_assert(listed_in_order());

}  // namespace

const Operation& describe(Op op) { return operations.at(static_cast<std::size_t>(op)); }

std::span<const Operation> named_functions() {
    return std::span(operations).subspan(static_cast<std::size_t>(Op::sin));
}

}  // namespace dapple

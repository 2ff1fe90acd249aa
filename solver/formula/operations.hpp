#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace dapple {

// clang-format off
enum class Op : std::uint8_t {
    // Leaves.
    number, parameter, time, coordinate, species, input, rand, randn,
    // Operators.
    negate, add, subtract, multiply, divide,
    less, less_equal, greater, greater_equal, equal, not_equal, logical_and, logical_or, logical_not,
    // d/dx along one axis; the mean as a field; a profile that meets fixed walls' values.
    derivative, average, profile,
    // 1 inside the shape; and a leaf at a nearby cell, which only plans hold. See solver/model/local.
    inside, neighbour,
    // Only in programs; see solver/plan/program.hpp.
    regular, argument, scalar, total, greatest,
    // Only in plans; see solver/plan/passes/graph_builder.hpp.
    table, staged, forward, inverse, mirror,
    // f(z)/z from f(z), z and its slope at z = 0, where it is 1; see singularities.hpp.
        ratio,
    // A measured function of time, from the graph's series; and the value of a history, see solver/model/histories.hpp.
    series, recorded,

    // Pointwise functions.
    sin, cos, tan, asin, acos, atan, atan2, sinh, cosh, tanh, exp, log, log10, sqrt,
    abs, sign, floor, mod, min, max, hypot, erf, pow, choose,
    expm1, log1p, erfc, exprel, sech, heaviside,
    // Operators that multiply modes.
    lap, fraclap, convolve,
    // What has happened at each point so far.
    first_time, last_time, duration, time_integral, time_maximum, time_minimum,
    // Reductions of a field to one number.
    mean, integral, minimum, maximum, at, regions,
    // What enters of a species through a wall, whose number in wall_names is the index.
    influx,
};
// clang-format on

inline constexpr std::array<std::string_view, 7> wall_names{"x_low", "x_high", "y_low", "y_high",
                                                            "z_low", "z_high", "shape"};
inline constexpr std::size_t edge_of_shape = 6;

inline constexpr std::size_t max_operands = 4;
using Arguments = std::array<double, max_operands>;

/// How an operation is spelt and what it computes. Kernels define the same as `op_<name>`.
struct Operation {
    Op op;
    std::string_view name;
    std::size_t arity;
    double (*apply)(const Arguments&);  ///< Null unless the operation is pointwise.
};

const Operation& describe(Op op);

/// The operations that a formula calls by name.
std::span<const Operation> named_functions();

constexpr bool is_history(Op op) { return op >= Op::first_time && op <= Op::time_minimum; }
constexpr bool is_reduction(Op op) { return op >= Op::mean; }

/// Whether a value at one point depends on the operand at other points.
constexpr bool is_operator(Op op) {
    return op == Op::derivative || op == Op::average || (op >= Op::lap && op <= Op::convolve);
}

}  // namespace dapple

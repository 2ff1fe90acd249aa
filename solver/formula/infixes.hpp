#pragma once

#include "solver/formula/operations.hpp"

// How operators are written and how tightly they bind, for the parser and the printer alike.
namespace dapple {

struct Infix {
    std::string_view symbol;
    Op op;
    int binding;
};

inline constexpr int not_binding = 3, comparison_binding = 4, product_binding = 6, sign_binding = 7, power_binding = 8;

inline constexpr auto infixes = std::to_array<Infix>({
    {"or", Op::logical_or, 1},
    {"and", Op::logical_and, 2},
    {"<", Op::less, comparison_binding},
    {"<=", Op::less_equal, comparison_binding},
    {">", Op::greater, comparison_binding},
    {">=", Op::greater_equal, comparison_binding},
    {"==", Op::equal, comparison_binding},
    {"!=", Op::not_equal, comparison_binding},
    {"+", Op::add, 5},
    {"-", Op::subtract, 5},
    {"*", Op::multiply, product_binding},
    {"/", Op::divide, product_binding},
    {"^", Op::pow, power_binding},
});

}  // namespace dapple

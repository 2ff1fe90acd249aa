#pragma once

#include <span>

#include "solver/language/syntax.hpp"

// All that the language has beyond the graph's operations on scalars.
namespace dapple {

/// An operation or a call, with its operands already in the graph.
struct Application {
    const Expression& expression;
    std::vector<Components> operands;
    const Scope& scope;
    Graph& graph;
    const std::function<std::uint32_t()>& next_random_stream;
};

/// One meaning of an operator or a function. A name may have several, for operands of different types.
struct Rule {
    std::string_view name;
    std::vector<Type> operands;
    Type result;
    Components (*lower)(const Application&);
    /// What to say if no rule of this name fits. Empty if the name is also one of the graph's operations.
    std::string_view expectation{};
};

std::span<const Rule> language_rules();

/// Whether f(a, b, c) means f(f(a, b), c).
constexpr bool takes_any_number(Op op) { return op == Op::min || op == Op::max || op == Op::hypot; }

/// Of all that a formula can call.
const std::vector<std::string>& function_names();

/// Its place in wall_names. Throws FormulaError if it has none.
std::uint32_t wall_named(const Token& name);

/// The axis that a name such as `y` or `ddy` ends in. Throws FormulaError if the domain lacks it.
std::uint32_t axis_named(const Token& name, const Scope& scope);

}  // namespace dapple

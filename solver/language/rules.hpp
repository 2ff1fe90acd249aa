#pragma once

#include <span>

#include "solver/language/syntax.hpp"

// All that the language has beyond the graph's operations on real scalars.
namespace dapple {

/// An operation or a call, with its operands already in the graph.
struct Application {
    const Expression& expression;
    std::vector<Quantity> operands;
    const Scope& scope;
    Graph& graph;
    const std::function<std::uint32_t()>& next_random_stream;
    bool is_expanded;  ///< As a Quantity is.

    /// The graph's, without the zeros and ones of an expansion.
    [[nodiscard]] NodeId apply(Op op, const std::vector<NodeId>& scalars, std::uint32_t index = 0) const;
    [[noreturn]] void refuse(const std::string& cause) const { throw FormulaError(expression.token.offset, cause); }
};

/// What a rule takes or gives. All that are `any` have one rank, and all but `real` may be complex.
enum class Shape { scalar, vector, tensor, any, real };

/// How a rule's lowering extends to complex operands.
enum class Extension {
    linear,    ///< In all operands together, save the real ones.
    bilinear,  ///< In each of two.
    own,       ///< It takes them whole,
    to_real,   ///< and its result is real.
};

/// One meaning of an operator or a function. A name may have several, for operands of different types.
struct Rule {
    std::string_view name;
    std::vector<Shape> operands;
    Shape result;
    Components (*lower)(const Application&);
    Extension extension = Extension::linear;
    /// What to say if no rule of this name fits. Empty if the name is also one of the graph's operations.
    std::string_view expectation{};
    bool repeats_for_axes = false;  ///< Whether the last operand is given once for each axis.

    /// None if the operands do not fit.
    [[nodiscard]] std::optional<Type> type_for(const std::vector<Type>& given, std::size_t dimensions) const;
    [[nodiscard]] Quantity apply(const Application& call) const;
    [[nodiscard]] Shape operand(std::size_t place) const { return operands[std::min(place, operands.size() - 1)]; }
};

std::span<const Rule> language_rules();

/// Whether f(a, b, c) means f(f(a, b), c).
constexpr bool takes_any_number(Op op) { return op == Op::min || op == Op::max || op == Op::hypot; }

/// Of all that a formula can call.
const std::vector<std::string>& function_names();

/// Its place in wall_names, which the compartments continue. Throws FormulaError if it has none.
std::uint32_t wall_named(const Token& name, const Scope& scope);

/// The axis that a name such as `y` or `ddy` ends in. Throws FormulaError if the domain lacks it.
std::uint32_t axis_named(const Token& name, const Scope& scope);

}  // namespace dapple

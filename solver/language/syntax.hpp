#pragma once

#include <optional>

#include "solver/language/language.hpp"

namespace dapple {

inline constexpr std::size_t max_formula_nesting = 200;
/// Of the names, numbers and operations in a text, once its sums and all members of its family are written out.
inline constexpr double max_expanded_length = 4e6;

struct Rule;

struct Expression {
    /// Three kinds have no value, and come before the rest of their operands, as in the text: a callee is the name in a
    /// call, a family the name before a subscript, and a counter the index that a loop such as sum() runs over.
    enum class Kind { number, name, operation, callee, call, family, subscript, counter, loop, wall };
    Kind kind;
    Token token;
    std::vector<std::size_t> operands{};  ///< Their places in the tree.
    Op op = Op::number;                   ///< Of an operation; once checked, also of a call to one of the graph's.
    Type type{};                          ///< Once checked, like the next.
    const Rule* rule = nullptr;           ///< None where `op` acts on real scalars.
};

/// A tree as a list, with operands before their users and the root last. A long sum is as deep as it is long, so
/// nothing walks it by recursion.
struct Syntax {
    std::vector<Expression> expressions;
    /// A stage that meets a mistake leaves it here, and hands on the expressions before it. So the first mistake is
    /// reported, whichever stage finds it: `sin x` lacks its brackets, and not an operator.
    std::optional<FormulaError> mistake;
};

inline bool is_loop(std::string_view name) { return name == "sum" || name == "product" || name == "argmax"; }

/// Throws the FormulaError of tokenize().
Syntax parse_syntax(std::string_view text);

/// Finds what each name means, and gives each expression its type and its rule.
void check_types(Syntax& syntax, const Scope& scope, const Selection& selection);

}  // namespace dapple

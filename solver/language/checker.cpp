#include <fmt/format.h>

#include <algorithm>

#include "solver/language/hints.hpp"
#include "solver/language/rules.hpp"

namespace dapple {
namespace {

Type type_of_name(const Token& name, const Scope& scope) {
    if (is_reserved_name(name.text)) return Type::scalar;
    if (const auto found = scope.names.find(name.text); found != scope.names.end()) return found->second.type;
    throw FormulaError(name.offset, fmt::format("unknown name '{}'{}", name.text, hint_for_value(name.text, scope)));
}

void check_callee(const Token& name, const Scope& scope) {
    if (std::ranges::count(function_names(), name.text) > 0) return;
    if (scope.names.contains(name.text) || is_reserved_name(name.text))
        throw FormulaError(name.offset, fmt::format("'{0}' is not a function; write {0}*(...) to multiply", name.text));
    throw FormulaError(name.offset, fmt::format("unknown function '{}'{}", name.text, hint_for_function(name.text)));
}

void check_arity(const Expression& call, const Scope& scope) {
    const bool chains = takes_any_number(call.op);
    const std::size_t given = call.operands.size(),
                      arity = describe(call.op).arity + (call.op == Op::at       ? scope.dimensions
                                                         : call.op == Op::influx ? 1
                                                                                 : 0);
    if (chains ? given >= arity : given == arity) return;
    throw FormulaError(call.token.offset, fmt::format("{}() takes {} argument{}{}, not {}", call.token.text, arity,
                                                      arity == 1 ? "" : "s", chains ? " or more" : "", given));
}

/// None for one of the graph's operations on scalars.
const Rule* choose_rule(const Token& token, const std::vector<Type>& operands) {
    std::string_view expectation;
    for (const Rule& rule : language_rules()) {
        if (rule.name != token.text) continue;
        if (rule.operands == operands) return &rule;
        expectation = rule.expectation;
    }
    if (!expectation.empty()) throw FormulaError(token.offset, std::string(expectation));
    if (std::ranges::count(operands, Type::scalar) == std::ssize(operands)) return nullptr;
    throw FormulaError(token.offset, fmt::format("'{}' cannot take a vector here; a vector can be scaled, added to a "
                                                 "vector, or passed to div() and dot()",
                                                 token.text));
}

void check_expression(Expression& expression, const Syntax& syntax, const Scope& scope) {
    using enum Expression::Kind;
    if (expression.kind == name && expression.type != Type::wall)
        expression.type = type_of_name(expression.token, scope);
    if (expression.kind == callee) check_callee(expression.token, scope);
    if (expression.kind != operation && expression.kind != call) return;
    const auto functions = named_functions();
    if (const auto own = std::ranges::find(functions, expression.token.text, &Operation::name);
        own != functions.end()) {
        expression.op = own->op;
        check_arity(expression, scope);
    }
    std::vector<Type> operands(expression.operands.size());
    for (std::size_t i = 0; i < operands.size(); ++i) operands[i] = syntax.expressions[expression.operands[i]].type;
    expression.rule = choose_rule(expression.token, operands);
    if (expression.rule != nullptr) expression.type = expression.rule->result;
}

/// A wall's name means the wall only where one is expected, so a model may have its own `shape` or `x_low`.
void mark_walls(Syntax& syntax) {
    for (const Expression& call : syntax.expressions) {
        if (call.kind != Expression::Kind::call || call.token.text != "influx" || call.operands.size() != 2) continue;
        Expression& wall = syntax.expressions[call.operands[1]];
        if (wall.kind == Expression::Kind::name) wall.type = Type::wall;
    }
}

}  // namespace

bool is_reserved_name(std::string_view name) {
    return name == "x" || name == "y" || name == "z" || name == "t" || name == "pi";
}

void check_types(Syntax& syntax, const Scope& scope) {
    mark_walls(syntax);
    auto next = syntax.expressions.begin();
    try {
        for (; next != syntax.expressions.end(); ++next) check_expression(*next, syntax, scope);
    } catch (const FormulaError& mistake) {
        syntax.mistake = mistake;
        syntax.expressions.erase(next, syntax.expressions.end());
    }
}

}  // namespace dapple

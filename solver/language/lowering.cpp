#include <numbers>

#include "solver/formula/singularities.hpp"
#include "solver/language/rules.hpp"
#include "solver/support/hash.hpp"

namespace dapple {
namespace {

/// Adds a checked tree to the graph, one expression after another.
class Lowering {
public:
    Lowering(const Scope& scope, std::string_view owner, Graph& graph)
        : scope_(scope), graph_(graph), next_random_stream_([hash = hash_text(owner), count = 0U]() mutable {
              return static_cast<std::uint32_t>(hash_combine(hash, count++));
          }) {}

    Quantity lower(std::string_view text) {
        Syntax syntax = parse_syntax(text);
        check_types(syntax, scope_);
        for (const Expression& expression : syntax.expressions) {
            lowered_.push_back(components_of(expression));
            if (expression.type == Type::scalar && expression.kind != Expression::Kind::callee)
                marks.push_back({lowered_.back()[0], expression.token.offset});
        }
        if (syntax.mistake) throw FormulaError(*syntax.mistake);
        return {syntax.expressions.back().type, lowered_.back()};
    }

    std::vector<ParsedFormula::Mark> marks;

private:
    Components components_of(const Expression& expression) {
        if (expression.kind == Expression::Kind::callee) return {};
        if (expression.type == Type::wall) return {graph_.number(wall_named(expression.token))};
        if (expression.kind == Expression::Kind::number) return {graph_.number(expression.token.value)};
        if (expression.kind == Expression::Kind::name) return named_value(expression.token);
        if (expression.rule == nullptr) return {apply_to_scalars(expression)};
        Application application{expression, {}, scope_, graph_, next_random_stream_};
        for (const std::size_t operand : expression.operands) application.operands.push_back(lowered_[operand]);
        return expression.rule->lower(application);
    }

    Components named_value(const Token& name) {
        if (name.text == "pi") return {graph_.number(std::numbers::pi)};
        if (name.text == "t") return {graph_.leaf(Op::time)};
        if (is_reserved_name(name.text)) return {graph_.leaf(Op::coordinate, axis_named(name, scope_))};
        return scope_.names.at(name.text).components;
    }

    NodeId apply_to_scalars(const Expression& expression) {
        const Op op = expression.op;
        std::vector<NodeId> scalars;
        for (const std::size_t operand : expression.operands) {
            if (takes_any_number(op) && scalars.size() == 2) {
                scalars = {graph_.apply(op, scalars)};
                marks.push_back({scalars[0], expression.token.offset});
            }
            scalars.push_back(lowered_[operand][0]);
        }
        const NodeId result = graph_.apply(op, scalars);
        return op == Op::multiply || op == Op::divide ? remove_singularity(graph_, result) : result;
    }

    const Scope& scope_;
    Graph& graph_;
    std::function<std::uint32_t()> next_random_stream_;
    std::vector<Components> lowered_;  ///< By place in the tree.
};

}  // namespace

ParsedFormula parse_formula(std::string_view text, const Scope& scope, std::string_view owner, Graph& graph) {
    Lowering lowering(scope, owner, graph);
    const Quantity value = lowering.lower(text);
    if (value.type != Type::scalar) throw FormulaError(0, "this is a vector; take its div(), or a dot() of two");
    return {value.components[0], std::move(lowering.marks)};
}

Quantity parse_definition(std::string_view text, const Scope& scope, std::string_view owner, Graph& graph) {
    return Lowering(scope, owner, graph).lower(text);
}

}  // namespace dapple

#include <fmt/format.h>

#include <algorithm>

#include "solver/language/hints.hpp"
#include "solver/language/rules.hpp"

namespace dapple {
namespace {

[[noreturn]] void refuse_token(const Token& token, const std::string& cause) {
    throw FormulaError(token.offset, cause);
}

/// None for one of the graph's operations on real scalars.
const Rule* choose_rule(const Expression& expression, const std::vector<Type>& operands, std::size_t dimensions) {
    const auto other = std::ranges::find_if_not(operands, &Type::is_real_scalar);
    if (other == operands.end() && expression.op != Op::number && expression.op != Op::influx) return nullptr;
    const Token& token = expression.token;
    std::string_view expectation;
    for (const Rule& rule : language_rules()) {
        if (rule.name != token.text) continue;
        if (rule.type_for(operands, dimensions)) return &rule;
        expectation = rule.expectation;
    }
    if (!expectation.empty() || other == operands.end()) refuse_token(token, std::string(expectation));
    const Type widest = *std::ranges::max_element(operands, {}, &Type::rank);
    if (widest.rank == 0)
        refuse_token(token, fmt::format("'{}' cannot take a complex number here; take its re(), im(), abs() or arg()",
                                        token.text));
    const bool has_two = std::ranges::count(operands, 0U, &Type::rank) == 0;
    const std::string hint =
        expression.op == Op::pow && widest.rank == 1 ? "write abs(w)^2 for the square of its length"
        : expression.op == Op::multiply && has_two
            ? "their product is dot(a, b) or outer(a, b)"
            : fmt::format("{0} can be scaled, added to {0}, or passed to div() and dot()", widest.name());
    refuse_token(token, fmt::format("'{}' cannot take {} here; {}", token.text, widest.name(), hint));
}

class TypeChecker {
public:
    TypeChecker(const Syntax& syntax, const Scope& scope, const Selection& selection) : syntax_(syntax), scope_(scope) {
        for (const auto& [name, value] : selection.indices) {
            if (scope.indices.contains(name)) bind(name);
        }
    }

    void check(Expression& expression) {
        using enum Expression::Kind;
        if (expression.kind == family && !scope_.families.contains(expression.token.text)) expression.kind = name;
        if (expression.kind == number) expression.type.is_complex = expression.token.is_imaginary;
        if (expression.kind == name) expression.type = type_of_name(expression.token);
        if (expression.kind == callee) check_callee(expression.token);
        if (expression.kind == counter) check_counter(expression.token);
        if (expression.kind == loop) check_loop(expression);
        if (expression.kind == subscript) check_subscript(expression);
        if (expression.kind == operation || expression.kind == call) check_application(expression);
        if ((length_ += bound_.empty() ? 1 : bound_.back().repeats) > max_expanded_length)
            refuse_token(
                expression.token,
                fmt::format("written out over its indices, this is over the limit of {} terms", max_expanded_length));
    }

private:
    struct BoundIndex {
        std::string name;
        double repeats;  ///< Of all that it and those before it enclose.
    };

    void bind(const std::string& index) {
        const double outer = bound_.empty() ? 1 : bound_.back().repeats;
        bound_.push_back({index, outer * static_cast<double>(scope_.indices.at(index))});
    }

    [[nodiscard]] const Expression& operand(const Expression& expression, std::size_t place) const {
        return syntax_.expressions[expression.operands[place]];
    }

    [[nodiscard]] Type type_of_name(const Token& name) const {
        if (is_reserved_name(name.text)) return {};
        if (const auto found = scope_.names.find(name.text); found != scope_.names.end()) return found->second.type;
        if (const auto found = scope_.families.find(name.text); found != scope_.families.end())
            return type_of_whole(name, found->second);
        if (std::ranges::count(bound_, name.text, &BoundIndex::name) > 0) return {};
        if (scope_.indices.contains(name.text))
            refuse_token(name,
                         fmt::format("the index '{0}' has no value here; put it in the key, as in u[{0}], or write "
                                     "sum({0}, ...), with the index first",
                                     name.text));
        refuse_token(name, fmt::format("unknown name '{}'{}", name.text, hint_for_value(name.text, scope_)));
    }

    /// A list with one entry for each axis is also a vector, and a list of those a tensor.
    [[nodiscard]] Type type_of_whole(const Token& name, const Family& family) const {
        const Type member = family.members[0].type;
        const std::size_t rank = family.extents.size();
        if (member.rank > 0 || rank > 2 || !family.indices[0].empty() ||
            std::ranges::count(family.extents, scope_.dimensions) != std::ssize(family.extents))
            refuse_token(name, fmt::format("'{0}' needs a subscript, as in {0}[{1}]", name.text,
                                           fmt::join(std::vector(rank, 1), ", ")));
        return {rank, member.is_complex};
    }

    void check_callee(const Token& name) const {
        if (std::ranges::count(function_names(), name.text) > 0) return;
        if (scope_.families.contains(name.text))
            refuse_token(name, fmt::format("'{0}' is not a function; a subscript is written {0}[...]", name.text));
        if (scope_.names.contains(name.text) || is_reserved_name(name.text))
            refuse_token(name, fmt::format("'{0}' is not a function; write {0}*(...) to multiply", name.text));
        refuse_token(name, fmt::format("unknown function '{}'{}", name.text, hint_for_function(name.text)));
    }

    void check_counter(const Token& index) {
        if (!scope_.indices.contains(index.text))
            refuse_token(index, fmt::format("'{}' is no index; declare it under 'indices'", index.text));
        bind(index.text);
    }

    void check_loop(Expression& loop) {
        bound_.pop_back();
        const Token& name = loop.token;
        loop.type = operand(loop, 1).type;
        if ((name.text != "sum" && loop.type.rank > 0) || (name.text == "argmax" && loop.type.is_complex))
            refuse_token(name, fmt::format("{}() cannot take {}", name.text, loop.type.name()));
    }

    void check_subscript(Expression& expression) const {
        const Expression& base = operand(expression, 0);
        const std::size_t given = expression.operands.size() - 1;
        for (std::size_t i = 1; i <= given; ++i) {
            if (const Expression& own = operand(expression, i); !own.type.is_real_scalar())
                refuse_token(own.token, fmt::format("a subscript is a whole number, and this is {}", own.type.name()));
        }
        if (base.kind == Expression::Kind::family) {
            const Family& family = scope_.families.at(base.token.text);
            if (const std::size_t needed = family.extents.size(); given != needed)
                refuse_token(expression.token, fmt::format("'{}' takes {} subscript{}, not {}", base.token.text, needed,
                                                           needed == 1 ? "" : "s", given));
            expression.type = family.members[0].type;
            return;
        }
        if (given > base.type.rank)
            refuse_token(expression.token, base.type.rank == 0
                                               ? "a scalar takes no subscript; group with ( )"
                                               : fmt::format("{} cannot take {} subscripts", base.type.name(), given));
        expression.type = {base.type.rank - given, base.type.is_complex};
    }

    void check_arity(const Expression& call) const {
        const bool chains = takes_any_number(call.op);
        const std::size_t given = call.operands.size(), arity = describe(call.op).arity +
                                                                (call.op == Op::at ? scope_.dimensions : 0) +
                                                                (call.op == Op::influx ? 1 : 0);
        if (chains ? given >= arity : given == arity) return;
        refuse_token(call.token, fmt::format("{}() takes {} argument{}{}, not {}", call.token.text, arity,
                                             arity == 1 ? "" : "s", chains ? " or more" : "", given));
    }

    void check_application(Expression& expression) const {
        const Token& token = expression.token;
        if (is_loop(token.text))
            refuse_token(token, fmt::format("{0}() takes an index and a formula, as in {0}(j, u[j])", token.text));
        const auto functions = named_functions();
        if (const auto own = std::ranges::find(functions, token.text, &Operation::name); own != functions.end()) {
            expression.op = own->op;
            check_arity(expression);
        }
        std::vector<Type> operands(expression.operands.size());
        for (std::size_t i = 0; i < operands.size(); ++i) operands[i] = operand(expression, i).type;
        expression.rule = choose_rule(expression, operands, scope_.dimensions);
        if (expression.rule != nullptr)
            expression.type = expression.rule->type_for(operands, scope_.dimensions).value_or(Type{});
    }

    const Syntax& syntax_;
    const Scope& scope_;
    std::vector<BoundIndex> bound_;
    double length_ = 0;
};

}  // namespace

std::vector<std::string> Scope::known_names() const {
    std::vector<std::string> known;
    for (const auto& entry : names) known.push_back(entry.first);
    for (const auto& entry : families) known.push_back(entry.first);
    for (const auto& entry : indices) known.push_back(entry.first);
    return known;
}

bool is_reserved_name(std::string_view name) {
    return name == "x" || name == "y" || name == "z" || name == "t" || name == "pi";
}

void check_types(Syntax& syntax, const Scope& scope, const Selection& selection) {
    TypeChecker checker(syntax, scope, selection);
    auto next = syntax.expressions.begin();
    try {
        for (; next != syntax.expressions.end(); ++next) checker.check(*next);
    } catch (const FormulaError& mistake) {
        syntax.mistake = mistake;
        syntax.expressions.erase(next, syntax.expressions.end());
    }
}

}  // namespace dapple

#include "solver/formula/parser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>
#include <optional>

#include "solver/formula/calculus.hpp"
#include "solver/formula/hints.hpp"
#include "solver/formula/infixes.hpp"
#include "solver/formula/singularities.hpp"
#include "solver/formula/vectors.hpp"
#include "solver/support/hash.hpp"

namespace dapple {
namespace {

const Operation* find_function(std::string_view name) {
    const auto functions = named_functions();
    const auto found = std::find_if(functions.begin(), functions.end(), [&](auto& f) { return f.name == name; });
    return found == functions.end() ? nullptr : &*found;
}

/// Precedence climbing, straight into the graph.
class Parser {
public:
    Parser(std::string_view text, const Scope& scope, std::string_view owner, Graph& graph)
        : tokens_(tokenize(text)), scope_(scope), graph_(graph), owner_hash_(hash_text(owner)) {}

    ParsedFormula parse() {
        result_.root = expression(0);
        if (peek().kind != Token::Kind::end) refuse_leftover();
        return std::move(result_);
    }

private:
    [[nodiscard]] const Token& peek() const { return tokens_[next_]; }

    bool accept(std::string_view symbol) {
        if (peek().kind != Token::Kind::symbol || peek().text != symbol) return false;
        ++next_;
        return true;
    }

    NodeId mark(NodeId node, const Token& token) {
        result_.marks.push_back({node, token.offset});
        return node;
    }

    NodeId apply(Op op, const std::vector<NodeId>& operands, const Token& token) {
        const NodeId result = apply_to_vectors(graph_, op, operands, token);
        return mark(op == Op::multiply || op == Op::divide ? remove_singularity(graph_, result) : result, token);
    }

    [[noreturn]] void refuse_leftover() const {
        const Token& token = peek();
        if (token.text == ")") throw FormulaError(token.offset, "this ')' closes nothing");
        if (token.text == ",") throw FormulaError(token.offset, "unexpected ','; the decimal mark is '.'");
        throw FormulaError(token.offset,
                           fmt::format("an operator is missing before '{}'; write '*' to multiply", token.text));
    }

    void close(const Token& opening) {
        if (accept(")")) return;
        if (peek().kind == Token::Kind::end) throw FormulaError(opening.offset, "this '(' is never closed");
        refuse_leftover();
    }

    NodeId expression(int weakest) {
        if (++depth_ > max_formula_nesting) {
            throw FormulaError(peek().offset, fmt::format("nested deeper than the limit of {}", max_formula_nesting));
        }
        NodeId left = operand();
        bool compared = false;
        for (;;) {
            const Token& token = peek();
            const auto* infix = std::find_if(infixes.begin(), infixes.end(),
                                             [&](const Infix& candidate) { return candidate.symbol == token.text; });
            if (infix == infixes.end() || infix->binding < weakest) break;
            if (compared && infix->binding == comparison_binding) {
                throw FormulaError(token.offset, "comparisons do not chain; write 'a < b and b < c'");
            }
            compared = infix->binding == comparison_binding;
            ++next_;
            const NodeId right = expression(infix->op == Op::pow ? power_binding : infix->binding + 1);
            left = apply(infix->op, {left, right}, token);
        }
        --depth_;
        return left;
    }

    NodeId operand() {
        const Token& token = peek();
        if (accept("not")) return apply(Op::logical_not, {expression(not_binding)}, token);
        if (accept("-")) return apply(Op::negate, {expression(sign_binding)}, token);
        if (accept("+")) return expression(sign_binding);
        const NodeId base = primary();
        const Token& superscript = peek();
        if (!accept("²") && !accept("³")) return base;
        return apply(Op::pow, {base, graph_.number(superscript.text == "²" ? 2 : 3)}, superscript);
    }

    NodeId primary() {
        const Token& token = peek();
        if (accept("(")) {
            const NodeId inner = expression(0);
            close(token);
            return inner;
        }
        if (token.kind == Token::Kind::end)
            throw FormulaError(token.offset, "the formula ends where a value is needed");
        if (token.kind == Token::Kind::symbol) {
            throw FormulaError(token.offset, fmt::format("a value is needed before '{}'", token.text));
        }
        ++next_;
        if (token.kind == Token::Kind::number) return mark(graph_.number(token.value), token);
        return mark(peek().text == "(" ? call(token) : named_value(token), token);
    }

    NodeId named_value(const Token& name) {
        if (name.text == "pi") return graph_.number(std::numbers::pi);
        if (name.text == "t") return graph_.leaf(Op::time);
        if (is_reserved_name(name.text)) {
            const auto axis = static_cast<std::uint32_t>(name.text[0] - 'x');
            if (axis < scope_.dimensions) return graph_.leaf(Op::coordinate, axis);
            throw FormulaError(name.offset, fmt::format("a {}D domain has no '{}'", scope_.dimensions, name.text));
        }
        if (const auto found = scope_.names.find(name.text); found != scope_.names.end()) return found->second;
        throw FormulaError(name.offset,
                           fmt::format("unknown name '{}'{}", name.text, hint_for_value(name.text, scope_)));
    }

    [[noreturn]] void refuse_call(const Token& name) const {
        if (scope_.names.contains(name.text) || is_reserved_name(name.text)) {
            throw FormulaError(name.offset,
                               fmt::format("'{0}' is not a function; write {0}*(...) to multiply", name.text));
        }
        throw FormulaError(name.offset,
                           fmt::format("unknown function '{}'{}", name.text, hint_for_function(name.text)));
    }

    NodeId partial_derivative(const Token& name, const std::vector<NodeId>& values) {
        const Op variable = values.size() == 2 ? graph_[values[1]].op : Op::number;
        if ((variable != Op::species && variable != Op::parameter) || graph_[values[0]].op == Op::vector) {
            throw FormulaError(name.offset,
                               "diff(f, u) takes a scalar formula, and a species or a parameter; a derivative in space "
                               "is written ddx(f)");
        }
        const auto is_known = [&](NodeId id) { return describe(graph_[id].op).apply == nullptr; };
        const auto known = [&](NodeId id) {
            if (id != values[1] && std::ranges::count(graph_.walk({id}), values[1]) > 0)
                throw FormulaError(name.offset,
                                   "diff() cannot reach inside a derivative, a non-local term or a reduction");
            return zero(graph_).number(id == values[1] ? 1 : 0);
        };
        return differentiate(graph_, values[0], is_known, known).id;
    }

    std::vector<NodeId> arguments() {
        const Token& opening = tokens_[next_++];
        std::vector<NodeId> values;
        if (accept(")")) return values;
        do {
            values.push_back(expression(0));
        } while (accept(","));
        close(opening);
        return values;
    }

    NodeId call(const Token& name) {
        if (name.text == "rand" || name.text == "randn") {
            if (!arguments().empty()) throw FormulaError(name.offset, name.text + "() takes no arguments");
            const auto stream = static_cast<std::uint32_t>(hash_combine(owner_hash_, random_count_++));
            return graph_.leaf(name.text == "rand" ? Op::rand : Op::randn, stream);
        }
        if (std::count(vector_functions.begin(), vector_functions.end(), name.text) > 0) {
            return call_vector_function(graph_, name, arguments(), scope_.dimensions, scope_.is_radial);
        }
        if (name.text == "diff") return partial_derivative(name, arguments());
        const Operation* function = find_function(name.text);
        if (function == nullptr) refuse_call(name);
        const std::vector<NodeId> values = arguments();
        const bool chains = function->op == Op::min || function->op == Op::max || function->op == Op::hypot;
        const std::size_t arity = function->arity + (function->op == Op::at ? scope_.dimensions : 0);
        if (chains ? values.size() < arity : values.size() != arity) {
            throw FormulaError(
                name.offset, fmt::format("{}() takes {} argument{}{}, not {}", name.text, arity, arity == 1 ? "" : "s",
                                         chains ? " or more" : "", values.size()));
        }
        if (!chains) return apply(function->op, values, name);
        NodeId chained = values[0];
        for (std::size_t i = 1; i < values.size(); ++i) chained = apply(function->op, {chained, values[i]}, name);
        return chained;
    }

    std::vector<Token> tokens_;
    const Scope& scope_;
    Graph& graph_;
    std::uint64_t owner_hash_;
    std::size_t next_ = 0;
    std::size_t depth_ = 0;
    std::uint64_t random_count_ = 0;
    ParsedFormula result_;
};

}  // namespace

bool is_reserved_name(std::string_view name) {
    return name == "x" || name == "y" || name == "z" || name == "t" || name == "pi";
}

ParsedFormula parse_formula(std::string_view text, const Scope& scope, std::string_view owner, Graph& graph) {
    return Parser(text, scope, owner, graph).parse();
}

}  // namespace dapple

#include <fmt/format.h>

#include <algorithm>

#include "solver/formula/infixes.hpp"
#include "solver/language/syntax.hpp"

namespace dapple {
namespace {

/// Precedence climbing. It knows no names and no types. Each part returns the place of what it has read.
class Parser {
public:
    explicit Parser(std::string_view text) : tokens_(tokenize(text)) {}

    Syntax parse() {
        try {
            expression(0);
            if (peek().kind != Token::Kind::end) refuse_leftover();
        } catch (const FormulaError& mistake) {
            syntax_.mistake = mistake;
        }
        return std::move(syntax_);
    }

private:
    [[nodiscard]] const Token& peek() const { return tokens_[next_]; }

    bool accept(std::string_view symbol) {
        if (peek().kind != Token::Kind::symbol || peek().text != symbol) return false;
        ++next_;
        return true;
    }

    std::size_t add(Expression expression) {
        syntax_.expressions.push_back(std::move(expression));
        return syntax_.expressions.size() - 1;
    }

    std::size_t apply(Op op, std::vector<std::size_t> operands, const Token& token) {
        return add({Expression::Kind::operation, token, std::move(operands), op});
    }

    [[noreturn]] void refuse_leftover() const {
        const Token& token = peek();
        if (token.text == ")" || token.text == "]")
            throw FormulaError(token.offset, fmt::format("this '{}' closes nothing", token.text));
        if (token.text == ",") throw FormulaError(token.offset, "unexpected ','; the decimal mark is '.'");
        const bool may_be_imaginary = token.text == "j" && tokens_[next_ - 1].kind == Token::Kind::number;
        throw FormulaError(token.offset,
                           fmt::format("an operator is missing before '{}'; write '*' to multiply{}", token.text,
                                       may_be_imaginary ? ", or 1i for the imaginary unit" : ""));
    }

    void close(const Token& opening) {
        if (accept(opening.text == "(" ? ")" : "]")) return;
        if (peek().kind == Token::Kind::end)
            throw FormulaError(opening.offset, fmt::format("this '{}' is never closed", opening.text));
        refuse_leftover();
    }

    std::size_t expression(int weakest) {
        if (++depth_ > max_formula_nesting) {
            throw FormulaError(peek().offset, fmt::format("nested deeper than the limit of {}", max_formula_nesting));
        }
        std::size_t left = operand();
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
            const std::size_t right = expression(infix->op == Op::pow ? power_binding : infix->binding + 1);
            left = apply(infix->op, {left, right}, token);
        }
        --depth_;
        return left;
    }

    std::size_t operand() {
        const Token& token = peek();
        if (accept("not")) return apply(Op::logical_not, {expression(not_binding)}, token);
        if (accept("-")) return apply(Op::negate, {expression(sign_binding)}, token);
        if (accept("+")) return expression(sign_binding);
        const std::size_t base = subscripted(primary());
        const Token& superscript = peek();
        if (!accept("²") && !accept("³")) return base;
        Token exponent = superscript;
        exponent.value = superscript.text == "²" ? 2 : 3;
        return apply(Op::pow, {base, add({Expression::Kind::number, exponent})}, superscript);
    }

    std::size_t subscripted(std::size_t base) {
        while (peek().text == "[") {
            const Token& opening = peek();
            std::vector<std::size_t> operands = arguments(opening);
            operands.insert(operands.begin(), base);
            base = add({Expression::Kind::subscript, opening, std::move(operands)});
        }
        return base;
    }

    std::size_t primary() {
        const Token& token = peek();
        if (accept("(")) {
            const std::size_t inner = expression(0);
            close(token);
            return inner;
        }
        if (token.kind == Token::Kind::end)
            throw FormulaError(token.offset, "the formula ends where a value is needed");
        if (token.text == "[") throw FormulaError(token.offset, "group with ( ), and write a vector as vec(a, b)");
        if (token.kind == Token::Kind::symbol) {
            throw FormulaError(token.offset, fmt::format("a value is needed before '{}'", token.text));
        }
        ++next_;
        if (token.kind == Token::Kind::number) return add({Expression::Kind::number, token});
        if (peek().text != "(")
            return add({peek().text == "[" ? Expression::Kind::family : Expression::Kind::name, token});
        add({Expression::Kind::callee, token});
        if (is_loop(token.text) && is_bare_name(next_ + 1, ",")) return loop(token);
        if (is_loop(token.text) && std::ranges::any_of(std::array{"!=", "==", "<", "<=", ">", ">="},
                                                       [&](const char* sign) { return is_bare_name(next_ + 1, sign); }))
            throw FormulaError(tokens_[next_ + 2].offset,
                               fmt::format("the condition belongs in the term, as in {}(j, if(j != i, ..., {}))",
                                           token.text, token.text == "product" ? 1 : 0));
        return add({Expression::Kind::call, token, arguments(token)});
    }

    [[nodiscard]] bool is_bare_name(std::size_t place, std::string_view follower) const {
        return tokens_[place].kind == Token::Kind::name && tokens_[place + 1].text == follower;
    }

    std::size_t loop(const Token& name) {
        const Token& opening = peek();
        const std::size_t counter = add({Expression::Kind::counter, tokens_[next_ + 1]});
        next_ += 3;
        const std::size_t term = expression(0);
        if (peek().text == ",")
            throw FormulaError(peek().offset, fmt::format("{0}() runs over one index, and all its values; write {0}(j, "
                                                          "{0}(k, ...)) or {0}(j, if(j < i, ...))",
                                                          name.text));
        close(opening);
        return add({Expression::Kind::loop, name, {counter, term}});
    }

    /// A wall's name means the wall only where one is expected, so a model may have its own `shape` or `x_low`.
    std::size_t wall() {
        if (!is_bare_name(next_, ")"))
            throw FormulaError(peek().offset, "influx() takes a species and a wall, as in influx(u, x_low)");
        return add({Expression::Kind::wall, tokens_[next_++]});
    }

    std::vector<std::size_t> arguments(const Token& callee) {
        const Token& opening = tokens_[next_++];
        std::vector<std::size_t> places;
        if (opening.text == "(" && accept(")")) return places;
        do {
            places.push_back(callee.text == "influx" && places.size() == 1 ? wall() : expression(0));
        } while (accept(","));
        close(opening);
        return places;
    }

    std::vector<Token> tokens_;
    std::size_t next_ = 0;
    std::size_t depth_ = 0;
    Syntax syntax_;
};

}  // namespace

Syntax parse_syntax(std::string_view text) { return Parser(text).parse(); }

}  // namespace dapple

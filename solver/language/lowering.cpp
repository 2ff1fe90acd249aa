#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "solver/formula/singularities.hpp"
#include "solver/formula/substitution.hpp"
#include "solver/language/complex_numbers.hpp"
#include "solver/support/hash.hpp"

namespace dapple {
namespace {

std::uint64_t hash_of_owner(std::string_view owner, const Selection& selection) {
    std::uint64_t hash = hash_text(owner);
    for (const auto& [index, value] : selection.indices) hash = hash_combine(hash, value);
    return hash;
}

/// Adds a checked tree to the graph, one expression after another. A loop goes back to its counter.
class Lowering {
public:
    Lowering(const Scope& scope, std::string_view owner, Graph& graph, const Selection& selection)
        : scope_(scope),
          graph_(graph),
          selection_(selection),
          next_random_stream_([hash = hash_of_owner(owner, selection), count = 0U]() mutable {
              return static_cast<std::uint32_t>(hash_combine(hash, count++));
          }) {
        for (const auto& [index, value] : selection.indices) counters_.push_back({index, value});
    }

    Quantity lower(std::string_view text) {
        syntax_ = parse_syntax(text);
        check_types(syntax_, scope_, selection_);
        lowered_.resize(syntax_.expressions.size());
        for (std::size_t place = 0; place < lowered_.size(); ++place) {
            const Expression& expression = syntax_.expressions[place];
            if (expression.kind == Expression::Kind::loop && advance(expression)) {
                place = expression.operands[0];
                continue;
            }
            if (!counters_.empty()) scope_.count_expansion(1, graph_, expression.token);
            lowered_[place] = value_or_gap(expression);
            if (expression.type.rank > 0) continue;
            for (const NodeId id : lowered_[place].value.components) marks.push_back({id, expression.token.offset});
        }
        if (syntax_.mistake) throw FormulaError(*syntax_.mistake);
        if (lowered_.back().gap) throw FormulaError(*lowered_.back().gap);
        return lowered_.back().value;
    }

    std::vector<ParsedFormula::Mark> marks;

private:
    /// A subscript out of range leaves a gap, which is a mistake unless a condition on the indices leaves it out.
    struct Lowered {
        Quantity value{};
        std::shared_ptr<const FormulaError> gap{};
    };

    struct Counter {
        std::string index;
        std::size_t value = 1;
        Lowered gathered{};
        NodeId greatest = 0;  ///< So far, in argmax().
    };

    [[nodiscard]] const Lowered& operand(const Expression& expression, std::size_t place) const {
        return lowered_[expression.operands[place]];
    }

    Lowered value_or_gap(const Expression& expression) {
        using enum Expression::Kind;
        if (expression.kind == counter) counters_.push_back({expression.token.text});
        if (expression.kind == callee || expression.kind == family || expression.kind == counter) return {};
        if (expression.kind == number) return {literal(expression.token)};
        if (expression.kind == wall) return {Quantity::scalar(graph_.number(wall_named(expression.token, scope_)))};
        if (expression.kind == name) return {named_value(expression)};
        if (expression.kind == loop) {
            Lowered gathered = std::move(counters_.back().gathered);
            counters_.pop_back();
            return gathered;
        }
        for (const std::size_t place : expression.operands) {
            if (lowered_[place].gap) return past_gap(expression, lowered_[place]);
        }
        return expression.kind == subscript ? subscripted(expression) : Lowered{applied(expression)};
    }

    Lowered past_gap(const Expression& expression, const Lowered& missing) {
        const auto is_scalar = [&](std::size_t place) {
            return !operand(expression, place).gap && operand(expression, place).value.type.is_real_scalar();
        };
        const auto scalar = [&](std::size_t place) { return operand(expression, place).value.components[0]; };
        const auto is_zero = [&](std::size_t place) {
            return is_scalar(place) && vanishes_with(graph_, scalar(place), {});
        };
        const Op op = expression.op;
        if (op == Op::choose && is_scalar(0) && graph_[scalar(0)].is_constant()) {
            const Lowered& chosen = operand(expression, is_zero(0) ? 2 : 1);
            return chosen.gap ? chosen : Lowered{chosen.value.widened_to(expression.type, graph_)};
        }
        if ((op != Op::multiply && op != Op::logical_and) || (!is_zero(0) && !is_zero(1))) return missing;
        const Type type = expression.type;
        return {{type, Components((type.is_complex ? 2 : 1) * type.size(scope_.dimensions), graph_.number(0)), true}};
    }

    Quantity literal(const Token& token) {
        if (!token.is_imaginary) return Quantity::scalar(graph_.number(token.value));
        return {{0, true}, {graph_.number(0), graph_.number(token.value)}, true};
    }

    Quantity named_value(const Expression& expression) {
        const Token& name = expression.token;
        if (name.text == "pi") return Quantity::scalar(graph_.number(std::numbers::pi));
        if (name.text == "t") return Quantity::scalar(graph_.leaf(Op::time));
        if (is_reserved_name(name.text)) return Quantity::scalar(graph_.leaf(Op::coordinate, axis_named(name, scope_)));
        const auto counter =
            std::find_if(counters_.rbegin(), counters_.rend(), [&](const auto& own) { return own.index == name.text; });
        if (counter != counters_.rend()) return {{}, {graph_.number(static_cast<double>(counter->value))}, true};
        if (const auto found = scope_.names.find(name.text); found != scope_.names.end()) return found->second;
        Quantity whole{expression.type, {}, true};
        for (std::size_t part = 0; part < (whole.type.is_complex ? 2U : 1U); ++part) {
            for (const Quantity& member : scope_.families.at(name.text).members)
                whole.components.push_back(member.components[part]);
        }
        return whole;
    }

    Lowered subscripted(const Expression& expression) {
        const Expression& base = syntax_.expressions[expression.operands[0]];
        const Family* family = base.kind == Expression::Kind::family ? &scope_.families.at(base.token.text) : nullptr;
        std::size_t member = 0;
        for (std::size_t i = 1; i < expression.operands.size(); ++i) {
            const Node& node = graph_[operand(expression, i).value.components[0]];
            const std::size_t offset = syntax_.expressions[expression.operands[i]].token.offset;
            if (!node.is_constant() || node.value != std::floor(node.value))
                throw FormulaError(offset, "a subscript must be a whole number, made of indices and constants");
            const std::size_t extent = family != nullptr ? family->extents[i - 1] : scope_.dimensions;
            if (node.value < 1 || node.value > static_cast<double>(extent)) {
                const std::string cause = fmt::format("the subscript {} is outside 1 to {}", node.value, extent);
                return {{}, std::make_shared<FormulaError>(offset, cause)};
            }
            member = member * extent + static_cast<std::size_t>(node.value) - 1;
        }
        if (family != nullptr) return {family->members[member]};
        const Components& whole = operand(expression, 0).value.components;
        const std::size_t size = expression.type.size(scope_.dimensions);
        Quantity picked{expression.type, {}, true};
        for (std::size_t first = member * size; first < whole.size(); first += base.type.size(scope_.dimensions)) {
            for (std::size_t i = 0; i < size; ++i) picked.components.push_back(whole[first + i]);
        }
        return {picked};
    }

    /// Takes in a loop's term. Returns whether there is another.
    bool advance(const Expression& loop) {
        Counter& counter = counters_.back();
        const Lowered& term = operand(loop, 1);
        if (term.gap) {
            counter.gathered = term;
            return false;
        }
        gather(loop.token.text, term.value, counter);
        return counter.value++ < scope_.indices.at(counter.index);
    }

    void gather(const std::string& loop, const Quantity& term, Counter& counter) {
        Quantity& gathered = counter.gathered.value;
        const auto formula = [&](NodeId id) { return Formula{&graph_, id}; };
        const Formula first = formula(term.components[0]);
        if (counter.value == 1) {
            gathered = {term.type, loop == "argmax" ? Components{graph_.number(1)} : term.components, true};
            counter.greatest = first.id;
        } else if (loop == "argmax") {
            const Formula wins = first.call(Op::greater, formula(counter.greatest));
            gathered.components[0] =
                choose(wins, first.number(static_cast<double>(counter.value)), formula(gathered.components[0])).id;
            counter.greatest = formula(counter.greatest).call(Op::max, first).id;
        } else if (loop == "sum") {
            for (std::size_t i = 0; i < term.components.size(); ++i)
                gathered.components[i] = (formula(gathered.components[i]) + formula(term.components[i])).id;
        } else if (term.type.is_complex) {
            gathered = complex_product(gathered, term, graph_);
        } else {
            gathered.components[0] = (formula(gathered.components[0]) * first).id;
        }
    }

    Quantity applied(const Expression& expression) {
        const bool builds = expression.type.rank == 2 || expression.token.text == "vec";
        Application call{expression, {}, scope_, graph_, next_random_stream_, builds};
        for (const std::size_t place : expression.operands) {
            call.operands.push_back(lowered_[place].value);
            call.is_expanded = call.is_expanded || call.operands.back().is_expanded;
        }
        if (expression.rule != nullptr) return expression.rule->apply(call);
        return {{}, {apply_to_scalars(call)}, call.is_expanded};
    }

    NodeId apply_to_scalars(const Application& call) {
        const Op op = call.expression.op;
        std::vector<NodeId> scalars;
        for (const Quantity& own : call.operands) {
            if (takes_any_number(op) && scalars.size() == 2) {
                scalars = {graph_.apply(op, scalars)};
                marks.push_back({scalars[0], call.expression.token.offset});
            }
            scalars.push_back(own.components[0]);
        }
        if (const std::optional<NodeId> square = call.operands[0].square; square && op == Op::pow) {
            const double half = graph_[scalars[1]].value / 2;
            if (graph_[scalars[1]].is_number(2 * std::round(half)))
                return half == 1 ? *square : graph_.apply(op, {*square, graph_.number(half)});
        }
        const NodeId result = call.apply(op, scalars);
        return op == Op::multiply || op == Op::divide ? remove_singularity(graph_, result) : result;
    }

    const Scope& scope_;
    Graph& graph_;
    const Selection& selection_;
    std::function<std::uint32_t()> next_random_stream_;
    Syntax syntax_;
    std::vector<Lowered> lowered_;   ///< By place in the tree.
    std::vector<Counter> counters_;  ///< The innermost last.
};

[[noreturn]] void refuse_kind(Type given, Type needed) {
    if (!needed.is_real_scalar())
        throw FormulaError(0, fmt::format("this is {}, and {} is needed", given.name(), needed.name()));
    throw FormulaError(
        0, fmt::format(
               "this is {}; {}", given.name(),
               given.rank == 0 ? "take its re(), im(), abs() or arg(), or give the species "
                                 "'kind: complex'"
               : given.rank == 1
                   ? "take a component such as w[1], its div(), or a dot() of two; or give the species 'kind: vector'"
                   : "take its trace(), or a dot() with a vector"));
}

}  // namespace

void Scope::count_expansion(std::size_t terms, const Graph& graph, const Token& where) const {
    constexpr std::size_t most_terms = 20'000'000, most_nodes = 1'000'000;
    if ((expanded_terms += terms) > most_terms || graph.size() > most_nodes)
        throw FormulaError(where.offset,
                           fmt::format("written out, the model is over the limit of {} terms, or of {} distinct ones",
                                       most_terms, most_nodes));
}

ParsedFormula parse_formula(std::string_view text, const Scope& scope, std::string_view owner, Graph& graph,
                            const Selection& selection) {
    Lowering lowering(scope, owner, graph, selection);
    const Type needed{selection.kind == ValueKind::vector ? 1U : 0U, selection.kind == ValueKind::complex};
    const Quantity value = lowering.lower(text).widened_to(needed, graph);
    const bool is_nothing = value.type.is_real_scalar() && graph[value.components[0]].is_number(0);
    if (value.type != needed && !is_nothing) refuse_kind(value.type, needed);
    const NodeId root = value.components[is_nothing ? 0 : selection.component];
    if (lowering.marks.empty() || lowering.marks.back().node != root) lowering.marks.push_back({root, 0});
    return {root, std::move(lowering.marks)};
}

Quantity parse_definition(std::string_view text, const Scope& scope, std::string_view owner, Graph& graph,
                          const Selection& selection) {
    return Lowering(scope, owner, graph, selection).lower(text);
}

}  // namespace dapple

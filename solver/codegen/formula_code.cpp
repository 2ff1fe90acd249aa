#include "solver/codegen/formula_code.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <optional>

#include <algorithm>
#include <map>
#include <unordered_set>
#include "solver/plan/passes/scalars.hpp"

namespace dapple {
namespace {

/// Numbers its variables as it goes, so equal formulas give equal text, and drivers find them in their caches.
class Block {
public:
    Block(const Graph& graph, bool fuse, const FormulaCode::Overrides& known)
        : graph_(graph), fuse_(fuse), known_(known) {}

    void define(NodeId id, const std::string& expression) { names_[id] = variable(expression); }
    [[nodiscard]] const std::string& name(NodeId id) const { return names_.at(id); }
    [[nodiscard]] const std::string& text() const { return text_; }

    std::string expression(const Node& node) {
        switch (node.op) {
            case Op::species: return fmt::format("u[{}]", node.index);
            case Op::coordinate:
                return fmt::format("coordinate(point.{}, {}, context)", axis_name(node.index), node.index);
            case Op::input: return fmt::format("context.stored[{} * FIELD_SIZE + place_of(point)]", node.index);
            case Op::table: return fmt::format("mode_tables[{} * TABLE_SIZE + mode_place]", node.index);
            case Op::rand:
            case Op::randn: return fmt::format("op_{}(context, {}u, point)", describe(node.op).name, node.index);
            default: break;
        }
        if (auto shortcut = node.op == Op::pow ? plain_power(node) : fused_sum(node)) return *shortcut;
        std::vector<std::string> operands;
        operands.reserve(node.operands.size());
        for (const NodeId operand : node.operands) operands.push_back(name(operand));
        return fmt::format("op_{}({})", describe(node.op).name, fmt::join(operands, ", "));
    }

private:
    std::string variable(const std::string& expression) {
        std::string name = fmt::format("v{}", count_++);
        text_ += fmt::format("    const real {} = {};\n", name, expression);
        return name;
    }

    std::string whole_power(const std::string& base, int exponent) {
        if (exponent == 1) return base;
        const std::string root = whole_power(base, exponent / 2);
        return variable(fmt::format("{0} * {0}{1}", root, exponent % 2 == 0 ? "" : " * " + base));
    }

    std::optional<std::string> plain_power(const Node& node) {
        constexpr double largest_multiplied = 16;
        const Node& exponent = graph_[node.operands[1]];
        const std::string base = name(node.operands[0]);
        const double size = std::abs(exponent.value);
        if (exponent.op != Op::number) return std::nullopt;
        if (exponent.value == 0.5) return fmt::format("sqrt({})", base);
        if (size != std::floor(size) || size < 1 || size > largest_multiplied) return std::nullopt;
        return (exponent.value < 0 ? "1 / " : "") + whole_power(base, static_cast<int>(size));
    }

    /// A difference of two products stays unfused, so that equal products cancel.
    [[nodiscard]] std::optional<std::string> fused_sum(const Node& node) const {
        if (!fuse_ || (node.op != Op::add && node.op != Op::subtract)) return std::nullopt;
        const Node &left = graph_[node.operands[0]], &right = graph_[node.operands[1]];
        const auto is_product = [&](const Node& term) {
            return term.op == Op::multiply && term.is_field && !known_.contains(graph_.id_of(term));
        };
        if (is_product(left) == is_product(right)) return std::nullopt;
        const char* sign = node.op == Op::subtract ? "-" : "";
        if (is_product(left)) {
            return fmt::format("fma({}, {}, {}{})", name(left.operands[0]), name(left.operands[1]), sign,
                               name(node.operands[1]));
        }
        return fmt::format("fma({}{}, {}, {})", sign, name(right.operands[0]), name(right.operands[1]),
                           name(node.operands[0]));
    }

    const Graph& graph_;
    bool fuse_;
    const FormulaCode::Overrides& known_;
    std::size_t count_ = 0;
    std::unordered_map<NodeId, std::string> names_;
    std::string text_;
};

}  // namespace

std::string real_literal(double value) { return fmt::format("REAL({:a})", value); }

FormulaCode::FormulaCode(const Graph& graph, const ScalarTable& constants, const ScalarTable& timed) : graph_(graph) {
    for (std::size_t i = 0; i < constants.formulas.size(); ++i) {
        constant_places_[constants.formulas[i]] = leading_constants + i;
        table_entries_[constants.formulas[i]] = fmt::format("context.constants[{}]", leading_constants + i);
    }
    for (std::size_t i = 0; i < timed.formulas.size(); ++i) {
        table_entries_[timed.formulas[i]] = fmt::format("context.now[{}]", i);
    }
}

bool FormulaCode::is_computed(const Node& node, const Overrides& known) const {
    return node.is_field && node.op != Op::staged && !known.contains(graph_.id_of(node));
}

std::optional<std::string> FormulaCode::looped_sum(const std::vector<std::pair<NodeId, bool>>& terms_and_signs,
                                                   const std::string& name, const Overrides& known) const {
    constexpr std::size_t largest_term = 64, least_terms_of_a_form = 8;
    std::map<std::string, std::vector<std::string>> rows;  // by form
    for (const auto& [term, is_subtracted] : terms_and_signs) {
        const std::vector<NodeId> nodes =
            graph_.walk({term}, [&](const Node& node) { return is_computed(node, known); });
        if (nodes.size() > largest_term) return std::nullopt;
        Block block(graph_, false, known);
        std::vector<std::string> row;
        for (const NodeId id : nodes) {
            if (known.contains(id) || graph_[id].is_field) {
                block.define(id, known.contains(id) ? known.at(id) : block.expression(graph_[id]));
                continue;
            }
            const auto place = constant_places_.find(id);
            const bool is_in_table = place != constant_places_.end();
            block.define(id, fmt::format(fmt::runtime(is_in_table ? "context.constants[(int)numbers[term][{}]]"
                                                                  : "numbers[term][{}]"),
                                         row.size()));
            row.push_back(is_in_table ? std::to_string(place->second) : real_literal(graph_[id].value));
        }
        const std::string form =
            fmt::format("[][{}]", row.size() + 1) + " = {{{}}};\nKEEP_LOOP for (int term = 0; term < {}; ++term) {{\n" +
            fmt::format("{}{} {}= {};\n", block.text(), name, is_subtracted ? '-' : '+', block.name(term));
        row.emplace_back("0");  // since no array may be empty
        rows[form].push_back(fmt::format("{{{}}}", fmt::join(row, ", ")));
        if (rows.size() * least_terms_of_a_form > terms_and_signs.size()) return std::nullopt;
    }
    std::string text = fmt::format("real {} = 0;\n", name);
    for (const auto& [form, own] : rows)
        text += "{\nconst real numbers" + fmt::format(fmt::runtime(form), fmt::join(own, ",\n"), own.size()) + "}\n}\n";
    return text;
}

std::string FormulaCode::statements(const std::vector<NodeId>& roots, std::string_view use, bool fuse,
                                    const Overrides& known) const {
    constexpr std::size_t shortest_looped_sum = 32;
    Overrides named = known;
    std::string loops;
    std::unordered_set<NodeId> partial_sums;
    const auto descends = [&](const Node& node) {
        std::vector<std::pair<NodeId, bool>> terms;
        const Node* sum = &node;
        for (; !fuse && (sum->op == Op::add || sum->op == Op::subtract) && is_computed(*sum, named) &&
               partial_sums.insert(graph_.id_of(*sum)).second;
             sum = &graph_[sum->operands[0]])
            terms.emplace_back(sum->operands[1], sum->op == Op::subtract);
        if (terms.size() < shortest_looped_sum) return is_computed(node, named);
        terms.emplace_back(graph_.id_of(*sum), false);
        std::ranges::reverse(terms);
        const std::string name = fmt::format("sum{}", named.size());
        const std::optional<std::string> loop = looped_sum(terms, name, named);
        if (loop) loops += *loop, named[graph_.id_of(node)] = name;
        return !loop;
    };
    Block block(graph_, fuse, named);
    for (const NodeId id : graph_.walk(roots, descends)) {
        const Node& node = graph_[id];
        if (const auto context = named.find(id); context != named.end()) {
            block.define(id, context->second);
        } else if (node.op == Op::staged) {
            block.define(id, fmt::format("(&{})[{} * TIMED_COUNT]", table_entries_.at(node.operands[0]), node.index));
        } else if (node.is_field) {
            block.define(id, block.expression(node));
        } else {
            block.define(id, is_literal(node) && !table_entries_.contains(id) ? real_literal(node.value)
                                                                              : table_entries_.at(id));
        }
    }
    std::string text = loops + block.text();
    for (std::size_t i = 0; i < roots.size(); ++i) {
        text += "    " + fmt::format(fmt::runtime(use), i, block.name(roots[i])) + "\n";
    }
    return text;
}

}  // namespace dapple

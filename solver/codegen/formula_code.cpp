#include "solver/codegen/formula_code.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <optional>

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
        table_entries_[constants.formulas[i]] = fmt::format("context.constants[{}]", leading_constants + i);
    }
    for (std::size_t i = 0; i < timed.formulas.size(); ++i) {
        table_entries_[timed.formulas[i]] = fmt::format("context.now[{}]", i);
    }
}

std::string FormulaCode::statements(const std::vector<NodeId>& roots, std::string_view use, bool fuse,
                                    const Overrides& known) const {
    Block block(graph_, fuse, known);
    const auto is_computed = [&](const Node& node) {
        return node.is_field && node.op != Op::staged && !known.contains(graph_.id_of(node));
    };
    for (const NodeId id : graph_.walk(roots, is_computed)) {
        const Node& node = graph_[id];
        if (const auto context = known.find(id); context != known.end()) {
            block.define(id, context->second);
        } else if (node.op == Op::staged) {
            block.define(id, fmt::format("(&{})[{} * TIMED_COUNT]", table_entries_.at(node.operands[0]), node.index));
        } else if (node.is_field) {
            block.define(id, block.expression(node));
        } else {
            block.define(id, is_literal(node) ? real_literal(node.value) : table_entries_.at(id));
        }
    }
    std::string text = block.text();
    for (std::size_t i = 0; i < roots.size(); ++i) {
        text += "    " + fmt::format(fmt::runtime(use), i, block.name(roots[i])) + "\n";
    }
    return text;
}

}  // namespace dapple

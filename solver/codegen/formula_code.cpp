#include "solver/codegen/formula_code.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <optional>

#include <algorithm>
#include <limits>
#include <map>
#include <unordered_set>
#include "solver/plan/device_profile.hpp"
#include "solver/plan/passes/scalars.hpp"

namespace dapple {
namespace {

/// Numbers its variables as it goes, so equal formulas give equal text, and drivers find them in their caches.
class Block {
public:
    Block(const FormulaCode& code, const Graph& graph, bool fuse, const FormulaCode::Overrides& known)
        : code_(code), graph_(graph), fuse_(fuse), known_(known) {}

    void define(NodeId id, const std::string& expression) { names_[id] = variable(expression); }
    [[nodiscard]] const std::string& name(NodeId id) const { return names_.at(id); }
    [[nodiscard]] const std::string& text() const { return text_; }

    std::string expression(const Node& node) {
        switch (node.op) {
            case Op::species: return fmt::format("u[{}]", node.index);
            case Op::coordinate:
                return fmt::format("coordinate(point.{}, {}, context)", axis_name(node.index), node.index);
            case Op::input:
                return fmt::format("context.stored[{} * FIELD_SIZE + place_of(point)]", code_.slot(node.index));
            case Op::scalar: return fmt::format("totals[{}]", node.index);
            case Op::argument: return fmt::format("numbers.s{}", node.index);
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

    const FormulaCode& code_;
    const Graph& graph_;
    bool fuse_;
    const FormulaCode::Overrides& known_;
    std::size_t count_ = 0;
    std::unordered_map<NodeId, std::string> names_;
    std::string text_;
};

/// Terms of a sum that differ only in their uniform parts.
struct LikeTerms {
    NodeId example = 0;
    std::vector<std::vector<NodeId>> columns;  ///< As [uniform part][term].
    std::size_t count = 0;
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

FormulaCode::FormulaCode(const Plan& plan, const FormulaPass& pass)
    : FormulaCode(plan.graph, pass.constants, pass.is_stepping ? plan.timed : ScalarTable{}) {
    fields_ = pass.fields;
}

std::string FormulaCode::slot(std::size_t field) const {
    const auto found = std::ranges::find_if(fields_, [&](Field own) { return own.holds(field); });
    return found == fields_.end() ? std::to_string(field)
                                  : fmt::format("({} + shifts.s{})", field, found - fields_.begin());
}

// All that is known only at the launch goes into one address, from which each load lies a constant away.
std::string FormulaCode::stored_value(std::size_t field, std::string_view near) const {
    const auto found = std::ranges::find_if(fields_, [&](Field own) { return own.holds(field); });
    if (found == fields_.end()) return fmt::format("context.stored[{} * FIELD_SIZE + {}]", field, near);
    return fmt::format("(context.stored + (shifts.s{} * FIELD_SIZE + place))[{} * FIELD_SIZE + ({} - place)]",
                       found - fields_.begin(), field, near);
}

bool FormulaCode::is_computed(const Node& node, const Overrides& known) const {
    return node.is_field && node.op != Op::staged && !known.contains(graph_.id_of(node));
}

std::string FormulaCode::uniform_value(NodeId id) const {
    return is_literal(graph_[id]) && !table_entries_.contains(id) ? real_literal(graph_[id].value)
                                                                  : table_entries_.at(id);
}

std::optional<std::string> FormulaCode::term_statements(NodeId term, std::string_view use, const Overrides& known,
                                                        const std::function<std::string(NodeId)>& uniform_part) const {
    const std::vector<NodeId> nodes = graph_.walk({term}, [&](const Node& node) { return is_computed(node, known); });
    if (nodes.size() > DeviceProfile::largest_looped_term) return std::nullopt;
    Block block(*this, graph_, false, known);
    for (const NodeId id : nodes)
        block.define(id, known.contains(id)    ? known.at(id)
                         : graph_[id].is_field ? block.expression(graph_[id])
                                               : uniform_part(id));
    return fmt::format("{}{} {};\n", block.text(), use, block.name(term));
}

std::string FormulaCode::tabulated(const std::vector<NodeId>& column, std::string& arrays, std::size_t& bytes) const {
    if (std::ranges::count(column, column[0]) == std::ssize(column)) return uniform_value(column[0]);
    const bool has_places = constant_places_.contains(column[0]);
    const bool is_short =
        has_places && leading_constants + constant_places_.size() <= std::numeric_limits<std::uint16_t>::max();
    std::vector<std::string> entries;
    entries.reserve(column.size());
    for (const NodeId id : column)
        entries.push_back(has_places ? std::to_string(constant_places_.at(id)) : real_literal(graph_[id].value));
    const std::string name = fmt::format("column{}", bytes);
    arrays += fmt::format("const {} {}[] = {{{}}};\n",
                          is_short     ? "ushort"
                          : has_places ? "uint"
                                       : "real",
                          name, fmt::join(entries, ", "));
    bytes += column.size() * (is_short ? sizeof(std::uint16_t) : sizeof(double));
    return has_places ? fmt::format("context.constants[{}[term]]", name) : name + "[term]";
}

std::optional<std::string> FormulaCode::looped_sum(const std::vector<std::pair<NodeId, bool>>& terms_and_signs,
                                                   const std::string& name, const Overrides& known) const {
    // The arrays lie in constant memory, of which a program is sure of only 64 KiB.
    constexpr std::size_t most_array_bytes = std::size_t{56} << 10;
    std::map<std::pair<std::string, std::string>, LikeTerms> forms;  // by use and text
    for (const auto& [term, is_subtracted] : terms_and_signs) {
        const std::string use = name + (is_subtracted ? " -=" : " +=");
        std::vector<NodeId> parts;
        const std::optional<std::string> form = term_statements(term, use, known, [&](NodeId id) {
            parts.push_back(id);
            return constant_places_.contains(id) ? "place" : is_literal(graph_[id]) ? "number" : uniform_value(id);
        });
        if (!form) return std::nullopt;
        LikeTerms& like = forms[{use, *form}];
        like.example = term;
        ++like.count;
        like.columns.resize(parts.size());
        for (std::size_t i = 0; i < parts.size(); ++i) like.columns[i].push_back(parts[i]);
        if (forms.size() * DeviceProfile::least_terms_of_a_form > terms_and_signs.size()) return std::nullopt;
    }
    std::string text = fmt::format("real {} = 0;\n", name);
    std::size_t bytes = array_bytes_;
    for (const auto& [form, like] : forms) {
        std::string arrays;
        auto column = like.columns.begin();
        const std::optional<std::string> body = term_statements(
            like.example, form.first, known, [&](NodeId) { return tabulated(*column++, arrays, bytes); });
        text += fmt::format("{{\n{}KEEP_LOOP for (int term = 0; term < {}; ++term) {{\n{}}}\n}}\n", arrays, like.count,
                            body.value_or(""));
    }
    if (bytes > most_array_bytes) return std::nullopt;
    array_bytes_ = bytes;
    return text;
}

std::string FormulaCode::statements(const std::vector<NodeId>& roots, std::string_view use, bool fuse,
                                    const Overrides& known) const {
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
        if (terms.size() < DeviceProfile::shortest_looped_sum) return is_computed(node, named);
        terms.emplace_back(graph_.id_of(*sum), false);
        std::ranges::reverse(terms);
        const std::string name = fmt::format("sum{}", named.size());
        const std::optional<std::string> loop = looped_sum(terms, name, named);
        if (loop) loops += *loop, named[graph_.id_of(node)] = name;
        return !loop;
    };
    Block block(*this, graph_, fuse, named);
    for (const NodeId id : graph_.walk(roots, descends)) {
        const Node& node = graph_[id];
        if (const auto context = named.find(id); context != named.end()) {
            block.define(id, context->second);
        } else if (node.op == Op::staged) {
            block.define(id, fmt::format("(&{})[{} * TIMED_COUNT]", table_entries_.at(node.operands[0]), node.index));
        } else if (node.is_field) {
            block.define(id, block.expression(node));
        } else {
            block.define(id, uniform_value(id));
        }
    }
    std::string text = loops + block.text();
    for (std::size_t i = 0; i < roots.size(); ++i) {
        text += "    " + fmt::format(fmt::runtime(use), i, block.name(roots[i])) + "\n";
    }
    return text;
}

}  // namespace dapple

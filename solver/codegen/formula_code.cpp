#include "solver/codegen/formula_code.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <optional>

#include <algorithm>
#include <map>
#include <unordered_set>
#include "solver/codegen/like_formulas.hpp"
#include "solver/plan/device_profile.hpp"
#include "solver/plan/passes/scalars.hpp"

namespace dapple {
namespace {

/// Straight code, and loops within it. It numbers its variables as it goes, so equal formulas give equal text, and
/// drivers find them in their caches.
class Block {
public:
    /// What the blocks of one list of statements share.
    struct Scope {
        bool fuse;
        std::size_t& array_bytes;
        std::size_t variables = 0;
    };

    Block(const Graph& graph, LeafText text_of, Scope& scope, std::size_t depth = 0)
        : graph_(graph), text_of_(std::move(text_of)), like_(graph, text_of_), scope_(scope), depth_(depth) {}

    [[nodiscard]] const std::string& name(NodeId id) const { return names_.at(id); }
    [[nodiscard]] const std::string& text() const { return text_; }
    void add(std::string_view statements) { text_ += statements; }
    std::string new_name(std::string_view stem) { return fmt::format("{}{}", stem, scope_.variables++); }

    void compute(const std::vector<NodeId>& roots) {
        const auto descends = [&](const Node& node) {
            const NodeId id = graph_.id_of(node);
            return !names_.contains(id) && !text_of_(id) && !is_looped_sum(id) && !is_looped_argmax(id);
        };
        for (const NodeId id : graph_.walk(roots, descends)) {
            if (names_.contains(id)) continue;
            const std::optional<std::string> text = text_of_(id);
            names_[id] = sums_.contains(id)       ? looped_sum(sums_.at(id))
                         : argmaxes_.contains(id) ? looped_argmax(argmaxes_.at(id))
                                                  : variable(text ? *text : expression(graph_[id]));
        }
    }

    /// The places of the formulas, by form.
    std::vector<std::vector<std::size_t>> group(const std::vector<NodeId>& formulas,
                                                const std::vector<bool>& signs = {}) {
        std::map<std::pair<std::size_t, bool>, std::size_t> numbers;
        std::vector<std::vector<std::size_t>> groups;
        for (std::size_t i = 0; i < formulas.size(); ++i) {
            const auto [entry, is_new] =
                numbers.try_emplace({like_.form_of(formulas[i]), !signs.empty() && signs[i]}, groups.size());
            (is_new ? groups.emplace_back() : groups[entry->second]).push_back(i);
        }
        return groups;
    }

    [[nodiscard]] LoopBody body_of(const std::vector<NodeId>& formulas, const std::vector<std::size_t>& places) const {
        std::vector<NodeId> members(places.size());
        std::ranges::transform(places, members.begin(), [&](std::size_t i) { return formulas[i]; });
        return like_.body_of(members, fmt::format("term{}", depth_));
    }

    /// Straight code keeps values in registers, so in a step only what is too long for that becomes a loop. The
    /// arrays of loops lie in constant memory, of which a program is sure of only 64 KiB.
    bool takes_loops(std::span<const LoopBody> bodies) {
        constexpr std::size_t most_array_bytes = std::size_t{56} << 10, most_straight_nodes = 2000;
        std::size_t members = 0, nodes = 0, bytes = scope_.array_bytes;
        for (const LoopBody& body : bodies)
            members += body.count, nodes += body.count * body.graph.size(), bytes += body.array_bytes;
        if (bytes > most_array_bytes ||
            (scope_.fuse && members < 2 * DeviceProfile::shortest_looped_sum && nodes < most_straight_nodes))
            return false;
        scope_.array_bytes = bytes;
        return true;
    }

    /// `use` gives the statement that takes a member's value.
    void loop(LoopBody& body, const std::function<std::string(const std::string&)>& use) {
        for (const auto& [leaf, formula] : body.shared) compute({formula}), body.leaves[leaf] = name(formula);
        const auto text_of = [&](NodeId id) -> std::optional<std::string> {
            if (body.graph[id].op == Op::number) return real_literal(body.graph[id].value);
            const auto found = body.leaves.find(id);
            return found == body.leaves.end() ? std::nullopt : std::optional(found->second);
        };
        Block inner(body.graph, text_of, scope_, depth_ + 1);
        inner.compute({body.value});
        text_ += fmt::format("{{\n{0}KEEP_LOOP for (int {1} = 0; {1} < {2}; ++{1}) {{\n{3}    {4}\n}}\n}}\n",
                             body.arrays, body.counter, body.count, inner.text(), use(inner.name(body.value)));
    }

private:
    struct LoopedSum {
        std::vector<LoopBody> bodies;
        std::vector<bool> are_subtracted;
    };

    bool is_looped_sum(NodeId id) {
        if (sums_.contains(id)) return true;
        std::vector<NodeId> terms;
        std::vector<bool> signs;
        NodeId rest = id;
        for (; (graph_[rest].op == Op::add || graph_[rest].op == Op::subtract) && !text_of_(rest) &&
               !names_.contains(rest) && (rest == id || !sums_.contains(rest)) && partial_sums_.insert(rest).second;
             rest = graph_[rest].operands[0])
            terms.push_back(graph_[rest].operands[1]), signs.push_back(graph_[rest].op == Op::subtract);
        if (terms.size() < DeviceProfile::shortest_looped_sum) return false;
        terms.push_back(rest), signs.push_back(false);
        std::ranges::reverse(terms), std::reverse(signs.begin(), signs.end());
        const auto groups = group(terms, signs);
        if (groups.size() * DeviceProfile::least_terms_of_a_form > terms.size()) return false;
        LoopedSum sum;
        for (const auto& places : groups)
            sum.bodies.push_back(body_of(terms, places)), sum.are_subtracted.push_back(signs[places[0]]);
        if (!takes_loops(sum.bodies)) return false;
        sums_[id] = std::move(sum);
        return true;
    }

    std::string looped_sum(LoopedSum& sum) {
        std::string total = new_name("sum");
        text_ += fmt::format("    real {} = 0;\n", total);
        for (std::size_t i = 0; i < sum.bodies.size(); ++i)
            loop(sum.bodies[i], [&](const std::string& term) {
                return fmt::format("{} {}= {};", total, sum.are_subtracted[i] ? '-' : '+', term);
            });
        return total;
    }

    bool is_looped_argmax(NodeId id) {
        if (argmaxes_.contains(id)) return true;
        const std::vector<NodeId> terms = terms_of_argmax(graph_, id);
        if (terms.size() < DeviceProfile::shortest_looped_sum) return false;
        const auto groups = group(terms);
        if (groups.size() > 1) return false;
        LoopBody body = body_of(terms, groups[0]);
        if (!takes_loops({&body, 1})) return false;
        argmaxes_[id] = std::move(body);
        return true;
    }

    std::string looped_argmax(LoopBody& body) {
        std::string leader = new_name("leader");
        const std::string greatest = new_name("greatest");
        text_ += fmt::format("    real {} = 1, {} = -INFINITY;\n", leader, greatest);
        loop(body, [&](const std::string& term) {
            return fmt::format("{0} = {2} > {1} ? {3} + 1 : {0}, {1} = op_max({1}, {2});", leader, greatest, term,
                               body.counter);
        });
        return leader;
    }

    std::string expression(const Node& node) {
        if (auto shortcut = node.op == Op::pow ? plain_power(node) : fused_sum(node)) return *shortcut;
        std::vector<std::string> operands;
        operands.reserve(node.operands.size());
        for (const NodeId operand : node.operands) operands.push_back(name(operand));
        return fmt::format("op_{}({})", describe(node.op).name, fmt::join(operands, ", "));
    }

    std::string variable(const std::string& expression) {
        std::string name = new_name("v");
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
        if (!scope_.fuse || (node.op != Op::add && node.op != Op::subtract)) return std::nullopt;
        const Node &left = graph_[node.operands[0]], &right = graph_[node.operands[1]];
        const auto is_product = [&](const Node& term) {
            return term.op == Op::multiply && !text_of_(graph_.id_of(term));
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
    LeafText text_of_;
    LikeFormulas like_;
    Scope& scope_;
    std::size_t depth_;  ///< Of loops.
    std::unordered_map<NodeId, std::string> names_;
    std::map<NodeId, LoopedSum> sums_;
    std::map<NodeId, LoopBody> argmaxes_;
    std::unordered_set<NodeId> partial_sums_;  ///< Those that have been looked at as a part of a longer sum.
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

std::optional<std::string> FormulaCode::leaf_text(NodeId id, const Overrides& known) const {
    const Node& node = graph_[id];
    if (const auto found = known.find(id); found != known.end()) return found->second;
    if (!node.is_field)
        return is_literal(node) && !table_entries_.contains(id) ? real_literal(node.value) : table_entries_.at(id);
    switch (node.op) {
        case Op::species: return fmt::format("u[{}]", node.index);
        case Op::coordinate: return fmt::format("coordinate(point.{}, {}, context)", axis_name(node.index), node.index);
        case Op::input: return fmt::format("context.stored[{} * FIELD_SIZE + place_of(point)]", slot(node.index));
        case Op::scalar: return fmt::format("totals[{}]", node.index);
        case Op::argument: return fmt::format("numbers.s{}", node.index);
        case Op::table: return fmt::format("mode_tables[{} * TABLE_SIZE + mode_place]", node.index);
        case Op::staged: return fmt::format("(&{})[{} * TIMED_COUNT]", table_entries_.at(node.operands[0]), node.index);
        case Op::rand:
        case Op::randn: return fmt::format("op_{}(context, {}u, point)", describe(node.op).name, node.index);
        default: return std::nullopt;
    }
}

std::string FormulaCode::statements(const std::vector<NodeId>& roots, std::string_view use, bool fuse,
                                    const Overrides& known) const {
    Block::Scope scope{fuse, array_bytes_};
    Block block(
        graph_, [&](NodeId id) { return leaf_text(id, known); }, scope);
    const auto used = [&](const std::string& place, const std::string& value) {
        return fmt::format(fmt::runtime(use), place, value);
    };
    // The state must not change before all formulas have read it.
    const bool sets_state = use.starts_with("u[");
    std::vector<bool> is_set(roots.size());
    for (std::size_t i = 0; i < roots.size() && sets_state; ++i)
        is_set[i] = graph_[roots[i]].op == Op::species && graph_[roots[i]].index == i;
    std::string uses;
    const bool has_families =
        roots.size() >= DeviceProfile::shortest_looped_sum && use.find("[{}]") != std::string_view::npos;
    for (std::vector<std::size_t>& places :
         has_families ? block.group(roots) : std::vector<std::vector<std::size_t>>{}) {
        std::erase_if(places, [&](std::size_t i) { return is_set[i]; });
        if (places.size() < DeviceProfile::shortest_looped_sum) continue;
        LoopBody body = block.body_of(roots, places);
        const std::string place = body.whole_numbers({places.begin(), places.end()});
        if ((sets_state && place.ends_with(']')) || !block.takes_loops({&body, 1})) continue;
        for (const std::size_t i : places) is_set[i] = true;
        if (!sets_state) {
            block.loop(body, [&](const std::string& value) { return used(place, value); });
            continue;
        }
        const std::string array = block.new_name("family"), held = fmt::format("{}[{}]", array, body.counter);
        block.add(fmt::format("    real {}[{}];\n", array, body.count));
        block.loop(body, [&](const std::string& value) { return fmt::format("{} = {};", held, value); });
        uses += fmt::format("    KEEP_LOOP for (int {0} = 0; {0} < {1}; ++{0}) {2}\n", body.counter, body.count,
                            used(place, held));
    }
    std::vector<NodeId> straight;
    for (std::size_t i = 0; i < roots.size(); ++i) {
        if (!is_set[i]) straight.push_back(roots[i]);
    }
    block.compute(straight);
    for (std::size_t i = 0; i < roots.size(); ++i) {
        if (!is_set[i]) uses += "    " + used(std::to_string(i), block.name(roots[i])) + "\n";
    }
    return block.text() + uses;
}

}  // namespace dapple

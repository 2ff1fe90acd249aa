#include "solver/model/histories.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "solver/formula/calculus.hpp"
#include "solver/model/identity.hpp"
#include "solver/model/limits.hpp"

namespace dapple {
namespace {

bool takes_condition(Op op) { return op <= Op::duration; }

/// A record at the largest stands for one that has met a value that is not finite.
struct Extremes {
    Formula least, largest;

    Extremes(const Problem& problem, Graph& graph)
        : least(zero(graph).number(problem.precision == Precision::float32 ? 1e-30 : 1e-300)),
          largest(least.number(1) / least) {}
    [[nodiscard]] Formula hold(Formula value) const { return value.call(Op::abs).call(Op::less, largest); }
};

Formula is_positive(Formula value) { return value.call(Op::greater, value.number(0)); }

/// A formula that is 0 where a condition switches. None where it does so by a jump, or everywhere at once.
std::optional<Formula> crossing_level(Graph& graph, NodeId condition) {
    const auto is_logical = [](const Node& node) { return node.op >= Op::logical_and && node.op <= Op::logical_not; };
    std::map<NodeId, std::optional<Formula>> levels;
    for (const NodeId id : graph.walk({condition}, is_logical)) {
        const Node node = graph[id];
        std::optional<Formula>& level = levels[id];
        if (node.is_field && node.op >= Op::less && node.op <= Op::greater_equal) {
            const Formula left{&graph, node.operands[0]}, right{&graph, node.operands[1]};
            level = node.op <= Op::less_equal ? right - left : left - right;
        } else if (is_logical(node)) {
            const auto first = levels[node.operands.front()], last = levels[node.operands.back()];
            level = first ? first : last;
            if (first && last)
                level = node.op == Op::logical_not ? -*first
                                                   : first->call(node.op == Op::logical_and ? Op::min : Op::max, *last);
        }
    }
    return levels[condition];
}

bool is_continuous(Graph& graph, const History& history) {
    const std::optional<Formula> level =
        takes_condition(history.op) ? crossing_level(graph, history.argument) : Formula{&graph, history.argument};
    return level && std::ranges::none_of(graph.walk({level->id}),
                                         [&](NodeId id) { return can_jump(graph[id].op) && graph[id].is_field; });
}

class HistoryFormulas {
public:
    HistoryFormulas(const Problem& problem, Graph& graph, const History& history)
        : problem_(problem),
          graph_(graph),
          history_(history),
          extremes_(problem, graph),
          nothing_(zero(graph)),
          argument_{&graph, history.argument},
          elapsed_(Formula{&graph, graph.leaf(Op::time)} - nothing_.number(history.origin)) {}

    [[nodiscard]] Formula value() const {
        const Formula record = stored(history_.record), none = nothing_.number(NAN);
        if (history_.op == Op::duration)
            return record + choose(is_positive(stored(history_.level)), elapsed_, nothing_);
        if (takes_condition(history_.op))
            return choose(
                is_positive(record),
                nothing_.number(history_.origin) + choose(record.call(Op::greater, extremes_.least), record, nothing_),
                none);
        // An automatic step ends with an extrapolation, which the record has not seen.
        const bool takes_present = history_.op != Op::time_integral && !graph_[history_.argument].has_derivative();
        return choose(extremes_.hold(record), takes_present ? extreme(record) : record - stored(history_.carry), none);
    }

    void assign(Formula dt, bool is_start, Assignments& assignments) {
        is_start_ = is_start;
        const Formula before = stored(history_.level.value_or(history_.record)), now = level();
        const auto set = [&](std::optional<std::size_t> species, Formula formula) {
            if (species) assignments.emplace_back(*species, formula.id);
        };
        set(history_.level, now);
        set(history_.middle, dt.is(0) || graph_[dt.id].op == Op::time
                                 ? now
                                 : before + Formula{&graph_, graph_.leaf(Op::time, middle_share)} * (now - before));
        if (takes_condition(history_.op)) return set(history_.record, next_time(before, now, dt));
        const Formula record = stored(history_.record);
        const Formula is_finite = extremes_.hold(argument_).call(Op::logical_and, extremes_.hold(record));
        // The trapezoidal rule, summed with Kahan's compensation.
        const Formula gain = dt * nothing_.number(0.5) * (before + now) - stored(history_.carry), sum = record + gain;
        const Formula next = history_.op == Op::time_integral ? sum : is_start ? argument_ : extreme(record);
        set(history_.record, choose(is_finite, next, extremes_.largest));
        set(history_.carry, choose(is_finite, (sum - record) - gain, nothing_));
    }

private:
    [[nodiscard]] Formula stored(std::optional<std::size_t> species) const {
        return species && !is_start_ ? Formula{&graph_, problem_.species[*species].value} : nothing_;
    }

    [[nodiscard]] Formula extreme(Formula record) const {
        return record.call(history_.op == Op::time_maximum ? Op::max : Op::min, argument_);
    }

    [[nodiscard]] Formula level() const {
        if (!takes_condition(history_.op)) return choose(extremes_.hold(argument_), argument_, nothing_);
        const Formula exact = crossing_level(graph_, history_.argument).value_or(nothing_.number(1));
        const Formula size = choose(extremes_.hold(exact), exact.call(Op::abs), extremes_.largest);
        return choose(argument_, size.call(Op::max, extremes_.least), -size);
    }

    [[nodiscard]] Formula next_time(Formula before, Formula now, Formula dt) const {
        const Formula record = stored(history_.record), was_true = is_positive(before), is_true = is_positive(now);
        const Formula crossing = elapsed_ - dt * (now / (now - before)),
                      stamp = crossing.call(Op::max, extremes_.least);
        if (history_.op == Op::first_time)
            return choose(is_positive(record), record, choose(is_true, stamp, history_.level ? nothing_ : now));
        if (history_.op == Op::last_time) return choose(is_true.call(Op::greater, was_true), stamp, record);
        return choose(is_true.call(Op::equal, was_true), record, record + choose(is_true, -crossing, crossing));
    }

    const Problem& problem_;
    Graph& graph_;
    const History& history_;
    Extremes extremes_;
    Formula nothing_, argument_, elapsed_;
    bool is_start_ = false;
};

Assignments assign_histories(const Problem& problem, Formula dt, bool is_start) {
    Assignments assignments;
    for (const History& history : problem.histories)
        HistoryFormulas(problem, *dt.graph, history).assign(dt, is_start, assignments);
    return assignments;
}

}  // namespace

NodeId add_history(Problem& problem, NodeId written, NodeId argument) {
    Graph& graph = problem.graph;
    auto known = std::ranges::find(problem.histories, written, &History::written);
    if (known == problem.histories.end()) {
        if (problem.histories.size() == limits::histories)
            throw TermError(written, fmt::format("over the limit of {} histories", limits::histories));
        History history{graph[written].op, written, argument, problem.clock.start};
        // Checkpoints know them by these names, which no species of a model can have.
        const std::string name =
            fmt::format(".{}-{:016x}-", describe(history.op).name, structure_hash(problem, {written}));
        const auto add = [&](const char* part) {
            Species& species = problem.species.emplace_back();
            species.name = name + part;
            species.value = graph.leaf(Op::species, static_cast<std::uint32_t>(problem.species.size() - 1));
            species.initial = species.rate = species.linear = species.remainder = species.noise =
                species.conserved_noise = species.cutoff = graph.number(0);
            return problem.species.size() - 1;
        };
        const bool is_controlled = problem.step_control == StepControl::adaptive && is_continuous(graph, history);
        history.record = add("record");
        if (is_controlled || (history.op > Op::first_time && history.op < Op::time_maximum))
            history.level = add("level");
        if (history.op == Op::time_integral && problem.precision == Precision::float32) history.carry = add("carry");
        if (is_controlled) history.middle = add("middle");
        known = problem.histories.insert(known, history);
    }
    return graph.apply(Op::recorded, {HistoryFormulas(problem, graph, *known).value().id});
}

NodeId watched_formula(Graph& graph, const History& history) {
    const std::optional<Formula> level =
        takes_condition(history.op) ? crossing_level(graph, history.argument) : std::nullopt;
    return level ? level->id : history.argument;
}

Assignments start_histories(const Problem& problem, Graph& graph) {
    return assign_histories(problem, zero(graph), true);
}

Assignments update_histories(const Problem& problem, Formula dt) { return assign_histories(problem, dt, false); }

}  // namespace dapple

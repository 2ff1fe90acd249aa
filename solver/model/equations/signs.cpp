#include "solver/model/equations/signs.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "solver/formula/algebra.hpp"
#include "solver/formula/interval.hpp"
#include "solver/formula/time_series.hpp"

namespace dapple {
namespace {

constexpr Interval nonnegative{0, INFINITY};

/// Bounds on formulas at any place and time, from what is assumed of each species.
class FormulaBounds {
public:
    FormulaBounds(const Problem& problem, std::vector<Interval> species)
        : problem_(problem), species_(std::move(species)) {
        for (std::size_t axis = 0; axis < 3; ++axis)
            position_.at(axis) = {problem.box().origin.at(axis),
                                  problem.box().origin.at(axis) + problem.box().size.at(axis)};
    }

    Interval operator()(NodeId root) {
        const Graph& graph = problem_.graph;
        const auto is_open = [&](const Node& node) {
            return !node.is_constant() && !known_.contains(graph.id_of(node));
        };
        for (const NodeId id : graph.walk({root}, is_open)) {
            if (!known_.contains(id)) known_[id] = of_node(graph[id]);
        }
        return known_.at(root);
    }

    /// Bounds overstate, so those that fail are tried again on halves of the grid.
    bool is_nonnegative(NodeId formula) {
        constexpr std::size_t most_nodes = 400'000;
        const Grid& grid = problem_.box();
        const std::size_t nodes = problem_.graph.walk({formula}).size();
        std::vector<Box> waiting{{{}, grid.points}};
        for (std::size_t work = 0; !waiting.empty(); work += nodes) {
            Box box = waiting.back();
            waiting.pop_back();
            known_.clear();
            for (std::size_t axis = 0; axis < 3; ++axis) {
                const auto at = [&](std::size_t j) {
                    return grid.first_point(axis) + grid.spacing(axis) * static_cast<double>(j);
                };
                position_.at(axis) = {at(box.first.at(axis)), at(box.first.at(axis) + box.extent.at(axis) - 1)};
            }
            if ((*this)(formula).low >= 0) continue;
            if (volume(box.extent) == 1 || work > most_nodes || (problem_.graph[formula].uses & uses_position) == 0)
                return false;
            const auto axis = static_cast<std::size_t>(std::ranges::max_element(box.extent) - box.extent.begin());
            Box& lower = waiting.emplace_back(box);
            lower.extent.at(axis) /= 2;
            box.first.at(axis) += lower.extent.at(axis);
            box.extent.at(axis) -= lower.extent.at(axis);
            waiting.push_back(box);
        }
        return true;
    }

private:
    [[nodiscard]] Interval of_node(const Node& node) const {
        if (node.is_constant()) return Interval::of(node.value);
        IntervalArguments x;
        for (std::size_t i = 0; i < node.operands.size(); ++i) x.at(i) = known_.at(node.operands[i]);
        switch (node.op) {
            case Op::species: return species_[node.index];
            case Op::input: return problem_.inputs[node.index].range;
            case Op::series: return problem_.graph.series_of(node).range();
            case Op::coordinate: return position_.at(node.index);
            case Op::time: return {problem_.clock.start, INFINITY};
            case Op::rand:
            case Op::randn: return bound_random(node.op);
            default: return describe(node.op).apply != nullptr ? bound_operation(node.op, x) : Interval{};
        }
    }

    const Problem& problem_;
    std::vector<Interval> species_;
    std::array<Interval, 3> position_;
    std::unordered_map<NodeId, Interval> known_;
};

std::vector<Interval> known_signs(const Problem& problem) {
    std::vector<Interval> signs;
    for (const Species& species : problem.species) signs.push_back(species.is_nonnegative ? nonnegative : Interval{});
    return signs;
}

/// The maximum principle: bounds on a rate at a point where its species touches 0 from above. There the species has no
/// slope and curves upwards, and so does any product of it with something positive.
class TouchingPoint {
public:
    TouchingPoint(const Problem& problem, std::size_t species)
        : graph_(problem.graph),
          anywhere_(problem, known_signs(problem)),
          here_(problem, with_zero(problem, species)) {}

    Interval value(NodeId root) {
        const auto is_open = [](const Node& node) { return (node.uses & (uses_derivative | uses_reduction)) != 0; };
        for (const NodeId id : graph_.walk({root}, is_open))
            values_[id] = is_open(graph_[id]) ? of_operation(graph_[id]) : here_(id);
        return values_.at(root);
    }

private:
    static std::vector<Interval> with_zero(const Problem& problem, std::size_t species) {
        std::vector<Interval> signs = known_signs(problem);
        signs[species] = Interval::of(0);
        return signs;
    }

    /// The second derivative along any axis has the sign of a formula that touches 0.
    Interval curvature(NodeId id) { return values_.at(id).is_zero() ? anywhere_(id) * nonnegative : Interval{}; }

    /// Of a flux along an axis: a sum of terms that vanish here, each times anything.
    Interval slope(NodeId root, std::uint32_t axis) {
        std::unordered_map<NodeId, Interval> slopes;
        const auto is_open = [](const Node& node) { return node.has_derivative() && !is_operator(node.op); };
        for (const NodeId id : graph_.walk({root}, is_open)) {
            const Node& node = graph_[id];
            Interval& own = slopes[id];
            if (!node.is_field || (!node.has_derivative() && values_.at(id).is_zero())) own = Interval::of(0);
            if (node.op == Op::derivative && node.index == axis) own = curvature(node.argument());
            if (!is_open(node)) continue;
            const NodeId a = node.operands.front(), b = node.operands.back();
            if (node.op == Op::negate) own = -slopes.at(a);
            if (node.op == Op::add || node.op == Op::subtract)
                own = bound_operation(node.op, {slopes.at(a), slopes.at(b)});
            if (node.op == Op::multiply) own = slopes.at(a) * values_.at(b) + values_.at(a) * slopes.at(b);
            if (node.op == Op::divide) own = (slopes.at(a) - values_.at(id) * slopes.at(b)) / values_.at(b);
        }
        return slopes.at(root);
    }

    Interval of_operation(const Node& node) {
        if (node.op == Op::derivative) return slope(node.argument(), node.index % 4);
        if (node.op == Op::lap) return curvature(node.argument());
        if (node.op == Op::fraclap)
            return Interval{0, 1}.holds(graph_[node.operands[1]].value) ? -curvature(node.argument()) : Interval{};
        if (node.op == Op::convolve) {
            const Interval kernel =
                IntervalEvaluator(graph_, {node.operands[0]}).evaluate([](NodeId) { return Interval{}; })[0];
            return kernel * anywhere_(node.argument()) * nonnegative;
        }
        if (is_reduction(node.op)) return anywhere_(node.argument()) * nonnegative;
        IntervalArguments x;
        for (std::size_t i = 0; i < node.operands.size(); ++i) x.at(i) = values_.at(node.operands[i]);
        return bound_operation(node.op, x);
    }

    const Graph& graph_;
    FormulaBounds anywhere_, here_;
    std::unordered_map<NodeId, Interval> values_;
};

bool stays_nonnegative(const Problem& problem, std::size_t index, NodeId rate) {
    const Species& species = problem.species[index];
    TouchingPoint touching(problem, index);
    if (touching.value(rate).low < 0 || !touching.value(species.noise).is_zero() ||
        !touching.value(species.conserved_noise).is_zero())
        return false;
    for (const BoundaryCondition& wall : species.walls()) {
        if (wall.kind == BoundaryCondition::Kind::influx && touching.value(wall.value).low < 0) return false;
    }
    for (const Event& event : problem.events) {
        for (const auto& [target, formula] : event.new_values) {
            if (target == index && !FormulaBounds(problem, known_signs(problem)).is_nonnegative(formula)) return false;
        }
    }
    return true;
}

/// All that start non-negative are assumed to stay so, and those that then might not are dropped.
void find_nonnegative_species(Problem& problem, const std::vector<NodeId>& rates) {
    for (Species& species : std::span(problem.species).first(rates.size())) {
        species.is_nonnegative = !species.is_algebraic && !problem.numerics.is_signed(species.name) &&
                                 FormulaBounds(problem, known_signs(problem)).is_nonnegative(species.initial);
        for (const BoundaryCondition& wall : species.walls())
            species.is_nonnegative =
                species.is_nonnegative &&
                (!wall.is_fixed() || FormulaBounds(problem, known_signs(problem))(wall.value).low >= 0);
    }
    for (bool has_dropped = true; std::exchange(has_dropped, false);) {
        for (std::size_t s = 0; s < rates.size(); ++s) {
            if (!problem.species[s].is_nonnegative || stays_nonnegative(problem, s, rates[s])) continue;
            problem.species[s].is_nonnegative = false;
            has_dropped = true;
        }
    }
}

/// The operand that an operation cannot take at every sign.
struct Restriction {
    std::size_t operand;
    bool excludes_zero;
};

std::optional<Restriction> restriction_of(const Graph& graph, const Node& node) {
    if (node.op == Op::divide) return Restriction{1, true};
    if (node.op == Op::log || node.op == Op::log10) return Restriction{0, true};
    if (node.op == Op::sqrt || node.op == Op::log1p) return Restriction{0, false};
    if (node.op != Op::pow) return std::nullopt;
    const Node& exponent = graph[node.operands[1]];
    if (exponent.is_constant() && exponent.value >= 0 && exponent.value == std::floor(exponent.value))
        return std::nullopt;
    return Restriction{0, exponent.is_constant() && exponent.value < 0};
}

/// A ripple below 0 counts as 0, or as its magnitude where 0 would divide.
class Guard {
public:
    explicit Guard(Problem& problem)
        : problem_(problem),
          graph_(problem.graph),
          any_sign_(problem, std::vector<Interval>(problem.species.size())),
          known_sign_(problem, known_signs(problem)),
          all_zero_(problem, std::vector(problem.species.size(), Interval::of(0))) {}

    void operator()(NodeId& root) {
        const auto is_open = [&](const Node& node) {
            return (node.uses & uses_species) != 0 && !guarded_.contains(graph_.id_of(node));
        };
        for (const NodeId id : graph_.walk({root}, is_open)) {
            if (guarded_.contains(id)) continue;
            const NodeId result = is_open(graph_[id]) && !graph_[id].operands.empty() ? guard_operation(id) : id;
            guarded_[id] = result;
        }
        root = guarded_.at(root);
    }

    [[nodiscard]] NodeId guarded(NodeId id) const { return guarded_.contains(id) ? guarded_.at(id) : id; }

private:
    NodeId guard_operation(NodeId id) {
        const Node node = graph_[id];
        std::vector<NodeId> operands = node.operands;
        for (NodeId& operand : operands) operand = guarded_.at(operand);
        if (const auto restriction = restriction_of(graph_, node)) {
            const NodeId written = node.operands[restriction->operand];
            NodeId& operand = operands[restriction->operand];
            if (any_sign_(written).low < 0)
                operand = without_signs(operand, restriction->excludes_zero && known_sign_(written).holds(0));
        }
        for (std::size_t i = 0; node.op == Op::multiply && i < 2; ++i) {
            if (is_outweighed_logarithm(node.operands[i], node.operands[1 - i]))
                operands[i] = finite_logarithm(operands[i]);
        }
        return graph_.apply(node.op, operands, node.index);
    }

    /// As in u*log(u), which tends to 0.
    bool is_outweighed_logarithm(NodeId logarithm, NodeId factor) {
        if (graph_[logarithm].op != Op::log && graph_[logarithm].op != Op::log10) return false;
        const std::vector<NodeId> in_factor = graph_.walk({factor});
        const auto is_shared = [&](NodeId id) {
            return graph_[id].op != Op::species ||
                   (is_guarded_species(graph_[id]) && std::ranges::count(in_factor, id) > 0);
        };
        return (graph_[logarithm].uses & uses_species) != 0 && all_zero_(factor).is_zero() &&
               !all_zero_(logarithm).is_finite() && std::ranges::all_of(graph_.walk({logarithm}), is_shared);
    }

    NodeId finite_logarithm(NodeId logarithm) {
        const bool is_single = problem_.precision == Precision::float32;
        const Formula least =
            zero(graph_).number(is_single ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min());
        const Node node = graph_[logarithm];
        const Formula most = least.number(1) / least;
        return most.call(Op::min, least.call(Op::max, {&graph_, node.operands[0]})).call(node.op).id;
    }

    [[nodiscard]] bool is_guarded_species(const Node& node) const {
        return node.op == Op::species && problem_.species[node.index].is_nonnegative;
    }

    NodeId without_signs(NodeId formula, bool reflects) {
        const auto is_guard = [&](const Node& node) {
            const bool clips = node.op == Op::max && graph_[node.operands[0]].is_number(0);
            return (clips || node.op == Op::abs) && is_guarded_species(graph_[node.operands.back()]);
        };
        const auto is_atom = [&](const Node& node) {
            return (node.uses & uses_species) == 0 || describe(node.op).apply == nullptr || is_guard(node);
        };
        const auto replace = [&](NodeId id) {
            const Formula species{&graph_, is_guard(graph_[id]) ? graph_[id].operands.back() : id};
            if (!is_guarded_species(graph_[species.id]) || graph_[id].op == Op::abs) return id;
            return (reflects ? species.call(Op::abs) : species.number(0).call(Op::max, species)).id;
        };
        return rewrite(graph_, formula, is_atom, replace, reflects ? reflected_ : clipped_);
    }

    const Problem& problem_;
    Graph& graph_;
    FormulaBounds any_sign_, known_sign_, all_zero_;
    NodeMap guarded_, clipped_, reflected_;
};

}  // namespace

std::vector<bool> nonnegative_species(Problem& problem, const std::vector<NodeId>& rates) {
    find_nonnegative_species(problem, rates);
    std::vector<bool> found;
    for (Species& species : problem.species) found.push_back(std::exchange(species.is_nonnegative, false));
    return found;
}

bool falls_below_zero(const Bounds& values) {
    constexpr double ripples = 0.2, negligible = 1e-6;
    return values.low < -ripples * values.high && values.magnitude() >= negligible;
}

bool is_undefined_at(const Problem& problem, std::size_t species, double value) {
    const Graph& graph = problem.graph;
    std::vector<Interval> values(problem.species.size(), nonnegative);
    values[species] = Interval::of(value);
    FormulaBounds bounds(problem, std::move(values));
    std::vector<NodeId> roots;
    for (const Species& own : problem.own_species()) roots.push_back(own.written_rate);
    return std::ranges::any_of(graph.walk(roots), [&](NodeId id) {
        const std::optional<Restriction> restriction = restriction_of(graph, graph[id]);
        const bool is_whole_power = graph[id].op == Op::pow && graph[graph[id].operands[1]].is_constant() &&
                                    std::fmod(graph[graph[id].operands[1]].value, 1) == 0;
        return restriction && graph[id].op != Op::divide && !is_whole_power &&
               bounds(graph[id].operands[0]).high < (graph[id].op == Op::log1p ? -1 : 0);
    });
}

// A series undershoots by about as much as its shortest waves hold, and steps by about their tolerance.
bool is_meant_negative(const Problem& problem, std::size_t species, const StateSample& state, const Bounds& values) {
    constexpr double step_errors = 1e-3, ripples = 4;
    const double excused = std::max(step_errors * values.high, ripples * state.ripple(state.species(species)));
    return (values.low < -excused || falls_below_zero(values)) && !is_undefined_at(problem, species, values.low);
}

void guard_nonnegative_species(Problem& problem, const std::vector<NodeId>& rates) {
    std::vector<NodeId*> formulas;
    for (Species& species : problem.species) {
        formulas.insert(formulas.end(), {&species.remainder, &species.noise, &species.conserved_noise});
        if (species.edge.has_value()) formulas.push_back(&species.edge.value);
        for (MembraneCondition& own : species.membranes) formulas.push_back(&own.condition.value);
        for (AxisBoundary& ends : species.boundary) {
            for (BoundaryCondition& end : ends) {
                if (end.has_value()) formulas.push_back(&end.value);
            }
        }
    }
    for (Event& event : problem.events) {
        for (auto& new_value : event.new_values) formulas.push_back(&new_value.second);
    }
    for (auto* outputs : {&problem.output_fields, &problem.diagnostics, &problem.spectra}) {
        for (NamedFormula& output : *outputs) formulas.push_back(&output.formula);
    }

    for (History& history : problem.histories) formulas.push_back(&history.argument);
    for (NodeId& level : problem.tips) formulas.push_back(&level);
    if (problem.stop_condition) formulas.push_back(&*problem.stop_condition);

    std::vector<NodeId> roots;
    roots.reserve(formulas.size());
    for (const NodeId* formula : formulas) roots.push_back(*formula);
    const Graph& graph = problem.graph;
    const auto needs_sign = [&](NodeId id) {
        const std::optional<Restriction> restriction = restriction_of(graph, graph[id]);
        return restriction && (graph[graph[id].operands[restriction->operand]].uses & uses_species) != 0;
    };
    // Finite differences limit the drift of such species.
    if (problem.numerics.method != Method::finite_difference && std::ranges::none_of(graph.walk(roots), needs_sign))
        return;

    find_nonnegative_species(problem, rates);
    Guard guard(problem);
    for (NodeId* formula : formulas) guard(*formula);
    for (StiffTerm& term : problem.stiff_terms) guard(term.coefficient);
    for (NamedFormula& definition : problem.definitions) definition.formula = guard.guarded(definition.formula);
}

}  // namespace dapple

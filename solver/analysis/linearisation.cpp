#include "solver/analysis/linearisation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>
#include <set>

#include "solver/formula/calculus.hpp"

namespace dapple {
namespace {

/// Drops products with a constant that is 0, so that a parameter can switch a forcing off.
NodeId without_idle_terms(Graph& graph, NodeId formula) {
    const auto is_idle = [&](const Node& node) {
        const auto is_zero = [&](NodeId id) { return graph[id].is_zero(); };
        return node.op == Op::multiply && std::any_of(node.operands.begin(), node.operands.end(), is_zero);
    };
    for (;;) {
        NodeMap done;
        const NodeId simpler = rewrite(
            graph, formula, is_idle, [&](NodeId) { return graph.number(0); }, done);
        if (simpler == formula) return formula;
        formula = simpler;
    }
}

/// The nodes of a rate, operands first, less the kernels of convolutions.
void list_nodes(const Graph& graph, NodeId root, std::vector<NodeId>& nodes) {
    for (const NodeId id : graph.walk({root}, [](const Node& node) { return node.op != Op::convolve; })) {
        if (graph[id].op == Op::convolve) list_nodes(graph, graph[id].argument(), nodes);
        nodes.push_back(id);
    }
}

/// A formula that passes through 0 where the operation is not smooth.
std::optional<Formula> gap_of(Graph& graph, const Node& node) {
    if (node.operands.empty()) return std::nullopt;
    const Formula a{&graph, node.operands.front()}, b{&graph, node.operands.back()}, pi = a.number(std::numbers::pi);
    if (node.op >= Op::less && node.op <= Op::not_equal) return a - b;
    switch (node.op) {
        case Op::min:
        case Op::max: return a - b;
        case Op::abs:
        case Op::heaviside:
        case Op::sign: return a;
        case Op::floor: return (pi * a).call(Op::sin);
        case Op::mod: return (pi * a / b).call(Op::sin);
        case Op::hypot: return a.call(Op::hypot, b);
        case Op::choose: return can_jump(graph[a.id].op) ? std::nullopt : std::optional(a);
        default: return std::nullopt;
    }
}

}  // namespace

Linearisation::Linearisation(const Problem& problem) : problem_(problem), evaluator_(problem.graph, {}) {
    Graph& graph = problem_.graph;
    for (const Species& species : problem_.species) {
        if (species.bases() != even_bases(problem_.grid)) {
            throw InputError(
                fmt::format("species.{}.fixed: stability cannot treat a fixed wall, beside which no state stays "
                            "uniform; remove the "
                            "key to analyse the medium far from it",
                            species.name));
        }
        const NodeId rate = without_idle_terms(graph, species.rate);
        std::vector<NodeId> nodes;
        list_nodes(graph, rate, nodes);
        for (const NodeId id : nodes) {
            const Op op = graph[id].op;
            if (op == Op::coordinate || op == Op::time || op == Op::input) {
                throw InputError(fmt::format(
                    "species.{}.rate: stability cannot treat {}'{}', since it needs rates that are the same at all "
                    "places and times; put a constant there, with --set",
                    species.name, op == Op::input ? "the input " : "an explicit ", problem_.print(id)));
            }
            if (graph[id].is_constant()) largest_constant_ = std::max(largest_constant_, std::abs(graph[id].value));
            if (!graph[id].is_constant() || id == rate) add_term(id);
        }
        rate_terms_.push_back(term_of_.at(rate));
    }
    evaluator_ = Evaluator(graph, watched_);
}

void Linearisation::add_term(NodeId id) {
    if (term_of_.contains(id)) return;
    Graph& graph = problem_.graph;
    const Node node = graph[id];
    if (node.op == Op::convolve) kernels_.try_emplace(node.operands[0], graph, problem_.grid, node.operands[0]);
    Term term{id, watch(id), {}, {}, {}};
    if (is_operator(node.op)) {
        if (!graph[node.argument()].is_constant())
            term.operands.push_back({term_of_.at(node.argument()), watch(graph.number(1))});
        if (node.op == Op::derivative && !holds_constants(OperatorCode::unpack(node.index).basis()))
            term.flux = watch(node.argument());
    } else if ((node.uses & uses_species) != 0) {
        for (const NodeId operand : std::set(node.operands.begin(), node.operands.end())) {
            if ((graph[operand].uses & uses_species) == 0) continue;
            const Formula slope = differentiate(
                graph, id, [&](NodeId other) { return other != id; },
                [&](NodeId other) { return zero(graph).number(other == operand ? 1 : 0); });
            if (!slope.is(0)) term.operands.push_back({term_of_.at(operand), watch(slope.id)});
        }
        if (const auto gap = gap_of(graph, node); gap && (graph[gap->id].uses & uses_species) != 0)
            term.gap = watch(gap->id);
    }
    term_of_[id] = terms_.size();
    terms_.push_back(std::move(term));
}

std::size_t Linearisation::watch(NodeId formula) {
    watched_.push_back(on_uniform_state(formula));
    return watched_.size() - 1;
}

NodeId Linearisation::on_uniform_state(NodeId formula) {
    Graph& graph = problem_.graph;
    const auto scaled = [&](NodeId id) {
        const Node node = graph[id];
        const Formula factor = zero(graph).number(symbol(node, {}).real());
        return (factor * Formula{&graph, on_uniform_state(node.argument())}).id;
    };
    return rewrite(
        graph, formula, [](const Node& node) { return is_operator(node.op); }, scaled, uniform_);
}

std::complex<double> Linearisation::symbol(const Node& node, const Wavevector& k) const {
    const double square = k[0] * k[0] + k[1] * k[1] + k[2] * k[2];
    switch (node.op) {
        case Op::derivative: return {0, k.at(OperatorCode::unpack(node.index).axis)};
        case Op::lap: return -square;
        case Op::average: return square == 0 ? 1 : 0;
        case Op::convolve: return kernels_.at(node.operands[0])(k);
        default: break;
    }
    const double power = problem_.graph[node.operands[1]].value;
    return square == 0 && power < 0 ? 0 : std::pow(square, power);
}

void Linearisation::move_to(const Eigen::VectorXd& state) {
    state_ = state;
    values_ = evaluator_.evaluate([&](NodeId species) { return state_[problem_.graph[species].index]; });
}

Eigen::VectorXd Linearisation::rates() const {
    return Eigen::VectorXd::NullaryExpr(
        state_.size(), [&](Eigen::Index s) { return values_[terms_[rate_terms_[std::size_t(s)]].value]; });
}

Eigen::VectorXd Linearisation::rounding() const {
    std::vector<double> bounds;
    bounds.reserve(terms_.size());
    for (const Term& term : terms_) {
        const Node& node = problem_.graph[term.node];
        const double gain = node.op == Op::convolve ? kernels_.at(node.operands[0]).bound()
                            : is_operator(node.op)  ? std::abs(symbol(node, {}))
                                                    : 1;
        double bound = std::abs(values_[term.value]);
        for (const auto& [operand, slope] : term.operands) {
            const double inherited = gain * std::abs(values_[slope]) * bounds[operand];
            if (std::isfinite(inherited)) bound += inherited;
        }
        bounds.push_back(bound);
    }
    return Eigen::VectorXd::NullaryExpr(state_.size(),
                                        [&](Eigen::Index s) { return bounds[rate_terms_[std::size_t(s)]]; });
}

Linearisation::Response Linearisation::response(const Wavevector& k) const {
    const Graph& graph = problem_.graph;
    const Eigen::Index count = state_.size(), length = std::ssize(terms_);
    // A column for each term: its change, for a unit wave in each species.
    Eigen::MatrixXcd changes = Eigen::MatrixXcd::Zero(count, length);
    Eigen::MatrixXd sizes = Eigen::MatrixXd::Zero(count, length);
    for (Eigen::Index i = 0; i < length; ++i) {
        const Term& term = terms_[std::size_t(i)];
        const Node& node = graph[term.node];
        if (node.op == Op::species) changes(node.index, i) = sizes(node.index, i) = 1;
        // No uniform change moves a formula of derivatives, whatever its slope.
        if (k == Wavevector{} && graph[watched_[term.value]].is_constant()) continue;
        for (const auto& [operand, slope] : term.operands) {
            const std::complex<double> factor = is_operator(node.op) ? symbol(node, k) : values_[slope];
            if (factor == 0.0 && (node.op == Op::choose || is_operator(node.op))) continue;
            changes.col(i) += factor * changes.col(Eigen::Index(operand));
            sizes.col(i) += (node.op == Op::convolve ? kernels_.at(node.operands[0]).bound() : std::abs(factor)) *
                            sizes.col(Eigen::Index(operand));
        }
    }
    return {changes(Eigen::all, rate_terms_).transpose(), sizes(Eigen::all, rate_terms_).transpose()};
}

double Linearisation::accuracy() const {
    double worst = 1e-10;
    for (const auto& kernel : kernels_) worst = std::max(worst, kernel.second.accuracy());
    return worst;
}

Eigen::MatrixXd Linearisation::slowest_rates() const {
    Eigen::MatrixXd least = Eigen::MatrixXd::Constant(state_.size(), std::ssize(terms_), INFINITY);
    for (Eigen::Index i = 0; i < least.cols(); ++i) {
        const Term& term = terms_[std::size_t(i)];
        const Node& node = problem_.graph[term.node];
        if (node.op == Op::species) least(node.index, i) = 1;
        for (const auto& [operand, slope] : term.operands) {
            const double factor = is_operator(node.op) ? std::abs(symbol(node, {})) : std::abs(values_[slope]);
            if (factor > 0) least.col(i) = least.col(i).cwiseMin(factor * least.col(Eigen::Index(operand)));
        }
    }
    return least(Eigen::all, rate_terms_).transpose();
}

bool Linearisation::matters(std::size_t term) const {
    // An infinite slope can outweigh a factor of 0, but not the branch that if() leaves out.
    const bool is_bounded =
        std::ranges::all_of(terms_[term].operands, [&](const auto& own) { return std::isfinite(values_[own.slope]); });
    std::vector<bool> is_reached(terms_.size());
    is_reached[term] = true;
    for (std::size_t i = term; i < terms_.size(); ++i) {
        for (const auto& [operand, slope] : terms_[i].operands) {
            const bool passes = values_[slope] != 0 || (!is_bounded && problem_.graph[terms_[i].node].op != Op::choose);
            if (is_reached[operand] && passes) is_reached[i] = true;
        }
    }
    return std::ranges::any_of(rate_terms_, [&](std::size_t rate) { return is_reached[rate]; });
}

bool Linearisation::changes_sign_nearby(std::size_t value) {
    constexpr double nearby = 1e-9;
    const Eigen::VectorXd centre = state_;
    const double own = values_[value];
    bool changes = own == 0;
    for (Eigen::Index i = 0; i < 2 * centre.size() && !changes; ++i) {
        Eigen::VectorXd moved = centre;
        moved[i / 2] *= i % 2 == 0 ? 1 + nearby : 1 - nearby;
        move_to(moved);
        changes = (values_[value] < 0) != (own < 0);
    }
    move_to(centre);
    return changes;
}

std::optional<std::string> Linearisation::find_obstacle() {
    for (std::size_t i = 0; i < terms_.size(); ++i) {
        const Term& term = terms_[i];
        const auto named = [&](const char* cause) { return fmt::format("{} {}", problem_.print(term.node), cause); };
        if (term.flux && !changes_sign_nearby(*term.flux))
            return named("carries a flux against a wall, so the state does not stay uniform");
        if (term.gap && changes_sign_nearby(*term.gap)) {
            if (can_jump(problem_.graph[term.node].op)) return named("jumps at this state");
            if (matters(i)) return named("has a corner at this state");
        }
        const auto is_steep = [&](const Term::Operand& operand) { return !std::isfinite(values_[operand.slope]); };
        if (std::ranges::any_of(term.operands, is_steep) && matters(i))
            return named("has no finite slope at this state");
    }
    return std::nullopt;
}

}  // namespace dapple

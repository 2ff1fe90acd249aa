#include "solver/formula/variation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "solver/formula/calculus.hpp"

namespace dapple {
namespace {

/// The change of the integral is that of the integral of weight*node, summed over some nodes. Each step moves the
/// weight of the outermost node to the nodes inside it, until only the species is left.
class Variation {
public:
    Variation(Graph& graph, NodeId species, std::size_t dimensions, bool is_radial)
        : graph_(graph), species_(species), dimensions_(dimensions), is_radial_(is_radial) {}

    Formula of(NodeId density) {
        for (const NodeId id : graph_.walk({density})) {
            if (graph_[id].op == Op::add) written_sums_.insert(graph_[id].operands);
            if (id == species_ || std::ranges::any_of(graph_[id].operands, [&](NodeId o) { return varies(o); }))
                varying_.insert(id);
        }
        if (!varies(density)) return zero(graph_);
        add(density, zero(graph_).number(1));
        for (;;) {
            const auto outermost = pending_.extract(std::prev(pending_.end()));
            const Formula weight = outermost.mapped().weight - divergence(outermost.mapped().flux);
            if (outermost.key() == species_) return weight;
            is_pointwise(outermost.key()) ? apply_chain_rule(outermost.key(), weight)
                                          : apply_adjoint(outermost.key(), weight);
        }
    }

private:
    /// The weights of a node, and of its derivative along each axis.
    struct Weights {
        Formula weight;
        std::array<Formula, 3> flux;
    };

    [[nodiscard]] bool varies(NodeId id) const { return varying_.contains(id); }
    [[nodiscard]] bool is_pointwise(NodeId id) const { return describe(graph_[id].op).apply != nullptr; }

    Weights& weights_of(NodeId id) {
        const Formula none = zero(graph_);
        return pending_.try_emplace(id, Weights{none, {none, none, none}}).first->second;
    }

    void add(NodeId id, Formula weight) { weights_of(id).weight = weights_of(id).weight + weight; }

    Formula derivative(Formula field, std::uint32_t index) {
        if (field.is(0) || (!graph_[field.id].is_field && index != radial_divergence)) return field.number(0);
        return {&graph_, graph_.apply(Op::derivative, {field.id}, index)};
    }

    void apply_chain_rule(NodeId root, Formula weight) {
        const auto is_known = [&](NodeId id) { return !varies(id) || !is_pointwise(id); };
        std::set<std::vector<NodeId>> squared_radii;  // by the operands of each sum
        std::vector<NodeId> atoms;
        for (const NodeId id : graph_.walk({root}, [&](const Node& node) { return !is_known(graph_.id_of(node)); })) {
            if (varies(id) && !is_pointwise(id)) atoms.push_back(id);
            if (!varies(id) || graph_[id].op != Op::atan2) continue;
            const Formula a{&graph_, graph_[id].operands[0]}, b{&graph_, graph_[id].operands[1]};
            const NodeId radius = (a * a + b * b).id;
            squared_radii.insert(graph_[radius].operands);
        }
        // An anisotropy depends on the angle of a gradient. Where that is 0 the angle has no slope, and no energy.
        const auto is_radius = [&](const Node& node) {
            return node.op == Op::add && squared_radii.contains(node.operands);
        };
        const auto guarded = [&](NodeId id) { return graph_.apply(Op::choose, {id, id, graph_.number(1)}); };
        NodeMap done;
        for (const NodeId atom : atoms) {
            Formula slope =
                differentiate(graph_, root, is_known, [&](NodeId id) { return weight.number(id == atom ? 1 : 0); });
            if (!squared_radii.empty()) slope.id = rewrite(graph_, slope.id, is_radius, guarded, done);
            add(atom, weight * with_constants_gathered(slope));
        }
    }

    /// The chain rule leaves factors such as 2*(u/2) all over its terms. Gathered, they cost a kernel nothing.
    Formula with_constants_gathered(Formula formula) {
        Formula sum = zero(graph_);
        for (const auto& [coefficient, atom] : terms_of(formula)) {
            std::vector<Factor> fields = factors_of(graph_, atom), uniform;
            const auto is_uniform = [&](const Factor& factor) { return !graph_[factor.node].is_field; };
            std::ranges::copy_if(fields, std::back_inserter(uniform), is_uniform);
            std::erase_if(fields, is_uniform);
            const Formula scale = coefficient * product_of(graph_, uniform);
            sum = sum + scale * (uniform.empty() ? Formula{&graph_, atom} : product_of(graph_, fields));
        }
        return sum;
    }

    /// The density's own sums stay whole, since all members of a family may share them.
    std::vector<Summand> terms_of(Formula formula) {
        const auto opens = [&](const Node& node) {
            return node.op != Op::add || !written_sums_.contains(node.operands);
        };
        return summands(graph_, formula.id, opens, [](const Node& node) { return !node.is_field; });
    }

    void apply_adjoint(NodeId id, Formula weight) {
        const Node node = graph_[id];
        const NodeId argument = node.argument();
        const bool is_linear = is_operator(node.op) || node.op == Op::mean || node.op == Op::integral;
        if (!is_linear || (node.operands.size() == 2 && varies(node.operands[node.op == Op::convolve ? 0 : 1])))
            throw TermError(id, fmt::format("vardiff() cannot reach inside this {}()", describe(node.op).name));
        if (node.op == Op::derivative && node.index != radial_divergence) {
            Formula& flux = weights_of(argument).flux.at(node.index);
            flux = flux + weight;
        } else if (node.op == Op::derivative) {
            add(argument, -derivative(weight, 0));
        } else if (!graph_[weight.id].is_field && (node.op == Op::lap || node.op == Op::mean)) {
            add(argument, node.op == Op::lap ? weight.number(0) : weight);
        } else {
            std::vector<NodeId> operands = node.operands;
            operands[node.op == Op::convolve ? 1 : 0] = weight.id;
            if (node.op == Op::convolve) operands[0] = mirrored(operands[0]);
            add(argument, {&graph_, graph_.apply(node.op, operands)});
        }
    }

    NodeId mirrored(NodeId kernel) {
        const auto is_position = [](const Node& node) { return node.op == Op::coordinate; };
        const auto parity = [&](const Node& node) { return is_position(node) ? Parity::odd : Parity::neither; };
        if (ParityFinder(graph_, parity)(kernel) == Parity::even) return kernel;
        NodeMap done;
        return rewrite(
            graph_, kernel, is_position, [&](NodeId id) { return graph_.apply(Op::negate, {id}); }, done);
    }

    /// A gradient times a constant gives a Laplacian, as it would on paper.
    Formula divergence(const std::array<Formula, 3>& flux) {
        std::vector<std::vector<Summand>> terms;
        for (std::size_t axis = 0; axis < dimensions_; ++axis) terms.push_back(terms_of(flux.at(axis)));
        Formula sum = zero(graph_);
        for (const Summand& candidate : std::vector(terms[0])) {
            if (graph_[candidate.atom].op != Op::derivative) continue;
            const NodeId field = graph_[candidate.atom].argument();
            const auto is_along = [&](std::size_t axis) {
                return [&, axis](const Summand& term) {
                    const Node& atom = graph_[term.atom];
                    return atom.op == Op::derivative && atom.index == axis && atom.argument() == field &&
                           term.coefficient.id == candidate.coefficient.id;
                };
            };
            bool is_gradient = true;
            for (std::size_t axis = 0; axis < dimensions_; ++axis)
                is_gradient = is_gradient && std::ranges::any_of(terms[axis], is_along(axis));
            if (!is_gradient) continue;
            for (std::size_t axis = 0; axis < dimensions_; ++axis) std::erase_if(terms[axis], is_along(axis));
            sum = sum + candidate.coefficient * Formula{&graph_, field}.call(Op::lap);
        }
        for (std::uint32_t axis = 0; axis < dimensions_; ++axis) {
            Formula rest = zero(graph_);
            for (const auto& [coefficient, atom] : terms[axis]) rest = rest + coefficient * Formula{&graph_, atom};
            sum = sum + derivative(rest, axis == 0 && is_radial_ ? radial_divergence : axis);
        }
        return sum;
    }

    Graph& graph_;
    NodeId species_;
    std::size_t dimensions_;
    bool is_radial_;
    std::unordered_set<NodeId> varying_;
    std::set<std::vector<NodeId>> written_sums_;  ///< By their operands.
    std::map<NodeId, Weights> pending_;
};

}  // namespace

Formula variational_derivative(Graph& graph, NodeId density, NodeId species, std::size_t dimensions, bool is_radial) {
    return Variation(graph, species, dimensions, is_radial).of(density);
}

}  // namespace dapple

#include "solver/space/membranes/surface_operators.hpp"

#include <algorithm>
#include "solver/model/equations/scaled_divergence.hpp"
#include "solver/plan/passes/located_formulas.hpp"
#include "solver/plan/passes/stencils.hpp"

namespace dapple {
namespace {

Formula scalar_product(const Formulas& a, const Formulas& b) {
    Formula sum = a.at(0).number(0);
    for (std::size_t axis = 0; axis < a.size(); ++axis) sum = sum + a[axis] * b[axis];
    return sum;
}

/// Of a symmetric system in two or three unknowns, by Cramer's rule; 0 if it is singular.
Formulas solve_small_system(const std::vector<Formulas>& m, const Formulas& right) {
    constexpr double least_determinant = 1e-5;
    std::vector<Formulas> adjugate{{m[1][1], -m[0][1]}, {-m[0][1], m[0][0]}};
    if (m.size() == 3) adjugate.assign(3, {});
    for (std::size_t i = 0; m.size() == 3 && i < 9; ++i) {
        const std::size_t a = (i / 3 + 1) % 3, b = (i / 3 + 2) % 3, c = (i + 1) % 3, d = (i + 2) % 3;
        adjugate[i / 3].push_back(i % 3 < i / 3 ? adjugate[i % 3][i / 3] : m[a][c] * m[b][d] - m[a][d] * m[b][c]);
    }
    const Formula determinant = scalar_product(m[0], adjugate[0]);
    const Formula factor = choose(determinant.call(Op::greater, determinant.number(least_determinant)),
                                  determinant.number(1) / determinant, determinant.number(0));
    Formulas solution;
    for (const Formulas& row : adjugate) solution.push_back(factor * scalar_product(row, right));
    return solution;
}

/// Van Leer's mean of two rises, which is 0 unless they have one sign.
Formula limited_rise(Formula a, Formula b) {
    const Formula none = a.number(0);
    const Formula agree =
        a.call(Op::min, b).call(Op::greater, none).call(Op::logical_or, a.call(Op::max, b).call(Op::less, none));
    return choose(agree, a * (a.number(2) * b / (a + b)), none);
}

bool has_no_pointwise_rule(const Node& node) { return !node.is_field || describe(node.op).apply == nullptr; }

}  // namespace

Formula at_vertex_beside(Formula formula, Formula area, const Offset& offset) {
    Graph& graph = *formula.graph;
    if (!graph[formula.id].is_field) return formula;
    const bool is_stencil = std::ranges::any_of(graph.walk({formula.id}, &Node::is_field),
                                                [&](NodeId id) { return graph[id].op == Op::neighbour; });
    if (is_stencil) formula = regular_or(formula.number(0), choose(area, formula, formula.number(0)));
    return {&graph, graph.apply(Op::neighbour, {formula.id}, NeighbourCode{offset}.pack())};
}

SurfaceOperators::SurfaceOperators(const Problem& problem, Graph& graph, const LocationFields& fields, std::size_t wall,
                                   std::function<Formula(const Species&)> at_wall, bool is_for_matrix)
    : problem_(problem),
      grid_(problem.box()),
      graph_(graph),
      fields_(fields),
      wall_(wall),
      at_wall_(std::move(at_wall)),
      is_for_matrix_(is_for_matrix),
      offsets_(offsets_of_links(problem)),
      none_(zero(graph)) {}

Formula SurfaceOperators::stored(MembraneField::Quantity quantity, std::size_t part) const {
    return {&graph_, graph_.leaf(Op::input, static_cast<std::uint32_t>(fields_.number_of({quantity, wall_, part})))};
}

// Where there is no such link it may be anything, so each use is under a choice by the weight.
Formula SurfaceOperators::beside(Formula formula, std::size_t link) const {
    return at_vertex_beside(formula, stored(MembraneField::Quantity::area), offsets_[link]);
}

Formulas SurfaceOperators::way_along(std::size_t link) const {
    Formulas way;
    for (std::size_t axis = 0; axis < grid_.dimensions; ++axis) {
        const Formula own = stored(MembraneField::Quantity::position, axis), step = beside(own, link) - own;
        const Formula half = none_.number(grid_.size.at(axis) / 2);
        const Formula turns = step.call(Op::greater, half) - step.call(Op::less, -half);
        way.push_back(grid_.has_walls(axis) ? step : step - turns * none_.number(grid_.size.at(axis)));
    }
    return way;
}

Formula SurfaceOperators::value(NodeId formula) {
    const auto is_atom = [](const Node& node) {
        return has_no_pointwise_rule(node) ||
               (node.has_derivative() && (node.op == Op::add || node.op == Op::subtract));
    };
    const auto of_atom = [&](NodeId id) {
        const Node node = graph_[id];
        if (!node.is_field || node.op == Op::neighbour) return id;
        if (node.op == Op::lap) return divergence({{graph_.number(1), node.argument()}}, {}, nullptr).id;
        if (node.op == Op::derivative) return plain_derivative(id).id;
        if (node.has_derivative()) return sum_of_terms(id, nullptr).id;
        if (node.op == Op::species && !problem_.species[node.index].location.is_surface)
            return at_wall_(problem_.species[node.index]).id;
        return leaf_on_wall(fields_, {&graph_, id}, wall_).id;
    };
    return {&graph_, rewrite(graph_, formula, is_atom, of_atom, values_)};
}

// The plane through the linked vertices that fits best, within the tangent plane.
const Formulas& SurfaceOperators::gradient(NodeId formula) {
    if (const auto known = gradients_.find(formula); known != gradients_.end()) return known->second;
    const std::size_t dimensions = grid_.dimensions;
    Formulas normal, right(dimensions, none_);
    if (dimensions == 1 || !graph_[formula].is_field) return gradients_[formula] = right;
    for (std::size_t axis = 0; axis < dimensions; ++axis)
        normal.push_back(stored(MembraneField::Quantity::normal, axis));
    std::vector<Formulas> matrix;
    for (const Formula row : normal) matrix.push_back(row * normal);
    for (std::size_t link = 0; link < offsets_.size(); ++link) {
        Formulas way = way_along(link);
        const Formula nearness = choose(weight(link), none_.number(1) / scalar_product(way, way), none_);
        const Formula rise = choose(weight(link), rise_along(formula, link), none_);
        way = way - scalar_product(way, normal) * normal;
        for (std::size_t row = 0; row < dimensions; ++row) {
            right[row] = right[row] + nearness * way[row] * rise;
            for (std::size_t column = 0; column <= row; ++column)
                matrix[column][row] = matrix[row][column] = matrix[row][column] + nearness * way[row] * way[column];
        }
    }
    return gradients_[formula] = solve_small_system(matrix, right);
}

Formula SurfaceOperators::plain_derivative(NodeId derivative) {
    const Node node = graph_[derivative];
    const Formula slope = gradient(node.argument()).at(parsed_axis(node));
    if (node.index != radial_divergence || problem_.symmetry != Symmetry::cylindrical) return slope;
    const Formula radius = stored(MembraneField::Quantity::position, 0), on_axis = none_.number(grid_.spacing(0) / 100);
    return slope + choose(radius.call(Op::greater, on_axis), value(node.argument()) / radius, slope);
}

// In a rate, the derivative of anything but a bare species is a part of a divergence. Elsewhere only diffusion is.
Formula SurfaceOperators::sum_of_terms(NodeId terms, const Species* moved) {
    Flux flux(grid_.dimensions);
    Formula sum = none_;
    for (const auto& [coefficient, atom] : terms_of(graph_, terms)) {
        const Node node = graph_[atom];
        const bool is_flux = node.op == Op::derivative && graph_[node.argument()].op != Op::species &&
                             (problem_.symmetry == Symmetry::none || node.index != 0);
        if (!is_flux) {
            sum = sum + coefficient * value(atom);
            continue;
        }
        for (const Summand& term :
             summands(graph_, node.argument(), &Node::has_derivative, std::not_fn(&Node::has_derivative)))
            flux.at(parsed_axis(node)).push_back({coefficient * term.coefficient, term.atom});
    }
    const std::vector<Diffusion> diffusions = take_diffusions(flux);
    if (moved != nullptr) return sum + divergence(diffusions, flux, moved);
    for (std::uint32_t axis = 0; axis < flux.size(); ++axis) {
        Formula rest = none_;
        for (const auto& [coefficient, atom] : flux[axis]) rest = rest + coefficient * Formula{&graph_, atom};
        const std::uint32_t index = axis == 0 && problem_.symmetry != Symmetry::none ? radial_divergence : axis;
        if (!rest.is(0)) sum = sum + plain_derivative(graph_.apply(Op::derivative, {rest.id}, index));
    }
    return sum + divergence(diffusions, {}, nullptr);
}

std::vector<SurfaceOperators::Diffusion> SurfaceOperators::take_diffusions(Flux& flux) {
    // Each way to write a term as a coefficient times a slope along its axis.
    const auto readings = [&](const Summand& term, std::size_t axis) {
        std::vector<std::pair<NodeId, NodeId>> found;
        const std::vector<Factor> factors = factors_of(graph_, term.atom);
        for (auto own = factors.begin(); own != factors.end(); ++own) {
            const Node node = graph_[own->node];
            if (own->divides || node.op != Op::derivative || node.index != axis) continue;
            std::vector<Factor> others = factors;
            others.erase(others.begin() + (own - factors.begin()));
            found.emplace_back((term.coefficient * product_of(graph_, others)).id, node.argument());
        }
        return found;
    };
    std::vector<Diffusion> diffusions;
    for (const Summand& first : std::vector(flux[0])) {
        for (const auto& reading : readings(first, 0)) {
            Flux rest = flux;
            bool is_on_all_axes = true;
            for (std::size_t axis = 0; axis < rest.size() && is_on_all_axes; ++axis) {
                const auto same = std::ranges::find_if(rest[axis], [&](const Summand& own) {
                    return std::ranges::count(readings(own, axis), reading) > 0;
                });
                is_on_all_axes = same != rest[axis].end();
                if (is_on_all_axes) rest[axis].erase(same);
            }
            if (!is_on_all_axes) continue;
            diffusions.push_back({reading.first, reading.second});
            flux = std::move(rest);
            break;
        }
    }
    return diffusions;
}

// The mean of the two gradients, but along the link the difference of its ends.
Formula SurfaceOperators::slope_along(NodeId formula, std::size_t axis, std::size_t link) {
    Formulas mean;
    for (const Formula own : Formulas(gradient(formula))) mean.push_back(none_.number(0.5) * (own + beside(own, link)));
    const Formulas way = way_along(link);
    return mean[axis] +
           way[axis] * ((rise_along(formula, link) - scalar_product(mean, way)) / scalar_product(way, way));
}

Formula SurfaceOperators::on_link(NodeId formula, std::size_t link,
                                  const std::optional<std::pair<NodeId, Formula>>& carried) {
    const auto midway = [&](NodeId id) {
        const Node node = graph_[id];
        if (!node.is_field) return id;
        if (carried && id == carried->first) return carried->second.id;
        if (node.op == Op::derivative && node.index != radial_divergence)
            return slope_along(node.argument(), node.index, link).id;
        const Formula own = value(id), other = beside(own, link), mean = none_.number(0.5) * (own + other);
        if (node.op != Op::coordinate || grid_.has_walls(node.index)) return mean.id;
        // Across a periodic face both ends must still find the same place.
        const Formula wraps =
            (other - own).call(Op::abs).call(Op::greater, none_.number(grid_.size.at(node.index) / 2));
        return (mean + wraps * none_.number(grid_.size.at(node.index) / 2)).id;
    };
    NodeMap done;
    return {&graph_, rewrite(graph_, formula, has_no_pointwise_rule, midway, done)};
}

std::array<Formula, 2> SurfaceOperators::upwind_values(NodeId species, std::size_t link) {
    const Formula own = value(species), other = beside(own, link), rise = other - own;
    if (is_for_matrix_) return {own, other};
    const Formulas way = way_along(link), slopes = gradient(species);
    Formulas beyond;
    for (const Formula slope : slopes) beyond.push_back(beside(slope, link));
    const auto to_middle = [&](const Formulas& at_end) {
        return none_.number(0.5) * limited_rise(none_.number(2) * scalar_product(at_end, way) - rise, rise);
    };
    return {own + to_middle(slopes), other - to_middle(beyond)};
}

// The terms that carry the species, and do not follow its own slope, take Godunov's flux between its two values.
Formula SurfaceOperators::flux_along(const std::vector<Diffusion>& diffusions, const Flux& rest, const Species* moved,
                                     std::size_t link) {
    std::vector<std::pair<NodeId, Formula>> carrying;  // each a coefficient, and what it multiplies
    Formula sum = none_;
    const auto add = [&](NodeId coefficient, Formula factor, NodeId differentiated) {
        if (moved != nullptr && contains(graph_, coefficient, moved->value) &&
            !contains(graph_, differentiated, moved->value))
            return carrying.emplace_back(coefficient, factor), void();
        sum = sum + on_link(coefficient, link) * factor;
    };
    for (const auto& [coefficient, potential] : diffusions) add(coefficient, rise_along(potential, link), potential);
    for (std::size_t axis = 0; axis < rest.size(); ++axis) {
        for (const auto& [coefficient, atom] : rest[axis])
            add((coefficient * Formula{&graph_, atom}).id, way_along(link)[axis],
                graph_[atom].has_derivative() ? atom : none_.id);
    }
    if (carrying.empty()) return weight(link) * sum;
    const auto carried = [&](Formula species) {
        Formula own = none_;
        for (const auto& [coefficient, factor] : carrying)
            own = own + on_link(coefficient, link, std::pair(moved->value, species)) * factor;
        return weight(link) * own;
    };
    const auto [near, far] = upwind_values(moved->value, link);
    const std::array fluxes{carried(near), carried(far), carried(none_.number(0.5) * (near + far))};
    const auto extreme = [&](Op op) { return fluxes[0].call(op, fluxes[1]).call(op, fluxes[2]); };
    return weight(link) * sum + choose(near.call(Op::less, far), extreme(Op::max), extreme(Op::min));
}

Formula SurfaceOperators::divergence(const std::vector<Diffusion>& diffusions, const Flux& rest, const Species* moved) {
    Formula sum = none_;
    for (std::size_t link = 0; link < offsets_.size(); ++link)
        sum = sum + choose(weight(link), flux_along(diffusions, rest, moved, link), none_);
    return sum / stored(MembraneField::Quantity::area);
}

}  // namespace dapple

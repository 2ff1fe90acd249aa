// The flux at a wall whose influx depends on the values there.
#include <algorithm>
#include <utility>
#include "solver/model/equations/gates.hpp"
#include "solver/model/equations/scaled_divergence.hpp"
#include "solver/model/equations/wave_response.hpp"
#include "solver/model/local/finite_volumes.hpp"
#include "solver/model/local/wall_guess.hpp"
#include "solver/model/local/walls.hpp"

namespace dapple {
namespace {

using EdgeQuantity = GeometryField::Quantity;

}  // namespace

/// The species that the influxes at one wall link, in one cell. An influx g needs their values at the wall, and those
/// follow from the slopes y that carry it over the depth d: conductivity * y + offset = g(value + d y). Newton's method
/// solves that, so the exchange and the diffusion act in series, and are never stiffer than a held wall.
class FiniteVolumes::WallSystem {
public:
    WallSystem(FiniteVolumes& volumes, std::size_t species, std::size_t wall, const Offset& cell)
        : volumes_(volumes),
          cells_(volumes.cells_),
          graph_(volumes.graph_),
          all_(volumes.problem_.species),
          wall_(wall),
          cell_(cell),
          none_(cells_.number(0)),
          moved_(none_),
          depth_(none_),
          area_(none_) {
        gather(species);
        place();
        constexpr int nonlinear_rounds = 6;
        for (int round = is_linear() ? 1 : nonlinear_rounds; round > 0; --round) solve(round == 1);
    }

    void enter() const {
        for (const Member& own : members_)
            volumes_.exchanges_.try_emplace({own.species, wall_, cell_}, Exchange{own.influx, area_, own.drop});
    }

private:
    struct Member {
        std::size_t species;
        NodeId law;            ///< Its influx as it was parsed.
        Formula rise, influx;  ///< The rise is from the cell's value to the wall's.
        Formula drop, earlier_rise;
        std::optional<NormalFlux> flux{};  ///< If its value at the wall is sought.
    };

    [[nodiscard]] bool diffuses(std::size_t species) const {
        int order = -1;
        for (std::size_t axis = 0; axis < volumes_.problem_.grid.dimensions; ++axis) {
            if (wall_ == edge_of_shape || axis == wall_ / 2)
                order = std::max(order, derivative_order(graph_, flux_of(volumes_.transports_, all_[species], axis).id,
                                                         all_[species].value));
        }
        return order == 1;
    }

    void gather(std::size_t first) {
        std::vector<std::vector<std::size_t>> links(all_.size());
        std::vector<bool> is_needed(all_.size());
        for (std::size_t s = 0; s < all_.size(); ++s) {
            for (const std::size_t other : has_influx_at(all_[s], wall_)
                                               ? species_in(graph_, condition_at(all_[s], wall_).value)
                                               : std::vector<std::size_t>{}) {
                const BoundaryCondition& theirs = condition_at(all_[other], wall_);
                const bool is_closed_and_sloped =
                    theirs.kind == BoundaryCondition::Kind::no_flux &&
                    !volumes_.is_level_at(all_[other], wall_ == edge_of_shape ? 0 : wall_ / 2);
                if (!has_influx_at(all_[other], wall_) && !is_closed_and_sloped) continue;
                links[s].push_back(other), links[other].push_back(s);
                is_needed[other] = true;
            }
        }
        std::set<std::size_t> linked;
        for (std::vector waiting{first}; !waiting.empty();) {
            const std::size_t s = waiting.back();
            waiting.pop_back();
            if (linked.insert(s).second) waiting.insert(waiting.end(), links[s].begin(), links[s].end());
        }
        for (const std::size_t s : linked) {
            members_.push_back({s, has_influx_at(all_[s], wall_) ? condition_at(all_[s], wall_).value : none_.id, none_,
                                none_, none_, none_});
            if (!is_needed[s] || !diffuses(s)) continue;
            members_.back().flux = volumes_.normal_flux(all_[s], wall_, cell_);
            unknowns_.push_back(members_.size() - 1);
        }
    }

    // The values of cut cells move inwards as the exchange across a cell outruns the diffusion; see Geometry.
    void place() {
        const Grid& grid = volumes_.problem_.grid;
        if (wall_ != edge_of_shape) {
            depth_ = cells_.number(grid.spacing(wall_ / 2) / 2);
            area_ = cells_.radial_area(face_at(wall_, cell_)) * volumes_.per_spacing(wall_ / 2);
            return;
        }
        const double spacing =
            std::ranges::max(grid.on_axes(std::array{grid.spacing(0), grid.spacing(1), grid.spacing(2)}));
        Formula biot = none_;
        for (const std::size_t i : unknowns_) {
            Formula speed = members_[i].flux->speed.call(Op::abs);
            for (const std::size_t j : unknowns_) speed = speed + slope(members_[i], members_[j]).call(Op::abs);
            biot = biot + choose(speed,
                                 cells_.number(spacing) * speed /
                                     conductivity(members_[i], EdgeQuantity::edge_mean).call(Op::abs),
                                 none_);
        }
        moved_ = cells_.number(1) - cells_.number(1) / (cells_.number(1) + biot * biot);
        depth_ =
            cells_.of_edge(EdgeQuantity::edge_depth, cell_) + moved_ * cells_.of_edge(EdgeQuantity::moved_depth, cell_);
        area_ = (cells_.of_edge(EdgeQuantity::edge_area, cell_) +
                 moved_ * cells_.of_edge(EdgeQuantity::moved_area, cell_)) *
                cells_.radial_area_at(there(graph_.leaf(Op::coordinate, 0)));
    }

    [[nodiscard]] bool is_linear() const {
        return std::ranges::all_of(unknowns_, [&](std::size_t j) {
            const NodeId value = all_[members_[j].species].value;
            const auto is_curved = [&](const Member& own) {
                const std::vector<std::size_t> held = species_in(graph_, slope_by(graph_, own.law, value).id);
                return std::ranges::any_of(
                    unknowns_, [&](std::size_t k) { return std::ranges::count(held, members_[k].species) > 0; });
            };
            return std::ranges::none_of(members_, is_curved) &&
                   !contains(graph_, members_[j].flux->conductivity.id, value);
        });
    }

    /// A formula at the wall, with the present rises.
    [[nodiscard]] Formula there(NodeId formula) const {
        return volumes_.substitute(formula, [&](NodeId id) {
            const Node node = graph_[id];
            const auto own =
                node.op == Op::species ? std::ranges::find(members_, node.index, &Member::species) : members_.end();
            if (own != members_.end() && own->flux) return volumes_.in_cell(id, cell_) + own->rise;
            if (wall_ != edge_of_shape) return volumes_.at_wall(id, {face_at(wall_, cell_), false, depth_});
            if (node.op == Op::species && all_[node.index].edge.is_fixed()) return there(all_[node.index].edge.value);
            if (node.op != Op::coordinate) return volumes_.in_cell(id, cell_);
            return volumes_.in_cell(id, cell_) + cells_.of_edge(EdgeQuantity::edge_depth, cell_) *
                                                     cells_.of_edge(EdgeQuantity::edge_normal, cell_, node.index);
        });
    }

    /// Of one member's influx by another's value. That of a root is infinite at 0.
    [[nodiscard]] Formula slope(const Member& of, const Member& by) const {
        const Formula written = slope_by(graph_, of.law, all_[by.species].value), own = there(written.id);
        if ((graph_[written.id].uses & uses_species) == 0) return own;
        return choose(own.call(Op::abs).call(Op::less, cells_.number(INFINITY)), own, none_);
    }

    /// At the edge, `where` says of which place.
    [[nodiscard]] Formula conductivity(const Member& member, EdgeQuantity where = EdgeQuantity::inner_value) const {
        const Species& species = all_[member.species];
        const auto smooth = [&](NodeId formula) {
            const auto value = [&](Formula rise) {
                return volumes_.substitute(formula, [&](NodeId id) {
                    return volumes_.in_cell(id, cell_) + (id == species.value ? rise : none_);
                });
            };
            return volumes_.average(value(none_), value(member.rise));
        };
        const NodeId written = member.flux->conductivity.id;
        if (wall_ != edge_of_shape)
            return volumes_.through_layers(written, face_at(wall_, cell_), species.edge.is_fixed(), smooth);
        for (std::size_t axis = 0; axis < volumes_.problem_.grid.dimensions; ++axis) {
            const std::vector<Material> materials =
                materials_of(volumes_.problem_, member.flux->conductivity, axis, false);
            if (!materials.empty())
                return volumes_.of_materials(
                    materials, [&](std::size_t mean) { return cells_.of_edge(where, cell_, 0, mean); }, smooth);
        }
        return smooth(written);
    }

    /// A coating on the edge counts as the further depth that would have its resistance.
    [[nodiscard]] Formula depth_of(const Member& member) const {
        const Formula inner = conductivity(member), to_edge = conductivity(member, EdgeQuantity::edge_mean);
        if (inner.id == to_edge.id) return depth_;
        constexpr double greatest_contrast = 1e15;
        const Formula length =
            cells_.of_edge(EdgeQuantity::edge_depth, cell_) + cells_.of_edge(EdgeQuantity::moved_depth, cell_);
        return depth_ + length * choose(to_edge, inner / to_edge - cells_.number(1), cells_.number(greatest_contrast));
    }

    /// Its influx as linear in the rises, where those are 0.
    [[nodiscard]] Formula intercept(const Member& member, bool is_coupled) const {
        Formula sum = there(member.law);
        for (const std::size_t j : unknowns_) {
            if (is_coupled || &members_[j] == &member) sum = sum - slope(member, members_[j]) * members_[j].rise;
        }
        return sum;
    }

    // Where drift leaves the wall it carries the wall's value, and elsewhere the cell's.
    void solve(bool is_last) {
        constexpr std::size_t most_coupled = 8;
        const std::size_t count = unknowns_.size();
        const bool is_coupled = count <= most_coupled;
        std::vector<std::vector<Formula>> rows(count, std::vector(count + 1, none_));
        std::vector<Formula> carriers, depths, slopes(count, none_);
        for (const std::size_t j : unknowns_) depths.push_back(depth_of(members_[j]));
        for (std::size_t i = 0; i < count; ++i) {
            const Member& own = members_[unknowns_[i]];
            carriers.push_back(conductivity(own) + depth_ * own.flux->speed.call(Op::max, none_));
            for (std::size_t j = 0; j < count; ++j) {
                if (is_coupled || i == j)
                    rows[i][j] = (i == j ? carriers[i] : none_) - depths[j] * slope(own, members_[unknowns_[j]]);
            }
            rows[i][count] = intercept(own, is_coupled) - own.flux->offset;
        }
        // A wall that feeds on itself faster than the cell can resolve would have a pivot near 0.
        const Formula first_pivot = count == 0 ? none_ : rows[0][0];
        for (std::size_t i = 0; i < count; ++i) {
            rows[i][i] = rows[i][i].call(Op::max, cells_.number(0.25) * carriers[i]);
            for (std::size_t below = i + 1; below < count; ++below) {
                const Formula share = over(rows[below][i], rows[i][i]);
                for (std::size_t j = i + 1; j <= count; ++j) rows[below][j] = rows[below][j] - share * rows[i][j];
            }
        }
        for (std::size_t i = count; i-- > 0;) {
            for (std::size_t j = i + 1; j < count; ++j) rows[i][count] = rows[i][count] - rows[i][j] * slopes[j];
            slopes[i] = over(rows[i][count], rows[i][i]);
        }
        // All influxes come from one linear form, so what one species gives, another takes.
        for (Member& own : members_) {
            own.influx = intercept(own, true);
            for (std::size_t j = 0; j < count; ++j)
                own.influx = own.influx + slope(own, members_[unknowns_[j]]) * (depths[j] * slopes[j]);
        }
        if (members_.size() == 1 && count == 1) {  // the same, without the cancellation of a fast exchange
            Member& own = members_[0];
            own.influx = choose(first_pivot.call(Op::greater, cells_.number(0.25) * carriers[0]),
                                own.flux->offset + carriers[0] * slopes[0], own.influx);
        }
        for (std::size_t i = 0; i < count; ++i) members_[unknowns_[i]].drop = moved_ * slopes[i];
        for (std::size_t i = 0; i < count && !is_last; ++i) {
            Member& own = members_[unknowns_[i]];
            const Formula value = volumes_.in_cell(all_[own.species].value, cell_), rise = depths[i] * slopes[i];
            const Formula earlier = value + std::exchange(own.earlier_rise, own.rise);
            own.rise = own.rise + safeguarded_change(rise - own.rise, value + own.rise, earlier, false);
        }
    }

    [[nodiscard]] Formula over(Formula numerator, Formula pivot) const {
        return choose(pivot, numerator / pivot, none_);
    }

    FiniteVolumes& volumes_;
    const Cells& cells_;
    Graph& graph_;
    const std::vector<Species>& all_;
    std::size_t wall_;
    Offset cell_;
    Formula none_, moved_, depth_, area_;
    std::vector<Member> members_;
    std::vector<std::size_t> unknowns_;  ///< Places among the members.
};

Formula FiniteVolumes::outward_normal(std::size_t wall, std::size_t axis, const Offset& cell) {
    if (wall != edge_of_shape) return cells_.number(axis == wall / 2 ? face_at(wall, cell).side : 0);
    const auto closure = [&](std::size_t along) {
        return (cells_.aperture({cell, along, -1}) - cells_.aperture({cell, along, 1})) * per_spacing(along);
    };
    if (cells_.has(EdgeQuantity::edge_normal)) return cells_.of_edge(EdgeQuantity::edge_normal, cell, axis);
    Formula square = cells_.number(0);
    for (std::size_t along = 0; along < problem_.grid.dimensions; ++along)
        square = square + closure(along) * closure(along);
    return choose(square, closure(axis) / square.call(Op::sqrt), cells_.number(0));
}

bool FiniteVolumes::is_level_at(const Species& species, std::size_t axis) const {
    const Formula flux = flux_of(transports_, species, axis);
    if (derivative_order(graph_, flux.id, species.value) != 1) return true;
    return std::ranges::all_of(
        summands(graph_, flux.id, &Node::has_derivative, std::not_fn(&Node::has_derivative)), [&](const Summand& term) {
            const Node& node = graph_[term.atom];
            if (node.op != Op::derivative) return node.has_derivative() || node.is_number(0);
            const std::vector<std::size_t> held = species_in(graph_, term.atom);
            const auto is_closed = [&](std::size_t s) {
                return std::ranges::none_of(problem_.species[s].walls(), &BoundaryCondition::has_value);
            };
            return node.index == axis && (graph_[node.argument()].uses & (uses_position | uses_input)) == 0 &&
                   std::ranges::all_of(held, [&](std::size_t s) { return s == number_of(species) || is_closed(s); });
        });
}

FiniteVolumes::NormalFlux FiniteVolumes::normal_flux(const Species& species, std::size_t wall, const Offset& cell) {
    const std::size_t dimensions = problem_.grid.dimensions;
    const Formula none = cells_.number(0);
    const auto normal = [&](std::size_t axis) { return outward_normal(wall, axis, cell); };
    const auto slope = [&](std::size_t axis) { return slope_in(species.value, axis, cell, true); };
    Formula normal_slope = none;
    for (std::size_t axis = 0; axis < dimensions; ++axis) normal_slope = normal_slope + normal(axis) * slope(axis);

    NormalFlux total{none, none, none};
    std::set<NodeId> diagonal;
    Formula along_wall = none;
    bool is_isotropic = true;
    for (std::size_t row = 0; row < dimensions; ++row) {
        if (normal(row).is(0)) continue;
        const Formula flux = flux_of(transports_, species, row, wall == edge_of_shape);
        Formula others = none;
        for (const auto& [coefficient, atom] :
             summands(graph_, flux.id, &Node::has_derivative, std::not_fn(&Node::has_derivative))) {
            if (graph_[atom].op != Op::derivative || graph_[atom].argument() != species.value)
                others = others + coefficient * Formula{&graph_, atom};
        }
        total.offset = total.offset + normal(row) * in_cell(others.id, cell);
        total.speed = total.speed + normal(row) * in_cell(slope_by(graph_, others.id, species.value).id, cell);
        for (std::size_t column = 0; column < dimensions; ++column) {
            std::array<double, 3> direction{};
            direction.at(column) = 1;
            // As in lap(u^2), the other terms may hold a slope of the species too.
            const Formula bare = coefficient_of_slope(flux, species.value, column),
                          hidden = wave_coefficient(graph_, others.id, species.value, 1, direction);
            total.conductivity = total.conductivity + normal(row) * normal(column) * (bare + hidden);
            total.offset = total.offset - normal(row) * normal(column) * in_cell(hidden.id, cell) * normal_slope;
            if (wall == edge_of_shape || row != column)
                along_wall =
                    along_wall + normal(row) * in_cell(bare.id, cell) * (slope(column) - normal(column) * normal_slope);
            if (row == column) diagonal.insert((bare + hidden).id);
            is_isotropic = is_isotropic && (row == column || (bare + hidden).is(0));
        }
    }
    if (is_isotropic && diagonal.size() == 1) return {{&graph_, *diagonal.begin()}, total.offset, total.speed};
    return {total.conductivity, total.offset + along_wall, total.speed};
}

FiniteVolumes::Exchange FiniteVolumes::exchange(const Species& species, std::size_t wall, const Offset& cell) {
    const std::tuple key{number_of(species), wall, cell};
    if (!exchanges_.contains(key)) {
        const bool was_exchanging = std::exchange(is_exchanging_, true);
        WallSystem(*this, number_of(species), wall, cell).enter();
        is_exchanging_ = was_exchanging;
    }
    return exchanges_.at(key);
}

}  // namespace dapple

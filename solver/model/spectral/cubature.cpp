#include "solver/model/spectral/cubature.hpp"

#include <algorithm>

#include "solver/support/bounds.hpp"

namespace dapple {
namespace {

// Gauss and Legendre's five points on [0, 1].
constexpr std::array gauss_points{0.046910077030668004, 0.23076534494715845, 0.5, 0.76923465505284155,
                                  0.953089922969332};
constexpr std::array gauss_weights{0.11846344252809454, 0.23931433524968324, 0.28444444444444444, 0.23931433524968324,
                                   0.11846344252809454};

/// Cells at the anchor are always halved down to the first level, since kernels are narrowest there.
constexpr int anchor_level = -40, lowest_level = -200;

}  // namespace

Cubature::Cubature(const Graph& graph, NodeId formula, const Grid& grid, const Position& anchor, const Region& region,
                   double tolerance)
    : graph_(graph),
      grid_(grid),
      anchor_(anchor),
      region_(region),
      values_(graph, {formula}),
      bounds_(graph, {formula}) {
    Cell whole;
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
        const double reach = (region.at(axis) - Interval::of(anchor.at(axis))).magnitude() / grid.spacing(axis);
        whole.level = std::max(whole.level, std::ilogb(reach) + 2);
    }
    std::fill_n(whole.corner.begin(), grid.dimensions, -std::ldexp(0.5, whole.level));

    constexpr std::array<std::size_t, 3> most_cells{1 << 15, 1 << 17, 1 << 16};
    constexpr std::size_t usual_nodes = 24;
    const std::size_t nodes = std::max(usual_nodes, graph.walk({formula}).size());
    refine(halves_of(whole), tolerance, most_cells.at(grid.dimensions - 1) * usual_nodes / nodes);

    long double integral = 0, magnitude = 0;
    for (const Cell& cell : cells_) {
        integral += cell.integral;
        magnitude += cell.magnitude;
        error_ += cell.error;
    }
    integral_ = static_cast<double>(integral);
    magnitude_ = static_cast<double>(magnitude);
}

double Cubature::value_at(const Position& position) {
    return values_.evaluate([&](NodeId coordinate) { return position.at(graph_[coordinate].index); })[0];
}

Region Cubature::bounds_of(const Position& corner, int level) const {
    Region bounds{};
    for (std::size_t axis = 0; axis < grid_.dimensions; ++axis) {
        const auto at = [&](double offset) {
            return std::clamp(anchor_.at(axis) + offset * grid_.spacing(axis), region_.at(axis).low,
                              region_.at(axis).high);
        };
        bounds.at(axis) = {at(corner.at(axis)), at(corner.at(axis) + std::ldexp(1.0, level))};
    }
    return bounds;
}

double Cubature::volume_of(const Region& bounds) const {
    double product = 1;
    for (std::size_t axis = 0; axis < grid_.dimensions; ++axis) product *= bounds.at(axis).width();
    return product;
}

Cubature::Cell Cubature::measure(const Position& corner, int level) {
    const Region bounds = bounds_of(corner, level);
    const double size = volume_of(bounds);
    Cell cell{corner, level};
    Box nodes;
    std::fill_n(nodes.extent.begin(), grid_.dimensions, gauss_points.size());
    Bounds seen;
    each_point(nodes, [&](const Index3& node) {
        Position position{};
        double weight = size;
        for (std::size_t axis = 0; axis < grid_.dimensions; ++axis) {
            position.at(axis) = bounds.at(axis).low + gauss_points.at(node.at(axis)) * bounds.at(axis).width();
            weight *= gauss_weights.at(node.at(axis));
        }
        const double value = value_at(position);
        seen.include(value);
        cell.integral += weight * value;
        cell.magnitude += weight * std::abs(value);
    });
    is_finite_ = is_finite_ && std::isfinite(cell.magnitude);

    constexpr double usual_overstatement = 8;
    const double possible =
        bounds_.evaluate([&](NodeId coordinate) { return bounds.at(graph_[coordinate].index); })[0].width();
    cell.may_jump = bounds_.may_jump();
    if (!std::isfinite(possible)) {
        cell.urgency = size * std::max(seen.magnitude(), 1e-200);
    } else if (cell.may_jump || possible > usual_overstatement * (seen.high - seen.low)) {
        cell.urgency = size * possible / usual_overstatement;
    }
    return cell;
}

std::vector<Cubature::Cell> Cubature::halves_of(const Cell& cell) {
    std::vector<Cell> halves;
    double change = -cell.integral;
    for (unsigned sides = 0; sides < 1U << grid_.dimensions; ++sides) {
        Position corner = cell.corner;
        for (std::size_t axis = 0; axis < grid_.dimensions; ++axis)
            corner.at(axis) += std::ldexp(sides >> axis & 1U, cell.level - 1);
        if (volume_of(bounds_of(corner, cell.level - 1)) > 0)
            change += halves.emplace_back(measure(corner, cell.level - 1)).integral;
    }
    for (Cell& half : halves) {
        // A cell that the region cuts down to one half says nothing of its error.
        half.error = halves.size() == 1 ? half.magnitude : std::abs(change) / static_cast<double>(halves.size());
        half.urgency = std::max(half.urgency, half.error);
        const auto touches_anchor = [&](double offset) {
            return offset == 0 || offset == -std::ldexp(1.0, half.level);
        };
        if (anchor_ == Position{} && half.level > anchor_level && std::ranges::all_of(half.corner, touches_anchor))
            half.urgency = INFINITY;
    }
    return halves;
}

void Cubature::refine(std::vector<Cell> waiting, double tolerance, std::size_t most_cells) {
    constexpr double resolution = 1e-13, negligible_pole = 1e-5;
    long double magnitude = 0;
    for (const Cell& cell : waiting) magnitude += cell.magnitude;
    std::ranges::make_heap(waiting, {}, &Cell::urgency);
    for (std::size_t measured = 0;
         is_finite_ && measured < most_cells && !waiting.empty() && waiting.front().urgency > tolerance * magnitude;) {
        std::ranges::pop_heap(waiting, {}, &Cell::urgency);
        const Cell cell = waiting.back();
        waiting.pop_back();
        const Region bounds = bounds_of(cell.corner, cell.level);
        const auto is_a_point = [&](const Interval& side) { return side.width() < resolution * side.magnitude(); };
        if (cell.level <= lowest_level || std::ranges::any_of(bounds, is_a_point)) {
            is_finite_ = cell.magnitude <= negligible_pole * magnitude;
            cells_.push_back(cell);
            continue;
        }
        magnitude -= cell.magnitude;
        for (const Cell& half : halves_of(cell)) {
            ++measured;
            magnitude += half.magnitude;
            waiting.push_back(half);
            std::ranges::push_heap(waiting, {}, &Cell::urgency);
        }
    }
    cells_.insert(cells_.end(), waiting.begin(), waiting.end());
}

bool Cubature::has_jump() const { return std::ranges::any_of(cells_, &Cell::may_jump); }

Region Cubature::support(double share) const {
    Region box{};
    std::vector<std::pair<double, double>> edges;  // each cell's far side, and its magnitude
    for (std::size_t axis = 0; axis < grid_.dimensions; ++axis) {
        const auto reach = [&](double sign) {
            edges.clear();
            for (const Cell& cell : cells_)
                edges.emplace_back((Interval::of(sign) * bounds_of(cell.corner, cell.level).at(axis)).high,
                                   cell.magnitude);
            std::ranges::sort(edges);
            for (double beyond = 0; edges.size() > 1 && (beyond += edges.back().second) <= share * magnitude_;)
                edges.pop_back();
            return sign * edges.back().first;
        };
        box.at(axis) = hull(Interval::of(reach(-1)), Interval::of(reach(1)));
    }
    return box;
}

Position Cubature::position_of(const LatticeIndex& index, int level) const {
    Position position = anchor_;
    for (std::size_t axis = 0; axis < grid_.dimensions; ++axis)
        position.at(axis) += std::ldexp(static_cast<double>(index.at(axis)), level) * grid_.spacing(axis);
    return position;
}

double Cubature::volume_around(const LatticeIndex& index, int level) const {
    Position corner{};
    for (std::size_t axis = 0; axis < grid_.dimensions; ++axis)
        corner.at(axis) = std::ldexp(static_cast<double>(index.at(axis)) - 0.5, level);
    return volume_of(bounds_of(corner, level));
}

std::map<LatticeIndex, double> Cubature::unresolved_cells(int level) {
    struct Covered {
        double integral = 0, volume = 0;
        bool may_jump = false;
    };
    std::map<LatticeIndex, Covered> covered;
    for (const Cell& cell : cells_) {
        if (cell.level >= level) continue;
        LatticeIndex index{};
        for (std::size_t axis = 0; axis < grid_.dimensions; ++axis)
            index.at(axis) = std::llround(std::ldexp(cell.corner.at(axis) + std::ldexp(0.5, cell.level), -level));
        Covered& own = covered[index];
        own.integral += cell.integral;
        own.volume += volume_of(bounds_of(cell.corner, cell.level));
        own.may_jump = own.may_jump || cell.may_jump;
    }

    // Where a formula is smooth its values at the points are better than these integrals, whose error is of second
    // order.
    constexpr double misjudged = 0.02, rounding = 1e-6;
    std::map<LatticeIndex, double> integrals;
    for (const auto& [index, own] : covered) {
        const double whole = volume_around(index, level), value = value_at(position_of(index, level));
        const bool has_rest = whole - own.volume > rounding * whole && std::isfinite(value);
        const double integral = own.integral + (has_rest ? value * (whole - own.volume) : 0);
        if (own.may_jump || !(std::abs(value * whole - integral) <= misjudged * std::abs(integral)))
            integrals[index] = integral;
    }
    return integrals;
}

}  // namespace dapple

#include "solver/model/local/geometry.hpp"

#include <algorithm>
#include "solver/model/local/cell_cutter.hpp"
#include "solver/support/parallel.hpp"

namespace dapple {
namespace {

constexpr double negligible_share = 1e-5;

/// Calls `whole(box, is_inside)` for boxes that the edge does not cross, and `cut(cell)` for the other cells, while
/// they return true.
template <class Whole, class Crossed>
bool subdivide(CellCutter& cutter, Box box, const Whole& whole, const Crossed& cut) {
    constexpr std::size_t largest_bounded = 1 << 15;  // the bounds of a mask read all its pixels
    if (volume(box.extent) <= largest_bounded) {
        if (const std::optional<bool> is_inside = cutter.is_wholly_inside(box)) return whole(box, *is_inside);
        if (volume(box.extent) == 1) return cut(box.first);
    }
    const auto axis = static_cast<std::size_t>(std::ranges::max_element(box.extent) - box.extent.begin());
    Box lower = box;
    lower.extent.at(axis) /= 2;
    box.first.at(axis) += lower.extent.at(axis);
    box.extent.at(axis) -= lower.extent.at(axis);
    return subdivide(cutter, lower, whole, cut) && subdivide(cutter, box, whole, cut);
}

template <class Visit>
void each_face(const Grid& grid, const Visit& visit) {
    for (std::size_t face = 0; face < 2 * grid.dimensions; ++face) visit(face / 2, face % 2);
}

}  // namespace

GeometryFields::GeometryFields(const Problem& problem)
    : first(problem.inputs.size()), dimensions(problem.grid.dimensions) {
    if (!problem.shape) return;
    std::size_t end = edge_area();
    for (const Species& species : problem.species) {
        if (species.edge.has_value())
            end = std::max(end, species.edge.is_fixed() ? gap(dimensions, 0) : edge_area() + 1);
    }
    count = end - first;
}

bool is_shape_empty(const Problem& problem) {
    CellCutter cutter(problem);
    return subdivide(
        cutter, {{}, problem.grid.points}, [](const Box&, bool is_inside) { return !is_inside; },
        [&](const Index3& cell) { return cutter.volume(cell) < negligible_share; });
}

Geometry::Geometry(const Problem& problem, std::size_t reach)
    : problem_(problem), grid_(problem.grid), fields_(problem), kinds_(volume(grid_.points), CellKind::regular) {
    classify();
    close_thin_walls();
    match_faces();
    measure_edge();
    lend_to_slivers();
    mark_near_edge(reach);
    mark_regular_runs();
}

std::optional<Index3> Geometry::beside(Index3 cell, std::size_t axis, std::size_t side) const {
    const std::size_t count = grid_.points.at(axis);
    if (grid_.has_walls(axis) && cell.at(axis) == side * (count - 1)) return std::nullopt;
    cell.at(axis) = (cell.at(axis) + (side == 0 ? count - 1 : 1)) % count;
    return cell;
}

Geometry::Cut& Geometry::cut_of(const Index3& cell) {
    return cuts_.try_emplace(flat_index(cell, grid_.points), Cut{cell}).first->second;
}

template <class Work>
void Geometry::each_cut(const Work& work) {
    constexpr std::size_t least_share = 256;
    std::vector<Cut*> all;
    for (auto& entry : cuts_) all.push_back(&entry.second);
    parallel_for(all.size(), least_share, [&](std::size_t first, std::size_t end) {
        CellCutter cutter(problem_);
        for (; first < end; ++first) work(cutter, *all[first]);
    });
}

void Geometry::classify() {
    CellCutter divider(problem_);
    const auto exclude = [&](const Index3& cell) { kinds_[flat_index(cell, grid_.points)] = CellKind::outside; };
    const auto whole = [&](const Box& box, bool is_inside) {
        if (!is_inside) each_point(box, exclude);
        return true;
    };
    subdivide(divider, {{}, grid_.points}, whole, [&](const Index3& cell) { return cut_of(cell), true; });
    each_cut([&](CellCutter& cutter, Cut& cut) {
        cut.volume = cutter.volume(cut.cell);
        // A corner too small for the samples of the volume still carries a flux along the edge.
        double largest = cut.volume;
        each_face(grid_, [&](std::size_t axis, std::size_t side) {
            largest = std::max(largest, cut.apertures.at(axis).at(side) = cutter.aperture(cut.cell, axis, side));
        });
        if (largest < negligible_share) exclude(cut.cell);
    });
    std::erase_if(cuts_, [&](const auto& entry) { return !is_inside(entry.second.cell); });
    each_point({{}, grid_.points}, [&](const Index3& cell) {
        for (std::size_t axis = 0; axis < grid_.dimensions; ++axis) {
            const std::optional<Index3> next = beside(cell, axis, 1);
            if (!next || is_inside(cell) == is_inside(*next)) continue;
            (is_inside(cell) ? cut_of(cell).apertures.at(axis)[1] : cut_of(*next).apertures.at(axis)[0]) = 0;
        }
    });
}

void Geometry::close_thin_walls() {
    each_cut([&](CellCutter& cutter, Cut& cut) {
        const CellCutter::MainPart own = cutter.main_part(cut.cell);
        if (own.is_alone && !cutter.has_fine_mask()) return;
        each_face(grid_, [&](std::size_t axis, std::size_t side) {
            const std::optional<Index3> other = beside(cut.cell, axis, side);
            if (!other) return;
            const CellCutter::MainPart theirs = cutter.main_part(*other);
            if (!CellCutter::touch(side == 0 ? theirs : own, side == 0 ? own : theirs, axis))
                cut.apertures.at(axis).at(side) = 0;
        });
    });
}

void Geometry::match_faces() {
    for (auto& entry : cuts_) {
        Cut& cut = entry.second;
        each_face(grid_, [&](std::size_t axis, std::size_t side) {
            double& own = cut.apertures.at(axis).at(side);
            const std::optional<Index3> other = beside(cut.cell, axis, side);
            if (own == 1 || !other || !is_inside(*other)) return;
            double& theirs = cut_of(*other).apertures.at(axis).at(1 - side);
            own = theirs = std::min(own, theirs) < negligible_share ? 0 : std::min(own, theirs);
        });
    }
    for (const auto& [index, cut] : cuts_) {
        if (std::max(cut.volume, least_volume(cut)) == 0) kinds_[index] = CellKind::outside;
    }
    std::erase_if(cuts_, [&](const auto& entry) { return !is_inside(entry.second.cell); });
}

// The edge closes the cell, so its area and the faces' sum to zero as vectors.
void Geometry::measure_edge() {
    constexpr double least_gap = 1e-3;
    const bool has_gaps = fields_.first + fields_.count > fields_.gap(0, 0);
    std::vector<Index3> near;
    for (const auto& entry : cuts_) {
        each_face(grid_, [&](std::size_t axis, std::size_t side) {
            if (const auto other = beside(entry.second.cell, axis, side); has_gaps && other && is_inside(*other))
                near.push_back(*other);
        });
    }
    for (const Index3& cell : near) cut_of(cell);
    each_cut([&](CellCutter& cutter, Cut& cut) {
        for (std::size_t axis = 0; axis < grid_.dimensions; ++axis)
            cut.edge_area = std::hypot(cut.edge_area,
                                       (cut.apertures.at(axis)[1] - cut.apertures.at(axis)[0]) / grid_.spacing(axis));
        if (!has_gaps) return;
        // A cell whose centre lies outside is tied to the edge on all sides.
        const bool has_centre = cutter.is_inside(place_of_point(cut.cell));
        each_face(grid_, [&](std::size_t axis, std::size_t side) {
            const std::optional<Index3> other = beside(cut.cell, axis, side);
            const double otherwise = other && !is_inside(*other) ? 1 : no_edge;
            cut.gaps.at(axis).at(side) =
                !has_centre
                    ? 0.5
                    : std::max(least_gap,
                               cutter.distance_to_edge(cut.cell, axis, side, other ? 1 : 0.499).value_or(otherwise));
        });
    });
}

double Geometry::least_volume(const Cut& cut) const {
    double open = 0, all = 0;
    each_face(grid_, [&](std::size_t axis, std::size_t side) {
        const double conductance = std::pow(grid_.spacing(axis), -2);
        open += conductance * cut.apertures.at(axis).at(side);
        all += conductance;
    });
    return open / all / cut_stiffness;
}

// What the neighbours cannot spare they pass on, in the next round.
void Geometry::lend_to_slivers() {
    constexpr int rounds = 12;
    for (int round = 0; round < rounds; ++round) {
        std::vector<Cut*> slivers;
        for (auto& entry : cuts_) {
            if (entry.second.volume < least_volume(entry.second) - negligible_share) slivers.push_back(&entry.second);
        }
        for (Cut* sliver : slivers) {
            const double need = least_volume(*sliver) - sliver->volume;
            std::vector<std::tuple<Cut*, double, double>>
                lenders;  // each with what it can spare, and its share of the rest
            double spare = 0, shares = 0;
            each_face(grid_, [&](std::size_t axis, std::size_t side) {
                const double aperture = sliver->apertures.at(axis).at(side);
                const std::optional<Index3> other = beside(sliver->cell, axis, side);
                if (!other || aperture == 0) return;
                Cut& lender = cut_of(*other);
                lenders.emplace_back(&lender, std::max(0.0, lender.volume - least_volume(lender)),
                                     aperture * std::pow(lender.volume, 4));
                spare += std::get<1>(lenders.back()), shares += std::get<2>(lenders.back());
            });
            if (!(shares > 0) || need <= 0) continue;
            for (const auto& [lender, own_spare, share] : lenders)
                lender->volume -=
                    own_spare * need / std::max(spare, need) + std::max(0.0, need - spare) * share / shares;
            sliver->volume += need;
        }
    }
    for (auto& entry : cuts_)
        entry.second.volume = std::max({entry.second.volume, least_volume(entry.second), negligible_share});
}

void Geometry::mark_near_edge(std::size_t reach) {
    Box around;
    for (std::size_t axis = 0; axis < grid_.dimensions; ++axis) around.extent.at(axis) = 2 * reach + 1;
    for (const auto& entry : cuts_) {
        each_point(around, [&](Index3 cell) {
            for (std::size_t axis = 0; axis < grid_.dimensions; ++axis) {
                const std::size_t count = grid_.points.at(axis);
                cell.at(axis) = (entry.second.cell.at(axis) + cell.at(axis) + reach * (count - 1)) % count;
            }
            if (is_inside(cell)) kinds_[flat_index(cell, grid_.points)] = CellKind::near_edge;
        });
    }
}

void Geometry::mark_regular_runs() {
    constexpr std::size_t run = 32;
    for (std::size_t row = 0; row < kinds_.size(); row += grid_.points[0]) {
        for (std::size_t x = 0; x + run <= grid_.points[0]; x += run) {
            const std::span cells = std::span(kinds_).subspan(row + x, run);
            if (std::ranges::count(cells, CellKind::regular) == run) cells[0] = CellKind::regular_run;
        }
    }
}

double Geometry::value(std::size_t field, const Index3& cell) const {
    static const Cut whole;
    const CellKind kind = kind_of(cell);
    if (field == fields_.kind() || kind == CellKind::outside) return static_cast<double>(kind);
    const auto found = kind >= CellKind::regular ? cuts_.end() : cuts_.find(flat_index(cell, grid_.points));
    const Cut& cut = found == cuts_.end() ? whole : found->second;
    if (field == fields_.volume()) return cut.volume;
    if (field < fields_.edge_area()) return cut.apertures.at(field - fields_.aperture(0))[1];
    if (field == fields_.edge_area()) return cut.edge_area;
    return cut.gaps.at((field - fields_.gap(0, 0)) / 2).at((field - fields_.gap(0, 0)) % 2);
}

}  // namespace dapple

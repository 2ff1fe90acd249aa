#include "solver/model/local/geometry.hpp"

#include <algorithm>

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

bool is_shape_empty(const Problem& problem) {
    CellCutter cutter(problem);
    return subdivide(
        cutter, {{}, problem.grid.points}, [](const Box&, bool is_inside) { return !is_inside; },
        [&](const Index3& cell) { return cutter.volume(cell) < negligible_share; });
}

Geometry::Geometry(const Problem& problem, std::size_t reach)
    : problem_(problem), grid_(problem.grid), fields_(problem), kinds_(volume(grid_.points), CellKind::regular) {
    has_exchange_ = std::ranges::any_of(problem.species, [&](const Species& own) {
        return own.edge.kind == BoundaryCondition::Kind::influx &&
               (problem.graph[own.edge.value].uses & uses_species) != 0;
    });
    const bool has_edge = fields_.has(GeometryField::Quantity::edge_area);
    if (const std::optional<std::size_t> mask = find_mask(problem); mask && has_edge)
        pixel_edge_ = measure_pixel_edge(problem, *mask);
    const std::vector<std::uint8_t> voxels = classify_voxels(problem);
    std::ranges::transform(voxels, kinds_.begin(),
                           [](std::uint8_t is_in) { return is_in != 0 ? CellKind::regular : CellKind::outside; });
    if (voxels.empty()) {
        cut_cells();
        close_thin_walls();
        match_faces();
        if (fields_.has(GeometryField::Quantity::gap)) measure_gaps();
        if (has_edge) measure_edge();
        if (has_exchange_ || (has_edge && !problem.segment_means.empty())) move_values_inwards();
        lend_to_slivers();
    }
    mark_near_edge(reach);
    mark_regular_runs();
}

std::optional<Index3> Geometry::beside(Index3 cell, std::size_t axis, std::size_t side) const {
    const std::size_t count = grid_.points.at(axis);
    if (grid_.has_walls(axis) && cell.at(axis) == side * (count - 1)) return std::nullopt;
    cell.at(axis) = (cell.at(axis) + (side == 0 ? count - 1 : 1)) % count;
    return cell;
}

bool Geometry::faces_outside(const Index3& cell, std::size_t axis, std::size_t side) const {
    const std::optional<Index3> other = beside(cell, axis, side);
    return other && !is_inside(*other);
}

Geometry::Cut Geometry::whole(const Index3& cell) const {
    Cut cut{cell};
    each_face(grid_, [&](std::size_t axis, std::size_t side) {
        const bool is_closed = faces_outside(cell, axis, side);
        cut.apertures.at(axis).at(side) = is_closed ? 0 : 1;
        cut.gaps.at(axis).at(side) = is_closed ? 0.5 : no_edge;
    });
    if (fields_.has(GeometryField::Quantity::edge_area)) cut.edge = edge_of(cut, 0, {{{1, 1}, {1, 1}, {1, 1}}});
    return cut;
}

const Geometry::Cut* Geometry::find_cut(const Index3& cell) const {
    const std::uint32_t number = cut_numbers_.empty() ? 0 : cut_numbers_[index_of(cell)];
    return number == 0 ? nullptr : &cuts_[number - 1];
}

Geometry::Cut& Geometry::cut_of(const Index3& cell) {
    cut_numbers_.resize(kinds_.size());
    std::uint32_t& number = cut_numbers_[index_of(cell)];
    if (number == 0) cuts_.push_back(whole(cell)), number = static_cast<std::uint32_t>(cuts_.size());
    return cuts_[number - 1];
}

template <class Work>
void Geometry::each_cut(const Work& work) {
    constexpr std::size_t least_share = 256;
    parallel_for(cuts_.size(), least_share, [&](std::size_t first, std::size_t end) {
        CellCutter cutter(problem_);
        for (; first < end; ++first) {
            if (is_inside(cuts_[first].cell)) work(cutter, cuts_[first]);
        }
    });
}

template <class Visit>
void Geometry::each_neighbour(const Index3& cell, const Visit& visit) const {
    each_face(grid_, [&](std::size_t axis, std::size_t side) {
        if (const auto other = beside(cell, axis, side); other && is_inside(*other)) visit(axis, side, *other);
    });
}

Geometry::Opening Geometry::opening_of(const CellCutter::Part& open, std::size_t axis) const {
    const std::size_t first = (axis + 1) % 3, second = (axis + 2) % 3;
    const auto covariance = [&](std::size_t a, std::size_t b) {
        return (open.second_moments.at(a).at(b) - open.moments.at(a) * open.moments.at(b) / open.share) / open.share;
    };
    const double cross = covariance(first, second);
    const double root = std::sqrt(std::max(0.0, covariance(first, first) * covariance(second, second) - cross * cross));
    const double scale = std::sqrt(std::max(1e-30, covariance(first, first) + covariance(second, second) + 2 * root));
    Opening opening{.skew = static_cast<float>(cross / scale)};
    for (const std::size_t along : {first, second}) {
        if (along >= grid_.dimensions) continue;
        opening.centre.at(along) = static_cast<float>(open.moments.at(along) / open.share);
        opening.spread.at(along) = static_cast<float>(std::max(0.0, covariance(along, along) + root) / scale);
    }
    return opening;
}

void Geometry::cut_cells() {
    CellCutter divider(problem_);
    const auto exclude = [&](const Index3& cell) { kinds_[index_of(cell)] = CellKind::outside; };
    const auto uncut = [&](const Box& box, bool is_inside) {
        if (!is_inside) each_point(box, exclude);
        return true;
    };
    subdivide(divider, {{}, grid_.points}, uncut, [&](const Index3& cell) { return cut_of(cell).is_crossed = true; });
    each_cut([&](CellCutter& cutter, Cut& cut) {
        cut.volume = cutter.volume(cut.cell);
        // A corner too small for the samples of the volume still carries a flux along the edge.
        double largest = cut.volume;
        each_face(grid_, [&](std::size_t axis, std::size_t side) {
            const CellCutter::Part open = cutter.face(cut.cell, axis, side);
            largest = std::max(largest, cut.apertures.at(axis).at(side) = open.share);
            if (open.share > 0) cut.openings.at(axis).at(side) = opening_of(open, axis);
        });
        if (largest < negligible_share) exclude(cut.cell);
    });
}

void Geometry::close_thin_walls() {
    each_cut([&](CellCutter& cutter, Cut& cut) {
        const CellCutter::MainPart own = cutter.main_part(cut.cell);
        if (own.is_alone && !cutter.has_fine_mask()) return;
        each_neighbour(cut.cell, [&](std::size_t axis, std::size_t side, const Index3& other) {
            const CellCutter::MainPart theirs = cutter.main_part(other);
            if (!CellCutter::touch(side == 0 ? theirs : own, side == 0 ? own : theirs, axis))
                cut.apertures.at(axis).at(side) = 0;
        });
    });
}

void Geometry::match_faces() {
    // NOLINTNEXTLINE(modernize-loop-convert): cut_of adds to the list
    for (std::size_t number = 0, count = cuts_.size(); number < count; ++number) {
        Cut& cut = cuts_[number];
        if (!is_inside(cut.cell)) continue;
        each_face(grid_, [&](std::size_t axis, std::size_t side) {
            double& own = cut.apertures.at(axis).at(side);
            if (own < negligible_share || faces_outside(cut.cell, axis, side)) own = 0;
        });
        each_neighbour(cut.cell, [&](std::size_t axis, std::size_t side, const Index3& cell) {
            const double own = cut.apertures.at(axis).at(side);
            if (own == 1) return;
            Cut& other = cut_of(cell);
            if (own > other.apertures.at(axis).at(1 - side)) return;
            other.apertures.at(axis).at(1 - side) = own;
            other.openings.at(axis).at(1 - side) = cut.openings.at(axis).at(side);
        });
    }
    for (const Cut& cut : cuts_) {
        if (std::max(cut.volume, least_volume(cut)) == 0) kinds_[index_of(cut.cell)] = CellKind::outside;
    }
}

void Geometry::measure_gaps() {
    constexpr double least_gap = 1e-3;
    // NOLINTNEXTLINE(modernize-loop-convert): cut_of adds to the list
    for (std::size_t number = 0, count = cuts_.size(); number < count; ++number)
        each_neighbour(cuts_[number].cell, [&](std::size_t, std::size_t, const Index3& other) { cut_of(other); });
    each_cut([&](CellCutter& cutter, Cut& cut) {
        // A cell whose centre lies outside is tied to the edge on all sides.
        const bool has_centre = cutter.is_inside(place_of_point(cut.cell));
        each_face(grid_, [&](std::size_t axis, std::size_t side) {
            const double longest = beside(cut.cell, axis, side) ? 1 : 0.499,
                         otherwise = faces_outside(cut.cell, axis, side) ? 1 : no_edge;
            cut.gaps.at(axis).at(side) =
                has_centre
                    ? std::max(least_gap, cutter.distance_to_edge(cut.cell, axis, side, longest).value_or(otherwise))
                    : 0.5;
        });
    });
}

void Geometry::measure_edge() {
    each_cut([&](CellCutter& cutter, Cut& cut) {
        PerFace<double> own{{{1, 1}, {1, 1}, {1, 1}}};
        if (cut.is_crossed)
            each_face(grid_, [&](std::size_t axis, std::size_t side) {
                own.at(axis).at(side) = cutter.face(cut.cell, axis, side).share;
            });
        cut.edge = edge_of(cut, cut.is_crossed ? cutter.edge_area(cut.cell, cut.volume, own) : 0, own);
    });
}

// The edge closes the cell. So Gauss's theorem for a constant gives its normal, and for the position its depth.
Geometry::Edge Geometry::edge_of(const Cut& cut, double bent_area, const PerFace<double>& own) const {
    Edge edge{bent_area};
    double moment = static_cast<double>(grid_.dimensions) * cut.volume, diagonal = 0;
    each_face(grid_, [&](std::size_t axis, std::size_t side) {
        const double open = cut.apertures.at(axis).at(side), h = grid_.spacing(axis);
        edge.area += std::max(0.0, own.at(axis).at(side) - open) / h;
        edge.normal.at(axis) += (side == 0 ? open : -open) / h;
        moment -= open / 2, diagonal += h * h / 2;
    });
    const double length = std::hypot(edge.normal[0], edge.normal[1], edge.normal[2]);
    for (double& component : edge.normal) component = length > 0 ? component / length : 0;
    if (const std::size_t index = index_of(cut.cell); !pixel_edge_.smooth.empty() && pixel_edge_.smooth[index] > 0) {
        edge.area = pixel_edge_.smooth[index];
        moment *= std::pow(edge.area / pixel_edge_.staircase[index], 2);
    }
    if (edge.area > 0) edge.depth = std::clamp(moment / edge.area, -std::sqrt(diagonal) / 2, std::sqrt(diagonal) / 2);
    return edge;
}

void Geometry::move_values_inwards() {
    const std::size_t count = cuts_.size();
    const double least_depth =
        std::ranges::min(grid_.on_axes(std::array{grid_.spacing(0), grid_.spacing(1), grid_.spacing(2)})) / 2;
    const auto is_on_edge = [&](const Cut& cut) { return cut.edge.area * least_depth > negligible_share / 100; };
    for (Cut& cut : cuts_) {
        if (is_on_edge(cut) && cut.volume < 1) cut.edge.moved_depth = std::max(0.0, least_depth - cut.edge.depth);
    }
    for (std::size_t number = 0; number < count; ++number) {
        Cut& cut = cuts_[number];
        if (cut.edge.moved_depth == 0 || !is_inside(cut.cell)) continue;
        each_neighbour(cut.cell, [&](std::size_t axis, std::size_t side, const Index3& cell) {
            const double h = grid_.spacing(axis),
                         handed = cut.apertures.at(axis).at(side) * cut.edge.moved_depth / (h * h);
            if (handed == 0) return;
            Cut& other = cut_of(cell);
            cut.edge.moved_area -= handed, other.edge.moved_area += handed;
            if (is_on_edge(other)) return;
            // It has no edge of its own, and takes the mean of what its neighbours see.
            const double share = handed / other.edge.moved_area, step = side == 0 ? h : -h;
            other.edge.depth = std::lerp(other.edge.depth, cut.edge.depth + step * cut.edge.normal.at(axis), share);
            for (std::size_t along = 0; along < 3; ++along)
                other.edge.normal.at(along) = std::lerp(other.edge.normal.at(along), cut.edge.normal.at(along), share);
        });
    }
    for (Cut& cut : cuts_) {
        if (!is_on_edge(cut) && cut.edge.moved_area > 0) cut.edge.depth = std::max(cut.edge.depth, least_depth);
        cut.edge.moved_area = std::max(cut.edge.moved_area, -cut.edge.area);
    }
}

double Geometry::least_volume(const Cut& cut) const {
    double open = 0, all = 0;
    each_face(grid_, [&](std::size_t axis, std::size_t side) {
        const double conductance = std::pow(grid_.spacing(axis), -2);
        open += conductance * cut.apertures.at(axis).at(side);
        all += conductance;
    });
    const Edge& edge = cut.edge;
    if (has_exchange_ && edge.depth + edge.moved_depth > 0)
        open += (edge.area + edge.moved_area) / (edge.depth + edge.moved_depth) / 2;
    return std::min(1.0, open / all / cut_stiffness);
}

// What the neighbours cannot spare they pass on, in the next round. All ask before any gives, so that the order of the
// cells does not matter.
void Geometry::lend_to_slivers() {
    constexpr int rounds = 24;
    for (int round = 0; round < rounds; ++round) {
        std::vector<std::pair<Cut*, double>> gains;
        // NOLINTNEXTLINE(modernize-loop-convert): cut_of adds to the list
        for (std::size_t number = 0, count = cuts_.size(); number < count; ++number) {
            Cut& sliver = cuts_[number];
            const double need = least_volume(sliver) - sliver.volume;
            if (need <= 0 || !is_inside(sliver.cell)) continue;
            std::vector<std::tuple<Cut*, double, double>>
                lenders;  // each with what it can spare, and its share of the rest
            double spare = 0, shares = 0;
            each_neighbour(sliver.cell, [&](std::size_t axis, std::size_t side, const Index3& other) {
                const double aperture = sliver.apertures.at(axis).at(side);
                if (aperture == 0) return;
                Cut& lender = cut_of(other);
                lenders.emplace_back(&lender, aperture * std::max(0.0, lender.volume - least_volume(lender)),
                                     aperture * std::pow(lender.volume, 4));
                spare += std::get<1>(lenders.back()), shares += std::get<2>(lenders.back());
            });
            if (!(shares > 0)) continue;
            for (const auto& [lender, own_spare, share] : lenders)
                gains.emplace_back(
                    lender, -own_spare * need / std::max(spare, need) - std::max(0.0, need - spare) * share / shares);
            gains.emplace_back(&sliver, need);
        }
        for (const auto& [cut, gain] : gains) cut->volume += gain;
    }
    for (Cut& cut : cuts_) cut.volume = std::max({cut.volume, least_volume(cut), negligible_share});
}

void Geometry::mark_near_edge(std::size_t reach) {
    std::vector<std::uint8_t> is_near(kinds_.size()), before(kinds_.size());
    // Calls `visit(cell, the next one along the axis)`, by flat indices.
    const auto each_pair = [&](std::size_t axis, const auto& visit) {
        const std::size_t stride = index_of({axis == 0 ? 1U : 0U, axis == 1 ? 1U : 0U, axis == 2 ? 1U : 0U}),
                          last = (grid_.points.at(axis) - 1) * stride;
        for (std::size_t block = 0; block < kinds_.size(); block += last + stride) {
            for (std::size_t i = block; i < block + last; ++i) visit(i, i + stride);
            for (std::size_t i = block; i < block + stride && !grid_.has_walls(axis); ++i) visit(i + last, i);
        }
    };
    for (const Cut& cut : cuts_) is_near[index_of(cut.cell)] = is_inside(cut.cell) ? 1 : 0;
    for (std::size_t axis = 0; axis < grid_.dimensions; ++axis) {
        each_pair(axis, [&](std::size_t low, std::size_t high) {
            if (kinds_[low] != kinds_[high]) is_near[kinds_[low] == CellKind::outside ? high : low] = 1;
        });
    }
    for (std::size_t step = 0; step < reach * grid_.dimensions; ++step) {
        before = is_near;
        each_pair(step % grid_.dimensions, [&](std::size_t low, std::size_t high) {
            is_near[low] |= before[high], is_near[high] |= before[low];
        });
    }
    for (std::size_t i = 0; i < kinds_.size(); ++i) {
        if (is_near[i] != 0 && kinds_[i] != CellKind::outside) kinds_[i] = CellKind::near_edge;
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
    using enum GeometryField::Quantity;
    const GeometryField& own = fields_[field];
    const std::size_t side = own.quantity == gap ? own.part : own.is_at_low_wall ? 0 : 1;
    if (own.quantity == kind || !is_inside(cell)) return static_cast<double>(kind_of(cell));
    const Cut* cut = find_cut(cell);
    const Opening* opening =
        cut != nullptr && cut->apertures.at(own.axis).at(side) < 1 ? &cut->openings.at(own.axis).at(side) : nullptr;
    const bool is_near = kind_of(cell) == CellKind::near_edge;
    const auto is_closed = [&] { return is_near && faces_outside(cell, own.axis, side); };
    const auto edge = [&] { return cut != nullptr ? cut->edge : is_near ? whole(cell).edge : Edge{}; };
    switch (own.quantity) {
        case volume: return cut != nullptr ? cut->volume : 1;
        case aperture: return cut != nullptr ? cut->apertures.at(own.axis).at(side) : is_closed() ? 0 : 1;
        case face_centre: return opening != nullptr ? opening->centre.at(own.part) : 0;
        case face_spread: return opening != nullptr ? opening->spread.at(own.part) : spread_of_whole_face;
        case face_skew: return opening != nullptr ? opening->skew : 0;
        case gap: return cut != nullptr ? cut->gaps.at(own.axis).at(side) : is_closed() ? 0.5 : no_edge;
        case edge_area: return edge().area;
        case edge_depth: return edge().depth;
        case edge_normal: return edge().normal.at(own.axis);
        case moved_area: return edge().moved_area;
        case moved_depth: return edge().moved_depth;
        default: throw std::logic_error("no field of the shape");
    }
}

}  // namespace dapple

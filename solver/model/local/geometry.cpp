#include "solver/model/local/geometry.hpp"

#include <algorithm>
#include <atomic>

#include "solver/support/parallel.hpp"

namespace dapple {
namespace {

constexpr double negligible_share = 1e-5;

std::array<Box, 2> halves_of(const Box& box) {
    const auto axis = static_cast<std::size_t>(std::ranges::max_element(box.extent) - box.extent.begin());
    std::array halves{box, box};
    halves[0].extent.at(axis) /= 2;
    halves[1].first.at(axis) += halves[0].extent.at(axis);
    halves[1].extent.at(axis) -= halves[0].extent.at(axis);
    return halves;
}

/// What one thread cuts at a time. The bounds of a mask read all its pixels, so no larger box is bounded.
constexpr std::size_t cells_in_block = 1 << 12;

void add_blocks(const Box& box, std::vector<Box>& blocks) {
    if (volume(box.extent) <= cells_in_block) return blocks.push_back(box);
    for (const Box& half : halves_of(box)) add_blocks(half, blocks);
}

/// Calls `whole(box, is_inside)` for boxes that the edge does not cross, and `cut(cell)` for the other cells, while
/// they return true. Halving a box along one axis seldom frees it of the edge, so only every third size is bounded.
template <class Whole, class Crossed>
bool subdivide(CellCutter& cutter, const Box& box, const Whole& whole, const Crossed& cut,
               std::size_t largest_bounded = cells_in_block) {
    if (const std::size_t cells = volume(box.extent); cells <= largest_bounded) {
        if (const std::optional<bool> is_inside = cutter.is_wholly_inside(box)) return whole(box, *is_inside);
        if (cells == 1) return cut(box.first);
        largest_bounded = divide_up(cells, 8);
    }
    const auto [lower, upper] = halves_of(box);
    return subdivide(cutter, lower, whole, cut, largest_bounded) &&
           subdivide(cutter, upper, whole, cut, largest_bounded);
}

/// Of cells, that are worth a thread for a little work on each.
constexpr std::size_t least_light_share = 1 << 13;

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
    for (std::size_t axis = 0; axis < 3; ++axis) conductances_.at(axis) = std::pow(grid_.spacing(axis), -2);
    const bool has_edge = fields_.has(GeometryField::Quantity::edge_area);
    if (const std::optional<std::size_t> mask = find_mask(problem); mask && has_edge)
        pixel_edge_ = measure_pixel_edge(problem, *mask);
    const std::vector<std::uint8_t> voxels = classify_voxels(problem);
    std::ranges::transform(voxels, kinds_.begin(),
                           [](std::uint8_t is_in) { return is_in != 0 ? CellKind::regular : CellKind::outside; });
    if (voxels.empty()) {
        cut_cells();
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
    cell.at(axis) += side == 0 ? count - 1 : 1;
    if (cell.at(axis) >= count) cell.at(axis) -= count;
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
    return number == 0 ? nullptr : cuts_[number - 1];
}

Geometry::Cut& Geometry::cut_of(const Index3& cell) {
    cut_numbers_.resize(kinds_.size());
    std::uint32_t& number = cut_numbers_[index_of(cell)];
    if (number == 0)
        cuts_.push_back(&uncrossed_.emplace_back(whole(cell))), number = static_cast<std::uint32_t>(cuts_.size());
    return *cuts_[number - 1];
}

template <class Work>
void Geometry::each_cut(const Work& work) {
    parallel_for(cuts_.size(), least_light_share, [&](std::size_t first, std::size_t end) {
        for (; first < end; ++first) {
            if (is_inside(cuts_[first]->cell)) work(*cuts_[first]);
        }
    });
}

template <class Work>
void Geometry::measure_each_cut(const Work& work) {
    constexpr std::size_t least_share = 256;
    parallel_for(cuts_.size(), least_share, [&](std::size_t first, std::size_t end) {
        CellCutter cutter(problem_);
        for (; first < end; ++first) {
            if (is_inside(cuts_[first]->cell)) work(cutter, *cuts_[first]);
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

// Blocks differ much in their work, so each thread takes the next one that is left.
void Geometry::cut_cells() {
    std::vector<Box> blocks;
    add_blocks({{}, grid_.points}, blocks);
    crossed_.resize(blocks.size());
    std::atomic<std::size_t> next = 0;
    parallel_for(blocks.size(), 1, [&](std::size_t, std::size_t) {
        CellCutter cutter(problem_);
        std::vector<Index3> cells;
        const auto uncut = [&](const Box& box, bool is_inside) {
            if (!is_inside) each_point(box, [&](const Index3& cell) { kinds_[index_of(cell)] = CellKind::outside; });
            return true;
        };
        for (std::size_t block = next++; block < blocks.size(); block = next++) {
            cells.clear();
            subdivide(cutter, blocks[block], uncut, [&](const Index3& cell) { return cells.push_back(cell), true; });
            crossed_[block].reserve(cells.size());
            for (const Index3& cell : cells)
                measure(cutter, crossed_[block].emplace_back(Cut{.cell = cell, .is_crossed = true}));
        }
    });
    for (std::vector<Cut>& block : crossed_) {
        for (Cut& cut : block) cuts_.push_back(&cut);
    }
    if (!cuts_.empty()) cut_numbers_.resize(kinds_.size());
    parallel_for(cuts_.size(), least_light_share, [&](std::size_t first, std::size_t end) {
        for (; first < end; ++first) cut_numbers_[index_of(cuts_[first]->cell)] = static_cast<std::uint32_t>(first + 1);
    });
}

void Geometry::measure(CellCutter& cutter, Cut& cut) {
    const CellCutter::Part part = cutter.part(cut.cell);
    cut.volume = part.share;
    if (part.share > 0 && part.share < 1)
        cut.radial_factor =
            radial_mean(cut.cell, part.moments[0] / part.share, part.second_moments[0][0] / part.share) /
            radial_mean(cut.cell);
    // A corner too small for the samples of the volume still carries a flux along the edge.
    double largest = cut.volume;
    each_face(grid_, [&](std::size_t axis, std::size_t side) {
        const CellCutter::Part open = cutter.face(cut.cell, axis, side);
        largest = std::max(largest, cut.apertures.at(axis).at(side) = open.share);
        if (open.share > 0) cut.openings.at(axis).at(side) = opening_of(open, axis);
    });
    if (largest < negligible_share) kinds_[index_of(cut.cell)] = CellKind::outside;
    if (largest >= negligible_share) close_thin_walls(cutter, cut);
}

void Geometry::close_thin_walls(CellCutter& cutter, Cut& cut) const {
    const CellCutter::MainPart own = cutter.main_part(cut.cell);
    if (own.is_alone && !cutter.has_fine_mask()) return;
    each_face(grid_, [&](std::size_t axis, std::size_t side) {
        const std::optional<Index3> other = beside(cut.cell, axis, side);
        if (!other || cut.apertures.at(axis).at(side) == 0) return;
        const CellCutter::MainPart theirs = cutter.main_part(*other);
        if (!CellCutter::touch(side == 0 ? theirs : own, side == 0 ? own : theirs, axis))
            cut.apertures.at(axis).at(side) = 0;
    });
}

// A face is as open as the narrower of its two sides. Each is settled from the cell below it, and so by one thread.
void Geometry::match_faces() {
    std::vector<std::uint8_t> faces_whole(cuts_.size());
    each_cut([&](Cut& cut) {
        each_face(grid_, [&](std::size_t axis, std::size_t side) {
            double& own = cut.apertures.at(axis).at(side);
            if (own < negligible_share || faces_outside(cut.cell, axis, side)) own = 0;
        });
        each_neighbour(cut.cell, [&](std::size_t axis, std::size_t side, const Index3& cell) {
            if (cut.apertures.at(axis).at(side) < 1 && find_cut(cell) == nullptr)
                faces_whole[cut_numbers_[index_of(cut.cell)] - 1] = 1;
        });
    });
    for (std::size_t number = 0; number < faces_whole.size(); ++number) {
        if (faces_whole[number] == 0) continue;
        const Cut& cut = *cuts_[number];
        each_neighbour(cut.cell, [&](std::size_t axis, std::size_t side, const Index3& cell) {
            if (cut.apertures.at(axis).at(side) < 1) cut_of(cell);
        });
    }
    each_cut([&](Cut& low) {
        each_neighbour(low.cell, [&](std::size_t axis, std::size_t side, const Index3& cell) {
            const std::uint32_t number = cut_numbers_[index_of(cell)];
            if (side == 0 || number == 0) return;
            Cut& high = *cuts_[number - 1];
            double &below = low.apertures.at(axis)[1], &above = high.apertures.at(axis)[0];
            if (std::pair(below, cut_numbers_[index_of(low.cell)]) < std::pair(above, number))
                above = below, high.openings.at(axis)[0] = low.openings.at(axis)[1];
            else
                below = above, low.openings.at(axis)[1] = high.openings.at(axis)[0];
        });
    });
    each_cut([&](const Cut& cut) {
        if (std::max(cut.volume, least_volume(cut)) == 0) kinds_[index_of(cut.cell)] = CellKind::outside;
    });
}

void Geometry::measure_gaps() {
    constexpr double least_gap = 1e-3;
    // NOLINTNEXTLINE(modernize-loop-convert): cut_of adds to the list
    for (std::size_t number = 0, count = cuts_.size(); number < count; ++number)
        each_neighbour(cuts_[number]->cell, [&](std::size_t, std::size_t, const Index3& other) { cut_of(other); });
    measure_each_cut([&](CellCutter& cutter, Cut& cut) {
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
    measure_each_cut([&](CellCutter& cutter, Cut& cut) {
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
    each_cut([&](Cut& cut) {
        if (is_on_edge(cut) && cut.volume < 1) cut.edge.moved_depth = std::max(0.0, least_depth - cut.edge.depth);
    });
    for (std::size_t number = 0; number < count; ++number) {
        Cut& cut = *cuts_[number];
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
    each_cut([&](Cut& cut) {
        if (!is_on_edge(cut) && cut.edge.moved_area > 0) cut.edge.depth = std::max(cut.edge.depth, least_depth);
        cut.edge.moved_area = std::max(cut.edge.moved_area, -cut.edge.area);
    });
}

double Geometry::radial_mean(const Index3& cell, double offset, double square) const {
    if (problem_.symmetry == Symmetry::none) return 1;
    const double radius = grid_.first_point(0) / grid_.spacing(0) + static_cast<double>(cell[0]);
    return problem_.symmetry == Symmetry::cylindrical ? radius + offset : radius * (radius + 2 * offset) + square;
}

double Geometry::least_volume(const Cut& cut) const {
    double open = 0, all = 0;
    each_face(grid_, [&](std::size_t axis, std::size_t side) {
        open += conductances_[axis] * cut.apertures[axis][side];
        all += conductances_[axis];
    });
    const Edge& edge = cut.edge;
    if (has_exchange_ && edge.depth + edge.moved_depth > 0)
        open += (edge.area + edge.moved_area) / (edge.depth + edge.moved_depth) / 2;
    return std::min(1.0, open / all / cut_stiffness);
}

void Geometry::borrow(const Cut& sliver, std::vector<std::pair<Index3, double>>& gains) const {
    const double need = least_volume(sliver) - sliver.volume;
    if (need <= 0 || !is_inside(sliver.cell)) return;
    struct Lender {
        Index3 cell;
        double spare, share;  ///< The share is of what none can spare.
    };
    std::array<Lender, 6> lenders{};
    std::size_t count = 0;
    double spare = 0, shares = 0;
    each_neighbour(sliver.cell, [&](std::size_t axis, std::size_t side, const Index3& cell) {
        const double aperture = sliver.apertures.at(axis).at(side);
        if (aperture == 0) return;
        const auto offer = [&](const Cut& own) {
            return Lender{cell, aperture * std::max(0.0, own.volume - least_volume(own)),
                          aperture * std::pow(own.volume, 4)};
        };
        const Cut* cut = find_cut(cell);
        const Lender& lender = lenders.at(count++) = cut != nullptr ? offer(*cut) : offer(whole(cell));
        spare += lender.spare, shares += lender.share;
    });
    if (!(shares > 0)) return;
    for (const Lender& lender : std::span(lenders).first(count))
        gains.emplace_back(lender.cell, (-lender.spare * need / std::max(spare, need) -
                                         std::max(0.0, need - spare) * lender.share / shares) *
                                            (radial_mean(sliver.cell) / radial_mean(lender.cell)));
    gains.emplace_back(sliver.cell, need);
}

// What the neighbours cannot spare they pass on, in the next round. All ask before any gives, so that the order of the
// cells does not matter.
void Geometry::lend_to_slivers() {
    constexpr int rounds = 24;
    each_cut([](Cut& cut) { cut.volume *= cut.radial_factor; });
    for (int round = 0; round < rounds; ++round) {
        std::vector<std::vector<std::pair<Index3, double>>> gains(divide_up(cuts_.size(), least_light_share));
        parallel_for(gains.size(), 1, [&](std::size_t first, std::size_t end) {
            for (std::size_t i = first * least_light_share; i < std::min(end * least_light_share, cuts_.size()); ++i)
                borrow(*cuts_[i], gains[i / least_light_share]);
        });
        if (std::ranges::all_of(gains, [](const auto& own) { return own.empty(); })) break;
        for (const auto& own : gains) {
            for (const auto& [cell, gain] : own) cut_of(cell).volume += gain;
        }
    }
    each_cut([&](Cut& cut) { cut.volume = std::max({cut.volume, least_volume(cut), negligible_share}); });
}

void Geometry::mark_near_edge(std::size_t reach) {
    std::vector<std::uint8_t> is_near(kinds_.size()), before;
    const std::size_t length = grid_.points[0];
    // Calls `visit(cell, the one beside it)` by flat indices, for both sides along an axis.
    const auto each_pair = [&](std::size_t axis, const auto& visit) {
        parallel_for(kinds_.size() / length, divide_up(16 * least_light_share, length),
                     [&](std::size_t row, std::size_t end) {
                         for (; row < end; ++row) {
                             const Index3 first{0, row % grid_.points[1], row / grid_.points[1]};
                             const std::size_t own = row * length, last = own + length - 1;
                             for (std::size_t i = own; i < last && axis == 0; ++i) visit(i, i + 1), visit(i + 1, i);
                             if (axis == 0 && !grid_.has_walls(0)) visit(own, last), visit(last, own);
                             for (std::size_t side = 0; side < 2 && axis > 0; ++side) {
                                 const std::size_t other = index_of(beside(first, axis, side).value_or(first));
                                 for (std::size_t x = 0; x < length; ++x) visit(own + x, other + x);
                             }
                         }
                     });
    };
    each_cut([&](const Cut& cut) { is_near[index_of(cut.cell)] = 1; });
    for (std::size_t axis = 0; axis < grid_.dimensions; ++axis) {
        each_pair(axis, [&](std::size_t own, std::size_t other) {
            if (kinds_[own] > kinds_[other]) is_near[own] = 1;
        });
    }
    for (std::size_t step = 0; step < reach * grid_.dimensions; ++step) {
        before = is_near;
        each_pair(step % grid_.dimensions, [&](std::size_t own, std::size_t other) { is_near[own] |= before[other]; });
    }
    parallel_for(kinds_.size(), 16 * least_light_share, [&](std::size_t i, std::size_t end) {
        for (; i < end; ++i) {
            if (is_near[i] != 0 && kinds_[i] != CellKind::outside) kinds_[i] = CellKind::near_edge;
        }
    });
}

void Geometry::mark_regular_runs() {
    for (std::size_t row = 0; row < kinds_.size(); row += grid_.points[0]) {
        for (std::size_t x = 0; x + cells_in_run <= grid_.points[0]; x += cells_in_run) {
            const std::span cells = std::span(kinds_).subspan(row + x, cells_in_run);
            if (std::ranges::all_of(cells, [](CellKind kind) { return kind == CellKind::regular; }))
                cells[0] = CellKind::regular_run;
        }
    }
}

void Geometry::read_row(std::size_t field, Index3 cell, std::span<double> values) const {
    const std::span row = std::span(kinds_).subspan(index_of({0, cell[1], cell[2]}), grid_.points[0]);
    const auto starts_outside_run = [&](std::size_t x) {
        return x % cells_in_run == 0 && std::ranges::all_of(row.subspan(x, std::min(cells_in_run, row.size() - x)),
                                                            [](CellKind kind) { return kind == CellKind::outside; });
    };
    std::optional<double> of_regular;
    for (double& own : values) {
        const CellKind kind = row[cell[0]];
        if (field == fields_.kind()) {
            own = starts_outside_run(cell[0]) ? kind_of_outside_run : static_cast<double>(kind);
        } else if (kind >= CellKind::regular) {
            own = of_regular ? *of_regular : of_regular.emplace(value(field, cell));
        } else {
            own = kind == CellKind::outside ? 0 : value(field, cell);
        }
        ++cell[0];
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

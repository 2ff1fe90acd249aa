#include "solver/model/spectral/kernel_quadrature.hpp"

#include <algorithm>
#include <bit>
#include <deque>
#include <mutex>
#include <optional>
#include <utility>

#include "solver/support/errors.hpp"
#include "solver/support/hash.hpp"

namespace dapple {
namespace {

/// Along each axis of a lattice, by dimensions.
constexpr std::array<std::int64_t, 3> lattice_points{1 << 15, 640, 160};

/// Far enough for all of a kernel that decays, judged along some rays. Half the box for any other, and along an axis
/// that the kernel does not depend on.
Region reach_of(const Graph& graph, const Grid& grid, NodeId kernel) {
    constexpr int octaves = 60;
    constexpr double decayed = 1e-9, negligible = 1e-17;
    constexpr std::array slopes{0.0, 1.0, -1.0, 0.618, -0.414};
    Box rays;
    for (const NodeId id : graph.walk({kernel})) {
        if (graph[id].op == Op::coordinate) rays.extent.at(graph[id].index) = slopes.size();
    }
    const auto axes = static_cast<int>(std::ranges::count(rays.extent, slopes.size()));
    const double box = std::ranges::max(grid.on_axes(grid.size));

    Evaluator evaluator(graph, {kernel});
    std::map<int, double> shells;  // about the integral over each octave of distance
    for (int octave = -octaves; octave <= octaves; ++octave) {
        const double radius = std::ldexp(box, octave);
        double sum = 0;
        each_point(rays, [&](const Index3& ray) {
            if (ray == Index3{}) return;
            sum +=
                std::abs(evaluator.evaluate([&](NodeId id) { return radius * slopes.at(ray.at(graph[id].index)); })[0]);
        });
        if (std::isfinite(sum * std::pow(radius, axes))) shells[octave] = sum * std::pow(radius, axes);
        if (octave >= 0 && !shells.contains(octave)) break;
    }
    double largest = 0;
    for (const auto& shell : shells) largest = std::max(largest, shell.second);
    const bool decays = shells.contains(0) && shells.rbegin()->second <= decayed * largest;
    int last = decays ? shells.rbegin()->first : 0;
    while (last > 2 && shells[last - 1] <= negligible * largest) --last;

    Region region{};
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis)
        region.at(axis) =
            Interval::around(0, decays && rays.extent.at(axis) > 1 ? std::ldexp(box, last) : grid.size.at(axis) / 2);
    return region;
}

/// Falls smoothly from 1 at the centre to 0 at the radius.
struct SmoothWindow {
    double centre = 0, radius = INFINITY;

    double operator()(double offset) const {
        const double share = std::min(1.0, std::abs(offset - centre) / radius);
        return (1 - std::erf(8 * share - 4) / std::erf(4.0)) / 2;
    }
};

class QuadratureBuilder {
public:
    QuadratureBuilder(const Graph& graph, const Grid& grid, NodeId kernel)
        : grid_(grid),
          most_points_(lattice_points.at(grid.dimensions - 1)),
          cubature_(graph, kernel, grid, {}, reach_of(graph, grid, kernel), 1e-15) {
        if (!cubature_.is_finite())
            throw InputError("the kernel of a convolve() must be a number at every offset, with a finite integral");
        support_ = cubature_.support(1e-16);
    }

    KernelQuadrature build() {
        if (cubature_.magnitude() == 0) return {{}, 0, true};
        if (std::optional<KernelLattice> lattice = resolved_lattice()) {
            KernelQuadrature quadrature{{}, cubature_.magnitude(), true};
            quadrature.lattices.push_back(std::move(*lattice));
            return quadrature;
        }
        return {nested_lattices(), cubature_.magnitude(), false};
    }

private:
    using Windows = std::array<SmoothWindow, 3>;

    [[nodiscard]] double spacing(std::size_t axis, int level) const { return std::ldexp(grid_.spacing(axis), level); }

    /// The lowest level at which so many points span a region.
    [[nodiscard]] int level_for(const Region& region, std::int64_t points) const {
        double widest = 0;
        for (std::size_t axis = 0; axis < grid_.dimensions; ++axis)
            widest = std::max(widest, region.at(axis).width() / grid_.spacing(axis));
        return std::ilogb(widest / static_cast<double>(points)) + 1;
    }

    /// A smooth kernel needs few points. One level could give the integral by chance, so two in a row must.
    std::optional<KernelLattice> resolved_lattice() {
        if (cubature_.has_jump()) return std::nullopt;
        constexpr std::int64_t fewest_points = 24;
        const double tolerance =
            std::clamp(cubature_.error() / cubature_.magnitude(), 1e-13, 1e-10) * cubature_.magnitude();
        bool was_resolved = false;
        for (int level = std::min(0, level_for(support_, fewest_points)); level >= level_for(support_, most_points_);
             --level) {
            sum_ = 0;
            KernelLattice lattice = sample(level, {}, std::nullopt, {});
            const bool is_resolved = std::abs(sum_ - cubature_.integral()) <= tolerance;
            if (std::exchange(was_resolved, is_resolved) && is_resolved) return lattice;
        }
        return std::nullopt;
    }

    std::vector<KernelLattice> nested_lattices() {
        // A window falls over an eighth of its radius, which must be 2.5 spacings of the next lattice.
        const int growth = std::ilogb(static_cast<double>(most_points_) / 40);
        const Region core = cubature_.support(1e-3);
        std::vector<KernelLattice> lattices;
        std::optional<Windows> inner;
        sum_ = sum_of_magnitudes_ = 0;
        for (int level = std::min({0, level_for(core, most_points_ / 3), level_for(support_, most_points_)});;
             level = level < 0 ? std::min(0, level + growth) : level + growth) {
            Windows outer;
            bool is_last = true, resolves_a_mode = false;
            for (std::size_t axis = 0; axis < grid_.dimensions; ++axis) {
                const auto in_box = static_cast<std::int64_t>(grid_.points.at(axis)) + 2;
                const double span =
                    static_cast<double>(std::max(most_points_, level == 0 ? in_box : 0)) * spacing(axis, level);
                resolves_a_mode = resolves_a_mode || 2 * spacing(axis, level) <= grid_.size.at(axis);
                if (support_.at(axis).width() <= span) continue;
                outer.at(axis) = {core.at(axis).middle(), span / 2};
                is_last = false;
            }
            if (!resolves_a_mode) {
                // What lies further out is the same all over the box.
                lattices.push_back({level, {}, HostField<double>({1, 1, 1})});
                lattices.back().weights.write({}, std::array{static_cast<double>(cubature_.integral() - sum_)});
                return lattices;
            }
            lattices.push_back(sample(level, outer, inner, cubature_.unresolved_cells(level)));
            if (is_last) break;
            inner = outer;
        }
        match_integral(lattices);
        return lattices;
    }

    KernelLattice sample(int level, const Windows& outer, const std::optional<Windows>& inner,
                         const std::map<LatticeIndex, double>& unresolved) {
        LatticeIndex first{};
        Index3 counts{1, 1, 1};
        std::array<std::vector<double>, 3> within_outer{{{1}, {1}, {1}}}, within_inner = within_outer;
        for (std::size_t axis = 0; axis < grid_.dimensions; ++axis) {
            const SmoothWindow& window = outer.at(axis);
            const double step = spacing(axis, level);
            const double low = std::max(support_.at(axis).low, window.centre - window.radius);
            const double high = std::min(support_.at(axis).high, window.centre + window.radius);
            first.at(axis) = std::llround(low / step);
            within_outer.at(axis) = within_inner.at(axis) = {};
            for (std::int64_t index = first.at(axis); index <= std::llround(high / step); ++index) {
                within_outer.at(axis).push_back(window(static_cast<double>(index) * step));
                within_inner.at(axis).push_back(inner ? inner->at(axis)(static_cast<double>(index) * step) : 0);
            }
            counts.at(axis) = within_outer.at(axis).size();
        }

        KernelLattice lattice{level, first, HostField<double>(swap_x_and_y(counts))};
        for (const Box& box : lattice.weights.boxes()) {
            std::vector<double> weights;
            each_point(box, [&](const Index3& swapped) {
                const auto [x, y, z] = swap_x_and_y(swapped);
                const LatticeIndex index{first[0] + std::int64_t(x), first[1] + std::int64_t(y),
                                         first[2] + std::int64_t(z)};
                const auto known = unresolved.find(index);
                const double size = cubature_.volume_around(index, level);
                double weight = known != unresolved.end()
                                    ? known->second
                                    : size * cubature_.value_at(cubature_.position_of(index, level));
                weight *= within_outer[0][x] * within_outer[1][y] * within_outer[2][z] -
                          within_inner[0][x] * within_inner[1][y] * within_inner[2][z];
                weights.push_back(std::isfinite(weight) ? weight : 0);
                sum_ += weights.back();
                sum_of_magnitudes_ += std::abs(weights.back());
            });
            lattice.weights.write(box, weights);
        }
        return lattice;
    }

    void match_integral(std::vector<KernelLattice>& lattices) const {
        const auto share = static_cast<double>((cubature_.integral() - sum_) / sum_of_magnitudes_);
        for (KernelLattice& lattice : lattices) {
            for (const Box& box : lattice.weights.boxes()) {
                std::vector<double> weights = lattice.weights.read(box);
                for (double& weight : weights) weight += share * std::abs(weight);
                lattice.weights.write(box, weights);
            }
        }
    }

    const Grid& grid_;
    std::int64_t most_points_;
    Cubature cubature_;
    Region support_;
    long double sum_ = 0, sum_of_magnitudes_ = 0;  ///< Of the weights so far.
};

std::uint64_t hash_of(const Graph& graph, const Grid& grid, NodeId kernel) {
    std::map<NodeId, std::uint64_t> hashes;
    for (const NodeId id : graph.walk({kernel})) {
        std::uint64_t hash = hash_combine(hash_combine(static_cast<std::uint64_t>(graph[id].op), graph[id].index),
                                          std::bit_cast<std::uint64_t>(graph[id].value));
        for (const NodeId operand : graph[id].operands) hash = hash_combine(hash, hashes.at(operand));
        hashes[id] = hash;
    }
    std::uint64_t hash = hashes.at(kernel);
    for (std::size_t axis = 0; axis < 3; ++axis)
        hash = hash_combine(hash_combine(hash, grid.points.at(axis)), std::bit_cast<std::uint64_t>(grid.size.at(axis)));
    return hash;
}

}  // namespace

// The last few are kept, since the members of a sweep mostly share their kernels.
std::shared_ptr<const KernelQuadrature> kernel_quadrature(const Graph& graph, const Grid& grid, NodeId kernel) {
    constexpr std::size_t most_kept = 4;
    static std::mutex mutex;
    static std::deque<std::pair<std::uint64_t, std::shared_ptr<const KernelQuadrature>>> kept;
    const std::uint64_t hash = hash_of(graph, grid, kernel);
    const std::lock_guard lock(mutex);
    for (const auto& [known, quadrature] : kept) {
        if (known == hash) return quadrature;
    }
    if (kept.size() == most_kept) kept.pop_front();
    return kept
        .emplace_back(hash, std::make_shared<const KernelQuadrature>(QuadratureBuilder(graph, grid, kernel).build()))
        .second;
}

}  // namespace dapple

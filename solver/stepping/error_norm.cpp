#include "solver/stepping/error_norm.hpp"

#include <algorithm>
#include <limits>
#include "solver/formula/calculus.hpp"
#include "solver/model/equations/ranges.hpp"
#include "solver/space/discretisation.hpp"

namespace dapple {
namespace {

/// Of a species' range so far, and of its size for the pattern upon it. What has faded further needs no care.
constexpr double faded = 1e-6;

void include(ErrorNorm::Worst& worst, std::size_t species, double excess, double size) {
    constexpr double greatest_share = 1e6;
    const double share = excess <= 0 ? 0 : excess / std::max(size, excess / greatest_share);
    if (share > worst.share) worst = {share, species};
}

std::optional<ErrorNorm::Worst> find_infinite(const std::vector<Comparison>& comparisons, std::size_t own_count) {
    for (std::size_t s = 0; s < own_count; ++s) {
        if (!comparisons[s].is_finite()) return {{INFINITY, s}};
    }
    return std::nullopt;
}

/// The size of a formula's terms before they cancel, with one species left out. It errs towards too little.
double size_of_terms(const Problem& problem, NodeId formula, const Sizes& sizes, std::size_t left_out) {
    const Graph& graph = problem.graph;
    const double wavenumber = highest_wavenumber(problem.box());
    std::unordered_map<NodeId, double> found;
    for (const NodeId id : graph.walk({formula}, [](const Node& node) { return (node.uses & uses_species) != 0; })) {
        const Node& node = graph[id];
        double& size = found[id] = node.is_constant() ? std::abs(node.value) : 0;
        if (node.op == Op::species)
            size = node.index == left_out ? 0 : std::max(0.0, sizes[node.index].present.magnitude());
        if ((node.uses & uses_species) == 0 || node.operands.empty()) continue;
        const double first = found.at(node.operands.front()), last = found.at(node.operands.back());
        switch (node.op) {
            case Op::add:
            case Op::subtract: size = first + last; break;
            case Op::multiply: size = first * last; break;
            case Op::divide: size = first / last; break;
            case Op::pow: size = std::pow(first, last); break;
            case Op::derivative: size = wavenumber * first; break;
            case Op::lap: size = wavenumber * wavenumber * first; break;
            case Op::negate:
            case Op::abs:
            case Op::average: size = first; break;
            default: size = std::min(first, 1.0);
        }
    }
    return std::isfinite(found.at(formula)) ? found.at(formula) : 0;
}

/// The same for a species' rate, with what enters through its walls.
double size_of_sources(const Problem& problem, std::size_t species, const Sizes& sizes, std::size_t left_out) {
    double size = size_of_terms(problem, problem.species[species].rate, sizes, left_out);
    for (const BoundaryCondition& wall : problem.species[species].walls()) {
        if (wall.kind == BoundaryCondition::Kind::influx)
            size += highest_wavenumber(problem.box()) * size_of_terms(problem, wall.value, sizes, left_out);
    }
    return size;
}

/// What a formula may yet do. Without this, a history would follow a distant pulse up from the least number there is.
double attainable_variation(const Problem& problem, NodeId formula, const Sizes& sizes) {
    std::vector<Interval> ranges;
    for (const SpeciesSize& size : sizes) ranges.push_back({size.so_far.low, size.so_far.high});
    return std::max(greatest_variation(problem, problem.graph, formula),
                    greatest_variation(problem, problem.graph, formula, ranges));
}

}  // namespace

Sizes including(Sizes sizes, const std::vector<Comparison>& comparisons) {
    for (std::size_t s = 0; s < sizes.size(); ++s) sizes[s].include(comparisons[s].values);
    return sizes;
}

ErrorNorm::ErrorNorm(const Problem& problem) : problem_(problem) {
    const bool is_single = problem.precision == Precision::float32;
    epsilon_ = is_single ? double{std::numeric_limits<float>::epsilon()} : std::numeric_limits<double>::epsilon();
    underflow_ =
        (is_single ? double{std::numeric_limits<float>::min()} : std::numeric_limits<double>::min()) / epsilon_;
    for (const Species& species : problem.own_species()) {
        is_switched_.push_back(std::ranges::any_of(problem.graph.walk({species.rate}), [&](NodeId id) {
            const Node& node = problem.graph[id];
            return can_jump(node.op) && contains(problem.graph, node.operands[0], species.value);
        }));
    }
}

bool ErrorNorm::is_population(std::size_t species, const SpeciesSize& size) const {
    constexpr double ripples = 0.2;
    return problem_.species[species].can_regrow && size.so_far.low >= -ripples * size.so_far.high;
}

// A rate that jumps can hold a species at the jump, where it chatters by as much as a step changes it.
double ErrorNorm::size_of(std::size_t species, const SpeciesSize& size) const {
    const bool can_regrow = problem_.species[species].can_regrow;
    if (is_switched_[species] && !can_regrow) return size.range();
    return std::max(std::min(size.present.magnitude(), size.range()), can_regrow ? 0 : faded * size.range());
}

// The errors of each e-fold down, and of each on the way back, all add up.
double ErrorNorm::depth_factor(std::size_t species, const SpeciesSize& size) const {
    constexpr double folds = 6, most = 8;
    if (!problem_.species[species].can_regrow || !(size.present.magnitude() < size.range())) return 1;
    return std::min(1 + std::log(size.range() / size.present.magnitude()) / folds, most);
}

std::vector<double> ErrorNorm::scales(const Sizes& sizes) const {
    std::vector<double> values(2 * sizes.size());
    for (std::size_t s = 0; s < is_switched_.size(); ++s) {
        const double size = size_of(s, sizes[s]);
        values[2 * s] =
            std::min(size, sizes[s].present.magnitude()) > underflow_ ? std::exp2(std::floor(std::log2(size))) : 0;
        values[2 * s + 1] = is_population(s, sizes[s]) ? 1 : 0;
    }
    return values;
}

// A change of a few units in the last place rounds the same way in every step. Transforms round more as the grid grows.
double ErrorNorm::rounding(double magnitude, double steps) const {
    const double of_transforms = discretisation_of(problem_).spread_rounding(problem_.grid);
    return (std::max(6.0, of_transforms) + 2 * steps) * epsilon_ * magnitude + underflow_;
}

// A species may be nothing but the rounding of the terms that make it, which no step resolves.
double ErrorNorm::rounding_of(std::size_t s, const Sizes& sizes, const Steps& steps) const {
    constexpr double margin = 8, left_by_solves = 1e-3;
    const double magnitude = sizes[s].present.magnitude(), terms = size_of_sources(problem_, s, sizes, s);
    double noise = rounding(terms, steps.count);
    if (problem_.species[s].is_algebraic) {
        // It takes the size at which its own terms balance the others. A solve magnifies the long waves of rounding.
        Sizes with_unit = sizes;
        with_unit[s].present = {1, 1};
        const double own = size_of_sources(problem_, s, with_unit, sizes.size()) - terms;
        const double least = own > 0 ? noise / own : 0,
                     most = least * static_cast<double>(std::ranges::max(problem_.grid.points));
        return rounding(magnitude, steps.count) + (magnitude < margin * most ? most : least);
    }
    // A solve leaves a trace of its error also where those terms have not arrived yet.
    if (problem_.numerics.is_implicit()) noise += left_by_solves * problem_.tolerance * terms;
    // One that counts in its own rate is as large as those terms ask.
    const bool is_rounding = magnitude < margin * noise * steps.elapsed &&
                             size_of_sources(problem_, s, sizes, sizes.size()) <= 1.001 * terms;
    return rounding(magnitude, steps.count) + (is_rounding ? noise * steps.length * steps.count : 0);
}

ErrorNorm::Worst ErrorNorm::of_window(const Sizes& before, const std::vector<Comparison>& comparisons,
                                      const Steps& steps) const {
    if (const auto infinite = find_infinite(comparisons, is_switched_.size())) return *infinite;
    Sizes sizes = including(before, comparisons);
    Worst worst;
    for (std::size_t s = 0; s < is_switched_.size(); ++s) {
        const Comparison& found = comparisons[s];
        double pattern = 2 * found.values.half_width();
        if (steps.counts_start) {
            sizes[s].present.include(before[s].present);
            pattern = std::max(pattern, 2 * before[s].present.half_width());
        }
        if (found.greatest_error() <= rounding(sizes[s].present.magnitude(), steps.count) && found.relative_error == 0)
            continue;
        const double size = size_of(s, sizes[s]), noise = rounding_of(s, sizes, steps);
        include(worst, s, found.greatest_error() - noise, size / depth_factor(s, sizes[s]));
        // A faint pattern on a level that moves would hide behind the error of that level.
        if (!is_switched_[s]) include(worst, s, found.error.half_width() - noise, std::max(pattern, faded * size));
        if (sizes[s].present.magnitude() > underflow_)
            include(worst, s, found.relative_error - rounding(1, steps.count), 1);
    }
    include_histories(sizes, comparisons, steps, worst);
    return worst;
}

ErrorNorm::Worst ErrorNorm::of_given_step(const Sizes& sizes, const std::vector<Comparison>& comparisons,
                                          const Steps& steps) const {
    if (const auto infinite = find_infinite(comparisons, is_switched_.size())) return *infinite;
    Worst worst;
    for (std::size_t s = 0; s < is_switched_.size(); ++s) {
        const bool is_relative = is_population(s, sizes[s]);
        const double noise =
            std::max(rounding_of(s, sizes, steps), is_relative ? 0 : rounding(sizes[s].so_far.magnitude(), 1));
        include(worst, s, comparisons[s].greatest_error() - noise,
                is_relative ? size_of(s, sizes[s]) : sizes[s].range());
    }
    return worst;
}

void ErrorNorm::include_histories(const Sizes& sizes, const std::vector<Comparison>& comparisons, const Steps& steps,
                                  Worst& worst) const {
    // Two halves interpolate with a quarter of the error of the whole.
    constexpr double of_halves = 0.25;
    for (const History& history : problem_.histories) {
        if (!history.level || (!history.middle && history.op != Op::time_integral)) continue;
        // A level is a difference, and has the rounding of its terms.
        const SpeciesSize& level = sizes[*history.level];
        double magnitude = level.so_far.magnitude();
        for (const NodeId id : problem_.graph.walk({history.argument})) {
            if (problem_.graph[id].op == Op::species && history.op != Op::time_integral)
                magnitude = std::max(magnitude, sizes[problem_.graph[id].index].so_far.magnitude());
        }
        const double noise =
            rounding(std::max(magnitude, size_of_terms(problem_, history.argument, sizes, sizes.size())), 1);
        const double least =
            history.op < Op::time_integral ? 0 : faded * attainable_variation(problem_, history.argument, sizes);
        if (history.middle)
            include(worst, *history.middle, of_halves * (comparisons[*history.middle].greatest_error() - noise),
                    std::max(level.range(), least));
        if (history.op != Op::time_integral) continue;
        // An integral that starts with a jump errs by the same share of itself at any step.
        const double gathered = sizes[history.record].present.magnitude();
        include(worst, history.record,
                comparisons[history.record].greatest_error() - rounding(gathered, 1) - noise * steps.length,
                std::max(gathered, (history.middle ? least : level.so_far.magnitude()) * steps.elapsed));
    }
}

}  // namespace dapple

#include "solver/model/equations/invasion.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include "solver/model/equations/gates.hpp"
#include "solver/model/equations/regrowth.hpp"
#include "solver/model/equations/split.hpp"
#include "solver/model/host/point_sampler.hpp"
#include "solver/model/limits.hpp"

namespace dapple {
namespace {

using ReactionState = std::vector<double>;

struct ReactionSample {
    PointSampler::Place place;
    double time;
    ReactionState state;
};

/// Whether some vector grows under a matrix, which lies by rows. Squaring exp(h J) again and again lets a long time
/// pass. It starts from the series to second order, since under I + h J a plain oscillation would grow.
bool has_growth(std::vector<double> matrix, std::size_t size) {
    constexpr int squarings = 36;
    double norm = 0;
    for (const double entry : matrix) norm += std::abs(entry);
    if (!std::isnormal(norm) || size == 1) return size == 1 && matrix[0] > 0;
    for (double& entry : matrix) entry *= 1e-4 / norm;
    // The matrix holds the excess over I.
    const auto combine_with_square = [&](double own, double square) {
        const std::vector<double> before = matrix;
        for (std::size_t entry = 0; entry < matrix.size(); ++entry) {
            matrix[entry] *= own;
            for (std::size_t k = 0; k < size; ++k)
                matrix[entry] += square * before[entry - entry % size + k] * before[k * size + entry % size];
        }
    };
    combine_with_square(1, 0.5);
    for (int i = 0; i < squarings; ++i) {
        combine_with_square(2, 1);
        if (std::ranges::any_of(matrix, [](double entry) { return std::abs(entry) > 1e30; })) return true;
    }
    return false;
}

bool can_be_absent(const Problem& problem, const Species& species) {
    return problem.graph[species.cutoff].is_zero() && !problem.has_additive_noise(species);
}

class InvasionSearch {
public:
    InvasionSearch(Problem& problem, std::vector<NodeId> reactions)
        : problem_(problem),
          count_(reactions.size()),
          reactions_(reactions),
          react_(problem, with_slopes(problem, std::move(reactions))) {}

    /// Each species takes Euler steps that are exponential in itself, in times that grow geometrically.
    void follow(ReactionSample sample) {
        constexpr int steps = 120;
        constexpr double growth = 1.2, first_change = 1e-3, most_change = 0.5;
        double step = INFINITY;
        for (int number = 0; number < steps; ++number, step *= growth) {
            if (number % 4 == 0) samples_.push_back(sample);
            const std::span<const double> values = react_(sample.place, sample.time, sample.state);
            for (std::size_t s = 0; s < count_; ++s) {
                const double slope = values[count_ + s];
                if (number == 0) step = std::min({step, first_change / std::abs(slope), first_change});
                if (slope > 0 && values[s] != 0) step = std::min(step, most_change / slope);
            }
            for (std::size_t s = 0; s < count_; ++s)
                sample.state[s] +=
                    values[s] == 0 ? 0 : step * values[s] * describe(Op::exprel).apply({step * values[count_ + s]});
            sample.time += step;
            if (!std::isfinite(std::accumulate(sample.state.begin(), sample.state.end(), 0.0))) return;
        }
    }

    /// Those of the species that are nothing at a place, and that no other species or source makes there.
    std::optional<std::size_t> invader_among(std::vector<std::size_t> absent, ReactionSample sample) {
        for (const std::size_t s : absent) sample.state[s] = 0;
        const std::span<const double> values = react_(sample.place, sample.time, sample.state);
        std::erase_if(absent, [&](std::size_t s) { return values[s] != 0; });
        if (absent.empty() || absent.size() > limits::exponential_species ||
            !tried_.emplace(absent, varies() ? sample.place : PointSampler::Place{}).second)
            return std::nullopt;
        std::vector<NodeId> formulas;
        for (const std::size_t row : absent) {
            for (const std::size_t column : absent)
                formulas.push_back(slope_by(problem_.graph, reactions_[row], problem_.species[column].value).id);
        }
        const std::size_t entries = formulas.size();
        for (const std::size_t s : absent) formulas.push_back(reactions_[s]);
        PointSampler jacobian(problem_, formulas);
        std::set<std::vector<double>> seen;
        for (ReactionSample other : samples_) {
            for (const std::size_t s : absent) other.state[s] = 0;
            const std::span<const double> found = jacobian(sample.place, other.time, other.state);
            const bool stays_absent =
                std::ranges::all_of(found.subspan(entries), [](double rate) { return rate == 0; });
            const std::vector<double> matrix(found.data(), found.data() + entries);
            if (!stays_absent || !std::isfinite(std::accumulate(matrix.begin(), matrix.end(), 0.0)) ||
                !seen.insert(matrix).second || !has_growth(matrix, absent.size()))
                continue;
            std::size_t fastest = 0;
            for (std::size_t i = 0; i < absent.size(); ++i) {
                if (matrix[i * (absent.size() + 1)] > matrix[fastest * (absent.size() + 1)]) fastest = i;
            }
            return absent[fastest];
        }
        return std::nullopt;
    }

private:
    static std::vector<NodeId> with_slopes(Problem& problem, std::vector<NodeId> formulas) {
        for (std::size_t s = 0; s < problem.own_species().size(); ++s)
            formulas.push_back(slope_by(problem.graph, formulas[s], problem.species[s].value).id);
        return formulas;
    }

    [[nodiscard]] bool varies() const {
        return std::ranges::any_of(
            reactions_, [&](NodeId id) { return (problem_.graph[id].uses & (uses_position | uses_input)) != 0; });
    }

    Problem& problem_;
    std::size_t count_;
    std::vector<NodeId> reactions_;
    PointSampler react_;
    std::vector<ReactionSample> samples_;
    std::set<std::pair<std::vector<std::size_t>, PointSampler::Place>> tried_;
};

}  // namespace

bool may_invade(Problem& problem) {
    std::vector<NodeId> rates;
    for (const Species& own : problem.own_species()) rates.push_back(own.written_rate);
    Problem bare = problem;
    bare.species.resize(rates.size());
    bare.histories.clear();
    find_regrowing_species(bare, rates);
    return std::ranges::any_of(bare.species, [&](const Species& own) {
        return own.can_regrow && can_be_absent(problem, own) &&
               (problem.graph[split_pointwise(problem.graph, own.written_rate).pointwise.id].uses & uses_species) != 0;
    });
}

std::optional<std::size_t> find_invader(Problem& problem, const StateSample& state, bool counts_empty_species) {
    constexpr std::size_t most_places = 200, most_followed = 4;
    const double next_to_nothing = problem.precision == Precision::float32 ? 1e-5 : 1e-9;  // well above rounding
    Graph& graph = problem.graph;
    const std::size_t count = problem.own_species().size(), points = state.points().size();
    std::vector<NodeId> reactions;
    ReactionState largest;
    for (std::size_t s = 0; s < count; ++s) {
        reactions.push_back(split_pointwise(graph, problem.species[s].written_rate).pointwise.id);
        largest.push_back(bounds_of(state.species(s)).magnitude());
    }
    const auto absent_from = [&](std::size_t point) {
        std::vector<std::size_t> absent;
        bool spreads = false;
        for (std::size_t s = 0; s < count; ++s) {
            const Species& own = problem.species[s];
            if (!state.is_void(state.species(s), point, next_to_nothing * largest[s]) || !can_be_absent(problem, own))
                continue;
            absent.push_back(s);
            spreads = spreads || (graph[own.written_rate].has_derivative() && (counts_empty_species || largest[s] > 0));
        }
        return spreads ? absent : std::vector<std::size_t>{};
    };
    std::vector<std::size_t> voids;
    for (std::size_t point = 0; point < points; ++point) {
        if (!absent_from(point).empty()) voids.push_back(point);
    }
    if (voids.empty()) return std::nullopt;

    const auto sample_at = [&](std::size_t point) {
        return ReactionSample{place_of_point(state.points()[point]), state.time(), state.state_at(point)};
    };
    std::map<ReactionState, std::size_t> starts;
    for (std::size_t point = 0; point < points; point += divide_up(points, most_places) | 1U) {
        ReactionState values = state.state_at(point);
        if (std::isfinite(std::accumulate(values.begin(), values.end(), 0.0))) starts.emplace(std::move(values), point);
    }
    InvasionSearch search(problem, reactions);
    std::size_t number = 0;
    for (const auto& [values, point] : starts) {
        if (number++ % divide_up(starts.size(), most_followed) == 0 || number == starts.size())
            search.follow(sample_at(point));
    }
    for (std::size_t i = 0; i < voids.size(); i += divide_up(voids.size(), most_places) | 1U) {
        if (const auto invader = search.invader_among(absent_from(voids[i]), sample_at(voids[i]))) return invader;
    }
    return std::nullopt;
}

}  // namespace dapple

#include "solver/model/equations/invasion.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include "solver/model/equations/gates.hpp"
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

/// Whether some vector grows under a matrix, which lies by rows. Squaring I + h J again and again lets a long time
/// pass.
bool has_growth(std::vector<double> matrix, std::size_t size) {
    constexpr int squarings = 36;
    double norm = 0;
    for (const double entry : matrix) norm += std::abs(entry);
    if (!std::isnormal(norm) || size == 1) return size == 1 && matrix[0] > 0;
    for (double& entry : matrix) entry *= 1e-4 / norm;
    for (int i = 0; i < squarings; ++i) {
        const std::vector<double> before = matrix;
        for (std::size_t entry = 0; entry < matrix.size(); ++entry) {
            matrix[entry] *= 2;
            for (std::size_t k = 0; k < size; ++k)
                matrix[entry] += before[entry - entry % size + k] * before[k * size + entry % size];
        }
        if (std::ranges::any_of(matrix, [](double entry) { return std::abs(entry) > 1e30; })) return true;
    }
    return false;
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
        for (std::size_t s = 0; s < problem.species.size(); ++s)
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

std::optional<std::size_t> find_invader(Problem& problem, const std::vector<NodeId>& rates,
                                        const std::vector<NodeId>& initial_values) {
    constexpr std::size_t scattered = 200, most_followed = 4;
    constexpr double next_to_nothing = 1e-9;
    Graph& graph = problem.graph;
    const std::size_t count = rates.size();
    std::vector<NodeId> reactions;
    reactions.reserve(count);
    for (const NodeId rate : rates) reactions.push_back(split_pointwise(graph, rate).pointwise.id);

    PointSampler initial(problem, initial_values);
    std::map<ReactionState, std::vector<PointSampler::Place>> starts;
    ReactionState largest(count);
    for (const Index3& point : scattered_points(problem.grid, scattered)) {
        const std::span<const double> values = initial(place_of_point(point), problem.clock.start);
        if (!std::isfinite(std::accumulate(values.begin(), values.end(), 0.0))) continue;
        starts[{values.begin(), values.end()}].push_back(place_of_point(point));
        for (std::size_t s = 0; s < count; ++s) largest[s] = std::max(largest[s], std::abs(values[s]));
    }
    const auto absent_from = [&](const ReactionState& state) {
        std::vector<std::size_t> absent;
        for (std::size_t s = 0; s < count; ++s) {
            const Species& own = problem.species[s];
            const bool is_random =
                problem.has_additive_noise(own) || (graph[initial_values[s]].uses & uses_random) != 0;
            // A random part counts as its mean here, so only a random factor of nothing is nothing.
            const bool is_nothing = std::abs(state[s]) <= next_to_nothing * largest[s] &&
                                    (!is_random || (largest[s] > 0 && !problem.has_additive_noise(own)));
            if (is_nothing && graph[own.cutoff].is_zero()) absent.push_back(s);
        }
        const bool spreads =
            std::ranges::any_of(absent, [&](std::size_t s) { return graph[rates[s]].has_derivative(); });
        return spreads ? absent : std::vector<std::size_t>{};
    };
    if (std::ranges::all_of(starts, [&](const auto& start) { return absent_from(start.first).empty(); }))
        return std::nullopt;

    InvasionSearch search(problem, reactions);
    std::size_t number = 0;
    for (const auto& [state, places] : starts) {
        if (number++ % divide_up(starts.size(), most_followed) == 0 || number == starts.size())
            search.follow({places[0], problem.clock.start, state});
    }
    for (const auto& [state, places] : starts) {
        for (const PointSampler::Place& place : places) {
            if (const auto invader = search.invader_among(absent_from(state), {place, problem.clock.start, state}))
                return invader;
        }
    }
    return std::nullopt;
}

}  // namespace dapple

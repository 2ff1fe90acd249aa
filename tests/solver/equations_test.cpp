// Seeded random equations on random grids and boundaries, against a slow and independent evaluator.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <valarray>

#include "tests/support/model_run.hpp"

namespace dapple::test {
namespace {

using Values = std::valarray<double>;
using State = std::array<Values, 2>;

/// Each wall is 'e' for an even reflection or 'o' for an odd one; a periodic axis has none.
using Walls = std::string;

Walls flipped(Walls walls) {
    for (char& wall : walls) wall = wall == 'e' ? 'o' : 'e';
    return walls;
}

/// Derivatives by explicit sums over sines and cosines. Both species have the same walls.
class Calculus {
public:
    Calculus(const Grid& grid, std::vector<Walls> walls) : grid_(grid), walls_(std::move(walls)) {}

    /// Multiplies each mode along an axis by `symbol(k)`, and shifts its phase by a quarter turn for each `order`.
    [[nodiscard]] Values filter(const Values& f, std::size_t axis, const Walls& walls, int order,
                                bool drops_nyquist = false) const {
        const std::size_t n = grid_.points.at(axis),
                          stride = axis == 0 ? 1 : grid_.points[0] * (axis == 1 ? 1 : grid_.points[1]);
        Values result(0.0, f.size());
        const auto position = [&](std::size_t j) {
            return (static_cast<double>(j) + (walls.empty() ? 0 : 0.5)) * grid_.spacing(axis);
        };
        for (std::size_t m = 0; m < (walls.empty() ? 2 * (n / 2 + 1) : n); ++m) {
            const std::size_t waves = walls.empty() ? m / 2 * 2 : m;
            const double k = M_PI / grid_.size.at(axis) *
                             (static_cast<double>(waves) + (walls == "oo"                    ? 1
                                                            : walls == "eo" || walls == "oe" ? 0.5
                                                                                             : 0));
            const double phase = (walls.empty() ? m % 2 == 1 : walls[0] == 'o') ? -M_PI / 2 : 0;
            Values wave(n), derived_wave(n);
            for (std::size_t j = 0; j < n; ++j) {
                wave[j] = std::cos(k * position(j) + phase);
                derived_wave[j] = std::pow(k, order) * std::cos(k * position(j) + phase + order * M_PI / 2);
            }
            const double norm = (wave * wave).sum();
            if (norm < 1e-9 || (drops_nyquist && waves == n)) continue;
            for (std::size_t line = 0; line < f.size() / n; ++line) {
                const std::slice points(line / stride * stride * n + line % stride, n, stride);
                result[points] += derived_wave * ((Values(f[points]) * wave).sum() / norm);
            }
        }
        return result;
    }

    [[nodiscard]] Values plain(const Values& f, std::size_t axis) const { return filter(f, axis, walls_[axis], 1); }
    [[nodiscard]] Values of_flux(const Values& f, std::size_t axis) const {
        return filter(f, axis, flipped(walls_[axis]), 1);
    }
    /// Of a flux without gradients, which is zero at a wall that holds its species at zero too.
    [[nodiscard]] Values of_advected(const Values& f, std::size_t axis) const {
        return filter(f, axis, walls_[axis].empty() ? "" : "oo", 1);
    }
    [[nodiscard]] Values lap(const Values& f) const {
        return sum([&](std::size_t axis) { return filter(f, axis, walls_[axis], 2); });
    }
    [[nodiscard]] Values without_nyquist(Values f) const {
        for (std::size_t axis = 0; axis < walls_.size(); ++axis)
            f = walls_[axis].empty() ? filter(f, axis, "", 0, true) : f;
        return f;
    }
    [[nodiscard]] Values sum(const std::function<Values(std::size_t)>& along) const {
        Values total = along(0);
        for (std::size_t axis = 1; axis < walls_.size(); ++axis) total += along(axis);
        return total;
    }
    [[nodiscard]] std::size_t last() const { return walls_.size() - 1; }

private:
    const Grid& grid_;
    std::vector<Walls> walls_;
};

/// {0} is the species, {1} the other, and {2} the last axis.
struct Term {
    const char* text;
    Values (*at)(const Calculus& d, const Values& u, const Values& v);
    bool is_variable_diffusion = false;
};

using C = const Calculus&;
using V = const Values&;
const std::vector<Term> terms{
    {"lap({0})", [](C d, V u, V) { return d.lap(u); }},
    {"0.3*lap({1}) + {1}", [](C d, V, V v) -> Values { return 0.3 * d.lap(v) + v; }},
    {"lap({0}^3 - 0.1*lap({0}))", [](C d, V u, V) { return d.lap(u * u * u - 0.1 * d.lap(u)); }},
    {"-ddx({0}*{1}^2)", [](C d, V u, V v) -> Values { return -d.of_advected(u * v * v, 0); }},
    {"dd{2}(2*{0})", [](C d, V u, V) { return d.of_advected(2.0 * u, d.last()); }},
    {"{1}*dd{2}({0})", [](C d, V u, V v) -> Values { return v * d.plain(u, d.last()); }},
    {"tanh(dot(grad({0}), grad({1})))",
     [](C d, V u, V v) -> Values {
         return std::tanh(d.sum([&](std::size_t a) -> Values { return d.plain(u, a) * d.plain(v, a); }));
     }},
    {"-div({0}^2*grad({1}))",
     [](C d, V u, V v) -> Values {
         return -d.sum([&](std::size_t a) { return d.of_flux(u * u * d.plain(v, a), a); });
     }},
    {"div((1 + {1}^2)*grad({0}))",
     [](C d, V u, V v) { return d.sum([&](std::size_t a) { return d.of_flux((1.0 + v * v) * d.plain(u, a), a); }); },
     true},
    {"{1}*lap({0})", [](C d, V u, V v) -> Values { return v * d.lap(u); }},
    {"{0}*mean({1}^2) - mean({0})",
     [](C, V u, V v) -> Values { return (u * (v * v).sum() - u.sum()) / static_cast<double>(u.size()); }},
};

struct Trial {
    unsigned seed;
    std::size_t dimensions;
    const char* scheme;
    bool fuses;
    bool pads;
    std::vector<std::size_t> points{};  ///< Drawn if there are none.
};

void PrintTo(const Trial& trial, std::ostream* out) { *out << trial.seed; }

void expect_agreement(const Trial& trial) {
    std::mt19937 random(trial.seed);
    std::vector<std::size_t> points;
    std::vector<Walls> walls;
    std::vector<std::string> boundary, fixed;
    for (std::size_t axis = 0; axis < trial.dimensions; ++axis) {
        points.push_back(
            std::array{4U, 5U, 6U, 9U, 10U, 12U, 15U, 20U, 42U}.at(random() % (12 - 3 * trial.dimensions)));
        if (trial.pads)
            points.back() = std::array{17U, 19U, 23U, 34U, 38U, 46U}.at(random() % (8 - 2 * trial.dimensions));
        if (!trial.points.empty()) points.back() = trial.points.at(axis);
        walls.emplace_back(std::array{"", "", "", "ee", "ee", "oo", "eo", "oe"}.at(random() % 8));
        boundary.emplace_back(walls.back().empty() ? "periodic" : "no-flux");
        const auto held = [&](std::size_t wall) { return walls.back()[wall] == 'o' ? "0" : "no-flux"; };
        if (walls.back().size() == 2) fixed.push_back(fmt::format("{}: [{}, {}]", axis_name(axis), held(0), held(1)));
    }
    std::array<std::vector<Term>, 2> chosen;
    std::string yaml =
        unit_domain(points) +
        fmt::format("parameters: {{none: 0}}\ntime: {{dt: 1e-4, steps: 2, scheme: {}}}\nspecies:\n", trial.scheme);
    for (std::size_t s = 0; s < 2; ++s) {
        std::vector<std::string> texts;
        for (int i = 0; i < 3; ++i) {
            chosen.at(s).push_back(terms[random() % terms.size()]);
            texts.push_back(
                fmt::format(fmt::runtime(chosen.at(s).back().text), "uv"[s], "vu"[s], axis_name(trial.dimensions - 1)));
        }
        yaml += fmt::format("  {}:\n    rate: none*lap(u + v) + {}\n    fixed: {{{}}}\n", "uv"[s],
                            fmt::join(texts, " + "), fmt::join(fixed, ", "));
    }
    SCOPED_TRACE(yaml + fmt::format("{}", fmt::join(boundary, " ")));
    ModelRun run(yaml, {fmt::format("domain.boundary=[{}]", fmt::join(boundary, ", ")), "domain.method=spectral"},
                 {.fuse = trial.fuses});

    const Calculus d(run.problem().grid, walls);
    const auto kept = [&](std::size_t s, const Values& f) {
        const auto& own = chosen.at(s);
        return std::any_of(own.begin(), own.end(), [](const Term& t) { return t.is_variable_diffusion; })
                   ? d.without_nyquist(f)
                   : f;
    };
    const auto advanced = [&](State state, const State& at, double h) {
        for (std::size_t s = 0; s < 2; ++s) {
            for (const Term& term : chosen.at(s)) state.at(s) += h * kept(s, term.at(d, at.at(s), at.at(1 - s)));
        }
        return state;
    };
    const auto as_field = [](const Values& values) { return Field(std::begin(values), std::end(values)); };
    State state;
    for (std::size_t s = 0; s < 2; ++s) {
        const Field start = random_field(volume(run.problem().grid.points), random);
        state.at(s) = kept(s, Values(start.data(), start.size()));
    }
    run.set_state({as_field(state[0]), as_field(state[1])});
    for (int step = 0; step < 10; ++step) state = advanced(state, advanced(state, state, 1e-5), 2e-5);
    run.run_to_end();
    // The fields change by about 1e-3.
    EXPECT_LT(distance(run.field("u"), as_field(state[0])), 2e-7);
    EXPECT_LT(distance(run.field("v"), as_field(state[1])), 2e-7);
}

/// DAPPLE_TRIALS asks for more, where kernels build faster.
std::vector<Trial> trials(unsigned first_seed, unsigned count, bool fuses, bool pads = false) {
    if (const char* more = std::getenv("DAPPLE_TRIALS")) count = static_cast<unsigned>(std::stoul(more));
    std::vector<Trial> list;
    for (unsigned i = 0; i < count; ++i)
        list.push_back(
            {first_seed + i, std::array{2U, 1U, 2U, 3U}.at(i % 4), i % 4 == 1 ? "etdrk4" : "etdrk2", fuses, pads});
    return list;
}

class RandomEquations : public testing::TestWithParam<Trial> {};

TEST_P(RandomEquations, AgreeWithTheHost) { expect_agreement(GetParam()); }

INSTANTIATE_TEST_SUITE_P(RaceCheck, RandomEquations, testing::ValuesIn(trials(100, 6, true)));
INSTANTIATE_TEST_SUITE_P(PaddedRaceCheck, RandomEquations, testing::ValuesIn(trials(300, 3, true, true)));
// Lines of several stages, whose work-items hold mirrors: idle ones, an odd first radix, and three stages.
INSTANTIATE_TEST_SUITE_P(MirrorsRaceCheck, RandomEquations,
                         testing::Values(Trial{400, 2, "etdrk2", true, false, {24, 18}},
                                         Trial{401, 2, "etdrk2", true, false, {4, 54}},
                                         Trial{402, 1, "etdrk2", true, false, {360}}));
INSTANTIATE_TEST_SUITE_P(Library, RandomEquations, testing::ValuesIn(trials(200, 2, false)));

}  // namespace
}  // namespace dapple::test

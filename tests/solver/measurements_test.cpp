// Histories, regions and tips, against closed forms and independent counts.
#include <gmock/gmock.h>

#include <complex>
#include <numbers>
#include <numeric>

#include "solver/formula/time_series.hpp"
#include "tests/support/model_run.hpp"

namespace dapple::test {
namespace {

using std::numbers::pi;

// u = sin(t) cos(x).
const std::string standing_wave = R"(
species:
  u: {rate: (lap(u) + u)/10 + v}
  v: {rate: (lap(v) + v)/10 - u, initial: cos(x)}
domain: {size: [2*pi, 1], points: [32, 4], method: spectral}
time: {end: 8}
diagnostics:
  values:
    first: at(first_time(u > 0.5), 0, 0)
    last: at(last_time(not u < 0.5 and t > 1), 0, 0)
    duration: at(duration(u > 0.5 or u < -0.5), 0, 0)
    integral: at(time_integral(u), 0, 0)
    most: at(time_maximum(u), 0, 0)
    least: at(time_minimum(u), 0, 0)
    never: at(first_time(u > 2), 0, 0)
)";
const std::vector<double> wave_measures{pi / 6, 13 * pi / 6, 4 * pi / 3 + 8 - 13 * pi / 6, 1 - std::cos(8.0), 1, -1};

struct HistoryCase {
    std::string name;
    std::vector<std::string> settings;
    double error;
};

std::ostream& operator<<(std::ostream& stream, const HistoryCase& own) { return stream << own.name; }

class Histories : public testing::TestWithParam<HistoryCase> {};

TEST_P(Histories, MeetTheirClosedFormsAndSurviveASnapshot) {
    ModelRun run(standing_wave, GetParam().settings);
    run.advance_to(3);
    const Snapshot saved = run.snapshot();
    run.advance_to(8);
    const std::vector<double> found = run.diagnostics();
    for (std::size_t i = 0; i < wave_measures.size(); ++i)
        EXPECT_NEAR(found[i], wave_measures[i], GetParam().error) << i;
    EXPECT_TRUE(std::isnan(found.back()));
    const Snapshot straight = run.snapshot();
    run.restore(saved);
    for (const double time : {3.02, 5.0, 8.0}) run.advance_to(time), run.diagnostics();
    EXPECT_EQ(run.snapshot().fields, straight.fields);
}

// The linear equation is exact under etdrk4, so there only the histories keep automatic steps short.
INSTANTIATE_TEST_SUITE_P(Schemes, Histories,
                         testing::Values(HistoryCase{"strang", {"time.dt=0.02", "precision=single"}, 3e-4},
                                         HistoryCase{"automatic", {"time.scheme=etdrk4", "time.tolerance=1e-5"}, 3e-4},
                                         HistoryCase{"derivative",
                                                     {"time.dt=0.02",
                                                      "diagnostics.values.first=at(first_time(-lap(u) > 0.5), 0, 0)"},
                                                     3e-4},
                                         HistoryCase{"local",
                                                     {"time.dt=0.02", "domain.method=finite-difference",
                                                      "diagnostics.values.first=at(first_time(-lap(u) > 0.5), 0, 0)"},
                                                     1e-3}),
                         testing::PrintToStringParamName());

TEST(RaceCheck, HistoriesChangeNoBitOfTheSolutionOnAnyCountOfDevices) {
    const std::string model = R"(
species: {u: {rate: lap(u) + u*(1 - u)*(u - 0.2), initial: rand()}}
domain: {size: [6, 8], points: [6, 8]}
time: {dt: 0.5, steps: 6}
definitions: {map: first_time(u > 0.6)})";
    ModelRun plain(model), whole(model, {"output.fields=[map]"}),
        split(model, {"output.fields=[map]"}, {.subdomains = 2}, 2);
    EXPECT_EQ(plain.run_to_end().field("u"), whole.run_to_end().field("u"));
    EXPECT_EQ(split.run_to_end().snapshot().fields, whole.snapshot().fields);
    EXPECT_THAT(whole.field("map"), testing::Contains(testing::Gt(0)));
}

TEST(History, SeesEventsAndSwitchesAtTheirTimes) {
    ModelRun run(R"(
species: {u: {rate: 0}}
events: [{at: [1, 3.5], set: {u: 2}}, {at: [2, 4], set: {u: 0}}]
domain: {size: 1, points: 2}
time: {dt: 0.5, end: 6}
diagnostics:
  values:
    first: mean(first_time(u > 1))
    last: mean(last_time(u > 1))
    duration: mean(duration(u > 1))
    integral: mean(time_integral(u))
    gated: mean(first_time(u > 1 and t > 1.2))
    pulses: mean(duration(mod(t, 1) < 0.01))
)");
    EXPECT_THAT(run.run_to_end().diagnostics(),
                testing::Pointwise(testing::DoubleNear(1e-12), {1.0, 3.5, 1.5, 3.0, 1.2, 0.06}));
}

TEST(History, SumsAMillionStepsInSinglePrecision) {
    ModelRun run(
        "species: {u: {rate: 0, initial: 0.1}}\ndomain: {size: 1, points: 2}\ntime: {dt: 0.001, end: 1000}\n"
        "precision: single\ndiagnostics: {values: {dose: mean(time_integral(u))}}");
    EXPECT_NEAR(run.run_to_end().diagnostics()[0], 100, 1e-4);
}

TEST(History, IsRefusedWhereItHasNoMeaning) {
    for (const auto& [setting, cause] :
         {std::pair("species.u.rate=duration(u > 0)", "can stand only in output"),
          {"diagnostics.values.a=mean(ddx(first_time(u > 0)))", "inside a derivative"},
          {"diagnostics.values.a=mean(first_time(maximum(u) > 0))", "cannot hold maximum()"},
          {"diagnostics.values.a=mean(time_maximum(duration(u > 0)))", "cannot hold duration()"}}) {
        EXPECT_THAT([own = setting] { pose(standing_wave, {own}); },
                    testing::ThrowsMessage<InputError>(testing::HasSubstr(cause)));
    }
}

std::size_t count_by_flooding(const Grid& grid, std::vector<bool> is_left) {
    const std::function<bool(Index3)> flood = [&](const Index3& point) {
        if (!is_left[flat_index(point, grid.points)]) return false;
        is_left[flat_index(point, grid.points)] = false;
        for (std::size_t face = 0; face < 2 * grid.dimensions; ++face) {
            Index3 next = point;
            const std::size_t axis = face / 2, count = grid.points.at(axis),
                              index = point.at(axis) + (face % 2 == 0 ? 1 : 2 * count - 1);
            next.at(axis) = index % count;
            if (!grid.has_walls(axis) || index / count % 2 == 0) flood(next);
        }
        return true;
    };
    std::size_t count = 0;
    each_point({{}, grid.points}, [&](const Index3& point) { count += flood(point) ? 1 : 0; });
    return count;
}

// Rows of one word and of several, in one slab and in many, on one device and on two.
TEST(Regions, AgreeWithAFloodOnRandomFields) {
    std::mt19937 random(5);
    for (const auto& [domain, options] : std::vector<std::pair<std::string, PlanOptions>>{
             {"{size: 1, points: 70}", {}},
             {"{size: [1, 1], points: [64, 9]}", {}},
             {"{size: [1, 1], points: [37, 90], boundary: [no-flux, periodic]}",
              {.staging_bytes = 64, .subdomains = 2}},
             {"{size: [1, 1, 1], points: [5, 7, 30], boundary: [periodic, periodic, no-flux]}", {.staging_bytes = 64}},
             {"{size: [1, 1, 1], points: [33, 4, 2], boundary: [periodic, no-flux, periodic]}", {}}}) {
        ModelRun run(
            "species: {u: {rate: 0}}\ntime: {dt: 1, end: 1}\ndiagnostics: {values: {n: regions(u > 0)}}\ndomain: " +
                domain,
            {}, options, options.subdomains);
        const Grid& grid = run.problem().grid;
        for (std::size_t trial = 0; trial < 33; ++trial) {
            std::vector<bool> holds;
            while (holds.size() < volume(grid.points)) holds.push_back(random() % 10 < trial % 11);
            run.set_field("u", Field(holds.begin(), holds.end()));
            ASSERT_EQ(run.diagnostics()[0], count_by_flooding(grid, holds)) << domain << trial;
        }
    }
}

/// Against the definition, with a sum over all points for each mode.
void expect_spectrum_by_definition(const std::string& domain, const PlanOptions& options) {
    ModelRun run(
        "species: {u: {rate: lap(u), initial: rand()}}\ntime: {dt: 1e-3, end: 1}\ndiagnostics: {spectrum: "
        "[u]}\ndomain: " +
            domain,
        {}, options, options.subdomains);
    const Grid& grid = run.problem().grid;
    const Field u = run.field("u");
    RadialSpectrum expected(grid);
    each_point({{}, grid.points}, [&](const Index3& mode) {
        Position k{};
        for (std::size_t axis = 0; axis < 3; ++axis)
            k.at(axis) = wavenumber(grid, axis, even_bases(grid).at(axis), mode.at(axis));
        std::complex<double> sum;
        each_point({{}, grid.points}, [&](const Index3& point) {
            std::complex<double> term = u[flat_index(point, grid.points)] / static_cast<double>(u.size());
            for (std::size_t axis = 0; axis < 3; ++axis) {
                const double angle =
                    k.at(axis) * (grid.first_point(axis) + static_cast<double>(point.at(axis)) * grid.spacing(axis));
                term *= !grid.has_walls(axis) ? std::polar(1.0, angle)
                        : mode.at(axis) == 0  ? 1
                                              : std::sqrt(2) * std::cos(angle);
            }
            sum += term;
        });
        expected.add(std::lround(std::hypot(k[0], k[1], k[2]) / expected.thickness()), std::norm(sum), 1);
    });
    const std::vector<RadialSpectrum::Shell> found = run.spectra().at(0), shells = expected.shells();
    ASSERT_EQ(found.size(), shells.size()) << domain;
    for (std::size_t i = 0; i < found.size(); ++i) {
        EXPECT_EQ(found[i].wavenumber, shells[i].wavenumber) << domain;
        EXPECT_NEAR(found[i].power / shells[i].power, 1, 1e-9) << domain << i;
    }
}

// In a box of 3 : 2, some modes lie on the border of two shells.
TEST(Spectra, AgreeWithTheirDefinition) {
    expect_spectrum_by_definition("{size: [3, 2], points: [24, 18]}", {.staging_bytes = 800});
    expect_spectrum_by_definition("{size: [1, 2, 3], points: [4, 5, 9], boundary: [no-flux, periodic, no-flux]}", {});
    const std::string local = "{size: [1, 2], points: [7, 10], boundary: [periodic, no-flux], method: finite-volume}";
    expect_spectrum_by_definition(local, {});
    expect_spectrum_by_definition(local, {.staging_bytes = 200, .subdomains = 2});
}

std::vector<Tip> tips_on(const std::string& domain,
                         const std::function<std::complex<double>(double, double, double)>& fields) {
    std::vector<std::vector<double>> numbers;
    std::vector<Tip> tips;
    for (const PlanOptions& options : {PlanOptions{}, {.staging_bytes = 64, .subdomains = 2}}) {
        ModelRun run(
            "species: {u: {rate: 0}, v: {rate: 0}}\ntime: {dt: 1, end: 1}\ndiagnostics: {tips: [u, v]}\ndomain: " +
                domain,
            {}, options, options.subdomains);
        run.set_field("u", run.sample([&](double x, double y, double z) { return fields(x, y, z).real(); }));
        run.set_field("v", run.sample([&](double x, double y, double z) { return fields(x, y, z).imag(); }));
        tips = run.tips();
        numbers.emplace_back();
        for (const Tip& tip : tips)
            numbers.back().insert(numbers.back().end(), tip.position.begin(), tip.position.end());
    }
    EXPECT_EQ(numbers[0], numbers[1]);
    return tips;
}

TEST(Tips, AreFoundOnceEachAndToFourthOrder) {
    for (const double shift : {0.0, 0.1, 0.3, 6.2}) {
        const std::vector<Tip> tips = tips_on(
            "{size: [2*pi, 2*pi], points: [32, 32]}",
            [&](double x, double y, double) { return std::complex(std::sin(x - shift), std::sin(y + x - 3 * shift)); });
        ASSERT_EQ(tips.size(), 4U);
        for (const auto& [at, sign] : tips) {
            EXPECT_LT(std::hypot(std::sin(at[0] - shift), std::sin(at[1] + at[0] - 3 * shift)), 3e-5);
            EXPECT_NEAR(sign, std::cos(at[0] - shift) * std::cos(at[1] + at[0] - 3 * shift), 1e-6);
        }
    }
}

TEST(Tips, TraceARingInSpace) {
    const std::vector<Tip> tips =
        tips_on("{size: [4, 4, 2], origin: [-2, -2, -1], points: [20, 20, 10], boundary: no-flux}",
                [](double x, double y, double z) { return std::complex(x * x + y * y - 1, z - x / 4); });
    EXPECT_EQ(tips.size(), 44U);  // it crosses 10, 10 and 2 planes twice
    for (const auto& [at, sign] : tips) EXPECT_LT(std::hypot(std::hypot(at[0], at[1]) - 1, at[2] - at[0] / 4), 1e-9);
}

TEST(Series, IsBoundedExactlyOnAnySpan) {
    std::mt19937 random(7);
    Field times(3000);
    std::iota(times.begin(), times.end(), 0);
    const TimeSeries series(times, random_field(times.size(), random));
    for (int trial = 0; trial < 200; ++trial) {
        const Field ends = random_field(2, random);
        const Interval span{3100 * std::min(ends[0], ends[1]) - 50, 3100 * std::max(ends[0], ends[1]) - 50};
        Interval expected = Interval::of(series(span.low));
        for (const double time : times)
            expected = hull(expected, Interval::of(series(std::clamp(time, span.low, span.high))));
        ASSERT_EQ(std::pair(series.bounds(span).low, series.bounds(span).high), std::pair(expected.low, expected.high));
    }
}

}  // namespace
}  // namespace dapple::test

// Diagnostics and output fields.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/model_run.hpp"

namespace dapple::test {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

TEST(Diagnostics, MatchClosedForms) {
    ModelRun run(R"yaml(
definitions: {excess: u - mean(u)}
species:
  u: {rate: 0, initial: 2 + sin(x)*cos(2*y) + 0.25*cos(4*x)}
domain: {size: [2*pi, 2*pi], points: [8, 9], origin: [-pi, 0]}
time: {dt: 0.5, steps: 3}
output: {fields: [u, excess]}
diagnostics:
  values:
    mean: mean(u)
    integral: integral(u*t)
    highest: maximum(u)
    lowest: minimum(u)
    variance: mean(excess^2)
    between: at(u, 0.3, 1.7)
    on_grid: at(u, pi/2, 0)
    ramp: at(x*(u > 0), 0.3, 1.7)
    moving: at(u, 10*t, 0)
    clock: t^2)yaml");
    const auto u = [](double x, double y) { return 2 + std::sin(x) * std::cos(2 * y) + 0.25 * std::cos(4 * x); };
    const Field lowest = run.field("u");
    const Field expected{
        2,   12 * M_PI * M_PI, 3.25, *std::min_element(lowest.begin(), lowest.end()), 0.3125, u(0.3, 1.7), 3.25,
        0.3, u(15, 0),         2.25};
    EXPECT_THAT(run.run_to_end().diagnostics(), Pointwise(DoubleNear(1e-13), expected));
    EXPECT_LT(distance(run.field("excess"), run.sample([&](double x, double y, double) { return u(x, y) - 2; })),
              1e-14);
}

TEST(Diagnostics, ProbesAreExactForParabolasAtFacesEdgesAndCorners) {
    const auto u = [](double x, double y, double z) { return (x + 1) * (x + 2) * (3 - y * y) * (1 + z + z * z); };
    const std::vector<std::array<double, 3>> places{{0, 0, 0},          {0.9, 0.7, 0.6}, {0.02, 0.6, 0.1},
                                                    {0.85, 0.05, 0.25}, {0.9, 0.33, 0},  {0.41, 0.7, 0.27}};
    std::string values;
    Field expected;
    for (const auto& [x, y, z] : places) {
        values += fmt::format("p{}: 'at(u, {}, {}, {})', ", expected.size(), x, y, z);
        expected.push_back(u(x, y, z));
    }
    const std::string yaml =
        "species: {u: {rate: 0, initial: (x + 1)*(x + 2)*(3 - y^2)*(1 + z + z^2)}}\ntime: {dt: 1, steps: 0}\n"
        "domain: {size: [0.9, 0.7, 0.6], points: [9, 7, 6], boundary: no-flux}\ndiagnostics: {values: {" +
        values + "}}";
    for (const PlanOptions& options : {PlanOptions{}, {.staging_bytes = 130}, {.subdomains = 2}})
        EXPECT_THAT(ModelRun(yaml, {}, options).diagnostics(), Pointwise(DoubleNear(1e-12), expected));
}

TEST(Diagnostics, SumAccuratelyInSinglePrecision) {
    ModelRun run(
        "species: {u: {rate: 0, initial: 1000 + rand()}, w: {rate: 0, initial: randn()}}\n"
        "time: {dt: 1, steps: 0}\nprecision: single\ndiagnostics: {values: {a: integral(u), b: integral(w)}}\n" +
        unit_domain({130, 110, 90}));
    const auto sum = [&](const char* name) {
        const Field field = run.field(name);
        return static_cast<double>(std::accumulate(field.begin(), field.end(), 0.0L));
    };
    EXPECT_NEAR(run.diagnostics()[0] / sum("u"), 1, 1e-12);
    EXPECT_NEAR(run.diagnostics()[1], sum("w"), 1e-7);
}

TEST(RaceCheck, ReductionsPassANanOn) {
    ModelRun run(
        "species: {u: {rate: 0, initial: x}}\ntime: {dt: 1, steps: 0}\n"
        "diagnostics: {values: {a: maximum(sqrt(u - 1)), b: minimum(sqrt(1999 - u)), c: mean(1/u), d: maximum(u)}}\n" +
        unit_domain({2001}));
    EXPECT_THAT(run.diagnostics(), testing::ElementsAre(testing::IsNan(), testing::IsNan(), INFINITY, 2000));
}

TEST(Slabs, CarryEveryPointBothWays) {
    ModelRun run(
        "species: {u: {rate: 0, initial: x + 10*y + 100*z}}\ntime: {dt: 1, steps: 0}\n" + unit_domain({7, 5, 3}), {},
        {.staging_bytes = 130});
    EXPECT_EQ(run.field("u"), run.sample([](double x, double y, double z) { return x + 10 * y + 100 * z; }));
    std::mt19937 random(1);
    const Field written = random_field(105, random);
    run.set_state({written});
    EXPECT_EQ(run.field("u"), written);
}

}  // namespace
}  // namespace dapple::test

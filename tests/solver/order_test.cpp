// Measured orders of convergence in time, and published answers. Each prints what docs/validation.md tabulates.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <cmath>

#include "tests/support/model_run.hpp"

namespace dapple::test {
namespace {

/// log2 of the ratio of the greatest errors as the step is halved; with no closed form, of successive differences.
double measured_order(const std::string& yaml, double dt, std::vector<std::string> settings,
                      const std::function<double(double, double, double)>& exact = {}) {
    std::vector<Field> results;
    Field reference;
    for (int halvings = 0; halvings < (exact ? 2 : 3); ++halvings) {
        settings.push_back(fmt::format("time.dt={}", std::ldexp(dt, -halvings)));
        ModelRun run(yaml, settings);
        results.push_back(run.run_to_end().field("u"));
        if (exact) reference = run.sample(exact);
    }
    const double order = std::log2(distance(results[0], exact ? reference : results[1]) /
                                   distance(results[1], exact ? reference : results[2]));
    fmt::print("order {:.2f} with {}\n", order, fmt::join(settings.begin(), settings.end() - results.size(), " "));
    return order;
}

struct OrderCase {
    const char* scheme;
    const char* boundary;
    std::size_t dimensions;
    double order;
};

void PrintTo(const OrderCase& c, std::ostream* out) { *out << c.scheme << ' ' << c.boundary << ' ' << c.dimensions; }

class Order : public testing::TestWithParam<OrderCase> {};

TEST_P(Order, HoldsWithSourcesInSpaceAndTime) {
    const auto [scheme, boundary, dimensions, order] = GetParam();
    const std::string yaml = fmt::format(
        "definitions: {{shape: {}, exact: shape*cos(t)}}\n"
        "species: {{u: {{rate: 0.5*lap(u) - u^3 + exact^3 + 0.5*{}*exact - shape*sin(t), initial: exact}}}}\n"
        "domain: {{size: [{}], points: [{}]}}\ntime: {{start: 0.5, end: 1.5}}",
        std::array{"cos(x)", "cos(x)*cos(y)", "cos(x)*cos(y)*cos(z)"}.at(dimensions - 1), dimensions,
        fmt::join(std::vector<std::string>(dimensions, "2*pi"), ","), fmt::join(std::vector(dimensions, 12), ","));
    const auto exact = [](double x, double y, double z) {
        return std::cos(x) * std::cos(y) * std::cos(z) * std::cos(1.5);
    };
    EXPECT_NEAR(
        measured_order(yaml, 0.01, {fmt::format("time.scheme={}", scheme), fmt::format("domain.boundary={}", boundary)},
                       exact),
        order, 0.06);
}

INSTANTIATE_TEST_SUITE_P(Schemes, Order,
                         testing::Values(OrderCase{"strang", "periodic", 1, 2}, OrderCase{"strang", "periodic", 2, 2},
                                         OrderCase{"strang", "[no-flux, periodic, no-flux]", 3, 2},
                                         OrderCase{"strang", "no-flux", 2, 2}, OrderCase{"etdrk2", "periodic", 1, 2},
                                         OrderCase{"etdrk2", "no-flux", 1, 2}, OrderCase{"etdrk4", "periodic", 2, 4},
                                         OrderCase{"etdrk4", "no-flux", 1, 4}));

TEST(OrderAtWalls, DropsWhereASourceHasASlope) {
    const std::string yaml =
        "species: {u: {rate: lap(u) + x*sin(3*t)}}\ndomain: {size: 1, points: 2048, boundary: no-flux}\ntime: {end: 1}";
    EXPECT_NEAR(measured_order(yaml, 0.005, {"time.scheme=strang"}), 1.5, 0.1);
    EXPECT_NEAR(measured_order(yaml, 0.005, {"time.scheme=etdrk2"}), 2, 0.1);
    EXPECT_NEAR(measured_order(yaml, 0.005, {"time.scheme=etdrk4"}), 4, 0.3);
    const std::string slope_in_state = "species.u.rate=lap(u) + x*sin(3*t)*(1 + u^2 + u)";
    EXPECT_GT(measured_order(yaml, 0.005, {"time.scheme=etdrk4", slope_in_state}), 3);
}

TEST(OrderOfReactions, IsThatOfTheMethod) {
    const std::string yaml = "species: {u: {rate: cos(t)*u^2, initial: 0.5}}\ntime: {end: 1}\n" + unit_domain({2});
    const auto exact = [](double, double, double) { return 1 / (2 - std::sin(1)); };
    EXPECT_NEAR(measured_order(yaml, 0.02, {"time.reaction=midpoint"}, exact), 2, 0.05);
    EXPECT_NEAR(measured_order(yaml, 0.05, {"time.reaction=rk4"}, exact), 4, 0.1);
    EXPECT_NEAR(measured_order(yaml, 0.02, {"time.reaction=stiff"}, exact), 2, 0.05);
}

TEST(Published, BarkleySpiralPeriod) {
    ModelRun run(shipped_model("barkley-spiral"));
    std::vector<double> crossings;
    for (double before = 1; run.step() < run.end; run.take_steps(1)) {
        const double now = run.diagnostics()[0];
        if (before < 0.5 && now >= 0.5)
            crossings.push_back(run.problem().clock.time(Moment{run.step(), (0.5 - now) / (now - before)}));
        before = now;
    }
    const double period = crossings.back() - crossings[crossings.size() - 2];
    fmt::print("period {:.5f}\n", period);
    EXPECT_NEAR(period / 3.34442, 1, 2e-4);
}

TEST(Published, PfhubSpinodalEnergies) {
    ModelRun run(shipped_model("cahn-hilliard"), {"time.dt=0.25"});
    const double mass = run.diagnostics()[1];
    for (const double energy : {319.046, 317.023, 304.078}) {
        fmt::print("energy {:.3f}\n", run.diagnostics()[0]);
        EXPECT_NEAR(run.diagnostics()[0] / energy, 1, 5e-4);
        EXPECT_NEAR(run.diagnostics()[1] / mass, 1, 1e-15);
        run.take_steps(20);
    }
}

TEST(Published, NagumoFront) {
    for (const auto& [scheme, bound] : {std::pair("etdrk4", 1.2e-9), {"strang", 1e-4}}) {
        ModelRun run(shipped_model("nagumo-front"), {fmt::format("time.scheme={}", scheme)});
        const Field exact = run.sample(
            [](double x, double, double) { return 1 / (1 + std::exp((x - 40 - 10 * std::sqrt(2)) / std::sqrt(2))); });
        const double error = distance(run.run_to_end().field("u"), exact);
        fmt::print("error {:.2e} with {}\n", error, scheme);
        EXPECT_LT(error, bound);
    }
}

TEST(Published, SchnakenbergThreshold) {
    const auto growth = [](double lambda) {
        ModelRun run(R"yaml(
parameters: {k: sqrt(sqrt(2) - 1), λ: 1}
species:
  u: {rate: lap(u) - u + u^2*v, initial: λ + 1e-6*cos(k*x)}
  v: {rate: 60*lap(v) + λ - u^2*v, initial: 1/λ}
domain: {size: 2*pi/k, points: 16}
time: {dt: 0.005, end: 20, scheme: etdrk4}
diagnostics: {values: {amplitude: maximum(u) - minimum(u)}})yaml",
                     {fmt::format("parameters.λ={}", lambda)});
        run.take_steps(2000);
        const double before = run.diagnostics()[0];
        return std::log(run.run_to_end().diagnostics()[0] / before);
    };
    const double below = growth(3.208), above = growth(3.209), threshold = 3.208 + 0.001 * below / (below - above);
    fmt::print("threshold {:.6f}\n", threshold);
    EXPECT_NEAR(threshold, std::sqrt(60 * (3 - std::sqrt(8))), 1e-5);
}

}  // namespace
}  // namespace dapple::test

// Formulas mean what they do on paper: at their limits, at walls, and at the seam of a periodic box.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>

#include "solver/formula/interval.hpp"
#include "tests/support/model_run.hpp"

namespace dapple::test {
namespace {

using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

long double bernoulli(long double z) { return z == 0 ? 1 : z / std::expm1(z); }

TEST(Singularities, AreRemovedInAnySpellingAndBothPrecisions) {
    using Exact = long double (*)(long double);
    const Exact opening = [](long double w) { return bernoulli(-w / 10); };
    const std::vector<std::pair<const char*, Exact>> spellings{
        {"0.1*(V + 40)/(1 - exp(-(V + 40)/10))", opening},
        {"(0.1*V + 4)/(1 - exp(-0.1*V - 4))", opening},
        {"-(V - half)/k/(exp((half - V)/k) - 1)", opening},
        {"1/(10 - 10*exp(-4)*exp(-V/10))*(40 + V)", opening},
        {"(V + 40)*(1 - e^(-(V + 40)/k))^-1/k", opening},
        {"-0.1*(V + 40)/expm1(-(V + 40)/10)", opening},
        {"(V + 40)/10*exp(V/10)/(exp(V/10) - exp(-4))", opening},
        {"((V + 40)*3 - (V + 40)*2*exp(-(V + 40)/25))/(1 - exp(-(V + 40)/25))",
         [](long double w) { return 25 * (3 - 2 * std::exp(-w / 25)) * bernoulli(-w / 25); }},
        {"(exp((V + 40)/9) - 1)/(V + 40)", [](long double w) { return 1 / (9 * bernoulli(w / 9)); }},
        {"(V + 40)/tanh((V + 40)/5)", [](long double w) { return w == 0 ? 5 : w / std::tanh(w / 5); }},
        {"((V + 40)/sinh((V + 40)/20))^2",
         [](long double w) { return w == 0 ? 400 : std::pow(w / std::sinh(w / 20), 2); }},
        {"log(1 + (V + 40)/99)/(V + 40)", [](long double w) { return w == 0 ? 1 / 99.0L : std::log1p(w / 99) / w; }},
    };
    std::string model =
        "parameters: {half: -40, k: 10, e: exp(1)}\nspecies: {V: {rate: 0, initial: -1}}\ntime: {dt: 1, steps: "
        "1}\ndefinitions:\n";
    std::vector<std::string> names;
    for (const auto& spelling : spellings)
        model += fmt::format("  {}: {}\n", names.emplace_back(fmt::format("f{}", names.size())), spelling.first);
    model += fmt::format("output: {{fields: [{}]}}\n", fmt::join(names, ", ")) + unit_domain({10});
    for (const auto& [precision, tolerance] : {std::pair("single", 3e-6), {"double", 1e-13}}) {
        ModelRun run(model, {std::string("precision=") + precision});
        run.set_state({{-40, -40.000004, -39.999996, -40 + 1e-13, -40 - 1e-9, -39.999, -40.1, -38, -85, 20}});
        const Field voltages = run.field("V");
        for (std::size_t i = 0; i < names.size(); ++i) {
            const Field found = run.field(names[i]);
            for (std::size_t j = 0; j < found.size(); ++j)
                EXPECT_NEAR(found[j] / spellings[i].second(voltages[j] + 40.0L), 1, tolerance)
                    << spellings[i].first << " at " << voltages[j];
        }
    }
}

TEST(Singularities, KeepTheirLimitInConstantsInTimeAndUnderTheStiffMethod) {
    ModelRun run(R"yaml(
parameters: {rest: -40, opening: 0.1*(rest + 40)/(1 - exp(-(rest + 40)/10))}
species:
  V: {rate: 0, initial: rest}
  m: {rate: 0.1*(V + 40)/(1 - exp(-(V + 40)/10))*(1 - m) - 4*exp(-(V + 65)/18)*m}
time: {dt: 0.001, end: 1, reaction: stiff}
diagnostics: {values: {m: mean(m), constant: opening, clock: (t - 1)/(1 - exp(1 - t)), slope: "mean(diff(V/(1 - exp(-V)), V))", at_limit: "mean(diff((V + 40)/(1 - exp(-V - 40)), V))"}}
)yaml" + unit_domain({4}));
    const double sum = 1 + 4 * std::exp(-25.0 / 18);
    EXPECT_THAT(run.run_to_end().diagnostics(), ElementsAre(DoubleNear(-std::expm1(-sum) / sum, 1e-6), 1, 1,
                                                            DoubleNear(39 * std::exp(-40), 1e-28), 0.5));
}

TEST(Singularities, ATruePoleStays) {
    ModelRun run(
        "species: {V: {rate: 0, initial: -40}}\ntime: {dt: 1, steps: 1}\ndiagnostics: {values: {pole: maximum((V + "
        "41)/(1 - exp(-(V + 40)/10)))}}\n" +
        unit_domain({4}));
    EXPECT_TRUE(std::isinf(run.diagnostics()[0]));
}

TEST(Signs, RoundingAndRipplesLeaveNoDomain) {
    ModelRun run(R"yaml(
species:
  s: {rate: lap(s), initial: exp(-(x - 20)^2)}
  hill: {rate: s^2.5/(0.5^2.5 + s^2.5)}
  root: {rate: sqrt(s)}
  entropy: {rate: -s*log(s)}
domain: {size: 40, points: 256}
time: {dt: 0.01, end: 1}
diagnostics: {values: {hill: "at(hill, 20)", root: "at(root, 20)", entropy: integral(entropy), sum: integral(sqrt(s))}}
)yaml");
    // s = exp(-x^2/w)/sqrt(w), with w = 1 + 4t.
    const double entropy = std::sqrt(M_PI) * (0.5 + (5 * std::log(5) - 4) / 8);
    EXPECT_THAT(run.run_to_end().diagnostics(),
                ElementsAre(DoubleNear(0.606238, 1e-4), DoubleNear((std::pow(5, 0.75) - 1) / 3, 1e-4),
                            DoubleNear(entropy, 1e-4), DoubleNear(std::sqrt(2 * M_PI * std::sqrt(5)), 1e-5)));
}

TEST(Signs, RipplesDoNotCrossThePoleOfAnUptake) {
    for (const char* scheme : {"time.scheme=strang", "time.scheme=etdrk2"}) {
        ModelRun run(
            "species: {u: {rate: lap(u) - u/(0.001 + u), initial: x < 5}}\ndomain: {size: 20, points: 128, boundary: "
            "no-flux}\n"
            "time: {dt: 0.001, end: 0.5}\ndiagnostics: {values: {mass: integral(u)}}",
            {scheme});
        EXPECT_NEAR(run.run_to_end().diagnostics()[0], 2.146, 0.03);
    }
}

TEST(Signs, AreKnownOnlyWhereTheEquationsKeepThem) {
    const auto is_kept = [](const std::vector<std::string>& settings) {
        return pose(
                   "species: {u: {rate: lap(u), initial: 1}, v: {rate: lap(v), initial: 1}, w: {rate: sqrt(u) - "
                   "1}}\ntime: {dt: 1, steps: 1}\n"
                   "domain: {size: [1, 1], points: [8, 8], boundary: [no-flux, periodic]}",
                   settings)
            .problem.species[0]
            .is_nonnegative;
    };
    for (const char* setting : {"rate=div((1 + x)*grad(u) - u*grad(w)) + u*w", "rate=lap(u^2) - 3*ddy(u) + v*(1 - u)",
                                "rate=(lap(u*(1 + v)) - u)/(1 + x)", "rate=mean(v) - fraclap(u, 0.5)",
                                "initial=x - x^2", "initial=1 + 0.1*randn()", "noise=sqrt(u)", "fixed={x: [0, 2]}"})
        EXPECT_TRUE(is_kept({std::string("species.u.") + setting})) << setting;
    for (const char* setting :
         {"rate=lap(u) - v", "rate=lap(u) + w", "rate=lap(u) + lap(v)", "rate=-lap(lap(u))", "rate=ddx(ddy(u))",
          "rate=ddy(v)", "rate=sin(t)", "initial=x - 0.1", "initial=randn()", "noise=0.1", "fixed={x: [0, -1]}"})
        EXPECT_FALSE(is_kept({std::string("species.u.") + setting})) << setting;
    EXPECT_FALSE(is_kept({"events=[{at: 1, set: {u: u - 1}}]"}));
    EXPECT_FALSE(is_kept({"species.u.rate=v", "species.v.rate=-1"}));
}

TEST(Walls, AFactorOutsideTheDerivativesKeepsTheMass) {
    std::string model =
                    "definitions: {phi: 1 + x, flux: ddx(d) - 2*d}\ndomain: {size: 1, points: 16, boundary: "
                    "no-flux}\ntime: {dt: 2e-4, end: 0.2}\nspecies:\n",
                columns;
    char name = 'a';
    for (const char* rate :
         {"ddx(ddx(a) - 2*a)/phi", "(lap(b) - 2*ddx(b))/(1 + x)", "lap(c)/phi - 2/phi*ddx(c)", "phi^-1*ddx(flux)",
          "1/phi*(lap(e) - ddx(x*e))", "lap(f*(1 + x/2))/(2*phi)", "-(2*ddx(g) - div((1 + x/9)*grad(g)))/phi"}) {
        model += fmt::format("  {}: {{rate: {}, initial: 1}}\n", name, rate);
        columns += fmt::format("    {0}: integral(phi*{0})\n", name++);
    }
    EXPECT_THAT(ModelRun(model + "diagnostics:\n  values:\n" + columns).run_to_end().diagnostics(),
                Each(DoubleNear(1.5, 1e-12)));
}

TEST(Walls, ADriftWithItsOwnFactorStaysPlain) {
    // A uniform field has no slope, so only a flux that the wall stops could change it.
    ModelRun run(R"yaml(
species:
  a: {rate: lap(a) - (1 + x)*ddx(a), initial: 1}
  b: {rate: (x*lap(b) + ddx(b))/x, initial: 1}
  c: {rate: lap(c) - c*ddx(c), initial: 1}
domain: {size: 1, origin: 1, points: 8, boundary: outflow}
time: {dt: 1e-3, steps: 20}
)yaml");
    EXPECT_THAT(run.run_to_end().state(), Each(Each(DoubleNear(1, 1e-13))));
}

TEST(Periodic, PositionFollowsByTheProductRule) {
    ModelRun run(R"yaml(
species:
  u: {rate: 0, initial: cos(x)*sin(y)}
  stretched: {rate: ddx(x*stretched), initial: 1}
  layered: {rate: div((1 + x/9)*grad(layered)), initial: 1 + sin(x)}
  stirred: {rate: ddx(sin(x - t)*stirred), initial: 1 + cos(x)}
domain: {size: [2*pi, 2*pi], points: [16, 8]}
time: {dt: 0.005, end: 0.2}
diagnostics:
  values:
    product: maximum(abs(ddx(x*u) - (cos(x) - x*sin(x))*sin(y)))
    mixed: maximum(abs(ddx(ddy(x*y*u)) - (cos(x) - x*sin(x))*(sin(y) + y*cos(y))))
    bowl: maximum(abs(lap((x - pi)^2 + y) - 2))
    stretched: maximum(abs(stretched - exp(t)))
    layered: mean(layered) - 1
    stirred: mean(stirred) - 1
)yaml");
    EXPECT_THAT(run.run_to_end().diagnostics(), Each(DoubleNear(0, 1e-10)));
}

TEST(Probes, StayNearTheirNeighboursAtAWall) {
    ModelRun run(
        "species: {V: {rate: 0}}\ndomain: {size: [8, 8], points: [8, 8], boundary: no-flux}\ntime: {dt: 1, steps: 1}\n"
        "diagnostics: {values: {corner: 'at(V, 8, 8)', wall: 'at(V, 8, 3.3)', near: 'at(V, 7.1, 0)'}}");
    for (double front = 4; front < 9; front += 0.13) {
        run.set_state(
            {run.sample([&](double x, double y, double) { return std::tanh((std::max(x, y) - front) / 0.4); })});
        EXPECT_THAT(run.diagnostics(), Each(DoubleNear(0, 1.5))) << front;
    }
    run.set_state({run.sample([](double x, double y, double) { return (x - 7) * (x - 7) + 3 * y; })});
    EXPECT_THAT(run.diagnostics(),
                ElementsAre(DoubleNear(25, 1e-12), DoubleNear(10.9, 1e-12), DoubleNear(0.01, 1e-12)));
}

TEST(Diff, IsThePartialDerivative) {
    const std::string model =
        "parameters: {a: 3}\nspecies: {u: {rate: 0, initial: 2}, v: {rate: 0, initial: 5}}\ntime: {dt: 1, steps: 1}\n" +
        unit_domain({4});
    const auto value = [&](const std::string& formula) {
        return ModelRun(model, {"diagnostics.values.d=mean(" + formula + ")"}).diagnostics()[0];
    };
    EXPECT_DOUBLE_EQ(value("diff(a^2*u^3*v + lap(v), u) + 1000*diff(diff(a^2*u*v, a), v)"), 9 * 12 * 5 + 12000);
    EXPECT_THAT([&] { value("diff(u, x)"); }, ThrowsMessage<InputError>(HasSubstr("ddx(f)")));
    EXPECT_THAT([&] { value("diff(lap(u), u)"); }, ThrowsMessage<InputError>(HasSubstr("cannot reach inside")));
}

TEST(Hints, TranslateOtherTools) {
    for (const auto& [typed, hint] : {std::pair("div(gradient(u))", "'grad'"),
                                      {"u_xx", "ddx(ddx(u))"},
                                      {"uxy", "ddy(ddx(u))"},
                                      {"laplacian_u", "lap(u)"},
                                      {"Heaviside(u)", "'heaviside'"},
                                      {"divergence(u)", "'div'"},
                                      {"d_dx(u)", "'ddx'"},
                                      {"where(u, 1, 0)", "'if'"},
                                      {"Abs(u)", "'abs'"}}) {
        const std::string model =
            fmt::format("species: {{u: {{rate: '{}'}}}}\ntime: {{dt: 1, steps: 1}}\n", typed) + unit_domain({4, 4});
        EXPECT_THAT([&] { pose(model); }, ThrowsMessage<InputError>(HasSubstr(hint)));
    }
}

TEST(Intervals, HoldEveryValueOfEveryOperation) {
    std::mt19937 random(7);
    std::uniform_real_distribution<double> unit(0, 1);
    const auto number = [&] {
        return random() % 3 == 0 ? static_cast<double>(random() % 7) - 3 : 8 * unit(random) - 4;
    };
    for (auto op = Op::negate; op != Op::lap; op = static_cast<Op>(static_cast<int>(op) + 1)) {
        for (int trial = 0; trial < 2000 && describe(op).apply != nullptr && op != Op::ratio; ++trial) {
            IntervalArguments bounds;
            Arguments values{};
            for (std::size_t i = 0; i < 3; ++i) {
                const double low = number();
                bounds.at(i) = {low, low + (random() % 3 == 0 ? 0 : std::abs(number()))};
                values.at(i) = std::lerp(low, bounds.at(i).high,
                                         random() % 2 == 0 ? unit(random) : static_cast<double>(random() % 2));
            }
            const double value = describe(op).apply(values);
            const Interval result = bound_operation(op, bounds) + Interval::around(0, 1e-12 * (1 + std::abs(value)));
            ASSERT_TRUE(!std::isfinite(value) || result.holds(value))
                << describe(op).name << ' ' << values[0] << ' ' << values[1];
        }
    }
}

}  // namespace
}  // namespace dapple::test

// What the control of steps must not miss, against closed forms; and what it must not waste.
#include <gmock/gmock.h>

#include "solver/model/accuracy.hpp"
#include "tests/support/model_run.hpp"

namespace dapple::test {
namespace {

using Settings = std::vector<std::string>;

const double root_pi = std::sqrt(M_PI);

std::string model_of(const std::string& species, double end, const std::string& value = "0") {
    return fmt::format(
        "species: {{{}}}\ndomain: {{size: 2*pi, points: 16}}\ntime: {{end: {}}}\ndiagnostics: {{values: {{v: '{}'}}}}",
        species, end, value);
}

struct ClosedForm {
    std::string name, species;
    double end;
    std::string value;
    double expected;
    Settings settings{};
    Step most_steps = 20'000;
};

std::ostream& operator<<(std::ostream& stream, const ClosedForm& own) { return stream << own.name; }

class DefaultSteps : public testing::TestWithParam<ClosedForm> {};

TEST_P(DefaultSteps, GiveTheRightValue) {
    const ClosedForm& own = GetParam();
    ModelRun run(model_of(own.species, own.end, own.value), own.settings);
    run.advance_to(own.end);
    EXPECT_NEAR(run.diagnostics().back() / own.expected, 1, 2e-3);
    EXPECT_THAT(run.steps_taken(), testing::AllOf(testing::Gt(0), testing::Le(own.most_steps)));
}

// 1/u grows tenfold as fast while it is treated as it falls afterwards.
const std::string treated = "u: {rate: 0.1*lap(u) + u*(1 - u) - 11*u*(t < 10), initial: 0.5}";
constexpr double regrown = 1 / 3.1;
const std::string ramp = "u: {rate: 0.1*lap(u) + 1}";

INSTANTIATE_TEST_SUITE_P(
    Cases, DefaultSteps,
    testing::Values(
        ClosedForm{"decay", "u: {rate: 0.1*lap(u) - u, initial: 2 + cos(x)}", 10, "mean(u)", 2 * std::exp(-10), {}, 20},
        ClosedForm{"regrowth", treated, 110, "mean(u)", regrown},
        ClosedForm{"pulse_at_a_round_time",
                   "u: {rate: 0.1*lap(u) + exp(-((t - 64)/0.1)^2), initial: cos(x)}",
                   100,
                   "mean(u)",
                   0.1 * root_pi,
                   {},
                   300},
        // One midpoint step and two halves both multiply by 625.
        ClosedForm{
            "unstable_given_step", "u: {rate: 0.1*lap(u) - 160*(u - 1), initial: 2}", 1, "mean(u)", 1, {"time.dt=0.1"}},
        ClosedForm{"history_of_a_ramp", ramp, 100, "mean(time_integral(exp(-((u - 64)/0.05)^2)))", 0.05 * root_pi}),
    testing::PrintToStringParamName());

INSTANTIATE_TEST_SUITE_P(
    Kinds, DefaultSteps,
    testing::Values(
        ClosedForm{"regrowth_etdrk2", treated, 110, "mean(u)", regrown, {"time.scheme=etdrk2"}, 50'000},
        ClosedForm{"regrowth_etdrk4", treated, 110, "mean(u)", regrown, {"time.scheme=etdrk4"}},
        ClosedForm{"regrowth_in_one_pool",
                   "u: {rate: 0.01*lap(u) + u*(1 - u) - 11*u*(t < 10)*(x < pi), initial: 0.5}",
                   110,
                   "minimum(u)",
                   regrown,
                   {"domain.boundary=no-flux", "domain.shape=abs(x - pi) > 1"}},
        ClosedForm{"faint_pattern", "u: {rate: lap(u) + u*(1 - u), initial: 0.01*(1 + 1e-6*cos(x))}", 6,
                   "maximum(u) - minimum(u)", 2e-8 / std::pow(0.99 + 0.01 * std::exp(6), 2)},
        ClosedForm{"spent_decay",
                   "a: {rate: lap(a) - 100*a, initial: 1}, b: {rate: lap(b) + 100*a}",
                   1e9,
                   "mean(b)",
                   1,
                   {},
                   3000},
        ClosedForm{"mixed_units", "a: {rate: 1e-3*lap(a) - 1e-21*a*b, initial: 1e-9}, b: {rate: -b, initial: 1e21}", 5,
                   "mean(a)", 1e-9 * std::exp(std::exp(-5) - 1)},
        ClosedForm{"femtoseconds", "u: {rate: 1e15*(1 - u^2)}", 2e-15, "mean(u)", std::tanh(2), {}, 200},
        ClosedForm{
            "rounding_alone",
            "u: {rate: lap(u) + sin(t)*u/10, initial: 1 + cos(x)/3}, v: {rate: lap(v) + sin(t)*v/10, initial: 3 + "
            "cos(x)}, w: {rate: 3*u - v}",
            50,
            "1 + 1e6*mean(w)",
            1,
            {},
            500},
        ClosedForm{
            "extinction", "u: {rate: 0.1*lap(u) - sqrt(u), initial: 1 + cos(x)/2}", 100, "1 + mean(u)", 1, {}, 2000},
        ClosedForm{"pulse_into_nothing", "u: {rate: 0.1*lap(u) + exp(-(t - 50)^2)*cos(x)^2}", 100, "mean(u)",
                   root_pi / 2},
        ClosedForm{"bolus", "u: {rate: '0.1*lap(u) + (t > 50)*exp(-max(t - 50, 0)/0.1)'}", 100, "mean(u)", 0.1},
        ClosedForm{"triangle", "u: {rate: 'max(0, 1 - abs(t - 64)/0.0079)'}", 100, "mean(u)", 0.0079},
        ClosedForm{"beam", "u: {rate: 0.1*lap(u) + exp(-(x - 100*(t - 50))^2)}", 100, "mean(u)", root_pi / 100},
        ClosedForm{"beam_at_a_given_step",
                   "u: {rate: 0.1*lap(u) + exp(-(x - 100*(t - 50))^2)}",
                   100,
                   "mean(u)",
                   root_pi / 100,
                   {"time.dt=1"}},
        ClosedForm{"pulse_timed_by_place", "u: {rate: '1000*(abs(t - 40 - 10*(x > 3)) < 0.0005)'}", 100, "mean(u)", 1},
        ClosedForm{"pulse_on_one_point",
                   "u: {rate: 'exp(-((t - 32)/0.01)^2 - 99*((x - pi)^2 + (y - 5*pi/8)^2))'}",
                   100,
                   "maximum(u)",
                   0.01 * root_pi,
                   {"domain.size=[2*pi, 2*pi]", "domain.points=[16, 16]"}},
        ClosedForm{"narrow_band", ramp + ", v: {rate: (u > 70)*(u < 70.5)}", 100, "mean(v)", 0.5},
        ClosedForm{"narrow_band_anywhere", ramp + ", v: {rate: (u > 61.37)*(u < 61.78)}", 100, "mean(v)", 0.41},
        // The last stages of a long step lie where the rate is 0, so that the step and its halves change nothing.
        ClosedForm{"filling", "u: {rate: 0.1*(u < 1)}", 40, "mean(u)", 1},
        ClosedForm{"saturation", "u: {rate: 1/(1 + exp(u - 50))}", 50 + std::exp(5) + 5, "mean(u)", 55},
        ClosedForm{"zero_order_uptake", "u: {rate: -10*u/(0.001 + u), initial: 100}", 24, "1 + mean(u)", 1},
        ClosedForm{"zero_order_uptake_in_a_pattern", "u: {rate: -u/(1e-5 + u), initial: 1 + cos(x)/3}", 2,
                   "1 + mean(u)", 1},
        ClosedForm{"zero_order_uptake_at_a_given_step",
                   "u: {rate: -10*u/(0.001 + u), initial: 100}",
                   24,
                   "1 + mean(u)",
                   1,
                   {"time.dt=0.03"},
                   200'000},
        ClosedForm{"exchange_with_a_slow_loss",
                   "a: {rate: 100*(b - a) - 1e-3*a, initial: 1}, b: {rate: 100*(a - b)}",
                   200,
                   "mean(a)",
                   std::exp(-0.1) / 2,
                   {},
                   100'000},
        ClosedForm{"follower_in_single_precision",
                   "u: {rate: 1e-4*(2 - u), initial: 1}, v: {rate: 100*(u - v)}",
                   1e4,
                   "mean(v)",
                   2 - std::exp(-1),
                   {"precision=single"}},
        ClosedForm{
            "extinction_everywhere_at_once", "u: {rate: -sqrt(u), initial: 1}", 1000, "1 + mean(u)", 1, {}, 2000},
        ClosedForm{"time_above", ramp, 100, "mean(time_integral(u > 70))", 30},
        // Every stage of u is exact, so only the curvature of the explicit terms shows the error.
        ClosedForm{"square_of_a_drift",
                   "u: {rate: -ddx(u), initial: cos(x)}, v: {rate: u^2}",
                   100,
                   "at(v, 0)",
                   50 + std::sin(200) / 4,
                   {"time.scheme=etdrk4"}},
        ClosedForm{"drift_by_whole_turns",
                   "u: {rate: -2*pi*ddx(u), initial: cos(x)}",
                   1000.125,
                   "at(u, 0)",
                   M_SQRT1_2,
                   {},
                   20}),
    testing::PrintToStringParamName());

TEST(Regrowth, IsFoundInCyclesButNotInBindings) {
    const auto regrowing = [](const std::string& species) {
        std::vector<std::string> names;
        for (const Species& own : pose(model_of(species, 1)).problem.species) {
            if (own.can_regrow) names.push_back(own.name);
        }
        return names;
    };
    EXPECT_THAT(
        regrowing("S: {rate: R/9 - (t > 5)*S*I}, E: {rate: (t > 5)*S*I - E}, I: {rate: E - I/4}, R: {rate: I/4 - R/9}"),
        testing::ElementsAre("E", "I"));
    EXPECT_THAT(regrowing("a: {rate: c - 9*a*b}, b: {rate: c - 9*a*b}, c: {rate: 9*a*b - c}"), testing::IsEmpty());
    const std::string trap = "c: {rate: 5*q - c*(1 - q/3)}, q: {rate: lap(q) + c*(1 - q/3) - 5*q, initial: ";
    EXPECT_THAT(regrowing(trap + "3}"), testing::IsEmpty());
    EXPECT_THAT(regrowing(trap + "4}"), testing::Contains("c"));
    EXPECT_THAT(regrowing("u: {rate: 0.04*(1 - u) - u*v^2}, v: {rate: u*v^2 - v/10}"), testing::IsEmpty());
}

TEST(Regrowth, FromBelowThePrecisionIsRefusedOnceItWouldShow) {
    ModelRun run(model_of(treated, 200), {"precision=single"});
    run.advance_to(80);
    EXPECT_THAT([&] { run.advance_to(110); },
                testing::ThrowsMessage<Divergence>(testing::HasSubstr("u fell below what single precision holds")));
}

class InsideWindows : public testing::TestWithParam<Settings> {};

// The mean of u is logistic, and a history sees it pass a half.
TEST_P(InsideWindows, StatesHoldTheToleranceAndChangeNoBit) {
    const std::shared_ptr<Connection> connection = connect(test_device());
    const std::string model = model_of("u: {rate: 0.1*lap(u) + u*(1 - u), initial: 1e-6}", 20, "mean(u)");
    ModelRun dense(model, GetParam(), {}, 1, connection),
        sparse(model, GetParam(), {.has_spare_memory = true}, 1, connection);
    for (int row = 1; row <= 250; ++row) {
        const double time = 0.08 * row;
        dense.advance_to(time);
        EXPECT_NEAR(dense.diagnostics()[0] * (1 + (1e6 - 1) * std::exp(-time)), 1, 2e-3) << time;
        if (row % 83 != 0) continue;
        sparse.advance_to(time);
        EXPECT_EQ(sparse.diagnostics(), dense.diagnostics()) << time;
    }
}

INSTANTIATE_TEST_SUITE_P(Schemes, InsideWindows,
                         testing::Values(Settings{}, Settings{"time.scheme=etdrk4"},
                                         Settings{"time.dt=0.08", "time.tolerance=1e-4"},
                                         Settings{"diagnostics.values.w=mean(time_integral(u))"}));

// Under strang the kernels read their record of changes without an atomic, which is harmless but counts as a race.
TEST(RaceCheck, ControlledStepsMeasureTheReactionOnSubdomains) {
    const std::string model = R"yaml(
species:
  a: {rate: lap(a) + a*(1 - a) - 40*(x > 5)*(y > 3)*(a*b - c), initial: 0.5}
  b: {rate: -40*(x > 5)*(y > 3)*(a*b - c), initial: 0.5}
  c: {rate: 40*(x > 5)*(y > 3)*(a*b - c), initial: 0.25}
domain: {size: [7, 6], points: [7, 6]}
time: {end: 0.03, scheme: etdrk2}
)yaml";
    ModelRun one(model), several(model, {}, {.subdomains = 2, .has_spare_memory = true});
    // The binding relaxes at 40 (a + b + 1), less a little for the growth of a.
    EXPECT_NEAR(one.stepping_state().at("stiffness").at(0), 80, 1);
    EXPECT_EQ(one.run_to_end().state(), several.run_to_end().state());
}

TEST(Order, DoesNotDependOnSpelling) {
    for (const char* decay : {"sqrt(1 + u^2)", "(1 + u^2)^0.5", "hypot(1, u)", "exp(log1p(u^2)/2)"}) {
        for (const Settings& steps : {Settings{"time.scheme=etdrk4"}, Settings{"time.scheme=etdrk4", "time.dt=0.1"}}) {
            const std::string species =
                fmt::format("u: {{rate: lap(u) + u - u^3 - w}}, w: {{rate: 'u - w*{}'}}", decay);
            EXPECT_EQ(accuracy_of(pose(model_of(species, 1), steps).problem).order, 4) << decay;
        }
    }
}

}  // namespace
}  // namespace dapple::test

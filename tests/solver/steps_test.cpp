// Automatic steps, the watch on a given step, and switches in time.
#include <gmock/gmock.h>

#include "solver/stepping/switch_finder.hpp"
#include "tests/support/model_run.hpp"

namespace dapple::test {
namespace {

using Settings = std::vector<std::string>;

const std::string front = R"yaml(
species: {u: {rate: lap(u) + u*(1 - u)*(u - 1/4), initial: 1/(1 + exp((x - 40)/sqrt(2)))}}
domain: {size: 100, points: 256, boundary: no-flux}
time: {end: 40}
)yaml";

class Tolerance : public testing::TestWithParam<const char*> {};

TEST_P(Tolerance, BoundsTheGlobalError) {
    const std::shared_ptr<Connection> connection = connect(test_device());
    double before = 1;
    for (const double tolerance : {1e-3, 1e-4, 1e-6, 1e-8}) {
        ModelRun run(front, {fmt::format("time.tolerance={}", tolerance), fmt::format("time.scheme={}", GetParam())},
                     {}, 1, connection);
        const Field exact = run.sample(
            [](double x, double, double) { return 1 / (1 + std::exp((x - 40 - std::sqrt(200)) / M_SQRT2)); });
        const double error = distance(run.run_to_end().field("u"), exact);
        fmt::print("{} at a tolerance of {}: error {:.1e} in {} steps\n", GetParam(), tolerance, error,
                   run.steps_taken());
        EXPECT_LT(error, 30 * tolerance);
        EXPECT_LE(error, std::exchange(before, error));
    }
}

INSTANTIATE_TEST_SUITE_P(PublishedFront, Tolerance, testing::Values("strang", "etdrk2", "etdrk4"));

const std::string excitable = R"yaml(
species:
  u: {rate: "lap(u) + 50*u*(1 - u)*(u - (v + 0.02)/0.75) + (mod(t, 0.7) < 0.01)", initial: exp(-x^2 - y^2)}
  v: {rate: u - v}
events: [{at: 1, set: {v: v/2}}]
domain: {size: [8, 6], points: [16, 12], origin: [-4, -3]}
time: {end: 2}
)yaml";

class Grouping : public testing::TestWithParam<Settings> {};

TEST_P(Grouping, OfStepsAndReadingsChangesNoBit) {
    const std::shared_ptr<Connection> connection = connect(test_device());
    ModelRun whole(excitable, GetParam(), {.has_spare_memory = true}, 1, connection);
    ModelRun read(excitable, GetParam(), {.subdomains = 2}, 1, connection),
        restored(excitable, GetParam(), {}, 1, connection);
    whole.advance_to(2);
    ASSERT_GT(whole.steps_taken(), 30);
    for (const double time : {0.125, 0.25, 1.0, 1.375}) {
        const Step target = read.problem().clock.nearest_step(time);
        while (read.step() < target) read.take_retreat(), read.advance_towards(target, 3);
        read.field("u");
    }
    restored.restore(read.snapshot());
    for (ModelRun* run : {&read, &restored}) {
        run->advance_to(2);
        EXPECT_EQ(run->state(), whole.state());
    }
}

INSTANTIATE_TEST_SUITE_P(Controls, Grouping,
                         testing::Values(Settings{}, Settings{"time.dt=0.125"},
                                         Settings{"time.scheme=etdrk2",
                                                  "species.v.rate=div((1 + 9*u^2)*grad(v)) + u - v"}));

TEST(Watch, LeavesASafeStepAlone) {
    ModelRun watched(front, {"time.dt=0.05"}), unchecked(front, {"time.dt=0.05", "time.tolerance=none"});
    EXPECT_EQ(watched.run_to_end().state(), unchecked.run_to_end().state());
    EXPECT_EQ(watched.steps_taken(), 800);
}

struct StepCase {
    std::string name, species;
    double dt, end, expected, allowed;
    std::string scheme = "strang";
};

std::ostream& operator<<(std::ostream& stream, const StepCase& own) { return stream << own.name; }

class GivenStep : public testing::TestWithParam<StepCase> {};

TEST_P(GivenStep, GivesTheRightValue) {
    const StepCase& own = GetParam();
    ModelRun run(
        fmt::format("species: {{{}}}\ndomain: {{size: 2*pi, points: 32}}\ntime: {{dt: {}, end: {}, scheme: {}}}",
                    own.species, own.dt, own.end, own.scheme));
    run.advance_to(own.end);
    EXPECT_NEAR(run.field("u")[0], own.expected, own.allowed);
}

// Its error passes the first check, as that of a rough start would, and does not fade. Short steps give 40.73.
TEST(GivenSteps, GoBackToTheStartOfAPulseThatTheySlow) {
    ModelRun run(R"yaml(
species:
  u: {rate: lap(u) + 50*u*(1 - u)*(u - (v + 0.06)/0.75), initial: exp(-x^2/9)}
  v: {rate: u - v}
domain: {size: 60, points: 512, boundary: no-flux}
time: {dt: 0.1, end: 10}
diagnostics: {values: {centre: integral(x*u)/integral(u)}}
)yaml");
    run.advance_to(10);
    EXPECT_NEAR(run.diagnostics().back(), 40.73, 0.1);
}

const std::string short_pulses = R"x(u: {rate: "lap(u) + 50*(mod(t, 1.1) < 0.02)"})x";

// In fast_decay, the midpoint rule leaves a decay of 2 in each half step exactly where it is.
INSTANTIATE_TEST_SUITE_P(
    Cases, GivenStep,
    testing::Values(

        StepCase{"fast_decay", "u: {rate: lap(u) - 40*u, initial: 1}", 0.1, 1, 0, 1e-4},
        StepCase{"false_steady_state", "u: {rate: lap(u) + 50*u*(1 - u), initial: 0.5}", 0.1, 10, 1, 1e-3},
        StepCase{"smooth_pulse", "u: {rate: lap(u) + exp(-((t - 5.03)/0.004)^2)/0.004}", 0.1, 10, std::sqrt(M_PI),
                 1e-3},
        StepCase{"pulses_strang", short_pulses, 0.1, 11, 10, 1e-9},
        StepCase{"pulses_etdrk2", short_pulses, 0.1, 11, 10, 1e-9, "etdrk2"},
        StepCase{"pulses_etdrk4", short_pulses, 0.1, 11, 10, 1e-9, "etdrk4"},
        StepCase{"tiny_pulse", R"x(u: {rate: "if(t > 0.33 and t < 0.33 + 1e-8, 1e8, 0) + floor(t/0.45)"})x", 0.5, 1,
                 1.65, 1e-5},
        StepCase{"diffusivity_in_time", "u: {rate: (1 + sin(t)/2)*lap(u), initial: cos(x)}", 0.5, 2,
                 std::exp(-2.5 + std::cos(2) / 2), 1e-11},
        StepCase{"drift_in_time", "u: {rate: lap(u)/10 - 2*t*ddx(u), initial: cos(x)}", 0.5, 2,
                 std::exp(-0.2) * std::cos(4), 1e-13}),
    testing::PrintToStringParamName());

class TimedDiffusion : public testing::TestWithParam<std::tuple<std::vector<std::size_t>, const char*, bool>> {};

TEST_P(TimedDiffusion, IsExactOnEveryKindOfLine) {
    const auto& [points, boundary, fuses] = GetParam();
    ModelRun run(
        fmt::format(
            "species: {{u: {{rate: lap(u)/(1 + t)^2 + t*ddy(ddy(u)), initial: cos(2*pi*x/{})*cos(2*pi*y/{})}}}}\n"
            "time: {{dt: 0.05, end: 1}}\n{}",
            points[0], points[1], unit_domain(points)),
        {fmt::format("domain.boundary={}", boundary)}, {.fuse = fuses});
    ASSERT_EQ(run.problem().numerics.scheme, Scheme::strang);
    const double along_x = std::pow(2 * M_PI / static_cast<double>(points[0]), 2),
                 along_y = std::pow(2 * M_PI / static_cast<double>(points[1]), 2);
    Field expected = run.field("u");
    for (double& value : expected) value *= std::exp(-along_x / 2 - along_y);
    expect_stopping_changes_no_bit(run);
    EXPECT_LT(distance(run.field("u"), expected), 1e-13);
}

INSTANTIATE_TEST_SUITE_P(Lines, TimedDiffusion,
                         testing::Values(std::tuple(std::vector<std::size_t>{11, 8, 4}, "no-flux", true),
                                         std::tuple(std::vector<std::size_t>{6, 8}, "periodic", false)));

TEST(Stabiliser, LetsAGivenStepStandFarBeyondTheExplicitLimit) {
    // The steady state of this source is cos(x). The explicit limit is about 2e-4.
    ModelRun run(R"yaml(
species: {u: {rate: "div((2 + sin(x))*grad(u)) + 2*cos(x) + sin(2*x)", initial: 0.9*cos(x)}}
domain: {size: 2*pi, points: 128}
time: {dt: 0.05, end: 20}
)yaml");
    run.advance_to(20);
    EXPECT_EQ(run.steps_taken(), 400);
    EXPECT_LT(distance(run.field("u"), run.sample([](double x, double, double) { return std::cos(x); })), 1e-9);
}

TEST(Stabiliser, FollowsADiffusivityThatGrowsWithItsSpecies) {
    ModelRun run(
        "species: {u: {rate: div(u^2*grad(u)) + 1, initial: 1 + cos(x)/2}}\ndomain: {size: 2*pi, points: 128}\ntime: "
        "{end: 20}");
    run.advance_to(20);
    EXPECT_LT(distance(run.field("u"), Field(128, 21)), 1e-3);
    EXPECT_LT(run.steps_taken(), 1000);  // explicit steps would be a million
}

TEST(Failure, NamesThePlaceTheTimeAndTheTerm) {
    const auto message_of = [](const std::string& species) {
        ModelRun run("species: {" + species + "}\ndomain: {size: 8, points: 8}\ntime: {end: 2}");
        try {
            run.advance_to(2);
        } catch (const Divergence& divergence) {
            EXPECT_TRUE(std::isfinite(run.field("u")[3]));
            return std::string(divergence.what());
        }
        return std::string();
    };
    EXPECT_THAT(message_of("w: {rate: u}, u: {rate: u^2, initial: 0.5 + (x == 3)/2}"),
                testing::ContainsRegex("species u .* at t = (1|1.000.*|0.999.*), first at x = 3: it had reached"));
    EXPECT_THAT(
        message_of("u: {rate: -1, initial: 1 + (x - 5)^2}, w: {rate: sqrt(u)}"),
        testing::ContainsRegex("species w .* at t = (1|1.000.*|0.999.*), first at x = 5: sqrt.u. leaves its domain"));
}

TEST(Switches, AreAllFoundWhateverThePeriod) {
    std::mt19937 random(5);
    for (int trial = 0; trial < 100; ++trial) {
        const double period = static_cast<double>(1 + random() % 999) / 100,
                     width = period / static_cast<double>(2 + random() % 999);
        const Problem problem = pose(fmt::format("species: {{u: {{rate: 'mod(t, {}) < {}'}}}}\ntime: {{end: 1}}\n{}",
                                                 period, width, unit_domain({2})))
                                    .problem;
        SwitchFinder finder(problem);
        double time = 0;
        for (int pulse = 0; pulse < 30; ++pulse) {
            for (const double expected : {pulse * period + width, (pulse + 1) * period}) {
                time = finder.next(time + finder.margin(time), 1000).value_or(0);
                ASSERT_NEAR(time, expected, 1e-14 * expected) << period << " " << width;
            }
        }
    }
}

TEST(Switches, AreRefusedByNameWhereTheyCannotBeLocated) {
    for (const auto& [rate, cause] :
         {std::pair("t == 1", "lasts no time"), {"floor(t*u)", "mixes time with a species"}}) {
        const std::string yaml =
            fmt::format("species: {{u: {{rate: {}}}}}\ntime: {{end: 2}}\n{}", rate, unit_domain({2}));
        EXPECT_THAT([&] { pose(yaml); }, testing::ThrowsMessage<InputError>(testing::HasSubstr(cause)));
    }
}

}  // namespace
}  // namespace dapple::test

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <deque>

#include "solver/simulation_batch.hpp"
#include "tests/support/model_run.hpp"

namespace dapple::test {
namespace {

using testing::HasSubstr;

const std::string traffic = R"yaml(
parameters: {a: 0.2}
species:
  rho: {rate: -ddx(rho*(1 - rho)), initial: 0.3 + a*sin(2*pi*x)}
domain: {size: 1, points: 200}
time: {end: 1}
diagnostics: {values: {top: maximum(rho), low: minimum(rho)}}
)yaml";

const std::string cleared_ground = R"yaml(
species:
  u: {rate: lap(u) + u*(1 - u), initial: 1}
domain: {size: 600, points: 1024, origin: -300}
time: {end: 40}
diagnostics: {values: {front: integral(u)/2, far: "at(u, 250)"}}
)yaml";

// The wave breaks at t = 1 / (0.8 pi) = 0.398. The extremes at t = 1 are from its characteristics.
TEST(ChoiceOfMethod, TurnsToFiniteVolumesJustBeforeAShock) {
    for (const char* steps : {"time.tolerance=1e-4", "time.dt=0.002"}) {
        ModelRun run(traffic, {steps});
        const std::vector<double> found = run.run_to_end().diagnostics();
        ASSERT_EQ(run.changes().size(), 1);
        EXPECT_NEAR(run.changes()[0].time, 0.36, 0.04);
        EXPECT_THAT(run.take_notices(), testing::ElementsAre(HasSubstr("rho steepens into a shock")));
        EXPECT_NEAR(found[0], 0.469515, 0.005);
        EXPECT_NEAR(found[1], 0.130485, 0.005);
    }
}

// In the frame of the mean, Burgers' shock stands still, and the peak u beside it has u = sin(2 u) at t = 2.
TEST(ChoiceOfMethod, AShockHasItsSpeedHoweverTheDriftIsWritten) {
    ModelRun run(R"yaml(
species:
  u: {rate: -u*ddx(u), initial: 0.5 + sin(x)}
domain: {size: 2*pi, points: 256}
time: {end: 2}
diagnostics: {values: {mean: mean(u), behind: "at(u, pi + 0.9)", ahead: "at(u, pi + 1.1)"}}
)yaml");
    const std::vector<double> found = run.run_to_end().diagnostics();
    EXPECT_NEAR(found[0], 0.5, 1e-12);
    EXPECT_NEAR(found[1], 0.5 + 0.9477, 0.03);
    EXPECT_NEAR(found[2], 0.5 - 0.9477, 0.03);
}

// The steepest slope follows from the Cole-Hopf solution.
TEST(ChoiceOfMethod, AViscousShockThatTheSeriesHoldsStaysSpectral) {
    ModelRun run(R"yaml(
species:
  u: {rate: 0.01/pi*lap(u) - u*ddx(u), initial: -sin(pi*x)}
domain: {size: 2, origin: -1, points: 512}
time: {end: 1.6037/pi}
diagnostics: {values: {slope: minimum(ddx(u))}}
)yaml");
    EXPECT_NEAR(run.run_to_end().diagnostics()[0], -152.005, 1);
}

TEST(ChoiceOfMethod, DriftFromAJumpDoesNotRing) {
    for (const char* species : {"{rate: -ddx(u) + 8*(abs(x - 0.2) < 0.0125)}",
                                "{rate: -sin(3*t)*ddx(u), initial: 0.2*(abs(x - 0.5) < 0.1)}"}) {
        ModelRun run(fmt::format("species: {{u: {}}}\ndomain: {{size: 1, points: 200}}\ntime: {{end: 0.5}}", species));
        const auto [least, greatest] = std::ranges::minmax(run.run_to_end().field("u"));
        EXPECT_GT(least, -1e-6);
        EXPECT_NEAR(greatest, 0.2, 0.004);
    }
}

// On this grid the front is half a cell wide. A spectral run on 256 x 256 points has a mean of 0.203 at t = 2.
TEST(ChoiceOfMethod, AStirredFrontOnACoarseGridKeepsItsSign) {
    ModelRun run(R"yaml(
definitions: {first: "mod(t, 1) < 0.5"}
species:
  c:
    rate: 2e-4*lap(c) - first*sin(2*pi*y)*ddx(c) - (1 - first)*sin(2*pi*x)*ddy(c) + 2*c*(1 - c)
    initial: exp(-((x - 0.4)^2 + (y - 0.4)^2)/0.01)
domain: {size: [1, 1], points: [48, 48]}
time: {end: 2}
diagnostics: {values: {mean: mean(c), least: minimum(c)}}
)yaml");
    const std::vector<double> found = run.run_to_end().diagnostics();
    EXPECT_NEAR(found[0], 0.203, 0.015);
    EXPECT_GT(found[1], -0.002);
}

TEST(ChoiceOfMethod, StopsAndSnapshotsMoveNoChange) {
    for (const char* steps : {"time.tolerance=1e-4", "time.dt=0.002"}) {
        ModelRun run(traffic, {steps});
        const std::vector<Field> expected = run.run_to_end().state();
        run.start();
        std::vector<Snapshot> snapshots;
        for (int stop = 1; stop <= 20; ++stop) run.advance_to(0.3 + 0.006 * stop), snapshots.push_back(run.snapshot());
        EXPECT_EQ(run.run_to_end().state(), expected);
        for (const std::size_t number : {0U, 19U, 9U}) {
            run.restore(snapshots[number]);
            EXPECT_EQ(run.run_to_end().state(), expected);
        }
    }
}

TEST(ChoiceOfMethod, MembersOfABatchChangeByThemselves) {
    const std::shared_ptr<Connection> connection = connect(test_device());
    std::deque<ModelRun> runs;
    std::vector<Simulation*> members;
    std::vector<std::vector<Field>> alone;
    for (const double height : {0.2, 0.01, 0.1, 0.02}) {
        const std::vector<std::string> settings{"time.dt=0.002", fmt::format("parameters.a={}", height)};
        members.push_back(&runs.emplace_back(traffic, settings, PlanOptions{}, 1, connection));
        alone.push_back(runs.back().run_to_end().state());
        runs.back().start();
    }
    Batch batch(4);
    advance_together(batch, members, std::vector(4, runs[0].end));
    for (std::size_t i = 0; i < runs.size(); ++i) {
        EXPECT_EQ(runs[i].changes().size(), i % 2 == 0 ? 1 : 0);
        EXPECT_EQ(runs[i].state(), alone[i]);
    }
}

// The front from exp(-x^2/4) is at 74.55 after a time of 40.
TEST(ChoiceOfMethod, AnEventMakesAnInvasion) {
    for (const auto& [time, steps] :
         {std::pair(0.0, "time.tolerance=1e-4"), {3.0, "time.tolerance=1e-4"}, {3.0, "time.dt=0.025"}}) {
        ModelRun run(cleared_ground, {fmt::format("events=[{{at: {}, set: {{u: u*exp(-x^2/4)}}}}]", time), steps,
                                      fmt::format("time.end={}", time + 40)});
        const std::vector<double> found = run.run_to_end().diagnostics();
        EXPECT_NEAR(found[0], 74.55, 0.1) << time << steps;
        EXPECT_LT(std::abs(found[1]), 1e-30) << time << steps;
    }
}

// A spell of death leaves only a refuge. Finite differences from the start give 80.85 in double precision.
TEST(ChoiceOfMethod, ADieOffMakesAnInvasion) {
    for (const char* precision : {"precision=double", "precision=single"}) {
        ModelRun run(cleared_ground, {"species.u.rate=lap(u) + u*(1 - u) - 2.5*u*(t < 20)*(1 + tanh((abs(x) - 10)/3))",
                                      "time.end=60", precision});
        EXPECT_NEAR(run.run_to_end().diagnostics()[0], 80.85, 0.2) << precision;
    }
}

TEST(ChoiceOfMethod, AnAssignedFieldIsSteppedAsAnInitialOne) {
    const auto expect_same = [](const std::string& rate, const std::string& old, const std::string& given) {
        const auto settings = [&](const std::string& initial) {
            return std::vector<std::string>{"species.u.rate=" + rate, "species.u.initial=" + initial, "time.end=4"};
        };
        ModelRun fresh(cleared_ground, settings(given)), run(cleared_ground, settings(old));
        run.set_field("u", fresh.field("u"));
        const Field expected = fresh.run_to_end().field("u");
        EXPECT_LT(distance(run.run_to_end().field("u"), expected), 1e-9 * std::ranges::max(expected)) << rate;
        EXPECT_EQ(run.problem().numerics.method, fresh.problem().numerics.method);
    };
    expect_same("0.01*lap(u) - 0.01*u/(1 + u)", "1", "2.1 + 2.9*cos(pi*x/300)");
    expect_same("lap(u) + u*(1 - u)", "0.5", "exp(-x^2/4)");
    expect_same("lap(u) + u*(1 - u)", "0", "0.5 + 0.1*cos(pi*x/300)");
    expect_same("lap(u) + u*(1 - u/1e-6)", "1e-6 + cos(pi*x/300)^2", "1e-9*(1.5 + cos(pi*x/300))");
}

TEST(ChoiceOfMethod, AnySchemeCanTakeOver) {
    ModelRun run(R"yaml(
species:
  u: {rate: 0.5*lap(u) - u, initial: cos(x)}
domain: {size: 2*pi, points: 16}
time: {dt: 0.01, end: 2}
diagnostics: {values: {top: maximum(u), dose: "at(time_integral(u), 0)"}}
)yaml");
    run.advance_to(1);
    Numerics wanted = run.problem().numerics;
    wanted.scheme = Scheme::etdrk4;
    run.change_numerics({wanted, true, true, false});
    EXPECT_EQ(run.problem().numerics.scheme, Scheme::etdrk4);
    const std::vector<double> found = run.run_to_end().diagnostics();
    EXPECT_NEAR(found[0], std::exp(-3), 1e-6);
    EXPECT_NEAR(found[1], (1 - std::exp(-3)) / 1.5, 1e-4);
}

TEST(ChoiceOfMethod, ANamedSchemeKeepsItsOrderInAnInvasion) {
    const auto error_at = [](double dt) {
        ModelRun run(R"yaml(
definitions: {exact: (1 + exp((x - 70 - 5*t/sqrt(6))/sqrt(6)))^(-2)}
species:
  u: {rate: lap(u) + u*(1 - u), initial: exact}
domain: {size: 160, points: 256, boundary: no-flux}
time: {end: 10, scheme: etdrk4}
diagnostics: {values: {error: maximum(abs(u - exact))}}
)yaml",
                     {fmt::format("time.dt={}", dt)});
        EXPECT_EQ(run.problem().numerics.method, Method::finite_difference);
        return run.run_to_end().diagnostics()[0];
    };
    const double error = error_at(0.05);
    EXPECT_LT(error, 1e-6);
    EXPECT_GT(error_at(0.1), 10 * error);
}

TEST(ChoiceOfMethod, WallsThatHoldNothingLeaveStrang) {
    const std::vector<std::string> settings{"domain.boundary=no-flux", "species.u.fixed={x: [no-flux, no-flux]}"};
    EXPECT_EQ(pose(cleared_ground, settings).problem.numerics.scheme, Scheme::strang);
}

// erfc(0.725 / sqrt(4 t)) = 1e-6 at t = 0.0109834.
TEST(ChoiceOfMethod, AHistoryRecordsNoRinging) {
    ModelRun wall(R"yaml(
species:
  c: {rate: lap(c), fixed: {x: [1, no-flux]}}
domain: {size: 1, points: 100, boundary: no-flux}
time: {end: 0.1}
diagnostics: {values: {when: "at(first_time(c > 1e-6), 0.725)"}}
)yaml");
    EXPECT_NEAR(wall.run_to_end().diagnostics()[0], 0.0109834, 6e-5);  // finite volumes give 0.01089
    EXPECT_EQ(wall.problem().numerics.method, Method::spectral);

    ModelRun block(R"yaml(
species:
  c: {rate: lap(c), initial: abs(x - 0.5) < 0.2}
domain: {size: 1, points: 100}
time: {end: 0.01}
diagnostics: {values: {top: maximum(time_maximum(c))}}
)yaml");
    EXPECT_NEAR(block.run_to_end().diagnostics()[0], 1, 1e-5);
}

}  // namespace
}  // namespace dapple::test

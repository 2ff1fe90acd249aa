#include <gmock/gmock.h>

#include "tests/support/model_run.hpp"

namespace dapple::test {
namespace {

// Along circles of radius r, cos(angle) decays at the rate 1 / r^2; the ring's mean of that is 1.39.
TEST(MeasuredStiffness, AHarmlessEpsilonCostsNothing) {
    std::vector<Step> steps;
    for (const char* epsilon : {"parameters.eps=0", "parameters.eps=1e-12"}) {
        ModelRun run(R"yaml(
parameters: {eps: 0}
definitions:
  r: sqrt(x^2 + y^2 + eps)
  s: 8/9*(x*ddy(u) - y*ddx(u))/r
species:
  u: {rate: lap(u)/9 - ddx(y/r*s) + ddy(x/r*s), initial: x/r}
domain: {size: [2.2, 2.2], origin: [-1.1, -1.1], points: [24, 24], boundary: no-flux, shape: "r < 1 and r > 0.7"}
time: {end: 1}
diagnostics: {values: {amplitude: "integral(u*x/r)/integral((x/r)^2)"}}
)yaml",
                     {epsilon});
        run.limit_steps(200);
        run.advance_towards(run.end);
        ASSERT_EQ(run.step(), run.end);
        EXPECT_NEAR(run.diagnostics()[0], 0.25, 0.005);
        steps.push_back(run.steps_taken());
    }
    EXPECT_EQ(steps[0], steps[1]);
}

// u - cos(x) stays uniform, and its sinh decays as exp(-t). A denormal species has no reciprocal to scale a solve by.
TEST(MeasuredStiffness, NeitherABalancedSourceNorADeadSpeciesHoldsImplicitStepsBack) {
    ModelRun run(R"yaml(
species:
  u: {rate: 1e4*(lap(u) + cos(x)) - tanh(u - cos(x)), initial: 3 + cos(x)}
  dead: {rate: lap(dead) - u^2*dead, initial: 1e-310}
domain: {size: 2*pi, points: 16}
time: {end: 4, scheme: implicit}
diagnostics: {values: {level: mean(u)}}
)yaml");
    run.limit_steps(80);
    run.advance_towards(run.end);
    ASSERT_EQ(run.step(), run.end);
    EXPECT_NEAR(run.diagnostics()[0], std::asinh(std::sinh(3) * std::exp(-4)), 5e-4);
}

// The diffusivity and the drift have poles in the hole.
TEST(MeasuredStiffness, APoleOutsideTheShapeLimitsNothing) {
    ModelRun run(R"yaml(
definitions: {r2: x^2 + y^2}
species:
  u: {rate: div(grad(u)/r2^2) + (y*ddx(u) - x*ddy(u))/r2^2, initial: 1 + x}
domain: {size: [2, 2], origin: [-1, -1], points: [20, 20], shape: "r2 > 0.25 and r2 < 0.8"}
time: {end: 4}
diagnostics: {values: {contrast: maximum(u) - minimum(u)}}
)yaml");
    run.limit_steps(300);
    run.advance_towards(run.end);
    ASSERT_EQ(run.step(), run.end);
    EXPECT_LT(run.diagnostics()[0], 1e-3);
}

// The first harmonic of the unit sphere decays as exp(-2 t).
TEST(MeasuredStiffness, APoleAtAWallDoesNotFreezeTheStabiliser) {
    ModelRun run(R"yaml(
definitions: {Y: sin(x)*cos(y)}
species:
  u: {rate: ddx(sin(x)*ddx(u))/sin(x) + ddy(ddy(u))/sin(x)^2, initial: Y}
domain: {size: [pi, 2*pi], points: [16, 32], boundary: [no-flux, periodic], method: spectral}
time: {end: 0.5}
diagnostics: {values: {amplitude: "integral(u*Y*sin(x))/integral(Y^2*sin(x))"}}
)yaml");
    EXPECT_NEAR(run.run_to_end().diagnostics()[0], std::exp(-1), 0.01);
}

TEST(MeasuredStiffness, ASnapshotKeepsTheBounds) {
    for (const char* steps : {"time.tolerance=1e-4", "time.dt=0.004"}) {
        ModelRun run(R"yaml(
species:
  u: {rate: (2 + sin(9*t))*0.01*lap(u^3) + sin(7*t)*u, initial: "max(0, 1 - 30*(x - 0.5)^2)"}
domain: {size: 1, points: 64}
time: {end: 2}
)yaml",
                     {steps});
        const std::vector<Field> expected = run.run_to_end().state();
        run.start();
        run.advance_to(0.7);
        const Snapshot snapshot = run.snapshot();
        EXPECT_EQ(run.run_to_end().state(), expected);
        run.restore(snapshot);
        EXPECT_EQ(run.run_to_end().state(), expected);
    }
}

// Unchecked steps have nothing but the bounds to keep them stable.
TEST(MeasuredStiffness, BoundsCoverWallsSlopesAndPulses) {
    const auto last = [](const std::string& species, const std::string& measure) {
        ModelRun run("species: {u: " + species + "}\ndiagnostics: {values: {found: " + measure + R"yaml(}}
domain: {size: 1, points: 64, boundary: no-flux, method: finite-volume}
time: {dt: 0.002, end: 1, tolerance: none})yaml");
        return run.run_to_end().diagnostics()[0];
    };
    // The steady state is sqrt(1 - x), which is there by now to 1%.
    EXPECT_NEAR(last("{rate: lap(u^2), fixed: {x: [1, 0]}}", "mean(u)"), 2.0 / 3, 0.007);
    // Its slope is steepest at the start, and no value leaves the range that it has then.
    EXPECT_LT(last("{rate: ddx(ddx(u)^3), initial: cos(pi*x)/3}", "maximum(abs(u))"), 0.1);
    // The dose of diffusion is 0.001 + 0.02 sqrt(pi).
    EXPECT_NEAR(last("{rate: (0.001 + exp(-((t - 0.7)/0.02)^2))*lap(u), initial: cos(pi*x)}", "2*mean(u*cos(pi*x))"),
                std::exp(-M_PI * M_PI * (0.001 + 0.02 * std::sqrt(M_PI))), 1e-3);
}

}  // namespace
}  // namespace dapple::test

// The vector lanes of a CPU against its scalar kernels. A run may be continued on a CPU with other vectors.
#include <gmock/gmock.h>

#include "solver/schemes/schemes.hpp"
#include "tests/support/simulation.hpp"

namespace dapple::test {
namespace {

struct LaneCase {
    std::string name, model;
    std::size_t vector_bytes;
};

std::ostream& operator<<(std::ostream& stream, const LaneCase& c) { return stream << c.name; }

const std::string competing = R"yaml(
species:
  u: {rate: lap(u) + u*(0.5 - v), initial: rand()}
  v: {rate: 0.3*lap(v) + v*(0.5 - u), initial: 0.2}
time: {dt: 0.5, steps: 3}
)yaml";

const std::string carried = R"yaml(
species:
  u: {rate: lap(u) + ddx(v) - ddy(u) + sin(x + t)*u*v, initial: rand()}
  v: {rate: lap(u)/4 - v, initial: 0.2, noise: 0.01}
time: {dt: 0.1, steps: 2, scheme: etdrk2}
definitions: {slope: ddy(u)}
output: {fields: [u, v, slope]}
)yaml";

const std::string walled = R"yaml(
species: {u: {rate: lap(u) - u*ddz(u), initial: rand(), fixed: {y: [1, no-flux]}}}
time: {dt: 0.1, steps: 2, scheme: etdrk2}
domain: {size: [7, 10, 9], points: [7, 10, 9], boundary: [periodic, no-flux, no-flux]}
)yaml";

std::vector<std::byte> final_bytes(const Configuration& configuration, std::size_t vector_bytes) {
    const Problem& problem = configuration.problem;
    DeviceLimits limits = test_device().limits;
    limits.vector_bytes = vector_bytes;
    const Plan plan = make_plan(problem, limits);
    for (const Route& route : plan.routes) EXPECT_EQ(route.lanes > 1, vector_bytes > 0);
    Engine engine(problem, plan, test_device());
    engine.start_from_formulas();
    engine.advance(configuration.end);
    std::vector<std::byte> bytes(plan.buffers[plan.observation.staging].bytes);
    engine.read(roots_of(problem.output_fields), {{}, problem.grid.points}, bytes);
    return bytes;
}

class Lanes : public testing::TestWithParam<LaneCase> {};

TEST_P(Lanes, ChangeNoBit) {
    if (test_device().is_gpu) GTEST_SKIP() << "a GPU has no lanes";
    const Configuration configuration = configure(GetParam().model);
    EXPECT_EQ(final_bytes(configuration, GetParam().vector_bytes), final_bytes(configuration, 0));
}

INSTANTIATE_TEST_SUITE_P(
    Vectors, Lanes,
    testing::Values(
        LaneCase{"strang", competing + "precision: single\n" + unit_domain({45, 36}), 64},
        LaneCase{"strang_in_space", competing + "domain: {size: [11, 7, 6], points: [11, 7, 6], boundary: no-flux}",
                 64},
        LaneCase{"whole_blocks", carried + "precision: single\n" + unit_domain({32, 135}), 32},
        LaneCase{"strang_with_gaps",
                 competing + "domain: {size: [128, 128], points: [128, 128], boundary: [periodic, no-flux]}", 32},
        LaneCase{"series_with_gaps", carried + unit_domain({128, 6}), 32}, LaneCase{"partial_blocks", walled, 32}),
    testing::PrintToStringParamName());

TEST(LaneBudget, LeavesLongLinesAndManyWeightsToNarrowerVectors) {
    const auto lanes = [](const std::vector<std::size_t>& points, int species) {
        std::string model = "precision: single\ntime: {dt: 1, steps: 1}\n" + unit_domain(points) + "species:\n";
        for (int s = 0; s < species; ++s)
            model +=
                "  s" + std::to_string(s) + ": {rate: lap(lap(s" + std::to_string((s + 1) % species) + ")) + s0^2}\n";
        const Plan plan = make_plan(configure(model).problem, {.prefers_serial = true, .vector_bytes = 64});
        return plan.routes.at(1).lanes;
    };
    EXPECT_EQ(lanes({64, 64}, 1), 16);
    EXPECT_EQ(lanes({64, 4096}, 1), 8);
    EXPECT_EQ(lanes({64, 64}, 24), 1);
}

TEST(Divergence, IsFoundInTheLastPointOfALine) {
    const std::string model =
        "species: {u: {rate: lap(u)}, v: {rate: 1/(x < 68.5 or y < 3.5 or t < 2)}}\n"
        "time: {dt: 0.5, steps: 9, scheme: etdrk2}\n" +
        unit_domain({70, 5});
    EXPECT_THAT([&] { Simulation(model).run_to_end(); },
                testing::ThrowsMessage<Divergence>(testing::HasSubstr("species v stopped being finite at t = 2 ")));
}

TEST(Divergence, IsNotRaisedByLinesThatAreOnlyPadding) {
    Simulation run("species: {u: {rate: -ddz(u)/u, initial: 2}}\ntime: {dt: 0.5, steps: 2, scheme: etdrk2}\n" +
                   unit_domain({5, 7, 4}));
    EXPECT_LT(distance(run.run_to_end().field("u"), Field(140, 2)), 1e-14);
}

}  // namespace
}  // namespace dapple::test

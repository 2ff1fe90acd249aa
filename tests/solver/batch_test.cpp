#include "solver/simulation_batch.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <deque>

#include "solver/schemes/schemes.hpp"
#include "tests/support/model_run.hpp"

namespace dapple::test {
namespace {

const std::string driven = R"yaml(
parameters: {a: 1.25}
species:
  u: {rate: 0.2*a*lap(u) - u*v^2 + 0.04*(1 - u) + 0.01*sin(a*t + x), initial: 1 - rand()/2}
  v: {rate: 0.1*lap(v) + u*v^2 - 0.1*a*v, initial: rand()/4, noise: 0.001*a}
events: [{at: 0.75*a, set: {v: v + a*rand()/10}}]
time: {dt: 0.25*a, steps: 7}
)yaml";

struct BatchCase {
    std::string name, domain;
    std::vector<std::string> settings{};
};

std::ostream& operator<<(std::ostream& out, const BatchCase& tried) { return out << tried.name; }

/// Members on one connection.
struct Crowd {
    ModelRun& add(const std::string& yaml, const std::vector<std::string>& settings) {
        members.push_back(
            &runs.emplace_back(yaml, settings, PlanOptions{.least_stencil_rows_points = 0}, 1, connection));
        return runs.back();
    }

    std::shared_ptr<Connection> connection = connect(test_device());
    std::deque<ModelRun> runs;
    std::vector<Simulation*> members;
};

class Batches : public testing::TestWithParam<BatchCase> {};

TEST_P(Batches, GiveEachMemberTheBitsOfARunAlone) {
    Crowd crowd;
    std::vector<std::vector<Field>> alone;
    for (int member = 0; member < 3; ++member) {
        std::vector<std::string> settings = GetParam().settings;
        settings.insert(settings.end(),
                        {fmt::format("parameters.a={}", 1.1 + 0.2 * member), fmt::format("seed={}", member),
                         fmt::format("events=[{{at: {}*0.25*a, set: {{v: v + a*rand()/10}}}}]", 2 + member)});
        ModelRun& run = crowd.add(driven + GetParam().domain, settings);
        alone.push_back(run.run_to_end().state());
        run.start();
    }
    // They reach different steps, of which the last may stay open; and they can go on alone.
    Batch batch(3);
    advance_together(batch, crowd.members, {5, 1, 4}, 1);
    advance_together(batch, crowd.members, {5, 4, 4});
    advance_together(batch, {crowd.members[2], crowd.members[0]}, {7, 7});
    EXPECT_GT(batch.shared_windows(), 5U);
    crowd.members[1]->advance_towards(7);
    for (std::size_t member = 0; member < 3; ++member) EXPECT_EQ(crowd.runs[member].state(), alone[member]);
    EXPECT_NE(alone[0], alone[1]);
}

INSTANTIATE_TEST_SUITE_P(
    RaceCheck, Batches,
    testing::Values(BatchCase{"plane", unit_domain({10, 9}), {"precision=single"}},
                    BatchCase{"etdrk2", unit_domain({6, 5}), {"time.scheme=etdrk2"}},
                    BatchCase{"listed", unit_domain({9, 12}), {"domain.shape=hypot(x - 4, y - 5) < 3.5*a"}}),
    testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Shapes, Batches,
                         testing::Values(BatchCase{"line", unit_domain({50}), {"time.reaction=stiff"}},
                                         // The members differ in their shape and in their count of substeps.
                                         BatchCase{"disc",
                                                   unit_domain({10, 9}),
                                                   {"domain.shape=hypot(x - 5, y - 4) < 3.5*a",
                                                    "species.u.rate=0.3*a^2*lap(u) - mean(u*v)"}},
                                         BatchCase{"volume", unit_domain({32, 6, 5}), {"domain.boundary=no-flux"}},
                                         BatchCase{
                                             "etdrk4", unit_domain({12}), {"species.u.rate=a*lap(u) - mean(u*v)"}}),
                         testing::PrintToStringParamName());

class AutomaticBatches : public testing::TestWithParam<BatchCase> {};

TEST_P(AutomaticBatches, GiveEachMemberItsOwnStepsAndBits) {
    const std::string yaml = R"yaml(
parameters: {a: 1}
species:
  u: {rate: a*lap(u) + a*(u - u^3 - v) + 0.1*sin(t), initial: rand() - 0.5}
  v: {rate: lap(v) + (u - v)/3}
time: {end: 12}
)yaml";
    Crowd crowd;
    std::vector<std::vector<Field>> alone;
    std::vector<Step> ends, counts;
    for (const double a : {1.1, 1.7, 1.2, 3.1}) {
        std::vector<std::string> settings = GetParam().settings;
        settings.push_back(fmt::format("parameters.a={}", a));
        const PosedProblem posed = pose(yaml + GetParam().domain, settings);
        const PlanOptions options{.has_spare_memory = true};
        ModelRun lone(posed, options, 1, crowd.connection);
        alone.push_back(lone.run_to_end().state());
        ends.push_back(lone.end), counts.push_back(lone.steps_taken());
        crowd.members.push_back(&crowd.runs.emplace_back(posed, options, 1, crowd.connection));
    }
    Batch batch(4);
    advance_together(batch, crowd.members, ends, 23);
    advance_together(batch, crowd.members, ends);
    EXPECT_GT(batch.shared_windows(), 40U);
    EXPECT_NE(counts[0], counts[3]);
    EXPECT_EQ(crowd.members[3]->problem().numerics.is_implicit(), GetParam().name == "stiff");
    for (std::size_t member = 0; member < 4; ++member) {
        EXPECT_EQ(crowd.runs[member].steps_taken(), counts[member]);
        EXPECT_EQ(crowd.runs[member].state(), alone[member]);
    }
}

INSTANTIATE_TEST_SUITE_P(
    Kinds, AutomaticBatches,
    testing::Values(BatchCase{"plane", unit_domain({10, 9}), {"precision=single"}},
                    BatchCase{"line", unit_domain({20})},
                    BatchCase{"etdrk4", unit_domain({12}), {"time.scheme=etdrk4"}},
                    BatchCase{"noise",
                              unit_domain({10, 9}),
                              {"precision=single", "species.v.noise=0.01", "time.dt=0.5", "time.tolerance=1e-4"}},
                    // The last member leaves the batch for implicit steps.
                    BatchCase{"stiff", unit_domain({20}), {"species.v.rate=lap(v) + 10^(3*a - 3)*(u - v - v^3)"}},
                    BatchCase{"membrane",
                              unit_domain({12, 12}),
                              {"domain.shape=hypot(x - 6, y - 6) < 4.3", "species.v.surface=shape",
                               "species.u.rate=a*lap(u) + a*(u - u^3)", "species.u.influx.shape=(v - u)/3"}},
                    BatchCase{"disc", unit_domain({10, 9}), {"domain.shape=hypot(x - 5, y - 4) < 3 + a/4"}}),
    testing::PrintToStringParamName());

TEST(Batch, EndsOnlyTheMemberThatDiverges) {
    const std::string yaml =
        "parameters: {a: 1}\nspecies: {u: {rate: lap(u) + a*u^2, initial: 1}}\ntime: {dt: 0.01, steps: 100, tolerance: "
        "none}\n" +
        unit_domain({4, 4});
    Crowd crowd;
    for (const char* setting : {"parameters.a=0.5", "parameters.a=3", "parameters.a=-1.5"}) crowd.add(yaml, {setting});
    Batch batch(3);
    const auto divergences = advance_together(batch, crowd.members, {100, 100, 100});
    EXPECT_FALSE(divergences[0] || divergences[2]);
    EXPECT_NEAR(crowd.runs[0].field("u")[0], 1 / (1 - 0.5), 1e-4);
    EXPECT_NEAR(crowd.runs[2].field("u")[0], 1 / (1 + 1.5), 1e-4);
    EXPECT_EQ(crowd.runs[0].state(), crowd.add(yaml, {"parameters.a=0.5"}).run_to_end().state());
    const std::string message = divergences[1].value_or(Divergence("none")).what();
    EXPECT_THAT([&] { crowd.add(yaml, {"parameters.a=3"}).run_to_end(); }, testing::ThrowsMessage<Divergence>(message));
}

TEST(Batch, LetsOneMemberTakeSmallerSteps) {
    const std::string yaml =
        "parameters: {a: 1}\nspecies: {u: {rate: lap(u) + a*t*u*(1 - u), initial: 0.3 + 0.1*rand()}}\ntime: {dt: 0.1, "
        "steps: 150}\n" +
        unit_domain({4, 4});
    Crowd crowd;
    std::vector<std::vector<Field>> alone;
    for (const char* setting : {"parameters.a=0.1", "parameters.a=6", "parameters.a=0.2"}) {
        alone.push_back(crowd.add(yaml, {setting}).run_to_end().state());
        crowd.runs.back().start();
    }
    Batch batch(3);
    std::vector<int> retreats(3);
    while (std::ranges::any_of(crowd.members, [](const Simulation* member) { return member->step() < 150; })) {
        advance_together(batch, crowd.members, {150, 150, 150}, 37);
        for (std::size_t member = 0; member < 3; ++member)
            retreats[member] += crowd.runs[member].take_retreat() ? 1 : 0;
    }
    EXPECT_THAT(retreats, testing::ElementsAre(0, testing::Gt(0), 0));
    for (std::size_t member = 0; member < 3; ++member) EXPECT_EQ(crowd.runs[member].state(), alone[member]);
}

TEST(Batch, KeepsApartWhatNeedsOtherKernels) {
    const auto key = [](const std::vector<std::string>& settings, std::size_t subdomains = 1) {
        const Problem problem = pose(driven + unit_domain({8, 8}), settings).problem;
        return batch_key(problem, make_plan(problem, test_device().limits, {.subdomains = subdomains}));
    };
    EXPECT_TRUE(key({}) == key({"seed=5", "domain.size=[3, 4]", "parameters.a=1.5"}));
    for (const char* setting : {"domain.points=[8, 10]", "precision=single", "time.substeps=2", "species.v.rate=u - v"})
        EXPECT_FALSE(key({}) == key({setting})) << setting;
    EXPECT_FALSE(key({"domain.points=[8, 8191]"}));
    EXPECT_FALSE(key({}, 2));
}

}  // namespace
}  // namespace dapple::test

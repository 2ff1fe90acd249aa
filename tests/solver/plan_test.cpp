// Planning and host numerics, with no device.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "solver/codegen/programs.hpp"
#include "solver/model/local/stages.hpp"
#include "solver/plan/fft/shape_choice.hpp"
#include "solver/schemes/schemes.hpp"
#include "tests/support/model_run.hpp"

namespace dapple::test {
namespace {

Problem two_species(const std::vector<std::size_t>& points, const std::vector<std::string>& settings = {}) {
    return pose(
               "parameters: {secret: 0.1}\n"
               "species: {prey: {rate: lap(prey) - secret*prey*hunter}, hunter: {rate: secret*lap(hunter)}}\n"
               "time: {dt: 1, steps: 1}\n" +
                   unit_domain(points),
               settings)
        .problem;
}

TEST(Plan, NeedsLittleMoreThanTwiceTheStateForStrang) {
    for (const auto& points : {std::vector<std::size_t>{2048, 2058}, {4096, 4096}, {175, 175, 147}, {512, 512, 512}}) {
        const Problem problem = two_species(points);
        const std::size_t state = volume(problem.grid.points) * 2 * sizeof(double);
        EXPECT_LE(make_plan(problem, {}).device_bytes(), 2.2 * state);
    }
}

TEST(Plan, TakesOnePassPerStepIn2DAndTwoIn3D) {
    for (const auto& points : {std::vector<std::size_t>{512, 64}, {96, 100}, {4096, 4096}, {256, 210, 49}}) {
        const Plan plan = make_plan(two_species(points), {});
        EXPECT_FALSE(plan.uses_library());
        for (const auto& launches : plan.cycle) EXPECT_EQ(launches.size(), points.size() - 1);
    }
}

TEST(Plan, TakesTwoPassesPerStageIn2DAndFourIn3D) {
    EXPECT_EQ(make_plan(two_species({64, 64}, {"time.scheme=etdrk4"}), {}).cycle[0].size(), 4 * 2 + 1U);
    EXPECT_EQ(
        make_plan(two_species({64, 64, 64}, {"time.scheme=etdrk4", "domain.boundary=no-flux"}), {}).cycle[0].size(),
        4 * 4 + 1U);
}

TEST(Plan, AddsTermsBeforeTheSeriesThatTheyShare) {
    const auto transforms = [](const std::string& terms) {
        const Plan plan =
            make_plan(two_species({64, 64}, {"time.scheme=etdrk2", "species.prey.rate=lap(prey) + " + terms}), {});
        std::size_t count = 0;
        for (const Launch& launch : plan.cycle[0])
            count += std::get<GraphPass>(plan.passes[launch.pass]).transform_count();
        return count;
    };
    // One more along x in each stage, and none along y.
    EXPECT_EQ(transforms("prey^3 + ddx(prey^2)"), transforms("prey^3") + 2);
}

TEST(Plan, TransformsOnlyWhatItMust) {
    const auto transforms = [](const std::string& rate) {
        const Plan plan = make_plan(
            two_species({64}, {"time.scheme=etdrk2", "species.hunter.rate=-hunter", "species.prey.rate=" + rate}), {});
        return std::get<GraphPass>(plan.passes[0]).transform_count();
    };
    EXPECT_EQ(transforms("lap(prey) + prey^2"), 5U);
    EXPECT_EQ(transforms("lap(prey) + prey*ddx(prey) + sin(ddx(prey))"), 7U);
    const Plan strang = make_plan(two_species({64}, {"species.hunter.rate=-hunter"}), {});
    EXPECT_EQ(std::get<LinePass>(strang.passes[0]).diffusion.species.size(), 1U);
}

TEST(Plan, FusesEverySmoothLengthWithinItsLimits) {
    for (std::size_t length = 2; length <= 4096; ++length) {
        std::size_t rest = length;
        for (const std::size_t prime : {2U, 3U, 5U, 7U, 11U, 13U}) {
            while (rest % prime == 0) rest /= prime;
        }
        for (const std::size_t real_size : {4U, 8U}) {
            const auto shape = choose_line_shape({length % 3, length, 2048, 2, real_size}, {});
            ASSERT_EQ(shape.has_value(), rest == 1) << length;
            if (!shape) continue;
            EXPECT_LE(shape->local_bytes(real_size), 49152U);
            EXPECT_LE(shape->threads * shape->group_pairs, 1024U);
            const std::vector<std::size_t> modes = held_mode_order(*shape);
            EXPECT_EQ(std::accumulate(modes.begin(), modes.end(), std::size_t{0}), length * (length - 1) / 2);
        }
    }
}

TEST(Plan, HoldsEachCoefficientOnceBesideItsMirror) {
    for (std::size_t length = 18; length <= 4096; length += 2) {
        const LineWork work{length % 3, length, 2048, 2, length % 4 == 0 ? 4U : 8U, true};
        const std::optional<LineShape> plain = choose_line_shape(work, {});
        const std::optional<LineShape> shape = plain ? mirrored_shape(*plain, work, {}) : std::nullopt;
        if (!shape) continue;
        EXPECT_LE(shape->local_bytes(work.real_size), 49152U);
        const std::vector<std::size_t> modes = held_coefficient_order(*shape);
        EXPECT_EQ(std::set(modes.begin(), modes.end()).size(), length);
        for (std::size_t place = 2 * shape->threads; place < modes.size(); place += 2 * shape->threads)
            EXPECT_EQ((modes[place] + modes[place + shape->threads]) % length, 0U) << length;
    }
}

TEST(Plan, FusesLongPeriodicLinesOnAGpu) {
    for (const std::size_t length : {12288U, 16384U})
        EXPECT_FALSE(make_plan(two_species({length, length}, {"precision=single"}), {}).uses_library());
    EXPECT_FALSE(make_plan(two_species({8192, 8192}), {}).uses_library());
}

TEST(Plan, PadsOtherLengthsForStrang) {
    for (const std::size_t length : {17U, 101U, 1021U, 2047U, 4093U}) {
        const Plan plan = make_plan(two_species({length, 64}, {"precision=single"}), {});
        EXPECT_TRUE(plan.pads_lines() && !plan.uses_library()) << length;
    }
    EXPECT_FALSE(make_plan(two_species({1000, 64}), {}).pads_lines());
}

TEST(Plan, CountsThePaddingAgainstPrivateMemory) {
    for (const DeviceLimits& limits : {DeviceLimits{}, DeviceLimits{.prefers_serial = true}}) {
        EXPECT_TRUE(choose_padded_shape({0, 4078, 1, 16, 4}, limits));
        EXPECT_FALSE(choose_padded_shape({0, 4078, 1, 32, 4}, limits));
    }
}

TEST(Plan, TakesFewStagesAndFullWarpsOnLargePlanes) {
    const auto shape = [](std::size_t side) { return choose_line_shape({0, side, side / 2, 2, 4}, {}).value(); };
    for (const std::size_t side : {768U, 800U, 1280U, 1400U, 1500U}) EXPECT_EQ(shape(side).radices.size(), 3U) << side;
    EXPECT_EQ(shape(896).threads, 64U);
}

TEST(Plan, GivesFiniteDifferencesAShortWayThroughInnerCells) {
    const Plan plan = make_plan(two_species({1024, 1024}, {"domain.method=finite-difference"}), {});
    const Stages& stages = plan.stages.value();
    for (const ProgramId program : {stages.first, stages.inner, stages.last})
        EXPECT_GT(std::get<StencilPass>(plan.passes[plan.programs[program].passes.back()]).rows, 1U);
}

// In a shape, two stages reach D dt / h^2 = 0.2.
TEST(Plan, TakesNoFurtherStageForRounding) {
    const Problem problem = pose(
                                "species: {u: {rate: 0.2*lap(u)}}\ntime: {dt: 1, steps: 1}\n"
                                "domain: {size: [16, 16], points: [16, 16], shape: 'hypot(x - 8, y - 8) < 7'}")
                                .problem;
    StiffnessBounds bounds;
    for (const NodeId id : problem.bounded_coefficients()) bounds.coefficients.push_back(problem.graph[id].value);
    EXPECT_EQ(choose_stages(problem, bounds, 1).evaluations(), 2);
    EXPECT_EQ(choose_stages(problem, bounds, 1.001).evaluations(), 3);
}

TEST(Plan, RespectsASmallDevice) {
    const DeviceLimits small{.local_bytes = 16384, .group_size = 256};
    EXPECT_TRUE(make_plan(two_species({4096, 4096}), small).uses_library());
    EXPECT_FALSE(make_plan(two_species({1024, 1024}), small).uses_library());
    for (const Pass& pass : make_plan(two_species({1024, 1024}), small).passes) {
        if (!std::holds_alternative<LinePass>(pass)) continue;
        const LineShape& shape = std::get<LinePass>(pass).shape;
        EXPECT_LE(shape.local_bytes(8), 16384U);
        EXPECT_LE(shape.threads * shape.group_pairs, 256U);
    }
}

TEST(Plan, SendsALineOverBudgetToTheLibraryInChunks) {
    const Plan plan = make_plan(two_species({8192, 8192}, {"domain.boundary=no-flux"}), {});
    EXPECT_TRUE(plan.uses_library());
    EXPECT_EQ(plan.buffers[plan.state].bytes, std::size_t{1} << 30U);
    EXPECT_TRUE(plan.fits({}));
}

TEST(Kernels, HoldNoNameOrValueOfTheUser) {
    const auto source = [](const std::vector<std::string>& settings) {
        const Problem problem = two_species({16, 16}, settings);
        const Plan plan = make_plan(problem, {});
        return pass_source(problem, plan, std::get<LinePass>(plan.passes[0])) +
               pass_source(problem, plan, std::get<GraphPass>(plan.passes[plan.programs[plan.initial].passes[0]]));
    };
    EXPECT_EQ(source({}), source({"parameters.secret=3", "time.dt=0.5", "seed=5", "domain.size=[1, 2]"}));
    EXPECT_THAT(source({}), testing::Not(testing::ContainsRegex("secret|prey|hunter")));
}

TEST(Tiles, CoverEachPointOnceAndPiecesEachCell) {
    std::mt19937 random(5);
    for (int trial = 0; trial < 300; ++trial) {
        const Index3 points{2 + random() % 20, 1 + random() % 9, 1 + random() % 9};
        const std::size_t limit = 8 + random() % 400;
        std::size_t next = 0, cells = 0;
        for (const Box& box : tile(points, limit)) {
            ASSERT_EQ((box.first[2] * points[1] + box.first[1]) * points[0] + box.first[0], next);
            ASSERT_LE(volume(box.extent), limit);
            next += volume(box.extent);
        }
        ASSERT_EQ(next, volume(points));
        const auto cell_count = [](const Index3& e) {
            return (e[0] - 1) * std::max<std::size_t>(1, e[1] - 1) * std::max<std::size_t>(1, e[2] - 1);
        };
        for (const Box& box : tile_sharing_planes(points, limit)) {
            ASSERT_LE(volume(box.extent), limit);
            cells += cell_count(box.extent);
        }
        ASSERT_EQ(cells, cell_count(points));
    }
}

}  // namespace
}  // namespace dapple::test

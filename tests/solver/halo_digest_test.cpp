#include "solver/model/halo_digest.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "solver/model/taper.hpp"
#include "tests/support/simulation.hpp"

namespace dapple::test {
namespace {

std::string diffusing(double first, double second) {
    return fmt::format(
        "species:\n  u: {{rate: {}*lap(u), initial: rand()}}\n  v: {{rate: {}*lap(v), initial: rand()}}\n"
        "  w: {{rate: 0, initial: rand()}}\ntime: {{dt: 1, steps: 3}}\nprecision: single\ndecomposition: halo\n{}",
        first, second, unit_domain({3, 5, 50}));
}

/// What the digest loses of a halo whose nearest plane is 0.
Field lost_in_digest(const HaloDigest& digest, std::size_t species, const Field& farther) {
    const std::size_t vectors = digest.planes - 1;
    const auto weight = [&](std::size_t j, std::size_t k) {
        return digest.basis.at((species * farther.size() + j) * vectors + k);
    };
    Field lost = farther;
    for (std::size_t k = 0; k < vectors; ++k) {
        double part = 0;
        for (std::size_t j = 0; j < farther.size(); ++j) part += weight(j, k) * farther[j];
        for (std::size_t j = 0; j < farther.size(); ++j) lost[j] -= weight(j, k) * part;
    }
    return lost;
}

TEST(HaloDigest, GivesTheSlabWhatTheHaloWouldAndAllItsMass) {
    std::mt19937 random(11);
    std::uniform_real_distribution<double> exponent(-4, 2.5);
    for (int trial = 0; trial < 30; ++trial) {
        const Problem problem =
            configure(diffusing(std::pow(10, exponent(random)), trial == 0 ? 1e-30 : std::pow(10, exponent(random))),
                      {fmt::format("halo_width={}", 24 + random() % 40)})
                .problem;
        const Taper taper(problem);
        const HaloDigest digest = digest_halo(problem).value_or(HaloDigest{});
        ASSERT_GE(digest.planes, 2U) << trial;
        for (std::size_t s = 0; s < 3; ++s) {
            const Field lost = lost_in_digest(digest, s, random_field(taper.reach() - 1, random));
            const double scale = std::min(1.0, taper.spread(s));
            double mass = 0;
            for (std::size_t i = 0; i < taper.reach(); ++i) {
                double error = 0;
                for (std::size_t j = 0; i + j + 2 <= taper.reach(); ++j) error += taper.stencil(s)[i + j + 2] * lost[j];
                EXPECT_LE(std::abs(error), 1e-6 * scale) << trial;
                mass += error;
            }
            EXPECT_LE(std::abs(mass), 1e-13 * scale) << trial;
        }
    }
}

TEST(HaloDigest, IsLeftOutOfThinSlabsAndWhereItSavesLittle) {
    const auto planes = [](const std::string& setting, std::size_t shards) {
        return make_cut(configure(diffusing(0.2, 0.1), {setting}).problem, shards).digest_planes;
    };
    EXPECT_GT(planes("precision=single", 3), 0U);
    EXPECT_EQ(planes("precision=single", 4), 0U);
    EXPECT_EQ(planes("precision=double", 2), 0U);
}

class DigestedHalos : public testing::TestWithParam<const char*> {};

// Parcels are so small that they end inside a point.
TEST_P(DigestedHalos, AgreesWithOneSlabAndKeepsMassAndBits) {
    const std::string boundary = fmt::format("domain.boundary=[periodic, periodic, {}]", GetParam());
    const PlanOptions options{.slab_bytes = 8000, .shards = 3};
    Simulation run(diffusing(0.2, 0.1), {boundary}, options);
    ASSERT_GT(run.plan.cut.digest_planes, 0U);
    const std::vector<Field> start = run.state();
    expect_stopping_changes_no_bit(run);
    const std::vector<Field> end = run.state();

    Simulation whole(diffusing(0.2, 0.1), {boundary});
    const std::vector<Field> expected = whole.run_to_end().state();
    const auto mean = [](const Field& f) { return std::reduce(f.begin(), f.end()) / static_cast<double>(f.size()); };
    for (std::size_t s = 0; s < 3; ++s) {
        EXPECT_LT(distance(end[s], expected[s]), 4e-7) << s;
        EXPECT_NEAR(mean(end[s]), mean(start[s]), 1e-8) << s;
    }
    EXPECT_EQ(Simulation(diffusing(0.2, 0.1), {boundary}, options, 3).run_to_end().state(), end);
}

INSTANTIATE_TEST_SUITE_P(Shards, DigestedHalos, testing::Values("periodic", "no-flux"));

}  // namespace
}  // namespace dapple::test

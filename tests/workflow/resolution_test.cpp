// When a run is told that its grid is too coarse, and when it is left alone.
#include <gmock/gmock.h>

#include "tests/workflow/configure.hpp"
#include "workflow/run/resolution/resolution_check.hpp"

namespace dapple::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct ConfiguredRun : ModelRun {
    explicit ConfiguredRun(const std::string& yaml, const std::vector<std::string>& settings = {})
        : ModelRun(yaml, settings), configuration(configure(yaml, settings)) {}

    Configuration configuration;
};

/// Boxes of `staging_points` make it read line by line, as it does on a large grid.
std::vector<std::string> warnings(ConfiguredRun& run, std::size_t staging_points = 64) {
    ResolutionCheck resolution(run, run.configuration, staging_points);
    std::vector<std::string> all;
    while (true) {
        if (const auto warning = resolution.check(false)) all.push_back(*warning);
        if (run.step() == run.end) return all;
        run.advance_towards(std::min(resolution.next_check(), run.end));
    }
}

// Only parameters change between the cases, so they share their kernels.
const char* const plane = R"yaml(
parameters: {D: 1, growth: 0, Dv: 0.05, feed: 0, rough: 0, spot: 0, square: 0, background: 0, wave: 0, kick: 0}
species:
  u:
    rate: D*lap(u) + growth*(u - u^3)
    initial: rough*randn() + spot*exp(-((x - 5)^2 + (y - 38)^2)/8) + square*(abs(x - 33) < 2 and abs(y - 12) < 2)
      + wave*sin(2*pi*(x + 0.3)/64) + background
  v: {rate: Dv*lap(v) + feed*u}
events: [{at: 10, every: 10, set: {u: u + kick*randn()}}]
domain: {size: [64, 48], points: [64, 48]}
time: {dt: 0.1, end: 40}
output: {every: never})yaml";

std::vector<std::string> warnings_in_plane(std::vector<std::string> parameters) {
    for (std::string& parameter : parameters) parameter.insert(0, "parameters.");
    parameters.emplace_back("domain.method=spectral");
    ConfiguredRun run(plane, parameters);
    return warnings(run);
}

TEST(Resolution, AFrequentEventExcusesOnlyWhatItSets) {
    ConfiguredRun run(plane,
                      {"parameters.wave=0.1", "parameters.growth=1", "parameters.D=0.1",
                       "events=[{at: 0, every: 0.5, set: {v: rand()}}]", "species.u.rate=D*lap(u) + u - u^3 + v/1000"});
    EXPECT_THAT(warnings(run), ElementsAre(HasSubstr("species u")));
}

TEST(Resolution, WarnsOnceOfFrontsThatAreThinnerThanTheSpacing) {
    EXPECT_THAT(warnings_in_plane({"wave=0.1", "growth=1", "D=0.1"}),
                ElementsAre(testing::AllOf(HasSubstr("species u"), HasSubstr("domain.points to [128, 48]"))));
    EXPECT_THAT(warnings_in_plane({"rough=0.01", "growth=1", "D=0.1"}), ElementsAre(HasSubstr("[128, 96]")));
    EXPECT_THAT(warnings_in_plane({"square=2", "background=-1", "growth=1", "D=0.003"}), testing::SizeIs(1));
    EXPECT_THAT(warnings_in_plane({"wave=0.1", "growth=1", "D=1"}), IsEmpty());
    EXPECT_THAT(warnings_in_plane({"rough=0.01", "growth=1", "D=1"}), IsEmpty());
}

TEST(Resolution, ExcusesRoughInitialDataAndEvents) {
    for (const char* diffusion : {"D=0", "D=1e-4", "D=0.003", "D=0.03", "D=1"}) {
        for (const char* roughness : {"rough=1", "square=1", "kick=1"}) {
            EXPECT_THAT(warnings_in_plane({diffusion, roughness, "feed=1"}), IsEmpty()) << diffusion << roughness;
        }
    }
}

TEST(Resolution, IsNotFooledByTheRoundingAroundALoneSpot) {
    EXPECT_THAT(warnings_in_plane({"spot=1", "D=0.01"}), IsEmpty());
    EXPECT_THAT(warnings_in_plane({"spot=0.1", "D=0.02", "growth=1"}), testing::SizeIs(1));
}

const char* const layer = R"yaml(
parameters: {decay: 0.01}
species: {m: {rate: lap(m) - decay*m, initial: 1 - x/32, fixed: {x: [1, 0]}}}
domain: {size: 32, points: 32, boundary: no-flux}
time: {dt: 0.1, end: 10, scheme: etdrk2})yaml";

TEST(Resolution, MindsFixedWalls) {
    ConfiguredRun gentle(layer), steep(layer, {"parameters.decay=10"});
    EXPECT_THAT(warnings(gentle), IsEmpty());
    EXPECT_THAT(warnings(steep), ElementsAre(HasSubstr("species m")));
}

TEST(Resolution, TakesStretchesOfAVeryLongLine) {
    const char* const line = R"yaml(
parameters: {D: 1}
species: {u: {rate: D*lap(u) + u - u^3, initial: 0.1*sin(x/10)}}
domain: {size: 512, points: 512, boundary: no-flux}
time: {dt: 0.1, end: 20})yaml";
    ConfiguredRun fine(line), coarse(line, {"parameters.D=0.1"});
    EXPECT_THAT(warnings(fine, 128), IsEmpty());
    EXPECT_THAT(warnings(coarse, 128), ElementsAre(HasSubstr("[1024]")));
}

}  // namespace
}  // namespace dapple::test

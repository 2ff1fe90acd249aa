#include "workflow/run/resolution/line_reader.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/support/model_run.hpp"

namespace dapple::test {
namespace {

// Lines of 1500 come three species at a time, and those of 5 all at once, unless the whole state fits the staging.
TEST(LineReader, GivesEachSpeciesItsOwnValues) {
    std::string yaml = "time: {dt: 1, steps: 1}\n" + unit_domain({1500, 5}) + "species:\n";
    for (int s = 0; s < 4; ++s) yaml += fmt::format("  u{0}: {{rate: 0, initial: {0} + 10*y + 100*x}}\n", s);
    ModelRun run(yaml);
    for (const std::size_t staging_points : {1500U, 7500U}) {
        LineReader reader(run, staging_points);
        for (const std::size_t species : {1U, 3U, 0U, 2U}) {
            for (const std::size_t axis : {0U, 1U}) {
                const std::span<const double> found = reader.read(reader.line_through({7, 2, 0}, axis), species);
                Field expected;
                for (std::size_t i = 0; i < run.problem().grid.points.at(axis); ++i)
                    expected.push_back(static_cast<double>(species + (axis == 0 ? 20 + 100 * i : 700 + 10 * i)));
                EXPECT_THAT(found, testing::ElementsAreArray(expected));
            }
        }
    }
}

}  // namespace
}  // namespace dapple::test

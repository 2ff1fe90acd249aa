// Models that programs write: long sums, and many events of one form.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <set>
#include <sstream>

#include "solver/codegen/programs.hpp"
#include "solver/schemes/schemes.hpp"
#include "tests/support/model_run.hpp"

namespace dapple::test {
namespace {

/// Bumps and dents, of which every third has its place as a multiple of a parameter.
std::string bumps(int count) {
    std::string sum = "y/7";
    for (int i = 0; i < count; ++i)
        sum += fmt::format(" {} exp(-((x - {}{})^2 + (y - {})^2)/w)", i % 4 == 0 ? '-' : '+', 0.013 * (i + 1),
                           i % 3 == 0 ? "*w" : "", 0.07 * (i % 97) + 0.001);
    return "parameters: {w: 1.5}\ntime: {dt: 1, steps: 1}\nspecies: {u: {rate: 0, initial: " + sum + "}}\n" +
           unit_domain({9, 7});
}

TEST(LongSum, HasTheValueOfItsTerms) {
    ModelRun run(bumps(600));
    const Field exact = run.sample([](double x, double y, double) {
        double sum = y / 7;
        for (int i = 0; i < 600; ++i) {
            const double distance =
                std::hypot(x - 0.013 * (i + 1) * (i % 3 == 0 ? 1.5 : 1), y - 0.07 * (i % 97) - 0.001);
            sum += (i % 4 == 0 ? -1 : 1) * std::exp(-distance * distance / 1.5);
        }
        return sum;
    });
    EXPECT_LT(distance(run.field("u"), exact), 1e-12);
    const auto& pass = std::get<GraphPass>(run.plan().passes[run.plan().programs[run.plan().initial].passes.back()]);
    const std::string source = pass_source(run.problem(), run.plan(), pass);
    EXPECT_LT(std::ranges::count(source, ';'), 1000);
}

// OpenCL promises a program 64 KiB of it, and NVIDIA's compiler refuses more.
TEST(LongSum, StaysWithinConstantMemory) {
    for (const int species : {1, 8}) {
        std::string yaml = "time: {dt: 1, steps: 1}\n" + unit_domain({9, 7}) + "species:\n";
        for (int s = 0; s < species; ++s) {
            yaml += fmt::format("  u{}: {{rate: 0, initial: 0", s);
            for (int i = 0; i < 1000; ++i)
                yaml += fmt::format(" + exp(-((x - {0}.{1}1)^2 + (y - {0}.{1}2)^2)/8)/4", i, s);
            yaml += "}\n";
        }
        const Problem problem = pose(yaml).problem;
        const Plan plan = make_plan(problem, {}, {});
        std::istringstream source(
            pass_source(problem, plan, std::get<GraphPass>(plan.passes[plan.programs[plan.initial].passes.back()])));
        std::ptrdiff_t bytes = 0, lines = 0;
        for (std::string line; std::getline(source, line); ++lines) {
            if (line.starts_with("const ") && line.find("_column") != std::string::npos)
                bytes += (std::ranges::count(line, ',') + 1) * (line.starts_with("const ushort") ? 2 : 8);
        }
        EXPECT_GE(bytes, 4000);
        EXPECT_LT(bytes, 60 << 10);
        EXPECT_TRUE(species > 1 || lines < 2000) << lines;
    }
}

TEST(Events, ThatDifferInTheirNumbersShareAKernel) {
    std::string yaml =
        "species: {u: {rate: 0, initial: 0}}\ntime: {dt: 1, steps: 21}\n" + unit_domain({24}) + "events:\n";
    for (int i = 1; i <= 20; ++i) yaml += fmt::format("  - {{at: {0}, set: {{u: u + {0}.25*(x > {0}.125)}}}}\n", i);
    ModelRun run(yaml);
    const Field exact = run.sample([](double x, double, double) {
        double sum = 0;
        for (int i = 1; i <= 20; ++i) sum += x > i + 0.125 ? i + 0.25 : 0;
        return sum;
    });
    EXPECT_EQ(run.run_to_end().field("u"), exact);
    std::set<std::string> sources;
    for (const ProgramId event : run.plan().events)
        sources.insert(pass_source(run.problem(), run.plan(),
                                   std::get<GraphPass>(run.plan().passes[run.plan().programs[event].passes.back()])));
    EXPECT_EQ(sources.size(), 1U);
}

}  // namespace
}  // namespace dapple::test

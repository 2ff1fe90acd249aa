// Prints three times, in seconds: from reading a configuration to the end of its first step; and the longest that a new
// dt, and a new value of a parameter, add to a step.
//   time_setup CONFIG
#include <fmt/format.h>

#include "solver/simulation.hpp"
#include "solver/support/stopwatch.hpp"
#include "workflow/config/configuration.hpp"
#include "workflow/config/yaml_reader.hpp"

namespace dapple {
namespace {

void time_setup(const Path& path) {
    const Stopwatch since_start;
    const Problem problem = read_configuration(read_yaml_file(path), {{path.parent_path()}}).problem;
    Simulation simulation(problem);
    simulation.start();
    const auto seconds_with_step = [&](const std::function<void()>& change) {
        const Stopwatch watch;
        change();
        simulation.advance_towards(never / 4, 1);
        simulation.settle();
        return watch.seconds();
    };
    seconds_with_step([] {});
    const double first_step = since_start.seconds(), plain = seconds_with_step([] {});
    double dt = plain, parameter = plain;
    if (!problem.clock.is_automatic) dt = seconds_with_step([&] { simulation.set_dt(0.9 * problem.clock.dt); });
    for (const auto& [name, formula] : problem.parameters) {
        try {
            const double value = 1.001 * problem.graph[formula].value;
            parameter =
                std::max(parameter, seconds_with_step([&, &own = name] { simulation.set_parameter(own, value); }));
        } catch (const InputError&) {
            continue;  // it sets the box, or something else of the plan
        }
    }
    fmt::print("{} {} {}\n", first_step, dt - plain, parameter - plain);
}

}  // namespace
}  // namespace dapple

int main(int argc, char** argv) try {
    if (argc != 2) throw std::runtime_error("usage: CONFIG");
    dapple::time_setup(argv[1]);
} catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "time_setup: %s\n", error.what()));
    return 1;
}

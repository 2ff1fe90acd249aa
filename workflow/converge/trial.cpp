#include "workflow/converge/trial.hpp"

#include "solver/support/slow_work.hpp"
#include "workflow/run/forecast.hpp"
#include "workflow/run/pace.hpp"
#include "workflow/run/progress.hpp"

namespace dapple {

void run_trial(const Problem& problem, const DeviceRequest& request, const State& start, const std::vector<Step>& stops,
               Listener& listener, const std::function<void(std::size_t stop, Simulation&)>& inspect) {
    Placement placement = place(problem, request, list_devices(), listener);
    SlowWorkNote slow(listener, building_kernels);
    Simulation simulation(problem, std::move(placement));
    slow.end();
    for (std::size_t species = 0; species < start.size(); ++species) simulation.write_whole(species, start[species]);
    start.empty() ? simulation.start() : simulation.start_from_fields();
    Pace pace;
    Progress progress(simulation, stops.back(), listener);
    Forecast forecast(simulation, problem.clock.time(stops.back()), false, listener);
    for (std::size_t stop = 0; stop < stops.size(); ++stop) {
        simulation.check_on_arrival(stops[stop]);
        while (simulation.step() < stops[stop]) {
            pace.advance(simulation, stops[stop]);
            simulation.take_retreat();
            progress.report();
            forecast.update();
        }
        inspect(stop, simulation);
    }
}

State read_state(Simulation& simulation) {
    State state;
    for (std::size_t species = 0; species < simulation.problem().species.size(); ++species)
        state.push_back(simulation.read_whole(species));
    return state;
}

}  // namespace dapple

#include "app/run/trial.hpp"

#include "app/kernel_cache.hpp"
#include "app/run/pace.hpp"
#include "app/run/placement.hpp"
#include "app/run/progress.hpp"
#include "app/run/whole_fields.hpp"

namespace dapple {

void run_trial(Problem problem, const DeviceRequest& request, const State& start, const std::vector<Step>& stops,
               const std::function<void(std::size_t stop, State)>& look) {
    // Outputs would cost kernels and memory.
    problem.output_fields = problem.diagnostics = problem.spectra = {};
    const Placement placement = place(problem, request, list_devices());
    const RestartOnCrash restart;
    Engine engine(problem, placement.plan, placement.seats);
    const WholeFields fields(engine, problem, placement.plan, engine.allocate_slab());
    for (std::size_t species = 0; species < start.size(); ++species) fields.write(species, start[species]);
    start.empty() ? engine.start_from_formulas() : engine.start_from_written(0);

    Pace pace;
    Progress progress(problem.clock, 0, stops.back());
    for (std::size_t stop = 0; stop < stops.size(); ++stop) {
        while (engine.step() < stops[stop]) {
            pace.take(stops[stop] - engine.step(), [&](Step steps) { engine.advance(steps); });
            progress.report(engine.step());
        }
        State state;
        for (std::size_t species = 0; species < problem.species.size(); ++species)
            state.push_back(fields.read(species));
        look(stop, std::move(state));
    }
}

}  // namespace dapple

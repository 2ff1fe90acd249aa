#include "workflow/run/in_memory.hpp"

#include "solver/support/slow_work.hpp"
#include "workflow/run/forecast.hpp"
#include "workflow/run/pace.hpp"
#include "workflow/run/progress.hpp"

namespace dapple {

std::unique_ptr<Simulation> simulate_in_memory(const Problem& problem, const DeviceRequest& devices,
                                               Listener& listener) {
    std::unique_ptr<Simulation> simulation;
    on_fit_devices(devices, listener, [&] {
        Placement placement = place(problem, devices, list_devices(), listener);
        const SlowWorkNote slow(listener, building_kernels);
        simulation = std::make_unique<Simulation>(problem, std::move(placement));
    });
    return simulation;
}

void run_to_step(Simulation& simulation, Step end, Listener& listener) {
    Pace pace;
    Progress progress(simulation, end, listener);
    Forecast forecast(simulation, simulation.problem().clock.time(end), simulation.problem().seeks_steady_state,
                      listener);
    simulation.check_on_arrival(end);
    while (simulation.step() < end && !simulation.is_steady()) {
        pace.advance(simulation, end);
        if (const auto retreat = simulation.take_retreat(); retreat && !retreat->reason.empty())
            listener.warn(retreat->reason);
        for (const std::string& notice : simulation.take_notices()) listener.note(notice);
        progress.report();
        forecast.update();
    }
    simulation.settle();
}

}  // namespace dapple

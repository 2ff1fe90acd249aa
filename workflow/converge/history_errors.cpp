#include "workflow/converge/history_errors.hpp"

#include "solver/model/histories.hpp"
#include "workflow/converge/trial.hpp"

namespace dapple {
namespace {

std::vector<std::vector<double>> final_histories(Problem& problem, Step end, const DeviceRequest& request,
                                                 Listener& listener) {
    problem.output_fields.clear();
    for (const History& history : std::vector(problem.histories))
        problem.output_fields.push_back(
            {problem.print(history.written, true), add_history(problem, history.written, history.argument)});
    std::vector<std::vector<double>> fields;
    on_fit_devices(request, listener, [&] {
        run_trial(problem, request, {}, {end}, listener, [&](std::size_t, Simulation& simulation) {
            for (const NamedFormula& field : problem.output_fields) fields.push_back(simulation.field(field.name));
        });
    });
    return fields;
}

}  // namespace

std::vector<HistoryError> history_errors(Problem configured, Problem finer, Step end, const DeviceRequest& request,
                                         Listener& listener) {
    listener.note("running for the histories: as configured, and with finer steps");
    const auto ours = final_histories(configured, end, request, listener),
               theirs = final_histories(finer, end, request, listener);
    const double last = configured.clock.time(end);
    std::vector<HistoryError> errors;
    for (std::size_t i = 0; i < ours.size(); ++i) {
        const bool is_time = configured.histories[i].op < Op::time_integral;
        HistoryError& own = errors.emplace_back(
            HistoryError{configured.output_fields[i].name, is_time ? last - configured.clock.start : 0});
        double points = 0;
        for (std::size_t point = 0; point < ours[i].size(); ++point) {
            const double a = ours[i][point], b = theirs[i][point];
            if (std::isnan(a) && std::isnan(b)) continue;
            // What has not happened yet happens at the end, at the earliest.
            own.error += std::abs((std::isnan(a) ? last : a) - (std::isnan(b) ? last : b));
            if (!is_time) own.size = std::fmax(own.size, std::fmax(std::abs(a), std::abs(b)));
            ++points;
        }
        own.error /= std::max(points, 1.0);
    }
    return errors;
}

}  // namespace dapple

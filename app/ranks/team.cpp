#include "app/ranks/team.hpp"

#include <fmt/format.h>

#include "app/ranks/orders.hpp"
#include "app/ranks/sweep_team.hpp"
#include "solver/formula/time_series.hpp"
#include "solver/model/local/layers.hpp"
#include "solver/schemes/schemes.hpp"
#include "solver/simulation.hpp"
#include "workflow/config/yaml_reader.hpp"

namespace dapple {

namespace {

Machine own_machine() { return {host_name(), list_devices()}; }

/// Every rank computes the formulas of time, so each needs the series.
Order pack_series(const Problem& problem) {
    Order packed = Order::object();
    for (std::size_t i = 0; i < problem.series.size(); ++i)
        packed[problem.series[i].name] = {problem.graph.series[i]->times(), problem.graph.series[i]->values()};
    return packed;
}

Problem problem_from(const std::string& resolved, const Numerics& numerics, const Order& series,
                     const std::vector<bool>& fine_inputs) {
    const ReadingContext context{.earlier = EarlierNumerics::exactly(numerics)};
    for (const auto& entry : series.items())
        (*context.inputs.loaded_series)[entry.key()].series =
            std::make_shared<TimeSeries>(entry.value()[0], entry.value()[1]);
    Problem problem = read_configuration(parse_yaml(resolved, "the resolved configuration"), context).problem;
    // Only rank 0 has the inputs' samples.
    for (std::size_t i = 0; i < problem.inputs.size(); ++i) problem.inputs[i].is_known_as_fine = fine_inputs.at(i);
    if (numerics.method != Method::spectral) find_layers(problem, fine_inputs);
    return problem;
}

[[noreturn]] void follow(const Order& order) {
    const Problem problem =
        problem_from(order["configuration"], order["numerics"], order["series"], order["fine_inputs"]);
    Placement placement{order["assignments"].get<std::vector<Assignment>>(),
                        order["limits"],
                        {.subdomains = order["subdomains"], .has_spare_memory = order["has_spare_memory"]},
                        {}};
    placement.plan = make_plan(problem, placement.limits, placement.options);
    Simulation simulation(problem, std::move(placement), ranks());
    while (true) {
        // Here, while the simulation still holds the memory of messages that are under way.
        try {
            simulation.follow();
        } catch (const std::exception& error) {
            give_up(error.what());
        }
    }
}

[[noreturn]] void take_orders() {
    try {
        while (true) {
            const Order order = receive_order(0);
            if (!order.is_object()) {
                send_order(0, own_machine());
                continue;
            }
            if (order["version"] != DAPPLE_VERSION)
                give_up("it runs Dapple " DAPPLE_VERSION ", and rank 0 another version");
            if (!order.contains("sweep")) follow(order);
            serve_sweep(order);
        }
    } catch (const std::bad_alloc&) {
        give_up("the host is out of memory");
    } catch (const std::exception& error) {
        give_up(error.what());
    }
}

}  // namespace

std::vector<Machine> list_machines() {
    for (std::size_t rank = 1; rank < ranks().ranks(); ++rank) send_order(rank, "devices");
    std::vector<Machine> machines{own_machine()};
    while (machines.size() < ranks().ranks()) machines.push_back(receive_order(machines.size()));
    return machines;
}

void agree_on_problem(Configuration& configuration) {
    if (ranks().ranks() == 1) return;
    const std::vector<bool> fine_inputs = inputs_finer_than_grid(configuration.problem);
    std::vector<Input> loaded = std::move(configuration.problem.inputs);
    configuration.problem = problem_from(configuration.resolved, configuration.problem.numerics,
                                         pack_series(configuration.problem), fine_inputs);
    configuration.problem.inputs = std::move(loaded);
}

void enlist(const Configuration& configuration, const Placement& placement) {
    for (std::size_t rank = 1; rank < ranks().ranks(); ++rank) {
        send_order(rank, {{"version", DAPPLE_VERSION},
                          {"configuration", configuration.resolved},
                          {"numerics", configuration.problem.numerics},
                          {"series", pack_series(configuration.problem)},
                          {"fine_inputs", inputs_finer_than_grid(configuration.problem)},
                          {"limits", placement.limits},
                          {"has_spare_memory", placement.options.has_spare_memory},
                          {"subdomains", placement.plan.decomposition.subdomains},
                          {"assignments", placement.assignments}});
    }
}

int serve() {
    try {
        take_orders();
    } catch (const RunEnded& end) {
        return end.exit_code;
    }
}

}  // namespace dapple

#include "solver/steady/state_analysis.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "solver/plan/passes/stencils.hpp"
#include "solver/space/discretisation.hpp"
#include "solver/steady/newton.hpp"
#include "solver/support/slow_work.hpp"

namespace dapple {
namespace {

constexpr std::size_t most_asked_eigenvalues = 200;

void blank_like(HostState& fields, const HostState& state) {
    for (std::size_t s = 0; s < fields.size(); ++s) {
        for (std::size_t i = 0; i < fields[s].size(); ++i) fields[s][i] = std::isnan(state[s][i]) ? NAN : fields[s][i];
    }
}

}  // namespace

HostState state_of(Simulation& simulation) {
    HostState state;
    for (const std::string& name : simulation.problem().own_names()) state.push_back(simulation.field(name));
    return state;
}

HostState StateAnalysis::rates(Simulation& simulation) {
    const HostState state = state_of(simulation);
    const Problem& problem = simulation.problem();
    if (!for_rates_ || !for_rates_->serves(problem)) {
        for_rates_.reset();
        for_rates_ =
            std::make_unique<Workspace>(problem, simulation.placement().assignments[0], [&](Planning& planning) {
                std::vector<NodeId> terms = problem.formulas(&Species::rate);
                terms.resize(state.size());
                rates_ = planning.declare_field(state.size());
                find_rates_ =
                    ProgramBuilder(planning)
                        .set(planning.values(rates_), discretisation_of(problem).discretise_rates(planning, terms))
                        .plan();
            });
    }
    for_rates_->take_inputs(problem);
    for_rates_->set_parameters(parameter_values(problem));
    for (std::size_t s = 0; s < state.size(); ++s) {
        std::vector<double> values = state[s];
        std::ranges::replace_if(
            values, [](double value) { return std::isnan(value); }, 0);
        for_rates_->write_species(s, values);
    }
    for_rates_->apply(find_rates_, {}, {}, {simulation.time()});
    HostState found = for_rates_->read_all(rates_);
    blank_like(found, state);
    return found;
}

SteadySystem& StateAnalysis::system_for(Simulation& simulation, std::size_t eigenvalues, Listener& listener) {
    constexpr std::size_t usual_eigenvalues = 8;
    const HostState state = state_of(simulation);
    const Problem problem = steady_problem(simulation.problem(), simulation.assigned_parameters());
    if (!system_ || system_->most_eigenvalues() < eigenvalues || !system_->workspace().serves(problem)) {
        system_.reset();
        const SlowWorkNote slow(listener, building_kernels);
        system_ = std::make_unique<SteadySystem>(problem, simulation.placement().assignments[0],
                                                 std::clamp(eigenvalues, usual_eigenvalues, most_asked_eigenvalues));
    }
    system_->workspace().take_inputs(problem);
    system_->workspace().set_parameters(parameter_values(problem));
    system_->begin(state);
    return *system_;
}

void StateAnalysis::make_steady(Simulation& simulation, Listener& listener) {
    SteadySystem& system = system_for(simulation, 1, listener);
    find_steady_state(system, listener);
    const HostState state = system.state();
    for (std::size_t s = 0; s < state.size(); ++s) simulation.set_field(system.problem().species[s].name, state[s]);
}

std::vector<Eigenmode> StateAnalysis::eigenmodes(Simulation& simulation, std::size_t count, Listener& listener) {
    std::vector<Eigenmode> modes = leading_eigenmodes(system_for(simulation, count, listener), count, true, listener);
    const HostState state = state_of(simulation);
    for (Eigenmode& mode : modes) blank_like(mode.real, state), blank_like(mode.imaginary, state);
    return modes;
}

std::vector<Eigenmode> leading_eigenmodes(SteadySystem& system, std::size_t count, bool has_fields,
                                          Listener& listener) {
    constexpr double noticeable = 1e-2;
    constexpr std::size_t spare = 3;  // the last of a block converge slowly
    if (const std::size_t most = std::min(system.most_eigenvalues(), most_asked_eigenvalues); count < 1 || count > most)
        throw InputError(fmt::format("the count of eigenvalues must be from 1 to {} here, not {}", most, count));
    std::vector<Eigenmode> modes = find_eigenmodes(
        system, {.count = std::min(count + spare, system.most_eigenvalues()), .has_fields = has_fields}, listener);
    if (modes.empty()) throw InputError("all species are solved for, so nothing can grow or decay");
    const double slowest = std::abs(modes.back().value);
    modes.resize(std::min(modes.size(), count));
    if (const auto open = std::ranges::find(modes, false, &Eigenmode::has_converged); open != modes.end())
        listener.warn(fmt::format(
            "eigenvalue {} has not converged, and may be off by about {:.1g}. Many may lie close together there",
            open - modes.begin() + 1, open->residual));
    // A state that has died away to rounding still moves as fast as its size.
    system.prepare(1 / std::max({slowest, std::abs(modes[0].value), 1e-30}));
    system.residual(system.spare(0));
    if (system.space().norm(system.spare(0)) > noticeable && std::ranges::max(system.magnitudes()) > 1e-6)
        listener.warn("this state is not steady, so its eigenvalues hold only for the moment");
    return modes;
}

}  // namespace dapple

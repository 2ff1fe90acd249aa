#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include "solver/simulation.hpp"

namespace dapple {
namespace {

/// The key under which a snapshot notes the unit of automatic steps, in which their state is stored.
constexpr const char* unit_key = "the unit of time";

Identity with_unit(Identity model, const Clock& clock) {
    model[unit_key] = clock.is_automatic ? static_cast<std::uint64_t>(std::ilogb(clock.dt)) : 0;
    return model;
}

void check_same_species(const Snapshot& snapshot, const Problem& problem) {
    std::vector<std::string> theirs, ours = problem.own_names();
    for (const auto& entry : snapshot.fields) {
        if (!entry.first.starts_with('.')) theirs.push_back(entry.first);
    }
    if (!std::ranges::is_permutation(theirs, ours))
        throw InputError(fmt::format("this snapshot has the species {}, and the simulation has {}",
                                     fmt::join(theirs, ", "), fmt::join(ours, ", ")));
    const auto is_held = [&](const Species& species) { return snapshot.fields.contains(species.name); };
    if (snapshot.fields.size() != problem.species.size() || !std::ranges::all_of(problem.species, is_held))
        throw InputError("this snapshot has other histories, such as first_time(), in its outputs");
}

}  // namespace

Snapshot Simulation::snapshot() {
    Snapshot taken;
    taken.stepping = stepping_state();
    taken.model = with_unit(as_built_, problem_.clock);
    taken.start = problem_.clock.start, taken.dt = problem_.clock.dt;
    for (const Event& event : problem_.events) taken.events.emplace_back(event.first, event.every);
    taken.parameters = parameters();
    taken.step = step_, taken.time = time_;
    const auto read_into = [&](Snapshot::Fields& fields) {
        for (const Species& species : problem_.species) fields[species.name] = read_values(species.value);
    };
    read_into(taken.fields);
    if (has_sound_copy()) with_sound_copy([&] { read_into(taken.sound_fields); });
    return taken;
}

void Simulation::write_fields(const Snapshot::Fields& fields) {
    for (std::size_t s = 0; s < problem_.species.size(); ++s) write_values(s, fields.at(problem_.species[s].name));
}

void Simulation::restore(const Snapshot& snapshot) {
    check_same_species(snapshot, problem_);
    Clock& clock = problem_.clock;
    if (const auto keys = differing_keys(snapshot.model, with_unit(as_built_, clock)); !keys.empty())
        return adopt(snapshot, keys);
    take_numerics_of(snapshot.stepping);
    write_fields(snapshot.fields);
    if (!snapshot.sound_fields.empty()) with_sound_copy([&] { write_fields(snapshot.sound_fields); });
    const double dt = std::exchange(clock.dt, snapshot.dt);
    clock.start = snapshot.start;
    if (clock.is_automatic && clock.nearest_step(snapshot.time) == snapshot.step) clock.remember_time(snapshot.time);
    for (std::size_t i = 0; i < snapshot.events.size(); ++i)
        std::tie(problem_.events[i].first, problem_.events[i].every) = snapshot.events[i];
    resume(snapshot.step, snapshot.time, snapshot.stepping);
    if (dt != clock.dt) set_dt(dt);
    if (snapshot.parameters != parameters()) integrator_.note_change(integrator_.moment());
}

// The other model's clock, events and steps say nothing of this one's, so it starts anew from the fields.
void Simulation::adopt(const Snapshot& foreign, const std::vector<std::string>& differences) {
    for (const std::string& key : differences) {
        const bool moves_cells = key.starts_with("domain.") && key != "domain.dealias" && key != "domain.method";
        if (moves_cells || (key == "time.start" && !problem_.histories.empty()))
            throw InputError(fmt::format("this snapshot is of a model with another {}", key));
    }
    if (foreign.time < first_time_)
        throw InputError(fmt::format("this snapshot is of t = {:.12g}, before the simulation's time.start, {:.12g}",
                                     foreign.time, first_time_));
    for (const Species& species : problem_.own_species()) check_values(species, foreign.fields.at(species.name));
    write_fields(foreign.fields);
    Clock& clock = problem_.clock;
    // Step 0 would start the histories again.
    const Step step = foreign.time == first_time_ ? 0
                      : clock.is_automatic        ? clock.remember_time(foreign.time)
                                                  : std::max<Step>(1, clock.nearest_step(foreign.time));
    if (!clock.is_automatic) align_clock(step, foreign.time);
    start_from_fields(step);
}

void Simulation::align_clock(Step step, double time) {
    Clock& clock = problem_.clock;
    const double shift = (time - clock.time(step)) / clock.dt;
    if (constexpr double rounding = 1e-6; std::abs(shift) < rounding) return;
    for (Event& event : problem_.events) event.first -= shift;
    clock.start = time - static_cast<double>(step) * clock.dt;
}

}  // namespace dapple

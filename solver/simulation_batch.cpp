#include "solver/simulation_batch.hpp"

#include <algorithm>
#include <map>

namespace dapple {

std::optional<std::string> SimulationBatch::key_of(const Simulation& simulation) {
    if (simulation.problem().step_control == StepControl::adaptive) return std::nullopt;
    return batch_key(simulation.problem(), simulation.plan());
}

SimulationBatch::SimulationBatch(const Simulation& model, std::size_t capacity)
    : key_(key_of(model)), capacity_(capacity), model_(&model), batch_(std::in_place, *model.engine_, capacity) {
    seen_[&model] = {model.engines_built_, true};
}

bool SimulationBatch::fits(const Simulation& member) {
    Seen& seen = seen_[&member];
    if (seen.engines_built == member.engines_built_) return seen.fits;
    if (seen.engines_built > 0) batch_.reset();
    seen = {member.engines_built_, key_ && key_of(member) == key_};
    return seen.fits;
}

std::vector<std::optional<Divergence>> SimulationBatch::advance_towards(const std::vector<Simulation*>& members,
                                                                        Step target, Step most_steps) {
    std::vector<std::optional<Divergence>> divergences(members.size());
    std::vector<Step> last_taken;
    last_taken.reserve(members.size());
    for (const Simulation* member : members)
        last_taken.push_back(member->integrator_.steps_taken() + std::min(most_steps, never / 2));
    const auto is_moving = [&](std::size_t i) {
        const Integrator& own = members[i]->integrator_;
        return !divergences[i] && members[i]->step() < target && !own.has_retreated() &&
               own.steps_taken() < last_taken[i];
    };
    while (true) {
        // Those furthest behind go first, and no further than the next.
        std::map<Step, std::vector<std::size_t>> waiting;
        for (std::size_t i = 0; i < members.size(); ++i) {
            if (!is_moving(i)) continue;
            divergences[i] = divergence_in([&] {
                members[i]->settle();
                while (is_moving(i) &&
                       (!fits(*members[i]) || members[i]->integrator_.ordinary_steps(target).count == 0)) {
                    members[i]->advance_towards(
                        target, fits(*members[i]) ? 1 : last_taken[i] - members[i]->integrator_.steps_taken());
                    members[i]->settle();
                }
            });
            if (is_moving(i)) waiting[members[i]->step()].push_back(i);
        }
        if (waiting.empty()) return divergences;
        const std::vector<std::size_t>& movers = waiting.begin()->second;
        const Step end = waiting.size() > 1 ? std::next(waiting.begin())->first : target;
        std::vector<Engine*> engines;
        std::vector<Stretch> stretches;
        for (const std::size_t i : movers) {
            engines.push_back(&*members[i]->engine_);
            stretches.push_back(members[i]->integrator_.ordinary_steps(end));
        }
        const Step count = std::ranges::min(stretches, {}, &Stretch::count).count;
        for (Stretch& stretch : stretches) stretch.count = count;
        fits(*model_);
        if (!batch_) batch_.emplace(*(model_ = members[movers[0]])->engine_, capacity_);
        const std::vector<StepNotes> notes = batch_->advance(engines, stretches);
        for (std::size_t slot = 0; slot < movers.size(); ++slot) {
            Simulation& member = *members[movers[slot]];
            divergences[movers[slot]] =
                divergence_in([&] { member.integrator_.accept_steps(stretches[slot], notes[slot]); });
            member.note_position();
        }
    }
}

}  // namespace dapple

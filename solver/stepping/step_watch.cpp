#include "solver/stepping/step_watch.hpp"

#include <algorithm>

namespace dapple {
namespace {

/// By then a species that starts from nothing has a range to measure against.
constexpr Step first_check = 32;
constexpr Step shortest_regular_interval = 256;

}  // namespace

void StepWatch::restart(Step step) {
    origin = step;
    next_check = step + first_check;
    std::ranges::fill(species, Changes{});
}

void StepWatch::include(const StepNotes& notes) {
    for (std::size_t s = 0; s < notes.peaks.size(); ++s) species[s].peak.include(notes.peaks[s]);
}

// Rough initial values make any scheme err in its first steps, and that fades with them.
double StepWatch::allowed_share(Step step) const {
    constexpr double rough_start = 10;
    return step == first_check && next_check == step ? rough_start * safe_share : safe_share;
}

void StepWatch::hasten(Step step, Step last_check) {
    next_check = std::min(next_check, std::max(step + first_check / 4, last_check + 2 * shortest_regular_interval));
}

bool StepWatch::is_doubtful(std::size_t s, const Sizes& sizes, const StepNotes& checked) const {
    constexpr double slow_share = 0.04, about_the_same = 1.5;
    return species[s].peak.change > std::max(slow_share * sizes[s].range(),
                                             about_the_same * std::max(species[s].checked, checked.peaks[s].change));
}

std::set<Step> StepWatch::doubtful_steps(const Sizes& sizes, const StepNotes& checked) const {
    std::set<Step> steps;
    for (std::size_t s = 0; s < species.size(); ++s) {
        if (is_doubtful(s, sizes, checked)) steps.insert(species[s].peak.step);
    }
    return steps;
}

void StepWatch::pass(Step step, const StepNotes& checked, const Sizes& sizes, std::size_t points) {
    const Step age = step - origin;
    for (std::size_t s = 0; s < species.size(); ++s) {
        // A rough start says nothing of the changes that come later.
        const bool counts = age > 2 * first_check && is_doubtful(s, sizes, checked);
        species[s] = {{}, std::max({species[s].checked, checked.peaks[s].change, counts ? species[s].peak.change : 0})};
    }
    // Going back over an interval must not keep a large run from a signal for long.
    constexpr std::size_t most_work = std::size_t{1} << 35, longest = 8192;
    const Step interval =
        std::max(static_cast<Step>(std::min(most_work / points, longest)), 2 * shortest_regular_interval);
    next_check = step + std::min(age < 2 * shortest_regular_interval ? 4 * age : age, interval);
}

void StepWatch::fail(Step step) {
    constexpr Step most_patience = 1 << 20;
    calm_since = controlled_until = step + 1;
    calm_share = 0;
    patience = std::min(2 * patience, most_patience);
}

bool StepWatch::is_calm_again(const Moment& moment, double expected_share, double tolerance) {
    constexpr double calm = 0.003, usual_safe_share = 0.01;
    calm_share = std::max(calm_share, expected_share);
    if (calm_share > calm || moment.step < controlled_until) {
        calm_since = std::max(moment.step, controlled_until);
        calm_share = 0;
    }
    if (moment.offset != 0 || moment.step < calm_since + patience) return false;
    // The step has failed here before, so errors that grow again are not waited for.
    safe_share = std::clamp(4 * calm_share, 3 * tolerance, usual_safe_share);
    return true;
}

}  // namespace dapple

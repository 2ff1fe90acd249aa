// How the Integrator shows a state inside a window, from which the run does not go on.
//
// The window's finer steps are taken again, and the ends of those are its nodes. A state between two nodes comes from a
// cubic through four; or, where that is not as accurate as the steps, from a shorter step. Half steps are extrapolated
// as at the window's end, by their difference from the whole steps so far.
#include <algorithm>
#include <cmath>

#include "solver/stepping/integrator.hpp"

namespace dapple {
namespace {

/// A bound on the rate at which the linear part turns a mode.
double fastest_turning(const Problem& problem) {
    double fastest = 0;
    for (std::size_t s = 0; s < problem.species.size(); ++s) {
        double sum = 0;
        for (const LinearTerm& term : problem.species[s].terms) {
            const auto& [x, y, z] = term.multiplier.orders;
            const auto convolves = [&](NodeId filter) { return problem.graph[filter].op == Op::convolve; };
            if ((x | y | z) % 2 != 0 || std::ranges::any_of(term.multiplier.filters, convolves))
                sum += problem.graph[term.coefficient].is_constant() ? problem.fastest_rate(term) : INFINITY;
            for (const LinearTerm& back : problem.species[term.species].terms) {
                if (term.species != s && back.species != term.species)
                    sum += std::sqrt(problem.fastest_rate(term) * problem.fastest_rate(back));
            }
        }
        fastest = std::max(fastest, sum);
    }
    return fastest;
}

}  // namespace

Stretch Integrator::steps_between_nodes() {
    const Window& window = passed_.value().window;
    return judge_->accuracy().is_embedded() ? timeline_->steps_to(state_.position, window.end, window.steps)
                                            : timeline_->halves_to(state_.position, window.end, window.steps);
}

Copy Integrator::copy_of_node(Step node) const {
    return node == 0 ? Copy::sound : node_copy(static_cast<std::size_t>(node) % plan_.copies.nodes);
}

// Node 0 is the window's start, and needs no copy of its own.
void Integrator::reach_nodes(Step first, Step last) {
    Step &oldest = passed_.value().oldest_node, &newest = passed_.value().newest_node;
    if (first < oldest && !(first == 0 && oldest == 1)) oldest = newest = 0;
    if (last <= newest) return;
    engine_.load(copy_of_node(newest));
    Stretch stretch = steps_between_nodes();
    while (newest < last) {
        stretch.first = newest;
        stretch.count = std::max<Step>(first - newest, 1);
        try_steps(stretch);
        newest += stretch.count;
        oldest = stretch.count > 1 ? newest : std::max(oldest, newest + 1 - static_cast<Step>(plan_.copies.nodes));
        engine_.save(copy_of_node(newest));
    }
}

// It leaves the engine's state spoilt, so it comes before the nodes.
ComparisonOrder Integrator::reach_whole_step(Step number) {
    const Window& window = passed_.value().window;
    const Copy whole = node_copy(plan_.copies.nodes);
    if (number > passed_->whole_step) {
        Stretch stretch = timeline_->steps_to(state_.position, window.end, window.steps);
        stretch.first = std::exchange(passed_->whole_step, number);
        stretch.count = number - stretch.first;
        engine_.load(stretch.first == 0 ? Copy::sound : whole);
        try_steps(stretch);
        engine_.save(whole);
    }
    return {ComparisonOrder::Kind::correction, {copy_of_node(2 * number), whole}, judge_->comparing(window).weights};
}

bool Integrator::interpolate(double place, double spacing) {
    // Nodes cannot show a wave that turns once between them.
    constexpr double greatest_turn = 5, error_of_third_difference = 0.064, of_step_error = 30;
    constexpr auto count = static_cast<Step>(interpolated_nodes);
    const Clock& clock = problem_.clock;
    if (plan_.copies.nodes < interpolated_nodes || fastest_turning(problem_) * spacing * clock.dt > greatest_turn)
        return false;
    const Window& window = passed_.value().window;
    const Step before = static_cast<Step>(place), nodes = steps_between_nodes().count;
    const Step first = std::clamp<Step>(before - 1, 0, std::max<Step>(nodes + 1 - count, 0));
    const Moment last = clock.later(state_.position.moment, static_cast<double>(first + count - 1) * spacing);
    if (last > window.end && timeline_->next_break(state_.position, last) < last) return false;
    reach_nodes(first, first + count - 1);

    ComparisonOrder order{ComparisonOrder::Kind::interpolation};
    const double x = place - static_cast<double>(first);
    order.weights = {-(x - 1) * (x - 2) * (x - 3) / 6, static_cast<double>(before - first), -x * (x - 1) * (x - 3) / 2,
                     x * (x - 1) * (x - 2) / 6};
    for (std::size_t i = 0; i < interpolated_nodes; ++i)
        order.copies.at(i) = copy_of_node(first + static_cast<Step>(i));
    std::vector<Comparison> found = engine_.compare(order, judge_->norm().scales(state_.sizes));
    for (Comparison& history : std::span(found).subspan(problem_.own_species().size())) history.error = {};
    ErrorNorm::Steps steps = judge_->steps_of(window);
    steps.counts_start = false;
    // The third difference measures the error of a parabola, and that of the cubic is about its power 4/3. Where the
    // steps are far more accurate than the tolerance asks, as in a linear equation, so is what lies between them.
    const double allowed = problem_.tolerance * std::min(1.0, of_step_error * passed_->verdict.error);
    return error_of_third_difference * judge_->norm().of_window(state_.sizes, found, steps).share <=
           std::pow(allowed, 0.75);
}

void Integrator::show_inside_window(const Moment& target) {
    const Window& window = passed_.value().window;
    const Clock& clock = problem_.clock;
    const Step parts = judge_->accuracy().is_embedded() ? 1 : 2;
    const double steps = steps_between(state_.position.moment, target) / window.step,
                 place = steps * static_cast<double>(parts);
    const Step whole_steps = std::min(static_cast<Step>(steps), window.steps - 1);
    passed_->is_in_state = false;
    const std::optional<ComparisonOrder> correction =
        parts == 2 && whole_steps > 0 ? std::optional(reach_whole_step(whole_steps)) : std::nullopt;
    const auto correct = [&] {
        if (correction) engine_.compare(*correction, judge_->norm().scales(state_.sizes));
    };
    RunPosition from = state_.position;
    from.moment = clock.later(from.moment, static_cast<double>(whole_steps) * window.step);
    if (const double spacing = window.step / static_cast<double>(parts);
        from.moment < target && interpolate(place, spacing)) {
        correct();
        if (!problem_.histories.empty())
            engine_.apply_event(problem_.events.size() + 1, clock.time(target), 0,
                                (place - std::floor(place)) * spacing * clock.dt);
    } else {
        reach_nodes(parts * whole_steps, parts * whole_steps);
        engine_.load(copy_of_node(parts * whole_steps));
        correct();
        StepNotes notes =
            from.moment < target ? take_steps(timeline_->steps_to(from, target, parts), true) : StepNotes{};
        if (notes.has_fault()) fail(target, std::move(notes.faulty_species), false);
    }
    branch_ = target;
    state_.branch_steps = static_cast<Step>(std::ceil(steps));
}

}  // namespace dapple

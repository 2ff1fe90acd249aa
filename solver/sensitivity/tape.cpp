#include "solver/sensitivity/tape.hpp"

#include <utility>

#include <algorithm>
#include "solver/stepping/timeline.hpp"

namespace dapple {
namespace {

/// Follows the Integrator's start() and arrive().
class TapeWriter {
public:
    TapeWriter(const Course& course, std::span<const Seed> seeds)
        : problem_(*course.legs.at(0).problem),
          timeline_(problem_),
          seeds_(seeds),
          tapes_{{course.legs[0].problem, {}}} {
        position_.last_switch = problem_.clock.start;
        timeline_.pass_switches(position_);
        add({Act::Kind::initial, problem_.clock.start});
        follow_change(true);
        if (add_events()) follow_change(true);
        add_seeds();
    }

    void take(const Course::Leg& leg, Step refinement) {
        if (leg.problem != tapes_.back().problem) {
            add({Act::Kind::end});
            tapes_.push_back({leg.problem, {}});
        }
        const Step steps = std::max<Step>(leg.steps_taken - std::exchange(position_.steps_taken, leg.steps_taken), 1);
        const double density = static_cast<double>(steps * (leg.is_controlled ? refinement : 1)) /
                               steps_between(position_.moment, leg.end);
        while (position_.moment < leg.end) {
            const Moment from = position_.moment,
                         end = next_seed_ < seeds_.size() ? std::min(leg.end, seeds_[next_seed_].moment) : leg.end;
            const Step count = std::max<Step>(std::llround(std::ceil(density * steps_between(from, end) - 1e-6)), 1);
            const bool are_whole = from.offset == 0 && end == Moment{from.step + count};
            add_steps(are_whole ? timeline_.whole_steps(position_, count) : timeline_.steps_to(position_, end, count),
                      leg);
            const double last_switch = position_.last_switch;
            position_.moment = end;
            timeline_.pass_switches(position_);
            if (add_events() || position_.last_switch != last_switch) follow_change(false);
            add_seeds();
        }
    }

    // A state may be steady long before its derivatives are, as when the run starts on it.
    void linger(int steps) {
        std::vector<Act>& acts = tapes_.back().acts;
        auto place = std::find_if(acts.rbegin(), acts.rend(), [](const Act& act) {
                         return act.kind != Act::Kind::observe;
                     }).base();
        const double time = problem_.clock.time(position_.moment);
        for (int step = 1; step <= steps; ++step) {
            const double length = (time - problem_.clock.start) * std::pow(4, step);
            place =
                acts.insert(place, {.kind = Act::Kind::steps, .stretch = {time, length, 0, 1, 0, {time, time}}}) + 1;
        }
    }

    std::vector<Tape> finish() {
        if (next_seed_ < seeds_.size()) throw std::logic_error("a seed lies outside the course");
        add({Act::Kind::end});
        return std::move(tapes_);
    }

private:
    void add(Act act) { tapes_.back().acts.push_back(std::move(act)); }

    void add_steps(const Stretch& stretch, const Course::Leg& leg) {
        std::vector<Act>& acts = tapes_.back().acts;
        if (!acts.empty() && acts.back().kind == Act::Kind::steps && stretch.continues(acts.back().stretch) &&
            acts.back().bounds == leg.bounds && acts.back().fastest_rate == leg.fastest_rate) {
            acts.back().stretch.count += stretch.count;
            return;
        }
        add({.kind = Act::Kind::steps, .stretch = stretch, .bounds = leg.bounds, .fastest_rate = leg.fastest_rate});
    }

    bool add_events() {
        const Clock& clock = problem_.clock;
        bool has_any = false;
        for (std::size_t event = 0; event < problem_.events.size(); ++event) {
            if (!problem_.events[event].is_due(position_.moment, clock)) continue;
            add({Act::Kind::event, clock.time(position_.moment), event, clock.nearest_step(position_.moment)});
            has_any = true;
        }
        return has_any;
    }

    void follow_change(bool starts) {
        const double time = timeline_.time_after_switches(position_);
        if (problem_.has_algebraic_species()) add({Act::Kind::solve, time});
        if (!problem_.histories.empty()) add({Act::Kind::event, time, problem_.events.size() + (starts ? 0 : 1)});
    }

    void add_seeds() {
        for (; next_seed_ < seeds_.size() && seeds_[next_seed_].moment <= position_.moment; ++next_seed_)
            add({Act::Kind::observe, problem_.clock.time(position_.moment), next_seed_});
    }

    const Problem& problem_;
    Timeline timeline_;
    RunPosition position_;
    std::span<const Seed> seeds_;
    std::size_t next_seed_ = 0;
    std::vector<Tape> tapes_;
};

}  // namespace

std::vector<Tape> tapes_of(const Course& course, std::span<const Seed> seeds, Step refinement, int further_steps) {
    TapeWriter writer(course, seeds);
    for (const Course::Leg& leg : std::span(course.legs).subspan(1)) writer.take(leg, refinement);
    writer.linger(further_steps);
    return writer.finish();
}

}  // namespace dapple

// How a Simulation chooses its numerics again, and changes them in mid-run.
#include <fmt/format.h>
#include <algorithm>
#include "solver/builder/numerics_choice.hpp"
#include "solver/builder/problem_builder.hpp"
#include "solver/model/equations/signs.hpp"
#include "solver/model/host/input_slopes.hpp"
#include "solver/model/local/layers.hpp"
#include "solver/simulation.hpp"

namespace dapple {
namespace {

/// From the leader to all other processes.
void share_numbers(NamedNumbers& numbers, Transport& transport) {
    for (auto& [name, values] : numbers) {
        std::size_t count = values.size();
        transport.broadcast(bytes_of(count));
        values.resize(count);
        transport.broadcast(std::as_writable_bytes(std::span(values)));
    }
}

Numerics shared_numerics(const Numerics& leaders, Transport& transport) {
    NamedNumbers numbers;
    store_changes({{0, leaders}}, numbers);
    share_numbers(numbers, transport);
    return stored_changes(numbers).at(0).numerics;
}

}  // namespace

StateSample Simulation::sample_state(const Problem& owner) {
    const std::vector<NodeId> all = problem_.formulas(&Species::value),
                              leaves(all.begin(), all.begin() + std::ssize(problem_.own_species()));
    const double time = problem_.clock.time(integrator_.moment());
    return {owner, time, [&](const Box& box) {
                std::vector<double> values(leaves.size() * volume(box.extent));
                std::size_t done = 0;
                for (Box piece : tile(box.extent, plan().observation.staging_points)) {
                    for (std::size_t axis = 0; axis < 3; ++axis) piece.first.at(axis) += box.first.at(axis);
                    const std::size_t points = volume(piece.extent);
                    passing_.resize(leaves.size() * points * real_bytes(problem_.precision));
                    engine_->read(leaves, piece, time, passing_);
                    for (std::size_t i = 0; i < leaves.size() * points; ++i)
                        values[i / points * volume(box.extent) + done + i % points] =
                            load_real(passing_, problem_.precision, i);
                    done += points;
                }
                return values;
            }};
}

// Only fields that are given at the start may lead back to a transform, and so may a ground that has passed. Otherwise
// a run could change its method to and fro at every event.
void Simulation::review_method(Occasion occasion, Review& review, EarlierNumerics& wanted) {
    constexpr Step least_interval = 64, while_passing = 16;
    const Numerics& now = problem_.numerics;
    const bool is_passing = std::isfinite(now.local_until);
    const bool has_passed = problem_.clock.time(integrator_.moment()) >= now.local_until;
    const bool is_free = has_passed || (occasion == Occasion::given && integrator_.steps_taken() == 0);
    if (!now.is_method_open || (now.method == Method::finite_volume && !is_free && !is_passing)) return;
    if (!method_judge_) method_judge_.emplace(problem_);
    MethodJudge& judge = *method_judge_;
    if (is_passing) review.wait = while_passing;
    const bool is_new = occasion != Occasion::routine || has_passed;
    if (is_new ? !judge.can_find() : is_passing || !judge.needs_watching()) return;

    const StateSample state = sample_state(judge.problem());
    if (judge.needs_watching())
        review.wait = std::min(review.wait, std::max(least_interval, integrator_.steps_taken() / 2));
    if (judge.can_steepen()) review.wait = std::min(review.wait, judge.safe_steps(state));
    const std::optional<Ground> ground = is_new ? judge.judge_new(state) : judge.judge_evolved(state);
    if (occasion == Occasion::event && !is_free && ground && !ground->follows_state) return;
    Numerics next = now;
    if (const auto refusal = take_method(ground, next))
        throw Impasse(fmt::format("at t = {:.9g}, {}", state.time(), *refusal));
    const bool is_stronger = now.method == Method::spectral ||
                             (next.method == Method::finite_volume &&
                              (is_passing ? next.local_until > now.local_until : !std::isfinite(next.local_until)));
    if (!is_free && !is_stronger) return;
    if (next.method == now.method && next.local_until == now.local_until) return;
    if (has_passed && !ground) next.method_reason = "the jump has been smoothed";
    wanted.keeps_scheme = wanted.keeps_split = next.method == now.method;
    wanted.numerics = std::move(next);
}

Review Simulation::review(Occasion occasion) {
    Review review;
    const Numerics& now = problem_.numerics;
    EarlierNumerics wanted = EarlierNumerics::exactly(now);
    review_method(occasion, review, wanted);
    review_scheme(occasion, review, wanted);
    if (occasion == Occasion::given && std::ranges::any_of(problem_.species, &Species::is_nonnegative)) {
        const StateSample state = sample_state(problem_);
        for (std::size_t s = 0; s < problem_.own_species().size(); ++s) {
            if (problem_.species[s].is_nonnegative && is_meant_negative(problem_, s, state, integrator_.bounds_of(s)))
                wanted.numerics.signed_species += problem_.species[s].name + " ";
        }
    }
    if (!wanted.numerics.has_plan_of(now) || wanted.numerics.local_until != now.local_until)
        review.wanted = std::move(wanted);
    return review;
}

// With several processes only the leader has the samples of inputs, and all must build the same graph.
Problem Simulation::problem_under(const EarlierNumerics& wanted) const {
    Problem like = problem_;
    const std::vector<bool> is_fine = inputs_finer_than_grid(problem_);
    for (std::size_t i = 0; i < like.inputs.size() && transport_.ranks() > 1; ++i) {
        like.inputs[i].is_known_as_fine = is_fine[i];
        like.inputs[i].samples.values = like.inputs[i].coarsened.values = nullptr;
    }
    Problem next = rebuild_problem(like, set_parameters_, wanted);
    if (transport_.ranks() > 1) take_input_samples(next, problem_);
    next.clock = problem_.clock;
    next.step_control = problem_.step_control;
    next.skips_transient = problem_.skips_transient;
    next.tolerance = problem_.tolerance, next.longest_step = problem_.longest_step;
    for (std::size_t i = 0; i < next.events.size(); ++i) {
        const Event& own = problem_.events.at(i);
        next.events[i] = {own.first, own.every, own.count, std::move(next.events[i].new_values)};
    }
    return next;
}

// The integrator keeps its references, since each part is replaced where it lies.
void Simulation::replace_engine(const Numerics& numerics) {
    Problem next = problem_under(EarlierNumerics::exactly(numerics));
    Placement placement = place_again(next, placement_);
    if (transport_.rank() == 0) {
        engine_->dismiss_followers();
        shared_numerics(numerics, transport_);
    }
    engine_.reset();
    problem_ = std::move(next);
    placement_ = std::move(placement);
    engine_.emplace(problem_, placement_.plan, placement_.assignments, transport_);
    method_judge_.reset();
    structure_.reset();
}

void Simulation::follow() {
    if (!engine_->follow()) replace_engine(shared_numerics({}, transport_));
}

void Simulation::change(const EarlierNumerics& wanted) {
    const Numerics before = problem_.numerics;
    NumericsChange change{problem_.clock.time(integrator_.moment()), wanted.numerics};
    try {
        change.numerics = problem_under(wanted).numerics;
    } catch (const InputError& error) {
        throw Impasse(fmt::format("{}. But {}\nTo go on regardless, set domain.method: {}",
                                  describe_change(before, change), error.what(), before.method_name()));
    }
    if (change.numerics.has_plan_of(before)) {
        problem_.numerics = change.numerics;
    } else {
        std::vector<HostField<double>> state;
        for (std::size_t s = 0; s < problem_.species.size(); ++s) state.push_back(fetch(s));
        replace_engine(change.numerics);
        for (std::size_t s = 0; s < state.size(); ++s) write_whole(s, state[s]);
    }
    if (std::string notice = describe_change(before, change); !notice.empty()) notices_.push_back(std::move(notice));
    changes_.push_back(std::move(change));
}

void Simulation::change_numerics(const EarlierNumerics& wanted) {
    settle();
    if (!integrator_.change_numerics(wanted)) note_position();
}

void Simulation::take_numerics_of(const StoredSteps& stepping_state) {
    std::vector<NumericsChange> changes = stored_changes(stepping_state);
    const Numerics& last = changes.empty() ? first_numerics_ : changes.back().numerics;
    if (!last.has_plan_of(problem_.numerics)) replace_engine(last);
    problem_.numerics.local_until = last.local_until;
    changes_ = std::move(changes);
}

}  // namespace dapple

#include "solver/simulation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include "solver/builder/problem_builder.hpp"
#include "solver/builder/time_reader.hpp"
#include "solver/model/equations/signs.hpp"
#include "solver/model/limits.hpp"
#include "solver/model/membranes/locations.hpp"
#include "solver/space/discretisation.hpp"
#include "solver/support/text.hpp"

namespace dapple {
namespace {

/// The leader's connection outlives an engine, and with it the staging memory and the kernels that have been built.
Placement with_connection(Placement placement, const Transport& transport) {
    Assignment& first = placement.assignments.at(0);
    if (transport.rank() == 0 && !first.connection) first.connection = on_device([&] { return connect(first.device); });
    return placement;
}

}  // namespace

Simulation::Simulation(Problem problem, Placement placement, Transport& transport)
    : problem_(std::move(problem)),
      placement_(with_connection(std::move(placement), transport)),
      transport_(transport),
      engine_(std::in_place, problem_, placement_.plan, placement_.assignments, transport),
      integrator_(problem_, placement_.plan, *engine_, *this),
      as_built_(structure_of(problem_)),
      first_numerics_(problem_.numerics),
      first_time_(problem_.clock.start) {
    build_other_schemes();
}

std::span<std::byte> Simulation::allocate_staging() {
    const std::size_t bytes = plan().buffers[plan().observation.staging].bytes;
    return on_device([&] { return staging_.emplace_back(*placement_.assignments[0].connection, bytes).bytes(); });
}

void Simulation::refuse_infinite(std::string_view complaint) {
    for (std::size_t s = 0; s < problem_.own_species().size(); ++s) {
        if (!engine_->is_finite(s))
            throw InputError(
                fmt::format(fmt::runtime(complaint), problem_.species[s].name, precision_name(problem_.precision)));
    }
}

void Simulation::start_from_fields(Step step, bool runs_events, Occasion occasion) {
    refuse_infinite("the checkpoint's species {} is not finite in {} precision");
    step_ = step, time_ = problem_.clock.time(step);
    integrator_.start(problem_.clock.moment(step), runs_events, occasion);
}

Step Simulation::step_count() const { return problem_.clock.is_automatic ? integrator_.steps_taken() : step_; }

Step Simulation::sound_step() const {
    return integrator_.sound_moment() == integrator_.moment() ? step_ : integrator_.sound_moment().step;
}

/// An event whose time has the same name is taken to be at that time, since the two may differ by rounding.
Moment Simulation::moment_at(Step step, double time) const {
    const Clock& clock = problem_.clock;
    if (!clock.is_automatic) return {step};
    Moment moment{0, (time - clock.start) / clock.dt};
    for (Moment event = problem_.next_event_after(moment); event != Moment::last() && clock.nearest_step(event) == step;
         event = problem_.next_event_after(event))
        moment = event;
    return moment;
}

void Simulation::note_position() {
    step_ = problem_.clock.step_before(integrator_.moment());
    time_ = problem_.clock.time(integrator_.moment());
}

void Simulation::note_position(Step target, double target_time) {
    if (integrator_.moment() < moment_at(target, target_time)) return note_position();
    step_ = target, time_ = target_time;
}

void Simulation::advance_towards(Step target, Step most_steps) {
    if (target <= step_) return;
    const double time = problem_.clock.time(target);
    try {
        integrator_.advance(moment_at(target, time), most_steps);
    } catch (const Divergence&) {
        note_position();
        throw;
    }
    note_position(target, time);
    if (is_steady() && !is_at_step()) advance_towards(step_ + 1);
}

void Simulation::advance_to(double time, const std::function<void(Step)>& take_steps) {
    Clock& clock = problem_.clock;
    if (!std::isfinite(time) ||
        (time - clock.start) / clock.dt > (clock.is_automatic ? 1e60 : static_cast<double>(limits::steps)))
        throw InputError(fmt::format("cannot advance to t = {}", time));
    // A time that the caller has summed from many parts is good to about ten digits.
    const double rounding = 1e-10 * std::abs(time - first_time_), ulps = 1e-15 * std::abs(time);
    const bool is_reached = clock.is_automatic && time <= time_ + ulps && time >= time_ - rounding - ulps;
    const Step target = is_reached ? step_ : clock.nearest_step(time);
    if (target < step_ || (clock.is_automatic && time < time_ && !is_reached))
        throw InputError(fmt::format("cannot go back from t = {:.12g} to {:.12g}; restore a snapshot", time_, time));
    if (!clock.is_automatic &&
        std::abs(clock.time(target) - time) > std::clamp(rounding, 1e-6 * clock.dt, 1e-2 * clock.dt) + ulps)
        throw InputError(
            fmt::format("t = {:.12g} does not fall on a step of {:.12g}; the nearest time that does is {:.15g}", time,
                        clock.dt, clock.time(target)));
    if (target > step_) {
        problem_.check_series_reach(time - rounding);
        check_repeats(problem_, time_, time, limits::event_repeats);
        if (clock.is_automatic) clock.remember_time(time);
    }
    check_on_arrival(target);
    while (step_ < target) {
        take_retreat();
        take_steps ? take_steps(target) : advance_towards(target);
    }
    take_retreat();
    settle();
}

void Simulation::settle() {
    const Moment before = integrator_.moment();
    try {
        integrator_.settle();
    } catch (const Divergence&) {
        note_position();
        throw;
    }
    if (integrator_.moment() != before) note_position();
}

void Simulation::check_last_step() {
    settle();
    integrator_.check_last_step();
    if (integrator_.has_retreated()) note_position();
}

void Simulation::prepare_reading() {
    settle();
    if (!problem_.histories.empty() || problem_.has_algebraic_species()) integrator_.take_in_change();
}

void Simulation::read(const std::vector<NodeId>& fields, const Box& box, std::span<std::byte> values) {
    prepare_reading();
    engine_->read(fields, box, time_, values);
}

void Simulation::write(std::size_t species, const Box& box, std::span<const std::byte> values) {
    engine_->write(species, box, values);
}

HostField<double> Simulation::read_whole(std::size_t species) {
    prepare_reading();
    return fetch(species);
}

HostField<double> Simulation::fetch(std::size_t species) {
    HostField<double> field(problem_.grid.points);
    std::vector<double> values;
    for (const Box& box :
         tile(problem_.grid.points, std::min(plan().observation.staging_points, HostBudget{}.box_points))) {
        values.resize(volume(box.extent));
        passing_.resize(values.size() * real_bytes(problem_.precision));
        engine_->read({problem_.species[species].value}, box, time_, passing_);
        for (std::size_t i = 0; i < values.size(); ++i) values[i] = load_real(passing_, problem_.precision, i);
        field.write(box, values);
    }
    return field;
}

void Simulation::write_whole(std::size_t species, const HostField<double>& field) {
    for (const Box& box :
         tile(problem_.grid.points, std::min(plan().observation.staging_points, HostBudget{}.box_points))) {
        passing_.resize(volume(box.extent) * real_bytes(problem_.precision));
        std::size_t next = 0;
        for (const double value : field.read(box)) store_real(passing_, problem_.precision, next++, value);
        write(species, box, passing_);
    }
}

std::vector<double> Simulation::read_values(NodeId formula) {
    std::vector<double> values;
    values.reserve(volume(problem_.grid.points));
    for (const Box& box : tile(problem_.grid.points, plan().observation.staging_points)) {
        passing_.resize(volume(box.extent) * real_bytes(problem_.precision));
        engine_->read({formula}, box, time_, passing_);
        for (std::size_t i = 0; i < volume(box.extent); ++i)
            values.push_back(load_real(passing_, problem_.precision, i));
    }
    return values;
}

void Simulation::clear_outside(std::span<double> values, const Species* species, double blank) {
    if (!problem_.shape) return;
    const NodeId mark = species != nullptr && problem_.has_locations() ? mark_of(problem_.graph, species->location)
                                                                       : problem_.graph.leaf(Op::inside);
    std::vector<bool>& is_inside = is_inside_[mark];
    if (is_inside.empty()) {
        for (const double kind : read_values(mark)) is_inside.push_back(kind != 0);
    }
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = is_inside[i] ? values[i] : blank;
}

std::vector<double> Simulation::field(std::string_view name) {
    if (std::ranges::count(problem_.species, name, &Species::name) == 0) integrator_.review_given_state();
    std::vector<NamedFormula> fields;
    for (const Species& species : problem_.own_species()) fields.push_back({species.name, species.value});
    fields.insert(fields.end(), problem_.output_fields.begin(), problem_.output_fields.end());
    const auto found = std::ranges::find(fields, name, &NamedFormula::name);
    if (found == fields.end())
        throw InputError(
            fmt::format("'{}' is no species or output field{}", name, advice_among(name, names_of(fields))));
    const Node& node = problem_.graph[found->formula];
    node.op == Op::species && !problem_.species[node.index].is_algebraic ? settle() : prepare_reading();
    std::vector<double> values = read_values(found->formula);
    clear_outside(values, node.op == Op::species ? &problem_.species[node.index] : nullptr, NAN);
    return values;
}

void Simulation::write_values(std::size_t species, std::span<const double> values) {
    auto next = values.begin();
    for (const Box& box : tile(problem_.grid.points, plan().observation.staging_points)) {
        passing_.resize(volume(box.extent) * real_bytes(problem_.precision));
        for (std::size_t i = 0; i < volume(box.extent); ++i) store_real(passing_, problem_.precision, i, *next++);
        write(species, box, passing_);
    }
}

void Simulation::check_values(const Species& species, std::span<const double> values) const {
    const double largest = problem_.precision == Precision::float32 ? double{std::numeric_limits<float>::max()}
                                                                    : std::numeric_limits<double>::max();
    if (!std::ranges::all_of(values, [&](double value) { return std::abs(value) <= largest; }))
        throw InputError(fmt::format("{} was given a value that is not finite in {} precision", species.name,
                                     precision_name(problem_.precision)));
    Bounds bounds;
    bounds.include(values);
    if (species.is_nonnegative && falls_below_zero(bounds) &&
        is_undefined_at(problem_, problem_.graph[species.value].index, bounds.low))
        throw InputError(fmt::format(
            "{0} was given values down to {1:.3g}, and must be non-negative for a root or a logarithm in a rate",
            species.name, bounds.low));
}

std::size_t Simulation::write_given_field(std::string_view name, std::span<const double> values) {
    std::vector<double> field(values.begin(), values.end());
    const auto species = std::ranges::find(problem_.species, name, &Species::name);
    if (species == problem_.species.end() || name.starts_with('.'))
        throw InputError(fmt::format("'{}' is no species{}", name, advice_among(name, problem_.own_names())));
    if (field.size() != volume(problem_.grid.points))
        throw InputError(fmt::format("{} has {} points, and was given {} values", name, describe_points(problem_.grid),
                                     field.size()));
    clear_outside(field, &*species, 0);
    check_values(*species, field);
    const auto number = static_cast<std::size_t>(species - problem_.species.begin());
    write_values(number, field);
    return number;
}

void Simulation::set_field(std::string_view name, std::span<const double> values) {
    settle();
    integrator_.forget_size(write_given_field(name, values));
    integrator_.note_change(integrator_.moment());
}

std::span<const double> Simulation::diagnostics() {
    integrator_.review_given_state();
    prepare_reading();
    return engine_->diagnostics(time_).first(problem_.diagnostics.size());
}

bool Simulation::meets_stop_condition() {
    prepare_reading();
    return problem_.stop_condition && std::abs(engine_->diagnostics(time_).back()) > 0;
}

std::vector<std::vector<RadialSpectrum::Shell>> Simulation::spectra() {
    prepare_reading();
    return engine_->spectra(time_);
}

std::vector<Tip> Simulation::tips() {
    if (problem_.tips.empty()) return {};
    prepare_reading();
    return engine_->tips(time_);
}

ParameterValues Simulation::parameters() const {
    ParameterValues values;
    for (const auto& [name, formula] : problem_.parameters) values[name] = problem_.graph[formula].value;
    return values;
}

void Simulation::check_halo(const Problem& changed) const {
    const Decomposition& planned = plan().decomposition;
    if (!planned.has_halos() || !changed.numerics.halo_width) return;
    const Decomposition needed = discretisation_of(changed).decompose(changed, planned.subdomains, 0);
    if (needed.reach > planned.reach ||
        (planned.compressed_planes > 0 &&
         (needed.compressed_planes == 0 || needed.compressed_planes > planned.compressed_planes)))
        throw InputError("diffusion would then reach beyond the halos that were planned; make a new simulation");
}

// Some decisions rest on the values, such as which singularities cancel and which species stay non-negative. Building
// the problem again on the host shows whether they still hold.
void Simulation::set_parameters(const ParameterValues& given) {
    const std::vector<std::string> names = names_of(problem_.parameters);
    std::vector<std::string> settings;
    ParameterValues values = set_parameters_;
    for (const auto& [name, value] : given) {
        if (std::ranges::count(names, name) == 0)
            throw InputError(fmt::format("'{}' is no parameter{}", name, advice_among(name, names)));
        if (!std::isfinite(value))
            throw InputError(fmt::format("the parameter {} must be finite, not {}", name, value));
        values[name] = value;
        settings.push_back(fmt::format("{} = {}", name, value));
    }
    const EarlierNumerics same = EarlierNumerics::exactly(problem_.numerics);
    if (!structure_) structure_ = structure_of(rebuild_problem(problem_, set_parameters_, same));
    Problem changed = rebuild_problem(problem_, values, same);
    if (const std::vector<std::string> keys = differing_keys(*structure_, structure_of(changed)); !keys.empty())
        throw InputError(fmt::format("with {}, more than a number changes in {}; make a new simulation",
                                     fmt::join(settings, ", "), fmt::join(keys, ", ")));
    changed.clock.dt = problem_.clock.dt;
    check_halo(changed);

    settle();
    set_parameters_ = std::move(values);
    std::vector<double> numbers;
    for (std::size_t i = 0; i < names.size(); ++i) {
        numbers.push_back(changed.graph[changed.parameters[i].formula].value);
        problem_.graph.set_value(problem_.parameters[i].formula, numbers.back());
    }
    problem_.graph.update_constants();
    for (std::size_t s = 0; s < changed.species.size(); ++s)
        problem_.species[s].can_regrow = changed.species[s].can_regrow;
    engine_->set_parameters(numbers);
    method_judge_.reset();
    integrator_.note_change(integrator_.moment());
}

void Simulation::set_dt(double dt) {
    Clock& clock = problem_.clock;
    if (clock.is_automatic) throw InputError("this simulation chooses its own steps; give its model a time.dt");
    if (!std::isnormal(dt) || dt < 0) throw InputError(fmt::format("dt must be positive, not {}", dt));
    if (plan().decomposition.has_halos()) {
        Problem changed = problem_;
        changed.clock.dt = dt;
        check_halo(changed);
    }
    settle();
    // The steps keep their numbers, which count the random numbers.
    const Moment now = integrator_.moment();
    const auto step = static_cast<double>(now.step);
    for (Event& event : problem_.events) {
        event.first = step + (event.first - step - now.offset) * clock.dt / dt;
        event.every *= clock.dt / dt;
    }
    clock.start = time_ - step * dt;
    clock.dt = dt;
    integrator_.note_change({now.step});
}

StoredSteps Simulation::stepping_state() {
    settle();
    StoredSteps stored = integrator_.state().stored(problem_, integrator_.moment().offset);
    store_changes(changes_, stored);
    return stored;
}

void Simulation::with_sound_copy(const std::function<void()>& work) {
    engine_->swap_with(Copy::sound);
    work();
    engine_->swap_with(Copy::sound);
}

void Simulation::resume(Step step, double time, const StoredSteps& stepping_state) {
    refuse_infinite("the checkpoint's species {} is not finite in {} precision");
    auto [state, offset] = IntegratorState::from_stored(problem_, stepping_state);
    integrator_.resume(std::move(state), {problem_.clock.is_automatic ? 0 : step, offset});
    step_ = step, time_ = time;
}

double Simulation::step_difference() {
    if (integrator_.state().is_controlled) return 0;
    const Snapshot now = snapshot();
    const double share = integrator_.measure_step().share;
    restore(now);
    return share;
}

}  // namespace dapple

#include "solver/steady/steady_system.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <numeric>
#include "solver/plan/passes/stencils.hpp"
#include "solver/plan/passes/transposition.hpp"
#include "solver/space/discretisation.hpp"

namespace dapple {
namespace {

constexpr std::size_t longest_gmres_cycle = 128;
constexpr double rung_of_lengths = 6;

/// Eigenvalues take two bases of four times their count, and half as much to restart from.
constexpr std::size_t vectors_for(std::size_t eigenvalues) { return 10 * eigenvalues + 64; }

}  // namespace

SteadySystem::SteadySystem(Problem problem, const Assignment& device, std::size_t eigenvalues) {
    if (!device.device.limits.has_double)
        throw DeviceError(
            fmt::format("a steady state and its stability need double precision, which {} lacks", device.device.name));
    for (const std::size_t axis : axes_of_shifts(problem)) {
        const std::unique_ptr<DerivativeReader> reader = discretisation_of(problem).derivative_reader(problem);
        std::vector<NodeId>& own = slopes_.emplace_back(axis, std::vector<NodeId>{}).second;
        for (const Species& species : problem.own_species())
            own.push_back(
                reader->plain(problem.graph.apply(Op::derivative, {species.value}, static_cast<std::uint32_t>(axis))));
    }
    Workspace& made = workspace_.emplace(
        std::move(problem), device, [&](Planning& planning) { plan(planning, eigenvalues); }, true);
    space().attach(made);
    krylov_.emplace(made.plan(), made.engine());
    apply(weigh_, {own(0)});
    volumes_ = made.read(own(0));
    const double whole = std::accumulate(volumes_.begin(), volumes_.end(), 0.0);
    for (double& share : volumes_) share /= whole;
}

void SteadySystem::plan(Planning& planning, std::size_t eigenvalues) {
    const Problem& problem = planning.problem;
    const std::size_t width = problem.own_species().size(),
                      bytes = width * field_size(planning.plan.decomposition) * planning.real_size();
    const std::size_t fitting =
        std::min(planning.limits.memory_bytes / 2, planning.limits.largest_allocation / 4 * 3) / bytes;
    for (most_eigenvalues_ = eigenvalues; most_eigenvalues_ > 4 && vectors_for(most_eigenvalues_) > fitting;)
        --most_eigenvalues_;
    const std::size_t count = std::max(vectors_for(most_eigenvalues_), std::min(fitting, longest_gmres_cycle));
    space_.emplace(planning, count + spare_vectors + own_vectors);

    const Field from = planning.declare_field(width), to = planning.declare_field(width);
    const Formulas x = planning.values(from), y = planning.values(to);
    const Formula none = zero(planning.plan.graph);
    Formulas species = planning.species();
    species.erase(species.begin() + std::ssize(x), species.end());
    std::vector<NodeId> terms = problem.formulas(&Species::rate);
    terms.resize(width);
    const Formulas rates = discretisation_of(problem).discretise_rates(planning, terms);
    // The first number is for the rows of species with a rate, and the second for those that are solved for.
    const auto by_kind = [&](Formulas rows) {
        for (std::size_t s = 0; s < width; ++s)
            rows[s] =
                inside_shape(planning, planning.argument(problem.species[s].is_algebraic ? 1 : 0) * rows[s], none);
        return rows;
    };
    evaluate_ = ProgramBuilder(planning, {to}).set(y, by_kind(rates)).plan();
    differentiate_ = ProgramBuilder(planning, {from, to}).set(y, by_kind(tangent(rates, species, x))).plan();
    mix_ = ProgramBuilder(planning, {from, to}).set(y, by_kind(x) + planning.argument(2) * y).plan();
    move_ = ProgramBuilder(planning, {from}).set(species, species + by_kind(x)).plan();
    copy_state_ = ProgramBuilder(planning, {to}).set(y, species).plan();
    take_state_ = ProgramBuilder(planning, {from}).set(species, x).plan();
    ProgramBuilder measure(planning, {from});
    magnitudes_.clear();
    for (const Formula value : x) {
        magnitudes_.push_back(planning.declare_scalar().id);
        measure.set(planning.formula(magnitudes_.back()), greatest_magnitude(value));
    }
    measure_ = measure.plan();
    plan_directions(planning, to);
}

void SteadySystem::plan_directions(Planning& planning, Field vector) {
    const Formulas y = planning.values(vector);
    const Formula none = zero(planning.plan.graph);
    const Formula volume =
        inside_shape(planning, planning.plan.decomposition.is_by_rows ? cell_weight(planning) : none.number(1), none);
    capacities_ = planning.declare_field(y.size());
    ProgramBuilder weigh(planning, {vector});
    weigh.set(y[0], volume);
    for (std::size_t s = 0; s < y.size(); ++s)
        weigh.set(planning.values(capacities_)[s],
                  choose(volume, planning.formula(planning.plan.implicit.value().capacities[s]) / volume, none));
    weigh_ = weigh.plan();
    shift_programs_.clear();
    for (const auto& [axis, slopes] : slopes_) {
        Formulas values = none.number(planning.problem.grid.size.at(axis)) *
                          discretisation_of(planning.problem).discretise(planning, slopes);
        for (Formula& value : values) value = inside_shape(planning, value, none);
        shift_programs_.push_back(ProgramBuilder(planning, {vector}).set(y, values).plan());
    }
}

void SteadySystem::apply(ProgramId program, const std::vector<Field>& fields, const std::array<double, 8>& numbers) {
    workspace().apply(program, fields, numbers, {problem().clock.start});
}

void SteadySystem::set_state(const HostState& state) {
    for (std::size_t s = 0; s < state.size(); ++s) {
        std::vector<double> values = state[s];
        for (std::size_t i = 0; i < values.size(); ++i) values[i] = volumes_[i] > 0 ? values[i] : 0;
        workspace().write_species(s, values);
    }
}

HostState SteadySystem::state() {
    HostState values;
    while (values.size() < problem().own_species().size()) values.push_back(workspace().read_species(values.size()));
    return values;
}

void SteadySystem::move_state(double factor, Field change) { apply(move_, {change}, {factor, factor}); }

std::vector<double> SteadySystem::magnitudes(std::optional<Field> vector) {
    if (!vector) apply(copy_state_, {own(0)});
    apply(measure_, {vector.value_or(own(0))});
    const std::vector<double> scalars = workspace().engine().scalars();
    std::vector<double> found;
    found.reserve(magnitudes_.size());
    for (const NodeId scalar : magnitudes_) found.push_back(workspace().value_of(scalar, scalars));
    return found;
}

void SteadySystem::set_sizes(std::vector<double> sizes) {
    constexpr double rounding = 1e-12, least_size = 1e-100;
    const double greatest = std::ranges::max(sizes) > least_size ? std::ranges::max(sizes) : 1;
    for (double& size : sizes) size = size > rounding * greatest ? size : greatest;
    space().set_scales(scales_ = std::move(sizes));
}

double SteadySystem::dot(const HostState& a, const HostState& b) const {
    double sum = 0;
    for (std::size_t s = 0; s < a.size(); ++s) {
        double own = 0;
        for (std::size_t i = 0; i < volumes_.size(); ++i) own += volumes_[i] * a[s][i] * b[s][i];
        sum += own / (scales_[s] * scales_[s]);
    }
    return sum;
}

void SteadySystem::find_conserved(const HostState& state) {
    set_state(state);
    set_sizes(magnitudes());
    const HostState inside = this->state();
    HostState capacities = space().read(capacities_);
    for (std::vector<double>& own : capacities) std::ranges::transform(own, volumes_, own.begin(), std::multiplies());
    invariants_ = find_invariants(problem(), inside, scales_, capacities, [&](const HostState& near) {
        set_state(near);
        apply(evaluate_, {own(0)}, {1, 1});
        return space().read(own(0));
    });
    set_state(inside);
}

void SteadySystem::choose_first_length() {
    constexpr int all_rungs = 16;
    space().draw(own(0), 0);
    differentiate(own(0), own(1));
    fastest_rate_ = space().norm(own(1)) / space().norm(own(0));
    if (!std::isfinite(fastest_rate_))
        throw Divergence("the rates have no finite slope at this state, as a root has none at 0");
    if (fastest_rate_ > 0) choose_length(1 / fastest_rate_, all_rungs);
}

// An orthogonal projection in the scales of the species.
void SteadySystem::keep_invariants(Field vector) {
    Columns normals;
    for (std::vector<double> weights : invariants_.at_each_point) {
        std::ranges::transform(weights, scales_, weights.begin(), std::multiplies());
        extend_basis(normals, std::move(weights), 0);
    }
    for (const std::vector<double>& normal : normals) {
        const Field part{own(2).first, 1};
        for (std::uint32_t s = 0; s < vector.count; ++s)
            workspace().add_multiple(part, normal[s] / scales_[s], {vector.first + s, 1}, s == 0 ? 0 : 1);
        for (std::uint32_t s = 0; s < vector.count; ++s) {
            if (normal[s] != 0) workspace().add_multiple({vector.first + s, 1}, -normal[s] * scales_[s], part, 1);
        }
    }
}

std::size_t SteadySystem::find_neutral_directions(bool has_shifts) {
    constexpr double least_slope = 1e-7, least_share = 0.1, least_new_share = 1e-6;
    std::size_t count = 0;
    for (const std::vector<double>& weights : invariants_.over_the_volume) {
        const Field normal = space()[count];
        for (std::uint32_t s = 0; s < normal.count; ++s)
            workspace().add_multiple({normal.first + s, 1}, weights[s] * scales_[s] * scales_[s],
                                     {capacities_.first + s, 1}, 0);
        const double length = space().norm(normal);
        keep_invariants(normal);
        if (space().orthonormalise(0, count).back() > least_new_share * length) ++count;
    }
    shifts_ = 0;
    for (const ProgramId program : has_shifts ? shift_programs_ : std::vector<ProgramId>{}) {
        apply(program, {space()[count]});
        keep_invariants(space()[count]);
        const double length = space().norm(space()[count]);
        if (length > least_slope && space().orthonormalise(0, count).back() > least_share * length) ++count, ++shifts_;
    }
    return count;
}

void SteadySystem::prepare(double length) { krylov_.value().prepare(problem().clock.start, length_ = length, 0); }

void SteadySystem::estimate(Field to, bool keeps_all) {
    krylov_.value().estimate_solution(to);
    if (!keeps_all) keep_invariants(to);
}

void SteadySystem::evaluate(Field to, double length) { apply(evaluate_, {to}, {length, 1}); }

void SteadySystem::residual(Field to) {
    evaluate(workspace().plan().implicit.value().krylov.right_side, length_);
    estimate(to, false);
}

void SteadySystem::multiply(Field from, Field to) {
    apply(differentiate_, {from, workspace().plan().implicit.value().krylov.right_side}, {-length_, -1});
    estimate(to, false);
}

void SteadySystem::differentiate(Field from, Field to) { apply(differentiate_, {from, to}, {1, 0}); }

void SteadySystem::precondition(Field from, Field to, bool keeps_all) {
    space().combine(workspace().plan().implicit.value().krylov.right_side, 1, from);
    estimate(to, keeps_all);
}

void SteadySystem::complete(Field vector) {
    constexpr int most_products = 2000;
    const Field right_side = workspace().plan().implicit.value().krylov.right_side;
    apply(mix_, {vector, vector}, {1, 0, 0});
    apply(differentiate_, {vector, right_side}, {0, 1});
    krylov_.value().start(own(0));
    if (const double error = krylov_.value().iterate(1e-11, most_products).error; !(error < 1e-7))
        throw Divergence(
            fmt::format("the solved species of a disturbance stopped at a residual of {:.2g} of their size", error));
    apply(mix_, {own(0), vector}, {0, 1, 1});
}

// A long step leaves fewer slow modes, but its preconditioner fails once something grows faster than that. So each
// length is tried on a problem whose answer is known: noise on a constant.
void SteadySystem::choose_length(double shortest, int rungs) {
    constexpr std::size_t trial_products = 16;
    constexpr double good_enough = 1e-7, clear_gain = 0.7;
    const Field known = own(0), found = own(1), product = space()[room() - 1];
    const std::size_t neutral = find_neutral_directions();
    space().draw(known, 0);
    space().combine(known, 0, known, 1 / space().norm(known));
    for (std::uint32_t s = 0; s < known.count; ++s)
        workspace().add_multiple({known.first + s, 1}, scales_[s], {capacities_.first + s, 1}, 1);
    keep_invariants(known);
    space().remove_parts(0, neutral, known);
    const Gmres gmres{[this](Field from, Field to) { multiply(from, to); }, neutral, neutral + trial_products + 1, 0,
                      trial_products};
    double least = INFINITY;
    for (int rung = 0; rung < rungs && least > good_enough; ++rung) {
        prepare(shortest * std::pow(rung_of_lengths, rung));
        multiply(known, product);
        gmres.solve(space(), product, found);
        space().combine(found, -1, known, 1);
        if (const double error = space().norm(found); error < clear_gain * least) least = error, choice_.best = length_;
    }
    choice_ = {choice_.best};
}

void SteadySystem::review_length() {
    if (choice_.is_slow && fastest_rate_ > 0)
        choose_length(std::max(1 / fastest_rate_, choice_.best / std::pow(rung_of_lengths, 3)), 6);
}

bool SteadySystem::solve(Field right_side, Field solution, double share, std::size_t neutral,
                         std::function<void(Field, Field)> product) {
    constexpr double rounding = 1e-14, enough_for_newton = 0.1;
    constexpr std::size_t most_products = 800, first_solves = 4, few_products = 24;
    if (!product) product = [this](Field from, Field to) { multiply(from, to); };
    space().remove_parts(0, neutral, right_side);
    const double start = space().norm(right_side);
    const auto [left, products] = Gmres{std::move(product), neutral, std::min(room(), longest_gmres_cycle),
                                        std::max(share * start, rounding), most_products}
                                      .solve(space(), right_side, solution);
    if (++choice_.solves <= first_solves) choice_.usual_products = std::max(choice_.usual_products, products);
    const bool has_converged = left <= std::max(enough_for_newton * start, rounding);
    choice_.is_slow = choice_.is_slow || !has_converged || products > 2 * choice_.usual_products + few_products;
    return has_converged;
}

}  // namespace dapple

// How a Simulation starts again, under other parameters, inputs or fields.
#include <fmt/format.h>
#include <algorithm>
#include "solver/model/host/samples.hpp"
#include "solver/simulation.hpp"
#include "solver/support/text.hpp"

namespace dapple {
namespace {

Input input_on_grid(const std::string& name, const Grid& grid, std::span<const double> values) {
    const auto samples = std::make_shared<Samples>(grid.points);
    samples->write({{}, grid.points}, values);
    Bounds bounds;
    bounds.include(values);
    return {name, fmt::format("{:016x}", checksum_of({samples})), {bounds.low, bounds.high}, {samples}, {samples}};
}

}  // namespace

void Simulation::start_again(const Snapshot::Fields& given, bool records_course) {
    integrator_.on_arrival({});
    course_ = {};
    if (!problem_.clock.is_automatic) align_clock(0, first_time_);
    take_numerics_of({});
    engine_->set_initial_values(problem_.clock.start);
    for (const auto& [name, values] : given) {
        const std::size_t species = write_given_field(name, values);
        if (records_course) course_.given_fields[species] = read_values(problem_.species[species].value);
    }
    refuse_infinite("species.{}.initial is not finite at every point in {} precision");
    step_ = 0, time_ = problem_.clock.start;
    integrator_.start({}, true, given.empty() ? Occasion::event : Occasion::given);
    if (!records_course) return;
    add_leg(integrator_.leg_to({}));
    integrator_.on_arrival([this](const Moment& moment) { add_leg(integrator_.leg_to(moment)); });
}

void Simulation::add_leg(Course::Leg leg) {
    const bool is_known = !course_.legs.empty() && course_.legs.back().problem->numerics.has_plan_of(problem_.numerics);
    leg.problem = is_known ? course_.legs.back().problem : std::make_shared<const Problem>(problem_);
    course_.add(std::move(leg));
}

// The run may stand inside a window, which it has not left.
const Course& Simulation::course() {
    settle();
    if (!course_.legs.empty()) add_leg(integrator_.leg_to(integrator_.moment()));
    return course_;
}

std::vector<std::string> Simulation::input_names() const {
    std::vector<std::string> names;
    for (const Input& input : problem_.inputs) {
        if (!input.slope_of) names.push_back(input.name);
    }
    return names;
}

std::size_t Simulation::input_number(std::string_view name) const {
    const std::vector<std::string> names = input_names();
    const auto found = std::ranges::find(names, name);
    if (found == names.end())
        throw InputError(fmt::format("'{}' is no input that is a field{}", name, advice_among(name, names)));
    return static_cast<std::size_t>(found - names.begin());
}

std::vector<double> Simulation::input(std::string_view name) const {
    InputSampler sample(problem_.inputs[input_number(name)].coarsened, problem_.grid);
    std::vector<double> values;
    each_point({{}, problem_.grid.points}, [&](const Index3& point) { values.push_back(sample(point)); });
    return values;
}

void Simulation::set_input(std::string_view name, std::span<const double> values) {
    const std::size_t number = input_number(name);
    if (values.size() != volume(problem_.grid.points))
        throw InputError(fmt::format("{} has {} points, and was given {} values", name, describe_points(problem_.grid),
                                     values.size()));
    if (problem_.shape &&
        contains(problem_.graph, *problem_.shape, problem_.graph.leaf(Op::input, static_cast<std::uint32_t>(number))))
        throw InputError(fmt::format("the input {} decides domain.shape; make a new simulation", name));
    for (const NamedFormula& region : problem_.locations.regions) {
        if (problem_.locations.box || contains(problem_.graph, region.formula,
                                               problem_.graph.leaf(Op::input, static_cast<std::uint32_t>(number))))
            throw InputError(
                fmt::format("the input {} {}; make a new simulation", name,
                            problem_.locations.box ? "has been taken to the surface" : "decides domain.compartments"));
    }
    // Outside a shape it keeps its values, unless it is given finite ones.
    std::vector<double> field = input(name), checked(values.begin(), values.end());
    for (std::size_t i = 0; i < field.size(); ++i) field[i] = std::isfinite(values[i]) ? values[i] : field[i];
    settle();
    clear_outside(checked, nullptr, 0);
    Species stand_in;
    stand_in.name = name;
    check_values(stand_in, checked);

    const std::vector<Input> before = problem_.inputs;
    std::erase_if(problem_.inputs, [](const Input& own) { return own.slope_of.has_value(); });
    problem_.inputs[number] = input_on_grid(std::string(name), problem_.grid, field);
    std::vector<HostField<double>> state;
    for (std::size_t s = 0; s < problem_.species.size(); ++s) state.push_back(fetch(s));
    try {
        replace_engine(Numerics(problem_.numerics));
    } catch (const InputError&) {
        problem_.inputs = before;
        throw;
    }
    for (std::size_t s = 0; s < state.size(); ++s) write_whole(s, state[s]);
    integrator_.note_change(integrator_.moment());
}

}  // namespace dapple

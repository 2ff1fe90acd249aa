#include "solver/runtime/workspace.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "solver/model/host/samples.hpp"
#include "solver/schemes/schemes.hpp"
#include "solver/support/text.hpp"

namespace dapple {
namespace {

Identity structure_without_inputs(const Problem& problem) {
    Identity keys = structure_of(problem);
    std::erase_if(keys, [](const auto& entry) { return entry.first.starts_with("inputs."); });
    keys["inputs"] = problem.inputs.size();
    return keys;
}

Field part_of_field(Field field, std::size_t part) { return {field.first + static_cast<std::uint32_t>(part), 1}; }

}  // namespace

std::vector<double> parameter_values(const Problem& problem) {
    std::vector<double> values;
    values.reserve(problem.parameters.size());
    for (const NamedFormula& parameter : problem.parameters) values.push_back(problem.graph[parameter.formula].value);
    return values;
}

Workspace::Workspace(Problem problem, Assignment device, const std::function<void(Planning&)>& plan_programs,
                     bool keeps_outputs)
    : problem_(std::move(problem)), structure_(structure_without_inputs(problem_)) {
    if (!keeps_outputs) problem_.output_fields = problem_.diagnostics = {};
    problem_.spectra.clear();
    problem_.tips.clear();
    problem_.stop_condition.reset();
    problem_.step_control = StepControl::none;
    problem_.skips_transient = false;
    const DeviceLimits& limits = device.device.limits;
    plan_ = make_plan(problem_, limits, {.plan_programs = [&](Planning& planning) {
                          plan_copies(planning);
                          plan_programs(planning);
                      }});
    if (!plan_.fits(limits))
        throw DeviceError(fmt::format("this needs {} on one device, and {} has {}, of which {} at once",
                                      format_bytes(static_cast<double>(plan_.device_bytes())), device.device.name,
                                      format_bytes(static_cast<double>(limits.memory_bytes)),
                                      format_bytes(static_cast<double>(limits.largest_allocation))));
    device.subdomains = {0, 1};
    engine_.emplace(problem_, plan_, std::vector{device});
}

// Only species can be read and written, so a field takes the place of the first for that while.
void Workspace::plan_copies(Planning& planning) {
    const Formulas species = planning.species();
    const Field whole = planning.declare_field(species.size()), single = part_of_field(whole, 0);
    const Formulas values = planning.values(whole);
    save_ = ProgramBuilder(planning, {whole}).set(values, species).plan();
    load_ = ProgramBuilder(planning, {whole}).set(species, values).plan();
    swap_ = ProgramBuilder(planning, {single}).set(species[0], values[0]).set(values[0], species[0]).plan();
    const Field other = planning.declare_field();
    const auto times = [&](std::uint32_t argument, Formula value) {
        return choose(planning.argument(argument), planning.argument(argument) * value, value.number(0));
    };
    add_ = ProgramBuilder(planning, {single, other})
               .set(values[0], times(0, planning.values(other)[0]) + times(1, values[0]))
               .plan();
}

bool Workspace::serves(const Problem& other) const {
    if (!other.numerics.has_plan_of(problem_.numerics) || structure_without_inputs(other) != structure_) return false;
    // The host derives fields from some inputs, and take_inputs() would leave those as they were.
    const std::vector<NodeId> of_layers = [&] {
        std::vector<NodeId> formulas;
        for (const SegmentMean& mean : problem_.segment_means) formulas.push_back(mean.formula);
        return problem_.graph.walk(formulas);
    }();
    const bool derives_fields = problem_.has_locations() || std::ranges::any_of(of_layers, [&](NodeId id) {
                                    return problem_.graph[id].op == Op::input;
                                });
    return !derives_fields || std::ranges::equal(problem_.inputs, other.inputs, {}, &Input::checksum, &Input::checksum);
}

void Workspace::take_inputs(const Problem& other) {
    for (std::size_t i = 0; i < problem_.inputs.size(); ++i) {
        if (problem_.inputs[i].checksum == other.inputs[i].checksum) continue;
        problem_.inputs[i] = other.inputs[i];
        InputSampler sample(problem_.inputs[i].coarsened, problem_.grid);
        std::vector<double> values;
        each_point({{}, problem_.grid.points}, [&](const Index3& point) { values.push_back(sample(point)); });
        write({}, i, values);
    }
}

void Workspace::set_parameters(const std::vector<double>& values) {
    for (std::size_t i = 0; i < problem_.parameters.size(); ++i)
        problem_.graph.set_value(problem_.parameters[i].formula, values[i]);
    problem_.graph.update_constants();
    engine_->set_parameters(values);
}

void Workspace::apply(ProgramId program, const std::vector<Field>& fields, const std::array<double, 8>& numbers,
                      ProgramCall call) {
    const std::int32_t substep = call.arguments.substep;
    call.arguments = plan_.programs[program].bind(fields, numbers);
    call.arguments.substep = substep;
    engine_->apply(program, call);
}

void Workspace::clear(Field field) {
    for (std::size_t part = 0; part < field.count; ++part) add_multiple(part_of_field(field, part), 0, field, 0);
}

std::vector<double> Workspace::read_output(NodeId field) {
    std::vector<double> values;
    std::vector<std::byte> bytes;
    values.reserve(volume(problem_.grid.points));
    for (const Box& box : tile(problem_.grid.points, plan_.observation.staging_points)) {
        bytes.resize(volume(box.extent) * real_bytes(problem_.precision));
        engine_->read({field}, box, problem_.clock.start, bytes);
        for (std::size_t i = 0; i < volume(box.extent); ++i) values.push_back(load_real(bytes, problem_.precision, i));
    }
    return values;
}

void Workspace::write_species(std::size_t species, std::span<const double> values) {
    std::vector<std::byte> bytes;
    auto next = values.begin();
    for (const Box& box : tile(problem_.grid.points, plan_.observation.staging_points)) {
        bytes.resize(volume(box.extent) * real_bytes(problem_.precision));
        for (std::size_t i = 0; i < volume(box.extent); ++i) store_real(bytes, problem_.precision, i, *next++);
        engine_->write(species, box, bytes);
    }
}

std::vector<double> Workspace::read(Field field, std::size_t part) {
    apply(swap_, {part_of_field(field, part)});
    std::vector<double> values = read_species(0);
    apply(swap_, {part_of_field(field, part)});
    return values;
}

HostState Workspace::read_all(Field field) {
    HostState values;
    for (std::size_t part = 0; part < field.count; ++part) values.push_back(read(field, part));
    return values;
}

void Workspace::write(Field field, std::size_t part, std::span<const double> values) {
    apply(swap_, {part_of_field(field, part)});
    write_species(0, values);
    apply(swap_, {part_of_field(field, part)});
}

}  // namespace dapple

#include "solver/builder/problem_builder.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <set>
#include "solver/builder/declarations.hpp"
#include "solver/builder/equations.hpp"
#include "solver/builder/held_rates.hpp"
#include "solver/builder/location_reader.hpp"
#include "solver/builder/time_reader.hpp"
#include "solver/formula/calculus.hpp"
#include "solver/model/accuracy.hpp"
#include "solver/model/equations/regrowth.hpp"
#include "solver/model/equations/signs.hpp"
#include "solver/model/equations/switches.hpp"
#include "solver/model/histories.hpp"
#include "solver/model/host/labels.hpp"
#include "solver/model/identity.hpp"
#include "solver/model/limits.hpp"
#include "solver/model/local/geometry.hpp"
#include "solver/model/membranes/vertex_list.hpp"
#include "solver/support/text.hpp"

namespace dapple {
namespace {

/// The dimensions come before any formula, since they decide whether y and z exist.
Problem empty_problem(Model model) {
    Problem problem;
    problem.precision = model.precision;
    problem.grid.dimensions = model.domain.points.size();
    problem.grid.topology = model.domain.topology;
    if (const OptionalText& symmetry = model.domain.symmetry) {
        problem.symmetry = static_cast<Symmetry>(symmetry->choice({"none", "cylindrical", "spherical"}));
        if (problem.symmetry != Symmetry::none &&
            problem.grid.dimensions > (problem.symmetry == Symmetry::spherical ? 1U : 2U))
            symmetry->refuse("a sphere has one axis, its radius; a cylinder has its radius, and perhaps its length");
        if (problem.symmetry != Symmetry::none && !problem.grid.has_walls(0))
            symmetry->refuse("x is then a radius, which cannot be periodic; set its domain.boundary to no-flux");
    }
    problem.model = std::make_shared<const Model>(std::move(model));
    return problem;
}

double positive(const SourceText& source, FormulaReader& formulas, Precision precision) {
    const double value = formulas.real(source);
    if (!std::isnormal(value) || value < 0) source.refuse(fmt::format("must be positive, not {}", value));
    constexpr double widest_in_single = 1e30;
    if (precision == Precision::float32 && std::max(value, 1 / value) > widest_in_single)
        source.refuse(fmt::format("{} is outside the range of single precision; rescale, or use double", value));
    return value;
}

std::uint64_t read_seed(const SourceText& source, FormulaReader& formulas) {
    // A formula passes through a double, which holds only 53 bits.
    constexpr std::int64_t largest_exact = (std::int64_t{1} << 53) - 1;
    if (std::uint64_t seed = 0; parse_whole(source.text, seed)) return seed;
    if (std::int64_t seed = 0; parse_whole(source.text, seed)) return static_cast<std::uint64_t>(seed);
    return static_cast<std::uint64_t>(formulas.integer(source, -largest_exact, largest_exact));
}

/// With halos, the longest automatic step: a power of two in which derivatives damp or turn the finest wave along an
/// axis by 16 to 32 times its exponent's unit.
double unit_of_time(const Problem& problem) {
    const double fastest = problem.fastest_linear_rate();
    return std::isnormal(fastest) ? std::ldexp(1.0, std::clamp(std::ilogb(32 / fastest), -60, 40)) : 1;
}

void check_probes(const SourcedFormula& formula, const FormulaReader& formulas, const Problem& problem) {
    const Grid& grid = problem.grid;
    for (const NodeId id : problem.graph.walk({formula.root()})) {
        if (problem.graph[id].op != Op::at) continue;
        for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
            const Node& coordinate = problem.graph[problem.graph[id].operands[axis + 1]];
            if (coordinate.is_field) formulas.refuse(formula, id, "each coordinate of at() must be one number");
            constexpr double slack = 1e-12;
            const double low = grid.origin.at(axis), share = (coordinate.value - low) / grid.size.at(axis);
            if (!coordinate.is_constant() || (share >= -slack && share <= 1 + slack)) continue;
            formulas.refuse(formula, id,
                            fmt::format("{} = {} is outside the domain, which spans {} to {}", axis_name(axis),
                                        coordinate.value, low, low + grid.size.at(axis)));
        }
    }
}

void check_histories_stay_pointwise(const Graph& graph, NodeId formula) {
    std::vector<NodeId> differentiated;
    for (const NodeId id : graph.walk({formula})) {
        if (is_operator(graph[id].op)) differentiated.push_back(graph[id].argument());
    }
    for (const NodeId id : graph.walk(differentiated)) {
        if (!is_history(graph[id].op)) continue;
        throw TermError(
            id, fmt::format(
                    "{}() has gaps and kinks, so it cannot stand inside a derivative; differentiate the frames instead",
                    describe(graph[id].op).name));
    }
}

void refuse_surface(const SourceText& source, const Problem& problem, NodeId field, std::string_view subject) {
    if (!problem.has_locations()) return;
    if (location_of(problem, problem.graph, field).value_or(whole_domain(problem)[0]).is_surface)
        source.refuse(fmt::format("{} a field that fills a volume, and this lives on a surface", subject));
}

}  // namespace

ProblemBuilder::ProblemBuilder(Model model, const ParameterValues& values)
    : problem_(empty_problem(expand_model(std::move(model), values))),
      model_(*problem_.model),
      formulas_(model_, problem_, values) {
    read_domain();
    read_clock();
}

void ProblemBuilder::read_domain() {
    const std::vector<SourceText>&points = model_.domain.points, &size = model_.domain.size,
          &origin = model_.domain.origin;
    Grid& grid = problem_.grid;
    double total = 1;
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
        grid.points.at(axis) = static_cast<std::size_t>(formulas_.integer(points[axis], 2, limits::axis_points));
        grid.size.at(axis) = positive(size.at(axis), formulas_, problem_.precision);
        grid.origin.at(axis) = origin.empty() ? 0 : formulas_.real(origin.at(axis)) + 0.0;  // never -0
        if (constexpr double farthest = 1000;
            problem_.precision == Precision::float32 && std::abs(grid.origin.at(axis)) > farthest * grid.size.at(axis))
            origin[axis].refuse(
                "single precision cannot tell the points apart so far from 0; shift the domain, or use double");
        total *= static_cast<double>(grid.points.at(axis));
    }
    if (total > limits::grid_points)
        points[0].refuse(fmt::format("{:g} points are over the limit of {:g}", total, limits::grid_points));
    problem_.dealias = std::array{1.0, 2.0 / 3, 0.5}.at(model_.domain.dealias.choice({"none", "2/3", "1/2"}));
    if (problem_.symmetry != Symmetry::none && grid.origin[0] < 0)
        origin[0].refuse("x is a radius, and cannot be negative");
}

void ProblemBuilder::read_clock() {
    const Model::Time& time = model_.time;
    Clock& clock = problem_.clock;
    clock.is_automatic = !time.dt;
    problem_.seeks_steady_state = time.steady.has_value();
    if (time.steady && time.dt) time.dt->refuse("the way to a steady state needs steps that grow; leave this out");
    if (time.dt) clock.dt = positive(*time.dt, formulas_, problem_.precision);
    clock.start = formulas_.real(time.start) + 0.0;
    problem_.step_control = time.dt && !time.tolerance ? StepControl::watched : StepControl::adaptive;
    if (!time.tolerance) return;
    if (time.tolerance->text == "none") {
        if (!time.dt) time.tolerance->refuse("'none' takes exactly time.dt, which is missing");
        problem_.step_control = StepControl::none;
        return;
    }
    problem_.tolerance = formulas_.real(*time.tolerance);
    const double least = least_tolerance(problem_.precision);
    if (!(problem_.tolerance >= least && problem_.tolerance <= 0.1))
        time.tolerance->refuse(fmt::format("expected 'none', or in {} precision a share from {} to 0.1, not {}",
                                           precision_name(problem_.precision), least, problem_.tolerance));
}

void ProblemBuilder::build(const EarlierNumerics& earlier, const Problem* like) {
    if (model_.domain.shape) read_shape(*model_.domain.shape, like == nullptr);
    read_locations(model_, problem_, like == nullptr, [&](const SourceText& source) { return read_condition(source); });
    if (like != nullptr) problem_.locations.nets = like->locations.nets;
    NumericsChoice choice(formulas_, problem_, earlier);
    const std::vector<NodeId> rates = read_equations(model_, formulas_, problem_, choice);
    if (problem_.clock.is_automatic)
        problem_.clock.dt = like != nullptr && like->clock.is_automatic ? like->clock.dt : unit_of_time(problem_);
    read_events();
    problem_.seed = read_seed(model_.seed, formulas_);
    read_outputs();
    find_labels_in_formulas(problem_);
    check_membranes(model_, problem_);
    if (problem_.step_control != StepControl::none) find_regrowing_species(problem_, rates);
    guard_nonnegative_species(problem_, rates);
    choice.choose_decomposition();
    if (like != nullptr ? like->locations.box.has_value() : has_all_samples(problem_)) list_vertices(problem_);
}

NodeId ProblemBuilder::read_condition(const SourceText& source) {
    const NodeId shape = formulas_.read_for_kernels(source, Place::shape).root();
    const Node& node = problem_.graph[shape];
    if (node.is_field && node.op != Op::input && !can_jump(node.op) &&
        std::ranges::none_of(problem_.graph.walk({shape}), [&](NodeId id) { return can_jump(problem_.graph[id].op); }))
        source.refuse("expected a condition that is true inside, such as 'hypot(x, y) < 1'");
    return shape;
}

void ProblemBuilder::read_shape(const SourceText& source, bool is_new) {
    const NodeId shape = read_condition(source);
    problem_.shape = shape;
    find_labels_in_shape(problem_);
    problem_.graph.leaf(Op::inside);  // so that plans know it by the same id
    if (!is_new || !has_all_samples(problem_) || !is_shape_empty(problem_)) return;
    source.refuse("the shape is empty: this is true nowhere in the box" + advice_on_empty(problem_, shape));
}

void ProblemBuilder::read_events() {
    const std::vector<std::string> names = problem_.species_names();
    for (const Model::Event& written : model_.events) {
        std::vector<Event> events;
        std::set<double> times;
        for (const SourceText& at : written.at) {
            if (!times.insert(formulas_.real(at)).second) at.refuse("this time is listed twice");
            if (auto event = TimeReader(formulas_, problem_.clock).occurrences(written, at)) events.push_back(*event);
        }
        Assignments new_values;
        for (const SourceText& value : written.set) {
            const auto species = static_cast<std::size_t>(std::ranges::find(names, value.key) - names.begin());
            if (species == names.size())
                value.refuse(fmt::format("'{}' is no species{}", value.key, suggest_spelling(value.key, names)));
            const SourcedFormula formula = formulas_.read_for_kernels(value, Place::event);
            check_locations(formula, &problem_.species[species], formulas_, problem_);
            new_values.emplace_back(species, formulas_.resolve(formula));
        }
        for (Event& event : events) event.new_values = new_values;
        problem_.events.insert(problem_.events.end(), events.begin(), events.end());
    }
}

Location ProblemBuilder::location_of_field(NodeId formula) {
    if (const std::optional<Location> own = location_of(problem_, problem_.graph, formula)) return *own;
    const std::vector<Location> all = whole_domain(problem_);
    if (all.size() > 1)
        throw TermError(formula, "this holds no species, so it is not clear in which place it is meant");
    return all[0];
}

NodeId ProblemBuilder::blanked(NodeId field) {
    const std::optional<Location> own = location_of(problem_, problem_.graph, field);
    return own && problem_.has_locations() ? located(problem_, {&problem_.graph, field}, *own, NAN).id
                                           : problem_.blank_outside(field);
}

NodeId ProblemBuilder::read_history(NodeId call) {
    const NodeId argument = problem_.graph[call].operands[0];
    const std::string_view name = describe(problem_.graph[call].op).name;
    for (const NodeId id : problem_.graph.walk({argument})) {
        const Node& node = problem_.graph[id];
        if (is_history(node.op) || node.op >= Op::minimum)
            throw TermError(
                id, fmt::format("{}() is taken at each point, so it cannot hold {}(){}", name, describe(node.op).name,
                                node.op == Op::at ? fmt::format("; write at({}(...), ...)", name) : ""));
    }
    check_switches_can_be_located(problem_, argument);
    const Location location = location_of_field(argument);
    const std::size_t known = problem_.species.size();
    const NodeId history = add_history(problem_, call, formulas_.derivatives().remembered(call));
    for (Species& hidden : std::span(problem_.species).subspan(known)) hidden.location = location;
    return history;
}

/// The reductions stay, for the host to finish.
NodeId ProblemBuilder::read_observed(const SourceText& source, const std::string& key) {
    const SourcedFormula formula = formulas_.read_for_kernels(source, Place::output);
    check_probes(formula, formulas_, problem_);
    check_locations(formula, nullptr, formulas_, problem_, true);
    check_held_rates(formula, nullptr, formulas_, problem_);
    meanings_[key] = meaning_hash(problem_, formula.root());
    NodeId resolved = 0;
    formulas_.at_source(formula, [&] {
        check_histories_stay_pointwise(problem_.graph, formula.root());
        NodeMap done;
        const auto is_call = [](const Node& node) { return is_history(node.op); };
        resolved = formulas_.derivatives().observed(
            problem_.graph,
            rewrite(
                problem_.graph, formula.root(), is_call, [&](NodeId id) { return read_history(id); }, done));
    });
    return resolved;
}

/// One for each component of a complex number or a vector.
void ProblemBuilder::read_columns(const SourceText& entry) {
    SourceText part = entry;
    const Type type = formulas_.value_of(entry).type;
    part.selection.kind = type.rank > 0 ? ValueKind::vector : type.is_complex ? ValueKind::complex : ValueKind::real;
    for (const std::string& name : component_names(entry.key, type, problem_.grid.dimensions)) {
        const NodeId column = read_observed(part, "diagnostics.values." + name);
        if (problem_.graph[column].is_field)
            entry.refuse_at(0,
                            "this is a field, and a column needs one number; take its mean(), integral(), minimum(), "
                            "maximum() or at()");
        if (std::ranges::count(problem_.diagnostics, name, &NamedFormula::name) > 0)
            entry.refuse(fmt::format("there is already a column '{}'", name));
        problem_.diagnostics.push_back({name, column});
        ++part.selection.component;
    }
}

void ProblemBuilder::read_outputs() {
    for (const SourceText& name : fields_named(model_.output_fields, formulas_.scope(), problem_))
        problem_.output_fields.push_back({name.text, blanked(read_observed(name, "output.fields." + name.text))});
    for (const SourceText& entry : model_.diagnostics) read_columns(entry);
    for (const SourceText& name : fields_named(model_.spectra, formulas_.scope(), problem_)) {
        meanings_["diagnostics.spectrum." + name.text] =
            meaning_hash(problem_, formulas_.read(name, Place::rate).root());
        problem_.spectra.push_back({name.text, formulas_.read_field(name, Place::rate)});
        check_locations(formulas_.read(name, Place::rate), nullptr, formulas_, problem_, true);
        refuse_surface(name, problem_, problem_.spectra.back().formula, "a spectrum needs");
    }
    for (const SourceText& level : model_.tips) {
        if (problem_.grid.dimensions == 1) level.refuse("tips need a domain of two or three dimensions");
        const NodeId field = read_observed(level, fmt::format("diagnostics.tips[{}]", problem_.tips.size()));
        if (can_jump(problem_.graph[field].op) || !problem_.graph[field].is_field)
            level.refuse_at(0, "expected a field that passes through zero, such as 'u - 0.5'");
        problem_.tips.push_back(blanked(field));
        refuse_surface(level, problem_, field, "tips need");
    }
    if (!model_.stop_when) return;
    const NodeId condition = read_observed(*model_.stop_when, "time.stop_when");
    if (problem_.graph[condition].is_field)
        model_.stop_when->refuse_at(0, "this is a field, and a stop needs one condition, such as 'maximum(u) > 1'");
    problem_.stop_condition = condition;
}

Problem build_problem(Model model) {
    ProblemBuilder builder(std::move(model));
    builder.build();
    return std::move(builder.problem());
}

Problem rebuild_problem(const Problem& problem, const ParameterValues& values, const EarlierNumerics& numerics) {
    ProblemBuilder builder(*problem.model, values);
    builder.problem().precision = problem.precision;
    builder.problem().inputs = problem.inputs;
    builder.problem().series = problem.series;
    builder.problem().graph.series = problem.graph.series;
    builder.build(numerics, &problem);
    return std::move(builder.problem());
}

}  // namespace dapple

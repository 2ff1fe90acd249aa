#include "solver/runtime/observer.hpp"

#include <utility>

#include <algorithm>
#include <cmath>
#include <limits>

#include "solver/model/host/samples.hpp"
#include "solver/model/local/cells.hpp"
#include "solver/model/local/segments.hpp"
#include "solver/model/membranes/location_geometry.hpp"
#include "solver/opencl/known_answers.hpp"
#include "solver/plan/decomposition/decomposition.hpp"
#include "solver/plan/passes/observation.hpp"

namespace dapple {

Observer::Observer(DeviceGroup& devices, const Problem& problem, const Plan& plan, const Coefficients& coefficients)
    : devices_(devices),
      problem_(problem),
      whole_plan_(plan),
      graph_(coefficients.values()),
      plan_(plan.observation),
      gather_scatter_(devices, problem, plan),
      constants_(devices, coefficients, plan_.constants),
      diagnostics_(graph_, plan_.diagnostics) {
    for (const NodeId field : plan_.fields) field_numbers_.emplace(field, field_numbers_.size());
    std::map<NodeId, std::size_t> depths;
    for (const NodeId id : plan_.reductions) {
        const Node& node = graph_[id];
        std::size_t depth = 0;
        for (const NodeId inner : graph_.walk(node.operands)) {
            if (depths.contains(inner)) depth = std::max(depth, depths[inner] + 1);
        }
        depths[id] = depth;
        levels_.resize(std::max(levels_.size(), depth + 1));
        const auto coordinates = node.operands.begin() + 1;
        levels_[depth].push_back({id, Evaluator(graph_, {coordinates, node.operands.end()}),
                                  Evaluator(graph_, {node.operands.begin(), coordinates})});
        reduced_[id] = 0;
    }
    if (has_marks(problem, plan.graph, plan_)) marks_.emplace(devices, problem, plan);
    if (!plan_.spectra.empty()) spectra_.emplace(devices, problem, plan, gather_scatter_);
}

void Observer::store(std::size_t field, const RowSource& source) {
    if (devices_.leads())
        staging_.resize(std::max(staging_.size(), plan_.staging_points * real_bytes(problem_.precision)));
    for (const Box& box : tile(problem_.grid.points, plan_.staging_points)) {
        if (devices_.leads()) fill_rows(source, box, problem_.precision, staging_);
        gather_scatter_.write(whole_plan_.stored, field * field_size(whole_plan_.decomposition), 1, box, staging_);
    }
}

bool Observer::store_layers(const Geometry* geometry) {
    if (problem_.segment_means.empty()) return false;
    for (const auto& [region, is_surface] :
         problem_.has_locations() ? inhabited_locations(problem_) : std::vector<Location>{}) {
        if (!is_surface) store_layers_of(view_of_region(problem_, region), nullptr);
    }
    if (!problem_.has_locations()) store_layers_of(problem_, geometry);
    return true;
}

void Observer::store_layers_of(const Problem& view, const Geometry* geometry) {
    const GeometryFields fields(view);
    std::optional<Geometry> own;
    if (geometry == nullptr && devices_.leads() && fields.has(GeometryField::Quantity::edge_area))
        geometry = &own.emplace(view, 1);
    for (std::size_t field = fields.first; field < fields.first + fields.count; ++field) {
        if (fields[field].is_of_layers())
            store(field, devices_.leads() ? rows_of(layer_field(view, geometry, fields[field])) : nullptr);
    }
}

// Only the leader knows which fields stay 0.
void Observer::store_locations() {
    std::optional<LocationGeometry> geometry;
    if (devices_.leads()) geometry.emplace(problem_, whole_plan_.geometry_reach);
    for (std::size_t field = problem_.inputs.size(); field < whole_plan_.given_fields; ++field) {
        RowReader rows = geometry ? geometry->rows_of(field) : nullptr;
        bool has_values = rows != nullptr;
        devices_.transport.broadcast(bytes_of(has_values));
        if (has_values) store(field, [&] { return rows; });
    }
    store_layers();
}

void Observer::store_inputs() {
    const Grid& grid = problem_.grid;
    for (std::size_t input = 0; input < problem_.inputs.size() && !problem_.locations.box; ++input) {
        store(input, [&] {
            return std::bind_front(&InputSampler::read_row,
                                   std::make_shared<InputSampler>(problem_.inputs[input].coarsened, grid));
        });
    }
    if (problem_.has_locations()) return store_locations();
    std::optional<Geometry> geometry;
    if (problem_.shape && devices_.leads()) geometry.emplace(problem_, whole_plan_.geometry_reach);
    const GeometryFields fields(problem_);
    for (std::size_t field = fields.first; field < fields.first + fields.count; ++field) {
        if (!fields[field].is_of_layers())
            store(field, [&] { return std::bind_front(&Geometry::read_row, &*geometry, field); });
    }
    store_layers(geometry ? &*geometry : nullptr);
}

void Observer::check_kernels() {
    constexpr std::size_t most_points = 256;
    const Grid& grid = problem_.grid;
    const Precision precision = problem_.precision;
    const Rounding rounding = device_rounding(precision);
    const auto expect = [&](const char* kernel, double found, const Interval& bounds) {
        if (devices_.leads() && bounds.is_finite() && !bounds.holds(found))
            throw wrong_answer(devices_.context, kernel, found, bounds);
    };
    for (const std::size_t subdomain : devices_.subdomains())
        devices_.context.queue.enqueueFillBuffer(devices_.context.buffer(whole_plan_.state, subdomain), cl_uint4{}, 0,
                                                 whole_plan_.buffers[whole_plan_.state].bytes);

    Box box{{}, tile_extent(grid.points, std::min(most_points, plan_.staging_points))};
    for (std::size_t axis = 0; axis < 3; ++axis) box.first.at(axis) = grid.points.at(axis) - box.extent.at(axis);
    const auto value_at = [&](const Index3& point, std::size_t species) {
        return test_value(flat_index(point, grid.points) * problem_.species.size() + species);
    };
    std::vector<std::byte> values(volume(box.extent) * real_bytes(precision));
    double sum = 0, largest = 0;
    for (std::size_t s = 0; s < problem_.species.size(); ++s) {
        std::size_t next = 0;
        each_point(box, [&](const Index3& point) { store_real(values, precision, next++, value_at(point, s)); });
        write(s, box, values);
    }
    // Reductions pass over the cells outside a shape.
    if (problem_.shape) read({plan_.kind}, box, values);
    std::size_t cell = 0;
    each_point(box, [&](const Index3& point) {
        if (problem_.shape && load_real(values, precision, cell++) == 0) return;
        sum += value_at(point, 0), largest = std::max(largest, value_at(point, 0));
    });
    const std::vector<double> found = reduce_now(plan_.fields[0], ReductionKind::sum, ReductionKind::maximum);
    expect("a sum", found[0], rounding(Interval::of(sum)));
    expect("a maximum", found[1], Interval::of(largest));

    const Evaluator::Inputs known = [this](NodeId id) { return known_value(id); };
    constants_.update(known);
    for (const NodeId field : plan_.fields) {
        read({field}, box, values);
        IntervalEvaluator evaluator(graph_, {field}, rounding);
        std::size_t next = 0;
        each_point(box, [&](const Index3& point) {
            const Interval bounds = evaluator.evaluate([&](NodeId id) {
                const Node& node = graph_[id];
                if (node.op == Op::species) return Interval::of(value_at(point, node.index));
                if (node.op != Op::coordinate) return node.is_field ? Interval{} : rounding(Interval::of(known(id)));
                return rounding(Interval::of(grid.first_point(node.index))) +
                       rounding(Interval::of(static_cast<double>(point.at(node.index)) * grid.spacing(node.index)));
            })[0];
            expect("the reading of a field", load_real(values, precision, next++), bounds);
        });
    }
}

std::vector<std::vector<RadialSpectrum::Shell>> Observer::spectra() {
    std::vector<std::vector<RadialSpectrum::Shell>> spectra;
    spectra.reserve(plan_.spectra.size());
    for (const NodeId field : plan_.spectra) spectra.push_back(spectra_.value().measure(field_numbers_.at(field)));
    return spectra;
}

std::vector<Tip> Observer::tips() {
    const auto number = [&](std::size_t i) { return field_numbers_.at(plan_.in_plan.at(problem_.tips.at(i))); };
    return marks_.value().find_tips(number(0), number(1));
}

double Observer::known_value(NodeId id) const { return graph_[id].op == Op::time ? time_ : reduced_.at(id); }

// A level is computed twice. The first time only lists what it asks of the devices, so that all of that shares a
// launch.
void Observer::start_level(std::size_t level) {
    constants_.update([this](NodeId id) { return known_value(id); });
    if (level == levels_.size()) return;
    requests_.clear();
    results_.clear();
    for (Reduction& reduction : levels_[level]) {
        reduction.position.reload(graph_);
        reduction.integrand.reload(graph_);
        if (graph_[reduction.node].op != Op::regions) compute(reduction);
    }
    if (!requests_.empty()) gather_scatter_.start_reducing(requests_from(0));
}

std::span<const GatherScatter::Request> Observer::requests_from(std::size_t first) const {
    return std::span(requests_).subspan(first, std::min(most_reductions, requests_.size() - first));
}

void Observer::start_refresh(double time) {
    time_ = time;
    is_refreshing_ = true;
    start_level(0);
}

void Observer::finish_refresh() {
    if (!std::exchange(is_refreshing_, false)) return;
    diagnostics_.reload(graph_);
    for (std::size_t level = 0; level < levels_.size(); start_level(++level)) {
        while (results_.size() < requests_.size()) {
            if (!results_.empty()) gather_scatter_.start_reducing(requests_from(results_.size()));
            gather_scatter_.finish_reducing(results_);
        }
        next_result_ = 0;
        for (Reduction& reduction : levels_[level]) reduced_[reduction.node] = compute(reduction);
    }
}

std::span<const double> Observer::diagnostics() {
    return diagnostics_.evaluate([this](NodeId id) { return known_value(id); });
}

double Observer::compute(Reduction& own) {
    const Node& reduction = graph_[own.node];
    const NodeId field = reduction.operands[0];
    if (reduction.op == Op::minimum) return reduce(field, ReductionKind::minimum);
    if (reduction.op == Op::maximum) return reduce(field, ReductionKind::maximum);
    if (reduction.op == Op::regions) return static_cast<double>(marks_.value().count_regions(field_numbers_.at(field)));
    if (reduction.op != Op::at) {
        const double mean = reduce(field, ReductionKind::sum) / static_cast<double>(volume(problem_.grid.points));
        return reduction.op == Op::mean ? mean : mean * problem_.grid.measure();
    }
    // The species are interpolated and the formula follows, so a step or a ramp in the formula does not ring.
    Position where{};
    const std::span<const double> coordinates = own.position.evaluate([this](NodeId id) { return known_value(id); });
    std::copy(coordinates.begin(), coordinates.end(), where.begin());
    if (!std::isfinite(where[0] + where[1] + where[2])) return std::numeric_limits<double>::quiet_NaN();
    return own.integrand.evaluate([this, &where](NodeId id) {
        const Node& node = graph_[id];
        if (node.op == Op::coordinate) return where.at(node.index);
        return node.is_field ? interpolate(id, where) : known_value(id);
    })[0];
}

double Observer::interpolate(NodeId field, const Position& position) {
    const Grid& grid = problem_.grid;
    if (problem_.shape || graph_[field].op == Op::recorded)
        return reduce(field, ReductionKind::interpolate_linearly, position) /
               reduce(plan_.one, ReductionKind::interpolate_linearly, position);
    return probe(grid, position, [&](const Position& at) { return reduce(field, ReductionKind::interpolate, at); });
}

double Observer::reduce(NodeId field, ReductionKind kind, const Position& position) {
    const Grid& grid = problem_.grid;
    GatherScatter::Request request{.field = field_numbers_.at(field), .kind = kind};
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
        const double place = place_along(grid, position, axis);
        const auto count = static_cast<double>(grid.points.at(axis));
        const double whole = grid.has_walls(axis) ? std::clamp(std::round(place), 0.0, count - 1) : std::round(place);
        if (kind >= ReductionKind::interpolate && std::abs(place - whole) > 0.5 + same_point * count)
            return NAN;  // beyond a wall
        request.nearest.at(axis) = static_cast<cl_int>(std::fmod(std::fmod(whole, count) + count, count));
        store_real(request.shift, problem_.precision, axis, std::abs(place - whole) < same_point ? 0 : place - whole);
    }
    if (!results_.empty()) return results_.at(next_result_++);
    requests_.push_back(request);
    return 0;
}

std::vector<double> Observer::reduce_now(NodeId field, ReductionKind first, ReductionKind second) {
    std::vector<GatherScatter::Request> requests(2, {.field = field_numbers_.at(field), .kind = first});
    requests[1].kind = second;
    std::vector<double> results;
    gather_scatter_.start_reducing(requests);
    gather_scatter_.finish_reducing(results);
    return results;
}

bool Observer::is_finite(std::size_t species) {
    finish_refresh();
    const std::vector<double> ends =
        reduce_now(problem_.species[species].value, ReductionKind::minimum, ReductionKind::maximum);
    return std::isfinite(ends[0]) && std::isfinite(ends[1]);
}

void Observer::read(const std::vector<NodeId>& fields, const Box& box, std::span<std::byte> values) {
    wanted_fields_.clear();
    for (const NodeId field : fields) wanted_fields_.push_back(field_numbers_.at(field));
    gather_scatter_.read(wanted_fields_, box, values);
}

void Observer::write(std::size_t species, const Box& box, std::span<const std::byte> values) {
    gather_scatter_.write(whole_plan_.state, species, problem_.species.size(), box, values);
}

}  // namespace dapple

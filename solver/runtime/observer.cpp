#include "solver/runtime/observer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "solver/model/host/regions.hpp"
#include "solver/model/host/samples.hpp"
#include "solver/model/local/cells.hpp"
#include "solver/model/local/segments.hpp"
#include "solver/opencl/known_answers.hpp"
#include "solver/plan/decomposition/decomposition.hpp"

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
    for (const NodeId id : plan_.reductions) {
        const Node& node = graph_[id];
        const auto coordinates = node.operands.begin() + 1;
        reductions_.push_back({id, Evaluator(graph_, {coordinates, node.operands.end()}),
                               Evaluator(graph_, {node.operands.begin(), coordinates})});
        reduced_[id] = 0;
    }
    if (devices.leads() && !problem.spectra.empty())
        staging_.resize(plan_.staging_points * real_bytes(problem.precision));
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
    const GeometryFields fields(problem_);
    std::optional<Geometry> own;
    if (geometry == nullptr && devices_.leads() && fields.has(GeometryField::Quantity::edge_area))
        geometry = &own.emplace(problem_, 1);
    for (std::size_t field = fields.first; field < fields.first + fields.count; ++field) {
        if (fields[field].is_of_layers())
            store(field, devices_.leads() ? rows_of(layer_field(problem_, geometry, fields[field])) : nullptr);
    }
    return true;
}

void Observer::store_inputs() {
    const Grid& grid = problem_.grid;
    for (std::size_t input = 0; input < problem_.inputs.size(); ++input) {
        store(input, [&] {
            return std::bind_front(&InputSampler::read_row,
                                   std::make_shared<InputSampler>(problem_.inputs[input].coarsened, grid));
        });
    }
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
    expect("a sum", reduce(plan_.fields[0], ReductionKind::sum), rounding(Interval::of(sum)));
    expect("a maximum", reduce(plan_.fields[0], ReductionKind::maximum), Interval::of(largest));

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
    for (const NodeId coefficients : plan_.spectra) {
        RadialSpectrum spectrum(problem_.grid);
        std::optional<HostField<double>> values;
        if (plan_.are_spectra_values && devices_.leads()) values.emplace(problem_.grid.points);
        for (const Box& box : tile(problem_.grid.points, plan_.staging_points)) {
            read({coefficients}, box, staging_);
            if (!devices_.leads()) continue;
            std::vector<double> part(volume(box.extent));
            for (std::size_t i = 0; i < part.size(); ++i) part[i] = load_real(staging_, problem_.precision, i);
            values ? values->write(box, part) : spectrum.add(box, part, true);
        }
        if (values) spectrum.add_values(std::move(*values));
        spectra.push_back(spectrum.shells());
    }
    return spectra;
}

double Observer::known_value(NodeId id) const { return graph_[id].op == Op::time ? time_ : reduced_.at(id); }

void Observer::refresh(double time) {
    time_ = time;
    const Evaluator::Inputs known = [this](NodeId id) { return known_value(id); };
    constants_.update(known);
    diagnostics_.reload(graph_);
    for (Reduction& reduction : reductions_) {
        reduction.position.reload(graph_);
        reduction.integrand.reload(graph_);
        reduced_[reduction.node] = compute(graph_[reduction.node], reduction.position, reduction.integrand);
        constants_.update(known);
    }
}

std::span<const double> Observer::diagnostics() {
    return diagnostics_.evaluate([this](NodeId id) { return known_value(id); });
}

double Observer::compute(const Node& reduction, Evaluator& position, Evaluator& integrand) {
    const NodeId field = reduction.operands[0];
    if (reduction.op == Op::minimum) return reduce(field, ReductionKind::minimum);
    if (reduction.op == Op::maximum) return reduce(field, ReductionKind::maximum);
    if (reduction.op == Op::regions) return count_regions(field);
    if (reduction.op != Op::at) {
        const double mean = reduce(field, ReductionKind::sum) / static_cast<double>(volume(problem_.grid.points));
        return reduction.op == Op::mean ? mean : mean * problem_.grid.measure();
    }
    // The species are interpolated and the formula follows, so a step or a ramp in the formula does not ring.
    Position where{};
    const std::span<const double> coordinates = position.evaluate([this](NodeId id) { return known_value(id); });
    std::copy(coordinates.begin(), coordinates.end(), where.begin());
    if (!std::isfinite(where[0] + where[1] + where[2])) return std::numeric_limits<double>::quiet_NaN();
    return integrand.evaluate([this, &where](NodeId id) {
        const Node& node = graph_[id];
        if (node.op == Op::coordinate) return where.at(node.index);
        return node.is_field ? interpolate(id, where) : known_value(id);
    })[0];
}

double Observer::count_regions(NodeId condition) {
    const Precision precision = problem_.precision;
    RegionCounter counter(problem_.grid);
    std::vector<std::byte> kinds;
    for (const Box& box : tile(problem_.grid.points, plan_.staging_points)) {
        if (devices_.leads()) staging_.resize(plan_.staging_points * real_bytes(precision));
        if (problem_.shape) read({plan_.kind}, box, staging_), kinds = staging_;
        read({condition}, box, staging_);
        for (std::size_t i = 0; devices_.leads() && i < volume(box.extent); ++i)
            counter.add(std::abs(load_real(staging_, precision, i)) > 0 &&
                        (kinds.empty() || load_real(kinds, precision, i) != 0));
    }
    auto count = static_cast<double>(counter.count());
    devices_.transport.broadcast(bytes_of(count));
    return count;
}

double Observer::interpolate(NodeId field, const Position& position) {
    const Grid& grid = problem_.grid;
    if (problem_.shape || graph_[field].op == Op::recorded)
        return reduce(field, ReductionKind::interpolate_linearly, position) /
               reduce(plan_.one, ReductionKind::interpolate_linearly, position);
    const std::optional<Box> box = probed_points(grid, position);
    if (!box || volume(box->extent) > plan_.staging_points)
        return probe(grid, position, [&](const Position& at) { return reduce(field, ReductionKind::interpolate, at); });
    std::vector<std::byte> values(volume(box->extent) * real_bytes(problem_.precision));
    read({field}, *box, values);
    devices_.transport.broadcast(values);
    return probe(grid, position, [&](const Position& at) {
        Index3 point{};
        for (std::size_t axis = 0; axis < grid.dimensions; ++axis)
            point.at(axis) = static_cast<std::size_t>(std::lround(place_along(grid, at, axis))) - box->first.at(axis);
        return load_real(values, problem_.precision, flat_index(point, box->extent));
    });
}

double Observer::reduce(NodeId field, ReductionKind kind, const Position& position) {
    const Grid& grid = problem_.grid;
    cl_int4 nearest{};
    std::array<std::byte, sizeof(cl_double4)> shift{};
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
        const double place = place_along(grid, position, axis);
        const auto count = static_cast<double>(grid.points.at(axis));
        const double whole = grid.has_walls(axis) ? std::clamp(std::round(place), 0.0, count - 1) : std::round(place);
        if (kind >= ReductionKind::interpolate && std::abs(place - whole) > 0.5 + same_point * count)
            return NAN;  // beyond a wall
        nearest.s[axis] = static_cast<cl_int>(std::fmod(std::fmod(whole, count) + count, count));
        store_real(shift, problem_.precision, axis, std::abs(place - whole) < same_point ? 0 : place - whole);
    }
    const std::span<const std::byte> partials = gather_scatter_.reduce(
        field_numbers_.at(field), kind, nearest, std::span(shift).first(4 * real_bytes(problem_.precision)));
    double result = devices_.leads() ? combine(kind, partials) : 0;
    devices_.transport.broadcast(bytes_of(result));
    return result;
}

double Observer::combine(ReductionKind kind, std::span<const std::byte> partials) const {
    const std::size_t groups = partials.size() / (2 * real_bytes(problem_.precision));
    const auto partial = [&](std::size_t index) { return load_real(partials, problem_.precision, index); };
    if (kind == ReductionKind::minimum || kind == ReductionKind::maximum) {
        const auto choose = describe(kind == ReductionKind::minimum ? Op::min : Op::max).apply;
        double extreme = partial(0);
        for (std::size_t group = 1; group < groups; ++group) {
            extreme = choose({extreme, partial(2 * group)});
        }
        return extreme;
    }
    long double sum = 0;
    for (std::size_t index = 0; index < 2 * groups; ++index) sum += partial(index);
    return static_cast<double>(sum);
}

bool Observer::is_finite(std::size_t species) {
    const NodeId field = problem_.species[species].value;
    return std::isfinite(reduce(field, ReductionKind::minimum)) && std::isfinite(reduce(field, ReductionKind::maximum));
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

#include "workflow/inputs/interpretation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "solver/support/bounds.hpp"
#include "solver/support/parallel.hpp"

namespace dapple {
namespace {

Interval unpack(FileField& field, const std::optional<double>& replacement) {
    const std::vector<Box> boxes = tile(field.samples.points(), HostBudget::cached_points);
    std::vector<Bounds> ranges(boxes.size());
    std::atomic<std::size_t> missing = 0;
    const auto unpack_box = [&](std::size_t number) {
        const std::vector<double> stored = field.samples.read(boxes[number]);
        std::vector<double> values = stored;
        Bounds own;
        std::size_t filled = 0;
        for (double& value : values) {
            if (value < 0) value += field.wrap;
            const bool is_fill = std::ranges::count(field.missing, value) > 0;
            if (std::isinf(value) && !is_fill) throw InputError("holds values that are not finite");
            if (is_fill || !field.valid.holds(value)) {
                ++filled;
                value = replacement.value_or(0);
            } else if (field.scale != 1 || field.offset != 0) {
                value = value * field.scale + field.offset;
            }
            if (!std::isfinite(value)) throw InputError("has a scale or an offset that makes its values not finite");
            own.include(value);
        }
        ranges[number] = own, missing += filled;
        if (std::memcmp(values.data(), stored.data(), values.size() * sizeof(double)) != 0)
            field.samples.write(boxes[number], values);
    };
    parallel_for(boxes.size(), 8, [&](std::size_t number, std::size_t end) {
        for (; number < end; ++number) unpack_box(number);
    });
    Bounds range;
    for (const Bounds& own : ranges) range.include(own);
    if (missing > 0 && !replacement) {
        throw InputError(
            fmt::format("has {} missing value{}, filled in, hidden or not finite; 'missing: VALUE' puts a number there",
                        missing.load(), missing == 1 ? "" : "s"));
    }
    return {range.low, range.high};
}

std::size_t own_dimensions(const FileField& field) {
    const auto count = std::ranges::count_if(field.samples.points(), [](std::size_t points) { return points > 1; });
    return std::max<std::size_t>(static_cast<std::size_t>(count), 1);
}

/// For each axis of the domain, that of the file.
Index3 match_axes(const FileField& field, std::size_t dimensions) {
    const Index3& points = field.samples.points();
    const auto is_used = [&](std::size_t axis) { return field.is_selected ? axis < dimensions : points.at(axis) > 1; };
    Index3 sources{0, 1, 2};
    std::ranges::stable_sort(sources, {},
                             [&](std::size_t axis) { return std::pair(!is_used(axis), field.axes.at(axis).order); });
    if (static_cast<std::size_t>(std::ranges::count_if(sources, is_used)) != dimensions)
        throw wrong_shape({points.begin(), points.end()}, dimensions);
    return sources;
}

/// Leaves the coordinates rising, and says whether the samples must turn round with them.
bool reverses(FileAxis& axis) {
    std::vector<double>& coordinates = axis.coordinates;
    if (coordinates.size() < 2) coordinates.clear();
    if (coordinates.empty()) return axis.is_reversed;
    const bool falls = coordinates.back() < coordinates.front();
    if (falls) std::ranges::reverse(coordinates);
    const auto is_out_of_order = [](double a, double b) { return !(a < b) || !std::isfinite(b - a); };
    if (std::ranges::adjacent_find(coordinates, is_out_of_order) != coordinates.end())
        throw InputError("has coordinates that neither rise nor fall throughout; sort it along them");
    return falls;
}

Samples rearranged(Samples samples, const Index3& sources, const std::array<bool, 3>& is_reversed) {
    if (sources == Index3{0, 1, 2} && is_reversed == std::array<bool, 3>{}) return samples;
    const Index3& counts = samples.points();
    Samples result({counts.at(sources[0]), counts.at(sources[1]), counts.at(sources[2])});
    const auto source_of = [&](const Index3& point) {
        Index3 source{};
        for (std::size_t axis = 0; axis < 3; ++axis)
            source.at(sources.at(axis)) =
                is_reversed.at(axis) ? result.points().at(axis) - 1 - point.at(axis) : point.at(axis);
        return source;
    };
    for (const Box& box : result.boxes()) {
        Box from;
        for (std::size_t axis = 0; axis < 3; ++axis) {
            const std::size_t source = sources.at(axis);
            from.extent.at(source) = box.extent.at(axis);
            from.first.at(source) = is_reversed.at(axis) ? counts.at(source) - box.first.at(axis) - box.extent.at(axis)
                                                         : box.first.at(axis);
        }
        const std::vector<double> stored = samples.read(from);
        std::vector<double> values;
        each_point(box, [&](const Index3& point) {
            const auto [x, y, z] = source_of(point);
            values.push_back(
                stored[flat_index({x - from.first[0], y - from.first[1], z - from.first[2]}, from.extent)]);
        });
        result.write(box, values);
    }
    return result;
}

/// Files round their coordinates to six digits, or to single precision.
double rounding_in(const std::vector<double>& coordinates) {
    const double spacing = (coordinates.back() - coordinates.front()) / static_cast<double>(coordinates.size() - 1);
    return std::clamp(5e-6 * std::max(-coordinates.front(), coordinates.back()), spacing / 1e6, spacing / 10);
}

/// Whether the cells around the coordinates cover the domain. Coordinates 0, 1, 2, ... may only count the samples, so
/// they must not reach beyond it either.
bool spans(const std::vector<double>& coordinates, const Grid& grid, std::size_t axis) {
    const double low = grid.origin.at(axis), high = low + grid.size.at(axis), slack = rounding_in(coordinates);
    const double first = coordinates.front(), last = coordinates.back();
    const double before = coordinates[1] - first, after = last - coordinates.end()[-2];
    if (first >= 0 && first <= 1 && before == 1 && after == 1 && last > high + slack) return false;
    if (first - before / 2 > low + slack) return false;
    if (grid.has_walls(axis)) return last + after / 2 >= high - slack;
    return last + (before + after) / 2 >= std::max(high, first + grid.size.at(axis)) - slack;
}

/// None where the samples lie as the points of a grid of their count would.
std::vector<double> positions_of(std::vector<double> coordinates, Grid own, std::size_t axis, bool is_placed) {
    if (coordinates.empty()) return {};
    own.points.at(axis) = coordinates.size();
    const double first = coordinates.front();
    const double stretch =
        is_placed ? 1 : own.spacing(axis) * static_cast<double>(coordinates.size() - 1) / (coordinates.back() - first);
    const double slack = stretch * rounding_in(coordinates);
    bool is_usual = true;
    for (std::size_t j = 0; j < coordinates.size(); ++j) {
        if (!is_placed) coordinates[j] = own.first_point(axis) + stretch * (coordinates[j] - first);
        is_usual = is_usual && std::abs(coordinates[j] - own.first_point(axis) -
                                        static_cast<double>(j) * own.spacing(axis)) <= slack;
    }
    return is_usual ? std::vector<double>{} : coordinates;
}

std::string describe_distortion(const std::vector<AxisSpan>& own, const Index3& points, const Grid& grid) {
    // Lengths along some axes only have no proportion to the counts along the others.
    const auto has_length = [](const AxisSpan& span) { return span.length > 0; };
    if (std::ranges::any_of(own, has_length) && !std::ranges::all_of(own, has_length)) return {};
    std::vector<double> lengths;
    Bounds stretches;
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
        const auto count = static_cast<double>(points.at(axis));
        lengths.push_back(has_length(own[axis]) ? own[axis].length : count);
        if (count > 1) stretches.include(grid.size.at(axis) / lengths.back());
    }
    constexpr double noticeable = 1.02;
    if (points == grid.points || !(stretches.high > noticeable * stretches.low)) return {};
    return fmt::format("its proportions, {:.6g}, are not the domain's, {:.6g}, so it is stretched unevenly",
                       fmt::join(lengths, " : "), fmt::join(grid.on_axes(grid.size), " : "));
}

}  // namespace

InterpretedField interpret(FileField field, const Grid& grid, const InterpretationOptions& options) {
    const Index3 sources = match_axes(field, grid.dimensions);
    InterpretedField result{{}, unpack(field, options.missing)};
    std::array<FileAxis, 3> axes;
    std::array<bool, 3> is_reversed{};
    std::vector<std::string> extents;
    std::vector<AxisSpan> own_spans;
    bool is_placed = !options.stretches;
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
        FileAxis& own = axes.at(axis) = std::move(field.axes.at(sources.at(axis)));
        is_reversed.at(axis) = reverses(own);
        own_spans.push_back(span_of(own, field.samples.points().at(sources.at(axis))));
        if (own.coordinates.empty()) continue;
        is_placed = is_placed && spans(own.coordinates, grid, axis);
        extents.push_back(
            fmt::format("{} from {:.6g} to {:.6g}", axis_name(axis), own.coordinates.front(), own.coordinates.back()));
    }
    is_placed = is_placed && !extents.empty();
    if (field.must_cover && !is_placed && !options.stretches && !extents.empty())
        throw InputError(fmt::format(
            "has coordinates that do not cover the domain: {}. Change domain.origin and domain.size, or drop the "
            "coordinates to stretch it over the domain",
            fmt::join(extents, ", ")));
    result.samples.values = std::make_shared<const Samples>(rearranged(std::move(field.samples), sources, is_reversed));

    const Index3& points = result.samples.values->points();
    Index3 transposed = points;
    std::reverse(transposed.begin(), transposed.begin() + grid.dimensions);
    if (field.may_be_transposed && !is_placed && !options.stretches && transposed == grid.points &&
        transposed != points)
        throw InputError(
            "has the grid's point counts in reverse; transpose it, so that x is the last axis of the array");
    if (!extents.empty())
        result.placement = is_placed
                               ? "placed by its coordinates"
                               : fmt::format("stretched over the domain ({} in the file)", fmt::join(extents, ", "));
    result.calibration = describe_calibration(own_spans);
    if (!is_placed && !options.stretches) result.distortion = describe_contradiction(own_spans, grid);
    if (!is_placed && result.distortion.empty()) result.distortion = describe_distortion(own_spans, points, grid);
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis)
        result.samples.positions.at(axis) = positions_of(std::move(axes.at(axis).coordinates), grid, axis, is_placed);
    return result;
}

std::vector<AxisSpan> spans_of(FileField field, std::size_t dimensions) {
    if (dimensions == 0) dimensions = own_dimensions(field);
    const Index3 sources = match_axes(field, dimensions);
    std::vector<AxisSpan> own_spans;
    for (const std::size_t source : std::span(sources).first(dimensions)) {
        reverses(field.axes.at(source));
        own_spans.push_back(span_of(field.axes.at(source), field.samples.points().at(source)));
    }
    return own_spans;
}

}  // namespace dapple

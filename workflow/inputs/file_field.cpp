#include "workflow/inputs/file_field.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace dapple {

AxisSelection::AxisSelection(const std::vector<std::size_t>& shape, const FieldRequest& request) {
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] != 1 || shape.size() == request.dimensions) kept.push_back(axis);
    }
    const std::size_t dimensions =
        request.dimensions > 0
            ? request.dimensions
            : std::clamp<std::size_t>(kept.size() - (request.component && !kept.empty() ? 1 : 0), 1, 3);
    if (kept.size() == dimensions + 1) {
        // Colours and vectors come last in an array, and times or species first.
        constexpr std::size_t most_interleaved = 9;
        const bool is_interleaved = shape[kept.front()] <= most_interleaved && shape[kept.front()] < shape[kept.back()];
        component_axis = is_interleaved ? kept.front() : kept.back();
        std::erase(kept, *component_axis);
    }
    if (component_axis && !request.component) {
        throw UnpickedComponent(shape[*component_axis],
                                fmt::format("{}; 'component' can pick one of the {} along its {} axis",
                                            wrong_shape(shape, dimensions).what(), shape[*component_axis],
                                            *component_axis < kept.front() ? "last" : "first"));
    }
    if (kept.size() != dimensions) throw wrong_shape(shape, dimensions);
    component = pick_component(component_axis ? shape[*component_axis] : 1, request);
    for (std::size_t axis = 0; axis < kept.size(); ++axis) points.at(axis) = shape[kept[axis]];
}

std::size_t pick_component(std::size_t count, const FieldRequest& request) {
    if (count == 1 && request.component.value_or(0) > 0) throw InputError("has only one component");
    if (count != 1 && request.component.value_or(count) >= count)
        throw UnpickedComponent(count,
                                fmt::format("has {} components; 'component' must pick one, counting from 0", count));
    return request.component.value_or(0);
}

InputError wrong_shape(const std::vector<std::size_t>& shape, std::size_t dimensions) {
    const std::string counts = shape.empty() ? "1" : fmt::format("{}", fmt::join(shape, " x "));
    return InputError{fmt::format("holds {} values, x first, and the domain is {}D", counts, dimensions)};
}

double grey_level(const std::array<double, 4>& colour, bool is_raw) {
    const auto [red, green, blue, opacity] = colour;
    if (opacity != 1) {
        throw InputError(
            "has transparent pixels, which have no grey level; flatten it onto a background, or pick a 'component'");
    }
    if (red == green && blue == green) return green;
    if (is_raw && !std::isnan(green)) throw InputError("has colours, so 'raw' needs a 'component' to pick one");
    return green + 0.2126 * (red - green) + 0.0722 * (blue - green);  // Rec. 709 luma
}

}  // namespace dapple

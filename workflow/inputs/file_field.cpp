#include "workflow/inputs/file_field.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace dapple {

AxisSelection::AxisSelection(const std::vector<std::size_t>& shape, const FieldRequest& request) {
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] != 1 || shape.size() == request.dimensions) kept.push_back(axis);
    }
    if (kept.size() == request.dimensions + 1) {
        // Colours and vectors come last in an array, and times or species first.
        constexpr std::size_t most_interleaved = 9;
        const bool is_interleaved = shape[kept.front()] <= most_interleaved && shape[kept.front()] < shape[kept.back()];
        component_axis = is_interleaved ? kept.front() : kept.back();
        std::erase(kept, *component_axis);
    }
    if (component_axis && !request.component) {
        throw InputError(fmt::format("{}; 'component' can pick one of the {} along its {} axis",
                                     wrong_shape(shape, request.dimensions).what(), shape[*component_axis],
                                     *component_axis < kept.front() ? "last" : "first"));
    }
    if (kept.size() != request.dimensions) throw wrong_shape(shape, request.dimensions);
    component = pick_component(component_axis ? shape[*component_axis] : 1, request);
    for (std::size_t axis = 0; axis < kept.size(); ++axis) points.at(axis) = shape[kept[axis]];
}

std::size_t pick_component(std::size_t count, const FieldRequest& request) {
    if (count == 1 && request.component.value_or(0) > 0) throw InputError("has only one component");
    if (count != 1 && request.component.value_or(count) >= count)
        throw InputError(fmt::format("has {} components; 'component' must pick one, counting from 0", count));
    return request.component.value_or(0);
}

InputError wrong_shape(const std::vector<std::size_t>& shape, std::size_t dimensions) {
    const std::string counts = shape.empty() ? "1" : fmt::format("{}", fmt::join(shape, " x "));
    return InputError{fmt::format("holds {} values, x first, and the domain is {}D", counts, dimensions)};
}

double grey_level(const std::array<double, 4>& colour, const FieldRequest& request) {
    if (request.component) return colour.at(pick_component(colour.size(), request));
    const auto [red, green, blue, opacity] = colour;
    if (opacity != 1) {
        throw InputError(
            "has transparent pixels, which have no grey level; flatten it onto a background, or pick a 'component'");
    }
    return green + 0.2126 * (red - green) + 0.0722 * (blue - green);  // Rec. 709 luma
}

}  // namespace dapple

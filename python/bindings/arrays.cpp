#include "python/bindings/arrays.hpp"

#include "workflow/config/series_section.hpp"

namespace dapple {

Values to_array(std::vector<double> values, std::vector<std::size_t> shape) {
    if (shape.empty()) shape = {values.size()};
    auto* kept = new std::vector(std::move(values));
    return {kept->data(), shape.size(), shape.data(),
            nb::capsule(kept, [](void* own) noexcept { delete static_cast<std::vector<double>*>(own); })};
}

std::vector<double> to_vector(const GivenValues& values) { return {values.data(), values.data() + values.size()}; }

std::shared_ptr<const GivenArray> to_given_array(const Labelled<GivenValues>& labelled) {
    const auto& [values, coordinates, has_named_axes, must_cover] = labelled;
    GivenArray array{{std::make_shared<GivenValues>(values), values.data()}, {}, {}, has_named_axes, must_cover};
    for (std::size_t axis = values.ndim(); axis-- > 0;) {
        array.shape.push_back(values.shape(axis));
        array.coordinates.push_back(to_vector(coordinates.at(axis)));
    }
    return std::make_shared<const GivenArray>(std::move(array));
}

std::map<std::string, Labelled<Values>> stored_inputs(const Problem& problem) {
    std::map<std::string, Labelled<Values>> arrays;
    for (const Input& input : problem.inputs) {
        if (input.slope_of) continue;
        const auto& samples = input.samples.values;
        const auto& positions = input.samples.positions;
        std::vector<std::size_t> shape;
        std::vector<Values> coordinates;
        for (std::size_t axis = problem.box().dimensions; axis-- > 0;) {
            shape.push_back(samples->points().at(axis));
            coordinates.push_back(to_array(positions.at(axis)));
        }
        arrays[stored_input_path(input)] = {to_array(samples->read({{}, samples->points()}), shape), coordinates, false,
                                            false};
    }
    for (std::size_t i = 0; i < problem.series.size(); ++i) {
        const TimeSeries& series = *problem.graph.series[i];
        arrays[stored_series_path(problem.series[i])] = {
            to_array(series.values()), {to_array(series.times())}, false, false};
    }
    return arrays;
}

}  // namespace dapple

#include "solver/model/host/input_slopes.hpp"

#include <utility>

#include <fmt/format.h>
#include <algorithm>
#include "solver/model/host/samples.hpp"

namespace dapple {
namespace {

/// Of the slope at one of so many points, a unit apart, of the polynomial through them all.
std::vector<double> slope_weights(std::size_t count, std::size_t own) {
    std::vector<double> weights(count);
    const auto distance = [](std::size_t a, std::size_t b) { return static_cast<double>(a) - static_cast<double>(b); };
    for (std::size_t j = 0; j < count; ++j) {
        if (j == own) continue;
        weights[j] = 1 / distance(j, own);
        for (std::size_t k = 0; k < count; ++k)
            weights[j] *= k == j || k == own ? 1 : distance(own, k) / distance(j, k);
    }
    return weights;
}

// A polynomial through a jump or through noise swings widely at its end. So where the highest difference there is no
// small part of the values' range, three points serve.
void differentiate_line(std::vector<double>& line, double spacing) {
    constexpr std::size_t widest = 9, narrowest = 3;
    constexpr double rough = 0.5;
    const std::vector<double> values = line;
    const auto is_rough = [&](std::size_t first, std::size_t count) {
        const auto own = std::span(values).subspan(first, count);
        std::vector<double> steps(own.begin(), own.end());
        for (std::size_t left = count - 1; left > 0; --left) {
            for (std::size_t j = 0; j < left; ++j) steps[j] = steps[j + 1] - steps[j];
        }
        return std::abs(steps[0]) > rough * (std::ranges::max(own) - std::ranges::min(own));
    };
    const auto start = [&](std::size_t i, std::size_t count) {
        return std::min(i - std::min(i, count / 2), values.size() - count);
    };
    std::vector<double> weights;
    std::pair<std::size_t, std::size_t> weighted{};
    for (std::size_t i = 0; i < values.size(); ++i) {
        std::size_t count = std::min(widest, values.size());
        if (count > narrowest && i - start(i, count) != widest / 2 && is_rough(start(i, count), count))
            count = narrowest;
        const std::size_t first = start(i, count);
        if (std::exchange(weighted, {count, i - first}) != std::pair(count, i - first))
            weights = slope_weights(count, i - first);
        line[i] = 0;
        for (std::size_t j = 0; j < count; ++j) line[i] += weights[j] * (values[first + j] - values[i]) / spacing;
    }
}

void compute_slopes(Problem& problem, Input& derived) {
    const Grid& grid = problem.grid;
    const auto [source, axis] = derived.slope_of.value();
    if (!problem.inputs[source].coarsened.values) return;
    const auto slopes = std::make_shared<Samples>(grid.points);
    InputSampler sample(problem.inputs[source].coarsened, grid);
    for (const Box& box : slopes->boxes()) {
        std::vector<double> values;
        each_point(box, [&](const Index3& point) { values.push_back(sample(point)); });
        slopes->write(box, values);
    }
    const double spacing = grid.spacing(axis);
    slopes->map_lines(*slopes, axis, [&](std::vector<double>& line) { differentiate_line(line, spacing); });
    derived.samples = derived.coarsened = {slopes};
}

}  // namespace

NodeId derive_input(Problem& problem, std::size_t input, std::size_t axis) {
    const std::optional wanted = Input::Slope{input, axis};
    const auto number =
        static_cast<std::size_t>(std::ranges::find(problem.inputs, wanted, &Input::slope_of) - problem.inputs.begin());
    if (number == problem.inputs.size()) {
        Input derived{.name = fmt::format("dd{}({})", axis_name(axis), problem.inputs[input].name),
                      .checksum = problem.inputs[input].checksum,
                      .slope_of = wanted};
        compute_slopes(problem, derived);
        problem.inputs.push_back(std::move(derived));
    }
    return problem.graph.leaf(Op::input, static_cast<std::uint32_t>(number));
}

void take_input_samples(Problem& problem, const Problem& from) {
    for (std::size_t i = 0; i < problem.inputs.size(); ++i) {
        if (i < from.inputs.size()) problem.inputs[i] = from.inputs[i];
        if (i >= from.inputs.size()) compute_slopes(problem, problem.inputs[i]);
    }
}

}  // namespace dapple

#include "solver/model/host/point_sampler.hpp"

#include <bit>
#include "solver/support/hash.hpp"

namespace dapple {
namespace {

double uniform_at(const PointSampler::Place& place, std::uint64_t bits) {
    for (const double along : place) bits = hash_combine(bits, std::bit_cast<std::uint64_t>(along));
    return 0x1p-53 * static_cast<double>(bits >> 11U);
}

}  // namespace

PointSampler::PointSampler(const Problem& problem, const std::vector<NodeId>& formulas, bool keeps_pixels)
    : problem_(problem),
      keeps_pixels_(keeps_pixels),
      values_(problem.graph, formulas),
      bounds_(problem.graph, formulas) {
    for (const Input& input : problem.inputs) {
        const PlacedSamples& samples = keeps_pixels ? input.samples : input.coarsened;
        inputs_.push_back(samples.values ? std::make_unique<InputSampler>(samples, problem.box()) : nullptr);
    }
}

double PointSampler::coordinate(std::size_t axis, double place) const {
    return problem_.box().first_point(axis) + place * problem_.box().spacing(axis);
}

std::span<const double> PointSampler::operator()(const Place& place, double time, std::span<const double> species) {
    const auto leaf = [&](NodeId id) {
        const Node& node = problem_.graph[id];
        switch (node.op) {
            case Op::coordinate: return coordinate(node.index, place.at(node.index));
            case Op::time: return time;
            case Op::species: return species[node.index];
            case Op::input:
                return inputs_[node.index] ? inputs_[node.index]->at(place, keeps_pixels_)
                                           : problem_.inputs[node.index].range.middle();
            case Op::rand: return draws_ ? uniform_at(place, node.index) : 0.5;
            case Op::randn: return draws_ ? std::sqrt(12) * (uniform_at(place, node.index) - 0.5) : 0.0;
            default: return 0.0;
        }
    };
    return values_.evaluate(std::cref(leaf));
}

Interval PointSampler::bounds(const Place& low, const Place& high) {
    const auto leaf = [&](NodeId id) {
        const Node& node = problem_.graph[id];
        if (node.op == Op::coordinate)
            return Interval{coordinate(node.index, low.at(node.index)), coordinate(node.index, high.at(node.index))};
        return node.op == Op::input && inputs_[node.index] ? inputs_[node.index]->bounds(low, high) : Interval{};
    };
    return bounds_.evaluate(std::cref(leaf))[0];
}

std::vector<Index3> scattered_points(const Grid& grid, std::size_t count) {
    constexpr std::array strides{0.6180339887, 0.4142135624, 0.7320508076};
    const std::size_t corners = std::size_t{1} << grid.dimensions;
    std::vector<Index3> points(corners + count);
    for (std::size_t number = 0; number < points.size(); ++number) {
        for (std::size_t axis = 0; axis < 3; ++axis) {
            const std::size_t length = grid.points.at(axis);
            const double share = std::fmod(0.5 + static_cast<double>(number) * strides.at(axis), 1);
            points[number].at(axis) = number < count ? static_cast<std::size_t>(share * static_cast<double>(length))
                                                     : ((number - count) >> axis & 1U) * (length - 1);
        }
    }
    return points;
}

}  // namespace dapple

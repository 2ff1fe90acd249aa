#include <fmt/format.h>
#include "solver/plan/passes/subgraphs.hpp"
#include "solver/runtime/checks/pass_check.hpp"

namespace dapple {

void PassCheck::operator()(const LibraryTransformPass& pass) {
    const std::size_t axis = plan_.ffts[pass.fft].axis;
    if (problem_.grid.points.at(axis) > longest_checked_line) return;
    points_ = choose_points(plan_.decomposition, site_.subdomain, axis, true);
    Values operand;
    for (const TestPoint& at : points_) operand.push_back(give(plan_.work, pass.from * field_size_ + at.place));
    const Values result = transform(graph_[pass.transform], operand);
    for (std::size_t i = 0; i < points_.size(); ++i)
        answers_.expect(plan_.work, pass.to * field_size_ + points_[i].place, result[i]);
    launch(fmt::format("VkFFT's transform along {}", axis_name(axis)), {});
}

void PassCheck::operator()(const GraphPass& pass) {
    const AxisFft* fft = pass.fft ? &plan_.ffts[*pass.fft] : nullptr;
    points_ = choose_points(plan_.decomposition, site_.subdomain,
                            fft != nullptr                        ? fft->axis
                            : site_.layout == SlabLayout::y_lines ? 1
                                                                  : 0,
                            fft != nullptr, problem_.species.size());
    upload_scalars(pass.constants);
    const auto offset = [&](const WorkField& field, const TestPoint& at) {
        const auto by_line =
            field.is_by_line ? place_by_line(plan_.decomposition, *fft, at.pair, at.line, at.distance) : std::nullopt;
        return field.slot * field_size_ + by_line.value_or(at.place);
    };
    for (const auto& [id, field] : pass.loaded) {
        for (const TestPoint& at : points_) {
            const Interval value = known_[id].emplace_back(give(plan_.work, offset(field, at)));
            // A vector lane with no lines repeats another, and stores over its results, so it needs the same
            // values.
            const std::size_t lanes = field.is_by_line ? fft->lanes : 1;
            for (std::size_t lane = 0; lane < lanes; ++lane) {
                TestPoint repeated = at;
                repeated.pair = at.pair / lanes * lanes + lane;
                if (repeated.pair != at.pair && repeats(*fft, repeated.pair) == at.pair &&
                    offset(field, repeated) != offset(field, at))
                    answers_.give(plan_.work, offset(field, repeated), value.low);
            }
        }
    }
    for (const Subgraph& subgraph : pass.subgraphs) {
        const std::vector<std::vector<NodeId>> nodes = nodes_by_phase(graph_, pass, subgraph);
        for (std::size_t phase = 0; phase < subgraph.size(); ++phase) {
            for (const NodeId id : nodes[phase]) fetch(id, &pass);
            const std::vector<NodeId> roots = phase_roots(graph_, pass, subgraph, phase);
            std::vector<Values> values = evaluate(roots);
            for (std::size_t root = 0; root < roots.size(); ++root) known_[roots[root]] = std::move(values[root]);
            for (const NodeId id : subgraph[phase].transforms)
                known_[id] = transform(graph_[id], known_.at(graph_[id].operands[0]));
        }
    }
    for (std::size_t i = 0; i < points_.size(); ++i) {
        for (const auto& [id, field] : pass.stored)
            answers_.expect(plan_.work, offset(field, points_[i]), known_.at(id)[i]);
        for (const GraphResult& result : pass.results) expect(result, points_[i], known_.at(result.value)[i]);
    }
    launch(fft != nullptr ? fmt::format("a pass along {}", axis_name(fft->axis)) : "a pointwise pass", {});
}

// The pair that the lane of this one takes; see find_block() in kernels/fft/lane_block.cl.
std::size_t PassCheck::repeats(const AxisFft& fft, std::size_t pair) const {
    const auto exists = [&](std::size_t other) {
        return pair_origin(plan_.decomposition, site_.subdomain, fft.axis, other).has_value();
    };
    std::size_t first = pair - pair % fft.lanes;
    while (!exists(first)) ++first;
    return exists(pair) ? pair : first;
}

Interval PassCheck::mirrored(NodeId id, const GraphPass& pass, Index3 point) {
    const Decomposition& decomposition = plan_.decomposition;
    double sign = 1;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        if ((graph_[id].index >> axis & 1U) == 0) continue;
        const std::size_t count = decomposition.grid.points.at(axis),
                          mode = decomposition.mode_in_place(axis, point.at(axis));
        sign *= mode == 0 || 2 * mode == count ? 0 : 2 * mode < count ? -1 : 1;
        if (axis == 0 && decomposition.pairs_modes) {
            if (point[0] < (count - 1) / 2 * 2) point[0] ^= 1U;
        } else if (axis != 0 || decomposition.subdomains == 1) {
            point.at(axis) = (count - mode) % count;
        }
    }
    const std::size_t slot =
        pass.reflected.contains(id) ? pass.reflected.at(id) : pass.loaded.at(graph_[id].operands[0]).slot;
    return Interval::of(sign) * give(plan_.work, slot * field_size_ + place_of(decomposition, site_.subdomain, point));
}

HostRealTransform& PassCheck::real_transform(std::size_t axis, Basis basis) {
    return real_transforms_.try_emplace(basis, problem_.grid, axis, basis).first->second;
}

// The two lines of a pair round together, so they share one bound on the error.
PassCheck::Values PassCheck::transform(const Node& node, const Values& operand) {
    const OperatorCode code = OperatorCode::unpack(node.index);
    const std::size_t length = problem_.grid.points.at(code.axis);
    const bool is_forward = node.op == Op::forward;
    HostRealTransform& own = real_transform(code.axis, code.basis());
    const auto index = [&](std::size_t place, bool of_mode) {
        return of_mode ? plan_.decomposition.mode_in_place(code.axis, place)
                       : spatial_index(plan_.decomposition, code.axis, place);
    };
    const double steepest = std::pow(nyquist_wavenumber(problem_.grid, code.axis), code.order);
    Values result(operand.size());
    each_pair(points_, length, [&](std::size_t first, std::size_t lines) {
        double norm = 0;  // squares could underflow
        for (std::size_t i = first; i < first + lines * length; ++i)
            norm = std::hypot(norm, rounding_(operand[i]).width());
        const double radius =
            4 * steepest * norm / std::sqrt(is_forward ? static_cast<double>(length) : 1) + rounding_.absolute;
        for (std::size_t start = first; start < first + lines * length && std::isfinite(radius); start += length) {
            std::vector<double> line(length);
            for (std::size_t place = 0; place < length; ++place)
                line[index(place, !is_forward)] = operand[start + place].middle();
            if (is_forward) line = own.to_modes(line);
            if (!is_forward || code.order > 0) line = own.to_points(line, code.order);
            if (is_forward && code.order > 0)
                line = real_transform(code.axis, derived(code.basis(), code.order)).to_modes(line);
            for (std::size_t place = 0; place < length; ++place)
                result[start + place] = rounding_(Interval::around(line[index(place, is_forward)], radius));
        }
    });
    return result;
}

}  // namespace dapple

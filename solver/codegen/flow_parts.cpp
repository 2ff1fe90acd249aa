#include "solver/codegen/flow_parts.hpp"

#include <fmt/format.h>

#include "solver/plan/series_tables.hpp"

namespace dapple {

std::string mirror_value(const Graph& graph, const FlowPass& pass, NodeId mirror) {
    const auto reflection = pass.reflected.find(mirror);
    const std::uint32_t slot =
        reflection != pass.reflected.end() ? reflection->second : pass.loaded.at(graph[mirror].operands[0]).slot;
    return fmt::format("load_mirrored(work + {} * FIELD_SIZE, point, {})", slot, graph[mirror].index);
}

std::string transform_call(const Plan& plan, const FlowPass& pass, NodeId transform, std::size_t array,
                           std::string_view holder) {
    const SeriesPlace place = find_series(plan.graph, plan.cut, plan.routes[pass.route.value()], transform);
    return fmt::format("{{\nconst Series series = {{{}, {}, {}}};\n{}(a{}, {}, series, series_tables);\n}}\n",
                       place.mode_weights, place.point_factors, place.mirror_shift,
                       plan.graph[transform].op == Op::forward ? "to_modes" : "to_points", array, holder);
}

}  // namespace dapple

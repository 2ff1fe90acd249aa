#include "solver/codegen/graph_parts.hpp"

#include <fmt/format.h>

#include "solver/plan/passes/transform_tables.hpp"

namespace dapple {

std::string mirror_value(const Graph& graph, const GraphPass& pass, NodeId mirror) {
    const auto reflection = pass.reflected.find(mirror);
    const std::uint32_t slot =
        reflection != pass.reflected.end() ? reflection->second : pass.loaded.at(graph[mirror].operands[0]).slot;
    return fmt::format("load_mirrored(work + {} * FIELD_SIZE, point, {})", slot, graph[mirror].index);
}

std::string on_both_lines(const std::string& own, const std::string& partner) {
    return fmt::format(
        "{{\nconst Point point = HELD_POINT;\nconst size_t mode_place = MODE_PLACE(0);\n"
        "__global const real* u = state + place * SPECIES;\n{}}}\n"
        "if (HAS_PARTNER_STORAGE) {{\nconst Point point = partner_of(HELD_POINT);\n"
        "const size_t mode_place = MODE_PLACE(1);\n"
        "__global const real* u = state + (place + PARTNER_DISTANCE) * SPECIES;\n{}}}\n",
        own, partner);
}

std::string transform_call(const Plan& plan, const GraphPass& pass, NodeId transform, std::size_t array,
                           std::string_view holder) {
    const TransformPlace place =
        find_real_transform(plan.graph, plan.decomposition, plan.ffts[pass.fft.value()], transform);
    return fmt::format(
        "{{\nconst RealTransform real_transform = {{{}, {}, {}}};\n{}(a{}, {}, real_transform, "
        "transform_tables);\n}}\n",
        place.mode_weights, place.point_factors, place.mirror_shift,
        plan.graph[transform].op == Op::forward ? "to_modes" : "to_points", array, holder);
}

}  // namespace dapple

// A pointwise graph pass with many values, as of a family of species. Its statements become loops.
#include <fmt/format.h>

#include "solver/codegen/graph_parts.hpp"
#include "solver/codegen/like_formulas.hpp"
#include "solver/plan/device_profile.hpp"
#include "solver/plan/passes/subgraphs.hpp"

namespace dapple {
namespace {

FormulaCode::Overrides loads_of_line(const Graph& graph, const GraphPass& pass, char part) {
    FormulaCode::Overrides known;
    const auto phases = nodes_by_phase(graph, pass, pass.subgraphs[0]);
    for (const NodeId id : phases[0]) {
        if (pass.loaded.contains(id)) {
            known[id] = fmt::format("load_field(work + {} * FIELD_SIZE + place).{}", pass.loaded.at(id).slot, part);
        } else if (graph[id].op == Op::mirror) {
            known[id] = mirror_value(graph, pass, id);
        }
    }
    return known;
}

std::string store_result(const GraphPass& pass, const FormulaCode& code, const GraphResult& result, std::size_t root) {
    const std::string value = fmt::format("(real2)(values[{0}].x, has_partner(first) ? values[{0}].y : 0)", root);
    if (!result.is_species)
        return fmt::format("store_field(stored + {} * FIELD_SIZE + place, {});", code.slot(result.target), value);
    return fmt::format(
        "__global real* own = state + place * SPECIES + {0};\n"
        "const real change = {2} && is_inside(first) ? larger_change(0, *own, values[{3}].x) : 0;\n"
        "note_step_end(faults, {0}, closing_half(span.w), store_species(own, first, {1}), change, "
        "change_record(faults, {0}));",
        result.target, value, pass.is_stepping, root);
}

}  // namespace

bool is_wide(const GraphPass& pass) {
    return !pass.fft &&
           pass.subgraphs[0][0].stored.size() + pass.results.size() >= 2 * DeviceProfile::shortest_looped_sum;
}

std::string wide_graph_body(const Graph& graph, const GraphPass& pass, const FormulaCode& code) {
    const std::vector<NodeId> roots = phase_roots(graph, pass, pass.subgraphs[0], 0);
    std::vector<std::string> stores;
    stores.reserve(roots.size());
    for (const NodeId id : pass.subgraphs[0][0].stored)
        stores.push_back(fmt::format("store_field(work + {} * FIELD_SIZE + place, values[{}]);",
                                     pass.stored.at(id).slot, stores.size()));
    for (const GraphResult& result : pass.results) stores.push_back(store_result(pass, code, result, stores.size()));
    const std::string own_line =
        code.statements(roots, "values[{}] = (real2)({}, 0);", pass.is_stepping, loads_of_line(graph, pass, 'x'));
    const std::string partner_line =
        code.statements(roots, "values[{}].y = {};", pass.is_stepping, loads_of_line(graph, pass, 'y'));
    return fmt::format("const size_t place = HELD_PLACE;\nreal2 values[{}];\n{}{}", roots.size(),
                       on_both_lines(own_line, partner_line), looped_statements(stores));
}

}  // namespace dapple

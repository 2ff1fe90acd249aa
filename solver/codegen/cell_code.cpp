// The kernels that take the cells one by one: stencils and reductions.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <map>
#include "solver/codegen/formula_code.hpp"
#include "solver/codegen/programs.hpp"
#include "solver/codegen/source.hpp"
#include "solver/model/local/cells.hpp"
#include "solver/model/membranes/vertex_list.hpp"
#include "solver/plan/device_profile.hpp"

namespace dapple {
namespace {

std::string neighbour_value(const Problem& problem, const Graph& graph, const FormulaCode& formulas, NodeId id,
                            bool is_regular) {
    const Node& leaf = graph[graph[id].operands[0]];
    const NeighbourCode code = NeighbourCode::unpack(graph[id].index);
    const std::string offset = fmt::format("{}, {}", fmt::join(code.offset, ", "), is_regular);
    std::string point = fmt::format("neighbour(point, {})", offset),
                place = fmt::format("neighbour_place(point, place, {})", offset);
    if (const std::optional<std::size_t> link = link_of(problem.grid, code.offset)) {
        place = fmt::format("(place + (int){})", formulas.stored_value(problem.inputs.size() + *link, "place"));
        point = fmt::format("make_point({}, 0, 0)", place);
    }
    if (leaf.op == Op::input) return formulas.stored_value(leaf.index, place);
    if (leaf.op == Op::coordinate) {
        const char axis = axis_name(leaf.index);
        return code.goes_on ? fmt::format("coordinate_beyond(point.{}, {}, {}, context)", axis,
                                          code.offset.at(leaf.index), leaf.index)
                            : fmt::format("coordinate({}.{}, {}, context)", point, axis, leaf.index);
    }
    if (leaf.op != Op::species)
        return fmt::format("op_{}(context, {}u, {})", describe(leaf.op).name, leaf.index, point);
    return fmt::format("state[{}].of[{}]", place, leaf.index);
}

/// What kernels/common/results.cl needs.
void add_results(Source& source, const FormulaCode& code, const FormulaPass& pass,
                 const std::vector<GraphResult>& results) {
    std::vector<std::string> species, slots;
    for (const GraphResult& result : results) {
        species.push_back(result.is_species ? std::to_string(result.target) : "-1");
        slots.push_back(result.is_species ? "0" : code.slot(result.target));
    }
    source.define("RESULTS", results.size());
    source.define("RESULT_SPECIES", fmt::format("{}", fmt::join(species, ", ")));
    source.define("RESULT_SLOTS", fmt::format("{}", fmt::join(slots, ", ")));
    source.flag("IS_STEPPING", pass.is_stepping);
    source.include({"results"});
}

std::string kept_results(const Graph& graph, const StencilPass& pass) {
    std::string flags;
    for (std::size_t i = 0; i < pass.regular.size(); ++i) {
        const Node& value = graph[pass.regular[i]];
        const GraphResult& result = pass.results[i];
        flags +=
            value.op == (result.is_species ? Op::species : Op::input) && value.index == result.target ? "1, " : "0, ";
    }
    return flags + "0";
}

void add_cell_list(Source& source, const CellList& list) {
    for (std::size_t axis = 0; axis < 3; ++axis)
        source.define(fmt::format("MARGIN_{}", "XYZ"[axis]), list.margin.at(axis));
    source.include({"cell_list"});
}

// Most cells beside a membrane hold no vertex, and lack some compartment. So what is 0 wherever a stored field is, goes
// into a branch, and `known` gets its name.
std::string branches_by_location(const Graph& graph, const FormulaCode& code, const std::vector<NodeId>& roots,
                                 bool fuse, FormulaCode::Overrides& known) {
    constexpr std::size_t least_nodes = 40;
    const auto is_branch = [&](const Node& node) {
        return node.op == Op::choose && graph[node.operands[0]].op == Op::input && graph[node.operands[2]].is_zero() &&
               graph.walk({node.operands[1]}, &Node::is_field).size() >= least_nodes;
    };
    std::map<std::uint32_t, std::vector<NodeId>> choices;  // by field
    for (const NodeId id :
         graph.walk(roots, [&](const Node& node) { return node.op != Op::neighbour && !is_branch(node); })) {
        if (is_branch(graph[id])) choices[graph[graph[id].operands[0]].index].push_back(id);
    }
    std::string text;
    FormulaCode::Overrides taken;
    for (const auto& [field, ids] : choices) {
        const std::string array = fmt::format("taken{}", field);
        std::vector<NodeId> values;
        for (const NodeId id : ids) {
            taken[id] = fmt::format("{}[{}]", array, values.size());
            values.push_back(graph[id].operands[1]);
        }
        text +=
            fmt::format("    real {}[{}] = {{0}};\n    if ({} != 0) {{\n{}    }}\n", array, values.size(),
                        code.stored_value(field, "place"), code.statements(values, array + "[{}] = {};", fuse, known));
    }
    known.merge(taken);
    return text;
}

/// Sets `result`, in a function with CELL_ARGUMENTS.
std::string cell_statements(const Problem& problem, const Graph& graph, const FormulaCode& code,
                            const std::vector<NodeId>& roots, bool fuse, bool is_regular) {
    FormulaCode::Overrides known;
    for (const NodeId id : graph.walk(roots, [](const Node& node) { return node.op != Op::neighbour; })) {
        const Node& node = graph[id];
        if (node.op == Op::neighbour) known[id] = neighbour_value(problem, graph, code, id, is_regular);
        if (node.op == Op::species) known[id] = fmt::format("state[place].of[{}]", node.index);
        if (node.op == Op::input) known[id] = code.stored_value(node.index, "place");
    }
    const bool has_branches = problem.has_locations() && !problem.locations.box && !is_regular;
    const std::string branches = has_branches ? branches_by_location(graph, code, roots, fuse, known) : "";
    return branches + code.statements(roots, "result[{}] = {};", fuse, known);
}

}  // namespace

std::string listing_source(const Problem& problem, const Plan& plan) {
    Source source(problem, plan.decomposition, 0);
    add_cell_list(source, plan.cell_list.value());
    for (std::size_t axis = 0; axis < 3; ++axis)
        source.define(fmt::format("BRICK_{}", "XYZ"[axis]), CellList::brick.at(axis));
    source.include({"listing"});
    return source.take();
}

std::string pass_source(const Problem& problem, const Plan& plan, const StencilPass& pass) {
    const FormulaCode code(plan, pass);
    Source source(problem, plan.decomposition, pass.is_stepping ? plan.timed.formulas.size() : 0);
    source.define("RESULTS_KEPT", kept_results(plan.graph, pass));
    add_results(source, code, pass, pass.results);
    source.flag("HAS_REGULAR", !pass.regular.empty());
    source.flag("HAS_ONE_FORMULA", pass.has_one_formula());
    source.flag("USES_LIST", pass.uses_list);
    source.define("TILES_PER_LISTED", DeviceProfile::tiles_per_listed_group);
    if (pass.uses_list) add_cell_list(source, plan.cell_list.value());
    source.define("RUN", pass.run);
    source.define("ROWS", pass.rows);
    source.define("TILE_WIDTH", DeviceProfile::stencil_width);
    source.define("STENCIL_REACH", std::ranges::max(pass.reach));
    for (std::size_t axis = 0; axis < 3; ++axis)
        source.define(fmt::format("REACH_{}", "XYZ"[axis]), pass.reach.at(axis));
    source.include({"neighbours"});
    source.function("INLINE void anywhere(real* result, CELL_ARGUMENTS)",
                    cell_statements(problem, plan.graph, code, values_of(pass.results), pass.is_stepping, false));
    source.function("INLINE void regular(real* result, CELL_ARGUMENTS)",
                    cell_statements(problem, plan.graph, code, pass.regular, pass.is_stepping, true));
    source.include({"stencil_pass"});
    return source.take();
}

std::string pass_source(const Problem& problem, const Plan& plan, const ReductionPass& pass) {
    const FormulaCode code(plan, pass);
    Source source(problem, plan.decomposition, pass.is_stepping ? plan.timed.formulas.size() : 0);
    source.define("RESULTS_KEPT", 0);
    add_results(source, code, pass, pass.results);
    std::vector<NodeId> roots = values_of(pass.results), scalars;
    FormulaCode::Overrides reduced;
    std::string takes_greatest, stores;
    for (const NodeId id : pass.reductions) {
        reduced[id] = fmt::format("reduced[{}].x", roots.size() - pass.results.size());
        roots.push_back(plan.graph[id].operands[0]);
        takes_greatest += plan.graph[id].op == Op::greatest ? "1, " : "0, ";
    }
    for (const ScalarResult& result : pass.scalars) {
        stores += fmt::format("totals[{}] = scalar{};\n", result.target, scalars.size());
        scalars.push_back(result.value);
    }
    source.define("REDUCTIONS", pass.reductions.size());
    source.define("TAKES_GREATEST", takes_greatest);
    source.define("SHARES", pass.shares);
    source.define("REDUCING_ITEMS", pass.group_size);
    source.function("INLINE void compute(real* result, CELL_ARGUMENTS)",
                    cell_statements(problem, plan.graph, code, roots, true, false));
    source.function(
        "INLINE void set_scalars(const real2* reduced, __global real* totals, KernelContext context, real8 numbers)",
        code.statements(scalars, "const real scalar{} = {};", false, reduced) + stores);
    source.include({"units", "reduction_pass"});
    return source.take();
}

}  // namespace dapple

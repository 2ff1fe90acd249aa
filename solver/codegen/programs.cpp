#include "solver/codegen/programs.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "kernels/embedded.hpp"
#include "solver/codegen/formula_code.hpp"
#include "solver/codegen/multigrid_code.hpp"
#include "solver/codegen/source.hpp"
#include "solver/model/accuracy.hpp"
#include "solver/plan/bindings.hpp"
#include "solver/plan/device_profile.hpp"
#include "solver/plan/passes/observation.hpp"
#include "solver/support/parallel.hpp"

namespace dapple {
namespace {

/// The stages are unrolled where the points are, or run in vector lanes.
void add_reaction(Source& source, const Problem& problem, const Plan& plan, bool unrolls) {
    const FormulaCode code(plan.graph, plan.constants, plan.timed);
    std::vector<NodeId> rates = plan.reaction.rates;
    std::ranges::copy(plan.reaction.gate_slopes, std::back_inserter(rates));
    for (const auto& [name, roots] : {std::pair("rates", rates), {"jacobian", plan.reaction.jacobian}}) {
        source.function(
            fmt::format("INLINE void {}(real* result, const real* u, Point point, KernelContext context)", name),
            code.statements(roots, "result[{}] = {};", true));
    }
    for (const auto& [name, roots] :
         {std::pair("add_noise", plan.reaction.with_noise), {"cut_off", plan.reaction.cut_off}}) {
        source.function(fmt::format("INLINE void {}(real* u, Point point, KernelContext context)", name),
                        code.statements(roots, "u[{}] = {};", true));
    }
    source.define("SUBSTEPS", problem.numerics.substeps);
    std::string gates;
    for (const Species& species : problem.own_species()) gates += species.is_gate ? "1, " : "0, ";
    source.define("GATES", gates);
    source.define("OVER_STAGES", unrolls ? "UNROLL" : "KEEP_LOOP");
    source.define("OVER_ROWS",
                  problem.own_species().size() <= DeviceProfile::most_unrolled_rows ? "UNROLL" : "KEEP_LOOP");
    source.flag("IS_MIDPOINT", problem.numerics.reaction_method == ReactionMethod::midpoint);
    if (problem.numerics.reaction_method == ReactionMethod::stiff) source.include({"midpoint"});
    source.include({plan.reaction.gate_slopes.empty()
                        ? reaction_names[static_cast<std::size_t>(problem.numerics.reaction_method)]
                        : "rush_larsen",
                    "react"});
}

void add_propagator(Source& source, const AxisDiffusion& diffusion) {
    source.define("PROPAGATOR_WIDTH", diffusion.propagator_width);
    source.define("TIMED_ROW", diffusion.timed_row / diffusion.propagator_width);
    source.define("DIFFUSING_COUNT", diffusion.species.size());
    source.define("DIFFUSING_SPECIES", fmt::format("{}", fmt::join(diffusion.species, ", ")));
    source.include({"propagator"});
}

void add_comparison(Source& source, const Problem& problem, const Plan& plan) {
    const StateCopies& copies = plan.copies;
    source.define("COMPARING_ITEMS", copies.group_size);
    source.define("ESTIMATE_FIELD", copies.estimates.value_or(0));
    source.include({"copies"});
    if (problem.step_control == StepControl::none) return;
    const FormulaCode code(plan.graph, copies.constants);
    FormulaCode::Overrides vector;
    for (std::size_t s = 0; s < copies.vector.size(); ++s) vector[copies.vector[s]] = fmt::format("vector[{}]", s);
    for (const auto& [name, roots] : {std::pair("reaction_rates", copies.rates),
                                      {"exact_slopes", copies.exact_slopes},
                                      {"tangents", copies.tangents}}) {
        source.function(
            fmt::format(
                "INLINE void {}(real* result, const real* u, const real* vector, Point point, KernelContext context)",
                name),
            code.statements(roots, "result[{}] = {};", false, vector));
    }
    source.define("SPLITS_REACTION", problem.numerics.splits_reaction ? 1 : 0);
    source.define("ERROR_POWER", accuracy_of(problem).power);
    source.flag("UNROLLS_OWN", problem.own_species().size() <= DeviceProfile::most_unrolled_species);
    source.include({"stiffness"});
}

/// How many of the first fields are stored one after another, as the derivatives of a family are.
std::size_t stored_in_a_row(const Graph& graph, std::span<const NodeId> fields) {
    std::size_t count = 0;
    while (count < fields.size() && graph[fields[count]].op == Op::input &&
           graph[fields[count]].index == graph[fields[0]].index + count)
        ++count;
    return count;
}

}  // namespace

std::string observation_source(const Problem& problem, const Plan& plan) {
    const Observation& observation = plan.observation;
    const FormulaCode code(plan.graph, observation.constants);
    std::string body;
    for (std::size_t field = problem.species.size(); field < observation.fields.size();) {
        const std::size_t count = stored_in_a_row(plan.graph, std::span(observation.fields).subspan(field));
        if (count >= DeviceProfile::shortest_looped_sum) {
            body += fmt::format(
                "if (field - {0}u < {1}u) return context.stored[(field - {0}u + {2}u) * FIELD_SIZE + "
                "place_of(point)];\n",
                field, count, plan.graph[observation.fields[field]].index);
            field += count;
        } else {
            body += fmt::format("if (field == {}) {{\n{}}}\n", field,
                                code.statements({observation.fields[field]}, "return {1};", false));
            ++field;
        }
    }
    Source source(problem, plan.decomposition, 0);
    source.function("INLINE real observed(uint field, __global const real* u, Point point, KernelContext context)",
                    body + "return u[field];\n");
    source.define("REDUCTION_GROUP", reduction_group);
    source.define("REDUCTION_SHARES", observation.reduction_shares);
    source.define("REDUCE_MINIMUM", static_cast<int>(ReductionKind::minimum));
    source.define("REDUCE_MAXIMUM", static_cast<int>(ReductionKind::maximum));
    source.define("REDUCE_INTERPOLATE", static_cast<int>(ReductionKind::interpolate));
    source.include({"transfer", "units", "reduce"});
    if (has_marks(problem, plan.graph, observation)) source.include({"marks", "regions"});
    add_comparison(source, problem, plan);
    return source.take();
}

std::string spectrum_source(const Problem& problem, bool has_double, std::size_t axis, std::size_t items) {
    const Decomposition whole{problem.grid};
    Source source(problem, whole, 0);
    source.flag("HAS_DOUBLE", has_double);
    source.define("SHELL_AXIS", axis);
    source.define("SHELL_ITEMS", items);
    source.include({"spectrum"});
    return source.take();
}

std::string pass_preamble(const Plan& plan, PassId pass, bool is_batched) {
    std::string arguments, opening;
    std::size_t pooled = 0;
    for (const auto& [type, name, id] : bindings_of(plan, pass)) {
        if (!id) {
            opening += fmt::format(" __global {} {} = 0;", type, name);
            continue;
        }
        const Buffer& buffer = plan.buffers[*id];
        if (buffer.is_pooled) {
            opening += fmt::format(" __global {0} {1} = (__global {0})(pool + offsets.s{2});", type, name, pooled++);
        } else {
            arguments += fmt::format(", __global {} {}", type, name);
        }
        const BatchStrides strides = batch_strides(plan, *id);
        if (is_batched) opening += fmt::format(" TO_MEMBER({}, {}UL, {}UL);", name, strides.slot, strides.set);
    }
    if (const FormulaPass* formulas = formulas_in(plan.passes[pass]); formulas != nullptr && formulas->takes_arguments)
        arguments += ", int8 shifts, real8 numbers";
    if (is_batched) {
        arguments += ", __global const BatchMember* members";
        opening.insert(0, " TAKE_MEMBER;");
    }
    return fmt::format("#define PASS_BUFFERS {}\n#define PASS_POINTERS {}\n", arguments, opening);
}

std::string message_source(const Problem& problem, const Plan& plan) {
    Source source(problem, plan.decomposition, 0);
    source.include({"messages"});
    if (plan.decomposition.compressed_planes > 0) {
        source.define("COMPRESSED_PLANES", plan.decomposition.compressed_planes);
        source.include({"low_rank_halo"});
    }
    return source.take();
}

std::string pass_source(const Problem& problem, const Plan& plan, const LinePass& pass) {
    Source source(problem, pass.diffusion.lines, plan.timed.formulas.size());
    if (pass.reacts) add_reaction(source, problem, plan, pass.lanes > 1 || pass.unrolled_points > 1);
    source.add_line_pairs(pass.diffusion.axis, pass.tuning, pass.lanes, pass.shape.length);
    add_propagator(source, pass.diffusion);
    source.flag("REACTS", pass.reacts);
    source.define("HELD_SPECIES", pass.holds_all_species ? "SPECIES" : "DIFFUSING_COUNT");
    source.define("OVER_SPECIES", pass.species_loop == SpeciesLoop::indexed ? "KEEP_LOOP" : "UNROLL");
    source.flag("ROTATES", pass.species_loop == SpeciesLoop::rotated);
    const std::string in_parts = fmt::format("_Pragma(\"unroll {}\")", pass.unrolled_points);
    source.define("OVER_POINTS", pass.unrolled_points == pass.shape.held_points() ? "UNROLL" : in_parts);
    if (pass.lanes == 1) {
        source.add_line_transform(pass.shape);
        source.include({"line_pass"});
    } else {
        source.define("GROUP_PAIRS", pass.item_pairs());
        source.flag("ADDS_TO_LINES", true);
        source.add_stages(pass.shape, "lane_stage");
        source.include({"lane_block", "lane_pass"});
    }
    return source.take();
}

std::string pass_source(const Problem& problem, const Plan& /*plan*/, const LibraryDiffusionPass& pass) {
    Source source(problem, pass.diffusion.lines, 0);
    source.add_line_pairs(pass.diffusion.axis);
    add_propagator(source, pass.diffusion);
    source.define("CHUNK_PAIRS", pass.chunks.pairs);
    source.include({"library_pass"});
    return source.take();
}

std::string pass_source(const Problem& problem, const Plan& plan, const ReactionPass& pass) {
    Source source(problem, plan.decomposition, plan.timed.formulas.size());
    add_reaction(source, problem, plan, false);
    source.define("STAGED_SPECIES", pass.staged_species);
    source.add_tuning(pass.tuning);
    source.include({"reaction_pass"});
    return source.take();
}

std::string pass_source(const Problem& problem, const Plan& plan, const LibraryTransformPass& pass) {
    const AxisFft& fft = plan.ffts[pass.fft];
    Source source(problem, plan.decomposition, 0);
    source.add_line_pairs(fft.axis, pass.tuning);
    source.define("CHUNK_PAIRS", fft.chunks.pairs);
    source.include({"real_transform", "library_transform"});
    return source.take();
}

std::string weight_source(Precision precision, std::size_t block) {
    return fmt::format("#define BLOCK {}\n#define MOST_WEIGHTS {}\n#define Result {}\n{}", block,
                       DeviceProfile::most_device_weights, precision == Precision::float32 ? "float" : "double",
                       kernel_file("weights"));
}

std::vector<std::string> kernel_sources(const Problem& problem, const Plan& plan, bool is_batched) {
    std::vector<std::string> sources(plan.passes.size());
    const std::set<PassId> stepping = stepping_passes(plan);
    constexpr std::size_t passes_per_thread = 6;
    parallel_for(sources.size(), passes_per_thread, [&](PassId pass, PassId end) {
        for (; pass < end; ++pass) {
            if (is_batched && !stepping.contains(pass)) continue;
            const auto of_kind = [&](const auto& kind) { return pass_source(problem, plan, kind); };
            sources[pass] = pass_preamble(plan, pass, is_batched) + std::visit(of_kind, plan.passes[pass]);
        }
    });
    sources.push_back(observation_source(problem, plan));
    if (plan.cell_list) sources.push_back(listing_source(problem, plan));
    if (plan.multigrid) {
        sources.push_back(aggregation_source(problem.precision, *plan.multigrid));
        sources.push_back(multigrid_source(problem.precision, *plan.multigrid));
    }
    std::set<std::size_t> blocks;
    for (const ModeTables& tables : plan.mode_tables) {
        if (tables.is_computed_on_device && blocks.insert(tables.block_size()).second)
            sources.push_back(weight_source(problem.precision, tables.block_size()));
    }
    return sources;
}

}  // namespace dapple

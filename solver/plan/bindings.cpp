#include "solver/plan/bindings.hpp"

#include <algorithm>

namespace dapple {

std::vector<Binding> bindings_of(const Plan& plan, PassId pass) {
    const Footprint& footprint = plan.footprints[pass];
    const auto if_used = [&](BufferId buffer) {
        const auto is_in = [&](FieldId field) { return field.buffer == buffer; };
        const bool is_used =
            std::ranges::any_of(footprint.read, is_in) || std::ranges::any_of(footprint.overwritten, is_in);
        return is_used ? std::optional(buffer) : std::nullopt;
    };
    const auto* line = std::get_if<LinePass>(&plan.passes[pass]);
    const auto* operators = std::get_if<GraphPass>(&plan.passes[pass]);
    const FormulaPass* formulas = formulas_in(plan.passes[pass]);
    if (line == nullptr && formulas == nullptr && !std::holds_alternative<ReactionPass>(plan.passes[pass])) return {};

    std::vector<Binding> bindings{
        {"real*", "state", if_used(plan.state)},
        {"real*", "stored", if_used(plan.stored)},
        {"const real*", "constants", (formulas != nullptr ? formulas->constants : plan.constants).buffer},
        {"const real*", "timed", plan.timed.buffer},
        {"int*", "faults", plan.faults}};
    if (line != nullptr) {
        bindings.push_back({"const Propagator*", "propagators", line->diffusion.propagators});
        bindings.push_back({"const real2*", "twiddles", line->twiddles});
    }
    if (formulas == nullptr) return bindings;
    bindings.push_back({"real*", "totals", footprint.uses_scalars ? std::optional(plan.scalars) : std::nullopt});
    if (std::holds_alternative<ReductionPass>(plan.passes[pass]))
        bindings.push_back({"real2*", "partials", plan.partials});
    if (const auto* stencil = std::get_if<StencilPass>(&plan.passes[pass]); stencil != nullptr && stencil->uses_list)
        bindings.push_back({"const uint*", "list", plan.cell_list.value().buffer});
    if (operators == nullptr) return bindings;
    bindings.push_back({"real*", "work", if_used(plan.work)});
    if (footprint.reads_tables)
        bindings.push_back({"const real* TABLE_QUALIFIER", "mode_tables", plan.mode_table_buffer});
    if (operators->fft) {
        bindings.push_back({"const real2*", "twiddles", plan.ffts[*operators->fft].twiddles});
        bindings.push_back({"const real2*", "transform_tables", plan.ffts[*operators->fft].transform_tables});
    }
    return bindings;
}

std::size_t pool_bytes(const Plan& plan) {
    std::size_t bytes = 0;
    for (const Buffer& buffer : plan.buffers) {
        if (buffer.is_pooled) bytes += buffer.room() * (buffer.is_per_step_size ? plan.coefficient_sets : 1);
    }
    return bytes;
}

BatchStrides batch_strides(const Plan& plan, BufferId id) {
    const Buffer& buffer = plan.buffers[id];
    const std::size_t room = Buffer{.purpose = "", .bytes = buffer.bytes, .is_pooled = true}.room();
    const std::size_t set = buffer.is_per_step_size ? room : 0;
    return {buffer.is_pooled ? pool_bytes(plan) : room + (plan.coefficient_sets - 1) * set, set};
}

std::set<PassId> stepping_passes(const Plan& plan) {
    std::set<PassId> passes;
    for (const std::vector<Launch>& launches : plan.cycle) {
        for (const Launch& launch : launches) passes.insert(launch.pass);
    }
    if (!plan.stages) return passes;
    for (const ProgramId id : {plan.stages->first, plan.stages->inner, plan.stages->last})
        passes.insert(plan.programs[id].passes.begin(), plan.programs[id].passes.end());
    return passes;
}

}  // namespace dapple

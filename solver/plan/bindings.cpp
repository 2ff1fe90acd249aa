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
    if (line == nullptr && operators == nullptr && !std::holds_alternative<ReactionPass>(plan.passes[pass])) return {};

    std::vector<Binding> bindings{
        {"real*", "state", if_used(plan.state)},
        {"real*", "stored", if_used(plan.stored)},
        {"const real*", "constants", (operators != nullptr ? operators->constants : plan.constants).buffer},
        {"const real*", "timed", plan.timed.buffer},
        {"int*", "faults", plan.faults}};
    if (line != nullptr) {
        bindings.push_back({"const Propagator*", "propagators", line->diffusion.propagators});
        bindings.push_back({"const real2*", "twiddles", line->twiddles});
    }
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

std::size_t member_stride(const Buffer& buffer) {
    constexpr std::size_t alignment = 256;
    return divide_up(buffer.bytes, alignment) * alignment;
}

std::set<PassId> stepping_passes(const Plan& plan) {
    std::set<PassId> passes;
    for (const std::vector<Launch>& launches : plan.cycle) {
        for (const Launch& launch : launches) passes.insert(launch.pass);
    }
    return passes;
}

}  // namespace dapple

#include "solver/plan/passes/footprints.hpp"

#include <algorithm>

#include "solver/model/local/cells.hpp"
#include "solver/plan/bindings.hpp"
#include "solver/plan/device_profile.hpp"
#include "solver/plan/passes/mode_tables.hpp"
#include "solver/plan/passes/sizes.hpp"
#include "solver/plan/passes/subgraphs.hpp"

namespace dapple {
namespace {

class FootprintFinder {
public:
    explicit FootprintFinder(Planning& planning)
        : plan_(planning.plan),
          field_bytes_(field_size(plan_.decomposition) * planning.real_size()),
          first_free_slot_(static_cast<std::uint32_t>(divide_up(plan_.buffers[plan_.work].bytes, field_bytes_))) {
        if (planning.problem.shape) kind_field_ = GeometryFields(planning.problem).kind();
    }

    Footprint operator()(const LinePass& pass) const { return of_diffusion(pass.diffusion, pass.reacts); }
    Footprint operator()(const LibraryDiffusionPass& pass) const { return of_diffusion(pass.diffusion, false); }

    Footprint operator()(const ReactionPass& /*pass*/) const {
        Footprint footprint{in_place_, {}, {}};
        add_reaction(footprint);
        if (kind_field_) footprint.read.insert({plan_.stored, *kind_field_});
        return footprint;
    }

    Footprint operator()(const StencilPass& pass) const {
        Footprint footprint = of_formulas(pass.regular, pass.results);
        const std::size_t axis = plan_.decomposition.halo_axis;
        for (const NodeId id : plan_.graph.walk(values_of(pass.results))) {
            const Node& node = plan_.graph[id];
            if (axis == 0 || node.op != Op::neighbour || NeighbourCode::unpack(node.index).offset.at(axis) == 0)
                continue;
            Footprint beside;
            add_leaf(beside, plan_.graph[node.operands[0]]);
            footprint.read_in_halos.merge(beside.read);
        }
        return footprint;
    }

    // Both halves are one program, so they take the same buffers.
    Footprint operator()(const ReductionPass& pass) const {
        Footprint footprint = of_formulas(pass.reductions, pass.results);
        footprint.uses_scalars = true;
        return footprint;
    }

    Footprint operator()(const LibraryTransformPass& pass) const {
        const std::size_t axis = plan_.ffts[pass.fft].axis;
        return {{{{plan_.work, pass.from}}, {{plan_.work, pass.to}}}, layout_for(axis), axis};
    }

    Footprint operator()(GraphPass& pass) const {
        Footprint footprint;
        std::vector<NodeId> mirrors;
        for (const Subgraph& subgraph : pass.subgraphs) {
            const Footprint own = of_subgraph(pass, subgraph, mirrors);
            footprint.read.insert(own.read.begin(), own.read.end());
            footprint.reads_tables = footprint.reads_tables || own.reads_tables;
            footprint.uses_scalars = footprint.uses_scalars || own.uses_scalars;
            footprint.subgraphs.push_back(own);
        }
        for (const auto& entry : pass.loaded) footprint.read.insert({plan_.work, entry.second.slot});
        for (const auto& entry : pass.stored) footprint.overwritten.insert({plan_.work, entry.second.slot});
        add_results(footprint, pass.results);
        // Transforms end along y, so that is where modes are. All passes of an FFT plan share a layout.
        const bool has_modes = footprint.reads_tables || !mirrors.empty();
        footprint.layout = layout_for(pass.fft ? plan_.ffts[*pass.fft].axis : has_modes ? 1 : 0);
        if (pass.fft && mirrors.empty()) footprint.axis = plan_.ffts[*pass.fft].axis;
        // Along x the subgraphs share the state in the cache.
        if (footprint.axis.value_or(0) == 0 || pass.subgraphs.size() == 1) footprint.subgraphs.clear();
        for (const NodeId id : mirrors) add_reflection(pass, id);
        return footprint;
    }

private:
    [[nodiscard]] SlabLayout layout_for(std::size_t axis) const {
        return axis == 1 && plan_.decomposition.transposes() ? SlabLayout::y_lines : SlabLayout::x_lines;
    }

    void add_leaf(Footprint& footprint, const Node& node) const {
        if (node.op == Op::species) footprint.read.insert({plan_.state});
        if (node.op == Op::input) footprint.read.insert({plan_.stored, node.index});
        if (node.op == Op::table) footprint.reads_tables = true;
        if (node.op == Op::scalar) footprint.uses_scalars = true;
    }

    void add_results(Footprint& footprint, const std::vector<GraphResult>& results) const {
        for (const GraphResult& result : results) {
            if (result.is_species) footprint.read.insert({plan_.state}), footprint.sets_species = true;
            if (!result.is_species) footprint.overwritten.insert({plan_.stored, result.target});
        }
    }

    /// Of a pass that takes the cells inside the shape one by one.
    [[nodiscard]] Footprint of_formulas(std::vector<NodeId> roots, const std::vector<GraphResult>& results) const {
        Footprint footprint{{}, SlabLayout::x_lines, {}};
        std::ranges::copy(values_of(results), std::back_inserter(roots));
        for (const NodeId id : plan_.graph.walk(roots)) add_leaf(footprint, plan_.graph[id]);
        if (kind_field_) footprint.read.insert({plan_.stored, *kind_field_});
        add_results(footprint, results);
        return footprint;
    }

    Footprint of_subgraph(const GraphPass& pass, const Subgraph& subgraph, std::vector<NodeId>& mirrors) const {
        Footprint footprint;
        for (const std::vector<NodeId>& nodes : nodes_by_phase(plan_.graph, pass, subgraph)) {
            for (const NodeId id : nodes) {
                if (pass.loaded.contains(id)) {
                    footprint.read.insert({plan_.work, pass.loaded.at(id).slot});
                    continue;
                }
                add_leaf(footprint, plan_.graph[id]);
                if (plan_.graph[id].op == Op::mirror) mirrors.push_back(id);
            }
        }
        for (const Phase& phase : subgraph) {
            for (const NodeId id : phase.stored) footprint.overwritten.insert({plan_.work, pass.stored.at(id).slot});
        }
        return footprint;
    }

    void add_reaction(Footprint& footprint) const {
        for (const auto* roots : {&plan_.reaction.rates, &plan_.reaction.with_noise, &plan_.reaction.cut_off}) {
            for (const NodeId id : plan_.graph.walk(*roots)) add_leaf(footprint, plan_.graph[id]);
        }
    }

    [[nodiscard]] Footprint of_diffusion(const AxisDiffusion& diffusion, bool reacts) const {
        Footprint footprint{in_place_, {}, diffusion.axis};
        if (diffusion.axis < 2) footprint.layout = layout_for(diffusion.axis);
        if (reacts) add_reaction(footprint);
        return footprint;
    }

    void add_reflection(GraphPass& pass, NodeId mirror) const {
        if (plan_.decomposition.subdomains == 1 || plan_.decomposition.pairs_modes ||
            (plan_.graph[mirror].index & 1U) == 0)
            return;
        pass.reflected.try_emplace(mirror, first_free_slot_ + static_cast<std::uint32_t>(pass.reflected.size()));
        plan_.grow_buffer(plan_.work, (first_free_slot_ + pass.reflected.size()) * field_bytes_);
    }

    Plan& plan_;
    FieldUses in_place_{{{plan_.state}}, {}};
    std::size_t field_bytes_;
    std::uint32_t first_free_slot_;
    std::optional<std::size_t> kind_field_;
};

void plan_message_buffers(Planning& planning) {
    Plan& plan = planning.plan;
    const std::size_t state_bytes = plan.buffers[plan.state].bytes;
    std::size_t bytes =
        std::min({std::max(state_bytes / DeviceProfile::message_share, DeviceProfile::least_message_bytes), state_bytes,
                  planning.options.staging_bytes / DeviceProfile::staging_share});
    // A direct link would carry so little in less time than the host needs to start it.
    if (planning.limits.imports_cuda_memory && planning.options.has_spare_memory)
        bytes = std::min(state_bytes, planning.options.staging_bytes / 2);
    plan.message_buffers.least_band_bytes = planning.options.staging_bytes;
    plan.message_buffers.values =
        std::max(divide_up(bytes, planning.real_size()), plan.decomposition.compressed_planes);
    if (plan.decomposition.compressed_planes > 0) {
        const std::size_t weights = planning.problem.species.size() * (plan.decomposition.reach - 1) *
                                    (plan.decomposition.compressed_planes - 1);
        plan.message_buffers.halo_basis = plan.add_coefficient_buffer(weights * planning.real_size());
    }
    for (auto* boxes : {&plan.message_buffers.out, &plan.message_buffers.in}) {
        for (BufferId& box : *boxes)
            box = plan.add_subdomain_buffer("staging", plan.message_buffers.values * planning.real_size());
    }
}

}  // namespace

void plan_footprints(Planning& planning) {
    Plan& plan = planning.plan;
    const FootprintFinder finder(planning);
    for (Pass& pass : plan.passes) plan.footprints.push_back(std::visit(finder, pass));
    if (std::ranges::any_of(plan.footprints, &Footprint::reads_tables)) {
        plan.grow_buffer(
            plan.mode_table_buffer,
            mode_table_count(plan) * volume(table_box(plan.decomposition, 0).extent) * planning.real_size());
    }
    for (PassId pass = 0; pass < plan.passes.size(); ++pass) {
        for (const Binding& binding : bindings_of(plan, pass)) {
            if (binding.buffer)
                plan.buffers[*binding.buffer].is_pooled = !plan.buffers[*binding.buffer].is_per_subdomain;
        }
    }
    if (plan.decomposition.subdomains > 1) plan_message_buffers(planning);
}

}  // namespace dapple

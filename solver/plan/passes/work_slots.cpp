#include "solver/plan/passes/work_slots.hpp"

#include <algorithm>

#include "solver/plan/passes/sizes.hpp"
#include "solver/plan/passes/subgraphs.hpp"

namespace dapple {
namespace {

struct Reader {
    std::size_t pass = 0, subgraph = 0, phase = 0;
    std::optional<std::size_t> fft;  ///< None where the reader is not the work-item that holds the point.
};

class SlotAssigner {
public:
    SlotAssigner(Planning& planning, std::vector<Pass>& passes)
        : planning_(planning), graph_(planning.plan.graph), passes_(passes) {}

    void assign() {
        for (std::size_t number = 0; number < passes_.size(); ++number) find_readers(number);
        for (std::size_t number = 0; number < passes_.size(); ++number) {
            if (auto* library = std::get_if<LibraryTransformPass>(&passes_[number])) {
                library->from = fields_.at(graph_[library->transform].operands[0]).slot;
                library->to = (fields_[library->transform] = {take_slot(), false}).slot;
            } else {
                assign_in(std::get<GraphPass>(passes_[number]), number);
            }
            std::erase_if(fields_, [&](const auto& entry) {
                if (readers_.at(entry.first).back().pass > number) return false;
                free_slots_.push_back(entry.second.slot);
                return true;
            });
        }
    }

private:
    void find_readers(std::size_t number) {
        if (const auto* library = std::get_if<LibraryTransformPass>(&passes_[number])) {
            readers_[graph_[library->transform].operands[0]].push_back({number, 0, 0, {}});
            return;
        }
        const auto& pass = std::get<GraphPass>(passes_[number]);
        for (std::size_t subgraph = 0; subgraph < pass.subgraphs.size(); ++subgraph) {
            const auto phases = nodes_by_phase(graph_, pass, pass.subgraphs[subgraph]);
            for (std::size_t phase = 0; phase < phases.size(); ++phase) {
                for (const NodeId id : phases[phase]) {
                    if (pass.loaded.contains(id)) {
                        readers_[id].push_back({number, subgraph, phase, pass.fft});
                    } else if (graph_[id].op == Op::mirror && pass.loaded.contains(graph_[id].operands[0])) {
                        readers_[graph_[id].operands[0]].push_back({number, subgraph, phase, {}});
                    }
                }
            }
        }
    }

    void assign_in(GraphPass& pass, std::size_t number) {
        for (auto& [id, field] : pass.loaded) field = fields_.at(id);
        const bool holds_mirrors = pass.fft && planning_.plan.ffts[*pass.fft].holds_mirrors();
        for (std::size_t subgraph = 0; subgraph < pass.subgraphs.size(); ++subgraph) {
            const std::set<NodeId> in_modes =
                holds_mirrors ? values_in_modes(graph_, pass, pass.subgraphs[subgraph]) : std::set<NodeId>{};
            for (std::size_t phase = 0; phase < pass.subgraphs[subgraph].size(); ++phase) {
                for (const NodeId id : pass.subgraphs[subgraph][phase].stored) {
                    const std::vector<Reader>& readers = readers_.at(id);
                    const bool is_by_line =
                        pass.fft && planning_.problem.grid.dimensions > 1 &&
                        std::all_of(readers.begin(), readers.end(), [&](const Reader& r) { return r.fft == pass.fft; });
                    const std::optional<std::uint32_t> slot =
                        overwrite(pass, {number, subgraph, phase, pass.fft}, is_by_line,
                                  [&](NodeId old) { return in_modes.contains(old) == in_modes.contains(id); });
                    pass.stored[id] = fields_[id] = {slot ? *slot : take_slot(), is_by_line};
                }
            }
        }
    }

    /// The slot of a field in the same layout, which only this work-item has still had to read. If the two are held in
    /// different orders, another work-item reads it, and the barriers of a transform must come between.
    std::optional<std::uint32_t> overwrite(const GraphPass& pass, const Reader& writer, bool is_by_line,
                                           const std::function<bool(NodeId)>& is_held_alike) {
        const std::span<const Phase> phases(pass.subgraphs[writer.subgraph].data(), writer.phase);
        for (const auto& [id, field] : pass.loaded) {
            const auto is_past = [&, is_alike = is_held_alike(id)](const Reader& r) {
                if (r.pass < writer.pass) return true;
                if (r.pass > writer.pass || r.subgraph != writer.subgraph || r.phase > writer.phase || !r.fft)
                    return false;
                return is_alike || std::ranges::any_of(phases.subspan(r.phase), [](const Phase& between) {
                           return !between.transforms.empty();
                       });
            };
            if (field.is_by_line == is_by_line && std::ranges::all_of(readers_.at(id), is_past) &&
                fields_.erase(id) > 0)
                return field.slot;
        }
        return std::nullopt;
    }

    /// The slot that was freed last is the likeliest to be in cache.
    std::uint32_t take_slot() {
        if (free_slots_.empty()) {
            planning_.plan.grow_buffer(
                planning_.plan.work,
                (slot_count_ + 1) * field_size(planning_.plan.decomposition) * planning_.real_size());
            return slot_count_++;
        }
        const std::uint32_t slot = free_slots_.back();
        free_slots_.pop_back();
        return slot;
    }

    Planning& planning_;
    const Graph& graph_;
    std::vector<Pass>& passes_;
    std::unordered_map<NodeId, std::vector<Reader>> readers_;
    std::vector<std::uint32_t> free_slots_;
    std::map<NodeId, WorkField> fields_;  ///< Those that hold their slot now.
    std::uint32_t slot_count_ = 0;
};

}  // namespace

void assign_work_slots(Planning& planning, std::vector<Pass>& passes) { SlotAssigner(planning, passes).assign(); }

}  // namespace dapple

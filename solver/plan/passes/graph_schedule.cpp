#include "solver/plan/passes/graph_schedule.hpp"

#include <algorithm>
#include <set>

#include "solver/plan/passes/sizes.hpp"
#include "solver/plan/passes/subgraphs.hpp"
#include "solver/plan/passes/transform_tables.hpp"
#include "solver/plan/passes/tuning.hpp"
#include "solver/plan/passes/work_slots.hpp"

namespace dapple {
namespace {

bool is_transform(const Node& node) { return node.op == Op::forward || node.op == Op::inverse; }
std::size_t axis_of(const Node& transform) { return OperatorCode::unpack(transform.index).axis; }

/// Each pass takes the axis of the first transform that is left, and then does all that it can. What depends on no
/// transform is never stored, but computed again wherever it is needed.
class Scheduler {
public:
    Scheduler(Planning& planning, const std::vector<GraphResult>& results)
        : planning_(planning),
          graph_(planning.plan.graph),
          results_(results),
          nodes_(graph_.walk(values_of(results), [](const Node& node) { return node.is_field; })) {}

    std::vector<PassId> schedule(const FormulaPass& common) {
        if (results_.empty()) return {};
        choose_ffts();
        find_pending();
        while (!pending_.empty()) add_passes();
        if (passes_.empty() || !std::holds_alternative<GraphPass>(passes_.back())) add_kernel_pass(std::nullopt);
        // Results come last, when nothing reads the old state any more.
        auto& last = std::get<GraphPass>(passes_.back());
        last.results = results_;
        for (const GraphResult& result : results_)
            note_use(result.value, {passes_.size() - 1, last.subgraphs[0].size() - 1});

        list_kept_values();
        for (Pass& planned : passes_) {
            auto* pass = std::get_if<GraphPass>(&planned);
            if (pass == nullptr) continue;
            static_cast<FormulaPass&>(*pass) = common;
            const bool spreads = pass->fft && !planning_.plan.ffts[*pass->fft].shape->is_serial;
            if (spreads && pass->results.empty()) separate_subgraphs(graph_, *pass);
        }
        assign_work_slots(planning_, passes_);
        std::vector<PassId> ids;
        for (Pass& planned : passes_) {
            if (auto* pass = std::get_if<GraphPass>(&planned)) pass->tuning = tune(planning_, *pass);
            if (auto* pass = std::get_if<LibraryTransformPass>(&planned)) pass->tuning = tune(planning_, *pass);
            ids.push_back(planning_.plan.add_pass(std::move(planned)));
        }
        return ids;
    }

private:
    struct Moment {
        std::size_t pass, phase;
    };

    [[nodiscard]] std::vector<NodeId> operands_of(NodeId id) const {
        return graph_[id].is_field ? graph_[id].operands : std::vector<NodeId>{};
    }

    /// A pass holds about as many fields as there are transforms along its axis at one depth.
    void choose_ffts() {
        std::unordered_map<NodeId, std::size_t> depths;
        std::map<std::pair<std::size_t, std::size_t>, std::size_t> counts;
        std::map<std::size_t, std::size_t> fields;
        for (const NodeId id : nodes_) {
            std::size_t depth = 0;
            for (const NodeId operand : operands_of(id)) depth = std::max(depth, depths.at(operand));
            if (is_transform(graph_[id])) {
                const std::size_t axis = axis_of(graph_[id]);
                fields[axis] = std::max(fields[axis], ++counts[{axis, ++depth}]);
            }
            depths[id] = depth;
        }
        for (const auto& [axis, count] : fields) {
            LineWork work = line_work(planning_, planning_.problem.grid, axis, count);
            work.are_fields_apart = true;
            ffts_[axis] = find_fft(axis, planning_.options.fuse ? choose_shape(work) : std::nullopt);
        }
        for (const NodeId id : nodes_) {
            if (is_transform(graph_[id])) add_real_transform(planning_, fft_of(id), id);
        }
    }

    /// The mirror of a quarter wave lies elsewhere than a shape would hold it.
    [[nodiscard]] std::optional<LineShape> choose_shape(const LineWork& work) const {
        const std::optional<LineShape> shape = choose_any_shape(work, planning_.limits);
        const bool has_quarters = std::ranges::any_of(nodes_, [&](NodeId id) {
            return is_transform(graph_[id]) && axis_of(graph_[id]) == work.axis &&
                   has_quarter_waves(OperatorCode::unpack(graph_[id].index).basis());
        });
        return !shape || has_quarters ? shape : mirrored_shape(*shape, work, planning_.limits).value_or(*shape);
    }

    std::size_t find_fft(std::size_t axis, const std::optional<LineShape>& shape) {
        Plan& plan = planning_.plan;
        for (std::size_t known = 0; known < plan.ffts.size(); ++known) {
            if (plan.ffts[known].axis == axis && plan.ffts[known].shape == shape) return known;
        }
        AxisFft fft{axis, shape, plan.add_buffer("tables"), {}, {}, plan.add_buffer("tables")};
        if (shape) {
            const std::size_t filter = fft.is_padded(planning_.problem.grid) ? shape->held_modes() * shape->threads : 0;
            plan.grow_buffer(fft.twiddles, (shape->twiddle_count() + filter) * 2 * planning_.real_size());
        } else {
            fft.chunks = plan_library_chunks(planning_, planning_.problem.grid, axis, 1);
        }
        plan.ffts.push_back(std::move(fft));
        return plan.ffts.size() - 1;
    }

    AxisFft& fft_of(NodeId transform) { return planning_.plan.ffts[ffts_.at(axis_of(graph_[transform]))]; }

    void find_pending() {
        for (const NodeId id : nodes_) {
            if (is_transform(graph_[id]) && !fft_of(id).shape) placed_.insert(graph_[id].operands[0]);
        }
        for (const NodeId id : nodes_) {
            const std::vector<NodeId> operands = operands_of(id);
            if (is_transform(graph_[id]) ||
                std::any_of(operands.begin(), operands.end(), [&](NodeId o) { return placed_.contains(o); })) {
                placed_.insert(id);
            }
            if (placed_.contains(id)) pending_.push_back(id);
            const auto brings_table = [&](NodeId o) { return !placed_.contains(o) && modal_.contains(o); };
            if (graph_[id].op == Op::table || graph_[id].op == Op::mirror ||
                std::ranges::any_of(operands, brings_table))
                modal_.insert(id);
        }
    }

    /// A mirror reads other work-items' values, so it waits for the next pass.
    [[nodiscard]] bool is_ready(NodeId id, Moment now) const {
        const std::vector<NodeId> operands = operands_of(id);
        return std::all_of(operands.begin(), operands.end(), [&](NodeId operand) {
            if (!placed_.contains(operand)) return true;
            const auto known = moments_.find(operand);
            if (known == moments_.end()) return false;
            return known->second.pass < now.pass || (graph_[id].op != Op::mirror && known->second.phase <= now.phase);
        });
    }

    void place(NodeId id, Moment now) {
        for (const NodeId operand : operands_of(id)) note_use(operand, now);

        moments_[id] = {now.pass, now.phase + (is_transform(graph_[id]) ? 1 : 0)};
    }

    void note_use(NodeId id, Moment now) {
        if (!placed_.contains(id)) return;
        const Moment made = moments_.at(id);
        if (made.pass < now.pass) {
            stored_.insert(id);
            loads_.emplace(now.pass, id);
        } else if (made.phase < now.phase && !is_transform(graph_[id])) {
            carried_.insert(id);
        }
    }

    /// Returns whether it has anything to do. Tables and mirrors wait for a pass along y or a pointwise one, since only
    /// a subdomain in lines along y holds its own weights and the mirrors of its modes. One subdomain does the same,
    /// for the same bits.
    bool add_kernel_pass(std::optional<std::size_t> fft) {
        const std::size_t before = pending_.size();
        const bool takes_modal = !fft || planning_.problem.grid.dimensions == 1 || planning_.plan.ffts[*fft].axis == 1;
        Subgraph phases;
        for (Moment now{passes_.size(), 0}; now.phase == 0 || !phases.back().transforms.empty(); ++now.phase) {
            Phase& phase = phases.emplace_back();
            std::erase_if(pending_, [&](NodeId id) {
                const bool transforms = is_transform(graph_[id]);
                if (!takes_modal && modal_.contains(id)) return false;
                if (!is_ready(id, now) || (transforms && ffts_.at(axis_of(graph_[id])) != fft)) return false;
                if (transforms) phase.transforms.push_back(id);
                place(id, now);
                return true;
            });
        }
        GraphPass pass;
        if (phases.size() > 1) pass.fft = fft;
        pass.subgraphs = {std::move(phases)};
        passes_.emplace_back(std::move(pass));
        return pending_.size() < before;
    }

    void add_passes() {
        const auto next =
            std::find_if(pending_.begin(), pending_.end(), [&](NodeId id) { return is_transform(graph_[id]); });
        if (next != pending_.end() && fft_of(*next).shape) {
            if (add_kernel_pass(ffts_.at(axis_of(graph_[*next])))) return;
            passes_.pop_back();
        }
        if (!add_kernel_pass(std::nullopt)) passes_.pop_back();
        std::erase_if(pending_, [&](NodeId id) {
            const Moment now{passes_.size(), 0};
            if (!is_transform(graph_[id]) || fft_of(id).shape || !is_ready(id, now)) return false;
            place(id, now);
            passes_.emplace_back(LibraryTransformPass{ffts_.at(axis_of(graph_[id])), id, 0, 0});
            return true;
        });
    }

    void list_kept_values() {
        for (const auto& [number, id] : loads_) {
            if (auto* pass = std::get_if<GraphPass>(&passes_[number])) pass->loaded[id] = {};
        }
        for (const NodeId id : nodes_) {
            auto* pass = placed_.contains(id) ? std::get_if<GraphPass>(&passes_[moments_.at(id).pass]) : nullptr;
            if (pass == nullptr) continue;
            Phase& phase = pass->subgraphs[0][moments_.at(id).phase];
            if (carried_.contains(id)) phase.carried.push_back(id);
            if (stored_.contains(id)) phase.stored.push_back(id);
        }
    }

    Planning& planning_;
    const Graph& graph_;
    const std::vector<GraphResult>& results_;
    const std::vector<NodeId> nodes_;
    std::map<std::size_t, std::size_t> ffts_;  ///< By axis.
    std::set<NodeId> placed_;                  ///< The nodes that are computed at one moment.
    std::set<NodeId> modal_;                   ///< Those that read a table or a mirror when they are computed.
    std::vector<NodeId> pending_;
    std::unordered_map<NodeId, Moment> moments_;  ///< From when each value is there.
    std::vector<Pass> passes_;
    std::set<NodeId> carried_, stored_;
    std::set<std::pair<std::size_t, NodeId>> loads_;  ///< By pass.
};

}  // namespace

std::vector<PassId> schedule_graph(Planning& planning, const FormulaPass& common,
                                   const std::vector<GraphResult>& results) {
    return Scheduler(planning, results).schedule(common);
}

}  // namespace dapple

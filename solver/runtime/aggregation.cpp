// Steers kernels/linear/aggregation.cl. The host reads only counts.
#include "solver/runtime/aggregation.hpp"

#include <numeric>
#include "solver/codegen/multigrid_code.hpp"
#include "solver/model/membranes/vertex_list.hpp"
#include "solver/plan/addresses.hpp"

namespace dapple {
namespace {

class Aggregation {
public:
    using enum AggregationOperation;

    Aggregation(const Context& context, const Grid& grid, const MultigridPlan& plan, BufferId fields,
                std::uint32_t slot)
        : context_(context),
          grid_(grid),
          plan_(plan),
          kernel_(context, context.build(aggregation_source(context.precision, plan)), "aggregate",
                  {plan.indices, plan.values, fields}) {
        kernel_.set(3, room_of(grid, plan));
        kernel_.set(5, cl_uint2{{slot, static_cast<cl_uint>(plan.offsets.size())}});
        std::vector<cl_int> shape(8, static_cast<cl_int>(grid.dimensions));
        for (std::size_t axis = 0; axis < 3; ++axis) {
            shape[axis] = static_cast<cl_int>(grid.points.at(axis));
            shape[4 + axis] = (grid.has_walls(axis) ? 2 : 1) * shape[axis];
        }
        for (const Offset& offset : plan.offsets) {
            const std::optional<std::size_t> link = link_of(grid, offset);
            shape.insert(shape.end(), {offset[0], offset[1], offset[2],
                                       link ? static_cast<cl_int>(plan.first_link + *link) + 1 : 0});
        }
        context.queue.enqueueWriteBuffer(context[plan.indices], CL_TRUE, 0, shape.size() * sizeof(cl_int),
                                         shape.data());
    }

    Levels make_levels() {
        Levels levels;
        const Range lone = take_cells(false, 0), cells = take_cells(true, aligned(lone.end()));
        levels.lone_cells = lone;
        // Their rows are empty.
        link(measure_cells, link_cells, {0, 0}, aligned(lone.end()));
        link(measure_cells, link_cells, cells, aligned(cells.end()));
        levels.nodes.push_back(cells);
        while (levels.nodes.size() < MultigridPlan::most_levels) {
            const std::optional<Range> next = coarsen(levels.nodes.back());
            if (!next) break;
            levels.nodes.push_back(*next);
        }
        return levels;
    }

private:
    [[nodiscard]] std::size_t aligned(std::size_t node) const { return divide_up(node, plan_.slice) * plan_.slice; }

    void launch(AggregationOperation operation, Range items, std::size_t given = 0) {
        if (items.count == 0) return;
        kernel_.set(4, cl_uint4{{static_cast<cl_uint>(operation), static_cast<cl_uint>(items.first),
                                 static_cast<cl_uint>(items.end()), static_cast<cl_uint>(given)}});
        const std::size_t count =
            operation >= sum_chunks ? divide_up(items.count, MultigridPlan::scan_chunk) : items.count;
        kernel_.launch({context_.subdomains.first}, {0, divide_up(count, plan_.group_nodes) * plan_.group_size},
                       plan_.group_size);
    }

    /// Replaces each item's count by the sum of those before it. Returns the sum of all, which also follows the last.
    std::size_t scan(Range items) {
        if (items.count == 0) return 0;
        std::vector<cl_uint> sums(divide_up(items.count, MultigridPlan::scan_chunk));
        const std::size_t bytes = sums.size() * sizeof(cl_uint);
        launch(sum_chunks, items);
        context_.queue.enqueueReadBuffer(context_[plan_.values], CL_TRUE, 0, bytes, sums.data());
        const std::size_t total = std::accumulate(sums.begin(), sums.end(), std::size_t{0});
        std::exclusive_scan(sums.begin(), sums.end(), sums.begin(), cl_uint{0});
        context_.queue.enqueueWriteBuffer(context_[plan_.values], CL_TRUE, 0, bytes, sums.data());
        launch(scan_chunks, items);
        return total;
    }

    Range take_cells(bool are_linked, std::size_t first) {
        const Range places{0, field_size({grid_})};
        launch(count_cells, places, are_linked ? 1 : 0);
        const Range nodes{first, scan(places)};
        launch(number_cells, places, first);
        return nodes;
    }

    /// Gives these nodes their rows, and the spare ones up to `end` empty rows. Returns whether there was room.
    bool link(AggregationOperation measure, AggregationOperation fill, Range nodes, std::size_t end) {
        const Range all{nodes.first, end - nodes.first}, slices{all.first / plan_.slice, all.count / plan_.slice};
        if (all.count == 0) return true;
        launch(measure, all, nodes.end());
        launch(measure_slices, slices);
        const std::size_t entries = scan(slices);
        if (entries_ + entries > plan_.most_entries) return false;
        launch(start_slices, {slices.first, slices.count + 1}, entries_);
        launch(fill, all, nodes.end());
        entries_ += entries;
        return true;
    }

    // A node chooses a free neighbour, and mutual choices become pairs. What is left after a few rounds joins a pair.
    std::optional<Range> coarsen(Range level) {
        constexpr int rounds = 3;
        for (std::size_t pass = 0; pass < grid_.dimensions; ++pass) {
            for (int round = 0; round < rounds; ++round) launch(choose_free, level), launch(match, level);
            for (const AggregationOperation operation : {choose_pair, merge, follow_leaders}) launch(operation, level);
        }
        launch(count_aggregates, level);
        const Range next{aligned(level.end()), scan(level)};
        if (next.count == 0 || next.count == level.count || aligned(next.end()) >= plan_.most_nodes)
            return std::nullopt;
        launch(number_aggregates, level, next.first);
        if (link(measure_aggregates, link_aggregates, next, aligned(next.end()))) return next;
        launch(drop_parents, level);
        return std::nullopt;
    }

    const Context& context_;
    const Grid& grid_;
    const MultigridPlan& plan_;
    Kernel kernel_;
    std::size_t entries_ = 0;
};

}  // namespace

Levels aggregate(const Context& context, const Grid& grid, const MultigridPlan& plan, BufferId fields,
                 std::uint32_t slot) {
    return Aggregation(context, grid, plan, fields, slot).make_levels();
}

cl_uint4 room_of(const Grid& grid, const MultigridPlan& plan) {
    return {{static_cast<cl_uint>(plan.leading_words()), static_cast<cl_uint>(plan.most_nodes),
             static_cast<cl_uint>(plan.most_entries), static_cast<cl_uint>(field_size({grid}))}};
}

}  // namespace dapple

// Pairs nodes as often as the grid has axes, where a smoother can remove their difference (Napov and Notay 2012). In a
// uniform medium that gives blocks of 2 x 2 x 2 cells. No aggregate joins two pores, or two grains that conduct well.
#include "solver/linear/aggregation.hpp"

#include <algorithm>
#include <numeric>

namespace dapple {
namespace {

using Indices = std::vector<std::uint32_t>;
constexpr std::uint32_t no_node = Hierarchy::none;

struct LinkGraph {
    Indices row_starts{0}, columns;
    std::vector<float> weights;

    [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(row_starts.size() - 1); }
    void reserve(std::size_t rows, std::size_t entries) {
        row_starts.reserve(rows + 1), columns.reserve(entries), weights.reserve(entries);
    }
    void end_row() { row_starts.push_back(static_cast<std::uint32_t>(columns.size())); }
};

struct Partition {
    Indices parents;
    std::uint32_t count = 0;

    /// The starts of each part's members, and those.
    [[nodiscard]] std::pair<Indices, Indices> members() const {
        Indices starts(count + 2);
        for (const std::uint32_t parent : parents) {
            if (parent != no_node) ++starts[parent + 2];
        }
        std::partial_sum(starts.begin(), starts.end(), starts.begin());
        Indices nodes(starts.back());
        for (std::uint32_t node = 0; node < parents.size(); ++node) {
            if (parents[node] != no_node) nodes[starts[parents[node] + 1]++] = node;
        }
        starts.pop_back();
        return {std::move(starts), std::move(nodes)};
    }
};

LinkGraph link_cells(const Grid& grid, const MultigridPlan& plan, const std::vector<float>& links,
                     Hierarchy& hierarchy) {
    const std::size_t row = (grid.points[0] + 1) / 2 * 2, plane = row * ((grid.points[1] + 1) / 2 * 2),
                      size = links.size() / plan.links.count;
    const auto place_of = [&](const Index3& cell) { return cell[0] + cell[1] * row + cell[2] * plane; };
    // Mirrored beyond a wall, and wrapped round on a periodic axis: [offset][axis][index].
    std::vector<std::array<std::vector<std::size_t>, 3>> beside(plan.offsets.size());
    for (std::size_t number = 0; number < 3 * plan.offsets.size(); ++number) {
        const std::size_t axis = number % 3;
        const auto count = static_cast<long>(grid.points.at(axis)), period = grid.has_walls(axis) ? 2 * count : count;
        for (long index = 0; index < count; ++index) {
            const long wrapped = ((index + plan.offsets[number / 3].at(axis)) % period + period) % period;
            beside[number / 3].at(axis).push_back(
                static_cast<std::size_t>(wrapped < count ? wrapped : period - 1 - wrapped));
        }
    }
    Indices nodes(size, no_node);
    each_point({{}, grid.points}, [&](const Index3& cell) {
        if (links[place_of(cell)] < 0) return;
        nodes[place_of(cell)] = static_cast<std::uint32_t>(hierarchy.member_starts.size());
        hierarchy.member_starts.push_back(static_cast<std::uint32_t>(place_of(cell)));
    });
    LinkGraph graph;
    const std::size_t entries = hierarchy.member_starts.size() * plan.offsets.size();
    graph.reserve(hierarchy.member_starts.size(), entries);
    hierarchy.offset_numbers.reserve(entries);
    each_point({{}, grid.points}, [&](const Index3& cell) {
        const std::size_t place = place_of(cell);
        if (nodes[place] == no_node) return;
        for (std::uint32_t i = 0; i < plan.offsets.size(); ++i) {
            const std::uint32_t other =
                nodes[place_of({beside[i][0][cell[0]], beside[i][1][cell[1]], beside[i][2][cell[2]]})];
            if (other == no_node || other == nodes[place]) continue;
            graph.columns.push_back(other);
            graph.weights.push_back(links[i * size + place]);
            hierarchy.offset_numbers.push_back(i);
        }
        graph.end_row();
    });
    return graph;
}

/// `degrees` are the sums of the weights that a node's members had when the level began. A node takes a free neighbour
/// if it can, and else joins a pair. Of those that are about as good it takes the first, which keeps blocks regular.
Partition pair_nodes(const LinkGraph& graph, const std::vector<double>& degrees) {
    constexpr double worst_quality = 4.5, as_good = 1.5, most_unequal = 8;
    Partition pairs{Indices(graph.size(), no_node)};
    const auto partner_of = [&](std::uint32_t node, bool is_free) {
        const auto quality = [&](std::uint32_t entry) {
            const std::uint32_t other = graph.columns[entry];
            const auto [least, most] = std::minmax(degrees[node], degrees[other]);
            // A node with strong links must keep its turn for those.
            const bool may_pair = (pairs.parents[other] == no_node) == is_free && graph.weights[entry] > 0 &&
                                  least > 0 && most_unequal * degrees[other] >= degrees[node] &&
                                  (!is_free || most_unequal * least >= most);
            return may_pair ? degrees[node] * degrees[other] / ((degrees[node] + degrees[other]) * graph.weights[entry])
                            : INFINITY;
        };
        double limit = worst_quality;
        for (std::uint32_t entry = graph.row_starts[node]; entry < graph.row_starts[node + 1]; ++entry)
            limit = std::min(limit, as_good * quality(entry));
        std::uint32_t partner = no_node;
        for (std::uint32_t entry = graph.row_starts[node]; entry < graph.row_starts[node + 1]; ++entry) {
            if (quality(entry) <= limit) partner = std::min(partner, graph.columns[entry]);
        }
        return partner;
    };
    for (std::uint32_t node = 0; node < graph.size(); ++node) {
        if (pairs.parents[node] != no_node || degrees[node] == 0) continue;
        const std::uint32_t free = partner_of(node, true), paired = free == no_node ? partner_of(node, false) : no_node;
        pairs.parents[node] = paired == no_node ? pairs.count++ : pairs.parents[paired];
        if (free != no_node) pairs.parents[free] = pairs.parents[node];
    }
    return pairs;
}

LinkGraph collapse(const LinkGraph& graph, const Partition& partition) {
    const auto [starts, members] = partition.members();
    LinkGraph coarse;
    coarse.reserve(partition.count, graph.columns.size());
    Indices entry_of(partition.count, no_node);
    for (std::uint32_t part = 0; part < partition.count; ++part) {
        for (std::uint32_t member = starts[part]; member < starts[part + 1]; ++member) {
            for (std::uint32_t entry = graph.row_starts[members[member]]; entry < graph.row_starts[members[member] + 1];
                 ++entry) {
                const std::uint32_t other = partition.parents[graph.columns[entry]];
                if (other == no_node || other == part) continue;
                if (entry_of[other] == no_node || entry_of[other] < coarse.row_starts.back()) {
                    entry_of[other] = static_cast<std::uint32_t>(coarse.columns.size());
                    coarse.columns.push_back(other);
                    coarse.weights.push_back(0);
                }
                coarse.weights[entry_of[other]] += graph.weights[entry];
            }
        }
        coarse.end_row();
    }
    return coarse;
}

std::pair<Partition, LinkGraph> coarsen(const LinkGraph& graph, std::size_t passes) {
    std::vector<double> degrees;
    for (std::uint32_t node = 0; node < graph.size(); ++node)
        degrees.push_back(std::accumulate(graph.weights.begin() + graph.row_starts[node],
                                          graph.weights.begin() + graph.row_starts[node + 1], 0.0));
    Partition all;
    LinkGraph coarse;
    for (std::size_t pass = 0; pass < passes; ++pass) {
        const Partition pairs = pair_nodes(pass == 0 ? graph : coarse, degrees);
        coarse = collapse(pass == 0 ? graph : coarse, pairs);
        std::vector<double> sums(pairs.count);
        for (std::size_t node = 0; node < degrees.size(); ++node) {
            if (pairs.parents[node] != no_node) sums[pairs.parents[node]] += degrees[node];
        }
        degrees = std::move(sums);
        for (std::uint32_t& parent : all.parents) parent = parent == no_node ? no_node : pairs.parents[parent];
        if (pass == 0) all.parents = pairs.parents;
        all.count = pairs.count;
    }
    return {std::move(all), std::move(coarse)};
}

}  // namespace

Hierarchy aggregate(const Grid& grid, const MultigridPlan& plan, const std::vector<float>& links) {
    constexpr std::size_t most_levels = 64;
    Hierarchy hierarchy;
    hierarchy.columns.reserve(plan.most_entries);
    LinkGraph graph = link_cells(grid, plan, links, hierarchy);
    for (bool is_last = false; !is_last;) {
        const std::uint32_t first = hierarchy.level_starts.back(), end = first + graph.size();
        const auto entries = static_cast<std::uint32_t>(hierarchy.columns.size());
        hierarchy.level_starts.push_back(end);
        for (std::uint32_t node = 0; node < graph.size(); ++node)
            hierarchy.row_starts.push_back(entries + graph.row_starts[node + 1]);
        for (const std::uint32_t column : graph.columns) hierarchy.columns.push_back(first + column);

        auto [partition, coarse] = coarsen(graph, grid.dimensions);
        is_last = partition.count == 0 || partition.count == graph.size() || end + partition.count > plan.most_nodes ||
                  hierarchy.columns.size() + coarse.columns.size() > plan.most_entries ||
                  hierarchy.level_starts.size() > most_levels;
        for (const std::uint32_t parent : partition.parents)
            hierarchy.parents.push_back(is_last || parent == no_node ? no_node : end + parent);
        if (is_last) break;
        const auto [starts, members] = partition.members();
        for (std::uint32_t part = 0; part < partition.count; ++part)
            hierarchy.member_starts.push_back(static_cast<std::uint32_t>(hierarchy.members.size()) + starts[part]);
        for (const std::uint32_t member : members) hierarchy.members.push_back(first + member);
        graph = std::move(coarse);
    }
    hierarchy.member_starts.push_back(static_cast<std::uint32_t>(hierarchy.members.size()));
    return hierarchy;
}

}  // namespace dapple

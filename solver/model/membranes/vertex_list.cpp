#include "solver/model/membranes/vertex_list.hpp"

#include <algorithm>
#include <bit>

namespace dapple {

void list_vertices(Problem& problem) {
    if (!problem.has_locations() || problem.grid.dimensions == 1) return;
    const std::vector<Location> inhabited = inhabited_locations(problem);
    if (inhabited.size() > 1 || !inhabited[0].is_surface) return;
    // Regions are counted by the cells that touch.
    std::vector<NodeId> outputs = roots_of(problem.diagnostics);
    if (problem.stop_condition) outputs.push_back(*problem.stop_condition);
    if (std::ranges::any_of(problem.graph.walk(outputs),
                            [&](NodeId id) { return problem.graph[id].op == Op::regions; }))
        return;
    const std::shared_ptr<const SurfaceNet> net = SurfaceNets::of(problem, inhabited[0].region);
    problem.locations.box = problem.grid;
    problem.locations.fields_before = std::ranges::max(number_links(*net)) + 1U;
    problem.grid = {.points = {net->vertices.size(), 1, 1},
                    .size = {static_cast<double>(net->vertices.size()), 1, 1},
                    .topology = {Topology::bounded}};
}

std::vector<std::uint8_t> number_links(const SurfaceNet& net) {
    std::vector<std::uint8_t> numbers(net.links.size());
    std::vector<std::uint64_t> taken(net.vertices.size());
    for (std::size_t vertex = 0; vertex < taken.size(); ++vertex) {
        for (std::size_t entry = net.link_starts[vertex]; entry < net.link_starts[vertex + 1]; ++entry) {
            const std::size_t other = net.links[entry].other;
            if (other < vertex) continue;
            const std::span<const SurfaceNet::Link> back = net.links_of(other);
            const auto reverse =
                static_cast<std::size_t>(std::ranges::find(back, vertex, &SurfaceNet::Link::other) - back.begin());
            const int number = std::countr_one(taken[vertex] | taken[other]);
            numbers[entry] = numbers[net.link_starts[other] + reverse] = static_cast<std::uint8_t>(number);
            taken[vertex] |= std::uint64_t{1} << number, taken[other] |= std::uint64_t{1} << number;
        }
    }
    return numbers;
}

}  // namespace dapple

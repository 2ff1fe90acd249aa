#include "solver/model/membranes/exchange_stiffness.hpp"

#include "solver/model/equations/gates.hpp"
#include "solver/model/equations/split.hpp"
#include "solver/model/membranes/locations.hpp"

namespace dapple {

void find_stiff_exchanges(Problem& problem) {
    Graph& graph = problem.graph;
    for (std::size_t row = 0; row < problem.species.size(); ++row) {
        const Species& own = problem.species[row];
        if (!own.location.is_surface || own.is_algebraic) continue;
        const Formula exchange = split_at_surface(problem, split_pointwise(graph, own.remainder).pointwise).exchange;
        const Formula slope = slope_by(graph, exchange.id, own.value);
        if (!slope.is(0))
            problem.stiff_terms.push_back(
                {row, row, 0, located(problem, slope.call(Op::abs), own.location, 0).id, true});
    }
}

}  // namespace dapple

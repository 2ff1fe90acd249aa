#pragma once

#include <string>
#include "solver/model/precision.hpp"
#include "solver/plan/solves.hpp"

namespace dapple {

/// Of kernels/linear/aggregation.cl, which relies on their order.
enum class AggregationOperation : std::uint32_t {
    count_cells,
    number_cells,
    measure_cells,
    link_cells,
    choose_free,
    choose_pair,
    match,
    merge,
    follow_leaders,
    count_aggregates,
    number_aggregates,
    measure_aggregates,
    link_aggregates,
    drop_parents,
    measure_slices,
    start_slices,
    sum_chunks,
    scan_chunks
};

/// Of kernels/linear/multigrid.cl.
enum class MultigridOperation : std::uint32_t {
    load_matrix,
    sum_rows,
    weaken_rows,
    solve_alone,
    load_right_side,
    sweep_down,
    keep_residual,
    restrict_residual,
    sweep_up,
    last_sweep,
    sweep_to_field
};

// Neither depends on the grid, so a driver's cache serves many models.
std::string aggregation_source(Precision precision, const MultigridPlan& plan);
std::string multigrid_source(Precision precision, const MultigridPlan& plan);

}  // namespace dapple

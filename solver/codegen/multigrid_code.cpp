#include "solver/codegen/multigrid_code.hpp"

#include <fmt/format.h>
#include "kernels/embedded.hpp"

namespace dapple {
namespace {

std::string levels_source(Precision precision, const MultigridPlan& plan,
                          std::initializer_list<const char*> operations) {
    std::string text =
        fmt::format("#define DOUBLE_PRECISION {:d}\n#define SLICE {}\n#define LEVEL_ITEMS {}\n#define GROUP_NODES {}\n",
                    precision == Precision::float64, plan.slice, plan.group_size, plan.group_nodes);
    std::size_t number = 0;
    for (const char* name : operations) text += fmt::format("#define {} {}\n", name, number++);
    return fmt::format("{}{}{}", text, kernel_file("real"), kernel_file("levels"));
}

}  // namespace

std::string aggregation_source(Precision precision, const MultigridPlan& plan) {
    return fmt::format("{}#define SCAN_CHUNK {}\n{}",
                       levels_source(precision, plan,
                                     {"COUNT_CELLS", "NUMBER_CELLS", "MEASURE_CELLS", "LINK_CELLS", "CHOOSE_FREE",
                                      "CHOOSE_PAIR", "MATCH", "MERGE", "FOLLOW_LEADERS", "COUNT_AGGREGATES",
                                      "NUMBER_AGGREGATES", "MEASURE_AGGREGATES", "LINK_AGGREGATES", "DROP_PARENTS",
                                      "MEASURE_SLICES", "START_SLICES", "SUM_CHUNKS", "SCAN_CHUNKS"}),
                       MultigridPlan::scan_chunk, kernel_file("aggregation"));
}

std::string multigrid_source(Precision precision, const MultigridPlan& plan) {
    std::string rows, columns;
    for (const auto& [row, column] : plan.couplings)
        rows += fmt::format("{}, ", row), columns += fmt::format("{}, ", column);
    return fmt::format(
        "{}#define WIDTH {}\n#define UNKNOWNS {}\n#define COUPLINGS {}\n#define COUPLED_ROWS {}0\n"
        "#define COUPLED_COLUMNS {}0\n{}",
        levels_source(precision, plan,
                      {"LOAD_MATRIX", "SUM_ROWS", "WEAKEN_ROWS", "SOLVE_ALONE", "LOAD_RIGHT_SIDE", "SWEEP_DOWN",
                       "KEEP_RESIDUAL", "RESTRICT", "SWEEP_UP", "LAST_SWEEP"}),
        plan.width, plan.unknowns, plan.couplings.size(), rows, columns, kernel_file("multigrid"));
}

}  // namespace dapple

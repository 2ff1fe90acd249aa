#include "solver/device/scalars.hpp"

#include <algorithm>

#include "solver/plan/scalars.hpp"

namespace dapple {

std::vector<double> leading_values(const Problem& problem) {
    std::vector<double> values;
    for (std::size_t axis = 0; axis < 3; ++axis)
        values.insert(values.end(), {problem.grid.first_point(axis), problem.grid.spacing(axis)});
    values.push_back(problem.clock.dt / static_cast<double>(2 * problem.substeps));
    return values;
}

ConstantTable::ConstantTable(Fleet& fleet, const Problem& problem, const Plan& plan, const ScalarTable& table)
    : fleet_(fleet), buffer_(table.buffer), evaluator_(plan.graph, table.formulas), values_(leading_values(problem)) {
    values_.resize(leading_constants + table.formulas.size());
}

void ConstantTable::update(const Evaluator::Inputs& inputs) {
    const std::span<const double> fresh = evaluator_.evaluate(inputs);
    const auto own = values_.begin() + leading_constants;
    if (is_uploaded_ && std::equal(fresh.begin(), fresh.end(), own)) return;
    std::copy(fresh.begin(), fresh.end(), own);
    fleet_.upload(buffer_, values_);
    is_uploaded_ = true;
}

void ConstantTable::update_for_time(double time) {
    update([time](NodeId) { return time; });
}

TimedTable::TimedTable(Fleet& fleet, const Problem& problem, const Plan& plan)
    : fleet_(fleet), problem_(problem), table_(plan.timed), evaluator_(plan.graph, plan.timed.formulas) {
    update(0, static_cast<Step>(plan.window_steps));  // takes all the host memory that any window will need
}

void TimedTable::update(Step first_step, Step step_count) {
    if (table_.formulas.empty()) return;
    const auto rows_per_step = static_cast<Step>(2 * timed_rows_per_half(problem_));
    values_.clear();
    // Rows are counted from the step before the window, so that a stage gets the same time in any window.
    for (Step row = rows_per_step / 2; row <= (step_count + 1) * rows_per_step; ++row) {
        const double fraction = static_cast<double>(row % rows_per_step) / static_cast<double>(rows_per_step);
        const double time = problem_.clock.time(first_step - 1 + row / rows_per_step, fraction);
        const std::span<const double> values = evaluator_.evaluate([time](NodeId) { return time; });
        values_.insert(values_.end(), values.begin(), values.end());
    }
    fleet_.upload(table_.buffer, values_);
}

}  // namespace dapple

#include "solver/runtime/scalar_tables.hpp"

#include <algorithm>

namespace dapple {

ConstantTable::ConstantTable(DeviceGroup& devices, const Coefficients& coefficients, const ScalarTable& table)
    : devices_(devices),
      coefficients_(coefficients),
      buffer_(table.buffer),
      evaluator_(coefficients.values(), table.formulas),
      values_(coefficients.leading_values()) {
    values_.resize(leading_constants + table.formulas.size());
}

void ConstantTable::update(const Evaluator::Inputs& inputs) {
    evaluator_.reload(coefficients_.values());
    const std::span<const double> fresh = evaluator_.evaluate(inputs);
    const auto own = values_.begin() + leading_constants;
    if (is_uploaded_ && std::equal(fresh.begin(), fresh.end(), own)) return;
    std::copy(fresh.begin(), fresh.end(), own);
    devices_.upload(buffer_, values_);
    is_uploaded_ = true;
}

void ConstantTable::update_for_time(double time) {
    update([time](NodeId) { return time; });
}

TimedTable::TimedTable(DeviceGroup& devices, const Plan& plan, const Coefficients& coefficients)
    : devices_(devices), plan_(plan), coefficients_(coefficients), evaluator_(plan.graph, plan.timed.formulas) {
    update({}, 0, static_cast<Step>(plan.window_steps));  // takes all the host memory that any window will need
}

void TimedTable::update(const Stretch& stretch, Step first_step, Step step_count) {
    if (plan_.timed.formulas.empty()) return;
    const auto rows_per_step = static_cast<Step>(2 * plan_.timed_rows_per_half);
    evaluator_.reload(coefficients_.values());
    values_.clear();
    // Rows are counted from the step before the window, so that a stage gets the same time in any window.
    for (Step row = rows_per_step / 2; row <= (step_count + 1) * rows_per_step; ++row) {
        const double fraction = static_cast<double>(row % rows_per_step) / static_cast<double>(rows_per_step);
        const double time =
            std::min(std::max(stretch.time(first_step - 1 + row / rows_per_step, fraction), stretch.times.low),
                     stretch.times.high);
        const std::span<const double> values = evaluator_.evaluate([time](NodeId) { return time; });
        values_.insert(values_.end(), values.begin(), values.end());
    }
    devices_.upload(plan_.timed.buffer, values_);
}

}  // namespace dapple

#pragma once

#include "solver/coefficients/coefficients.hpp"
#include "solver/formula/evaluator.hpp"
#include "solver/plan/window.hpp"
#include "solver/runtime/device_group.hpp"

namespace dapple {

/// Keeps a table of constants on the devices in step with its formulas.
class ConstantTable {
public:
    ConstantTable(DeviceGroup& devices, const Coefficients& coefficients, const ScalarTable& table);

    /// Uploads only if a value has changed.
    void update(const Evaluator::Inputs& inputs);
    void update_for_time(double time);

private:
    DeviceGroup& devices_;
    const Coefficients& coefficients_;
    BufferId buffer_;
    Evaluator evaluator_;
    std::vector<double> values_;
    bool is_uploaded_ = false;
};

/// The formulas of time alone, for every stage of a window of steps; see kernels/common/context.cl.
class TimedTable {
public:
    TimedTable(DeviceGroup& devices, const Plan& plan, const Coefficients& coefficients);

    void update(const Stretch& stretch, Step first_step, Step step_count);

private:
    DeviceGroup& devices_;
    const Plan& plan_;
    const Coefficients& coefficients_;
    Evaluator evaluator_;
    std::vector<double> values_;
};

}  // namespace dapple

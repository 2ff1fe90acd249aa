#pragma once

#include "solver/coefficients/propagators.hpp"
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

/// What depends on time alone, for a window of steps: formulas at every stage (see kernels/common/context.cl), and
/// propagators for every step.
class TimedTable {
public:
    TimedTable(DeviceGroup& devices, const Problem& problem, const Plan& plan, const Coefficients& coefficients);

    void update(const Stretch& stretch, Step first_step, Step step_count);
    /// After a parameter has changed.
    void reload();
    /// Those that update() writes.
    [[nodiscard]] std::vector<BufferId> buffers() const;

private:
    void update_propagators(const Stretch& stretch, Step first_step, Step step_count);

    DeviceGroup& devices_;
    const Problem& problem_;
    const Plan& plan_;
    const Coefficients& coefficients_;
    Evaluator evaluator_;
    std::vector<double> values_;
    std::map<BufferId, Propagators> propagators_;
};

}  // namespace dapple

#pragma once

#include "solver/device/fleet.hpp"
#include "solver/formula/evaluator.hpp"

namespace dapple {

/// The leading_constants that open every table of constants.
std::vector<double> leading_values(const Problem& problem);

/// Keeps a table of constants on the devices in step with its formulas.
class ConstantTable {
public:
    ConstantTable(Fleet& fleet, const Problem& problem, const Plan& plan, const ScalarTable& table);

    /// Uploads only if a value has changed.
    void update(const Evaluator::Inputs& inputs);
    void update_for_time(double time);

private:
    Fleet& fleet_;
    BufferId buffer_;
    Evaluator evaluator_;
    std::vector<double> values_;
    bool is_uploaded_ = false;
};

/// The formulas of time alone, for every stage of a window of steps; see kernels/given.cl.
class TimedTable {
public:
    TimedTable(Fleet& fleet, const Problem& problem, const Plan& plan);

    void update(Step first_step, Step step_count);

private:
    Fleet& fleet_;
    const Problem& problem_;
    const ScalarTable& table_;
    Evaluator evaluator_;
    std::vector<double> values_;
};

}  // namespace dapple

#pragma once

#include "solver/model/problem.hpp"

namespace dapple::test {

struct PosedProblem {
    Problem problem;
    Step end = 0;
};

/// Builds a problem from well-formed YAML and "key=value" settings, with the solver alone. Most tests study a scheme,
/// so a given dt is taken unchecked unless there is a tolerance; "tolerance: watched" stands for the default of a real
/// run.
PosedProblem pose(const std::string& yaml, const std::vector<std::string>& settings = {});

}  // namespace dapple::test

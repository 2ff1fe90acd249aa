#pragma once

#include "solver/plan/plan.hpp"

namespace dapple {

/// A field that holds the weight of each point in the value at a position.
struct Probe {
    Position position{};
    bool is_linear = false;
    Field weights;
};

/// An output field or a diagnostic as a formula of a program, where it can be transposed. It adds to the probes, whose
/// weights the host must write.
Formula observable(Planning& planning, NodeId formula, std::vector<Probe>& probes);

/// Those that the Observer's interpolation gives to smooth values, x fastest.
std::vector<double> probe_weights(const Problem& problem, const Probe& probe);

}  // namespace dapple

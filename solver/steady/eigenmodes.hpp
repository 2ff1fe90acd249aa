#pragma once

#include "solver/steady/steady_system.hpp"
#include "solver/support/listener.hpp"

namespace dapple {

/// A disturbance that grows as exp(value t).
struct Eigenmode {
    std::complex<double> value;
    double residual = 0;  ///< |J v - value v|, for a unit vector.
    bool has_converged = false;
    HostState real{}, imaginary{};
};

struct EigenRequest {
    std::size_t count = 1;  ///< At most the system's most_eigenvalues().
    double tolerance = 1e-8;
    bool has_neutral_modes = true;  ///< Those of conserved sums and of shifts.
    bool has_fields = false;
};

/// The eigenvalues with the greatest real parts about the system's state, in falling order. There are fewer only if the
/// grid has no more.
std::vector<Eigenmode> find_eigenmodes(SteadySystem& system, const EigenRequest& request,
                                       Listener& listener = no_listener());

}  // namespace dapple

#pragma once

#include "solver/steady/vector_space.hpp"

namespace dapple {

/// GMRES (Saad and Schultz 1986). Unlike the BiCGStab of implicit steps, it bears matrices that are indefinite or
/// nearly singular. It works in the first vectors of the space.
struct Gmres {
    std::function<void(Field from, Field to)> multiply;
    /// The space opens with so many orthonormal vectors. The solution lacks those, and the residual may keep them.
    std::size_t excluded = 0;
    std::size_t room = 0;  ///< With those.
    double goal = 0;       ///< For the length of the residual.
    std::size_t most_products = 0;

    struct Outcome {
        double residual = 0;
        std::size_t products = 0;
    };
    Outcome solve(VectorSpace& space, Field right_side, Field solution) const;
};

}  // namespace dapple

#pragma once

#include <optional>
#include <vector>

#include "solver/model/problem.hpp"
#include "solver/model/spectral/taper.hpp"

namespace dapple {

/// A halo in fewer planes, with all that a step of diffusion carries from it into the slab.
///
/// Plane j of the halo adds to plane i of the slab by the stencil's entry i + j + 1, and that matrix is nearly of low
/// rank. The low-rank halo is the nearest plane, and the differences of the others from it in an orthonormal basis of
/// the matrix's rows. A uniform halo therefore arrives exactly. The basis holds the sum of the rows, which conserves
/// mass.
struct LowRankHalo {
    std::size_t planes = 0;     ///< The nearest, and one for each vector of the basis.
    std::vector<double> basis;  ///< As [species][plane of the halo after the nearest][vector].
};

/// It errs by at most 8 epsilon of the differences, times D dt / spacing^2 if that is below 1. None if that takes more
/// than half of the planes. With a count of `planes` above 0 it is the best that has so many.
std::optional<LowRankHalo> compress_halo(const Taper& taper, Precision precision, std::size_t planes = 0);

}  // namespace dapple

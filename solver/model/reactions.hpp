#pragma once

#include <optional>
#include <string>
#include <vector>

#include "solver/formula/graph.hpp"

namespace dapple {

/// What one unit of a reaction adds to a species.
struct Yield {
    std::size_t species = 0;
    NodeId amount = 0;  ///< A constant.
};

struct ChemicalReaction {
    std::string equation;
    NodeId rate = 0;  ///< Forward less backward, as parsed.
    std::vector<Yield> yields{};
};

/// White noise that moves some species together, and never takes one below 0. See schemes/fluctuations.hpp.
struct Fluctuation {
    std::string name;     ///< Its key, which picks its random stream.
    NodeId variance = 0;  ///< For each time, in a cell of unit volume.
    std::vector<Yield> yields{};
    std::optional<NodeId> ceiling{};  ///< A constant that its one species never passes either.
};

}  // namespace dapple

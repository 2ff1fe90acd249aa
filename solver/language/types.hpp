#pragma once

#include <vector>

#include "solver/formula/graph.hpp"

namespace dapple {

enum class Type { scalar, vector, wall };

/// The real scalars that stand for a value. A vector has one for each axis.
using Components = std::vector<NodeId>;

/// A value of any type, as the graph holds it.
struct Quantity {
    Type type = Type::scalar;
    Components components;

    static Quantity scalar(NodeId node) { return {Type::scalar, {node}}; }
};

}  // namespace dapple

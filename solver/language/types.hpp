#pragma once

#include <optional>
#include <string>
#include <vector>

#include "solver/formula/graph.hpp"

namespace dapple {

struct Type {
    std::size_t rank = 0;  ///< 1 for a vector, and 2 for a tensor.
    bool is_complex = false;

    bool operator==(const Type&) const = default;
    [[nodiscard]] bool is_real_scalar() const { return rank == 0 && !is_complex; }
    /// Of components that are not imaginary.
    [[nodiscard]] std::size_t size(std::size_t dimensions) const {
        return rank == 0 ? 1 : rank == 1 ? dimensions : dimensions * dimensions;
    }
    /// "a complex vector".
    [[nodiscard]] std::string name() const;
};

/// The real scalars that stand for a value. A vector has one for each axis, and a tensor has them by rows. A complex
/// value has all its real parts, and then the imaginary ones.
using Components = std::vector<NodeId>;

/// A value of any type, as the graph holds it.
struct Quantity {
    Type type{};
    Components components{};
    /// Whether it comes from an index, a tensor or a complex number. Those bring zeros and ones that nobody wrote, so
    /// arithmetic on it drops them. All other arithmetic stays as it is written.
    bool is_expanded = false;
    std::optional<NodeId> square{};  ///< Of a length or a modulus, so that its even powers need no root.

    static Quantity scalar(NodeId node) { return {{}, {node}}; }
    /// The real or the imaginary parts.
    [[nodiscard]] Quantity part(bool imaginary, Graph& graph) const;
    /// With zeros as its imaginary parts, if it has none and that type does.
    [[nodiscard]] Quantity widened_to(Type wider, Graph& graph) const;
};

/// What formulas call each component of a value, such as "re(w[1])".
std::vector<std::string> component_names(const std::string& name, Type type, std::size_t dimensions);

}  // namespace dapple

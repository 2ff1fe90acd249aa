#pragma once

#include "solver/language/rules.hpp"

// The operations on complex numbers that do not follow from linearity. Roots and logarithms are the principal ones.
namespace dapple {

/// The sum of the squares of all components.
NodeId squared_length(const Quantity& value, Graph& graph);
/// Of scalars.
Quantity reciprocal(const Quantity& value, Graph& graph);
Quantity complex_product(const Quantity& first, const Quantity& second, Graph& graph);

Components lower_real_part(const Application& call);
Components lower_imaginary_part(const Application& call);
Components lower_conjugate(const Application& call);
Components lower_phase(const Application& call);
Components lower_length(const Application& call);
Components lower_complex_power(const Application& call);
Components lower_complex_function(const Application& call);

}  // namespace dapple

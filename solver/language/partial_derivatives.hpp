#pragma once

#include "solver/language/rules.hpp"

// Derivatives by something other than position. By a vector they give a vector. By a complex number z they are
// Wirtinger's, (d/d re - i d/d im)/2, which hold conj(z) fixed.
namespace dapple {

Components lower_diff(const Application& call);
Components lower_vardiff(const Application& call);
Components lower_ddt(const Application& call);

}  // namespace dapple

#pragma once

#include <string>

namespace dapple {

/// Statements that transform v[0] to v[radix - 1] in place. If shifted, they read the Butterfly's twiddles from w.
std::string butterfly_statements(std::size_t radix, bool is_shifted);

}  // namespace dapple

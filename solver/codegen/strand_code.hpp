#pragma once

#include <string>
#include <vector>

namespace dapple {

/// Statements that run the body of the launch's STRAND. Bodies that differ only in which fields, tables and constants
/// they take become one, since species mostly do the same work, and compile time grows with the code.
std::string dispatch_strands(const std::vector<std::string>& bodies);

}  // namespace dapple

#pragma once

#include <string>
#include <vector>

namespace dapple {

/// Statements that run the body of the launch's SUBGRAPH. Bodies that differ only in which fields, tables and constants
/// they take become one, since species mostly do the same work, and compile time grows with the code.
std::string dispatch_subgraphs(const std::vector<std::string>& bodies);

}  // namespace dapple

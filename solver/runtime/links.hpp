#pragma once

#include "solver/opencl/devices.hpp"

namespace dapple {

/// How messages go between contexts. A link leads from a subdomain to one of another context.
struct LinkReport {
    std::size_t links = 0, direct = 0;
    std::string cause{};                  ///< Why one that could have been direct is not.
    double slowest_bytes_per_second = 0;  ///< Of the direct ones, after probe_links().
    bool links_fields = false;            ///< Transposes need no messages; see linked_fields.hpp.
};

/// Tries the links between the contexts of one process, without a problem.
LinkReport probe_links(const std::vector<Assignment>& assignments);

}  // namespace dapple

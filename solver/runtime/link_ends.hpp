#pragma once

#include "solver/runtime/device_group.hpp"
#include "solver/runtime/direct_links.hpp"

namespace dapple {

struct LinkEnds {
    std::vector<DirectLinks::End> ends;
    bool lacks_memory = false;  ///< Some card, of any process, has no room for the buffers.
};

/// The subdomains of a run, as the ends of links that add these buffers to the plan's.
LinkEnds place_link_ends(const DeviceGroup& devices, const std::vector<Assignment>& assignments, const Plan& plan,
                         const LinkBuffers& buffers);

/// Direct ones, or a benchmark's model of them. Every process calls this alike.
std::shared_ptr<CardLinks> open_links(const DeviceGroup& devices, const std::vector<DirectLinks::End>& ends,
                                      const LinkBuffers& buffers);

}  // namespace dapple

#pragma once

#include <nlohmann/json.hpp>

#include "app/ranks/launch.hpp"
#include "solver/runtime/placement.hpp"

// Messages between the leader and the other ranks, outside their engines.
namespace dapple {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceLimits, memory_bytes, largest_allocation, local_bytes, group_size,
                                   prefers_serial, vector_bytes, has_double, imports_cuda_memory, cores, core_registers,
                                   warp, cache_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceInfo, index, name, platform, driver, is_gpu, limits, is_integrated, unfitness,
                                   identity, links)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Numerics, method, scheme, method_reason, scheme_reason, is_method_asked,
                                   is_scheme_asked, splits_reaction, reaction_method, substeps)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Machine, host, devices)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Range, first, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Assignment, rank, device, subdomains)

using Order = nlohmann::json;

inline void send_order(std::size_t to, const Order& message) {
    const std::vector<std::uint8_t> bytes = Order::to_cbor(message);
    std::size_t size = bytes.size();
    ranks().send(to, bytes_of(size));
    ranks().send(to, std::as_bytes(std::span(bytes)));
}

inline Order receive_order(std::size_t from) {
    std::size_t size = 0;
    ranks().receive(from, bytes_of(size));
    std::vector<std::uint8_t> bytes(size);
    ranks().receive(from, std::as_writable_bytes(std::span(bytes)));
    return Order::from_cbor(bytes);
}

}  // namespace dapple

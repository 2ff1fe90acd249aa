#pragma once

#include "solver/opencl/context.hpp"
#include "solver/opencl/devices.hpp"
#include "solver/runtime/transport.hpp"

namespace dapple {

/// The devices of a run, as one host thread sees them: its own context, and the ranks that hold the other subdomains.
/// Each assignment is a rank of the transport; see context_threads.hpp.
class DeviceGroup {
public:
    DeviceGroup(const Plan& plan, Precision precision, std::vector<Assignment> all, Transport& contexts);

    [[nodiscard]] bool leads() const { return transport.rank() == 0; }
    [[nodiscard]] std::size_t rank_of(std::size_t subdomain) const { return ranks_[subdomain]; }
    [[nodiscard]] bool holds(std::size_t subdomain) const { return rank_of(subdomain) == transport.rank(); }
    /// Those of this context, rising.
    [[nodiscard]] const std::vector<std::size_t>& subdomains() const { return subdomains_; }
    /// By subdomain.
    [[nodiscard]] const std::vector<std::size_t>& ranks() const { return ranks_; }

    // Every rank calls these alike. They move bytes between a subdomain's rank and the leader, if those differ.
    void collect(std::size_t subdomain, std::span<std::byte> bytes);
    void hand_out(std::size_t subdomain, std::span<std::byte> bytes);
    /// Gives every context those bytes of a buffer, of which it has its own part; that counts from their start.
    void share(BufferId buffer, Range bytes, Range own);

    const std::vector<Assignment> assignments;
    Transport& transport;
    Context context;

private:
    std::vector<std::size_t> ranks_, subdomains_;
};

}  // namespace dapple

#pragma once

#include <deque>

#include "solver/opencl/context.hpp"
#include "solver/opencl/devices.hpp"
#include "solver/runtime/transport.hpp"

namespace dapple {

/// Where every subdomain is, and the contexts of those in this process.
class DeviceGroup {
public:
    DeviceGroup(const Plan& plan, Precision precision, const std::vector<Assignment>& assignments, Transport& link);

    struct Local {
        std::size_t subdomain;
        Context& context;
        std::size_t context_number;
    };

    [[nodiscard]] bool leads() const { return transport.rank() == 0; }
    [[nodiscard]] std::size_t rank_of(std::size_t subdomain) const { return ranks_[subdomain]; }
    /// Null if the subdomain is in another process.
    [[nodiscard]] const Local* find(std::size_t subdomain) const;
    /// One of this process.
    [[nodiscard]] bool share_a_device(std::size_t subdomain, std::size_t other) const;
    [[nodiscard]] const std::vector<Local>& locals() const { return locals_; }

    /// To a buffer that subdomains share, in every context.
    void upload(BufferId id, std::span<const double> values);

    // Every process calls these alike. They move bytes between a subdomain's process and the leader, if those differ.
    void collect(std::size_t subdomain, std::span<std::byte> bytes);
    void hand_out(std::size_t subdomain, std::span<std::byte> bytes);

    Transport& transport;
    std::deque<Context> contexts;

private:
    std::vector<std::size_t> ranks_;
    std::vector<Local> locals_;  ///< By rising subdomain.
};

}  // namespace dapple

#pragma once

#include "solver/opencl/connection.hpp"
#include "solver/plan/plan.hpp"
#include "solver/runtime/links.hpp"

namespace dapple {

/// Message buffers that cards copy between without the host. The receiver's card fetches each message.
/// An end is a subdomain.
class CardLinks {
public:
    static constexpr std::size_t channels = MessageBuffers::depth;

    virtual ~CardLinks() = default;

    [[nodiscard]] virtual bool connects(std::size_t from, std::size_t to) const = 0;
    [[nodiscard]] virtual LinkReport report() const = 0;
    [[nodiscard]] virtual const cl::Buffer& outgoing(std::size_t end, std::size_t channel) const = 0;
    [[nodiscard]] virtual const cl::Buffer& incoming(std::size_t end, std::size_t channel) const = 0;

    /// No kernel may use either buffer until wait() has returned.
    virtual void start_copy(std::size_t from, std::size_t to, std::size_t channel, Range bytes) = 0;
    virtual void wait(std::size_t to, std::size_t channel) = 0;
};

}  // namespace dapple

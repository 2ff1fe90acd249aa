#pragma once

#include <deque>
#include <functional>
#include <list>
#include "solver/opencl/connection.hpp"
#include "solver/opencl/cuda_driver.hpp"
#include "solver/plan/plan.hpp"
#include "solver/runtime/links.hpp"
#include "solver/runtime/transport.hpp"
#include "solver/support/stopwatch.hpp"

namespace dapple {

/// Message buffers that NVIDIA's cards copy between without the host, also across the processes of one machine. The
/// receiver's card fetches each message. Only links that have carried a known pattern count.
class DirectLinks {
public:
    static constexpr std::size_t channels = MessageBuffers::depth;

    /// The place of a subdomain.
    struct End {
        std::size_t rank = 0, context = 0;
        const Connection* connection = nullptr;  ///< None in another process, or where no link is to be tried.
    };

    /// Every process constructs one alike. A link that cannot be made is no error.
    DirectLinks(const std::vector<End>& ends, std::size_t message_bytes, Transport& transport);
    ~DirectLinks();
    DirectLinks(const DirectLinks&) = delete;
    DirectLinks& operator=(const DirectLinks&) = delete;

    [[nodiscard]] bool connects(std::size_t from, std::size_t to) const {
        return is_direct_[from * ends_.size() + to] != 0;
    }
    [[nodiscard]] const LinkReport& report() const { return report_; }

    [[nodiscard]] const cl::Buffer& outgoing(std::size_t end, std::size_t channel) const {
        return sides_.at(end).out[channel].buffer;
    }
    [[nodiscard]] const cl::Buffer& incoming(std::size_t end, std::size_t channel) const {
        return sides_.at(end).in[channel].buffer;
    }

    /// No kernel may use either buffer until wait() has returned.
    void start_copy(std::size_t from, std::size_t to, std::size_t channel, Range bytes);
    void wait(std::size_t to, std::size_t channel);

private:
    struct SharedBuffer {
        SharedBuffer(const CudaCard& card, const cl::Context& context, std::size_t bytes)
            : memory(card, bytes), buffer(memory.buffer_in(context)) {}

        CardMemory memory;
        cl::Buffer buffer;
    };

    /// What an end of this process holds.
    struct Side {
        Side(const Connection& connection, std::size_t bytes);

        CudaCard card;
        std::deque<SharedBuffer> out, in;
        std::list<CardMemory> imported;
        std::map<std::size_t, std::vector<const CardMemory*>> sources;  ///< [sender][channel]
        std::deque<CopyStream> streams;
        std::array<double, channels> due_seconds{};  ///< See Transport::link_bytes_per_second().
    };

    /// False if the work has failed on a device. The first cause is kept.
    bool attempt(const std::function<void()>& work);
    void map_local_sources();
    void map_sources_of_other_ranks();
    void hand_over(const DescriptorSocket& socket, const DescriptorSocket::Address& receiver, std::size_t from,
                   std::size_t to);
    void check_links();
    [[nodiscard]] std::array<Range, 2> probed_bytes() const;
    void check_link(std::size_t from, std::size_t to);
    void agree_on_links();

    std::vector<End> ends_;
    std::size_t bytes_;
    Transport& transport_;
    std::map<std::size_t, Side> sides_;
    std::vector<unsigned char> is_direct_;  ///< [from][to]
    LinkReport report_;
    Stopwatch clock_;
};

}  // namespace dapple

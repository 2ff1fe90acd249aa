#pragma once

#include <list>

#include <functional>
#include "solver/opencl/host_memory.hpp"
#include "solver/opencl/kernel.hpp"
#include "solver/plan/decomposition/message_schedule.hpp"
#include "solver/runtime/device_group.hpp"
#include "solver/runtime/links/card_links.hpp"

namespace dapple {

/// Carries the messages of schedules between subdomains.
///
/// A message is packed and unpacked on the queue that computes, so no other queue touches a field. Between contexts it
/// takes a direct link if there is one, and else goes through pinned host memory, on one queue out and another in. Four
/// rounds are under way at once, so that packing never waits on the queue for a copy that has only just begun.
class Exchange {
public:
    Exchange(DeviceGroup& devices, const Problem& problem, const Plan& plan);
    ~Exchange();
    Exchange(const Exchange&) = delete;
    Exchange& operator=(const Exchange&) = delete;

    /// Every rank calls this alike, before the first move.
    LinkReport connect();

    struct Move {
        const MessageSchedule& rounds;
        FieldId source, target;
        SlabLayout layout = SlabLayout::x_lines;
    };

    /// Queues work that the devices do meanwhile. It is called after packing, with each count from 1 to that of the
    /// rounds plus 3. All but the last 4 of those have been unpacked.
    using Filler = std::function<void(std::size_t count)>;

    /// Returns when all is queued.
    void run(const Move& move, const Filler& filler = {});

private:
    enum class Route {
        within,  ///< One context holds both subdomains.
        direct,  ///< The receiver's card fetches it from the sender's,
        lent,    ///< or from the sender's host memory, in the same process.
        sent     ///< The transport carries it to the receiver's host memory.
    };

    /// Host memory for a message, and what is still using it.
    struct PinnedBuffer {
        std::span<std::byte> bytes;
        cl::Event copy;
        std::optional<Transport::Ticket> ticket;
    };

    /// A subdomain's means for one of the rounds that are under way.
    struct Channel {
        PinnedBuffer outgoing, incoming;
        cl::Event packed, written, unpacked;
        /// Where the receiver fetches, empty messages say that the sender's buffer is full, and that it is free again.
        std::optional<Transport::Ticket> told_full, heard_full, told_fetched, heard_fetched;
    };

    [[nodiscard]] Route route(std::size_t from, std::size_t to) const;
    void lend_host_memory();
    void run_rounds(const Move& move, const Filler& filler);

    // The stages of a message, a round apart. Each acts for whichever of its subdomains this rank holds.
    void pack(const Move& move, const Message& message, std::size_t channel);
    void forward(const Message& message, std::size_t channel);
    void fetch(const Message& message, std::size_t channel);
    void unpack(const Move& move, const Message& message, std::size_t channel);

    void copy(const Move& move, const Message& message, bool packs, const cl::Buffer& message_buffer);
    void copy_linked(const Move& move, const Message& message, bool packs, const cl::Buffer& message_buffer);
    void copy_compressed(const Message& message, bool packs, const cl::Buffer& message_buffer);
    void wait_for(std::optional<Transport::Ticket>& ticket);
    void wait_for(PinnedBuffer& pinned);

    [[nodiscard]] std::size_t bytes_in(const Message& message) const { return message.values.count * real_size_; }

    DeviceGroup& devices_;
    const Context& context_;
    const Plan& plan_;
    std::size_t real_size_, species_count_;
    std::list<HostMemory> memory_;
    std::shared_ptr<CardLinks> links_;
    cl::CommandQueue out_, in_;
    const cl::Program& program_;
    Kernel pack_, unpack_;
    std::optional<Kernel> pack_compressed_, unpack_compressed_;
    std::vector<std::array<Channel, MessageBuffers::depth>> channels_;  ///< By subdomain.
    std::vector<const std::byte*> lent_;  ///< [subdomain][channel]: the outgoing memory, in its own process.
};

}  // namespace dapple

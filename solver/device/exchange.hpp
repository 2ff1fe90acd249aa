#pragma once

#include <list>

#include "solver/device/fleet.hpp"
#include "solver/device/host_memory.hpp"
#include "solver/device/kernel.hpp"
#include "solver/exchange/timetable.hpp"

namespace dapple {

/// Carries the parcels of timetables between shards.
///
/// A parcel is packed and unpacked on the queue that computes, so no other queue touches a field. Between contexts it
/// goes through pinned host memory, on one queue out and another in, and between processes through the transport.
/// Four rounds are under way at once, so that packing never waits on the queue for a copy that has only just begun.
class Exchange {
public:
    Exchange(Fleet& fleet, const Problem& problem, const Plan& plan);
    ~Exchange();
    Exchange(const Exchange&) = delete;
    Exchange& operator=(const Exchange&) = delete;

    struct Move {
        const Timetable& rounds;
        FieldId source, target;
        Side side = Side::home;
    };

    /// Work that the devices do meanwhile.
    class Filler {
    public:
        virtual ~Filler() = default;
        /// Called with each count from 1 to that of the rounds plus 3. All but the last 4 of those have been unpacked.
        virtual void after_packing(std::size_t count) = 0;
    };

    /// Returns when all is queued.
    void run(const Move& move, Filler* filler = nullptr);

private:
    /// The queues and kernels of a context.
    struct Port {
        cl::CommandQueue out, in;
        Kernel pack, unpack;
        std::optional<Kernel> pack_digest, unpack_digest;
    };

    /// Host memory for a parcel, and what is still using it.
    struct Tray {
        std::span<std::byte> bytes;
        cl::Event copy;
        std::optional<Transport::Ticket> message;
    };

    /// A shard's means for one of the rounds that are under way.
    struct Lane {
        Tray outgoing, incoming;
        cl::Event written, unpacked;
    };

    void pack(const Move& move, const Parcel& parcel, std::size_t lane);
    void forward(const Parcel& parcel, std::size_t lane);
    void receive(const Parcel& parcel, std::size_t lane);
    void unpack(const Move& move, const Parcel& parcel, std::size_t lane);
    void write(const Parcel& parcel, std::size_t lane, Tray& tray);
    void copy(const Move& move, const Parcel& parcel, bool packs, const cl::Buffer& mailbox);
    void copy_digest(const Parcel& parcel, bool packs, const cl::Buffer& mailbox);
    void wait_for(Tray& tray);
    [[nodiscard]] bool stays_on_device(const Parcel& parcel) const;
    [[nodiscard]] std::size_t bytes_in(const Parcel& parcel) const { return parcel.values.count * real_size_; }

    Fleet& fleet_;
    const Plan& plan_;
    std::size_t real_size_, species_count_;
    std::list<HostMemory> memory_;
    std::vector<Port> ports_;
    std::vector<std::array<Lane, Mailboxes::depth>> lanes_;  ///< By shard.
};

}  // namespace dapple

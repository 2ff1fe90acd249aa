#include "solver/runtime/direct_links.hpp"

#include <unistd.h>
#include <algorithm>
#include "solver/support/hash.hpp"

namespace dapple {
namespace {

std::vector<unsigned char> link_pattern(std::size_t sender, std::size_t source, Range bytes) {
    std::vector<unsigned char> pattern;
    for (std::size_t at = bytes.first; at < bytes.end(); ++at)
        pattern.push_back(static_cast<unsigned char>(hash_combine(hash_combine(sender, source), at)));
    return pattern;
}

std::uint64_t hash_of_host_name() {
    std::array<char, 256> name{};
    gethostname(name.data(), name.size() - 1);
    return hash_text(name.data());
}

}  // namespace

DirectLinks::Side::Side(const Connection& connection, const LinkBuffers& wanted) : card(connection.device) {
    while (buffers.size() < wanted.count())
        buffers.emplace_back(card, connection.context, wanted.bytes[buffers.size() / 2]);
    while (streams.size() < channels) streams.emplace_back(card);
}

DirectLinks::DirectLinks(const std::vector<End>& ends, LinkBuffers buffers, Transport& transport)
    : ends_(ends), buffers_(std::move(buffers)), transport_(transport), is_direct_(ends.size() * ends.size()) {
    for (std::size_t end = 0; end < ends.size(); ++end) {
        if (ends[end].connection != nullptr) attempt([&] { sides_.try_emplace(end, *ends[end].connection, buffers_); });
    }
    map_local_sources();
    if (transport.ranks() > 1) map_sources_of_other_ranks();
    check_links(0);
    if (buffers_.go_both_ways) check_links(1);
    agree_on_links();
}

// A copy that is under way reads another side's memory.
DirectLinks::~DirectLinks() {
    for (auto& [end, side] : sides_) side.streams.clear();
}

bool DirectLinks::attempt(const std::function<void()>& work) {
    try {
        on_device(work);
        return true;
    } catch (const DeviceError& error) {
        if (report_.cause.empty()) report_.cause = error.what();
        return false;
    }
}

void DirectLinks::map_local_sources() {
    for (auto& receiver : sides_) {
        for (std::size_t from = 0; from < ends_.size(); ++from) {
            const auto sender = sides_.find(from);
            if (sender == sides_.end() || ends_[from].context == ends_[receiver.first].context) continue;
            attempt([&] {
                std::vector<const CardMemory*> sources;
                for (std::size_t source = 0; source < buffers_.count(); source += buffers_.source_step())
                    sources.emplace_back(&sender->second.buffers[source].memory)->grant_access(receiver.second.card);
                receiver.second.sources[from] = sources;
            });
        }
    }
}

void DirectLinks::map_sources_of_other_ranks() {
    struct Offer {
        std::uint64_t host = 0;  ///< 0 for an end without buffers.
        DescriptorSocket::Address address;
    };
    std::optional<DescriptorSocket> socket;
    std::vector<Offer> offers(ends_.size());
    if (!sides_.empty()) socket.emplace();
    for (const auto& [end, side] : sides_)
        offers[end] = {hash_of_host_name(), socket ? socket->address() : DescriptorSocket::Address{}};
    transport_.merge_everywhere(std::span(offers), [](Offer& all, const Offer& part) {
        if (part.host != 0) all = part;
    });
    for (std::size_t from = 0; socket && from < ends_.size(); ++from) {
        for (std::size_t to = 0; to < ends_.size(); ++to) {
            if (offers[from].host != 0 && offers[from].host == offers[to].host &&
                sides_.contains(from) != sides_.contains(to))
                hand_over(*socket, offers[to].address, from, to);
        }
    }
}

// The two ranks take turns, so that a socket never holds the descriptors of two senders.
void DirectLinks::hand_over(const DescriptorSocket& socket, const DescriptorSocket::Address& receiver, std::size_t from,
                            std::size_t to) {
    if (sides_.contains(from)) {
        transport_.receive(ends_[to].rank, {});
        attempt([&] {
            for (std::size_t source = 0; source < buffers_.count(); source += buffers_.source_step())
                socket.send(receiver, sides_.at(from).buffers[source].memory.exported());
        });
        return transport_.send(ends_[to].rank, {});
    }
    transport_.send(ends_[from].rank, {});
    transport_.receive(ends_[from].rank, {});
    std::list<Descriptor> descriptors;
    while (descriptors.size() * buffers_.source_step() < buffers_.count()) descriptors.push_back(socket.receive());
    Side& side = sides_.at(to);
    attempt([&] {
        std::vector<const CardMemory*> sources;
        for (const Descriptor& exported : descriptors)
            sources.push_back(&side.imported.emplace_back(
                side.card, buffers_.bytes[sources.size() * buffers_.source_step() / 2], exported));
        side.sources[from] = sources;
    });
}

/// The two ends of a buffer.
std::array<Range, 2> DirectLinks::probed_bytes(std::size_t source) const {
    const std::size_t bytes = buffers_.bytes[source / 2], count = std::min<std::size_t>(bytes, 4096);
    return {Range{0, count}, Range{bytes - count, count}};
}

void DirectLinks::check_links(std::size_t parity) {
    for (const auto& sender : sides_) {
        attempt([&] {
            for (std::size_t source = parity; source < buffers_.count(); source += 2) {
                for (const Range bytes : probed_bytes(source)) {
                    ends_[sender.first].connection->queue.enqueueWriteBuffer(
                        buffer(sender.first, source), CL_TRUE, bytes.first, bytes.count,
                        link_pattern(sender.first, source, bytes).data());
                }
            }
            ends_[sender.first].connection->queue.finish();
        });
    }
    transport_.barrier();
    for (auto& receiver : sides_) {
        std::erase_if(receiver.second.sources, [&](const auto& source) {
            return !attempt([&] { check_link(source.first, receiver.first, parity); });
        });
    }
    transport_.barrier();
}

void DirectLinks::check_link(std::size_t from, std::size_t to, std::size_t parity) {
    for (std::size_t source = parity; source < buffers_.count(); source += 2) {
        for (const Range bytes : probed_bytes(source)) {
            start_copy(from, to, source, bytes, source / 2 % channels);
            wait(to, source / 2 % channels);
            std::vector<unsigned char> arrived(bytes.count);
            ends_[to].connection->queue.enqueueReadBuffer(buffer(to, source ^ 1U), CL_TRUE, bytes.first, bytes.count,
                                                          arrived.data());
            if (arrived != link_pattern(from, source, bytes)) throw DeviceError("a known pattern arrived changed");
        }
    }
}

void DirectLinks::agree_on_links() {
    const std::size_t count = ends_.size();
    for (const auto& [to, side] : sides_) {
        for (const auto& [from, memory] : side.sources) is_direct_[from * count + to] = 1;
    }
    transport_.merge_everywhere(std::span(is_direct_), [](unsigned char& all, unsigned char part) { all |= part; });
    std::array<std::array<char, 128>, 1> cause{};
    report_.cause.copy(cause[0].data(), cause[0].size() - 1);
    transport_.merge_everywhere(std::span(cause.data(), 1), [](auto& all, const auto& part) {
        if (all[0] == 0) all = part;
    });
    report_.cause = cause[0].data();
    for (std::size_t link = 0; link < is_direct_.size(); ++link) {
        if (ends_[link / count].context != ends_[link % count].context) ++report_.links;
        report_.direct += is_direct_[link];
    }
    if (report_.direct == 0) sides_.clear();
}

void DirectLinks::start_copy(std::size_t from, std::size_t to, std::size_t source, Range bytes, std::size_t channel) {
    const Side& side = sides_.at(to);
    side.streams[channel].start(*side.sources.at(from)[source / buffers_.source_step()],
                                side.buffers[source ^ 1U].memory, bytes);
}

void DirectLinks::wait(std::size_t to, std::size_t channel) { sides_.at(to).streams[channel].wait(); }

}  // namespace dapple

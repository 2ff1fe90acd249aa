#include "solver/runtime/exchange.hpp"

#include <utility>

#include "solver/codegen/programs.hpp"
#include "solver/model/spectral/low_rank_halo.hpp"
#include "solver/plan/decomposition/decomposition.hpp"
#include "solver/runtime/links/open_links.hpp"

namespace dapple {
namespace {

void hold_until(const cl::CommandQueue& queue, const cl::Event& event) {
    if (event() == nullptr) return;
    const cl_int status = clEnqueueBarrierWithWaitList(queue(), 1, &event(), nullptr);
    if (status != CL_SUCCESS) throw cl::Error(status, "clEnqueueBarrierWithWaitList");
}

}  // namespace

Exchange::Exchange(DeviceGroup& devices, const Problem& problem, const Plan& plan)
    : devices_(devices),
      context_(devices.context),
      plan_(plan),
      real_size_(real_bytes(problem.precision)),
      species_count_(problem.species.size()),
      out_(context_.context, context_.device),
      in_(context_.context, context_.device),
      program_(context_.build(message_source(problem, plan))),
      pack_(context_, program_, "pack_planes", {}),
      unpack_(context_, program_, "unpack_planes", {}),
      channels_(plan.decomposition.subdomains) {
    if (const auto basis = plan.message_buffers.halo_basis) {
        pack_compressed_.emplace(Kernel(context_, program_, "pack_compressed", {})).bind(2, {*basis});
        unpack_compressed_.emplace(Kernel(context_, program_, "unpack_compressed", {})).bind(2, {*basis});
    }
}

// After an error, copies may still be queued; they must not outlive their host memory.
Exchange::~Exchange() {
    clFinish(out_());
    clFinish(in_());
    clFinish(context_.queue());
}

LinkReport Exchange::connect() {
    const std::size_t bytes = plan_.message_buffers.values * real_size_;
    const LinkBuffers buffers = LinkBuffers::for_messages(bytes);
    links_ = open_links(devices_, plan_, buffers);
    for (const std::size_t subdomain : devices_.subdomains()) {
        bool sends = false, receives = false;
        for (std::size_t other = 0; other < channels_.size(); ++other) {
            sends = sends || route(subdomain, other) == Route::lent || route(subdomain, other) == Route::sent;
            receives = receives || route(other, subdomain) == Route::sent;
        }
        for (Channel& channel : channels_[subdomain]) {
            if (sends) channel.outgoing.bytes = memory_.emplace_back(*context_.connection, bytes).bytes();
            if (receives) channel.incoming.bytes = memory_.emplace_back(*context_.connection, bytes).bytes();
        }
    }
    lend_host_memory();
    LinkReport report = links_->report();
    if (report.cause.empty() && lacks_room_for_links(devices_, plan_, buffers))
        report.cause = "a card has too little memory to spare";
    return report;
}

void Exchange::lend_host_memory() {
    for (const auto& own : channels_) {
        for (const Channel& channel : own) lent_.push_back(channel.outgoing.bytes.data());
    }
    devices_.transport.merge_everywhere(std::span(lent_), [](const std::byte*& all, const std::byte* part) {
        if (part != nullptr) all = part;
    });
}

Exchange::Route Exchange::route(std::size_t from, std::size_t to) const {
    const std::size_t sender = devices_.rank_of(from), receiver = devices_.rank_of(to);
    if (sender == receiver) return Route::within;
    if (links_->connects(from, to)) return Route::direct;
    return devices_.assignments[sender].rank == devices_.assignments[receiver].rank ? Route::lent : Route::sent;
}

void Exchange::run(const Move& move, const Filler& filler) {
    try {
        run_rounds(move, filler);
    } catch (...) {
        clFinish(in_());  // it may be reading another context's host memory
        throw;
    }
}

void Exchange::run_rounds(const Move& move, const Filler& filler) {
    constexpr std::size_t depth = MessageBuffers::depth;
    const auto each_message = [&](std::size_t round, const auto& stage) {
        if (round >= move.rounds.size()) return;  // also for those before the first
        for (const Message& message : move.rounds[round].messages) stage(message, round % depth);
    };
    for (std::size_t round = 0; round < move.rounds.size() + depth - 1; ++round) {
        each_message(round, [&](const Message& message, std::size_t channel) { pack(move, message, channel); });
        if (filler) filler(round + 1);
        // A direct link gets its next copy before this thread waits for its own card; a host's, after it.
        const auto fetch_all = [&](bool direct) {
            each_message(round - 2, [&](const Message& message, std::size_t channel) {
                if ((route(message.from, message.to) == Route::direct) == direct) fetch(message, channel);
            });
        };
        fetch_all(true);
        each_message(round - 1, [&](const Message& message, std::size_t channel) { forward(message, channel); });
        fetch_all(false);
        each_message(round - 3, [&](const Message& message, std::size_t channel) { unpack(move, message, channel); });
    }
    // A message may move only while its sender waits.
    for (const std::size_t subdomain : devices_.subdomains()) {
        for (Channel& channel : channels_[subdomain]) {
            for (auto* ticket :
                 {&channel.outgoing.ticket, &channel.told_full, &channel.told_fetched, &channel.heard_fetched})
                wait_for(*ticket);
        }
    }
}

void Exchange::wait_for(PinnedBuffer& pinned) {
    if (pinned.copy() != nullptr) pinned.copy.wait();
    wait_for(pinned.ticket);
}

void Exchange::wait_for(std::optional<Transport::Ticket>& ticket) {
    if (const auto pending = std::exchange(ticket, std::nullopt)) devices_.transport.wait(*pending);
}

void Exchange::pack(const Move& move, const Message& message, std::size_t channel) {
    if (!devices_.holds(message.from)) return;
    const Route way = route(message.from, message.to);
    Channel& own = channels_[message.from].at(channel);
    wait_for(own.told_full);
    wait_for(own.heard_fetched);
    if (way == Route::direct) {
        copy_linked(move, message, true, links_->buffer(message.from, 2 * channel));
        own.packed = mark(context_.queue);
        return;
    }
    const cl::Buffer& message_buffer = context_.buffer(plan_.message_buffers.out.at(channel), message.from);
    copy(move, message, true, message_buffer);
    if (way == Route::within) return;
    wait_for(own.outgoing);
    hold_until(out_, mark(context_.queue));
    out_.enqueueReadBuffer(message_buffer, CL_FALSE, 0, bytes_in(message), own.outgoing.bytes.data(), nullptr,
                           &own.outgoing.copy);
    out_.flush();
    own.packed = own.outgoing.copy;
}

void Exchange::forward(const Message& message, std::size_t channel) {
    const Route way = route(message.from, message.to);
    if (way == Route::within) return;
    Transport& transport = devices_.transport;
    const std::size_t size = way == Route::sent ? bytes_in(message) : 0;
    if (devices_.holds(message.from)) {
        Channel& own = channels_[message.from].at(channel);
        own.packed.wait();
        (way == Route::sent ? own.outgoing.ticket : own.told_full) =
            transport.start_sending(devices_.rank_of(message.to), own.outgoing.bytes.first(size), 0);
    }
    if (devices_.holds(message.to)) {
        Channel& own = channels_[message.to].at(channel);
        if (way == Route::sent) wait_for(own.incoming);
        own.heard_full = transport.start_receiving(devices_.rank_of(message.from), own.incoming.bytes.first(size), 0);
    }
}

void Exchange::fetch(const Message& message, std::size_t channel) {
    const Route way = route(message.from, message.to);
    if (way == Route::within || !devices_.holds(message.to)) return;
    Channel& own = channels_[message.to].at(channel);
    wait_for(own.heard_full);
    if (way == Route::direct) {
        if (own.unpacked() != nullptr) own.unpacked.wait();
        return links_->start_copy(message.from, message.to, 2 * channel, {0, bytes_in(message)}, channel);
    }
    hold_until(in_, own.unpacked);
    in_.enqueueWriteBuffer(
        context_.buffer(plan_.message_buffers.in.at(channel), message.to), CL_FALSE, 0, bytes_in(message),
        way == Route::lent ? lent_[message.from * MessageBuffers::depth + channel] : own.incoming.bytes.data(), nullptr,
        &own.written);
    in_.flush();
    if (way == Route::sent) own.incoming.copy = own.written;
}

void Exchange::unpack(const Move& move, const Message& message, std::size_t channel) {
    const Route way = route(message.from, message.to);
    const bool is_fetched = way == Route::direct || way == Route::lent;
    if (is_fetched && devices_.holds(message.from))
        channels_[message.from].at(channel).heard_fetched =
            devices_.transport.start_receiving(devices_.rank_of(message.to), {}, 0);
    if (!devices_.holds(message.to)) return;
    if (way == Route::within)
        return copy(move, message, false, context_.buffer(plan_.message_buffers.out.at(channel), message.from));
    Channel& own = channels_[message.to].at(channel);
    if (is_fetched) {
        way == Route::direct ? links_->wait(message.to, channel) : static_cast<void>(own.written.wait());
        wait_for(own.told_fetched);
        own.told_fetched = devices_.transport.start_sending(devices_.rank_of(message.from), {}, 0);
    }
    if (way == Route::direct) {
        copy_linked(move, message, false, links_->buffer(message.to, 2 * channel + 1));
    } else {
        hold_until(context_.queue, own.written);
        copy(move, message, false, context_.buffer(plan_.message_buffers.in.at(channel), message.to));
    }
    own.unpacked = mark(context_.queue);
}

void Exchange::copy_linked(const Move& move, const Message& message, bool packs, const cl::Buffer& message_buffer) {
    links_->acquire(message_buffer);
    copy(move, message, packs, message_buffer);
    links_->release(message_buffer);
}

void Exchange::copy_compressed(const Message& message, bool packs, const cl::Buffer& message_buffer) {
    const std::size_t subdomain = packs ? message.from : message.to;
    Kernel& kernel = (packs ? pack_compressed_ : unpack_compressed_).value();
    const PlaneRun planes = packs ? message.planes.value().first : message.planes.value().second;
    const std::size_t first = message.values.first / plan_.decomposition.compressed_planes;
    const std::size_t count = message.values.count / plan_.decomposition.compressed_planes;
    kernel.set(0, context_.buffer(plan_.state, subdomain), message_buffer);
    kernel.set(3, cl_int4{{planes.first, planes.step, static_cast<int>(message.rows.first), 0}}, cl_ulong{first},
               static_cast<cl_uint>(count));
    kernel.launch({subdomain, SlabLayout::x_lines}, {0, count});
}

void Exchange::copy(const Move& move, const Message& message, bool packs, const cl::Buffer& message_buffer) {
    if (message.is_compressed) return copy_compressed(message, packs, message_buffer);
    const std::size_t subdomain = packs ? message.from : message.to;
    const FieldId id = packs ? move.source : move.target;
    const cl::Buffer& field = context_.buffer(id.buffer, subdomain, move.layout);
    const std::size_t start = id.slot * field_size(plan_.decomposition);
    if (!message.planes) {
        const std::size_t offset = (start + message.values.first) * real_size_;
        packs ? context_.queue.enqueueCopyBuffer(field, message_buffer, offset, 0, bytes_in(message))
              : context_.queue.enqueueCopyBuffer(message_buffer, field, 0, offset, bytes_in(message));
        return;
    }
    Kernel& kernel = packs ? pack_ : unpack_;
    const PlaneRun planes = packs ? message.planes->first : message.planes->second;
    kernel.set(0, field, message_buffer, cl_ulong{start},
               static_cast<cl_uint>(id.buffer == plan_.state ? species_count_ : 1),
               cl_int4{{planes.first, planes.step, static_cast<int>(message.rows.first),
                        static_cast<int>(message.rows.count)}},
               cl_ulong{message.values.first}, static_cast<cl_uint>(message.values.count));
    kernel.launch({subdomain, move.layout}, {0, message.values.count});
}

}  // namespace dapple

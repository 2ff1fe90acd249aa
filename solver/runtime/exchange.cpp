#include "solver/runtime/exchange.hpp"

#include <utility>

#include "solver/codegen/programs.hpp"
#include "solver/model/spectral/low_rank_halo.hpp"
#include "solver/plan/decomposition/decomposition.hpp"
#include "solver/runtime/link_ends.hpp"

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
      plan_(plan),
      real_size_(real_bytes(problem.precision)),
      species_count_(problem.species.size()),
      channels_(plan.decomposition.subdomains) {
    for (Context& context : devices.contexts) {
        const cl::Program& program = context.build(message_source(problem, plan));
        ports_.push_back({{context.context, context.device},
                          {context.context, context.device},
                          {context, program, "pack_planes", {}},
                          {context, program, "unpack_planes", {}},
                          {},
                          {}});
        if (const auto basis = plan.message_buffers.halo_basis) {
            ports_.back().pack_compressed.emplace(Kernel(context, program, "pack_compressed", {})).bind(2, {*basis});
            ports_.back()
                .unpack_compressed.emplace(Kernel(context, program, "unpack_compressed", {}))
                .bind(2, {*basis});
        }
    }
}

LinkReport Exchange::connect(const std::vector<Assignment>& assignments) {
    const std::size_t bytes = plan_.message_buffers.values * real_size_;
    const LinkEnds placed = place_link_ends(devices_, assignments, plan_, LinkBuffers::for_messages(bytes));
    const std::vector<DirectLinks::End>& ends = placed.ends;
    links_ = open_links(devices_, ends, LinkBuffers::for_messages(bytes));
    for (const DeviceGroup::Local& local : devices_.locals()) {
        const DirectLinks::End own = ends[local.subdomain];
        bool sends = false, receives = false;
        for (std::size_t other = 0; other < ends.size(); ++other) {
            sends = sends || (ends[other].context != own.context && !links_->connects(local.subdomain, other));
            receives = receives || (ends[other].rank != own.rank && !links_->connects(other, local.subdomain));
        }
        for (Channel& channel : channels_[local.subdomain]) {
            if (sends) channel.outgoing.bytes = memory_.emplace_back(local.context, bytes).bytes();
            if (receives) channel.incoming.bytes = memory_.emplace_back(local.context, bytes).bytes();
        }
    }
    LinkReport report = links_->report();
    if (placed.lacks_memory && report.cause.empty()) report.cause = "a card has too little memory to spare";
    return report;
}

// After an error, copies may still be queued; they must not outlive their host memory.
Exchange::~Exchange() {
    for (const Port& port : ports_) {
        clFinish(port.out());
        clFinish(port.in());
    }
    for (const Context& context : devices_.contexts) clFinish(context.queue());
}

void Exchange::run(const Move& move, const Filler& filler) {
    static const std::vector<Message> none;
    const auto messages = [&](std::size_t round) -> const std::vector<Message>& {
        return round < move.rounds.size() ? move.rounds[round].messages : none;  // also for those before the first
    };
    constexpr std::size_t depth = MessageBuffers::depth;
    for (std::size_t round = 0; round < move.rounds.size() + depth - 1; ++round) {
        for (const Message& message : messages(round)) pack(move, message, round % depth);
        if (filler) filler(round + 1);
        for (const Message& message : messages(round - 2)) fetch_direct(message, (round - 2) % depth);
        for (const Message& message : messages(round - 1)) forward(message, (round - 1) % depth);
        for (const Message& message : messages(round - 2)) receive(message, (round - 2) % depth);
        for (const Message& message : messages(round - 3)) unpack(move, message, (round - 3) % depth);
    }
    // A message may move only while its sender waits.
    for (const DeviceGroup::Local& local : devices_.locals()) {
        for (Channel& channel : channels_[local.subdomain]) {
            if (channel.outgoing.ticket) wait_for(channel.outgoing);
            for (auto* ticket : {&channel.told_full, &channel.told_fetched, &channel.heard_fetched}) wait_for(*ticket);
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
    const DeviceGroup::Local* sender = devices_.find(message.from);
    if (sender == nullptr) return;
    if (is_direct(message)) {
        Channel& own = channels_[message.from].at(channel);
        wait_for(own.told_full);
        wait_for(own.heard_fetched);
        copy(move, message, true, links_->buffer(message.from, 2 * channel));
        own.packed = mark(sender->context.queue);
        return;
    }
    const cl::Buffer& message_buffer = sender->context.buffer(plan_.message_buffers.out.at(channel), message.from);
    copy(move, message, true, message_buffer);
    if (devices_.share_a_device(message.from, message.to)) return;
    PinnedBuffer& pinned = channels_[message.from].at(channel).outgoing;
    wait_for(pinned);
    const cl::CommandQueue& out = ports_[sender->context_number].out;
    hold_until(out, mark(sender->context.queue));
    out.enqueueReadBuffer(message_buffer, CL_FALSE, 0, bytes_in(message), pinned.bytes.data(), nullptr, &pinned.copy);
    out.flush();
}

void Exchange::announce_direct(const Message& message, std::size_t channel) {
    Channel &sender = channels_[message.from].at(channel), &receiver = channels_[message.to].at(channel);
    const bool sends = devices_.find(message.from) != nullptr, receives = devices_.find(message.to) != nullptr;
    if (sends) sender.packed.wait();
    if (sends && !receives) sender.told_full = devices_.transport.start_sending(devices_.rank_of(message.to), {});
    if (receives && !sends)
        receiver.heard_full = devices_.transport.start_receiving(devices_.rank_of(message.from), {});
}

void Exchange::fetch_direct(const Message& message, std::size_t channel) {
    if (!is_direct(message) || devices_.find(message.to) == nullptr) return;
    Channel& own = channels_[message.to].at(channel);
    wait_for(own.heard_full);
    if (own.unpacked() != nullptr) own.unpacked.wait();
    links_->start_copy(message.from, message.to, 2 * channel, {0, bytes_in(message)}, channel);
}

void Exchange::unpack_direct(const Move& move, const Message& message, std::size_t channel) {
    const DeviceGroup::Local *sender = devices_.find(message.from), *receiver = devices_.find(message.to);
    if (receiver == nullptr) {
        if (sender != nullptr)
            channels_[message.from].at(channel).heard_fetched =
                devices_.transport.start_receiving(devices_.rank_of(message.to), {});
        return;
    }
    Channel& own = channels_[message.to].at(channel);
    links_->wait(message.to, channel);
    wait_for(own.told_fetched);
    if (sender == nullptr) own.told_fetched = devices_.transport.start_sending(devices_.rank_of(message.from), {});
    copy(move, message, false, links_->buffer(message.to, 2 * channel + 1));
    own.unpacked = mark(receiver->context.queue);
}

void Exchange::forward(const Message& message, std::size_t channel) {
    if (is_direct(message)) return announce_direct(message, channel);
    const bool sends = devices_.find(message.from) != nullptr, receives = devices_.find(message.to) != nullptr;
    if (devices_.share_a_device(message.from, message.to) || (!sends && !receives)) return;
    PinnedBuffer& pinned =
        sends ? channels_[message.from].at(channel).outgoing : channels_[message.to].at(channel).incoming;
    wait_for(pinned);
    const std::span<std::byte> bytes = pinned.bytes.first(bytes_in(message));
    if (sends && receives) return write(message, channel, pinned);
    pinned.ticket = sends ? devices_.transport.start_sending(devices_.rank_of(message.to), bytes)
                          : devices_.transport.start_receiving(devices_.rank_of(message.from), bytes);
}

void Exchange::receive(const Message& message, std::size_t channel) {
    if (is_direct(message) || devices_.find(message.to) == nullptr || devices_.find(message.from) != nullptr) return;
    PinnedBuffer& pinned = channels_[message.to].at(channel).incoming;
    wait_for(pinned);
    write(message, channel, pinned);
}

void Exchange::write(const Message& message, std::size_t channel, PinnedBuffer& pinned) {
    const DeviceGroup::Local& receiver = *devices_.find(message.to);
    Channel& own = channels_[message.to].at(channel);
    const cl::CommandQueue& in = ports_[receiver.context_number].in;
    hold_until(in, own.unpacked);
    in.enqueueWriteBuffer(receiver.context.buffer(plan_.message_buffers.in.at(channel), message.to), CL_FALSE, 0,
                          bytes_in(message), pinned.bytes.data(), nullptr, &own.written);
    in.flush();
    pinned.copy = own.written;
}

void Exchange::unpack(const Move& move, const Message& message, std::size_t channel) {
    if (is_direct(message)) return unpack_direct(move, message, channel);
    const DeviceGroup::Local* receiver = devices_.find(message.to);
    if (receiver == nullptr) return;
    const Context& context = receiver->context;
    if (devices_.share_a_device(message.from, message.to))
        return copy(move, message, false, context.buffer(plan_.message_buffers.out.at(channel), message.from));
    Channel& own = channels_[message.to].at(channel);

    hold_until(context.queue, own.written);
    copy(move, message, false, context.buffer(plan_.message_buffers.in.at(channel), message.to));
    own.unpacked = mark(context.queue);
}

void Exchange::copy_compressed(const Message& message, bool packs, const cl::Buffer& message_buffer) {
    const DeviceGroup::Local& local = *devices_.find(packs ? message.from : message.to);
    Port& port = ports_[local.context_number];
    Kernel& kernel = (packs ? port.pack_compressed : port.unpack_compressed).value();
    const PlaneRun planes = packs ? message.planes.value().first : message.planes.value().second;
    const std::size_t first = message.values.first / plan_.decomposition.compressed_planes;
    const std::size_t count = message.values.count / plan_.decomposition.compressed_planes;
    kernel.set(0, local.context.buffer(plan_.state, local.subdomain), message_buffer);
    kernel.set(3, cl_int4{{planes.first, planes.step, static_cast<int>(message.rows.first), 0}}, cl_ulong{first},
               static_cast<cl_uint>(count));
    kernel.launch({local.subdomain, SlabLayout::x_lines}, {0, count});
}

void Exchange::copy(const Move& move, const Message& message, bool packs, const cl::Buffer& message_buffer) {
    if (message.is_compressed) return copy_compressed(message, packs, message_buffer);
    const DeviceGroup::Local& local = *devices_.find(packs ? message.from : message.to);
    const FieldId id = packs ? move.source : move.target;
    const cl::Buffer& field = local.context.buffer(id.buffer, local.subdomain, move.layout);
    const std::size_t start = id.slot * field_size(plan_.decomposition);
    if (!message.planes) {
        const std::size_t offset = (start + message.values.first) * real_size_;
        packs ? local.context.queue.enqueueCopyBuffer(field, message_buffer, offset, 0, bytes_in(message))
              : local.context.queue.enqueueCopyBuffer(message_buffer, field, 0, offset, bytes_in(message));
        return;
    }
    Port& port = ports_[local.context_number];
    Kernel& kernel = packs ? port.pack : port.unpack;
    const PlaneRun planes = packs ? message.planes->first : message.planes->second;
    kernel.set(0, field, message_buffer, cl_ulong{start},
               static_cast<cl_uint>(id.buffer == plan_.state ? species_count_ : move.width),
               cl_int4{{planes.first, planes.step, static_cast<int>(message.rows.first),
                        static_cast<int>(message.rows.count)}},
               cl_ulong{message.values.first}, static_cast<cl_uint>(message.values.count));
    kernel.launch({local.subdomain, move.layout}, {0, message.values.count});
}

}  // namespace dapple

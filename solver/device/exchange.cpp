#include "solver/device/exchange.hpp"

#include <utility>

#include "solver/codegen/programs.hpp"
#include "solver/model/halo_digest.hpp"
#include "solver/plan/layout.hpp"

namespace dapple {
namespace {

/// Completes when all that is on the queue now has. Another queue may then wait for it.
cl::Event mark(const cl::CommandQueue& queue) {
    cl::Event event;
    queue.enqueueMarkerWithWaitList(nullptr, &event);
    queue.flush();
    return event;
}

void hold_until(const cl::CommandQueue& queue, const cl::Event& event) {
    if (event() == nullptr) return;
    const cl_int status = clEnqueueBarrierWithWaitList(queue(), 1, &event(), nullptr);
    if (status != CL_SUCCESS) throw cl::Error(status, "clEnqueueBarrierWithWaitList");
}

}  // namespace

Exchange::Exchange(Fleet& fleet, const Problem& problem, const Plan& plan)
    : fleet_(fleet),
      plan_(plan),
      real_size_(real_bytes(problem.precision)),
      species_count_(problem.species.size()),
      lanes_(plan.cut.shards) {
    for (Context& context : fleet.contexts) {
        const cl::Program& program = context.build(parcel_source(problem, plan));
        ports_.push_back({{context.context, context.device},
                          {context.context, context.device},
                          {context, program, "pack_planes", {}},
                          {context, program, "unpack_planes", {}},
                          {},
                          {}});
        if (const auto basis = plan.mailboxes.digest_basis) {
            context.upload(*basis, digest_halo(problem).value().basis);
            ports_.back().pack_digest.emplace(Kernel(context, program, "pack_digest", {})).bind(2, {*basis});
            ports_.back().unpack_digest.emplace(Kernel(context, program, "unpack_digest", {})).bind(2, {*basis});
        }
    }
    for (const Fleet::Member& member : fleet.members()) {
        const auto allocate = [&] {
            return memory_.emplace_back(member.context, plan.mailboxes.values * real_size_).bytes();
        };
        for (Lane& lane : lanes_[member.shard]) {
            if (member.context.shards.count < plan.cut.shards) lane.outgoing.bytes = allocate();
            if (fleet.transport.ranks() > 1) lane.incoming.bytes = allocate();
        }
    }
}

// After an error, copies may still be queued; they must not outlive their host memory.
Exchange::~Exchange() {
    for (const Port& port : ports_) {
        clFinish(port.out());
        clFinish(port.in());
    }
}

void Exchange::run(const Move& move, Filler* filler) {
    static const std::vector<Parcel> none;
    const auto parcels = [&](std::size_t round) -> const std::vector<Parcel>& {
        return round < move.rounds.size() ? move.rounds[round].parcels : none;  // also for those before the first
    };
    constexpr std::size_t depth = Mailboxes::depth;
    for (std::size_t round = 0; round < move.rounds.size() + depth - 1; ++round) {
        for (const Parcel& parcel : parcels(round)) pack(move, parcel, round % depth);
        if (filler != nullptr) filler->after_packing(round + 1);
        for (const Parcel& parcel : parcels(round - 1)) forward(parcel, (round - 1) % depth);
        for (const Parcel& parcel : parcels(round - 2)) receive(parcel, (round - 2) % depth);
        for (const Parcel& parcel : parcels(round - 3)) unpack(move, parcel, (round - 3) % depth);
    }
    // A message may move only while its sender waits.
    for (const Fleet::Member& member : fleet_.members()) {
        for (Lane& lane : lanes_[member.shard]) {
            if (lane.outgoing.message) wait_for(lane.outgoing);
        }
    }
}

bool Exchange::stays_on_device(const Parcel& parcel) const {
    const Fleet::Member *from = fleet_.find(parcel.from), *to = fleet_.find(parcel.to);
    return from != nullptr && to != nullptr && &from->context == &to->context;
}

void Exchange::wait_for(Tray& tray) {
    if (tray.copy() != nullptr) tray.copy.wait();
    if (const auto message = std::exchange(tray.message, std::nullopt)) fleet_.transport.wait(*message);
}

void Exchange::pack(const Move& move, const Parcel& parcel, std::size_t lane) {
    const Fleet::Member* sender = fleet_.find(parcel.from);
    if (sender == nullptr) return;
    const cl::Buffer& mailbox = sender->context.buffer(plan_.mailboxes.out.at(lane), parcel.from);
    copy(move, parcel, true, mailbox);
    if (stays_on_device(parcel)) return;
    Tray& tray = lanes_[parcel.from].at(lane).outgoing;
    wait_for(tray);
    const cl::CommandQueue& out = ports_[sender->context_number].out;
    hold_until(out, mark(sender->context.queue));
    out.enqueueReadBuffer(mailbox, CL_FALSE, 0, bytes_in(parcel), tray.bytes.data(), nullptr, &tray.copy);
    out.flush();
}

void Exchange::forward(const Parcel& parcel, std::size_t lane) {
    const bool sends = fleet_.find(parcel.from) != nullptr, receives = fleet_.find(parcel.to) != nullptr;
    if (stays_on_device(parcel) || (!sends && !receives)) return;
    Tray& tray = sends ? lanes_[parcel.from].at(lane).outgoing : lanes_[parcel.to].at(lane).incoming;
    wait_for(tray);
    const std::span<std::byte> bytes = tray.bytes.first(bytes_in(parcel));
    if (sends && receives) return write(parcel, lane, tray);
    tray.message = sends ? fleet_.transport.start_sending(fleet_.rank_of(parcel.to), bytes)
                         : fleet_.transport.start_receiving(fleet_.rank_of(parcel.from), bytes);
}

void Exchange::receive(const Parcel& parcel, std::size_t lane) {
    if (fleet_.find(parcel.to) == nullptr || fleet_.find(parcel.from) != nullptr) return;
    Tray& tray = lanes_[parcel.to].at(lane).incoming;
    wait_for(tray);
    write(parcel, lane, tray);
}

void Exchange::write(const Parcel& parcel, std::size_t lane, Tray& tray) {
    const Fleet::Member& receiver = *fleet_.find(parcel.to);
    Lane& own = lanes_[parcel.to].at(lane);
    const cl::CommandQueue& in = ports_[receiver.context_number].in;
    hold_until(in, own.unpacked);
    in.enqueueWriteBuffer(receiver.context.buffer(plan_.mailboxes.in.at(lane), parcel.to), CL_FALSE, 0,
                          bytes_in(parcel), tray.bytes.data(), nullptr, &own.written);
    in.flush();
    tray.copy = own.written;
}

void Exchange::unpack(const Move& move, const Parcel& parcel, std::size_t lane) {
    const Fleet::Member* receiver = fleet_.find(parcel.to);
    if (receiver == nullptr) return;
    const Context& context = receiver->context;
    if (stays_on_device(parcel))
        return copy(move, parcel, false, context.buffer(plan_.mailboxes.out.at(lane), parcel.from));
    Lane& own = lanes_[parcel.to].at(lane);

    hold_until(context.queue, own.written);
    copy(move, parcel, false, context.buffer(plan_.mailboxes.in.at(lane), parcel.to));
    own.unpacked = mark(context.queue);
}

void Exchange::copy_digest(const Parcel& parcel, bool packs, const cl::Buffer& mailbox) {
    const Fleet::Member& member = *fleet_.find(packs ? parcel.from : parcel.to);
    Port& port = ports_[member.context_number];
    Kernel& kernel = (packs ? port.pack_digest : port.unpack_digest).value();
    const PlaneRun planes = packs ? parcel.planes.value().first : parcel.planes.value().second;
    const std::size_t first = parcel.values.first / plan_.cut.digest_planes;
    const std::size_t count = parcel.values.count / plan_.cut.digest_planes;
    kernel.set(0, member.context.buffer(plan_.state, member.shard), mailbox);
    kernel.set(3, cl_int4{{planes.first, planes.step, static_cast<int>(parcel.rows.first), 0}}, cl_ulong{first},
               static_cast<cl_uint>(count));
    kernel.launch({member.shard, Side::home}, {0, count});
}

void Exchange::copy(const Move& move, const Parcel& parcel, bool packs, const cl::Buffer& mailbox) {
    if (parcel.is_digest) return copy_digest(parcel, packs, mailbox);
    const Fleet::Member& member = *fleet_.find(packs ? parcel.from : parcel.to);
    const FieldId id = packs ? move.source : move.target;
    const cl::Buffer& field = member.context.buffer(id.buffer, member.shard);
    const std::size_t start = id.slot * field_size(plan_.cut);
    if (!parcel.planes) {
        const std::size_t offset = (start + parcel.values.first) * real_size_;
        packs ? member.context.queue.enqueueCopyBuffer(field, mailbox, offset, 0, bytes_in(parcel))
              : member.context.queue.enqueueCopyBuffer(mailbox, field, 0, offset, bytes_in(parcel));
        return;
    }
    Port& port = ports_[member.context_number];
    Kernel& kernel = packs ? port.pack : port.unpack;
    const PlaneRun planes = packs ? parcel.planes->first : parcel.planes->second;
    kernel.set(
        0, field, mailbox, cl_ulong{start}, static_cast<cl_uint>(id.buffer == plan_.state ? species_count_ : 1),
        cl_int4{{planes.first, planes.step, static_cast<int>(parcel.rows.first), static_cast<int>(parcel.rows.count)}},
        cl_ulong{parcel.values.first}, static_cast<cl_uint>(parcel.values.count));
    kernel.launch({member.shard, move.side}, {0, parcel.values.count});
}

}  // namespace dapple

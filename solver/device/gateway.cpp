#include "solver/device/gateway.hpp"

#include <algorithm>
#include <cstring>

namespace dapple {
namespace {

cl_uint4 as_vector(const Index3& index, std::size_t last = 0) {
    return {{static_cast<cl_uint>(index[0]), static_cast<cl_uint>(index[1]), static_cast<cl_uint>(index[2]),
             static_cast<cl_uint>(last)}};
}

}  // namespace

Gateway::Gateway(Fleet& fleet, const Problem& problem, const Plan& plan)
    : fleet_(fleet), plan_(plan), real_size_(real_bytes(problem.precision)) {
    const Observation& own = plan.observation;
    for (Context& context : fleet.contexts) {
        const cl::Program& program = context.build(observation_source(problem, plan));
        kernels_.push_back(
            {{context, program, "gather", {plan.state, own.staging, own.constants.buffer, plan.stored}},
             {context, program, "scatter", {own.staging}},
             {context, program, "reduce", {plan.state, own.partials, own.constants.buffer, plan.stored}}});
    }
    if (plan.cut.shards > 1) piece_values_.resize(plan.buffers[own.staging].bytes);
    partials_.resize(plan.cut.units(plan.cut.axis()) * own.reduction_shares * 2 * real_size_);
}

template <class Visit>
void Gateway::each_piece(const Box& box, const Visit& visit) const {
    const Cut& cut = plan_.cut;
    if (cut.shards == 1) return visit(0, Piece{box});
    const std::size_t axis = cut.axis(), count = cut.grid.points.at(axis);
    for (std::size_t shard = 0; shard < cut.shards; ++shard) {
        const auto clip_and_visit = [&](std::size_t first, std::size_t end, std::size_t step) {
            first += divide_up(std::max(first, box.first.at(axis)) - first, step) * step;
            end = std::min(end, box.first.at(axis) + box.extent.at(axis));
            if (first >= end) return;
            Piece piece{box, step};
            piece.box.first.at(axis) = first;
            piece.box.extent.at(axis) = divide_up(end - first, step);
            visit(shard, piece);
        };
        const Range own = cut.own_planes(shard);
        if (!cut.is_folded(axis)) {
            clip_and_visit(own.first, own.end(), 1);
            continue;
        }
        clip_and_visit(2 * own.first, 2 * own.end(), 2);
        clip_and_visit(2 * (count - own.end()) + 1, 2 * (count - own.first), 2);
    }
}

template <class Copy>
void Gateway::each_row(const Piece& piece, const Box& box, std::size_t fields, const Copy& copy) const {
    const std::size_t row_bytes = box.extent[0] * real_size_;
    std::size_t next = 0;
    for (std::size_t field = 0; field < fields; ++field) {
        for (std::size_t z = 0; z < piece.box.extent[2]; ++z) {
            const std::size_t plane = field * box.extent[2] + piece.box.first[2] - box.first[2] + z;
            const std::size_t first_row = plane * box.extent[1] + piece.box.first[1] - box.first[1];
            for (std::size_t y = 0; y < piece.box.extent[1]; ++y)
                copy(next++ * row_bytes, (first_row + y * piece.row_step) * row_bytes, row_bytes);
        }
    }
}

void Gateway::read(std::span<const cl_uint> fields, const Box& box, std::span<std::byte> values) {
    const bool is_whole = plan_.cut.shards == 1;
    each_piece(box, [&](std::size_t shard, const Piece& piece) {
        if (is_whole && !fleet_.leads()) return;
        const std::size_t points = volume(piece.box.extent);
        const auto bytes = (is_whole ? values : piece_values_).first(fields.size() * points * real_size_);
        if (const Fleet::Member* member = fleet_.find(shard)) {
            Kernel& gather = kernels_[member->context_number].gather;
            for (cl_uint place = 0; place < fields.size(); ++place) {
                const std::vector<NodeId>& spectra = plan_.observation.spectra;
                const bool has_modes = std::ranges::count(spectra, plan_.observation.fields[fields[place]]) > 0;
                gather.set(4, as_vector(piece.box.first, piece.row_step),
                           as_vector(piece.box.extent, has_modes ? 1 : 0), place, fields[place]);
                gather.launch({shard}, {0, points});
            }
            member->context.queue.enqueueReadBuffer(member->context[plan_.observation.staging], CL_TRUE, 0,
                                                    bytes.size(), bytes.data());
        }
        fleet_.collect(shard, bytes);
        if (is_whole || !fleet_.leads()) return;
        each_row(piece, box, fields.size(), [&](std::size_t in_piece, std::size_t in_box, std::size_t size) {
            std::memcpy(&values[in_box], &bytes[in_piece], size);
        });
    });
}

void Gateway::write(BufferId target, std::size_t start, std::size_t stride, const Box& box,
                    std::span<const std::byte> values) {
    const bool is_whole = plan_.cut.shards == 1;
    each_piece(box, [&](std::size_t shard, const Piece& piece) {
        const std::size_t points = volume(piece.box.extent), size = points * real_size_;
        if (!is_whole && fleet_.leads()) {
            each_row(piece, box, 1, [&](std::size_t in_piece, std::size_t in_box, std::size_t row) {
                std::memcpy(&piece_values_[in_piece], &values[in_box], row);
            });
        }
        if (!is_whole) fleet_.hand_out(shard, std::span(piece_values_).first(size));
        const Fleet::Member* member = fleet_.find(shard);
        if (member == nullptr) return;
        member->context.queue.enqueueWriteBuffer(member->context[plan_.observation.staging], CL_TRUE, 0, size,
                                                 is_whole ? values.data() : piece_values_.data());
        Kernel& scatter = kernels_[member->context_number].scatter;
        scatter.bind(1, {target});
        scatter.set(2, cl_ulong{start}, static_cast<cl_uint>(stride), as_vector(piece.box.first, piece.row_step),
                    as_vector(piece.box.extent));
        scatter.launch({shard}, {0, points});
    });
}

std::span<const std::byte> Gateway::reduce(cl_uint field, ReductionKind kind, cl_int4 nearest,
                                           std::span<const std::byte> shift) {
    const std::size_t shares = plan_.observation.reduction_shares, unit_bytes = shares * 2 * real_size_;
    for (const Fleet::Member& member : fleet_.members()) {
        Kernel& kernel = kernels_[member.context_number].reduce;
        kernel.set(4, field, static_cast<cl_int>(kind), nearest);
        kernel.set_bytes(7, shift);
        kernel.launch({member.shard}, {0, plan_.cut.own_units(member.shard).count * shares * reduction_group},
                      reduction_group);
    }
    for (std::size_t shard = 0; shard < plan_.cut.shards; ++shard) {
        const Range units = plan_.cut.own_units(shard);
        const auto bytes = std::span(partials_).subspan(units.first * unit_bytes, units.count * unit_bytes);
        if (const Fleet::Member* member = fleet_.find(shard)) {
            member->context.queue.enqueueReadBuffer(member->context.buffer(plan_.observation.partials, shard), CL_TRUE,
                                                    0, bytes.size(), bytes.data());
        }
        fleet_.collect(shard, bytes);
    }
    return partials_;
}

}  // namespace dapple

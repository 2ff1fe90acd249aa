#include "solver/runtime/gather_scatter.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace dapple {

GatherScatter::GatherScatter(DeviceGroup& devices, const Problem& problem, const Plan& plan)
    : devices_(devices),
      plan_(plan),
      real_size_(real_bytes(problem.precision)),
      program_(devices.context.build(observation_source(problem, plan))),
      gather_(devices.context, program_, "gather",
              {plan.state, plan.observation.staging, plan.observation.constants.buffer, plan.stored}),
      scatter_(devices.context, program_, "scatter", {plan.observation.staging}),
      reduce_(devices.context, program_, "reduce",
              {plan.state, plan.observation.partials, plan.observation.constants.buffer, plan.stored,
               plan.observation.requests}) {
    if (plan.decomposition.subdomains > 1) piece_values_.resize(plan.buffers[plan.observation.staging].bytes);
}

// A read may still be on its way to the partials.
GatherScatter::~GatherScatter() { clFinish(devices_.context.queue()); }

template <class Visit>
void GatherScatter::each_piece(const Box& box, const Visit& visit) const {
    const Decomposition& decomposition = plan_.decomposition;
    if (decomposition.subdomains == 1) return visit(0, Piece{box});
    const std::size_t axis = decomposition.axis(), count = decomposition.grid.points.at(axis);
    for (std::size_t subdomain = 0; subdomain < decomposition.subdomains; ++subdomain) {
        const auto clip_and_visit = [&](std::size_t first, std::size_t end, std::size_t step) {
            first += divide_up(std::max(first, box.first.at(axis)) - first, step) * step;
            end = std::min(end, box.first.at(axis) + box.extent.at(axis));
            if (first >= end) return;
            Piece piece{box, step};
            piece.box.first.at(axis) = first;
            piece.box.extent.at(axis) = divide_up(end - first, step);
            visit(subdomain, piece);
        };
        const Range own = decomposition.own_planes(subdomain);
        if (!decomposition.is_folded(axis)) {
            clip_and_visit(own.first, own.end(), 1);
            continue;
        }
        clip_and_visit(2 * own.first, 2 * own.end(), 2);
        clip_and_visit(2 * (count - own.end()) + 1, 2 * (count - own.first), 2);
    }
}

template <class Copy>
void GatherScatter::each_row(const Piece& piece, const Box& box, std::size_t fields, const Copy& copy) const {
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

void GatherScatter::gather(std::span<const cl_uint> fields, std::size_t subdomain, const Piece& piece) {
    const auto has_modes = [&](cl_uint field) {
        return std::ranges::count(plan_.observation.spectra, plan_.observation.fields[field]) > 0;
    };
    for (cl_uint place = 0, count = 0; place < fields.size(); place += count) {
        count = 1;
        while (place + count < fields.size() && fields[place + count] == fields[place] + count &&
               has_modes(fields[place + count]) == has_modes(fields[place]))
            ++count;
        gather_.set(4, as_vector(piece.box.first, piece.row_step),
                    as_vector(piece.box.extent, has_modes(fields[place]) ? 1 : 0), place, fields[place]);
        gather_.launch({subdomain}, {0, volume(piece.box.extent)}, pointwise_group, count);
    }
}

void GatherScatter::stage(cl_uint field, const Box& box) {
    if (plan_.decomposition.subdomains == 1) return gather({&field, 1}, 0, {box});
    std::vector<std::byte> values(devices_.leads() ? volume(box.extent) * real_size_ : 0);
    read({&field, 1}, box, values);
    if (devices_.leads())
        devices_.context.queue.enqueueWriteBuffer(devices_.context[plan_.observation.staging], CL_TRUE, 0,
                                                  values.size(), values.data());
}

void GatherScatter::read(std::span<const cl_uint> fields, const Box& box, std::span<std::byte> values) {
    const bool is_whole = plan_.decomposition.subdomains == 1;
    each_piece(box, [&](std::size_t subdomain, const Piece& piece) {
        const auto bytes =
            (is_whole ? values : piece_values_).first(fields.size() * volume(piece.box.extent) * real_size_);
        if (devices_.holds(subdomain)) {
            gather(fields, subdomain, piece);
            devices_.context.queue.enqueueReadBuffer(devices_.context[plan_.observation.staging], CL_TRUE, 0,
                                                     bytes.size(), bytes.data());
        }
        devices_.collect(subdomain, bytes);
        if (is_whole || !devices_.leads()) return;
        each_row(piece, box, fields.size(), [&](std::size_t in_piece, std::size_t in_box, std::size_t size) {
            std::memcpy(&values[in_box], &bytes[in_piece], size);
        });
    });
}

void GatherScatter::write(BufferId target, std::size_t start, std::size_t stride, const Box& box,
                          std::span<const std::byte> values) {
    const bool is_whole = plan_.decomposition.subdomains == 1;
    each_piece(box, [&](std::size_t subdomain, const Piece& piece) {
        const std::size_t points = volume(piece.box.extent), size = points * real_size_;
        if (!is_whole && devices_.leads()) {
            each_row(piece, box, 1, [&](std::size_t in_piece, std::size_t in_box, std::size_t row) {
                std::memcpy(&piece_values_[in_piece], &values[in_box], row);
            });
        }
        if (!is_whole) devices_.hand_out(subdomain, std::span(piece_values_).first(size));
        if (!devices_.holds(subdomain)) return;
        devices_.context.queue.enqueueWriteBuffer(devices_.context[plan_.observation.staging], CL_TRUE, 0, size,
                                                  is_whole ? values.data() : piece_values_.data());
        scatter_.bind(1, {target});
        scatter_.set(2, cl_ulong{start}, static_cast<cl_uint>(stride), as_vector(piece.box.first, piece.row_step),
                     as_vector(piece.box.extent));
        scatter_.launch({subdomain}, {0, points});
    });
}

std::span<std::byte> GatherScatter::partials_of(std::size_t subdomain) {
    const Range units = plan_.decomposition.own_units(subdomain);
    const std::size_t unit_bytes = requests_.size() * plan_.observation.reduction_shares * 2 * real_size_;
    return std::span(partials_).subspan(units.first * unit_bytes, units.count * unit_bytes);
}

void GatherScatter::start_reducing(std::span<const Request> requests) {
    const Context& context = devices_.context;
    const Decomposition& decomposition = plan_.decomposition;
    if (!std::ranges::equal(requests, requests_)) {
        // It blocks, so no earlier read is left on its way.
        context.queue.enqueueWriteBuffer(context[plan_.observation.requests], CL_TRUE, 0, requests.size_bytes(),
                                         requests.data());
        requests_.assign(requests.begin(), requests.end());
    }
    const std::size_t shares = plan_.observation.reduction_shares;
    partials_.resize(decomposition.units(decomposition.axis()) * requests.size() * shares * 2 * real_size_);
    for (const std::size_t subdomain : devices_.subdomains()) {
        reduce_.launch({subdomain}, {0, decomposition.own_units(subdomain).count * shares * reduction_group},
                       reduction_group, requests.size());
        const std::span<std::byte> bytes = partials_of(subdomain);
        context.queue.enqueueReadBuffer(context.buffer(plan_.observation.partials, subdomain), CL_FALSE, 0,
                                        bytes.size(), bytes.data());
    }
}

void GatherScatter::finish_reducing(std::vector<double>& results) {
    devices_.context.queue.finish();
    for (std::size_t subdomain = 0; subdomain < plan_.decomposition.subdomains; ++subdomain)
        devices_.collect(subdomain, partials_of(subdomain));
    const std::size_t first = results.size();
    for (std::size_t request = 0; request < requests_.size(); ++request)
        results.push_back(!devices_.leads()             ? 0
                          : real_size_ == sizeof(float) ? combine<float>(request)
                                                        : combine<double>(request));
    devices_.transport.broadcast(std::as_writable_bytes(std::span(results).subspan(first)));
}

template <class Real>
double GatherScatter::combine(std::size_t request) {
    const ReductionKind kind = requests_[request].kind;
    const bool is_extreme = kind == ReductionKind::minimum || kind == ReductionKind::maximum;
    const Real sign = kind == ReductionKind::minimum ? -1 : 1;
    long double sum = 0;
    Real greatest = -INFINITY;
    for (std::size_t subdomain = 0; subdomain < plan_.decomposition.subdomains; ++subdomain) {
        const std::span<const std::byte> all = partials_of(subdomain);
        const std::size_t bytes = all.size() / requests_.size();
        for (std::size_t offset = request * bytes; offset < (request + 1) * bytes; offset += 2 * sizeof(Real)) {
            std::array<Real, 2> pair{};
            std::memcpy(pair.data(), &all[offset], sizeof pair);
            if (!is_extreme) sum += pair[0], sum += pair[1];
            if (is_extreme && !(greatest > sign * pair[0]) && !std::isnan(greatest)) greatest = sign * pair[0];
        }
    }
    return is_extreme ? sign * greatest : static_cast<double>(sum);
}

}  // namespace dapple

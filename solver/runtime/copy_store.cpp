#include "solver/runtime/copy_store.hpp"

#include <bit>
#include "solver/codegen/programs.hpp"
#include "solver/model/host/host_field.hpp"
#include "solver/opencl/known_answers.hpp"

namespace dapple {

CopyStore::CopyStore(DeviceGroup& devices, const Problem& problem, const Plan& plan)
    : devices_(devices),
      plan_(plan),
      precision_(problem.precision),
      species_count_(problem.species.size()),
      solved_count_(problem.solved_species().size()),
      place_bytes_(species_count_ * real_bytes(precision_)),
      findings_(plan.copies.groups * 4 * place_bytes_) {
    for (Context& context : devices.contexts) {
        const cl::Program& program = context.build(observation_source(problem, plan));
        kernels_.push_back(
            {{context, program, "swap_values", {plan.state}}, {context, program, "compare", {plan.state}}});
        kernels_.back().compare.bind(4, {plan.copies.partials});
        kernels_.back().compare.bind(6, {plan.stored});
    }
    if (!plan.copies.buffers.empty()) return;
    passing_.resize(plan.buffers[plan.observation.staging].bytes / place_bytes_ * place_bytes_);
    const std::size_t bytes = field_size(plan.decomposition) * place_bytes_;
    for (std::size_t own = 0; own < plan.copies.count; ++own) {
        for (const DeviceGroup::Local& local : devices.locals())
            on_host_.try_emplace({own, local.subdomain}, bytes, HostBudget{}.whole_bytes);
    }
}

template <class Work>
void CopyStore::each_part(Copy copy, bool reads, bool writes, const Work& work) {
    const std::size_t places = field_size(plan_.decomposition);
    for (const DeviceGroup::Local& local : devices_.locals()) {
        if (!plan_.copies.buffers.empty()) {
            work(local, local.context.buffer(plan_.copies.buffers[slot(copy)], local.subdomain), Range{0, places});
            continue;
        }
        Scratch& scratch = on_host_.at({slot(copy), local.subdomain});
        const cl::Buffer& staging = local.context[plan_.observation.staging];
        for (std::size_t first = 0, most = passing_.size() / place_bytes_; first < places; first += most) {
            const Range part{first, std::min(most, places - first)};
            const auto bytes = std::span(passing_).first(part.count * place_bytes_);
            if (reads) {
                scratch.read(first * place_bytes_, bytes);
                local.context.queue.enqueueWriteBuffer(staging, CL_TRUE, 0, bytes.size(), bytes.data());
            }
            work(local, staging, part);
            if (!writes) continue;
            local.context.queue.enqueueReadBuffer(staging, CL_TRUE, 0, bytes.size(), bytes.data());
            scratch.write(first * place_bytes_, bytes);
        }
    }
}

void CopyStore::save(Copy copy) {
    each_part(copy, false, true, [&](const DeviceGroup::Local& local, const cl::Buffer& buffer, Range places) {
        local.context.queue.enqueueCopyBuffer(local.context.buffer(plan_.state, local.subdomain), buffer,
                                              places.first * place_bytes_, 0, places.count * place_bytes_);
    });
}

void CopyStore::load(Copy copy) {
    each_part(copy, true, false, [&](const DeviceGroup::Local& local, const cl::Buffer& buffer, Range places) {
        local.context.queue.enqueueCopyBuffer(buffer, local.context.buffer(plan_.state, local.subdomain), 0,
                                              places.first * place_bytes_, places.count * place_bytes_);
    });
}

void CopyStore::swap_with(Copy copy) {
    each_part(copy, true, true, [&](const DeviceGroup::Local& local, const cl::Buffer& buffer, Range places) {
        Kernel& kernel = kernels_[local.context_number].swap;
        kernel.set(1, buffer, cl_ulong{places.first}, cl_ulong{places.end()});
        kernel.launch({local.subdomain}, {0, places.count});
    });
}

std::vector<Comparison> CopyStore::compare(Copy copy, double share) {
    std::array<std::byte, sizeof(double)> share_bytes{};
    store_real(share_bytes, precision_, 0, share);
    std::vector<Comparison> found(species_count_);
    const auto merge = [](Comparison& all, const Comparison& part) {
        all.difference = std::max(all.difference, part.difference);
        all.values.include(part.values);
    };
    each_part(copy, true, share > 0, [&](const DeviceGroup::Local& local, const cl::Buffer& buffer, Range places) {
        Kernel& kernel = kernels_[local.context_number].compare;
        kernel.set(1, buffer, cl_ulong{places.first}, cl_ulong{places.end()});
        kernel.set_bytes(5, std::span(share_bytes).first(real_bytes(precision_)));
        kernel.launch({local.subdomain}, {0, plan_.copies.groups * plan_.copies.group_size}, plan_.copies.group_size);
        local.context.queue.enqueueReadBuffer(local.context[plan_.copies.partials], CL_TRUE, 0, findings_.size(),
                                              findings_.data());
        for (std::size_t i = 0; i < plan_.copies.groups * species_count_; ++i) {
            const auto part = [&](std::size_t number) { return load_real(findings_, precision_, 4 * i + number); };
            merge(found[i % species_count_], {part(3) == 0 ? part(0) : INFINITY, {part(1), part(2)}});
        }
    });
    devices_.transport.merge_everywhere(std::span(found), merge);
    return found;
}

void CopyStore::check_kernels() {
    const auto fill = [&](double value) {
        std::array<std::byte, sizeof(cl_uint4)> pattern{};
        for (std::size_t i = 0; i < pattern.size() / real_bytes(precision_); ++i)
            store_real(pattern, precision_, i, value);
        for (const DeviceGroup::Local& local : devices_.locals()) {
            local.context.queue.enqueueFillBuffer(local.context.buffer(plan_.state, local.subdomain),
                                                  std::bit_cast<cl_uint4>(pattern), 0,
                                                  plan_.buffers[plan_.state].bytes);
        }
    };
    const auto expect = [&](double share, double difference, double value) {
        const std::vector<Comparison> comparisons = compare(Copy::sound, share);
        for (const auto& [found, values] : std::span(comparisons).first(solved_count_)) {
            if (found != difference)
                throw wrong_answer(devices_.contexts.front(), "the comparison of two steps", found,
                                   Interval::of(difference));
            if (values.low != value || values.high != value)
                throw wrong_answer(devices_.contexts.front(), "the range of a species", values.low,
                                   Interval::of(value));
        }
    };
    fill(3);
    save(Copy::sound);
    fill(1);
    swap_with(Copy::sound);
    expect(0.25, 2, 3);
    expect(0, 0, 3.5);
}

}  // namespace dapple

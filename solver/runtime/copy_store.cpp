#include "solver/runtime/copy_store.hpp"

#include <bit>
#include <numeric>
#include "solver/codegen/programs.hpp"
#include "solver/model/host/host_field.hpp"
#include "solver/opencl/known_answers.hpp"

namespace dapple {

namespace {

Kernel comparing_kernel(const Context& context, const Problem& problem, const Plan& plan, const char* name) {
    return {context,
            context.build(observation_source(problem, plan)),
            name,
            {plan.state, plan.stored, plan.copies.scales, plan.copies.findings}};
}

}  // namespace

CopyStore::Kernels::Kernels(const Context& context, const Problem& problem, const Plan& plan)
    : swap(context, context.build(observation_source(problem, plan)), "swap_values", {plan.state}),
      compare(comparing_kernel(context, problem, plan, "compare")) {
    if (problem.step_control == StepControl::none) return;
    measure_reaction.emplace(comparing_kernel(context, problem, plan, "measure_reaction"))
        .bind(10, {plan.copies.constants.buffer, plan.faults});
}

CopyStore::CopyStore(DeviceGroup& devices, const Problem& problem, const Plan& plan, const Coefficients& coefficients)
    : devices_(devices),
      plan_(plan),
      precision_(problem.precision),
      species_count_(problem.species.size()),
      own_count_(problem.own_species().size()),
      place_bytes_(species_count_ * real_bytes(precision_)),
      slots_(plan.copies.count),
      kernels_(devices.context, problem, plan),
      findings_(plan.buffers[plan.copies.findings].bytes),
      constants_(devices, coefficients, plan.copies.constants) {
    std::iota(slots_.begin(), slots_.end(), 0);
    if (!plan.copies.buffers.empty()) return;
    passing_.resize(plan.buffers[plan.observation.staging].bytes / place_bytes_ * place_bytes_);
    const std::size_t bytes = field_size(plan.decomposition) * place_bytes_;
    for (std::size_t own = 0; own < plan.copies.count; ++own) {
        for (const std::size_t subdomain : devices.subdomains())
            on_host_.try_emplace({own, subdomain}, bytes, HostBudget{}.whole_bytes);
    }
}

template <class Work>
void CopyStore::each_part(std::span<const Copy> copies, bool reads, std::optional<std::size_t> written,
                          const Work& work) {
    const std::size_t places = field_size(plan_.decomposition);
    for (const std::size_t subdomain : devices_.subdomains()) {
        Part part{subdomain, {0, places}};
        if (!plan_.copies.buffers.empty()) {
            for (std::size_t i = 0; i < part.buffers.size(); ++i)
                part.buffers.at(i) =
                    &devices_.context.buffer(plan_.copies.buffers[slot(copies[i % copies.size()])], subdomain);
            work(part);
            continue;
        }
        const cl::Buffer& staging = devices_.context[plan_.observation.staging];
        const std::size_t most = passing_.size() / place_bytes_ / copies.size();
        part.buffers.fill(&staging);
        part.stride = most * species_count_;
        for (std::size_t first = 0; first < places; first += most) {
            part.places = {first, std::min(most, places - first)};
            const auto bytes = std::span(passing_).first(part.places.count * place_bytes_);
            const auto scratch = [&](std::size_t i) -> Scratch& { return on_host_.at({slot(copies[i]), subdomain}); };
            for (std::size_t i = 0; reads && i < copies.size(); ++i) {
                scratch(i).read(first * place_bytes_, bytes);
                devices_.context.queue.enqueueWriteBuffer(staging, CL_TRUE, i * most * place_bytes_, bytes.size(),
                                                          bytes.data());
            }
            work(part);
            if (!written) continue;
            devices_.context.queue.enqueueReadBuffer(staging, CL_TRUE, *written * most * place_bytes_, bytes.size(),
                                                     bytes.data());
            scratch(*written).write(first * place_bytes_, bytes);
        }
    }
}

void CopyStore::save(Copy copy) {
    each_part({&copy, 1}, false, 0, [&](const Part& part) {
        const Context& context = devices_.context;
        context.queue.enqueueCopyBuffer(context.buffer(plan_.state, part.subdomain), *part.buffers[0],
                                        part.places.first * place_bytes_, 0, part.places.count * place_bytes_);
    });
}

void CopyStore::load(Copy copy) {
    each_part({&copy, 1}, true, {}, [&](const Part& part) {
        const Context& context = devices_.context;
        context.queue.enqueueCopyBuffer(*part.buffers[0], context.buffer(plan_.state, part.subdomain), 0,
                                        part.places.first * place_bytes_, part.places.count * place_bytes_);
    });
}

void CopyStore::swap_with(Copy copy) {
    each_part({&copy, 1}, true, 0, [&](const Part& part) {
        Kernel& kernel = kernels_.swap;
        kernel.set(1, *part.buffers[0], cl_ulong{part.places.first}, cl_ulong{part.places.end()});
        kernel.launch({part.subdomain}, {0, part.places.count});
    });
}

void CopyStore::clear_estimates() {
    const std::size_t bytes = field_size(plan_.decomposition) * real_bytes(precision_);
    for (const std::size_t subdomain : devices_.subdomains()) {
        devices_.context.queue.enqueueFillBuffer(devices_.context.buffer(plan_.stored, subdomain), cl_ulong{0},
                                                 plan_.copies.estimates.value_or(0) * bytes, own_count_ * bytes);
    }
}

void CopyStore::launch(Kernel& kernel, const Part& part, ComparisonOrder::Kind kind,
                       const std::array<double, 4>& weights) {
    std::array<std::byte, sizeof weights> bytes{};
    for (std::size_t i = 0; i < weights.size(); ++i) store_real(bytes, precision_, i, weights.at(i));
    kernel.set(4, *part.buffers[0], *part.buffers[1], *part.buffers[2], *part.buffers[3],
               cl_uint4{{static_cast<cl_uint>(part.places.first), static_cast<cl_uint>(part.places.end()),
                         static_cast<cl_uint>(kind), static_cast<cl_uint>(part.stride)}});
    kernel.set_bytes(9, std::span(bytes).first(weights.size() * real_bytes(precision_)));
    kernel.launch({part.subdomain}, {0, plan_.copies.groups * plan_.copies.group_size}, plan_.copies.group_size);
}

void CopyStore::include_findings(bool of_reaction, std::vector<Comparison>& found) {
    const Context& context = devices_.context;
    context.queue.enqueueReadBuffer(context[plan_.copies.findings], CL_TRUE, 0, findings_.size(), findings_.data());
    const std::size_t count = plan_.copies.groups * species_count_,
                      each = findings_.size() / count / real_bytes(precision_);
    for (std::size_t i = 0; i < count; ++i) {
        const auto at = [&](std::size_t number) { return load_real(findings_, precision_, each * i + number); };
        Comparison own{{-at(2), at(3)}, {-at(0), at(1)}, at(4)};
        if (of_reaction && i % species_count_ < own_count_)
            own = {own.values, own.error, own.change, at(8), at(9), at(10), at(11), at(5)};
        found[i % species_count_].include(own);
    }
}

std::vector<Comparison> CopyStore::compare(const ComparisonOrder& order, const std::vector<double>& scales) {
    using Kind = ComparisonOrder::Kind;
    if (!scales.empty() && scales != scales_) devices_.context.upload(plan_.copies.scales, scales_ = scales);
    if (order.measures_reaction) constants_.update_for_time(order.time);
    const std::size_t read = order.kind == Kind::interpolation ? interpolated_nodes
                             : order.kind == Kind::embedded    ? 1
                                                               : 2;
    const bool finds = order.kind != Kind::correction;
    const bool extrapolates = order.kind == Kind::difference && order.changes_state();
    std::vector<Comparison> found(species_count_);
    each_part(std::span(order.copies).first(read), true, extrapolates ? std::optional<std::size_t>(1) : std::nullopt,
              [&](const Part& part) {
                  if (order.measures_reaction && kernels_.measure_reaction)
                      launch(*kernels_.measure_reaction, part, order.kind,
                             {order.reaction_step, order.step, order.constant, order.count});
                  launch(kernels_.compare, part, order.kind, order.weights);
                  if (finds) include_findings(order.measures_reaction, found);
              });
    if (!finds) return {};
    devices_.transport.merge_everywhere(std::span(found),
                                        [](Comparison& all, const Comparison& part) { all.include(part); });
    return found;
}

void CopyStore::check_kernels() {
    const auto fill = [&](double value) {
        std::array<std::byte, sizeof(cl_uint4)> pattern{};
        for (std::size_t i = 0; i < pattern.size() / real_bytes(precision_); ++i)
            store_real(pattern, precision_, i, value);
        for (const std::size_t subdomain : devices_.subdomains()) {
            devices_.context.queue.enqueueFillBuffer(devices_.context.buffer(plan_.state, subdomain),
                                                     std::bit_cast<cl_uint4>(pattern), 0,
                                                     plan_.buffers[plan_.state].bytes);
        }
    };
    const auto expect = [&](double share, double difference, double value) {
        const std::vector<Comparison> comparisons = compare({.weights = {share}, .measures_reaction = true});
        for (const Comparison& found : std::span(comparisons).first(own_count_)) {
            const Bounds& values = found.values;
            if (found.greatest_error() != difference)
                throw wrong_answer(devices_.context, "the comparison of two steps", found.greatest_error(),
                                   Interval::of(difference));
            if (values.low != value || values.high != value)
                throw wrong_answer(devices_.context, "the range of a species", values.low, Interval::of(value));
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

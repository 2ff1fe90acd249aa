#include "solver/runtime/multigrid.hpp"

#include "solver/codegen/programs.hpp"
#include "solver/linear/aggregation.hpp"
#include "solver/plan/addresses.hpp"
#include "solver/plan/device_profile.hpp"

namespace dapple {

Multigrid::Multigrid(DeviceGroup& devices, const Problem& problem, const Plan& plan)
    : devices_(devices),
      plan_(plan),
      own_(plan.multigrid.value()),
      real_size_(real_bytes(problem.precision)),
      whole_bytes_(field_size({problem.grid}) * real_size_),
      kernel_(devices.context, devices.context.build(multigrid_source(problem, own_)), "multigrid",
              {own_.indices, own_.values, own_.whole.value_or(plan.stored)}) {}

void Multigrid::choose_levels() {
    const Context& context = devices_.context;
    gather(own_.links);
    const std::size_t places = whole_bytes_ / real_size_;
    std::vector<float> links(own_.links.count * places);
    std::vector<std::byte> bytes(whole_bytes_);
    for (std::size_t i = 0; i < own_.links.count; ++i) {
        context.queue.enqueueReadBuffer(context[own_.whole.value_or(plan_.stored)], CL_TRUE,
                                        (own_.whole ? i : own_.links.first + i) * whole_bytes_, bytes.size(),
                                        bytes.data());
        for (std::size_t place = 0; place < places; ++place)
            links[i * places + place] = static_cast<float>(load_real(bytes, context.precision, place));
    }
    const Hierarchy hierarchy = aggregate(plan_.decomposition.grid, own_, links);

    // A launch costs more than a small level, so one work-group takes those in a row.
    std::vector<cl_uint> listed;
    const auto add = [&](std::vector<Batch>& batches, MultigridOperation operation, std::size_t level) {
        const cl_uint first = hierarchy.level_starts[level], end = hierarchy.level_starts[level + 1];
        const auto number = static_cast<cl_uint>(listed.size() / 4);
        listed.insert(listed.end(), {static_cast<cl_uint>(operation), first, end, 0});
        const std::size_t share = own_.group_size > 1 ? own_.group_size : DeviceProfile::serial_multigrid_nodes;
        const std::size_t groups = end - first <= 2 * share ? 1 : divide_up(end - first, share);
        if (groups > 1 || batches.empty() || batches.back().groups > 1) batches.push_back({number, number, groups});
        ++batches.back().end;
    };
    using enum MultigridOperation;
    const std::size_t levels = hierarchy.level_starts.size() - 1;
    assembly_.clear(), cycle_.clear();
    add(assembly_, load_matrix, 0);
    for (std::size_t level = 1; level < levels; ++level)
        add(assembly_, sum_rows, level), add(assembly_, weaken_rows, level);
    for (std::size_t level = 0; level < levels; ++level)
        add(cycle_, level == 0 ? load_right_side : restrict_residual, level), add(cycle_, sweep_down, level);
    for (std::size_t level = levels; level-- > 0;) {
        if (level + 1 < levels) add(cycle_, prolong, level);
        add(cycle_, sweep_up, level), add(cycle_, level == 0 ? sweep_to_field : last_sweep, level);
    }

    // As the kernel finds them.
    std::size_t first = 0;
    const auto upload = [&](const std::vector<cl_uint>& indices, std::size_t room) {
        if (!indices.empty())
            context.queue.enqueueWriteBuffer(context[own_.indices], CL_TRUE, first * sizeof(cl_uint),
                                             indices.size() * sizeof(cl_uint), indices.data());
        first += room;
    };
    upload(listed, 4 * MultigridPlan::most_operations);
    for (const auto* indices :
         {&hierarchy.row_starts, &hierarchy.parents, &hierarchy.member_starts, &hierarchy.members})
        upload(*indices, own_.most_nodes + 1);
    for (const auto* indices : {&hierarchy.columns, &hierarchy.offset_numbers}) upload(*indices, own_.most_entries);
}

void Multigrid::assemble() {
    gather(own_.matrix);
    launch(assembly_, own_.matrix, {});
}

void Multigrid::apply(Field from, Field to) {
    gather(from);
    launch(cycle_, from, to);
    if (own_.whole) copy_planes(to, false);
}

void Multigrid::launch(const std::vector<Batch>& batches, Field from, Field to) {
    for (const Batch& batch : batches) {
        kernel_.set(3, cl_uint4{{batch.first, batch.end, own_.whole ? 0 : from.first, own_.whole ? 0 : to.first}});
        kernel_.launch({devices_.subdomains().front()}, {0, batch.groups * own_.group_size}, own_.group_size);
    }
}

Range Multigrid::bytes_of_subdomain(std::size_t subdomain) const {
    const Decomposition& decomposition = plan_.decomposition;
    const std::size_t unit = whole_bytes_ / decomposition.units(decomposition.axis());
    const Range units = decomposition.own_units(subdomain);
    return {units.first * unit, units.count * unit};
}

void Multigrid::copy_planes(Field field, bool gathers) {
    const Context& context = devices_.context;
    const Decomposition& decomposition = plan_.decomposition;
    for (const std::size_t subdomain : devices_.subdomains()) {
        const Range bytes = bytes_of_subdomain(subdomain);
        Index3 start{};
        start.at(decomposition.axis()) = decomposition.own_planes(subdomain).first;
        const cl::Buffer &part = context.buffer(plan_.stored, subdomain), &whole = context[own_.whole.value()];
        for (std::size_t i = 0; i < field.count; ++i) {
            const std::size_t in_part = ((field.first + i) * field_size(decomposition) +
                                         place_of(decomposition, subdomain, start)) *
                                        real_size_,
                              in_whole = i * whole_bytes_ + bytes.first;
            gathers ? context.queue.enqueueCopyBuffer(part, whole, in_part, in_whole, bytes.count)
                    : context.queue.enqueueCopyBuffer(whole, part, in_whole, in_part, bytes.count);
        }
    }
}

void Multigrid::gather(Field field) {
    if (!own_.whole) return;
    copy_planes(field, true);
    const Range own = devices_.context.subdomains;
    const std::size_t first = bytes_of_subdomain(own.first).first, end = bytes_of_subdomain(own.end() - 1).end();
    for (std::size_t i = 0; i < field.count; ++i)
        devices_.share(*own_.whole, {i * whole_bytes_, whole_bytes_}, {first, end - first});
}

}  // namespace dapple

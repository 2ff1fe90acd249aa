#include "solver/runtime/multigrid.hpp"

#include "solver/codegen/multigrid_code.hpp"
#include "solver/plan/addresses.hpp"
#include "solver/runtime/aggregation.hpp"

namespace dapple {

Multigrid::Multigrid(DeviceGroup& devices, const Problem& problem, const Plan& plan)
    : devices_(devices),
      plan_(plan),
      own_(plan.multigrid.value()),
      real_size_(real_bytes(problem.precision)),
      whole_bytes_(field_size({problem.grid}) * real_size_),
      assembly_{make_kernel("assemble")},
      cycle_{make_kernel("cycle")} {}

Kernel Multigrid::make_kernel(const char* name) const {
    const Context& context = devices_.context;
    Kernel kernel(context, context.build(multigrid_source(context.precision, own_)), name,
                  {own_.indices, own_.values, own_.whole.value_or(plan_.stored)});
    kernel.set(3, room_of(plan_.decomposition.grid, own_));
    return kernel;
}

void Multigrid::choose_levels() {
    const Context& context = devices_.context;
    gather(own_.links);
    const auto [levels, lone_cells] = aggregate(context, plan_.decomposition.grid, own_,
                                                own_.whole.value_or(plan_.stored), own_.whole ? 0 : own_.links.first);

    // A launch costs more than a small level, so one work-group takes those in a row.
    std::vector<cl_uint4> listed;
    const auto add = [&](Sequence& sequence, MultigridOperation operation, Range nodes) {
        if (nodes.count == 0) return;
        const auto number = static_cast<cl_uint>(listed.size());
        listed.push_back(
            {{static_cast<cl_uint>(operation), static_cast<cl_uint>(nodes.first), static_cast<cl_uint>(nodes.end())}});
        const std::size_t groups = nodes.count <= 2 * own_.group_nodes ? 1 : divide_up(nodes.count, own_.group_nodes);
        std::vector<Batch>& batches = sequence.batches;
        if (groups > 1 || batches.empty() || batches.back().groups > 1) batches.push_back({number, number, groups});
        ++batches.back().end;
    };
    using enum MultigridOperation;
    add(assembly_, load_matrix, lone_cells), add(assembly_, load_matrix, levels[0]);
    for (const Range nodes : std::span(levels).subspan(1))
        add(assembly_, sum_rows, nodes), add(assembly_, weaken_rows, nodes);
    add(cycle_, solve_alone, lone_cells);
    for (std::size_t level = 0; level < levels.size(); ++level) {
        add(cycle_, level == 0 ? load_right_side : restrict_residual, levels[level]);
        add(cycle_, sweep_down, levels[level]);
        if (level + 1 < levels.size()) add(cycle_, keep_residual, levels[level]);
    }
    for (std::size_t level = levels.size(); level-- > 0;)
        add(cycle_, sweep_up, levels[level]), add(cycle_, level == 0 ? sweep_to_field : last_sweep, levels[level]);
    context.queue.enqueueWriteBuffer(context[own_.indices], CL_TRUE, 0, listed.size() * sizeof(cl_uint4),
                                     listed.data());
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

void Multigrid::launch(Sequence& sequence, Field from, Field to) {
    for (const Batch& batch : sequence.batches) {
        sequence.kernel.set(4,
                            cl_uint4{{batch.first, batch.end, own_.whole ? 0 : from.first, own_.whole ? 0 : to.first}});
        sequence.kernel.launch({devices_.subdomains().front()}, {0, batch.groups * own_.group_size}, own_.group_size);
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

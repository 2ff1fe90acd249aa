#include "solver/runtime/launcher.hpp"

#include <algorithm>
#include <utility>

#include "solver/plan/decomposition/decomposition.hpp"
#include "solver/runtime/checks/checks.hpp"

namespace dapple {

Launcher::Launcher(DeviceGroup& devices, const Problem& problem, const Plan& plan)
    : devices_(devices), problem_(problem), plan_(plan), passes_(devices.context, problem, plan) {
    if (plan.decomposition.subdomains == 1) return;
    exchange_.emplace(devices, problem, plan);

    if (plan.decomposition.transposes()) {
        transposer_.emplace(devices, plan, problem, passes_, *exchange_);
        return;
    }
    const std::size_t most = plan.message_buffers.values;
    halos_ = halo_schedule(plan.decomposition, problem.species.size(), most);
    if (!plan.cycle[0].empty()) crossing_ = plan.cycle[0].back().pass;
    field_halos_ = halo_schedule(plan.decomposition, 1, most);
}

LinkReport Launcher::connect() {
    if (!exchange_) return {};
    LinkReport report = exchange_->connect();
    if (transposer_ && devices_.assignments.size() > 1 && report.direct == report.links)
        report.links_fields = transposer_->link_fields();
    return report;
}

void Launcher::check(const std::vector<PassId>& passes, const Coefficients& coefficients) {
    for (const PassId pass : passes) check_pass(devices_.context, problem_, plan_, coefficients, passes_, pass);
    note_change();
    const Context& context = devices_.context;
    const std::size_t given = plan_.given_fields * field_size(plan_.decomposition) * real_bytes(problem_.precision);
    for (const std::size_t subdomain : devices_.subdomains()) {
        for (const auto& [id, first] : {std::pair(plan_.stored, given), {plan_.state, 0}, {plan_.scalars, 0}}) {
            if (first < plan_.buffers[id].bytes)
                context.queue.enqueueFillBuffer(context.buffer(id, subdomain), cl_uint2{}, first,
                                                plan_.buffers[id].bytes - first);
        }
    }
}

void Launcher::warm_up(const Coefficients& coefficients) {
    passes_.list_cells();
    std::vector<PassId> passes;
    for (PassId pass = 0; pass < plan_.passes.size(); ++pass) {
        if (std::ranges::count(plan_.programs[plan_.initial].passes, pass) == 0) passes.push_back(pass);
    }
    for (const PassId pass : passes) enqueue(pass, {});
    transpose_to_x_lines();
    check(passes, coefficients);
    if (plan_.decomposition.has_halos() && devices_.transport.carries_values())
        check_halos(devices_.context, problem_, plan_, [&] { exchange_->run({halos_, {plan_.state}, {plan_.state}}); });
    devices_.context.queue.finish();
}

void Launcher::launch(PassId pass, const Span& span, std::size_t subdomain, Range pairs) {
    if (pairs.count > 0) passes_[pass].enqueue(span, {subdomain}, pairs);
}

void Launcher::fill_halos_for(PassId pass, const ProgramArguments& arguments) {
    const Footprint& footprint = plan_.footprints[pass];
    const FormulaPass* formulas = formulas_in(plan_.passes[pass]);
    if (formulas == nullptr) {
        with_halos_.erase({plan_.state});
        return;
    }
    for (const FieldId field : plan_.used_fields(*formulas, footprint.read_in_halos, arguments)) {
        if (with_halos_.insert(field).second)
            exchange_->run({field.buffer == plan_.state ? halos_ : field_halos_, field, field});
    }
    for (const FieldId field : plan_.used_fields(*formulas, footprint.overwritten, arguments)) with_halos_.erase(field);
    if (footprint.sets_species) with_halos_.erase({plan_.state});
}

// Each context has the parts of its own units, and needs all.
void Launcher::share_partials(const ReductionPass& pass) {
    const Context& context = devices_.context;
    const Decomposition& decomposition = plan_.decomposition;
    const std::size_t unit_bytes = pass.shares * pass.reductions.size() * 2 * real_bytes(problem_.precision);
    const std::size_t first = decomposition.own_units(context.subdomains.first).first * unit_bytes,
                      end = decomposition.own_units(context.subdomains.end() - 1).end() * unit_bytes;
    devices_.share(plan_.partials, {0, decomposition.units(decomposition.axis()) * unit_bytes}, {first, end - first});
}

void Launcher::enqueue(PassId pass, const Span& span) {
    if (exchange_ && plan_.decomposition.is_by_rows) fill_halos_for(pass, span.arguments);
    if (const auto* reduction = std::get_if<ReductionPass>(&plan_.passes[pass]);
        reduction != nullptr && reduction->finishes && !reduction->reductions.empty() &&
        devices_.assignments.size() > 1) {
        flush();
        share_partials(*reduction);
    }
    if (transposer_) return transposer_->enqueue(pass, span);
    const std::size_t first = std::exchange(crossed_pairs_, 0);
    for (const std::size_t subdomain : devices_.subdomains())
        launch(pass, span, subdomain, {first, passes_[pass].pair_count() - first});
}

Range Launcher::interior(PassId pass, std::size_t subdomain) {
    const Decomposition& decomposition = plan_.decomposition;
    const BuiltPass& built = passes_[pass];
    const std::size_t per_unit = built.pair_count() / decomposition.part_units(decomposition.halo_axis),
                      granule = built.granule();
    // The last tile may be half padding, which a halo then overwrites.
    const std::size_t edge = decomposition.reach / Decomposition::unit_planes(decomposition.halo_axis) + 1,
                      own = decomposition.own_units(subdomain).count;
    const std::size_t first = divide_up(edge * per_unit, granule) * granule;
    const std::size_t end = round_down((std::max(own, edge) - edge) * per_unit, granule);
    return first < end ? Range{first, end - first} : Range{};
}

void Launcher::cross_halos_up_to(std::size_t rows) {
    const std::size_t ready =
        round_down(round_down(rows, 2) * plan_.decomposition.units(0), passes_[crossing_].granule());
    for (const std::size_t subdomain : devices_.subdomains())
        launch(crossing_, {}, subdomain, {crossed_pairs_, ready - crossed_pairs_});
    crossed_pairs_ = ready;
}

// In 3D the interior fills the first half of the rounds, and the lines whose halos have come the second.
void Launcher::enqueue_and_fill_halos(PassId pass, const Span& span) {
    for (const std::size_t subdomain : devices_.subdomains()) {
        const Range inner = interior(pass, subdomain);
        launch(pass, span, subdomain, {0, inner.first});
        launch(pass, span, subdomain, {inner.end(), passes_[pass].pair_count() - inner.end()});
    }
    const std::size_t rounds = halos_.size(), portions = (plan_.decomposition.halo_axis == 2 ? rounds / 2 : rounds) + 1;
    std::size_t arrived_rows = 0;
    exchange_->run({halos_, {plan_.state}, {plan_.state}}, [&](std::size_t portion) {
        if (portion > MessageBuffers::depth)
            arrived_rows = std::max(arrived_rows, halos_[portion - MessageBuffers::depth - 1].arrived);
        if (portion > portions) {
            const std::size_t due_rows = plan_.decomposition.grid.points[1] * (portion - portions) /
                                         (rounds + MessageBuffers::depth - 1 - portions);
            cross_halos_up_to(std::min(arrived_rows, due_rows));
            return;
        }
        for (const std::size_t subdomain : devices_.subdomains()) {
            const Range inner = interior(pass, subdomain);
            const std::size_t granule = passes_[pass].granule();
            const std::size_t from = round_down(inner.count * (portion - 1) / portions, granule);
            launch(pass, span, subdomain,
                   {inner.first + from, round_down(inner.count * portion / portions, granule) - from});
        }
    });
}

}  // namespace dapple

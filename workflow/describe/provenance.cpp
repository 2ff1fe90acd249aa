#include "workflow/describe/provenance.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "solver/model/spectral/taper.hpp"
#include "workflow/describe/descriptions.hpp"

namespace dapple {

Provenance provenance_of(const Problem& problem, const Placement& placement) {
    const auto distinct = [&](std::string DeviceInfo::*member) {
        std::set<std::string> values;
        for (const Assignment& assignment : placement.assignments) values.insert(assignment.device.*member);
        return fmt::format("{}", fmt::join(values, "; "));
    };
    return {DAPPLE_VERSION, distinct(&DeviceInfo::name), distinct(&DeviceInfo::driver),
            tapered_axis(problem) ? describe_layout(problem, placement.plan) : ""};
}

void warn_of_changes(const Provenance& before, const Provenance& now, Listener& listener) {
    if (std::tie(before.version, before.device, before.driver) != std::tie(now.version, now.device, now.driver)) {
        listener.warn(fmt::format(
            "the checkpoint was written by Dapple {} on {} (driver {}); here the last bits may round otherwise",
            before.version, before.device, before.driver));
    }
    if (before.layout == now.layout) return;
    const auto named = [](const std::string& layout) { return layout.empty() ? "transpose" : layout; };
    listener.warn(
        fmt::format("the layout changes from '{}' to '{}', so the bits will differ from those of a run that kept it",
                    named(before.layout), named(now.layout)));
}

}  // namespace dapple

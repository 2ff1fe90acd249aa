#include "solver/runtime/links.hpp"

#include "solver/runtime/direct_links.hpp"
#include "solver/support/stopwatch.hpp"

namespace dapple {

LinkReport probe_links(const std::vector<Assignment>& assignments) {
    constexpr std::size_t bytes = std::size_t{32} << 20;
    std::vector<std::shared_ptr<Connection>> connections;
    std::vector<DirectLinks::End> ends;
    try {
        for (const Assignment& assignment : assignments) {
            connections.push_back(assignment.device.limits.imports_cuda_memory ? connect(assignment.device) : nullptr);
            ends.push_back({0, ends.size(), connections.back().get()});
        }
        DirectLinks links(ends, LinkBuffers::for_messages(bytes), no_transport());
        LinkReport report = links.report();
        double longest = 0;
        for (std::size_t link = 0; link < ends.size() * ends.size(); ++link) {
            const std::size_t from = link / ends.size(), to = link % ends.size();
            if (!links.connects(from, to)) continue;
            const Stopwatch watch;
            for (std::size_t channel = 0; channel < DirectLinks::channels; ++channel)
                links.start_copy(from, to, 2 * channel, {0, bytes}, channel);
            for (std::size_t channel = 0; channel < DirectLinks::channels; ++channel) links.wait(to, channel);
            longest = std::max(longest, watch.seconds());
            report.slowest_bytes_per_second = DirectLinks::channels * bytes / longest;
        }
        return report;
    } catch (const DeviceError& error) {
        return {assignments.size() * (assignments.size() - 1), 0, error.what()};
    }
}

}  // namespace dapple

#include "solver/support/parallel.hpp"

#include <sched.h>
#include <algorithm>
#include <future>
#include <vector>

namespace dapple {

std::size_t usable_cores() {
    cpu_set_t cores{};
    sched_getaffinity(0, sizeof cores, &cores);
    return static_cast<std::size_t>(std::max(CPU_COUNT(&cores), 1));
}

void parallel_for(std::size_t count, std::size_t least_share,
                  const std::function<void(std::size_t, std::size_t)>& work) {
    if (count < 2 * least_share) return work(0, count);
    const std::size_t parts = std::min(usable_cores(), count / least_share);
    std::vector<std::future<void>> others;
    for (std::size_t part = 1; part < parts; ++part)
        others.push_back(std::async(std::launch::async, work, count * part / parts, count * (part + 1) / parts));
    work(0, count / parts);
    for (std::future<void>& other : others) other.get();
}

}  // namespace dapple

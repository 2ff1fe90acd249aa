#pragma once

#include <cstddef>
#include <functional>

namespace dapple {

/// Those that the process may run on.
std::size_t usable_cores();

/// Calls `work(first, end)` for ranges that cover [0, count), on the cores that the process may use, and passes on an
/// exception. A thread is worth starting for `least_share` items.
void parallel_for(std::size_t count, std::size_t least_share,
                  const std::function<void(std::size_t, std::size_t)>& work);

}  // namespace dapple

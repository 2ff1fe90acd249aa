#pragma once

#include <csignal>
#include <map>
#include <string_view>

// PoCL shows no device if it cannot write its cache of kernels, and aborts on a damaged entry. In either case a
// process takes a temporary cache instead. NVIDIA's driver passes over such a cache by itself.
namespace dapple {

/// Before the first call of OpenCL. It keeps the command for a RestartOnCrash.
void choose_kernel_cache(char** argv);

/// In the first two minutes of its life, a crash starts the command again, once, with a temporary cache.
/// It does nothing under MPI. Make it after the devices are listed, when PoCL has set its own handlers.
class RestartOnCrash {
public:
    /// `done_flag` is left out of the command, since its work must not be repeated.
    explicit RestartOnCrash(std::string_view done_flag = {});
    ~RestartOnCrash();
    RestartOnCrash(const RestartOnCrash&) = delete;
    RestartOnCrash& operator=(const RestartOnCrash&) = delete;

private:
    std::map<int, struct sigaction> earlier_;
};

}  // namespace dapple

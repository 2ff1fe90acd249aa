#pragma once

#include <sys/types.h>
#include <condition_variable>
#include <deque>
#include <filesystem>
#include <functional>
#include <list>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "solver/support/descriptors.hpp"

namespace dapple {

/// With this argument and a device's index, a program must call serve_builds() and nothing else.
inline constexpr std::string_view builder_argument = "--build-kernels";

/// Names the program that takes that argument. Until then, kernels are built one by one. Call it before OpenCL starts,
/// since some loaders cut the list of drivers in the environment, which that program needs whole.
void name_builder_program(const std::filesystem::path& program);
bool has_builder_program();

/// Hands each source from the standard input to `build`, until that input ends.
void serve_builds(const std::function<void(const std::string&)>& build);

/// NVIDIA's driver builds one program at a time in a process, but keeps each on disk for all. So other processes build
/// them side by side, and this one then finds them there. A process that fails costs only that gain.
class KernelBuilders {
public:
    KernelBuilders(std::size_t device, std::size_t most_processes) : device_(device), most_(most_processes) {}
    /// Ends the processes at once.
    ~KernelBuilders();
    KernelBuilders(const KernelBuilders&) = delete;
    KernelBuilders& operator=(const KernelBuilders&) = delete;

    /// Urgent ones go before those that are waiting.
    void add(std::vector<std::string> sources, bool are_urgent);
    [[nodiscard]] bool is_building(const std::string& source);
    /// The caller is about to build that source. If a process is at work on it, this waits for that.
    void take_over(const std::string& source);
    /// Until all is built and the processes have ended. Other runs may have to give up a core first.
    void wait(const std::function<bool()>& is_called_off = {});

private:
    struct Builder {
        pid_t process = 0;  ///< 0 once it has ended.
        std::thread thread{};
    };

    void start_builders();
    bool start_builder();
    void feed(Builder& builder, const Descriptor& socket);

    std::size_t device_, most_, running_ = 0;
    std::mutex mutex_;
    std::condition_variable progress_;
    std::deque<std::string> waiting_;
    std::set<std::string> unbuilt_;  ///< Those, and the ones in work.
    std::list<Builder> builders_;
};

}  // namespace dapple

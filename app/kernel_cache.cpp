#include "app/kernel_cache.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <list>
#include <string>

#include <vector>

#include "app/console.hpp"
#include "app/ranks/launch.hpp"

namespace dapple {
namespace {

constexpr const char* restart_mark = "DAPPLE_RESTARTED";

/// A new directory that lasts as long as this object; empty if it could not be made.
struct TemporaryCache {
    explicit TemporaryCache(const std::filesystem::path& parent) : path(parent / "dapple-XXXXXX") {
        if (mkdtemp(path.data()) == nullptr) path.clear();
    }
    ~TemporaryCache() {
        std::error_code ignored;
        std::filesystem::remove_all(path, ignored);
    }
    TemporaryCache(const TemporaryCache&) = delete;
    TemporaryCache& operator=(const TemporaryCache&) = delete;

    std::string path;
};

/// All that the handler needs is ready beforehand, since it may not allocate.
struct Restart {
    std::list<std::string> variables;  ///< Copies, since some OpenCL loaders write into the environment.
    std::vector<char*> arguments, environment;
    sigset_t blocked{};
    std::chrono::steady_clock::time_point deadline;
};

Restart& prepared_restart() {
    static Restart restart;
    return restart;
}

extern "C" void start_again(int signal) {
    const Restart& restart = prepared_restart();
    pthread_sigmask(SIG_SETMASK, &restart.blocked, nullptr);
    if (std::chrono::steady_clock::now() < restart.deadline)
        execve("/proc/self/exe", restart.arguments.data(), restart.environment.data());
    static_cast<void>(std::signal(signal, SIG_DFL));
    static_cast<void>(std::raise(signal));
}

std::filesystem::path usual_kernel_cache() {
    if (const char* chosen = std::getenv("POCL_CACHE_DIR")) return chosen;
    const char *caches = std::getenv("XDG_CACHE_HOME"), *home = std::getenv("HOME");
    if (caches != nullptr && *caches != 0) return std::filesystem::path(caches) / "pocl/kcache";
    return home != nullptr ? std::filesystem::path(home) / ".cache/pocl/kcache" : "/tmp/pocl/kcache";
}

}  // namespace

void choose_kernel_cache(char** argv) {
    Restart& restart = prepared_restart();
    for (; *argv != nullptr; ++argv) restart.arguments.push_back(*argv);
    restart.arguments.push_back(nullptr);
    restart.variables = {fmt::format("{}=1", restart_mark)};
    for (char** variable = environ; *variable != nullptr; ++variable) restart.variables.emplace_back(*variable);
    for (std::string& variable : restart.variables) restart.environment.push_back(variable.data());
    restart.environment.push_back(nullptr);
    pthread_sigmask(SIG_SETMASK, nullptr, &restart.blocked);

    const std::filesystem::path usual = usual_kernel_cache();
    std::error_code ignored;
    if (std::getenv(restart_mark) != nullptr) {
        warn(fmt::format("dapple: starting again after a crash, without the kernel cache; if that helps, delete {}",
                         usual.string()));
    } else {
        std::filesystem::create_directories(usual, ignored);
        if (!TemporaryCache(usual).path.empty()) return;
    }
    static const TemporaryCache spare(std::filesystem::temp_directory_path(ignored));
    if (!spare.path.empty()) setenv("POCL_CACHE_DIR", spare.path.c_str(), 1);
}

RestartOnCrash::RestartOnCrash(std::string_view done_flag) {
    std::vector<char*>& arguments = prepared_restart().arguments;
    if (arguments.empty() || std::getenv(restart_mark) != nullptr || ranks().ranks() > 1) return;
    if (!done_flag.empty())
        std::erase_if(arguments, [&](const char* word) {
            return word != nullptr && std::string_view(word).starts_with(done_flag);
        });
    // A later crash is no sign of the cache, and a restart would reset the clock of --wall-time.
    prepared_restart().deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
    struct sigaction action {};
    action.sa_handler = start_again;
    for (const int signal : {SIGABRT, SIGBUS, SIGSEGV}) sigaction(signal, &action, &earlier_[signal]);
}

RestartOnCrash::~RestartOnCrash() {
    for (const auto& [signal, action] : earlier_) sigaction(signal, &action, nullptr);
}

}  // namespace dapple

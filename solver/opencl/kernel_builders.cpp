// A source travels with a 0 byte after it, and one byte comes back when it is built.
#include "solver/opencl/kernel_builders.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <csignal>
#include <iostream>
#include <utility>

namespace dapple {
namespace {

struct BuilderCommand {
    std::string program;
    std::vector<std::string> variables;  ///< Of the environment.
};

BuilderCommand& builder_command() {
    static BuilderCommand command;
    return command;
}

bool build_through(const Descriptor& socket, const std::string& source) {
    for (std::size_t sent = 0; sent <= source.size();) {
        const ssize_t count = send(socket.get(), &source[sent], source.size() + 1 - sent, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR) return false;
        sent += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
    }
    char answer = 0;
    return TEMP_FAILURE_RETRY(recv(socket.get(), &answer, 1, 0)) == 1;
}

}  // namespace

void name_builder_program(const std::filesystem::path& program) {
    BuilderCommand& command = builder_command() = {program, {}};
    for (char** variable = environ; *variable != nullptr; ++variable) command.variables.emplace_back(*variable);
}

bool has_builder_program() { return !builder_command().program.empty(); }

// It must not hold its parent's files, such as the lock of a run, nor slow its steps.
void serve_builds(const std::function<void(const std::string&)>& build) {
    constexpr int most_descriptors = 4096, low_priority = 10;
    for (int number = STDERR_FILENO + 1; number < most_descriptors; ++number) close(number);
    [[maybe_unused]] const int priority = nice(low_priority);
    for (std::string source; std::getline(std::cin, source, '\0') && !std::cin.eof();) {
        build(source);
        if (send(STDIN_FILENO, "", 1, MSG_NOSIGNAL) != 1) return;
    }
}

KernelBuilders::~KernelBuilders() {
    {
        const std::lock_guard lock(mutex_);
        waiting_.clear();
        for (const Builder& builder : builders_) {
            if (builder.process != 0) kill(builder.process, SIGKILL);
        }
    }
    for (Builder& builder : builders_) builder.thread.join();
}

void KernelBuilders::add(std::vector<std::string> sources, bool are_urgent) {
    const std::lock_guard lock(mutex_);
    // The longest tend to take longest.
    std::ranges::sort(sources, std::greater(), &std::string::size);
    for (std::string& source : sources) {
        if (unbuilt_.insert(source).second) waiting_.push_back(source);
    }
    if (are_urgent)
        std::stable_partition(waiting_.begin(), waiting_.end(),
                              [&](const std::string& source) { return std::ranges::count(sources, source) > 0; });
    start_builders();
}

// A process takes about as long to start as a program to build. Runs that start together share the machine's cores.
void KernelBuilders::start_builders() {
    while (running_ < std::min({most_, (unbuilt_.size() + 1) / 2, running_ + waiting_.size()}) && start_builder()) {
    }
}

bool KernelBuilders::start_builder() {
    Descriptor core = claim_core();
    std::array<int, 2> ends{};
    if (core.get() < 0 && errno == EADDRINUSE) return false;
    if (core.get() < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        most_ = 0;
        return false;
    }
    Descriptor own(ends[0]);
    const Descriptor theirs(ends[1]);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDIN_FILENO);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
        posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_WRONLY, 0);
    auto [program, variables] = builder_command();
    std::vector<char*> environment(variables.size() + 1);
    std::ranges::transform(variables, environment.begin(), [](std::string& variable) { return variable.data(); });
    std::string argument(builder_argument), device = std::to_string(device_);
    const std::array<char*, 4> arguments{program.data(), argument.data(), device.data(), nullptr};
    pid_t process = 0;
    const int error = posix_spawn(&process, program.c_str(), &actions, nullptr, arguments.data(), environment.data());
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) {
        most_ = 0;
        return false;
    }
    Builder& builder = builders_.emplace_back(Builder{process});
    builder.thread =
        std::thread([this, &builder, socket = std::move(own), core = std::move(core)] { feed(builder, socket); });
    ++running_;
    return true;
}

// A process holds memory on the device, so it ends as soon as there is nothing left to build.
void KernelBuilders::feed(Builder& builder, const Descriptor& socket) {
    std::unique_lock lock(mutex_);
    for (bool is_alive = true; is_alive && !waiting_.empty();) {
        const std::string source = std::move(waiting_.front());
        waiting_.pop_front();
        lock.unlock();
        is_alive = build_through(socket, source);
        lock.lock();
        unbuilt_.erase(source);
        if (!is_alive) most_ = 0;
        progress_.notify_all();
    }
    --running_;
    progress_.notify_all();
    const pid_t process = std::exchange(builder.process, 0);
    lock.unlock();
    kill(process, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(process, nullptr, 0));
}

bool KernelBuilders::is_building(const std::string& source) {
    const std::lock_guard lock(mutex_);
    return unbuilt_.contains(source);
}

void KernelBuilders::take_over(const std::string& source) {
    std::unique_lock lock(mutex_);
    if (std::erase(waiting_, source) > 0) unbuilt_.erase(source);
    start_builders();
    progress_.wait(lock, [&] { return !unbuilt_.contains(source); });
}

void KernelBuilders::wait(const std::function<bool()>& is_called_off) {
    constexpr std::chrono::milliseconds patience(100);
    std::unique_lock lock(mutex_);
    while ((running_ > 0 || (most_ > 0 && !waiting_.empty())) && !(is_called_off && is_called_off())) {
        start_builders();
        progress_.wait_for(lock, patience);
    }
}

}  // namespace dapple

#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

namespace dapple {

/// Runs jobs in order on a thread of its own. Buffers and queue are bounded, so a slow disk holds the caller back.
/// After a job fails no later one runs, and every method throws that failure.
class Writer {
public:
    using Buffer = std::span<std::byte>;

    explicit Writer(std::vector<Buffer> buffers);
    /// Finishes the jobs that are queued.
    ~Writer();
    Writer(const Writer&) = delete;
    Writer& operator=(const Writer&) = delete;

    /// Waits for a free buffer.
    Buffer take_buffer();
    /// The buffer, if any, is free again when the job is done.
    void submit(std::function<void()> job, Buffer buffer = {});
    /// Waits for all jobs.
    void drain();
    void throw_if_failed();

private:
    struct Job {
        std::function<void()> run;
        Buffer buffer;
    };

    void work();
    std::unique_lock<std::mutex> wait_until(const std::function<bool()>& is_ready);

    std::mutex mutex_;
    std::condition_variable changed_;
    std::vector<Buffer> free_buffers_;
    std::deque<Job> jobs_;  ///< The first may be running.
    std::exception_ptr failure_;
    bool is_closing_ = false;
    std::thread thread_;
};

}  // namespace dapple

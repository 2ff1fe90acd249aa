#include "workflow/output/writer.hpp"

namespace dapple {

Writer::Writer(std::vector<Buffer> buffers) : free_buffers_(std::move(buffers)), thread_([this] { work(); }) {}

Writer::~Writer() {
    {
        const std::lock_guard lock(mutex_);
        is_closing_ = true;
    }
    changed_.notify_all();
    thread_.join();
}

std::unique_lock<std::mutex> Writer::wait_until(const std::function<bool()>& is_ready) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return failure_ || is_ready(); });
    if (failure_) std::rethrow_exception(failure_);
    return lock;
}

Writer::Buffer Writer::take_buffer() {
    const auto lock = wait_until([this] { return !free_buffers_.empty(); });
    const Buffer buffer = free_buffers_.back();
    free_buffers_.pop_back();
    return buffer;
}

void Writer::submit(std::function<void()> job, Buffer buffer) {
    constexpr std::size_t longest_queue = 256;
    const auto lock = wait_until([this] { return jobs_.size() < longest_queue; });
    jobs_.push_back({std::move(job), buffer});
    changed_.notify_all();
}

void Writer::drain() {
    wait_until([this] { return jobs_.empty(); });
}

void Writer::throw_if_failed() {
    wait_until([] { return true; });
}

void Writer::work() {
    std::unique_lock lock(mutex_);
    while (!failure_) {
        changed_.wait(lock, [this] { return is_closing_ || !jobs_.empty(); });
        if (jobs_.empty()) return;
        const Job job = std::move(jobs_.front());
        lock.unlock();
        std::exception_ptr failure;
        try {
            job.run();
        } catch (...) {
            failure = std::current_exception();
        }
        lock.lock();
        failure_ = std::move(failure);
        jobs_.pop_front();
        if (!job.buffer.empty()) free_buffers_.push_back(job.buffer);
        changed_.notify_all();
    }
}

}  // namespace dapple

#pragma once

#include <list>

#include "solver/plan/window.hpp"

namespace dapple {

class Stepper;

/// Equal for runs that can step in one batch. None for a plan with several subdomains, or with steps through the
/// library.
std::optional<std::string> batch_key(const Problem& problem, const Plan& plan);

/// Steps many runs on one connection in shared launches, to the bits that each would reach alone.
///
/// Each run's work is what it would be alone, on a fiber. That pauses where the run would launch a window of steps.
/// When all have paused, the windows of the runs with one batch_key() are launched together, whatever their lengths and
/// steps. For that, the buffers of those runs move into slots of common ones, where they stay.
class Batch {
public:
    /// For up to so many runs.
    explicit Batch(std::size_t capacity);
    ~Batch();
    Batch(const Batch&) = delete;
    Batch& operator=(const Batch&) = delete;

    /// Calls `work` with each number below `count`. An exception passes on once all have ended.
    void run(std::size_t count, const std::function<void(std::size_t)>& work);

    /// Within run(), pauses until the window has been launched, with its notes in the stepper's faults if it takes any.
    /// Returns false if the stepper must launch it alone.
    static bool share(Stepper& stepper, const QueuedWindow& window);

    /// How many windows have shared their launches.
    [[nodiscard]] std::size_t shared_windows() const { return shared_windows_; }

    /// A stepper's place in a batch.
    struct Seat;

private:
    class Slots;
    struct Member;

    void launch_waiting();
    /// Null if the device has no room for them.
    std::shared_ptr<Slots> slots_for(const std::string& key, const Stepper& model);

    std::size_t capacity_, shared_windows_ = 0;
    std::list<Member> members_;
    std::map<std::string, std::weak_ptr<Slots>> slots_;
    std::set<std::string> without_room_;
    const std::function<void(std::size_t)>* work_ = nullptr;
};

}  // namespace dapple

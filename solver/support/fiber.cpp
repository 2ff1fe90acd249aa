#include "solver/support/fiber.hpp"

#include <sys/mman.h>
#include <ucontext.h>

#include <condition_variable>
#include <mutex>
#include <new>
#include <thread>

namespace dapple {

#ifndef DAPPLE_SANITIZED

struct Fiber::State {
    /// As a thread's, since a driver may compile on it. Only the pages that are used take memory.
    static constexpr std::size_t stack_bytes = std::size_t{8} << 20, guard_bytes = std::size_t{1} << 16;

    /// makecontext passes no pointer.
    static State*& resumed() {
        thread_local State* state = nullptr;
        return state;
    }

    [[noreturn]] static void run() {
        for (State& state = *resumed();; swapcontext(&state.own, &state.caller)) state.work();
    }

    std::function<void()> work;
    void* stack = nullptr;
    ucontext_t own{}, caller{};
};

Fiber::Fiber(std::function<void()> work) : state_(new State{std::move(work)}) {
    state_->stack = mmap(nullptr, State::stack_bytes, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (state_->stack == MAP_FAILED) throw std::bad_alloc();  // NOLINT(performance-no-int-to-ptr)
    mprotect(state_->stack, State::guard_bytes, PROT_NONE);
    getcontext(&state_->own);
    state_->own.uc_stack.ss_sp = state_->stack;
    state_->own.uc_stack.ss_size = State::stack_bytes;
    makecontext(&state_->own, State::run, 0);
}

Fiber::~Fiber() { munmap(state_->stack, State::stack_bytes); }

void Fiber::resume() {
    State::resumed() = state_.get();
    swapcontext(&state_->caller, &state_->own);
}

void Fiber::pause() { swapcontext(&state_->own, &state_->caller); }

#else

// The sanitizers cannot follow a change of stacks, so under them two threads take turns.
struct Fiber::State {
    void give_turn(bool to_fiber) {
        const std::lock_guard lock(mutex);
        is_fibers_turn = to_fiber;
        changed.notify_all();
    }

    void await_turn(bool of_fiber) {
        std::unique_lock lock(mutex);
        changed.wait(lock, [&] { return is_fibers_turn == of_fiber; });
    }

    std::mutex mutex;
    std::condition_variable changed;
    bool is_fibers_turn = false, is_closing = false;
    std::thread thread;
};

Fiber::Fiber(std::function<void()> work) : state_(new State) {
    state_->thread = std::thread([this, work = std::move(work)] {
        for (state_->await_turn(true); !state_->is_closing; pause()) work();
    });
}

Fiber::~Fiber() {
    state_->is_closing = true;
    state_->give_turn(true);
    state_->thread.join();
}

void Fiber::resume() {
    state_->give_turn(true);
    state_->await_turn(false);
}

void Fiber::pause() {
    state_->give_turn(false);
    state_->await_turn(true);
}

#endif

}  // namespace dapple

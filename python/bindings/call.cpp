#include "python/bindings/call.hpp"

#include <dlfcn.h>
#include <unistd.h>
#include "solver/support/files.hpp"

namespace dapple {

nb::str to_text(std::string_view text) {
    return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
}

SignalGuard::SignalGuard() {
    for (std::size_t signal = 1; signal < earlier_.size(); ++signal)
        sigaction(static_cast<int>(signal), nullptr, &earlier_.at(signal));
}

// Another thread may have installed one of the user's meanwhile, so it goes by the library that holds the handler.
void SignalGuard::restore() const {
    for (std::size_t signal = 1; signal < earlier_.size(); ++signal) {
        struct sigaction now {};
        sigaction(static_cast<int>(signal), nullptr, &now);
        Dl_info place{};
        if (now.sa_handler == earlier_.at(signal).sa_handler ||
            dladdr(reinterpret_cast<void*>(now.sa_handler), &place) == 0)
            continue;
        const std::string library = Path(place.dli_fname).filename();
        if (library.starts_with("libpocl") || library.starts_with("libLLVM") || library.starts_with("libclang"))
            sigaction(static_cast<int>(signal), &earlier_.at(signal), nullptr);
    }
}

Call::Call(nb::handle reporter, bool must_save, StopLimits limits)
    : StopControl(std::move(limits)), reporter_(reporter), must_save_(must_save) {
    static const pid_t first_process = getpid();
    if (getpid() != first_process)
        throw DeviceError(
            "OpenCL does not survive a fork; start processes with multiprocessing.get_context('spawn'), or use "
            "dapple.sweep");
}

void Call::in_python(const std::function<void()>& work) {
    const nb::gil_scoped_acquire acquired;
    try {
        work();
    } catch (const nb::python_error&) {
        if (!must_save_) throw;
        if (!raised_) raised_ = std::current_exception();
        request_stop("an interrupt");
    }
}

void Call::poll() {
    constexpr double interval = 0.02;
    if (elapsed_.seconds() < next_poll_) return;
    next_poll_ = elapsed_.seconds() + interval;
    in_python([] {
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
    });
}

void Call::warn(std::string_view line) {
    in_python([&] { reporter_.attr("warn")(to_text(line)); });
}

void Call::waiting(std::string_view line) {
    const nb::gil_scoped_acquire acquired;
    try {
        reporter_.attr("progress")(0.0, to_text(line));
    } catch (nb::python_error& error) {
        error.discard_as_unraisable(reporter_);  // this thread has no caller
    }
}

bool Call::wants_progress() {
    poll();
    return elapsed_.seconds() >= next_progress_;
}

void Call::progress(double share, const std::string& text, const std::string& /*details*/) {
    constexpr double interval = 0.1;
    next_progress_ = elapsed_.seconds() + interval;
    in_python([&] { reporter_.attr("progress")(share, to_text(text)); });
}

}  // namespace dapple

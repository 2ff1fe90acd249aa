#include "app/console_listener.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <algorithm>
#include <cmath>

namespace dapple {
namespace {

// Seconds.
constexpr double redraw_interval = 0.1, first_log_line = 5, longest_log_interval = 600;

std::size_t terminal_columns() {
    constexpr std::size_t usual = 80;
    winsize size{};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : usual;
}

}  // namespace

bool ConsoleListener::wants_progress() {
    if (!elapsed_) {
        elapsed_.emplace();
        is_terminal_ = isatty(STDERR_FILENO) != 0;
        next_report_ = is_terminal_ ? 0 : first_log_line;
    }
    return elapsed_->seconds() >= next_report_;
}

void ConsoleListener::progress(double share, const std::string& text, const std::string& details) {
    const double now = elapsed_.value_or(Stopwatch{}).seconds();
    next_report_ = now + (is_terminal_ ? redraw_interval : std::min(now, longest_log_interval));
    const std::string figures = fmt::format("{:3.0f}%  {}", std::floor(100 * share), text);
    if (!is_terminal_) return say(figures + details);
    // A line that wraps cannot be redrawn.
    constexpr std::size_t width = 20;
    const auto filled = static_cast<std::size_t>(share * width);
    const std::string line =
        fmt::format("[{}{}] {}", std::string(filled, '#'), std::string(width - filled, '.'), figures);
    show_status(line.substr(0, terminal_columns() - 1));
}

}  // namespace dapple

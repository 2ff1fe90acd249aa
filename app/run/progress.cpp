#include "app/run/progress.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "app/console.hpp"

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

std::string format_duration(double seconds) {
    const double minutes = std::round(seconds / 60);
    if (seconds < 100) return fmt::format("{:.{}f} s", seconds, seconds < 10 ? 1 : 0);
    if (minutes < 100) return fmt::format("{:.0f} min", minutes);
    return fmt::format("{:.0f} h {:02.0f} min", std::floor(minutes / 60), std::fmod(minutes, 60));
}

ProgressLine::ProgressLine()
    : is_terminal_(isatty(STDERR_FILENO) != 0), next_report_(is_terminal_ ? 0 : first_log_line) {}

void Progress::report(Step step) {
    if (!line_.is_due() || step == first_) return;
    const double rate = static_cast<double>(step - first_) / line_.seconds();
    line_.show(static_cast<double>(step) / static_cast<double>(end_),
               fmt::format("t = {:.6g}  {:.{}f} steps/s  {} left", clock_.time(step), rate, rate < 100 ? 2 : 0,
                           format_duration(static_cast<double>(end_ - step) / rate)),
               fmt::format("  (step {} of {})", step, end_));
}

void ProgressLine::show(double share, const std::string& text, const std::string& for_the_log) {
    const double now = seconds();
    next_report_ = now + (is_terminal_ ? redraw_interval : std::min(now, longest_log_interval));
    const std::string figures = fmt::format("{:3.0f}%  {}", std::floor(100 * share), text);
    if (!is_terminal_) return say(figures + for_the_log);

    // A line that wraps cannot be redrawn.
    constexpr std::size_t width = 20;
    const auto filled = static_cast<std::size_t>(share * width);
    const std::string line =
        fmt::format("[{}{}] {}", std::string(filled, '#'), std::string(width - filled, '.'), figures);
    show_status(line.substr(0, terminal_columns() - 1));
}

}  // namespace dapple

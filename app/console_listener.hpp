#pragma once

#include <optional>
#include "app/console.hpp"
#include "solver/support/listener.hpp"
#include "solver/support/stopwatch.hpp"

namespace dapple {

/// Prints what the library says. Progress is a bar on a terminal; in a log file, a line at growing intervals.
class ConsoleListener final : public Listener {
public:
    void note(std::string_view line) override { say(line); }
    void warn(std::string_view line) override { dapple::warn(line); }
    bool wants_progress() override;
    void progress(double share, const std::string& text, const std::string& details) override;

private:
    bool is_terminal_ = false;
    std::optional<Stopwatch> elapsed_;  ///< Since the first step.
    double next_report_ = 0;
};

}  // namespace dapple

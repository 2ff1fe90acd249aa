#pragma once

#include <set>
#include <string>
#include <string_view>

namespace dapple {

/// Hears what the library has to say, which itself never prints. This one ignores it all.
class Listener {
public:
    virtual ~Listener() = default;

    virtual void note(std::string_view /*line*/) {}
    virtual void warn(std::string_view /*line*/) {}
    /// Of work that takes a while and has no progress to report. It may come from another thread.
    virtual void waiting(std::string_view line) { note(line); }
    /// Whether it is time for progress(), whose text is dear to make at every step.
    virtual bool wants_progress() { return false; }
    /// `details` are for a log, which has more room than a status line.
    virtual void progress(double /*share*/, const std::string& /*text*/, const std::string& /*details*/) {}

    /// For what each member of a sweep would say again.
    void warn_once(const std::string& line) {
        if (said_.insert(line).second) warn(line);
    }

private:
    std::set<std::string> said_;
};

inline Listener& no_listener() {
    thread_local Listener listener;
    return listener;
}

/// Passes all on, opened with a name.
class NamedListener final : public Listener {
public:
    NamedListener(Listener& listener, const std::string& name) : listener_(listener), prefix_(name + ": ") {}

    void note(std::string_view line) override { listener_.note(std::string(prefix_).append(line)); }
    void warn(std::string_view line) override { listener_.warn(std::string(prefix_).append(line)); }
    void waiting(std::string_view line) override { listener_.waiting(std::string(prefix_).append(line)); }

private:
    Listener& listener_;
    std::string prefix_;
};

}  // namespace dapple

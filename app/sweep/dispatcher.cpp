#include "app/sweep/dispatcher.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <future>

#include "app/run/progress.hpp"
#include "app/sweep/shift.hpp"

namespace dapple {
namespace {

/// How many members may be open at once. Each keeps a few files open, and the usual soft limit is only 1024.
std::size_t claim_descriptors() {
    constexpr rlim_t each = 8, reserve = 64, plenty = 1 << 16;
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = std::max(limit.rlim_cur, std::min(limit.rlim_max, plenty));
    setrlimit(RLIMIT_NOFILE, &limit);
    getrlimit(RLIMIT_NOFILE, &limit);
    return (std::max(limit.rlim_cur, reserve + each) - reserve) / each;
}

/// Where members run: one device, or all of them together for a member that none holds alone.
struct Station {
    std::vector<DeviceInfo> devices;
    std::shared_ptr<Connection> connection{};
    std::unique_ptr<Shift> shift = std::make_unique<Shift>();
    bool is_filling = true;

    [[nodiscard]] Placement place_member(const Problem& problem) const {
        DeviceRequest request{DeviceRequest::Kind::listed};
        for (std::size_t i = 0; i < devices.size(); ++i) request.indices.push_back(i);
        return place(problem, request, devices);
    }

    [[nodiscard]] bool holds(const Problem& problem) const {
        try {
            return !place_member(problem).seats.empty();
        } catch (const DeviceError&) {
            return false;
        }
    }
};

class Dispatcher {
public:
    Dispatcher(const Sweep& sweep, std::vector<Standing>& standings, StopControl& stop)
        : sweep_(sweep), standings_(standings), stop_(stop) {
        for (std::size_t number = 0; number < standings.size(); ++number) {
            if (standings[number].is_open()) waiting_.push_back(number);
        }
        open_count_ = waiting_.size();
    }

    std::size_t run(const std::vector<DeviceInfo>& devices) {
        for (DeviceInfo device : devices) {
            device.limits.memory_bytes /=
                static_cast<std::size_t>(std::ranges::count(devices, device.index, &DeviceInfo::index));
            stations_.push_back({{device}});
        }
        work_through();
        if (too_large_.empty()) return largest_batch_;
        stations_.clear();
        stations_.push_back({devices});
        waiting_ = std::move(too_large_);
        work_through();
        return largest_batch_;
    }

private:
    void work_through() {
        for (bool is_busy = true; is_busy;) {
            fill();
            std::vector<Shift*> moving;
            for (Station& station : stations_) {
                if (station.shift->prepare()) moving.push_back(station.shift.get());
            }
            // On a stop, every device has started its checkpoints by now, before any report is written.
            for (Station& station : stations_) {
                if (std::ranges::count(moving, station.shift.get()) == 0) relieve(station);
            }
            advance(moving);
            for (Shift* shift : moving) shift->record();
            report();
            is_busy = !moving.empty() || (!waiting_.empty() && !stop_.is_urgent());
        }
    }

    /// Deals members to the stations that are free, one at a time, so that a small sweep takes all devices.
    void fill() {
        const std::size_t most_each = std::max<std::size_t>(1, most_open_ / stations_.size());
        for (bool has_dealt = true; has_dealt;) {
            has_dealt = false;
            for (Station& station : stations_) {
                station.is_filling = station.is_filling && !waiting_.empty() && station.shift->size() < most_each &&
                                     !stop_.is_urgent() && offer_next(station);
                has_dealt = has_dealt || station.is_filling;
            }
        }
    }

    /// Returns whether the next member has left the queue.
    bool offer_next(Station& station) {
        auto member = std::make_unique<Member>(sweep_, waiting_.front());
        const Problem& problem = member->configuration().problem;
        std::optional<Placement> placement;
        try {
            placement = station.place_member(problem);
        } catch (const DeviceError&) {
            if (stations_.size() == 1) throw;
            if (std::ranges::any_of(stations_, [&](const Station& other) { return other.holds(problem); }))
                return false;
            too_large_.push_back(waiting_.front());
        }
        if (placement && !station.shift->has_room(problem, *placement)) return false;
        waiting_.pop_front();
        if (!placement) return true;
        if (station.devices.size() == 1) {
            if (!station.connection) station.connection = connect(station.devices[0]);
            placement->seats[0].connection = station.connection;
        }
        station.shift->admit(std::move(member), std::move(*placement), stop_);
        return true;
    }

    static void advance(const std::vector<Shift*>& shifts) {
        std::vector<std::future<void>> others;
        for (std::size_t i = 1; i < shifts.size(); ++i)
            others.push_back(std::async(std::launch::async, &Shift::advance, shifts[i]));
        if (!shifts.empty()) shifts[0]->advance();
        for (std::future<void>& other : others) other.get();
    }

    void relieve(Station& station) {
        for (const auto& member : station.shift->conclude()) standings_[member->number()] = member->standing();
        ended_count_ += station.shift->size();
        largest_batch_ = std::max(largest_batch_, station.shift->largest_batch());
        station.shift = std::make_unique<Shift>();
        station.is_filling = true;
    }

    void report() {
        auto done = static_cast<double>(ended_count_);
        for (const Station& station : stations_) done += station.shift->work_done();
        const double share = done / static_cast<double>(open_count_);
        if (!first_share_) {
            first_share_ = share;
            since_first_ = {};
        }
        if (share <= *first_share_ || since_first_.seconds() < 1 || !progress_.is_due()) return;
        progress_.show(share,
                       fmt::format("{} of {} members done  {} left", ended_count_, open_count_,
                                   format_duration(since_first_.seconds() * (1 - share) / (share - *first_share_))),
                       "");
    }

    const Sweep& sweep_;
    std::vector<Standing>& standings_;
    StopControl& stop_;
    const std::size_t most_open_ = claim_descriptors();
    std::deque<std::size_t> waiting_, too_large_;
    std::vector<Station> stations_;
    std::size_t open_count_ = 0, ended_count_ = 0, largest_batch_ = 0;
    ProgressLine progress_;
    std::optional<double> first_share_;  ///< Members that continue start part of the way.
    Stopwatch since_first_;
};

}  // namespace

std::size_t run_members(const Sweep& sweep, std::vector<Standing>& standings, const std::vector<DeviceInfo>& devices,
                        StopControl& stop) {
    return Dispatcher(sweep, standings, stop).run(devices);
}

}  // namespace dapple

#include "app/run/placement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include "app/console.hpp"
#include "app/ranks/launch.hpp"
#include "app/run/descriptions.hpp"
#include "solver/schemes/schemes.hpp"
#include "solver/text.hpp"

namespace dapple {
namespace {

DeviceLimits common_limits(const std::vector<Seat>& seats) {
    DeviceLimits common = seats.front().device.limits;
    for (const Seat& seat : seats) {
        for (const auto limit : {&DeviceLimits::memory_bytes, &DeviceLimits::largest_allocation,
                                 &DeviceLimits::local_bytes, &DeviceLimits::group_size, &DeviceLimits::vector_bytes}) {
            common.*limit = std::min(common.*limit, seat.device.limits.*limit);
        }
    }
    return common;
}

std::size_t total_memory(const std::vector<Seat>& seats) {
    std::size_t total = 0;
    for (const Seat& seat : seats) total += seat.device.limits.memory_bytes;
    return total;
}

/// Gives every seat a shard, and the rest as evenly as their memory allows. Returns whether all have found room.
bool deal_shards(const Plan& plan, std::vector<Seat>& seats) {
    std::vector<std::size_t> room;
    for (Seat& seat : seats) {
        room.push_back(plan.room_on(seat.device.limits));
        seat.shards = {};
        if (room.back() == 0) return false;
    }
    for (std::size_t left = plan.cut.shards; left > 0;) {
        const std::size_t before = left;
        for (std::size_t i = 0; i < seats.size() && left > 0; ++i) {
            if (seats[i].shards.count == room[i]) continue;
            ++seats[i].shards.count;
            --left;
        }
        if (left == before) return false;
    }
    for (std::size_t i = 1; i < seats.size(); ++i) seats[i].shards.first = seats[i - 1].shards.end();
    return true;
}

/// A shard for each seat if that fits. Finer ones get under the largest allocation, and fill unequal devices.
std::optional<Placement> try_to_fit(const Problem& problem, std::vector<Seat> seats) {
    constexpr std::size_t refinements = 32;
    const std::size_t most = most_shards(problem), idle = seats.size() - std::min(seats.size(), most);
    seats.resize(seats.size() - idle);
    const DeviceLimits limits = common_limits(seats);
    for (std::size_t tries = 0, each = 1; tries < refinements; ++tries) {
        Plan plan = make_plan(problem, limits, {.shards = std::min(most, each * seats.size())});
        if (deal_shards(plan, seats)) return Placement{seats, limits, std::move(plan), idle};
        if (plan.cut.shards == most || plan.device_bytes() - plan.device_bytes(0) > 2 * total_memory(seats)) break;
        each = std::max(each + 1, each * plan.largest_buffer() / limits.largest_allocation);
    }
    return std::nullopt;
}

/// Steps each axis down through the fast lengths 2^n and 3 * 2^n, the least reduced first.
std::string what_would_fit(const Problem& problem, const std::vector<Seat>& seats) {
    Problem smaller = problem;
    smaller.precision = Precision::float32;
    const bool fits_in_single = try_to_fit(smaller, seats).has_value();
    smaller.precision = problem.precision;
    Index3& points = smaller.grid.points;
    const auto share_left = [&](std::size_t axis) {
        const auto count = static_cast<double>(points.at(axis));
        return count <= 2 ? 0 : count / static_cast<double>(problem.grid.points.at(axis));
    };
    do {
        const auto axis = std::max({0U, 1U, 2U}, [&](auto a, auto b) { return share_left(a) < share_left(b); });
        if (share_left(axis) == 0) return "no grid would fit";
        const std::size_t power = std::bit_floor(points.at(axis) - 1);
        points.at(axis) = power + power / 2 < points.at(axis) ? power + power / 2 : power;
    } while (!try_to_fit(smaller, seats));
    return fmt::format("{} points would fit{}", describe_points(smaller.grid),
                       fits_in_single ? ", and so would this grid in single precision" : "");
}

std::string bytes_in_full(std::size_t bytes) {
    return fmt::format("{} ({} bytes)", format_bytes(static_cast<double>(bytes)), bytes);
}

[[noreturn]] void refuse_size(const Problem& problem, std::vector<Seat> seats) {
    const std::string smaller = what_would_fit(problem, seats);
    seats.resize(std::min(seats.size(), most_shards(problem)));
    const DeviceLimits limits = common_limits(seats);
    const Plan plan = make_plan(problem, limits, {.shards = seats.size()});
    const bool is_one = seats.size() == 1;
    throw DeviceError(fmt::format(
        "the problem does not fit {}: it needs {}; {} {}, with at most {} in one buffer. {}",
        is_one ? "device " + describe_device(seats[0].device) : fmt::format("{} devices", seats.size()),
        bytes_in_full(seats.size() * plan.device_bytes(1)), is_one ? "the device has" : "they have",
        bytes_in_full(total_memory(seats)), format_bytes(static_cast<double>(limits.largest_allocation)), smaller));
}

/// Deals the first `per_rank` devices for each rank of a host over those ranks. Each rank gets one at least, and
/// contexts on one device divide its memory.
std::vector<Seat> take_seats(const std::vector<Machine>& machines, std::size_t per_rank) {
    std::vector<Seat> seats;
    std::map<std::string, std::size_t> ranks_on, seen_on;
    std::map<std::pair<std::string, std::size_t>, std::size_t> contexts_on;
    for (const Machine& machine : machines) ++ranks_on[machine.host];
    for (std::size_t rank = 0; rank < machines.size(); ++rank) {
        const auto& [host, devices] = machines[rank];
        const std::size_t first = seen_on[host]++ % devices.size(), stride = ranks_on[host];
        for (std::size_t i = first; i < devices.size() && i / stride < per_rank; i += stride) {
            seats.push_back({rank, devices[i], {}});
            ++contexts_on[{host, devices[i].index}];
        }
    }
    for (Seat& seat : seats) {
        seat.device.limits.memory_bytes /= contexts_on[{machines[seat.rank].host, seat.device.index}];
        if (seat.device.limits.prefers_serial == seats[0].device.limits.prefers_serial) continue;
        throw InputError(fmt::format("devices {} and {} are of two kinds, and cannot share a run",
                                     describe_device(seats[0].device), describe_device(seat.device)));
    }
    return seats;
}

/// By index, for the life of the process.
std::set<std::size_t>& failed_devices() {
    static std::set<std::size_t> indices;
    return indices;
}

/// PoCL 7 miscompiles VkFFT's barriers with its usual method. It reads this variable at each build.
bool switch_pocl_method(const DeviceInfo& device) {
    constexpr const char* variable = "POCL_WORK_GROUP_METHOD";
    return device.platform == "Portable Computing Language" && device.driver.starts_with("7.") &&
           std::getenv(variable) == nullptr && setenv(variable, "cbs", 0) == 0;
}

/// A sweep, or a test of convergence, places many problems.
void warn_once(const std::string& line) {
    static std::set<std::string> said;
    if (said.insert(line).second) warn(line);
}

std::string cannot_be_used(const DeviceInfo& device) {
    return fmt::format("device {}, with the driver {}, cannot be used: {}", describe_device(device), device.platform,
                       device.unfitness);
}

/// Best first. Those that are passed over for a worse one are named.
std::vector<DeviceInfo> usable_devices(std::vector<DeviceInfo> devices) {
    devices = by_preference(std::move(devices));
    std::erase_if(devices, [](const DeviceInfo& device) { return failed_devices().contains(device.index); });
    const auto is_usable = [](const DeviceInfo& device) { return device.unfitness.empty(); };
    const auto best = std::ranges::find_if(devices, is_usable);
    if (best == devices.end())
        throw DeviceError(fmt::format("{}. {}",
                                      devices.empty() ? "no other device was found" : cannot_be_used(devices.front()),
                                      driver_advice()));
    std::for_each(devices.begin(), best, [](const DeviceInfo& device) { warn_once(cannot_be_used(device)); });
    std::erase_if(devices, std::not_fn(is_usable));
    return devices;
}

}  // namespace

void on_fit_devices(const DeviceRequest& request, const std::function<void()>& work) {
    while (true) {
        try {
            return work();
        } catch (const UnfitDevice& unfit) {
            if (ranks().ranks() == 1 && switch_pocl_method(list_devices().at(unfit.index))) {
                say(fmt::format("{}\ntrying PoCL's other way of compiling, POCL_WORK_GROUP_METHOD=cbs", unfit.what()));
                continue;
            }
            if (request.kind == DeviceRequest::Kind::listed || ranks().ranks() > 1 ||
                !failed_devices().insert(unfit.index).second)
                throw;
            const auto is_left = [](const DeviceInfo& device) {
                return device.unfitness.empty() && !failed_devices().contains(device.index);
            };
            if (std::ranges::none_of(list_devices(), is_left)) throw;
            warn(fmt::format("{}\ntaking another device", unfit.what()));
        }
    }
}

std::vector<DeviceInfo> eligible_devices(Precision precision, const DeviceRequest& request,
                                         std::vector<DeviceInfo> devices) {
    if (devices.empty()) throw no_device_error();
    const auto cannot_compute = [&](const DeviceInfo& device) {
        return precision == Precision::float64 && !device.has_double;
    };
    const auto lacks_double = [](const DeviceInfo& device) {
        return fmt::format("device {} has no double precision; 'precision: single' would run there",
                           describe_device(device));
    };
    if (request.kind == DeviceRequest::Kind::listed) {
        std::vector<DeviceInfo> listed;
        for (const std::size_t index : request.indices) {
            if (index >= devices.size())
                throw DeviceError(
                    fmt::format("there is no device {}; 'dapple devices' lists the {} found", index, devices.size()));
            if (!devices[index].unfitness.empty())
                throw DeviceError(cannot_be_used(devices[index]) + ". " + driver_advice());
            if (cannot_compute(devices[index])) throw DeviceError(lacks_double(devices[index]));
            listed.push_back(devices[index]);
        }
        return listed;
    }
    devices = usable_devices(std::move(devices));
    const DeviceInfo preferred = devices.front();
    std::erase_if(devices, cannot_compute);
    if (devices.empty()) throw DeviceError(lacks_double(preferred));
    const DeviceInfo best = devices.front();
    if (best.is_gpu != preferred.is_gpu) warn_once(lacks_double(preferred));
    std::erase_if(devices, [&](auto& device) {
        return device.is_gpu != best.is_gpu || device.is_integrated != best.is_integrated ||
               device.platform != best.platform;
    });
    return devices;
}

Placement place_on_ranks(const Problem& problem, const DeviceRequest& request, const std::vector<Machine>& machines) {
    std::vector<Machine> eligible;
    std::size_t most_devices = 0;
    for (const auto& [host, devices] : machines) {
        try {
            eligible.push_back({host, eligible_devices(problem.precision, request, devices)});
        } catch (const DeviceError& error) {
            if (machines.size() == 1) throw;
            throw DeviceError(fmt::format("rank {} on {}: {}", eligible.size(), host, error.what()));
        }
        most_devices = std::max(most_devices, eligible.back().devices.size());
    }
    const bool takes_fewest = request.kind == DeviceRequest::Kind::automatic && !problem.halo_width;
    for (std::size_t per_rank = takes_fewest ? 1 : most_devices; per_rank <= most_devices; ++per_rank) {
        if (auto placement = try_to_fit(problem, take_seats(eligible, per_rank))) return std::move(*placement);
    }
    refuse_size(problem, take_seats(eligible, most_devices));
}

Placement place(const Problem& problem, const DeviceRequest& request, const std::vector<DeviceInfo>& devices) {
    return place_on_ranks(problem, request, {{"", devices}});
}

}  // namespace dapple

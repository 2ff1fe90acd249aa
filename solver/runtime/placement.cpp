#include "solver/runtime/placement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include "solver/schemes/schemes.hpp"
#include "solver/space/discretisation.hpp"
#include "solver/support/text.hpp"

namespace dapple {
namespace {

DeviceLimits common_limits(const std::vector<Assignment>& assignments) {
    DeviceLimits common = assignments.front().device.limits;
    for (const Assignment& assignment : assignments) {
        for (const auto limit :
             {&DeviceLimits::memory_bytes, &DeviceLimits::largest_allocation, &DeviceLimits::local_bytes,
              &DeviceLimits::group_size, &DeviceLimits::vector_bytes, &DeviceLimits::cores,
              &DeviceLimits::core_registers, &DeviceLimits::warp, &DeviceLimits::cache_bytes}) {
            common.*limit = std::min(common.*limit, assignment.device.limits.*limit);
        }
    }
    common.has_double =
        std::ranges::all_of(assignments, [](const Assignment& own) { return own.device.limits.has_double; });
    common.imports_cuda_memory =
        std::ranges::all_of(assignments, [](const Assignment& own) { return own.device.limits.imports_cuda_memory; });
    return common;
}

std::size_t total_memory(const std::vector<Assignment>& assignments) {
    std::size_t total = 0;
    for (const Assignment& assignment : assignments) total += assignment.device.limits.memory_bytes;
    return total;
}

/// Gives every device a subdomain, and the rest as evenly as their memory allows. Returns whether all have found room.
bool deal_subdomains(const Plan& plan, std::vector<Assignment>& assignments) {
    std::vector<std::size_t> room;
    for (Assignment& assignment : assignments) {
        room.push_back(plan.room_on(assignment.device.limits));
        assignment.subdomains = {};
        if (room.back() == 0) return false;
    }
    for (std::size_t left = plan.decomposition.subdomains; left > 0;) {
        const std::size_t before = left;
        for (std::size_t i = 0; i < assignments.size() && left > 0; ++i) {
            if (assignments[i].subdomains.count == room[i]) continue;
            ++assignments[i].subdomains.count;
            --left;
        }
        if (left == before) return false;
    }
    for (std::size_t i = 1; i < assignments.size(); ++i)
        assignments[i].subdomains.first = assignments[i - 1].subdomains.end();
    return true;
}

/// Takes more memory to check steps faster, if a fifth of each device is then still left to other programs.
Placement with_spare_memory(const Problem& problem, Placement placement) {
    placement.needed_bytes = placement.fullest_device_bytes();
    PlanOptions options = placement.options;
    options.has_spare_memory = true;
    Plan plan = make_plan(problem, placement.limits, options);
    for (const Assignment& assignment : placement.assignments) {
        if (plan.device_bytes(assignment.subdomains.count) > assignment.device.limits.memory_bytes / 5 * 4)
            return placement;
    }
    placement.options = options;
    placement.plan = std::move(plan);
    if (constexpr std::size_t negligible = 2 << 20;
        placement.fullest_device_bytes() < placement.needed_bytes + negligible)
        placement.needed_bytes = placement.fullest_device_bytes();
    return placement;
}

/// A subdomain for each device if that fits. Finer ones get under the largest allocation, and fill unequal devices.
std::optional<Placement> try_to_fit(const Problem& problem, std::vector<Assignment> assignments) {
    constexpr std::size_t refinements = 32;
    const std::size_t most = discretisation_of(problem).most_subdomains(problem),
                      idle = assignments.size() - std::min(assignments.size(), most);
    assignments.resize(assignments.size() - idle);
    const DeviceLimits limits = common_limits(assignments);
    for (std::size_t tries = 0, each = 1; tries < refinements; ++tries) {
        const PlanOptions options{.subdomains = std::min(most, each * assignments.size())};
        Plan plan = make_plan(problem, limits, options);
        if (deal_subdomains(plan, assignments))
            return with_spare_memory(problem, {assignments, limits, options, std::move(plan), idle});
        if (plan.decomposition.subdomains == most ||
            plan.device_bytes() - plan.device_bytes(0) > 2 * total_memory(assignments))
            break;
        each = std::max(each + 1, each * plan.largest_buffer() / limits.largest_allocation);
    }
    return std::nullopt;
}

/// Steps each axis down through the fast lengths 2^n and 3 * 2^n, the least reduced first.
std::string what_would_fit(const Problem& problem, const std::vector<Assignment>& assignments) {
    Problem smaller = problem;
    smaller.precision = Precision::float32;
    const bool fits_in_single = try_to_fit(smaller, assignments).has_value();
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
    } while (!try_to_fit(smaller, assignments));
    return fmt::format("{} points would fit{}", describe_points(smaller.grid),
                       fits_in_single ? ", and so would this grid in single precision" : "");
}

std::string bytes_in_full(std::size_t bytes) {
    return fmt::format("{} ({} bytes)", format_bytes(static_cast<double>(bytes)), bytes);
}

[[noreturn]] void refuse_size(const Problem& problem, std::vector<Assignment> assignments) {
    const std::string smaller = what_would_fit(problem, assignments);
    assignments.resize(std::min(assignments.size(), discretisation_of(problem).most_subdomains(problem)));
    const DeviceLimits limits = common_limits(assignments);
    const Plan plan = make_plan(problem, limits, {.subdomains = assignments.size()});
    const bool is_one = assignments.size() == 1;
    throw DeviceError(fmt::format(
        "the problem does not fit {}: it needs {}; {} {}, with at most {} in one buffer. {}",
        is_one ? "device " + describe_device(assignments[0].device) : fmt::format("{} devices", assignments.size()),
        bytes_in_full(assignments.size() * plan.device_bytes(1)), is_one ? "the device has" : "they have",
        bytes_in_full(total_memory(assignments)), format_bytes(static_cast<double>(limits.largest_allocation)),
        smaller));
}

/// A machine's name, a device's identity there, and how often a rank's list has had that before.
using Seat = std::tuple<std::string, std::string, std::size_t>;

std::vector<Seat> seats_of(const Machine& machine) {
    std::map<std::string, std::size_t> seen;
    std::vector<Seat> seats;
    for (const DeviceInfo& device : machine.devices)
        seats.emplace_back(machine.host, device.identity, seen[device.identity]++);
    return seats;
}

/// The ranks take turns to take the first free device that they see, `per_rank` times. One that finds none in its first
/// turn shares the least used. Contexts on one device divide its memory.
std::vector<Assignment> assign_devices(const std::vector<Machine>& machines, std::size_t per_rank) {
    std::vector<Assignment> assignments;
    std::map<Seat, std::size_t> users;
    std::map<std::pair<std::string, std::string>, std::size_t> contexts_on;
    for (std::size_t turn = 0; turn < per_rank * machines.size(); ++turn) {
        const std::size_t rank = turn % machines.size();
        const std::vector<Seat> seats = seats_of(machines[rank]);
        const auto seat = std::ranges::min_element(seats, {}, [&](const Seat& own) { return users[own]; });
        if (turn >= machines.size() && users[*seat] > 0) continue;
        ++users[*seat];
        assignments.push_back({rank, machines[rank].devices[static_cast<std::size_t>(seat - seats.begin())], {}});
        ++contexts_on[{machines[rank].host, assignments.back().device.identity}];
    }
    if (assignments.size() > machines.size() && !assignments[0].device.serves_threads())
        throw DeviceError("Oclgrind cannot serve several contexts at once; give it one device");
    std::ranges::stable_sort(assignments, {}, &Assignment::rank);
    for (Assignment& assignment : assignments) {
        assignment.device.limits.memory_bytes /=
            contexts_on[{machines[assignment.rank].host, assignment.device.identity}];
        if (assignment.device.limits.prefers_serial == assignments[0].device.limits.prefers_serial) continue;
        throw InputError(fmt::format("devices {} and {} are of two kinds, and cannot share a run",
                                     describe_device(assignments[0].device), describe_device(assignment.device)));
    }
    return assignments;
}

struct LinkVerdict {
    bool pays = false;
    std::string reason;
};

/// A step costs about three copies of the state within a card, and a transpose sends the state once. With the two
/// overlapped, more cards are faster where a card receives at an eighth of the speed of such a copy. Stencils send so
/// little that any direct link serves.
LinkVerdict judge_links(const Plan& plan, const LinkSurvey& survey) {
    constexpr double paying_share = 1.0 / 8;
    if (survey.report.direct < survey.report.links) return {false, "exchanges would go " + survey.report.describe()};
    const double received = std::ranges::min(survey.cards, {}, &LinkSurvey::Card::all_to_all).all_to_all;
    const double needed = paying_share * std::ranges::max(survey.cards, {}, &LinkSurvey::Card::own_copy).own_copy;
    const std::string measured = fmt::format("each receives {:.0f} GB/s when all exchange at once", received / 1e9);
    if (plan.decomposition.has_halos()) return {true, measured + ", and stencils send little"};
    return {received >= needed, fmt::format("{}, and a transpose pays from {:.0f} GB/s", measured, needed / 1e9)};
}

/// As many equal cards as have enough to do, if their links make that faster than one. Otherwise half as many are
/// tried, since some boards link their cards in pairs or fours.
std::optional<Placement> spread_over_fast_links(const Problem& problem, const std::vector<Machine>& machines,
                                                Listener& listener, LinkProbe probe) {
    constexpr std::size_t least_field_bytes = std::size_t{256} << 20;
    const std::vector<DeviceInfo>& devices = machines.front().devices;
    const auto differs = [&](const DeviceInfo& device) {
        return !device.limits.imports_cuda_memory || device.name != devices.front().name;
    };
    const std::size_t most =
        std::min(static_cast<std::size_t>(std::ranges::find_if(devices, differs) - devices.begin()),
                 volume(problem.grid.points) * real_bytes(problem.precision) / least_field_bytes);
    for (std::size_t count = most; count >= 2; count = std::bit_floor(count - 1)) {
        std::optional<Placement> placement = try_to_fit(problem, assign_devices(machines, count));
        if (!placement || placement->assignments.size() < 2 || !placement->options.has_spare_memory) break;
        const LinkSurvey survey = probe(placement->assignments);
        const auto [pays, reason] = judge_links(placement->plan, survey);
        listener.note(fmt::format("{} {} cards for speed: {}", pays ? "taking" : "not taking",
                                  placement->assignments.size(), reason));
        if (pays) return placement;
        if (survey.report.direct == 0) break;
    }
    return std::nullopt;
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

std::string cannot_be_used(const DeviceInfo& device) {
    return fmt::format("device {}, with the driver {}, cannot be used: {}", describe_device(device), device.platform,
                       device.unfitness);
}

/// Best first. Those that are passed over for a worse one are named.
std::vector<DeviceInfo> usable_devices(std::vector<DeviceInfo> devices, Listener& listener) {
    devices = by_preference(std::move(devices));
    std::erase_if(devices, [](const DeviceInfo& device) { return failed_devices().contains(device.index); });
    const auto is_usable = [](const DeviceInfo& device) { return device.unfitness.empty(); };
    const auto best = std::ranges::find_if(devices, is_usable);
    if (best == devices.end())
        throw DeviceError(fmt::format("{}. {}",
                                      devices.empty() ? "no other device was found" : cannot_be_used(devices.front()),
                                      driver_advice()));
    std::for_each(devices.begin(), best, [&](const DeviceInfo& device) { listener.warn_once(cannot_be_used(device)); });
    std::erase_if(devices, std::not_fn(is_usable));
    return devices;
}

}  // namespace

void on_fit_devices(const DeviceRequest& request, Listener& listener, const std::function<void()>& work) {
    while (true) {
        try {
            return work();
        } catch (const UnfitDevice& unfit) {
            if (switch_pocl_method(list_devices().at(unfit.index))) {
                listener.note(
                    fmt::format("{}\ntrying PoCL's other way of compiling, POCL_WORK_GROUP_METHOD=cbs", unfit.what()));
                continue;
            }
            if (request.kind == DeviceRequest::Kind::listed || !failed_devices().insert(unfit.index).second) throw;
            const auto is_left = [](const DeviceInfo& device) {
                return device.unfitness.empty() && !failed_devices().contains(device.index);
            };
            if (std::ranges::none_of(list_devices(), is_left)) throw;
            listener.warn(fmt::format("{}\ntaking another device", unfit.what()));
        }
    }
}

std::vector<DeviceInfo> eligible_devices(Precision precision, const DeviceRequest& request,
                                         std::vector<DeviceInfo> devices, Listener& listener) {
    if (devices.empty()) throw no_device_error();
    for (DeviceInfo& device : devices) {
        device.links = request.links;
        if (request.links == LinkChoice::host) device.limits.imports_cuda_memory = false;
    }
    const auto cannot_compute = [&](const DeviceInfo& device) {
        return precision == Precision::float64 && !device.limits.has_double;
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
    devices = usable_devices(std::move(devices), listener);
    const DeviceInfo preferred = devices.front();
    std::erase_if(devices, cannot_compute);
    if (devices.empty()) throw DeviceError(lacks_double(preferred));
    const DeviceInfo best = devices.front();
    if (best.is_gpu != preferred.is_gpu) listener.warn_once(lacks_double(preferred));
    std::erase_if(devices, [&](auto& device) {
        return device.is_gpu != best.is_gpu || device.is_integrated != best.is_integrated ||
               device.platform != best.platform;
    });
    return devices;
}

namespace {

/// With the most devices that any of them has.
std::pair<std::vector<Machine>, std::size_t> eligible_machines(Precision precision, const DeviceRequest& request,
                                                               const std::vector<Machine>& machines,
                                                               Listener& listener) {
    std::vector<Machine> eligible;
    std::size_t most_devices = 0;
    for (const auto& [host, devices] : machines) {
        try {
            eligible.push_back({host, eligible_devices(precision, request, devices, listener)});
        } catch (const DeviceError& error) {
            if (machines.size() == 1) throw;
            throw DeviceError(fmt::format("rank {} on {}: {}", eligible.size(), host, error.what()));
        }
        most_devices = std::max(most_devices, eligible.back().devices.size());
    }
    return {eligible, most_devices};
}

}  // namespace

std::vector<Assignment> deal_devices(Precision precision, const DeviceRequest& request,
                                     const std::vector<Machine>& machines, Listener& listener) {
    const auto [eligible, most_devices] = eligible_machines(precision, request, machines, listener);
    return assign_devices(eligible, most_devices);
}

Placement place_on_ranks(const Problem& problem, const DeviceRequest& request, const std::vector<Machine>& machines,
                         Listener& listener, LinkProbe probe) {
    const auto [eligible, most_devices] = eligible_machines(problem.precision, request, machines, listener);
    const bool takes_fewest = request.kind == DeviceRequest::Kind::automatic && !problem.numerics.halo_width;
    if (takes_fewest && machines.size() == 1) {
        if (auto placement = spread_over_fast_links(problem, eligible, listener, probe)) return std::move(*placement);
    }
    for (std::size_t per_rank = takes_fewest ? 1 : most_devices; per_rank <= most_devices; ++per_rank) {
        if (auto placement = try_to_fit(problem, assign_devices(eligible, per_rank))) return std::move(*placement);
    }
    refuse_size(problem, assign_devices(eligible, most_devices));
}

Placement place(const Problem& problem, const DeviceRequest& request, const std::vector<DeviceInfo>& devices,
                Listener& listener) {
    return place_on_ranks(problem, request, {{"", devices}}, listener);
}

Placement place_again(const Problem& problem, const Placement& before) {
    if (auto placement = try_to_fit(problem, before.assignments)) return std::move(*placement);
    refuse_size(problem, before.assignments);
}

std::size_t Placement::fullest_device_bytes() const {
    std::size_t most = 1;
    for (const Assignment& assignment : assignments) most = std::max(most, assignment.subdomains.count);
    return plan.device_bytes(most);
}

}  // namespace dapple

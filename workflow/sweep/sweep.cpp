#include "workflow/sweep/sweep.hpp"

#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <set>
#include "workflow/describe/descriptions.hpp"
#include "workflow/sweep/summary.hpp"

namespace dapple {
namespace {

Sweep read_sweep(const SweepRequest& request, Listener& listener, bool leads) {
    Combinations members(request.variations, request.is_chain);
    Value document = read_target(request);
    for (const Variation& variation : members.variations()) {
        if (Value* parameters = document.find("parameters"); parameters != nullptr && variation.key != "seed" &&
                                                             variation.key != "precision" &&
                                                             parameters->find(variation.key) != nullptr)
            throw InputError(fmt::format("--vary {0}: a parameter's key is parameters.{0}", variation.key));
        if (leads && std::ranges::any_of(request.settings,
                                         [&](const std::string& set) { return set.starts_with(variation.key + "="); }))
            listener.warn(fmt::format("--vary replaces the value that --set gives {}", variation.key));
    }
    Path directory = apply_request(document, request).lexically_normal();
    if (!directory.has_filename()) directory = directory.parent_path();
    if (!request.output) directory += "-sweep";
    // Named, since GCC 12 destroys a nested aggregate twice when a later initialiser throws.
    ReadingContext context{{Path(request.target).parent_path()}};
    return {std::move(document), std::move(context), request.from, std::move(members),
            SweepDirectory(directory, listener, leads)};
}

std::string choose_shown_species(const Problem& problem, const std::optional<std::string>& asked) {
    const std::vector<std::string> species = problem.own_names();
    const auto is_species = [&](const std::string& name) { return std::ranges::count(species, name) > 0; };
    if (asked && !is_species(*asked))
        throw InputError(
            fmt::format("--show: there is no species '{}'; there are {}", *asked, fmt::join(species, ", ")));
    const std::vector<std::string> fields = names_of(problem.output_fields);
    const auto first = std::ranges::find_if(fields, is_species);
    return asked.value_or(first == fields.end() ? species[0] : *first);
}

/// The settings that may change a plan's size. Seed and parameters reach kernels as data, though parameters also set
/// the reach of a halo.
std::vector<std::string> shaping_settings(std::vector<std::string> settings, const Problem& problem) {
    std::erase_if(settings, [&](const std::string& setting) {
        return setting.starts_with("seed=") || (setting.starts_with("parameters.") && !problem.numerics.halo_width);
    });
    return settings;
}

/// Members read their sources as they start, which is after --fresh has moved the earlier ones.
void check_sources_stay(const Sweep& sweep, const Configuration& configuration) {
    std::vector<Path> sources;
    if (sweep.from) sources.push_back(*sweep.from);
    for (const InputSource& source : configuration.input_sources) sources.push_back(source.path);
    for (const Path& source : sources) {
        if (!is_within(source, sweep.directory.path() / "members")) continue;
        throw InputError(
            fmt::format("--fresh would move {} aside, which the sweep reads; copy it elsewhere first, or name a new "
                        "directory with --output",
                        source.string()));
    }
}

/// What the sweep needs to know of all its members before it starts one.
struct Inspection {
    std::vector<MemberState> states;
    Precision precision = Precision::float32;
    DeviceRequest request;
    std::vector<DeviceInfo> devices;  ///< Listed only if a member is still to run.
    std::string shown_species;
};

/// Throws for the first member that is refused, so that a mistake in the last costs no hours.
Inspection inspect_members(const Sweep& sweep, const SweepRequest& request) {
    Inspection inspection;
    bool has_warned = false;
    std::set<std::pair<Index3, std::vector<std::string>>> placed;
    for (std::size_t number = 0; number < sweep.members.size(); ++number) {
        const auto in_member = [&](const std::exception& error) {
            return fmt::format("{}\nin the member with {}", error.what(),
                               fmt::join(sweep.members.settings(number), ", "));
        };
        try {
            Member member(sweep, number, request.fresh);
            const Configuration& configuration = member.configuration();
            inspection.states.push_back(member.state());
            if (request.is_chain && number > 0 && member.start().own &&
                inspection.states[number - 1].status != MemberState::Status::finished)
                throw InputError(
                    "this member of the chain has begun, and the one before it would now end elsewhere; to start "
                    "again, add --fresh");
            if (request.fresh) check_sources_stay(sweep, configuration);
            if (member.start().is_finished() && !member.start().changed_outputs.empty() &&
                !std::exchange(has_warned, true)) {
                warn_of_unapplied_outputs(member.start(), member.listener());
            }
            const Problem& problem = configuration.problem;
            if (problem.precision == Precision::float64) inspection.precision = Precision::float64;
            if (number == 0) {
                announce_inputs(configuration, sweep.directory.listener());
                inspection.request = requested_devices(request, configuration);
                inspection.shown_species = choose_shown_species(problem, request.show);
            }
            if (member.state().is_open() &&
                placed.emplace(problem.grid.points, shaping_settings(sweep.members.settings(number), problem)).second) {
                if (inspection.devices.empty()) inspection.devices = list_devices();
                place(problem, inspection.request, inspection.devices);
            }
        } catch (const ChangedProblem& error) {
            throw InputError(
                in_member(error) +
                (sweep.from ? "" : ". In a sweep, --from would start every member from that one checkpoint"));
        } catch (const InputError& error) {
            throw InputError(in_member(error));
        } catch (const DeviceError& error) {
            throw DeviceError(in_member(error));
        }
    }
    return inspection;
}

std::vector<std::size_t> open_members(const Inspection& inspection) {
    std::vector<std::size_t> open;
    for (std::size_t number = 0; number < inspection.states.size(); ++number) {
        if (inspection.states[number].is_open()) open.push_back(number);
    }
    return open;
}

/// The devices take turns, so that neighbours, which tend to cost alike, go to different ranks. A chain stays whole.
std::size_t run_on_ranks(const Sweep& sweep, Inspection& inspection, const std::vector<Assignment>& devices,
                         StopControl& stop, SweepHooks& hooks) {
    std::vector<SweepShare> shares(devices.back().rank + 1);
    std::size_t turn = 0;
    for (const std::size_t number : open_members(inspection))
        shares[sweep.members.is_chain() ? 0 : devices[turn++ % devices.size()].rank].members.push_back(number);
    for (const Assignment& own : devices) {
        shares[own.rank].devices.push_back(own.device);
        sweep.directory.listener().note(fmt::format("rank {}, with {} members: device {}", own.rank,
                                                    shares[own.rank].members.size(), describe_device(own.device)));
    }
    hooks.hand_out(shares);
    std::size_t largest_batch = run_members(sweep, shares[0], inspection.states, stop), rank = 0;
    for (const ShareResult& result : hooks.collect()) {
        const std::vector<std::size_t>& members = shares.at(++rank).members;
        for (std::size_t i = 0; i < members.size(); ++i) {
            // One that a stop has kept from starting is as it was.
            if (result.states.at(i).status != MemberState::Status::waiting)
                inspection.states[members[i]] = result.states[i];
        }
        largest_batch = std::max(largest_batch, result.largest_batch);
    }
    return largest_batch;
}

}  // namespace

ShareResult run_share(const SweepRequest& request, const SweepShare& share, StopControl& stop, Listener& listener) {
    if (share.members.empty()) return {};
    const Sweep sweep = read_sweep(request, listener, false);
    std::vector<MemberState> states(sweep.members.size());
    ShareResult result{{}, run_members(sweep, share, states, stop)};
    for (const std::size_t number : share.members) result.states.push_back(states[number]);
    return result;
}

SweepResult run_sweep(const SweepRequest& request, StopControl& stop, Listener& listener, SweepHooks& hooks) {
    Sweep sweep = read_sweep(request, listener, true);
    Inspection inspection = inspect_members(sweep, request);
    const auto open = std::ranges::count_if(inspection.states, &MemberState::is_open);
    // A request that no device meets is refused while nothing has changed.
    if (open > 0) eligible_devices(inspection.precision, inspection.request, inspection.devices, listener);
    const std::vector<Machine> machines = open > 0 ? hooks.machines() : std::vector<Machine>{};
    const std::vector<Assignment> dealt =
        machines.empty() ? std::vector<Assignment>{}
                         : deal_devices(inspection.precision, inspection.request, machines, listener);
    listener.note(fmt::format("{} members, {} to run", sweep.members.size(), open));

    hooks.before_writing();
    if (request.fresh) sweep.directory.move_aside();
    sweep.directory.claim();
    std::size_t largest_batch = 0;
    const auto run_open_members = [&] {
        const std::vector<DeviceInfo> devices =
            eligible_devices(inspection.precision, inspection.request, inspection.devices, listener);
        for (const DeviceInfo& device : devices) listener.note("device " + describe_device(device));
        largest_batch = run_members(sweep, {open_members(inspection), devices}, inspection.states, stop);
    };
    try {
        if (!dealt.empty()) largest_batch = run_on_ranks(sweep, inspection, dealt, stop, hooks);
        if (open > 0 && dealt.empty()) on_fit_devices(inspection.request, listener, run_open_members);
    } catch (const InputError& error) {
        // Every member was found sound, so a file has changed since.
        throw FileError(error.what());
    }
    write_summary(sweep, inspection.states, inspection.shown_species);
    return {sweep.directory.path(), std::move(inspection.states), largest_batch};
}

}  // namespace dapple

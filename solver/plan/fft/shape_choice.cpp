#include "solver/plan/fft/shape_choice.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <numeric>
#include <set>
#include <span>
#include "solver/plan/device_profile.hpp"
#include "solver/plan/fft/butterfly.hpp"

namespace dapple {
namespace {

constexpr auto butterfly_radices = std::to_array<std::size_t>({2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16});
constexpr auto wide_radices =
    std::to_array<std::size_t>({4, 5, 6, 7, 8, 9, 10, 12, 14, 15, 16, 18, 20, 21, 24, 25, 28, 32});

using Profile = DeviceProfile;
using Radices = std::vector<std::size_t>;

/// Every way to write `length` as a rising product of the radices.
std::vector<Radices> factorise(std::size_t length, std::span<const std::size_t> radices) {
    if (length == 1) return {{}};
    std::vector<Radices> found;
    for (; !radices.empty(); radices = radices.subspan(1)) {
        if (length % radices.front() != 0) continue;
        for (Radices& rest : factorise(length / radices.front(), radices)) {
            rest.insert(rest.begin(), radices.front());
            found.push_back(std::move(rest));
        }
    }
    return found;
}

/// The shapes in which some stage leaves no work-item idle, or next to none.
std::vector<LineShape> candidate_shapes(std::size_t length, const std::vector<Radices>& factorisations,
                                        std::size_t most_held) {
    std::vector<LineShape> shapes;
    for (const Radices& radices : factorisations) {
        for (const std::size_t radix : radices) {
            for (std::size_t share = 1; share * radix <= most_held; ++share) {
                const LineShape shape{length, radices, divide_up(length / radix, share)};
                if (shape.held_most() <= most_held) shapes.push_back(shape);
            }
        }
    }
    return shapes;
}

/// Of one work-item.
double instruction_count(const LineShape& shape) {
    double instructions = Profile::per_point * static_cast<double>(shape.held_points());
    for (std::size_t stage = 0; stage < shape.radices.size(); ++stage) {
        const auto held = static_cast<double>(shape.held(stage));
        instructions += held * (Profile::per_level * std::log2(shape.radices[stage]) + Profile::per_exchanged) +
                        Profile::per_barrier;
    }
    return instructions;
}

bool leaves_idle(const LineShape& shape) { return shape.held_most() * shape.threads > shape.length; }

/// The lanes of warps that a pair takes. Long lines go two to a work-group at most, so they waste the rest of a warp.
std::size_t occupied_lanes(const LineShape& shape) {
    constexpr std::size_t half_warp = Profile::shape_warp / 2;
    return 2 * shape.threads > Profile::preferred_group ? divide_up(shape.threads, half_warp) * half_warp
                                                        : shape.threads;
}

/// Instructions per work-item, times the waves of work-items.
double expected_time(const LineShape& shape, const LineWork& work) {
    const double register_pressure = (shape.fits_registers(work.fields, work.real_size) ? 1 : Profile::spill_factor) +
                                     Profile::per_held * static_cast<double>(shape.held_most());
    const double waves =
        std::max({1.0, static_cast<double>(shape.threads) / Profile::core_items,
                  static_cast<double>(work.pairs * occupied_lanes(shape)) / Profile::saturating_items});
    const bool has_many_stages =
        shape.radices.size() > Profile::few_stages && work.pairs * shape.length >= Profile::least_crowded_values;
    const double delays =
        (leaves_idle(shape) ? Profile::idle_factor : 1) * (has_many_stages ? Profile::many_stages_factor : 1);
    return instruction_count(shape) * delays * register_pressure * waves;
}

/// The same for a wide shape, up to a factor. Its large radices take many twiddles.
double expected_wide_time(const LineShape& shape) {
    std::size_t twiddles = 0;
    for (std::size_t stage = 0; stage < shape.radices.size(); ++stage)
        twiddles += shape.held(stage) / shape.radices[stage] * Butterfly(shape.radices[stage]).twiddles.size();
    const std::size_t groups =
        Profile::wide_items / Profile::shape_warp / divide_up(shape.threads, Profile::shape_warp);
    return (instruction_count(shape) + Profile::per_twiddle * static_cast<double>(twiddles)) /
           static_cast<double>(groups);
}

/// Neighbouring pairs that a group should take. Along z it then moves a whole run at each point, where half as many
/// take half as long again. Along y it moves whole sectors, or for fields that lie apart whole runs.
std::size_t adjacent_pairs(const LineWork& work) {
    constexpr std::size_t tiles = 4;
    if (work.axis == 2)
        return divide_up(Profile::run_bytes, 2 * work.real_size * (work.are_fields_apart ? 1 : work.fields));
    if (work.axis == 0) return 1;
    if (work.are_fields_apart) return tiles;
    return Profile::sector_bytes / std::gcd(Profile::sector_bytes, tile_bytes(work.species, work.real_size));
}

std::size_t usable_local_bytes(const DeviceLimits& limits) {
    return std::min(limits.local_bytes, Profile::most_local_bytes);
}

/// Sets how the shape uses local memory, and says whether it fits.
bool fit(LineShape& shape, const LineWork& work, const DeviceLimits& limits) {
    const std::size_t local_bytes = usable_local_bytes(limits);
    if (shape.threads > std::min(limits.group_size, Profile::most_line_items) ||
        shape.held_points() * work.fields * 2 * work.real_size > Profile::private_bytes) {
        return false;
    }
    if (shape.local_bytes(work.real_size) > local_bytes) shape.exchange_parts = 2;
    if (shape.local_bytes(work.real_size) > local_bytes) return false;

    const std::size_t adjacent = work.pairs >= 2 * Profile::spreading_groups ? adjacent_pairs(work) : 1;
    const std::size_t filling =
        8 * shape.threads < 7 * divide_up(shape.threads, Profile::shape_warp) * Profile::shape_warp
            ? 2
            : 1;  // pairs that use warps well
    const std::size_t group_size =
        std::min(limits.group_size, std::clamp(std::max(adjacent, filling) * shape.threads, Profile::preferred_group,
                                               2 * Profile::preferred_group));
    const std::size_t wanted =
        std::max({divide_up(Profile::shape_warp, shape.threads),
                  (work.pairs + Profile::spreading_groups / 4) / Profile::spreading_groups, adjacent});
    const std::size_t room = std::min(group_size / shape.threads, local_bytes / shape.local_bytes(work.real_size));
    shape.group_pairs = std::bit_floor(std::max<std::size_t>(1, std::min({wanted, room, work.pairs})));
    return true;
}

/// Of three stages, the smallest does better in the middle where it would take many twiddles, or where the modes of
/// interleaved pairs would meet in a bank as they are mirrored.
LineShape with_best_order(LineShape shape, const LineWork& work) {
    if (shape.radices.size() != 3 || shape.radices[1] != 16) return shape;
    if (work.are_fields_apart ? work.axis != 0 && shape.group_pairs > 1 : shape.radices[0] > 4)
        std::swap(shape.radices[0], shape.radices[1]);
    return shape;
}

/// A batch fetches its twiddles once for both fields, so the order that spares twiddles no longer pays, and rising
/// radices are up to a tenth faster. The largest butterfly takes most registers, so it gives a factor to a first one
/// that is small.
LineShape with_even_radices(LineShape shape) {
    constexpr std::size_t largest = butterfly_radices.back();
    Radices& radices = shape.radices;
    std::ranges::sort(radices);
    if (radices.size() > 2 && radices[0] == largest / 4 && radices[1] == largest) radices[0] = radices[1] = largest / 2;
    return shape;
}

/// The turns that a warp needs to read the first cell of each last butterfly, in the order of their modes.
std::size_t bank_turns(const LineShape& shape, const LineWork& work) {
    const std::size_t interleaved = work.axis == 0 ? 1 : shape.group_pairs;
    const std::size_t banks =
        std::max<std::size_t>(1, Profile::bank_row_bytes * shape.exchange_parts / (2 * work.real_size * interleaved));
    std::map<std::size_t, std::multiset<std::size_t>> used;  // by the work-items that read at once
    for (std::size_t position = 0; position < shape.length; position += shape.radices.back()) {
        const std::size_t cell = position + position / shape.pad_period() + position / shape.block(1) * shape.block_gap;
        used[shape.mode_at(position) / banks].insert(cell % banks);
    }
    std::size_t turns = 0;
    for (const auto& [readers, own] : used) {
        std::size_t most = 0;
        for (const std::size_t bank : own) most = std::max(most, own.count(bank));
        turns += most;
    }
    return turns;
}

}  // namespace

bool is_smooth(std::size_t length) {
    for (const std::size_t prime : {2U, 3U, 5U, 7U}) {
        while (length % prime == 0) length /= prime;
    }
    return length == 1;
}

std::optional<LineShape> choose_line_shape(const LineWork& work, const DeviceLimits& limits) {
    if (work.length > Profile::most_line_items * Profile::most_held_values) return std::nullopt;
    const std::vector<Radices> factorisations = factorise(work.length, butterfly_radices);
    std::optional<LineShape> best;
    for (LineShape& shape : candidate_shapes(work.length, factorisations, Profile::most_held_values)) {
        if (fit(shape, work, limits) && (!best || expected_time(shape, work) < expected_time(*best, work)))
            best = std::move(shape);
    }
    if (!best) return best;
    if (!limits.prefers_serial) return with_best_order(*best, work);
    const auto effort = [](const auto& radices) {
        return std::pair(radices.back() > Profile::serial_radix, radices.size());
    };
    const auto least = std::min_element(factorisations.begin(), factorisations.end(),
                                        [&](const auto& a, const auto& b) { return effort(a) < effort(b); });
    return LineShape{.length = work.length, .radices = *least, .is_serial = true};
}

std::optional<LineShape> wide_shape(const std::optional<LineShape>& usual, const LineWork& work,
                                    const DeviceLimits& limits) {
    // A pass along z waits for memory, and gains by the many pairs that a group then takes.
    const std::size_t stages = work.axis == 2 ? 2 : 3,
                      shortest = work.axis == 2 ? Profile::shortest_wide_line_along_z : Profile::shortest_wide_line;
    if (!usual || usual->is_serial || usual->radices.size() <= stages || work.length < shortest) return std::nullopt;
    std::optional<LineShape> best;
    for (LineShape& shape : candidate_shapes(work.length, factorise(work.length, wide_radices), wide_radices.back())) {
        const bool suits = shape.radices.size() == stages && shape.threads <= Profile::wide_items &&
                           shape.fits_registers(work.fields, work.real_size) && fit(shape, work, limits);
        if (suits && (!best || expected_wide_time(shape) < expected_wide_time(*best))) best = std::move(shape);
    }
    if (best && work.axis != 2) best->group_pairs = 1;
    return best;
}

// The first radix takes one of 16 points from each stretch, so that the later stages stay within one.
std::optional<LineShape> stretched_shape(const LineWork& work, const DeviceLimits& limits) {
    constexpr std::size_t radix = 16, stretch = radix * Profile::wide_items;
    const std::size_t stretches = work.length / stretch;
    LineShape shape{.length = work.length,
                    .radices = {stretches * radix, radix, radix},
                    .threads = Profile::wide_items,
                    .stretches = stretches};
    const bool suits =
        !limits.prefers_serial && work.length % stretch == 0 && stretches * work.real_size <= Profile::stretched_bytes;
    return suits && fit(shape, work, limits) ? std::optional(shape) : std::nullopt;
}

std::optional<LineShape> choose_padded_shape(LineWork work, const DeviceLimits& limits) {
    const std::size_t least = 2 * work.length,
                      most = std::min(std::bit_ceil(least), Profile::most_line_items * Profile::most_held_values);
    const std::size_t fields = work.fields;
    std::optional<LineShape> best;
    double best_time = std::numeric_limits<double>::infinity();
    for (work.length = least; work.length <= most; ++work.length) {
        if (!is_smooth(work.length)) continue;
        // The padding takes no registers, but it does take private memory.
        work.fields = divide_up(fields, 2);
        std::optional<LineShape> shape = choose_line_shape(work, limits);
        if (shape && !shape->fits_registers(work.fields, work.real_size)) {
            work.fields = fields;
            shape = choose_line_shape(work, limits);
        }
        if (!shape || expected_time(*shape, work) >= best_time) continue;
        best_time = expected_time(*shape, work);
        best = std::move(shape);
    }
    return best;
}

std::optional<LineShape> choose_any_shape(const LineWork& work, const DeviceLimits& limits) {
    const std::optional<LineShape> shape = choose_line_shape(work, limits);
    return shape || is_smooth(work.length) ? shape : choose_padded_shape(work, limits);
}

// A batch halves the barriers, but takes more registers, and so may cost a core some of its work-groups. That does no
// harm if all groups run at once anyway. It does little if the groups that are left load the core's schedulers evenly,
// unless the pass waits for memory, as in 3D, or also holds the mirrors of its modes, as between walls.
std::optional<LineShape> batched_shape(LineShape shape, const LineWork& work, bool is_periodic_plane,
                                       const DeviceLimits& limits) {
    shape.batched_fields = 2;
    const bool fits = !shape.is_serial && shape.exchange_parts == 1 && work.fields % shape.batched_fields == 0 &&
                      shape.register_bytes(work.fields, work.real_size) <= Profile::batched_held_bytes &&
                      shape.local_bytes(work.real_size) <= usable_local_bytes(limits);
    const bool is_one_wave = work.pairs * shape.threads <= Profile::saturating_items;
    const bool loads_evenly =
        is_periodic_plane && !leaves_idle(shape) && shape.threads * shape.group_pairs % Profile::core_items == 0;
    if (!fits || !(is_one_wave || loads_evenly)) return std::nullopt;
    return is_periodic_plane && !leaves_idle(shape) ? with_even_radices(shape) : shape;
}

// The last radix must be even. Of the others the largest goes first, which spreads neighbouring modes over the banks.
std::optional<LineShape> mirrored_shape(LineShape shape, const LineWork& work, const DeviceLimits& limits) {
    if (shape.is_serial || shape.length != work.length || shape.length % 2 != 0 || shape.radices.size() < 2)
        return std::nullopt;
    Radices& radices = shape.radices;
    std::iter_swap(radices.end() - 1,
                   std::ranges::max_element(radices, {}, [](std::size_t radix) { return radix % 2 == 0 ? radix : 0; }));
    std::sort(radices.begin(), radices.end() - 1, std::greater{});
    shape.holds_mirrors = true;
    std::optional<LineShape> best;
    std::size_t fewest_turns = std::numeric_limits<std::size_t>::max();
    for (; shape.block_gap <= Profile::widest_gap && shape.local_bytes(work.real_size) <= usable_local_bytes(limits);
         ++shape.block_gap) {
        if (const std::size_t turns = bank_turns(shape, work); turns < fewest_turns) fewest_turns = turns, best = shape;
    }
    return best;
}

}  // namespace dapple

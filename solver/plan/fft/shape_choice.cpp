#include "solver/plan/fft/shape_choice.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <set>
#include <span>
#include "solver/plan/fft/butterfly.hpp"

namespace dapple {
namespace {

constexpr auto butterfly_radices = std::to_array<std::size_t>({2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16});
constexpr auto wide_radices =
    std::to_array<std::size_t>({4, 5, 6, 7, 8, 9, 10, 12, 14, 15, 16, 18, 20, 21, 24, 25, 28, 32});

// The budgets are the same on every device that meets them, so that a problem takes the same FFT plan everywhere.
constexpr std::size_t local_budget = std::size_t{48} << 10;
constexpr std::size_t private_budget = std::size_t{2} << 10;
constexpr std::size_t thread_budget = 512;
constexpr std::size_t held_budget = 21;

// Of a large GPU: the work-items that keep one unit and all of it busy, and the groups that spread over all of it.
constexpr double unit_threads = 128, saturating_threads = 32768;
constexpr std::size_t spreading_groups = 256;

// Work-items with all their registers, of which a unit holds no more.
constexpr std::size_t warp = 32, wide_threads = 256;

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
    constexpr double per_point = 10, per_level = 2.5, per_exchanged = 8, per_barrier = 90;
    double instructions = per_point * static_cast<double>(shape.held_points());
    for (std::size_t stage = 0; stage < shape.radices.size(); ++stage) {
        const auto held = static_cast<double>(shape.held(stage));
        instructions += held * (per_level * std::log2(shape.radices[stage]) + per_exchanged) + per_barrier;
    }
    return instructions;
}

/// Instructions per work-item, times the waves of work-items.
double expected_time(const LineShape& shape, const LineWork& work) {
    bool leaves_idle = false;
    for (std::size_t stage = 0; stage < shape.radices.size(); ++stage)
        leaves_idle = leaves_idle || shape.held(stage) * shape.threads > shape.length;
    const double register_pressure =
        (shape.fits_registers(work.fields, work.real_size) ? 1 : 4) + 0.002 * static_cast<double>(shape.held_most());
    const double waves = std::max({1.0, static_cast<double>(shape.threads) / unit_threads,
                                   static_cast<double>(work.pairs * shape.threads) / saturating_threads});
    return instruction_count(shape) * (leaves_idle ? 1.35 : 1) * register_pressure * waves;
}

/// The same for a wide shape, up to a factor. Its large radices take many twiddles.
double expected_wide_time(const LineShape& shape) {
    constexpr double per_twiddle = 4;
    std::size_t twiddles = 0;
    for (std::size_t stage = 0; stage < shape.radices.size(); ++stage)
        twiddles += shape.held(stage) / shape.radices[stage] * Butterfly(shape.radices[stage]).twiddles.size();
    const std::size_t groups = wide_threads / warp / divide_up(shape.threads, warp);
    return (instruction_count(shape) + per_twiddle * static_cast<double>(twiddles)) / static_cast<double>(groups);
}

/// Neighbouring pairs that a group should take, so that it moves 64 bytes at each point. With half as many, a pass
/// along z takes half as long again.
std::size_t adjacent_pairs(const LineWork& work) {
    constexpr std::size_t run_bytes = 64, tiles = 4;
    if (work.axis == 2) return divide_up(run_bytes, 2 * work.real_size * (work.are_fields_apart ? 1 : work.fields));
    return work.axis == 1 && work.are_fields_apart ? tiles : 1;
}

/// Sets how the shape uses local memory, and says whether it fits.
bool fit(LineShape& shape, const LineWork& work, const DeviceLimits& limits) {
    const std::size_t local_bytes = std::min(limits.local_bytes, local_budget);
    if (shape.threads > std::min(limits.group_size, thread_budget) ||
        shape.held_points() * work.fields * 2 * work.real_size > private_budget) {
        return false;
    }
    if (shape.local_bytes(work.real_size) > local_bytes) shape.exchange_parts = 2;
    if (shape.local_bytes(work.real_size) > local_bytes) return false;

    constexpr std::size_t preferred_group = 128;
    const std::size_t adjacent = work.pairs >= 2 * spreading_groups ? adjacent_pairs(work) : 1;
    const std::size_t filling =
        8 * shape.threads < 7 * divide_up(shape.threads, warp) * warp ? 2 : 1;  // pairs that use warps well
    const std::size_t group_size = std::min(limits.group_size, std::clamp(std::max(adjacent, filling) * shape.threads,
                                                                          preferred_group, 2 * preferred_group));
    const std::size_t wanted =
        std::max({divide_up(warp, shape.threads), (work.pairs + spreading_groups / 4) / spreading_groups, adjacent});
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

/// The turns that a warp needs to read the first cell of each last butterfly, in the order of their modes.
std::size_t bank_turns(const LineShape& shape, const LineWork& work) {
    constexpr std::size_t bank_row_bytes = 128;
    const std::size_t interleaved = work.axis == 0 ? 1 : shape.group_pairs;
    const std::size_t banks =
        std::max<std::size_t>(1, bank_row_bytes * shape.exchange_parts / (2 * work.real_size * interleaved));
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
    if (work.length > thread_budget * held_budget) return std::nullopt;
    const std::vector<Radices> factorisations = factorise(work.length, butterfly_radices);
    std::optional<LineShape> best;
    for (LineShape& shape : candidate_shapes(work.length, factorisations, held_budget)) {
        if (fit(shape, work, limits) && (!best || expected_time(shape, work) < expected_time(*best, work)))
            best = std::move(shape);
    }
    if (!best) return best;
    if (!limits.prefers_serial) return with_best_order(*best, work);
    // Above 8, a butterfly no longer fits a CPU's registers.
    const auto effort = [](const auto& radices) { return std::pair(radices.back() > 8, radices.size()); };
    const auto least = std::min_element(factorisations.begin(), factorisations.end(),
                                        [&](const auto& a, const auto& b) { return effort(a) < effort(b); });
    return LineShape{.length = work.length, .radices = *least, .is_serial = true};
}

std::optional<LineShape> wide_shape(const std::optional<LineShape>& usual, const LineWork& work,
                                    const DeviceLimits& limits) {
    // A pass along z waits for memory, and gains by the many pairs that a group then takes.
    const std::size_t stages = work.axis == 2 ? 2 : 3, shortest = work.axis == 2 ? 384 : 2000;
    if (!usual || usual->is_serial || usual->radices.size() <= stages || work.length < shortest) return std::nullopt;
    std::optional<LineShape> best;
    for (LineShape& shape : candidate_shapes(work.length, factorise(work.length, wide_radices), wide_radices.back())) {
        const bool suits = shape.radices.size() == stages && shape.threads <= wide_threads &&
                           shape.fits_registers(work.fields, work.real_size) && fit(shape, work, limits);
        if (suits && (!best || expected_wide_time(shape) < expected_wide_time(*best))) best = std::move(shape);
    }
    if (best && work.axis != 2) best->group_pairs = 1;
    return best;
}

// The first radix takes one of 16 points from each stretch, so that the later stages stay within one.
std::optional<LineShape> stretched_shape(const LineWork& work, const DeviceLimits& limits) {
    constexpr std::size_t radix = 16, stretch = radix * wide_threads, most_bytes = 16;
    const std::size_t stretches = work.length / stretch;
    LineShape shape{.length = work.length,
                    .radices = {stretches * radix, radix, radix},
                    .threads = wide_threads,
                    .stretches = stretches};
    const bool suits = !limits.prefers_serial && work.length % stretch == 0 && stretches * work.real_size <= most_bytes;
    return suits && fit(shape, work, limits) ? std::optional(shape) : std::nullopt;
}

std::optional<LineShape> choose_padded_shape(LineWork work, const DeviceLimits& limits) {
    const std::size_t least = 2 * work.length, most = std::min(std::bit_ceil(least), thread_budget * held_budget);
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

// Shorter lines have few barriers to share, and on other lengths the registers can cost a unit one of its groups.
std::optional<LineShape> batched_shape(LineShape shape, const LineWork& work, const DeviceLimits& limits) {
    constexpr std::size_t shortest = 1024;
    shape.batched_fields = 2;
    if (shape.is_serial || work.real_size > sizeof(float) || work.length < shortest ||
        !std::has_single_bit(work.length) ||
        shape.local_bytes(work.real_size) > std::min(limits.local_bytes, local_budget) || shape.exchange_parts > 1) {
        return std::nullopt;
    }
    std::ranges::sort(shape.radices);  // a tenth faster at 2048
    if (shape.radices == std::vector<std::size_t>{4, 16, 16}) shape.radices = {8, 8, 16};
    return shape;
}

// The last radix must be even. Of the others the largest goes first, which spreads neighbouring modes over the banks.
std::optional<LineShape> mirrored_shape(LineShape shape, const LineWork& work, const DeviceLimits& limits) {
    constexpr std::size_t widest_gap = 15;
    if (shape.is_serial || shape.length != work.length || shape.length % 2 != 0 || shape.radices.size() < 2)
        return std::nullopt;
    Radices& radices = shape.radices;
    std::iter_swap(radices.end() - 1,
                   std::ranges::max_element(radices, {}, [](std::size_t radix) { return radix % 2 == 0 ? radix : 0; }));
    std::sort(radices.begin(), radices.end() - 1, std::greater{});
    shape.holds_mirrors = true;
    std::optional<LineShape> best;
    std::size_t fewest_turns = std::numeric_limits<std::size_t>::max();
    for (; shape.block_gap <= widest_gap &&
           shape.local_bytes(work.real_size) <= std::min(limits.local_bytes, local_budget);
         ++shape.block_gap) {
        if (const std::size_t turns = bank_turns(shape, work); turns < fewest_turns) fewest_turns = turns, best = shape;
    }
    return best;
}

}  // namespace dapple

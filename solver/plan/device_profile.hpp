#pragma once

#include <cstddef>

#include "solver/plan/fft/device_limits.hpp"

namespace dapple {

/// The numbers that tune plans and kernels, by their cause. They were measured on an H100, and on a CPU with AVX2.
///
/// The static ones are the same on every device. Only they may choose between ways that round differently, such as the
/// radices of a transform, so that a problem takes the same way on every device that meets them. The others come from
/// the device, and change no bit.
struct DeviceProfile {
    explicit DeviceProfile(const DeviceLimits& limits);

    // Cores

    std::size_t cores = 132;
    std::size_t warp = 32;  ///< A work-group takes the registers of whole warps.

    /// Shapes of lines are chosen for a large GPU: its warp, and the work-items that keep one core and all of them
    /// busy.
    static constexpr std::size_t shape_warp = 32, core_items = 128, saturating_items = 32768;
    /// The work-groups that spread over all its cores. Only beyond them does a group take more pairs of lines.
    static constexpr std::size_t spreading_groups = 256;
    /// The size at which a work-group stops taking more pairs, and the most work-items for one pair.
    static constexpr std::size_t preferred_group = 128, most_line_items = 512;
    /// The instructions of a transform: for a point, for a value in each level of a butterfly and in each exchange, for
    /// a barrier, and for a twiddle of a large radix.
    static constexpr double per_point = 10, per_level = 2.5, per_exchanged = 8, per_barrier = 90, per_twiddle = 4;
    /// By which a stage with idle work-items slows a transform.
    static constexpr double idle_factor = 1.35;
    /// By which more than a few stages slow it, once the values are so many that their exchanges queue for local
    /// memory. With fewer values, more stages pay by spreading a line over more work-items.
    static constexpr std::size_t few_stages = 3, least_crowded_values = 8 * saturating_items;
    static constexpr double many_stages_factor = 1.2;
    /// Shorter lines gain less by the loss of a stage than they lose by having fewer work-items at once.
    static constexpr std::size_t shortest_wide_line = 2000, shortest_wide_line_along_z = 384;
    /// A stencil's work-item takes so many rows, to have many loads under way, if the grid still fills the cores.
    static constexpr std::size_t stencil_rows = 4, least_stencil_rows_points = std::size_t{1} << 19;
    /// Its work-group takes a tile this wide, so that a warp reads one row.
    static constexpr std::size_t stencil_width = 32;
    /// After so many tiles, a work-group takes cut cells from a list. In a ball that is about one for each work-item.
    static constexpr std::size_t tiles_per_listed_group = 6;
    /// A work-group of a reduction takes enough points to outweigh its merging, and one group merges all their parts.
    static constexpr std::size_t reducing_items = 256, least_reduced_points = 2048, most_reducing_groups = 2048;
    /// The rows of a matrix that outweigh handing work to one of a CPU's threads.
    static constexpr std::size_t serial_multigrid_nodes = 2048;
    /// Those that a GPU reads in one go, a warp's.
    static constexpr std::size_t multigrid_slice = 32;
    /// A comparison of states: the work-items and values of a group, and the groups that fill a GPU and a CPU.
    static constexpr std::size_t comparing_items = 256, compared_values = 2048;
    static constexpr std::size_t comparing_groups = 512, serial_comparing_groups = 64;

    // Registers

    std::size_t core_registers = 65536;
    /// Of a work-item: all that it may have, and what it has if it spares them.
    static constexpr std::size_t all_registers = 256, spared_registers = 128;
    /// The bytes of values that leave room in those for addresses and arithmetic.
    static constexpr std::size_t held_bytes = 768, spared_held_bytes = 384;
    /// Beyond these, the values of a batch spill, and fields leave no room for tables.
    static constexpr std::size_t batched_held_bytes = 512, bytes_beside_tables = 384;
    /// The bytes of values that fit between two transforms, which need no registers then.
    static constexpr std::size_t pointwise_held_bytes = 896;
    /// By which spilling slows a transform, and what each held value adds to that.
    static constexpr double spill_factor = 4, per_held = 0.002;
    /// Beyond these, even private memory is slower than VkFFT: complex values of one field, and bytes of all.
    static constexpr std::size_t most_held_values = 21, private_bytes = std::size_t{2} << 10;
    /// The work-items of which a core holds no more if each has all its registers.
    static constexpr std::size_t wide_items = 256;
    /// The bytes of one point of each stretch of a line, which a work-item holds for each of its 16 places.
    static constexpr std::size_t stretched_bytes = 16;
    /// A stretched line waits in memory, and its few work-items hide that only by loading so many points at once.
    static constexpr std::size_t stretched_points = 4;
    /// The fields that an operator graph loads ahead of its transforms.
    static constexpr std::size_t most_fields_ahead = 5;
    /// So many species that do not diffuse leave a line no registers, and react in a pass of their own.
    static constexpr std::size_t least_species_apart = 4;
    /// A reaction holds about so many values for each species, and so many more for its functions.
    static constexpr std::size_t reaction_values = 4, function_values = 50;
    /// A larger butterfly does not fit a CPU's registers.
    static constexpr std::size_t serial_radix = 8;
    /// The vector lanes in which a CPU takes lines, and the cells of a stencil that it takes at once.
    static constexpr std::size_t least_lanes = 4, most_lanes = 16, stencil_run = 16;

    // Local memory

    /// No shape takes more, even where the device has it.
    static constexpr std::size_t most_local_bytes = std::size_t{48} << 10;
    /// One value in each bank, and the empty cells that may keep blocks of a line in different banks.
    static constexpr std::size_t bank_row_bytes = 128, widest_gap = 15;
    /// Species of a reaction that pass through it at once. More would cost a core some of its work-groups.
    static constexpr std::size_t most_staged_species = 23;

    // Cache and memory

    std::size_t cache_bytes = std::size_t{50} << 20;
    /// What the cache keeps from one pass for the next. An H100 holds a copy for each half of its cores, and keeps
    /// about a third.
    [[nodiscard]] std::size_t kept_bytes() const { return cache_bytes / 25 * 8; }

    /// The widest load, the least that memory moves, and the run that it needs for its full speed.
    static constexpr std::size_t load_bytes = 16, sector_bytes = 32, run_bytes = 64;
    /// Work-groups with neighbouring lines that run in a row, where their order serves the cache.
    static constexpr std::size_t neighbouring_groups = 32;
    /// Of a CPU's core, which also bounds a thread's stack; and the points whose pointwise work stays in its first
    /// level.
    static constexpr std::size_t serial_cache_bytes = std::size_t{1} << 20, lane_stretch = 64;
    /// Messages run at a link's full speed from a few MiB. They take this share of a subdomain, or at least these
    /// bytes, and at most this share of what is staged at once.
    static constexpr std::size_t message_share = 170, least_message_bytes = std::size_t{256} << 10, staging_share = 8;

    // The compiler's time, and the cache of instructions

    /// Formulas are unrolled up to so many instructions, of which a division, a library's function and a random number
    /// take these.
    static constexpr std::size_t most_unrolled_instructions = 6000, per_division = 8, per_function = 40,
                                 per_random = 150;
    /// Loops over species, over the rows of a Jacobian, and over the rows of a stencil with so many nodes.
    static constexpr std::size_t most_unrolled_species = 4, most_unrolled_rows = 3, most_unrolled_stencil_nodes = 300;
    /// The transforms of a pass are inlined up to so many held values in all.
    static constexpr std::size_t most_inlined_values = 160;
    /// A sum or a family becomes a loop from so many members, and a sum with at least so many of each form.
    static constexpr std::size_t shortest_looped_sum = 32, least_terms_of_a_form = 8;
    /// The host computes shorter tables of weights, which saves building a kernel.
    static constexpr std::size_t least_device_weights = 256;
    /// The most species in a block whose weights a work-item computes, and the most weights.
    static constexpr std::size_t largest_block = 4, most_device_weights = 5;

    /// The work-groups of this size that one core holds, if each work-item has so many registers.
    [[nodiscard]] std::size_t resident_groups(std::size_t group_size, std::size_t registers) const;
};

}  // namespace dapple

#pragma once

#include <complex>
#include <optional>
#include <vector>

#include "solver/model/grid.hpp"
#include "solver/plan/fft/device_limits.hpp"

namespace dapple {

/// How a work-group transforms pairs of lines in registers and local memory; see kernels/fft/line_stage.cl.
struct LineShape {
    std::size_t length = 0;
    std::vector<std::size_t> radices;
    std::size_t threads = 1;  ///< Work-items per pair of lines.
    std::size_t group_pairs = 1;
    std::size_t exchange_parts = 1;  ///< 2 where real and imaginary parts take turns in local memory.
    std::size_t stretches = 1;       ///< Of the line, which take turns there too.
    /// One work-item holds the whole pair. On a CPU barriers are slow, and PoCL 3.1 miscompiles some kernels that
    /// branch between them.
    bool is_serial = false;
    std::size_t batched_fields =
        1;  ///< Fields that go through the stages together, and share their barriers and twiddles.

    /// A work-item holds each coefficient beside that of its mirror; see kernels/fft/mirrored_transform.cl.
    bool holds_mirrors = false;
    std::size_t block_gap = 0;  ///< Empty cells after each block of the first stage.

    bool operator==(const LineShape&) const = default;

    /// Complex values that a work-item holds in a stage.
    [[nodiscard]] std::size_t held(std::size_t stage) const;
    [[nodiscard]] std::size_t held_points() const { return held(0); }
    [[nodiscard]] std::size_t held_modes() const { return held(radices.size() - 1); }
    [[nodiscard]] std::size_t held_most() const;
    /// The length of the blocks that a stage splits.
    [[nodiscard]] std::size_t block(std::size_t stage) const;
    /// Where a stage's twiddles start in the table.
    [[nodiscard]] std::size_t first_twiddle(std::size_t stage, bool is_forward) const;
    [[nodiscard]] std::size_t twiddle_count() const { return first_twiddle(radices.size(), true); }
    [[nodiscard]] std::size_t pad_period() const;
    [[nodiscard]] std::size_t line_cells() const;
    [[nodiscard]] std::size_t local_bytes(std::size_t real_size) const;
    [[nodiscard]] bool fits_registers(std::size_t fields, std::size_t real_size) const;
};

struct LineWork {
    std::size_t axis = 0;
    std::size_t length = 0;
    std::size_t pairs = 0;
    std::size_t fields = 0;  ///< Held at once.
    std::size_t real_size = 0;
    bool are_fields_apart = false;  ///< Else the values at a point lie together, and one pair fills whole sectors.
};

/// Whether the length has no prime factor above 7.
bool is_smooth(std::size_t length);

/// The shape expected to be fastest. None if the length has a prime factor above 13, or the lines are over budget.
std::optional<LineShape> choose_line_shape(const LineWork& work, const DeviceLimits& limits);

/// For a diffusion pass on a GPU, a shape of few stages in which a work-item takes all the registers that it may.
/// None if there is none, or if it would not be faster than `usual`.
std::optional<LineShape> wide_shape(const std::optional<LineShape>& usual, const LineWork& work,
                                    const DeviceLimits& limits);

/// For a periodic diffusion pass on a GPU, whose lines are a few times too long for local memory.
std::optional<LineShape> stretched_shape(const LineWork& work, const DeviceLimits& limits);

/// As choose_line_shape(), for lines padded to twice their length or more.
std::optional<LineShape> choose_padded_shape(LineWork work, const DeviceLimits& limits);

/// A plain shape, or else a padded one if the length has a large prime factor.
std::optional<LineShape> choose_any_shape(const LineWork& work, const DeviceLimits& limits);

/// The shape that takes two fields in a batch, if that is faster than this one taking them in turn.
std::optional<LineShape> batched_shape(LineShape shape, const LineWork& work, const DeviceLimits& limits);

/// The shape that holds mirrors, if this one can.
std::optional<LineShape> mirrored_shape(LineShape shape, const LineWork& work, const DeviceLimits& limits);

/// The mode in each place after a forward transform, as [place][thread]; 0 in places that hold none.
std::vector<std::size_t> held_mode_order(const LineShape& shape);

/// The same for the points before it.
std::vector<std::size_t> held_point_order(const LineShape& shape);

/// The same for the coefficients of a shape that holds mirrors.
std::vector<std::size_t> held_coefficient_order(const LineShape& shape);

/// Real and imaginary parts in turn.
std::vector<double> twiddle_table(const LineShape& shape);

/// exp(-2 pi i power / order), correctly rounded.
std::complex<double> unit_root(std::size_t power, std::size_t order);

}  // namespace dapple

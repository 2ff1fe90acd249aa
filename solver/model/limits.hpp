#pragma once

#include <cstddef>
#include <cstdint>

// Limits on a model, far above real use; docs/configuration.md states them.
namespace dapple::limits {

inline constexpr std::size_t key_bytes = 200;
inline constexpr std::size_t formula_operations = 20'000;  ///< Distinct ones, with definitions expanded.
inline constexpr std::size_t total_operations = 100'000;
inline constexpr std::size_t species = 256;
inline constexpr std::size_t members = 20'000;  ///< Of all families and lists, and of all reactions.
inline constexpr std::size_t expanded_bytes = std::size_t{1} << 24U;  ///< Of their formulas.
inline constexpr std::size_t output_fields = 1024;
inline constexpr std::size_t histories = 16;
inline constexpr std::size_t compartments = 16;
inline constexpr std::size_t exponential_species = 32;
inline constexpr std::size_t stiff_species = 24;
inline constexpr std::size_t implicit_species = 12;  ///< In one system, whose blocks are dense.
inline constexpr double steady_time = 1e28;          ///< The end of a run that seeks a steady state.
inline constexpr std::size_t operator_nesting = 12;
inline constexpr std::size_t operators = 4000;  ///< Distinct derivatives and non-local terms, in all formulas.
inline constexpr std::int64_t axis_points = std::int64_t{1} << 30;
inline constexpr double grid_points = 1e15;
inline constexpr std::int64_t steps = 999'999'999'999;    ///< File names have twelve digits.
inline constexpr double event_repeats = 1e8;              ///< Under automatic steps.
inline constexpr double open_ended_event_repeats = 1e11;  ///< With time.stop_when, the end may be only a bound.
inline constexpr std::int64_t substeps = 10'000;
inline constexpr std::int64_t implicit_substeps = 4;  ///< Each is written out in a kernel.
inline constexpr std::int64_t halo_width = 256;
inline constexpr std::int64_t least_halo_width = 8;  ///< A narrower taper changes the diffusivity itself.

}  // namespace dapple::limits

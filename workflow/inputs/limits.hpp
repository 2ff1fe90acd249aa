#pragma once

#include <cstddef>
#include <cstdint>
#include "solver/model/limits.hpp"

// Limits on a configuration, far above real use; docs/configuration.md states them.
namespace dapple::limits {

inline constexpr std::size_t file_bytes = std::size_t{1} << 20;
inline constexpr std::size_t yaml_nesting = 32;
inline constexpr std::size_t yaml_values = 100'000;  ///< With aliases expanded, like the next.
inline constexpr std::size_t yaml_text_bytes = std::size_t{4} << 20;
inline constexpr std::size_t events = 1000, event_times = 10'000;
inline constexpr std::size_t table_bytes = std::size_t{1} << 30;
inline constexpr std::size_t mesh_bytes = std::size_t{1} << 30;
inline constexpr std::size_t input_values = std::size_t{1} << 30;  ///< Or as many as the grid has.
inline constexpr std::int64_t per_decade = 1000;
inline constexpr std::size_t contexts = 256;  ///< In a list of devices.
inline constexpr std::size_t sweep_members = 100'000;

}  // namespace dapple::limits

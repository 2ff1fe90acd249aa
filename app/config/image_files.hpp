#pragma once

#include "checkpoints/files.hpp"
#include "solver/model/samples.hpp"

// Both throw InputError, with the cause alone.
namespace dapple {

/// Grey levels from 0 to 1, with the top row at the greatest y.
Samples read_png(const Path& path, std::size_t most_values);

/// Point data or cell data. With no name, the file must hold one array.
Samples read_vti(const Path& path, const std::optional<std::string>& array, std::size_t most_values);

}  // namespace dapple

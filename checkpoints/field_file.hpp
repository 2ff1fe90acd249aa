#pragma once

#include "checkpoints/files.hpp"
#include "solver/model/samples.hpp"

// One field as an HDF5 dataset, slowest axis first.
namespace dapple {

/// Throws InputError, with the cause alone.
Samples read_field(const Path& path, const std::string& dataset, std::size_t most_values);

/// Atomically. Throws FileError.
void write_field(const Path& path, const std::string& dataset, const Samples& samples, std::size_t dimensions);

}  // namespace dapple

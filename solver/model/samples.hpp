#pragma once

#include "solver/model/host_field.hpp"
#include "solver/model/input.hpp"

namespace dapple {

/// Throws InputError if the point counts give no value, or too many.
Samples make_samples(const Index3& points, std::size_t most_values);

/// Throws InputError if a value is not finite.
std::uint64_t checksum_of(const Samples& samples);

/// An input at the points of a grid, best visited x fastest. Linear interpolation keeps a mask or a diffusivity within
/// its range.
class InputSampler {
public:
    InputSampler(const Input& input, const Grid& grid);

    double operator()(const Index3& point);

private:
    Index3 points_;
    const Grid& grid_;
    Samples::Cursor sample_;
};

}  // namespace dapple

#pragma once

#include <span>
#include <vector>

namespace dapple {

/// How a file stores a number.
struct NumberType {
    char kind = 'f';  ///< As in NumPy: f, i or u.
    std::size_t bytes = 8;
    bool is_big_endian = false;

    [[nodiscard]] bool is_known() const;
};

/// The type must be known.
std::vector<double> to_doubles(std::span<const std::byte> stored, const NumberType& type);

}  // namespace dapple

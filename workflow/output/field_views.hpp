#pragma once

#include "workflow/output/vtk_image.hpp"

namespace dapple {

/// What one panel of a picture shows of some neighbouring fields of a frame.
struct FieldView {
    enum class Kind { itself, modulus, phase, sum, greatest, leader };
    std::string name;
    std::string range_key;  ///< Under which output.ranges can fix its colours; or empty.
    Kind kind = Kind::itself;
    std::size_t first = 0, count = 1;

    /// From a piece of the frame, as [field][point]. They lie in that piece, or else in `computed`.
    [[nodiscard]] std::span<const std::byte> values(std::span<const std::byte> piece, std::size_t points,
                                                    Precision precision, std::vector<std::byte>& computed) const;
};

/// A complex field shows its modulus and its phase. A large family shows its sum, its greatest member's value, and
/// which member that is.
std::vector<FieldView> views_of(const FrameLayout& layout);

}  // namespace dapple

#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "solver/formula/interval.hpp"
#include "solver/model/grid.hpp"

namespace dapple {

template <class Value>
class HostField;

/// Values on a grid of their own that covers the domain.
using Samples = HostField<double>;

struct PlacedSamples {
    std::shared_ptr<const Samples> values{};
    /// Along each axis, rising. None where the samples lie as the points of a grid of their count would.
    std::array<std::vector<double>, 3> positions{};
    bool are_labels = false;  ///< Each fills its pixel, and nothing lies between two of them.
};

/// A fixed field from a file. It has no samples in a problem that is only compared.
struct Input {
    std::string name;
    std::string checksum{};
    Interval range{};  ///< The whole line if it is not known.
    PlacedSamples samples{};
    PlacedSamples coarsened{};      ///< For the grid: averaged, where the samples are finer.
    bool is_known_as_fine = false;  ///< Where the samples are missing, whether they are finer than the grid.

    using Slope = std::pair<std::size_t, std::size_t>;  ///< Another input, and an axis.
    std::optional<Slope> slope_of{};                    ///< Set if it comes from no file; see input_slopes.hpp.
};

}  // namespace dapple

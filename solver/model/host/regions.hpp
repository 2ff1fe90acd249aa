#pragma once

#include <vector>
#include "solver/model/grid.hpp"

namespace dapple {

/// Counts the regions of points that are joined through faces, also across periodic sides. It keeps two planes, and
/// one number for each run of points that starts apart from the earlier ones.
class RegionCounter {
public:
    explicit RegionCounter(const Grid& grid);

    /// Points come in order, x fastest.
    void add(bool is_in_region);
    [[nodiscard]] std::size_t count() const { return count_; }

private:
    std::size_t root_of(std::size_t label);

    const Grid& grid_;
    std::size_t plane_size_;                             ///< The points between neighbours along the last axis.
    std::vector<std::size_t> first_plane_, last_plane_;  ///< Labels, or 0 outside all regions.
    std::vector<std::size_t> parents_{0};
    Index3 point_{};
    std::size_t count_ = 0;
};

}  // namespace dapple

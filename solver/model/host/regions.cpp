#include "solver/model/host/regions.hpp"

namespace dapple {

RegionCounter::RegionCounter(const Grid& grid)
    : grid_(grid),
      plane_size_(volume(grid.points) / grid.points.at(grid.dimensions - 1)),
      first_plane_(plane_size_),
      last_plane_(plane_size_) {}

std::size_t RegionCounter::root_of(std::size_t label) {
    while (parents_[label] != label) label = parents_[label] = parents_[parents_[label]];
    return label;
}

void RegionCounter::add(bool is_in_region) {
    const std::size_t place = flat_index(point_, grid_.points) % plane_size_, last_axis = grid_.dimensions - 1;
    std::size_t label = 0;
    const auto join = [&](std::size_t other) {
        other = root_of(other);
        if (other == 0 || other == label) return;
        if (label != 0) parents_[label] = other, --count_;
        label = other;
    };
    for (std::size_t axis = 0, stride = 1; is_in_region && axis <= last_axis; stride *= grid_.points.at(axis++)) {
        const std::size_t index = point_.at(axis);
        if (index > 0) join(last_plane_[axis == last_axis ? place : place - stride]);
        if (index + 1 == grid_.points.at(axis) && !grid_.has_walls(axis))
            join(axis == last_axis ? first_plane_[place] : last_plane_[place - index * stride]);
    }
    if (is_in_region && label == 0) parents_.push_back(label = parents_.size()), ++count_;
    last_plane_[place] = label;
    if (point_.at(last_axis) == 0) first_plane_[place] = label;
    for (std::size_t axis = 0; axis <= last_axis && ++point_.at(axis) == grid_.points.at(axis); ++axis)
        point_.at(axis) = 0;
}

}  // namespace dapple

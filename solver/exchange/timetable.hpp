#pragma once

#include "solver/plan/cut.hpp"

// Which values go from shard to shard, and when. `width` is the count of values at a point, and `most` that in a
// parcel.
namespace dapple {

/// Planes along the cut: first, first + step, ... Those of a halo go on counting from the shard's own.
struct PlaneRun {
    int first = 0, step = 1;
};

struct Parcel {
    std::size_t from = 0, to = 0;
    Range values;  ///< Within the runs of planes, or else at the same place in both fields.
    std::optional<std::pair<PlaneRun, PlaneRun>> planes;  ///< At the sender and at the receiver.
    Range rows;                                           ///< Of each plane in the runs.
    /// The runs are a whole halo, from its nearest plane outwards. `values` counts as [value of a plane][digest's
    /// plane].
    bool is_digest = false;
};

/// A shard sends at most one parcel in a round and receives at most one, and all are packed before any is unpacked.
struct Round {
    std::vector<Parcel> parcels;
    /// What is there after this round. In a turn: places from the start of every slot. For halos: rows of every plane.
    std::size_t arrived = 0;
};

using Timetable = std::vector<Round>;

/// Takes a field from either side to the other, in place.
Timetable turn_timetable(const Cut& cut, std::size_t width, std::size_t most);

/// Fills each slab's halos from around the period or reflected in the walls, and its padding with its last plane.
/// In 3D it goes by bands of rows, so that lines along the cut can start before the others are whole.
Timetable halo_timetable(const Cut& cut, std::size_t width, std::size_t most);

/// Copies each mode along x of a turned field to the place of its negative.
Timetable reflection_timetable(const Cut& cut, std::size_t most);

}  // namespace dapple

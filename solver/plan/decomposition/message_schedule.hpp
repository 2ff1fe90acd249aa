#pragma once

#include "solver/plan/decomposition/decomposition.hpp"

// Which values go from subdomain to subdomain, and when. `width` is the count of values at a point, and `most` that in
// a message.
namespace dapple {

/// Planes along the split: first, first + step, ... Those of a halo go on counting from the subdomain's own.
struct PlaneRun {
    int first = 0, step = 1;
};

struct Message {
    std::size_t from = 0, to = 0;
    Range values;  ///< Within the runs of planes, or else at the same place in both fields.
    std::optional<std::pair<PlaneRun, PlaneRun>> planes;  ///< At the sender and at the receiver.
    Range rows;                                           ///< Of each plane in the runs.
    /// The runs are a whole halo, from its nearest plane outwards. `values` counts as [value of a plane][plane of the
    /// low-rank halo].
    bool is_compressed = false;
};

/// A subdomain sends at most one message in a round and receives at most one, and all are packed before any is
/// unpacked.
struct Round {
    std::vector<Message> messages;
    /// What is there after this round. In a transpose: places from the start of every slot. For halos: rows of every
    /// plane.
    std::size_t arrived = 0;
};

using MessageSchedule = std::vector<Round>;

/// Takes a field from either slab layout to the other, in place.
MessageSchedule transpose_schedule(const Decomposition& decomposition, std::size_t width, std::size_t most);

/// Fills each slab's halos from around the period or reflected in the walls, and its padding with its last plane.
/// In 3D it goes by bands of rows, so that lines along the split can start before the others are whole.
MessageSchedule halo_schedule(const Decomposition& decomposition, std::size_t width, std::size_t most);

/// Copies each mode along x of a field in lines along y to the place of its negative.
MessageSchedule reflection_schedule(const Decomposition& decomposition, std::size_t most);

}  // namespace dapple

#pragma once

#include "solver/model/local/shape_probe.hpp"
#include "solver/model/membranes/locations.hpp"

// Where the edge of a region crosses the lattice of the cells' centres. Between walls the lattice has one more layer on
// each wall. Places count in spacings from the first centre.
namespace dapple {

/// Finds the edge of a region, on one thread.
class EdgeFinder {
public:
    using Place = PointSampler::Place;

    /// The view of the region, which must outlive it.
    explicit EdgeFinder(const Problem& view) : grid_(view.grid), probe_(view) {}

    /// The same place within the box: wrapped round on a periodic axis, and else no further than the wall.
    [[nodiscard]] Place in_box(Place place) const;
    bool is_inside(const Place& place) { return probe_(in_box(place)).is_inside; }
    /// None where the edge may pass between the two corners.
    std::optional<bool> is_wholly_inside(const Place& low, const Place& high);
    /// Makes the places between two corners quick.
    void focus(const Place& low, const Place& high) { probe_.focus(low, high); }
    /// Between a place inside and one outside, to this share of their distance.
    Place edge_between(const Place& inside, const Place& outside, double accuracy);

private:
    const Grid& grid_;
    ShapeProbe probe_;
};

/// A line of the lattice with one end inside.
struct Crossing {
    Index3 start;  ///< Its low end.
    std::uint8_t axis;
    bool starts_inside;
    EdgeFinder::Place place;
    Interface sides;
};

struct Crossings {
    std::vector<Crossing> all;                ///< In an order that no thread decides.
    std::vector<EdgeFinder::Place> unseen{};  ///< Where a line passes through a sheet that neither of its ends is in.
};

Crossings find_crossings(const Problem& problem, const Problem& view, std::size_t region);

}  // namespace dapple

#pragma once

#include "solver/model/local/shape_probe.hpp"

namespace dapple {

/// Measures how the shape cuts single cells, on one thread. Lengths count in spacings.
class CellCutter {
public:
    using Place = PointSampler::Place;

    explicit CellCutter(const Problem& problem);

    /// None where the edge may cross the cells of the box.
    std::optional<bool> is_wholly_inside(const Box& cells);
    bool is_inside(const Place& place) { return shape_(place).is_inside; }

    double volume(const Index3& cell);
    /// What lies inside of a cell, a face or a line.
    struct Part {
        double share = 0;
        Place moments{};  ///< The share times the offset of its centre.
        std::array<Place, 3> second_moments{};
    };
    Part part(const Index3& cell) { return part_of(focus_on(cell)); }
    /// As seen from within the cell; `side` is 0 for the low one.
    Part face(const Index3& cell, std::size_t axis, std::size_t side) { return face_of(focus_on(cell), axis, side); }
    using Apertures = std::array<std::array<double, 2>, 3>;
    /// Within a cell, over its whole volume.
    double edge_area(const Index3& cell, double volume, const Apertures& apertures) {
        return area_in(focus_on(cell), volume, apertures);
    }
    /// From the centre of a cell to the edge, along an axis, if that is at most `longest`.
    std::optional<double> distance_to_edge(const Index3& cell, std::size_t axis, std::size_t side, double longest);

    /// A cell's fine samples that form its largest connected part.
    struct MainPart {
        Index3 counts;
        std::vector<bool> holds;
        bool is_alone = true;
    };
    MainPart main_part(const Index3& cell);
    /// Whether the main parts of a cell and of the next one along an axis touch.
    static bool touch(const MainPart& low, const MainPart& high, std::size_t axis);
    [[nodiscard]] bool has_fine_mask() const { return has_fine_mask_; }

private:
    struct Cube {
        Place middle;
        double size;
    };

    /// A place along a line, and what the shape is there.
    struct Mark {
        double along = 0;
        ShapeProbe::Reading reading{};
    };

    /// Readies the shape for the places so near to the cell's centre.
    Cube focus_on(const Index3& cell, double reach = 0.5);
    Mark mark(Place place, std::size_t axis, double along) {
        return place.at(axis) = along, Mark{along, shape_(place)};
    }
    /// Between two marks on either side of the edge.
    double crossing(const Place& place, std::size_t axis, const Mark& from, const Mark& to);
    /// Adds the offsets at which a line crosses the edge, as shares of the size, and says whether it starts inside.
    bool add_crossings(const Cube& line, std::size_t axis, std::vector<double>& crossings);
    /// Over these axes, with lines along the last.
    Part integrate(const Cube& cube, std::span<const std::size_t> axes);
    Part part_of(const Cube& cube, std::optional<std::size_t> flat_axis = {});
    Part face_of(Cube cube, std::size_t axis, std::size_t side);
    double area_in(const Cube& cube, double volume, const Apertures& apertures);

    const Problem& problem_;
    ShapeProbe shape_;
    std::pair<Index3, double> focus_{};
    std::array<std::vector<double>, 3> breaks_;  ///< Of integrate(), at each depth.
    Index3 samples_{1, 1, 1};                    ///< For each cell.
    bool has_fine_mask_ = false, has_formula_ = false;
};

}  // namespace dapple

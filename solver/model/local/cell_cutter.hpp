#pragma once

#include "solver/model/host/point_sampler.hpp"

namespace dapple {

/// Measures how the shape cuts single cells, on one thread. Lengths count in spacings.
class CellCutter {
public:
    using Place = PointSampler::Place;

    explicit CellCutter(const Problem& problem);

    /// None where the edge may cross the cells of the box.
    std::optional<bool> is_wholly_inside(const Box& cells);
    bool is_inside(const Place& place);

    double volume(const Index3& cell);
    /// What lies inside of a cell, a face or a line.
    struct Part {
        double share = 0;
        Place moments{};  ///< The share times the offset of its centre.
        std::array<Place, 3> second_moments{};
    };
    /// As seen from within the cell; `side` is 0 for the low one.
    Part face(const Index3& cell, std::size_t axis, std::size_t side) {
        return face_of({place_of_point(cell), 1}, axis, side);
    }
    using Apertures = std::array<std::array<double, 2>, 3>;
    /// Within a cell, over its whole volume.
    double edge_area(const Index3& cell, double volume, const Apertures& apertures) {
        return area_in({place_of_point(cell), 1}, volume, apertures);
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

    double crossing(Place place, std::size_t axis, double from, double to, bool is_inside_first);
    /// Adds the offsets at which a line crosses the edge, as shares of the size, and says whether it starts inside.
    bool add_crossings(const Cube& line, std::size_t axis, std::vector<double>& crossings);
    /// Over these axes, with lines along the last.
    Part integrate(const Cube& cube, std::span<const std::size_t> axes);
    Part part_of(const Cube& cube, std::vector<std::size_t> axes);
    Part face_of(Cube cube, std::size_t axis, std::size_t side);
    double area_in(const Cube& cube, double volume, const Apertures& apertures);

    const Problem& problem_;
    PointSampler shape_;
    Index3 samples_{1, 1, 1};  ///< For each cell.
    bool has_fine_mask_ = false, has_formula_ = false;
};

}  // namespace dapple

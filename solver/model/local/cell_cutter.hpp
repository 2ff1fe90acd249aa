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
    /// The open share of a face, as seen from within the cell; `side` is 0 for the low one.
    double aperture(const Index3& cell, std::size_t axis, std::size_t side);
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
    double crossing(Place place, std::size_t axis, double from, double to, bool is_inside_first);
    double share_of_line(const Place& middle, std::size_t axis);
    double share_of(const Place& middle, std::vector<std::size_t> axes);

    const Problem& problem_;
    PointSampler shape_;
    Index3 samples_{1, 1, 1};  ///< For each cell.
    bool has_fine_mask_ = false;
};

}  // namespace dapple

#pragma once

#include "solver/model/membranes/membrane_fields.hpp"
#include "solver/model/membranes/side_links.hpp"

namespace dapple {

/// The values of a model's LocationFields, on the host.
class LocationGeometry {
public:
    /// Gives a field's values along x, from a first cell on. Several threads may call it at once.
    using Rows = std::function<void(const Index3& first, std::span<double> values)>;

    /// The problem must outlive it. `reach` is as for a Geometry.
    LocationGeometry(const Problem& problem, std::size_t reach);

    /// Valid while this lives. None for a field of the layers, or one that nothing reads.
    [[nodiscard]] Rows rows_of(std::size_t field) const;

private:
    struct Region {
        Region(const Problem& problem, std::size_t region, std::size_t reach)
            : view(view_of_region(problem, region)), fields(view), geometry(view, reach) {}

        Problem view;
        GeometryFields fields;
        Geometry geometry;
    };
    /// By rising flat index.
    using SparseValues = std::vector<std::pair<std::size_t, double>>;

    [[nodiscard]] Rows rows_of(SparseValues values) const;
    [[nodiscard]] Rows rows_of_kinds() const;
    [[nodiscard]] SparseValues values_of(const MembraneField& field) const;
    /// Null where the vertex has no link of this number.
    [[nodiscard]] const SurfaceNet::Link* find_link(const SurfaceNet& net, std::size_t vertex,
                                                    std::size_t number) const;
    [[nodiscard]] SparseValues steps_along(std::size_t link) const;
    [[nodiscard]] SparseValues at_vertices(const SurfaceNet& net,
                                           const std::function<double(std::size_t)>& value_at) const;
    [[nodiscard]] SparseValues shares_of(const MembraneField& field) const;
    [[nodiscard]] SparseValues inputs_on(const SurfaceNet& net, std::size_t input) const;

    const Problem& problem_;
    LocationFields fields_;
    std::map<std::size_t, Region> regions_;
    std::map<std::size_t, std::shared_ptr<const SurfaceNet>> nets_;               ///< By wall,
    std::map<std::pair<std::size_t, std::size_t>, std::vector<SideLink>> sides_;  ///< and region.
    std::vector<std::uint8_t> link_numbers_;                                      ///< Of a list of vertices.
};

}  // namespace dapple

#pragma once

#include "solver/model/local/cells.hpp"
#include "solver/model/membranes/locations.hpp"

namespace dapple {

/// One number of each vertex of a wall's net, in the vertex's cell. It is 0 in the other cells. Areas and weights are
/// over the volume of a whole cell.
struct MembraneField {
    enum class Quantity {
        area,
        position,  ///< Along the axis `part`, like the next.
        normal,
        beyond,  ///< What lies outside a compartment, or inside the shape; see Interface.
        input,   ///< The problem's, with the number `part`.
        weight,  ///< Of the link `part`.
        // Of the SideLink to a region.
        corners,
        shift,
        depth,
        share,  ///< Held by the cell that gets it, as the corner `part` of a vertex.
    };
    Quantity quantity;
    std::size_t wall = 0, part = 0, region = 0;

    bool operator==(const MembraneField&) const = default;
};

/// The numbers of the stored fields that describe a model's locations. First come the problem's GeometryFields, which
/// serve region 0; but their `kind` is that of all locations together. Then follow those of each compartment with
/// species, whether a cell is in region 0, and the fields of the membranes.
class LocationFields {
public:
    /// Without locations there are only the first.
    explicit LocationFields(const Problem& problem);

    std::size_t first_of_membranes = 0, end = 0;

    [[nodiscard]] const MembraneField& operator[](std::size_t number) const {
        return list_.at(number - first_of_membranes);
    }
    [[nodiscard]] std::size_t number_of(const MembraneField& field) const;
    /// The field that is 0 just where a species of this location is absent.
    [[nodiscard]] std::size_t presence(const Location& location) const;

private:
    void add_membrane(const Problem& problem, const Membrane& membrane);

    std::map<std::size_t, std::size_t> presences_;  ///< By region.
    std::vector<MembraneField> list_;
};

/// To the other ends of the links that a vertex may have.
std::vector<Offset> offsets_of_links(const Problem& problem);

}  // namespace dapple

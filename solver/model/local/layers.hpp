#pragma once

#include "solver/model/equations/fluxes.hpp"

// A layer that is thinner than a cell can lie between two centres, and one of a few cells is seen with the wrong
// thickness. So where a diffusivity is rough, the host integrates its resistance from centre to centre.
namespace dapple {

/// Sets the problem's segment means, from its rates. `is_fine` says of each input whether it is finer than the grid.
void find_layers(Problem& problem, const std::vector<bool>& is_fine);
std::vector<bool> inputs_finer_than_grid(const Problem& problem);

/// Whether a smooth formula in the species' diffusivity halves within a cell, where the grid's points may miss it.
bool has_unresolved_layer(Problem& problem, const Species& species, NodeId rate);

/// A coefficient on a segment is the harmonic sum of its materials: each is `rest` over a share of the length.
/// A single material is `rest` times the harmonic mean instead.
struct Material {
    std::size_t mean;  ///< Its place among the problem's segment means.
    Formula rest;
};

/// None if the values at the two centres serve.
std::vector<Material> materials_of(const Problem& problem, Formula coefficient, std::size_t axis, bool stops_at_edge);

}  // namespace dapple

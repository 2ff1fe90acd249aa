#pragma once

#include <functional>

#include "checkpoints/format.hpp"
#include "solver/model/problem.hpp"
#include "workflow/pictures/slice.hpp"

namespace dapple {

/// One species of one member on a contact sheet. It is drawn once the scale of all is known.
struct SheetTile {
    static constexpr int side = 128;

    Bounds range;
    bool has_colours = true;  ///< Else it is a curve.
    std::function<Canvas(const Bounds& scale)> draw;
};

/// The problem says where the species lives. Without one, it fills the box. Empty if there is nothing to draw.
std::optional<SheetTile> read_tile(const CheckpointReader& checkpoint, const std::string& species,
                                   const Problem* problem);

}  // namespace dapple

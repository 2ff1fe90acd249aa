#pragma once

#include <string>

#include "workflow/pictures/canvas.hpp"

// An animated GIF is its opening, its frames and its ending. Its palette is that of a canvas, so it loses nothing.
namespace dapple {

/// It plays in a loop.
std::string gif_opening(int width, int height, bool is_shaded = false);
std::string gif_frame(const Canvas& canvas, int centiseconds);
inline constexpr std::string_view gif_ending = ";";

}  // namespace dapple

#pragma once

#include <string_view>

#include "kernels/embedded.hpp"
#include "workflow/pictures/canvas.hpp"

// Text in UTF-8, in DejaVu Sans Mono. A character that the font lacks is spelt by its code, as <4E2D>.
namespace dapple {

inline constexpr int letter_width = 9;
inline constexpr int capital_height = 10;

/// The font itself, so that pictures need none installed.
const EmbeddedFiles& font_files();

int text_width(std::string_view text);

/// `left` and `top` are those of a capital letter; descenders reach 3 pixels below it.
void draw_text(Canvas& canvas, int left, int top, std::string_view text, Ink ink = Ink::black);

/// A line of text with a margin around it.
Canvas caption(std::string_view text);

}  // namespace dapple

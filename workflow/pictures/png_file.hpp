#pragma once

#include <filesystem>
#include <string>

#include "workflow/pictures/canvas.hpp"

namespace dapple {

/// The bytes of a PNG file. The note, in UTF-8, goes in its Comment unless it is empty.
std::string encode_png(const Canvas& canvas, const std::string& note = {});

/// The note of a PNG file; empty if it has none, or cannot be read.
std::string read_png_note(const std::filesystem::path& path);

}  // namespace dapple

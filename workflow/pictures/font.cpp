#include "workflow/pictures/font.hpp"

#include <fmt/format.h>
#include <freetype/freetype.h>
#include <iconv.h>
#include <algorithm>
#include <map>
#include <mutex>

namespace dapple {
namespace {

constexpr unsigned pixel_size = 14;

/// How much of each pixel a character covers, from 0 to 255, row by row.
struct Glyph {
    int left = 0, top = 0, width = 0;  ///< From the pen to the bitmap; up is positive.
    std::vector<unsigned char> cover;
};

/// Null for a character that the font lacks. FreeType serves one thread at a time.
const Glyph* glyph_of(wchar_t code) {
    static std::mutex mutex;
    static std::map<wchar_t, Glyph> glyphs;
    static FT_Library library = nullptr;
    static FT_Face face = nullptr;
    const std::lock_guard lock(mutex);
    if (const auto known = glyphs.find(code); known != glyphs.end()) return &known->second;
    const std::string_view file = font_files().begin()->second;
    if (face == nullptr &&
        (FT_Init_FreeType(&library) != 0 ||
         FT_New_Memory_Face(library, reinterpret_cast<const FT_Byte*>(file.data()), std::ssize(file), 0, &face) != 0 ||
         FT_Set_Pixel_Sizes(face, 0, pixel_size) != 0))
        throw std::runtime_error("FreeType cannot open the font");
    const FT_UInt index = FT_Get_Char_Index(face, static_cast<FT_ULong>(code));
    if (index == 0 || FT_Load_Glyph(face, index, FT_LOAD_RENDER | FT_LOAD_TARGET_LIGHT) != 0) return nullptr;
    const FT_Bitmap& bitmap = face->glyph->bitmap;
    Glyph& glyph =
        glyphs[code] = {face->glyph->bitmap_left, face->glyph->bitmap_top, static_cast<int>(bitmap.width), {}};
    for (int row = 0; row < static_cast<int>(bitmap.rows); ++row)
        std::copy_n(bitmap.buffer + row * bitmap.pitch, bitmap.width, std::back_inserter(glyph.cover));
    return &glyph;
}

std::wstring decoded(std::string text) {
    std::wstring codes(text.size(), 0);
    char *from = text.data(), *to = reinterpret_cast<char*>(codes.data());
    std::size_t from_left = text.size(), to_left = codes.size() * sizeof(wchar_t);
    iconv_t converter = iconv_open("WCHAR_T", "UTF-8");
    iconv(converter, &from, &from_left, &to, &to_left);
    iconv_close(converter);
    codes.resize(codes.size() - to_left / sizeof(wchar_t));
    return codes;
}

std::vector<const Glyph*> glyphs_of(std::string_view text) {
    std::vector<const Glyph*> glyphs;
    for (const wchar_t code : decoded(std::string(text))) {
        if (const Glyph* glyph = glyph_of(code)) {
            glyphs.push_back(glyph);
        } else {
            for (const char letter : fmt::format("<{:04X}>", static_cast<std::uint32_t>(code)))
                glyphs.push_back(glyph_of(static_cast<unsigned char>(letter)));
        }
    }
    return glyphs;
}

}  // namespace

int text_width(std::string_view text) { return letter_width * static_cast<int>(glyphs_of(text).size()); }

void draw_text(Canvas& canvas, int left, int top, std::string_view text, Ink ink) {
    for (const Glyph* glyph : glyphs_of(text)) {
        for (int i = 0; i < std::ssize(glyph->cover); ++i) {
            canvas.shade(left + glyph->left + i % glyph->width, top + capital_height - glyph->top + i / glyph->width,
                         ink, glyph->cover[static_cast<std::size_t>(i)] / 255.0);
        }
        left += letter_width;
    }
}

Canvas caption(std::string_view text) {
    constexpr int margin = 10;
    Canvas canvas(text_width(text) + 2 * margin, capital_height + 2 * margin);
    draw_text(canvas, margin, margin, text);
    return canvas;
}

}  // namespace dapple

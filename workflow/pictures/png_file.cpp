#include "workflow/pictures/png_file.hpp"

#include <png.h>

#include <cstdio>
#include <memory>

#include "solver/support/errors.hpp"

namespace dapple {
namespace {

[[noreturn]] void throw_error(png_structp /*png*/, png_const_charp cause) {
    throw FileError(std::string("libpng failed: ") + cause);
}

void ignore_warning(png_structp /*png*/, png_const_charp /*cause*/) {}

struct Encoder {
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, throw_error, ignore_warning);
    png_infop info = png_create_info_struct(png);
    ~Encoder() { png_destroy_write_struct(&png, &info); }
};

struct Decoder {
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, throw_error, ignore_warning);
    png_infop info = png_create_info_struct(png);
    ~Decoder() { png_destroy_read_struct(&png, &info, nullptr); }
};

}  // namespace

std::string encode_png(const Canvas& canvas, const std::string& note) {
    std::string bytes;
    const Encoder encoder;
    const auto& [png, info] = encoder;
    if (info == nullptr) throw std::bad_alloc();
    const auto append = [](png_structp writer, png_bytep data, std::size_t count) {
        static_cast<std::string*>(png_get_io_ptr(writer))->append(reinterpret_cast<const char*>(data), count);
    };
    png_set_write_fn(png, &bytes, append, [](png_structp) {});
    const auto width = static_cast<png_uint_32>(canvas.width()), height = static_cast<png_uint_32>(canvas.height());
    png_set_IHDR(png, info, width, height, 8, PNG_COLOR_TYPE_PALETTE, PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    std::vector<png_color> colours;
    for (const auto& [red, green, blue] : palette(canvas.is_shaded())) colours.push_back({red, green, blue});
    png_set_PLTE(png, info, colours.data(), static_cast<int>(colours.size()));
    // Neighbours in the colour map are neighbours in the palette, so differences between rows compress well.
    png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_UP);
    png_set_compression_level(png, 1);
    png_set_text_compression_level(png, 1);
    if (!note.empty()) {
        png_text text{};
        text.compression = PNG_ITXT_COMPRESSION_zTXt;
        text.key = const_cast<char*>("Comment");
        text.text = const_cast<char*>(note.c_str());
        png_set_text(png, info, &text, 1);
    }
    png_write_info(png, info);
    for (std::size_t row = 0; row < canvas.pixels().size(); row += width) {
        png_write_row(png, &canvas.pixels()[row]);
    }
    png_write_end(png, nullptr);
    return bytes;
}

std::string read_png_note(const std::filesystem::path& path) {
    const auto close = [](std::FILE* opened) { static_cast<void>(std::fclose(opened)); };
    const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"));
    const Decoder decoder;
    if (!file || decoder.info == nullptr) return {};
    try {
        png_init_io(decoder.png, file.get());
        png_read_info(decoder.png, decoder.info);
    } catch (const FileError&) {
        return {};
    }
    png_textp texts = nullptr;
    return png_get_text(decoder.png, decoder.info, &texts, nullptr) > 0 ? texts->text : "";
}

}  // namespace dapple

#include <fmt/format.h>
#include <tiffio.h>

#include <bit>
#include <cstdarg>
#include <memory>

#include "workflow/inputs/file_field.hpp"
#include "workflow/inputs/numbers.hpp"

namespace dapple {
namespace {

thread_local std::string tiff_error;

void note_tiff_error(const char* /*module*/, const char* format, va_list arguments) {
    std::array<char, 256> text{};
    static_cast<void>(std::vsnprintf(text.data(), text.size(), format, arguments));
    if (tiff_error.empty()) tiff_error = text.data();
}

void check_tiff(bool is_sound) {
    if (!is_sound || !tiff_error.empty())
        throw InputError("is damaged, or not TIFF: " + (tiff_error.empty() ? "it ends early" : tiff_error));
}

template <class Value>
Value tag_of(TIFF* tiff, std::uint32_t tag, Value fallback = {}) {
    TIFFGetFieldDefaulted(tiff, tag, &fallback);
    return fallback;
}

/// The image in the present directory of a file.
class TiffPage {
public:
    TiffPage(TIFF* tiff, const FieldRequest& request) : tiff_(tiff), request_(request) {
        const auto compression = tag_of<std::uint16_t>(tiff, TIFFTAG_COMPRESSION);
        if (TIFFIsCODECConfigured(compression) == 0) {
            const TIFFCodec* codec = TIFFFindCODEC(compression);
            throw InputError(fmt::format("has the compression {}, which libtiff lacks; save it with LZW or none",
                                         codec != nullptr ? codec->name : std::to_string(compression)));
        }
        if (compression == COMPRESSION_JPEG && photometric_ == PHOTOMETRIC_YCBCR) {
            TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
            photometric_ = PHOTOMETRIC_RGB;
        }
        if (photometric_ > PHOTOMETRIC_PALETTE || channels_ < colour_channels())
            throw InputError("has colours that are neither grey nor RGB; save it as either");
        if (photometric_ == PHOTOMETRIC_PALETTE)
            check_tiff(bits_ <= 16 &&
                       TIFFGetField(tiff, TIFFTAG_COLORMAP, &palette_[0], &palette_[1], &palette_[2]) == 1);
        const auto format = tag_of<std::uint16_t>(tiff, TIFFTAG_SAMPLEFORMAT);
        type_ = {format == SAMPLEFORMAT_IEEEFP ? 'f'
                 : format == SAMPLEFORMAT_INT  ? 'i'
                                               : 'u',
                 bits_ / 8U, std::endian::native == std::endian::big};
        if (format > SAMPLEFORMAT_VOID || (bits_ % 8 == 0 ? !type_.is_known() : type_.kind != 'u' || bits_ > 32))
            throw InputError(
                fmt::format("has samples of {} bits that are no plain real numbers; save it with 8, 16 or 32", bits_));
        std::uint16_t extras = 0, *kinds = nullptr;
        TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &extras, &kinds);
        has_opacity_ = extras == 1 && channels_ == colour_channels() + 1 && kinds[0] != EXTRASAMPLE_UNSPECIFIED;
    }

    [[nodiscard]] std::size_t width() const { return tag_of<std::uint32_t>(tiff_, TIFFTAG_IMAGEWIDTH); }
    [[nodiscard]] std::size_t height() const { return tag_of<std::uint32_t>(tiff_, TIFFTAG_IMAGELENGTH); }
    [[nodiscard]] bool has_components() const { return channels_ > 1; }

    /// Rows go in as they are stored, the last first.
    void read_into(Samples& samples, std::size_t z) const {
        const bool is_tiled = TIFFIsTiled(tiff_) != 0;
        const std::size_t across = is_tiled ? tag_of<std::uint32_t>(tiff_, TIFFTAG_TILEWIDTH) : width();
        const std::size_t down =
            is_tiled ? tag_of<std::uint32_t>(tiff_, TIFFTAG_TILELENGTH)
                     : std::min<std::size_t>(height(), tag_of<std::uint32_t>(tiff_, TIFFTAG_ROWSPERSTRIP));
        check_tiff(across > 0 && down > 0 && across * down <= request_.most_values);
        const std::size_t planes =
            tag_of<std::uint16_t>(tiff_, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? channels_ : 1;
        const std::size_t interleaved = channels_ / planes, row_bytes = divide_up(across * interleaved * bits_, 8);
        std::vector<std::vector<std::byte>> blocks(planes);
        std::vector<std::vector<double>> row(planes);
        std::vector<double> pixel(channels_);
        for (std::size_t top = 0; top < height(); top += down) {
            const std::size_t rows = std::min(down, height() - top);
            for (std::size_t left = 0; left < width(); left += across) {
                for (std::size_t plane = 0; plane < planes; ++plane)
                    blocks[plane] = read_block(left, top, plane, rows * row_bytes);
                std::vector<double> levels(std::min(across, width() - left));
                for (std::size_t y = 0; y < rows; ++y) {
                    for (std::size_t plane = 0; plane < planes; ++plane)
                        row[plane] = decode(std::span(blocks[plane]).subspan(y * row_bytes, row_bytes));
                    for (std::size_t x = 0; x < levels.size(); ++x) {
                        for (std::size_t c = 0; c < channels_; ++c)
                            pixel[c] = row[c % planes][x * interleaved + c / planes];
                        levels[x] = level_of(pixel);
                    }
                    samples.write({{left, height() - 1 - top - y, z}, {levels.size(), 1, 1}}, levels);
                }
            }
        }
    }

private:
    [[nodiscard]] std::size_t colour_channels() const { return photometric_ == PHOTOMETRIC_RGB ? 3 : 1; }

    [[nodiscard]] std::vector<std::byte> read_block(std::size_t left, std::size_t top, std::size_t plane,
                                                    std::size_t bytes) const {
        const auto x = static_cast<std::uint32_t>(left), y = static_cast<std::uint32_t>(top);
        const auto sample = static_cast<std::uint16_t>(plane);
        const bool is_tiled = TIFFIsTiled(tiff_) != 0;
        const std::uint32_t number =
            is_tiled ? TIFFComputeTile(tiff_, x, y, 0, sample) : TIFFComputeStrip(tiff_, y, sample);
        std::vector<std::byte> block(bytes);
        check_tiff((is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff_, number, block.data(),
                                                                           std::ssize(block)) == std::ssize(block));
        return block;
    }

    [[nodiscard]] std::vector<double> decode(std::span<const std::byte> row) const {
        if (bits_ % 8 == 0) return to_doubles(row, type_);
        std::vector<double> values(8 * row.size() / bits_);
        for (std::size_t bit = 0; bit < values.size() * bits_; ++bit)
            values[bit / bits_] = 2 * values[bit / bits_] + (std::to_integer<int>(row[bit / 8]) >> (7 - bit % 8) & 1);
        return values;
    }

    [[nodiscard]] double level_of(const std::vector<double>& pixel) const {
        const double brightest = type_.kind == 'u' ? std::ldexp(1.0, bits_) - 1 : 1;
        if (has_components() && (request_.component || channels_ > colour_channels() + (has_opacity_ ? 1 : 0)))
            return pixel[pick_component(channels_, request_)] / brightest;
        std::array<double, 4> colour{0, 0, 0, has_opacity_ ? pixel.back() / brightest : 1};
        for (std::size_t c = 0; c < 3; ++c) {
            colour.at(c) = photometric_ == PHOTOMETRIC_PALETTE
                               ? palette_.at(c)[static_cast<std::size_t>(pixel[0])] / 65535.0
                               : pixel[c % colour_channels()] / brightest;
            if (photometric_ == PHOTOMETRIC_MINISWHITE && type_.kind == 'u') colour.at(c) = 1 - colour.at(c);
        }
        return grey_level(colour, {});
    }

    TIFF* tiff_;
    const FieldRequest& request_;
    std::uint16_t photometric_ = tag_of<std::uint16_t>(tiff_, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    std::uint16_t bits_ = tag_of<std::uint16_t>(tiff_, TIFFTAG_BITSPERSAMPLE);
    std::size_t channels_ = tag_of<std::uint16_t>(tiff_, TIFFTAG_SAMPLESPERPIXEL);
    NumberType type_;
    bool has_opacity_ = false;
    std::array<std::uint16_t*, 3> palette_{};
};

/// Their offsets in the file. Thumbnails and masks are left out.
std::vector<toff_t> find_pages(TIFF* tiff) {
    const char* text = tag_of<const char*>(tiff, TIFFTAG_IMAGEDESCRIPTION, "");
    const std::string description = text;
    std::vector<toff_t> pages;
    for (bool has_more = true; has_more;) {
        if ((tag_of<std::uint32_t>(tiff, TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0)
            pages.push_back(TIFFCurrentDirOffset(tiff));
        has_more = TIFFLastDirectory(tiff) == 0;
        check_tiff(!has_more || TIFFReadDirectory(tiff) == 1);
    }
    check_tiff(!pages.empty());
    const auto has = [&](const std::string& line) { return description.find("\n" + line) != std::string::npos; };
    if (description.starts_with("ImageJ") && (int{has("channels=")} + int{has("slices=")} + int{has("frames=")} > 1 ||
                                              (has("images=") && !has(fmt::format("images={}\n", pages.size())))))
        throw InputError(
            "is an ImageJ stack whose pages are not plain slices; save one channel at one time, or a .npy file");
    return pages;
}

/// The tag counts the corners at which the first row and column start: clockwise from the top left, then transposed.
void orient(FileField& field, std::uint16_t orientation) {
    const bool transposes = orientation > ORIENTATION_BOTLEFT;
    const int corner = (orientation - 1) % 4;
    const bool from_right = corner == 1 || corner == 2, from_bottom = corner >= 2;
    field.axes[0].is_reversed = transposes ? !from_bottom : from_right;
    field.axes[1].is_reversed = transposes ? !from_right : from_bottom;
    if (transposes) std::swap(field.axes[0].order, field.axes[1].order);
}

/// GDAL keeps it as text, in a tag that libtiff does not know.
std::optional<double> no_data_value(TIFF* tiff) {
    constexpr std::uint32_t tag = 42113;
    const TIFFField* known = TIFFFindField(tiff, tag, TIFF_ASCII);
    std::uint32_t count = 0;
    const char* text = nullptr;
    if (known == nullptr) return std::nullopt;
    TIFFFieldPassCount(known) != 0 ? TIFFGetField(tiff, tag, &count, &text) : TIFFGetField(tiff, tag, &text);
    if (text == nullptr) return std::nullopt;
    const double value = std::strtod(count > 0 ? std::string(text, count).c_str() : text, nullptr);
    const auto bits = tag_of<std::uint16_t>(tiff, TIFFTAG_BITSPERSAMPLE),
               format = tag_of<std::uint16_t>(tiff, TIFFTAG_SAMPLEFORMAT);
    if (format == SAMPLEFORMAT_IEEEFP) return bits == 32 ? static_cast<float>(value) : value;
    return format == SAMPLEFORMAT_INT ? value : value / (std::ldexp(1.0, bits) - 1);
}

}  // namespace

FileField read_tiff(const Path& path, const FieldRequest& request) {
    tiff_error.clear();
    TIFFSetErrorHandler(note_tiff_error);
    TIFFSetWarningHandler(nullptr);
    const std::unique_ptr<TIFF, void (*)(TIFF*)> file(TIFFOpen(path.c_str(), "rm"), TIFFClose);
    check_tiff(file != nullptr);
    std::vector<toff_t> pages = find_pages(file.get());
    const auto open_page = [&](toff_t offset) {
        check_tiff(TIFFSetSubDirectory(file.get(), offset) == 1);
        return TiffPage(file.get(), request);
    };
    const TiffPage first = open_page(pages[0]);
    if (!first.has_components()) {
        const std::size_t page = pick_component(request.dimensions < 3 ? pages.size() : 1, request);
        if (request.dimensions < 3) pages = {pages[page]};
    }
    FileField field{make_samples({first.width(), first.height(), pages.size()}, request.most_values)};
    orient(field, tag_of<std::uint16_t>(file.get(), TIFFTAG_ORIENTATION));
    if (const auto value = no_data_value(file.get())) field.missing = {*value};
    for (std::size_t z = 0; z < pages.size(); ++z) {
        const TiffPage page = open_page(pages[z]);
        if (Index3{page.width(), page.height(), pages.size()} != field.samples.points())
            throw InputError("has pages of different sizes");
        page.read_into(field.samples, z);
    }
    return field;
}

}  // namespace dapple

#include "workflow/sweep/contact_sheet.hpp"

#include <fmt/format.h>

#include <charconv>

#include "workflow/pictures/font.hpp"
#include "workflow/pictures/panels.hpp"
#include "workflow/pictures/png_file.hpp"

namespace dapple {
namespace {

constexpr int tile_side = SheetTile::side, tile_gap = 8, line_height = 15;
constexpr std::size_t most_across = 32;

/// With several keys the last runs across, so that two make a map.
std::size_t columns_for(const Combinations& members) {
    const std::size_t last = members.variations().back().values.size();
    constexpr std::size_t longest_single_row = 8;
    if (last > 1 && last <= (members.variations().size() > 1 ? most_across : longest_single_row)) return last;
    return std::min(most_across, static_cast<std::size_t>(std::ceil(std::sqrt(2 * members.size()))));
}

/// Six digits, if they tell the values apart; else as it was typed.
std::string label_of(const Variation& variation, const std::string& value) {
    const auto rounded = [](const std::string& text) {
        constexpr std::size_t short_enough = 8;
        double number = 0;
        const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
        const bool is_number = error == std::errc() && end == text.data() + text.size();
        return is_number && text.size() > short_enough ? fmt::format("{:.6g}", number) : text;
    };
    const bool is_distinct =
        variation.values.size() < 2 || rounded(variation.values[0]) != rounded(variation.values[1]);
    return variation.label + "=" + (is_distinct ? rounded(value) : value);
}

Canvas labelled(const Canvas& picture, const std::vector<std::string>& lines) {
    constexpr int widest = 3 * tile_side;
    int width = tile_side;
    for (const std::string& line : lines) width = std::max(width, std::min(widest, text_width(line)));
    Canvas cell(width, picture.height() + line_height * static_cast<int>(lines.size()) + tile_gap / 2);
    cell.paste(picture, 0, 0);
    int top = picture.height() + line_height - capital_height;
    for (const std::string& line : lines) {
        draw_text(cell, 0, top, line);
        top += line_height;
    }
    return cell;
}

}  // namespace

ContactSheet::ContactSheet(Path directory, const Combinations& members, std::string species)
    : directory_(std::move(directory)),
      members_(members),
      species_(std::move(species)),
      columns_(columns_for(members)) {
    for (std::size_t sheet = 2; std::filesystem::remove(path_of(sheet));) ++sheet;
}

Path ContactSheet::path_of(std::size_t sheet) const {
    return directory_ / (sheet == 1 ? "sweep.png" : fmt::format("sweep-{}.png", sheet));
}

void ContactSheet::add(std::optional<SheetTile> picture, std::string remark) {
    std::vector<std::string> lines = members_.values(added_++);
    for (std::size_t i = 0; i < lines.size(); ++i) lines[i] = label_of(members_.variations()[i], lines[i]);
    if (!remark.empty()) lines.push_back(std::move(remark));
    tiles_.push_back({std::move(picture), std::move(lines)});
    if (added_ < members_.size() && tiles_.size() < columns_ * most_across) return;
    write_whole(path_of(++sheets_), encode_png(draw()));
    tiles_.clear();
}

Canvas ContactSheet::draw() const {
    Bounds bounds;
    for (const Tile& tile : tiles_) {
        if (tile.picture) bounds.include(tile.picture->range);
    }
    std::vector<Canvas> cells;
    bool has_maps = false;
    for (const auto& [picture, lines] : tiles_) {
        constexpr Colour grey = 2;
        has_maps = has_maps || (picture && picture->has_colours);
        cells.push_back(labelled(picture ? picture->draw(bounds) : Canvas(tile_side, tile_side, grey), lines));
    }
    std::vector<Canvas> parts{Canvas(tile_gap, 1), arrange(cells, columns_, tile_gap), Canvas(tile_gap, 1)};
    if (has_maps) parts.push_back(colour_bar(bounds, 2 * tile_side));
    const std::string span = bounds.is_empty() ? "" : fmt::format(", from {:.6g} to {:.6g}", bounds.low, bounds.high);
    return arrange({caption(species_ + span), arrange(parts, parts.size())}, 1);
}

}  // namespace dapple

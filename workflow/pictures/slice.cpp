#include "workflow/pictures/slice.hpp"

#include "solver/support/parallel.hpp"

namespace dapple {

Canvas paint(const Raster& raster, const Bounds& range, Colour missing) {
    Canvas tile(raster.width, raster.height);
    auto value = raster.values.begin();
    for (int y = raster.height - 1; y >= 0; --y) {
        for (int x = 0; x < raster.width; ++x, ++value) {
            tile.at(x, y) = std::isfinite(*value) ? map_colour(range.share(*value)) : missing;
        }
    }
    return tile;
}

std::array<double, 3> drawn_shares(const Grid& grid, std::size_t axes) {
    constexpr double thinnest = 1.0 / 8;
    const double longest = *std::max_element(grid.size.begin(), grid.size.begin() + axes);
    std::array<double, 3> shares{};
    for (std::size_t axis = 0; axis < axes; ++axis) shares.at(axis) = std::max(thinnest, grid.size.at(axis) / longest);
    return shares;
}

Slice::Slice(const Grid& grid, std::array<std::size_t, 2> axes, const std::array<double, 3>& shares, double side)
    : Slice(grid, axes, {static_cast<int>(side * shares.at(axes[0])), static_cast<int>(side * shares.at(axes[1]))}) {}

Slice::Slice(const Grid& grid, std::array<std::size_t, 2> axes, std::array<int, 2> pixels)
    : grid_(grid), axes_(axes), pixels_(pixels) {
    for (std::size_t direction = 0; direction < 2; ++direction) {
        const std::size_t points = grid.points.at(axes.at(direction));
        const auto count = static_cast<std::size_t>(pixels.at(direction));
        pitch_.at(direction) = std::max<std::size_t>(1, (points + count / 2) / count);
        bins_.at(direction) = divide_up(points, pitch_.at(direction));
    }
    clear();
}

void Slice::clear() {
    sums_.assign(bins_[0] * bins_[1], 0);
    column_ranges_.assign(bins_[0], {});
}

std::optional<Box> Slice::cut(Box box) const {
    std::size_t &first = box.first.at(normal()), &extent = box.extent.at(normal());
    if (plane() < first || plane() >= first + extent || volume(box.extent) == 0) return std::nullopt;
    first = plane(), extent = 1;
    return box;
}

// Each thread takes some columns of bins, so the sums do not depend on the count of threads.
void Slice::add(const Box& box, const Box& part, Precision precision, std::span<const std::byte> values) {
    if (!cut(part)) return;
    const auto end = [&](std::size_t axis) { return part.first.at(axis) + part.extent.at(axis); };
    const Index3 strides{1, box.extent[0], box.extent[0] * box.extent[1]};
    const auto offset = [&](std::size_t axis, std::size_t index) {
        return (index - box.first.at(axis)) * strides.at(axis);
    };
    const std::size_t across = axes_[0], up = axes_[1], pitch = pitch_[0], first_bin = part.first.at(across) / pitch;
    const auto add_columns = [&](std::size_t from, std::size_t to) {
        const std::size_t first = std::max(part.first.at(across), (first_bin + from) * pitch),
                          last = std::min(end(across), (first_bin + to) * pitch), stride = strides.at(across);
        for (std::size_t row = part.first.at(up); row < end(up); ++row) {
            std::size_t source = offset(normal(), plane()) + offset(up, row) + offset(across, first);
            double* const sums = &sums_[row / pitch_[1] * bins_[0]];
            for (std::size_t point = first, bin = first_bin + from; point < last; ++bin) {
                double sum = sums[bin];
                Bounds range = column_ranges_[bin];
                for (const std::size_t stop = std::min(last, (bin + 1) * pitch); point < stop; ++point) {
                    const double value = load_real(values, precision, source);
                    source += stride;
                    sum += value;
                    range.include(value);
                }
                sums[bin] = sum;
                column_ranges_[bin] = range;
            }
        }
    };
    constexpr std::size_t least_points = 1 << 19;
    parallel_for(divide_up(end(across), pitch) - first_bin, divide_up(least_points, pitch * part.extent.at(up)),
                 add_columns);
}

Bounds Slice::range() const {
    Bounds all;
    for (const Bounds& column : column_ranges_) all.include(column);
    return all;
}

double Slice::points_in_bin(std::size_t direction, std::size_t bin) const {
    const std::size_t pitch = pitch_.at(direction);
    return static_cast<double>(std::min(pitch, grid_.points.at(axes_.at(direction)) - bin * pitch));
}

double Slice::centre_of_bin(std::size_t direction, std::size_t bin) const {
    const double first_point = grid_.has_walls(axes_.at(direction)) ? 0.5 : 0;
    return first_point + static_cast<double>(bin * pitch_.at(direction)) + (points_in_bin(direction, bin) - 1) / 2;
}

std::vector<Slice::Blend> Slice::blends(std::size_t direction) const {
    const std::size_t axis = axes_.at(direction), bins = bins_.at(direction);
    const auto points = static_cast<double>(grid_.points.at(axis));
    std::vector<Blend> blends;
    std::size_t bin = 0;
    for (int pixel = 0; pixel < pixels_.at(direction); ++pixel) {
        const double place = (pixel + 0.5) / pixels_.at(direction) * points;
        while (bin + 1 < bins && centre_of_bin(direction, bin + 1) <= place) ++bin;
        const bool is_last = bin + 1 == bins;
        const std::size_t next = !is_last ? bin + 1 : grid_.has_walls(axis) ? bin : 0;
        const double from = centre_of_bin(direction, bin), to = centre_of_bin(direction, next) + (is_last ? points : 0);
        blends.push_back({bin, next, std::max(0.0, (place - from) / (to - from))});
    }
    return blends;
}

Raster Slice::raster() const {
    const std::vector<Blend> across = blends(0);
    Raster raster{pixels_[0], pixels_[1], {}};
    raster.values.reserve(across.size() * static_cast<std::size_t>(pixels_[1]));
    std::vector<double> shares(bins_[0]), row(bins_[0]);
    for (std::size_t bin = 0; bin < bins_[0]; ++bin) shares[bin] = 1 / points_in_bin(0, bin);
    for (const auto& [lower, upper, height] : blends(1)) {
        const double lower_share = (1 - height) / points_in_bin(1, lower),
                     upper_share = height / points_in_bin(1, upper);
        for (std::size_t bin = 0; bin < bins_[0]; ++bin) {
            row[bin] = shares[bin] *
                       (lower_share * sums_[lower * bins_[0] + bin] + upper_share * sums_[upper * bins_[0] + bin]);
        }
        for (const auto& [left, right, weight] : across) {
            raster.values.push_back((1 - weight) * row[left] + weight * row[right]);
        }
    }
    return raster;
}

std::vector<Slice::Column> Slice::columns() const {
    std::vector<Column> columns;
    for (std::size_t bin = 0; bin < bins_[0]; ++bin) {
        columns.push_back(
            {centre_of_bin(0, bin) / static_cast<double>(grid_.points.at(axes_[0])), column_ranges_[bin]});
    }
    return columns;
}

}  // namespace dapple

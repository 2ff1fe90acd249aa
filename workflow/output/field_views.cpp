#include "workflow/output/field_views.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "solver/support/parallel.hpp"

namespace dapple {
namespace {

double seen_as(FieldView::Kind kind, const std::vector<double>& parts) {
    using enum FieldView::Kind;
    if (kind == modulus) return std::hypot(parts[0], parts[1]);
    if (kind == phase) return std::atan2(parts[1], parts[0]);
    const double total = std::accumulate(parts.begin(), parts.end(), 0.0);
    if (kind == sum || std::isnan(total)) return total;
    const auto top = std::ranges::max_element(parts);
    return kind == greatest ? *top : static_cast<double>(top - parts.begin() + 1);
}

}  // namespace

void FieldView::show(const Box& piece, const Box& part, Precision precision, std::span<const std::byte> values,
                     Slice& slice) const {
    const std::size_t points = volume(piece.extent), bytes = real_bytes(precision);
    if (kind == Kind::itself) return slice.add(piece, part, precision, values.subspan(first * points * bytes));
    const std::optional<Box> plane = slice.cut(part);
    if (!plane) return;
    const Index3& extent = plane->extent;
    std::vector<std::byte> seen(volume(extent) * bytes);
    const std::size_t corner = flat_index(plane->first, piece.extent) - flat_index(piece.first, piece.extent);
    constexpr std::size_t least_points = 1 << 14;
    parallel_for(extent[1] * extent[2], divide_up(least_points, extent[0]), [&](std::size_t row, std::size_t end) {
        std::vector<double> parts(count);
        for (; row < end; ++row) {
            const std::size_t start = corner + flat_index({0, row % extent[1], row / extent[1]}, piece.extent);
            for (std::size_t x = 0; x < extent[0]; ++x) {
                for (std::size_t i = 0; i < count; ++i)
                    parts[i] = load_real(values, precision, (first + i) * points + start + x);
                store_real(seen, precision, row * extent[0] + x, seen_as(kind, parts));
            }
        }
    });
    slice.add(*plane, *plane, precision, seen);
}

std::vector<FieldView> views_of(const FrameLayout& layout) {
    using enum FieldView::Kind;
    constexpr std::size_t most_members = 4;
    std::vector<FieldView> views;
    for (std::size_t field = 0; field < layout.fields.size();) {
        const Composite* whole = layout.composite_at(field);
        const std::size_t count = whole != nullptr && whole->rank == 0 ? whole->parts.size() : 0;
        if (count > 0 && whole->is_complex) {
            for (const std::size_t end = field + count; field < end; field += 2) {
                const std::string argument = layout.fields[field].substr(2);  // of "re(A)"
                views.push_back({"abs" + argument, whole->name, modulus, field, 2});
                views.push_back({"arg" + argument, "", phase, field, 2});
            }
        } else if (count > most_members) {
            views.push_back({"sum(" + whole->name + ")", "", sum, field, count});
            views.push_back({"max(" + whole->name + ")", whole->name, greatest, field, count});
            views.push_back({"argmax(" + whole->name + ")", "", leader, field, count});
            field += count;
        } else {
            views.push_back({layout.fields[field], layout.fields[field], itself, field});
            ++field;
        }
    }
    return views;
}

}  // namespace dapple

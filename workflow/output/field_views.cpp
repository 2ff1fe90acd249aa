#include "workflow/output/field_views.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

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

std::span<const std::byte> FieldView::values(std::span<const std::byte> piece, std::size_t points, Precision precision,
                                             std::vector<std::byte>& computed) const {
    const std::size_t bytes = points * real_bytes(precision);
    if (kind == Kind::itself) return piece.subspan(first * bytes, bytes);
    computed.resize(bytes);
    std::vector<double> parts(count);
    for (std::size_t point = 0; point < points; ++point) {
        for (std::size_t i = 0; i < count; ++i) parts[i] = load_real(piece, precision, (first + i) * points + point);
        store_real(computed, precision, point, seen_as(kind, parts));
    }
    return computed;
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

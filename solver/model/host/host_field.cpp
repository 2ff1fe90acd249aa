#include "solver/model/host/host_field.hpp"

#include <algorithm>
#include <complex>
#include <utility>

namespace dapple {
namespace {

/// Calls `visit(first value in the field, first in the box, count)` for each stretch that is contiguous in both.
template <class Visit>
void each_stretch(const Box& box, const Index3& points, const Visit& visit) {
    Box starts = box;
    std::size_t count = 1, done = 0;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        count *= std::exchange(starts.extent.at(axis), 1);
        if (box.extent.at(axis) < points.at(axis)) break;
    }
    each_point(starts, [&](const Index3& start) {
        visit(flat_index(start, points), std::exchange(done, done + count), count);
    });
}

}  // namespace

template <class Value>
HostField<Value>::HostField(const Index3& points, const HostBudget& budget)
    : points_(points), budget_(budget), storage_(volume(points) * sizeof(Value), budget.whole_bytes) {}

template <class Value>
std::vector<Value> HostField<Value>::read(const Box& box) const {
    std::vector<Value> values(volume(box.extent));
    each_stretch(box, points_, [&](std::size_t in_field, std::size_t in_box, std::size_t count) {
        storage_.read(in_field * sizeof(Value), std::as_writable_bytes(std::span(values).subspan(in_box, count)));
    });
    return values;
}

template <class Value>
void HostField<Value>::write(const Box& box, std::span<const Value> values) {
    each_stretch(box, points_, [&](std::size_t in_field, std::size_t in_box, std::size_t count) {
        storage_.write(in_field * sizeof(Value), std::as_bytes(values.subspan(in_box, count)));
    });
}

template <class Value>
void HostField<Value>::map_lines(const HostField& source, std::size_t axis,
                                 const std::function<void(std::vector<Value>&)>& change) {
    const std::size_t from = source.points_.at(axis), to = points_.at(axis);
    Index3 face = points_;
    face.at(axis) = 1;
    std::vector<Value> line, changed;
    for (Box box : tile(face, divide_up(budget_.box_points, std::max(from, to)))) {
        const std::size_t lines = volume(box.extent);
        const std::size_t stride = std::array<std::size_t, 3>{1, box.extent[0], lines}.at(axis);
        box.extent.at(axis) = from;
        const std::vector<Value> values = source.read(box);
        changed.resize(lines * to);
        for (std::size_t number = 0; number < lines; ++number) {
            const std::size_t layer = number / stride, offset = number % stride;
            line.resize(from);
            for (std::size_t j = 0; j < from; ++j) line[j] = values[(layer * from + j) * stride + offset];
            change(line);
            for (std::size_t j = 0; j < to; ++j) changed[(layer * to + j) * stride + offset] = line[j];
        }
        box.extent.at(axis) = to;
        write(box, changed);
    }
}

template <class Value>
std::span<const Value> HostField<Value>::Cursor::from(std::size_t index) {
    constexpr std::size_t page_values = 1024;
    const std::size_t first = round_down(index, page_values);
    const auto holds = [&](const Page& held) { return held.first == first && held.last_use > 0; };
    // The value most likely lies on the same page as the last.
    auto page = pages_.begin() + last_page_;
    if (!holds(*page)) page = std::ranges::find_if(pages_, holds);
    if (page == pages_.end()) {
        page = std::ranges::min_element(pages_, {}, &Page::last_use);
        page->values.resize(std::min(page_values, volume(field_.points_) - first));
        field_.storage_.read(first * sizeof(Value), std::as_writable_bytes(std::span(page->values)));
        page->first = first;
    }
    page->last_use = ++uses_;
    last_page_ = page - pages_.begin();
    return std::span(page->values).subspan(index - first);
}

template <class Value>
void HostField<Value>::Cursor::read(const Index3& first, std::span<Value> values) {
    for (std::size_t done = 0; done < values.size();) {
        const std::span<const Value> page = from(flat_index(first, field_.points_) + done);
        const std::size_t count = std::min(page.size(), values.size() - done);
        std::copy_n(page.begin(), count, &values[done]);
        done += count;
    }
}

template class HostField<double>;
template class HostField<std::complex<double>>;

}  // namespace dapple

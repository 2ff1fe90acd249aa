#pragma once

#include <array>
#include <functional>
#include <span>

#include "solver/model/grid.hpp"
#include "solver/support/scratch.hpp"

namespace dapple {

/// How much of a field the host holds in memory.
struct HostBudget {
    std::size_t whole_bytes = std::size_t{32} << 20;  ///< A larger field lies in a temporary file,
    std::size_t box_points = std::size_t{1} << 21;    ///< and is worked on in boxes of this size, or of one line.

    /// Work that needs no neighbours is faster in boxes that stay in a core's cache.
    static constexpr std::size_t cached_points = std::size_t{1} << 13;
};

/// A whole field of doubles or complex numbers on the host, at first zero. The values of a box lie x fastest.
/// Its methods may throw FileError.
template <class Value>
class HostField {
public:
    explicit HostField(const Index3& points, const HostBudget& budget = {});

    [[nodiscard]] const Index3& points() const { return points_; }
    [[nodiscard]] const HostBudget& budget() const { return budget_; }
    /// They cover the field in the order of its values.
    [[nodiscard]] std::vector<Box> boxes() const { return tile(points_, budget_.box_points); }

    [[nodiscard]] std::vector<Value> read(const Box& box) const;
    void write(const Box& box, std::span<const Value> values);

    /// Sets each line along an axis to what `change` makes of that of `source`, which may be this field. The two may
    /// differ in length along that axis.
    void map_lines(const HostField& source, std::size_t axis, const std::function<void(std::vector<Value>&)>& change);

    /// Reads single values. It is quick if they come from a few runs, each rising or falling. For one thread.
    class Cursor {
    public:
        explicit Cursor(const HostField& field) : field_(field) {}

        Value operator()(const Index3& point) { return from(flat_index(point, field_.points_))[0]; }
        /// Values in their order, from a first one on.
        void read(const Index3& first, std::span<Value> values);

    private:
        struct Page {
            std::size_t first = 0, last_use = 0;
            std::vector<Value> values;
        };

        /// Up to the end of its page.
        std::span<const Value> from(std::size_t index);

        const HostField& field_;
        std::array<Page, 16> pages_;
        std::size_t uses_ = 0;
        std::ptrdiff_t last_page_ = 0;
    };

private:
    Index3 points_;
    HostBudget budget_;
    Scratch storage_;
};

}  // namespace dapple

#include "solver/runtime/host_rows.hpp"

#include <memory>
#include "solver/support/parallel.hpp"

namespace dapple {

void fill_rows(const RowSource& source, const Box& box, Precision precision, std::span<std::byte> reals) {
    constexpr std::size_t least_values = 1 << 15;
    const std::size_t length = box.extent[0];
    parallel_for(box.extent[1] * box.extent[2], divide_up(least_values, length), [&](std::size_t row, std::size_t end) {
        const RowReader read = source();
        std::vector<double> values(length);
        for (; row < end; ++row) {
            read({box.first[0], box.first[1] + row % box.extent[1], box.first[2] + row / box.extent[1]}, values);
            for (std::size_t x = 0; x < length; ++x) store_real(reals, precision, row * length + x, values[x]);
        }
    });
}

RowSource rows_of(std::function<double(const Index3&)> value_at) {
    return [shared = std::make_shared<decltype(value_at)>(std::move(value_at))] {
        return [shared](Index3 cell, std::span<double> values) {
            for (double& value : values) value = (*shared)(cell), ++cell[0];
        };
    };
}

}  // namespace dapple

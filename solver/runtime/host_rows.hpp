#pragma once

#include <functional>
#include "solver/model/grid.hpp"
#include "solver/model/precision.hpp"

namespace dapple {

/// Gives a field's values along x, from a first cell on.
using RowReader = std::function<void(const Index3& first, std::span<double> values)>;
/// Makes one for each thread.
using RowSource = std::function<RowReader()>;

/// Fills a box in the working precision, on all cores.
void fill_rows(const RowSource& source, const Box& box, Precision precision, std::span<std::byte> reals);

/// For a function that several threads may call at once.
RowSource rows_of(std::function<double(const Index3&)> value_at);

}  // namespace dapple

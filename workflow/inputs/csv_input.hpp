#pragma once

#include "solver/formula/time_series.hpp"
#include "solver/support/files.hpp"

namespace dapple {

/// Two columns of a table, by their names in its header. Cells may be parted by commas, semicolons or tabs, and lines
/// above the header are passed over. Throws InputError, with a text that follows the name of the file, or FileError.
TimeSeries read_series(const Path& path, const std::string& time_column, const std::string& value_column);

/// With the columns `time` and `value`, and every digit.
std::string series_as_csv(const TimeSeries& series);

}  // namespace dapple

#pragma once

#include <fstream>
#include <span>

#include "solver/model/clock.hpp"
#include "solver/support/listener.hpp"
#include "workflow/output/growing_file.hpp"

namespace dapple {

/// A cell of a CSV file. Text that a spreadsheet would run as a formula gets an apostrophe in front.
std::string quoted_cell(const std::string& plain);

/// diagnostics.csv or spectrum.csv. Columns of earlier rows stay, and a cell is empty where its column was not
/// computed.
class DiagnosticsFile {
public:
    /// Drops the rows after `step`, which will be computed again, and adds the columns that are new.
    /// With no columns and no earlier file there is no file.
    DiagnosticsFile(const Path& path, const std::vector<std::string>& columns, Step step, const Clock& clock = {},
                    Listener& listener = no_listener());

    /// The last row that there was on opening, or -1.
    [[nodiscard]] Step last_found() const { return last_found_; }

    /// The rows of one time.
    struct Rows {
        Step count = 0;  ///< The step; with automatic steps, how many have been taken.
        double time = 0;
        std::vector<double> values;  ///< Row after row, one for each column.
    };
    /// In one write.
    void append(std::span<const Rows> batch);
    void sync() const;

private:
    std::size_t columns_;
    std::vector<std::optional<std::size_t>> value_in_cell_;  ///< After step and time.
    Step last_found_ = -1;
    std::optional<GrowingFile> file_;
};

/// Reads such a file row by row. One that does not exist has no columns and no rows.
class RowReader {
public:
    explicit RowReader(const Path& path, Clock clock = {});

    /// The names after step and time.
    [[nodiscard]] const std::vector<std::string>& columns() const { return columns_; }

    /// Passes over rows, but leaves at least so many.
    void skip_to_last(std::size_t rows);
    /// Moves to the next row, if there is one.
    bool next();
    /// -1 in a row that a crash has torn.
    [[nodiscard]] Step step() const { return step_; }
    [[nodiscard]] double time() const { return time_; }
    /// One for each column; none where the cell is empty.
    [[nodiscard]] const std::vector<std::optional<double>>& values() const { return values_; }

private:
    Path path_;
    Clock clock_;
    std::ifstream file_;
    std::string line_;
    std::vector<std::string> columns_;
    Step step_ = -1;
    double time_ = 0;
    std::vector<std::optional<double>> values_;
};

}  // namespace dapple

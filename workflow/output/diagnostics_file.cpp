#include "workflow/output/diagnostics_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

namespace dapple {
namespace {

/// Also with apostrophes in front, so that one more can always be taken off again.
bool looks_like_formula(std::string_view text) {
    const std::size_t first = text.find_first_not_of("' ");
    if (first == std::string_view::npos || std::string_view("=+-@\t\r").find(text[first]) == std::string_view::npos)
        return false;
    double number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error != std::errc{} || end != text.data() + text.size();
}

std::string unquoted_cell(const std::string& cell) {
    std::string name = cell.starts_with('"') ? "" : cell;
    for (std::size_t i = 1; cell.starts_with('"') && i + 1 < cell.size(); i += cell[i] == '"' ? 2 : 1) name += cell[i];
    return name.starts_with('\'') && looks_like_formula(name.substr(1)) ? name.substr(1) : name;
}

/// The cells of a line, with their quotes.
std::vector<std::string> split_cells(const std::string& line) {
    std::vector<std::string> cells(1);
    bool is_quoted = false;
    for (const char byte : line) {
        if (byte == '"') is_quoted = !is_quoted;
        if (byte == ',' && !is_quoted) {
            cells.emplace_back();
        } else {
            cells.back() += byte;
        }
    }
    return cells;
}

bool read_line(std::istream& stream, std::string& line) {
    if (!std::getline(stream, line)) return false;
    if (line.ends_with('\r')) line.pop_back();
    return true;
}

/// -1 where that cannot be read.
Step step_of_row(const std::string& line, const Clock& clock) {
    const char* const end = line.data() + line.size();
    Step step = -1;
    const char* comma = std::from_chars(line.data(), end, step).ptr;
    if (comma == end) return -1;
    double time = 0;
    if (!clock.is_automatic) return step;
    return std::from_chars(comma + 1, end, time).ec == std::errc{} ? clock.nearest_step(time) : -1;
}

/// The header of the earlier file. One that another program has rewritten is moved aside, not guessed at.
std::vector<std::string> read_header(const Path& path, std::ifstream& earlier, Listener& listener) {
    std::string line;
    if (std::filesystem::exists(path)) {
        earlier.open(path);
        if (!earlier) throw file_error("read", path, errno);
    }
    if (read_line(earlier, line) && line.starts_with("step,time,")) {
        std::vector<std::string> cells = split_cells(line);
        for (std::string& cell : cells) cell = quoted_cell(unquoted_cell(cell));
        return cells;
    }
    if (earlier.is_open()) {
        const Path aside = unused_name(path, ".earlier-");
        std::filesystem::rename(path, aside);
        listener.warn(
            fmt::format("{} does not start with 'step,time,'; its rows are now in {}", path.string(), aside.string()));
        earlier.close();
    }
    return {"step", "time"};
}

}  // namespace

std::string quoted_cell(const std::string& plain) {
    std::string text = (looks_like_formula(plain) ? "'" : "") + plain;
    if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
    std::string cell = "\"";
    for (const char byte : text) cell += byte == '"' ? std::string("\"\"") : std::string(1, byte);
    return cell + "\"";
}

DiagnosticsFile::DiagnosticsFile(const Path& path, const std::vector<std::string>& columns, Step step,
                                 const Clock& clock, Listener& listener)
    : columns_(columns.size()) {
    if (columns.empty() && !std::filesystem::exists(path)) return;
    std::ifstream earlier;
    std::vector<std::string> header = read_header(path, earlier, listener);
    const std::size_t earlier_cells = header.size();
    value_in_cell_.resize(earlier_cells - 2);
    for (std::size_t column = 0; column < columns.size(); ++column) {
        const std::string cell = quoted_cell(columns[column]);
        const auto place = static_cast<std::size_t>(std::find(header.begin(), header.end(), cell) - header.begin());
        if (place == header.size()) header.push_back(cell);
        value_in_cell_.resize(header.size() - 2);
        value_in_cell_[place - 2] = column;
    }

    const PendingFile repaired(path);
    const File file(repaired.path(), O_WRONLY | O_CREAT | O_TRUNC);
    std::string text = fmt::format("{}\n", fmt::join(header, ","));
    std::size_t written = 0;
    for (std::string line; read_line(earlier, line);) {
        const Step row = step_of_row(line, clock);
        // A crash can tear the last line, or leave zeros; neither reaches back before the checkpoint.
        const bool is_torn =
            earlier.eof() && (row >= step || std::ranges::count(line, ',') < (clock.is_automatic ? 2 : 1));
        if (row > step || is_torn || line.find('\0') != std::string::npos) break;
        if (line.empty()) continue;
        last_found_ = std::max(last_found_, row);
        text += line + std::string(header.size() - earlier_cells, ',') + "\n";
        if (constexpr std::size_t block = 1 << 16; text.size() >= block) {
            file.write_at(written, text);
            written += std::exchange(text, {}).size();
        }
    }
    if (earlier.bad()) throw file_error("read", path, errno);
    file.write_at(written, text);
    repaired.publish();
    file_.emplace(path, "");
}

void DiagnosticsFile::append(std::span<const Rows> batch) {
    fmt::memory_buffer text;
    const auto out = fmt::appender(text);
    for (const auto& [count, time, values] : batch) {
        const std::string opening = fmt::format("{},{}", count, time);
        for (std::size_t first = 0; first < values.size(); first += columns_) {
            text.append(opening);
            for (const auto& column : value_in_cell_) {
                text.push_back(',');
                if (!column) continue;
                const double value = values[first + *column];
                fmt::format_to(out, "{}", std::isnan(value) ? std::abs(value) : value);
            }
            text.push_back('\n');
        }
    }
    if (text.size() > 0) file_->append({text.data(), text.size()});
}

void DiagnosticsFile::sync() const {
    if (file_) file_->sync();
}

RowReader::RowReader(const Path& path, Clock clock) : path_(path), clock_(std::move(clock)), file_(path) {
    if (!file_ && errno != ENOENT) throw file_error("read", path, errno);
    if (!read_line(file_, line_)) return;
    const std::vector<std::string> header = split_cells(line_);
    for (std::size_t cell = 2; cell < header.size(); ++cell) columns_.push_back(unquoted_cell(header[cell]));
    values_.resize(columns_.size());
}

void RowReader::skip_to_last(std::size_t rows) {
    constexpr std::size_t longest_cell = 26;
    const std::size_t size = std::filesystem::file_size(path_),
                      kept = (rows + 1) * (columns_.size() + 2) * longest_cell;
    if (static_cast<std::size_t>(file_.tellg()) + kept >= size) return;
    read_line(file_.seekg(static_cast<std::streamoff>(size - kept)), line_);
}

bool RowReader::next() {
    if (!read_line(file_, line_)) {
        if (file_.bad()) throw file_error("read", path_, errno);
        return false;
    }
    const char *place = line_.data(), *const end = place + line_.size();
    const auto next_cell = [&]() -> std::optional<double> {
        place = std::find(place, end, ',');
        if (place == end) return {};
        double value = 0;
        const auto [rest, error] = std::from_chars(place + 1, end, value);
        place = rest;
        return error == std::errc{} ? std::optional(value) : std::nullopt;
    };
    step_ = step_of_row(line_, clock_);
    time_ = next_cell().value_or(NAN);
    std::generate(values_.begin(), values_.end(), next_cell);
    return true;
}

}  // namespace dapple

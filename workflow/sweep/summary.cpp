#include "workflow/sweep/summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "workflow/output/diagnostics_file.hpp"
#include "workflow/sweep/contact_sheet.hpp"

namespace dapple {
namespace {

/// A CSV file whose rows name their columns. Those lie in the order of their first mention.
class Table {
public:
    void add_row() { rows_.emplace_back(); }

    /// A name that the row has already gets a column of its own, with an underscore.
    void set(std::string column, std::string text) {
        while (places_.contains(column) && rows_.back().contains(places_[column])) column += "_";
        const auto [place, is_new] = places_.try_emplace(column, header_.size());
        if (is_new) header_.push_back(quoted_cell(column));
        rows_.back()[place->second] = std::move(text);
    }

    [[nodiscard]] std::string text() const {
        std::string text = fmt::format("{}\n", fmt::join(header_, ","));
        for (const auto& row : rows_) {
            std::vector<std::string> cells(header_.size());
            for (const auto& [place, cell] : row) cells[place] = quoted_cell(cell);
            text += fmt::format("{}\n", fmt::join(cells, ","));
        }
        return text;
    }

private:
    std::map<std::string, std::size_t> places_;
    std::vector<std::string> header_;
    std::vector<std::map<std::size_t, std::string>> rows_;
};

void add_diagnostics(Table& table, const Path& run_directory, double time, const std::vector<std::string>& columns) {
    RowReader rows(run_directory / "diagnostics.csv");
    while (rows.next()) {
        for (std::size_t i = 0; rows.time() == time && i < rows.columns().size(); ++i) {
            if (const std::optional<double> value = rows.values()[i];
                value && std::ranges::count(columns, rows.columns()[i]) > 0)
                table.set(rows.columns()[i], fmt::format("{}", *value));
        }
    }
}

/// Adds the extremes and the mean of each species, where the stored values alone give them. Returns a slice of the one
/// that is shown.
std::optional<Slice> add_fields(Table& table, const CheckpointReader& checkpoint, const std::string& shown_species,
                                bool has_equal_cells) {
    constexpr std::size_t points_at_once = std::size_t{1} << 20;
    const Grid& grid = checkpoint.header().grid;
    std::optional<Slice> shown;
    for (const std::string& species : checkpoint.header().species) {
        if (species.starts_with('.')) continue;  // a history's
        if (species == shown_species) shown = ContactSheet::slice_for(grid);
        Bounds bounds;
        long double sum = 0;
        for (const Box& box : tile(grid.points, points_at_once)) {
            std::vector<double> values(volume(box.extent));
            const std::span<std::byte> bytes = std::as_writable_bytes(std::span(values));
            checkpoint.read(species, box, Precision::float64, bytes);
            if (shown && species == shown_species) shown->add(box, box, Precision::float64, bytes);
            for (const double value : values) {
                bounds.include(value);
                sum += value;
            }
        }
        if (!has_equal_cells) continue;
        table.set(fmt::format("minimum({})", species), fmt::format("{}", bounds.low));
        table.set(fmt::format("mean({})", species), fmt::format("{}", static_cast<double>(sum / volume(grid.points))));
        table.set(fmt::format("maximum({})", species), fmt::format("{}", bounds.high));
    }
    return shown;
}

}  // namespace

void write_summary(const Sweep& sweep, const std::vector<MemberState>& states, const std::string& shown_species) {
    const std::vector<Variation>& variations = sweep.members.variations();
    Table table;
    std::size_t coarse = 0;
    ContactSheet sheet(sweep.directory.path(), sweep.members, shown_species);
    for (std::size_t number = 0; number < states.size(); ++number) {
        const MemberState& state = states[number];
        const Path directory = sweep.directory_of(number);
        table.add_row();
        const std::vector<std::string> values = sweep.members.values(number);
        for (std::size_t i = 0; i < values.size(); ++i) table.set(variations[i].key, values[i]);
        table.set("status", state.name());
        table.set("directory", directory.lexically_relative(sweep.directory.path()).string());
        const std::string warning = resolution_warning(directory);
        coarse += warning.empty() ? 0U : 1U;
        table.set("message", state.message.empty() ? warning : state.message);

        std::optional<Slice> slice;
        if (state.status == MemberState::Status::finished || state.status == MemberState::Status::stopped) {
            const CheckpointReader checkpoint(CheckpointStore(directory / "checkpoints").path_of(state.step));
            table.set("step", std::to_string(state.step_count));
            table.set("time", fmt::format("{}", checkpoint.header().time));
            slice = add_fields(table, checkpoint, shown_species, state.has_equal_cells);
            add_diagnostics(table, directory, checkpoint.header().time, state.columns);
        }
        sheet.add(std::move(slice),
                  state.status == MemberState::Status::finished ? warning.empty() ? "" : "coarse grid" : state.name());
    }
    write_whole(sweep.directory.path() / "sweep.csv", table.text());
    if (coarse > 0)
        sweep.directory.listener().warn(
            fmt::format("the grid is too coarse for {} of the members; sweep.csv names them", coarse));
}

}  // namespace dapple

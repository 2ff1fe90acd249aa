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

void add_extremes_and_means(Table& table, const CheckpointReader& checkpoint) {
    constexpr std::size_t points_at_once = std::size_t{1} << 20;
    const Grid& grid = checkpoint.header().grid;
    for (const std::string& species : checkpoint.header().species) {
        if (species.starts_with('.')) continue;  // a history's
        Bounds bounds;
        long double sum = 0;
        for (const Box& box : tile(grid.points, points_at_once)) {
            std::vector<double> values(volume(box.extent));
            checkpoint.read(species, box, Precision::float64, std::as_writable_bytes(std::span(values)));
            for (const double value : values) {
                bounds.include(value);
                sum += value;
            }
        }
        table.set(fmt::format("minimum({})", species), fmt::format("{}", bounds.low));
        table.set(fmt::format("mean({})", species), fmt::format("{}", static_cast<double>(sum / volume(grid.points))));
        table.set(fmt::format("maximum({})", species), fmt::format("{}", bounds.high));
    }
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

        std::optional<SheetTile> picture;
        if (state.status == MemberState::Status::finished || state.status == MemberState::Status::stopped) {
            const CheckpointReader checkpoint(CheckpointStore(directory / "checkpoints").path_of(state.step));
            table.set("step", std::to_string(state.step_count));
            table.set("time", fmt::format("{}", checkpoint.header().time));
            if (state.has_equal_cells) add_extremes_and_means(table, checkpoint);
            picture = state.has_equal_cells
                          ? read_tile(checkpoint, shown_species, nullptr)
                          : read_tile(checkpoint, shown_species, &Member(sweep, number).configuration().problem);
            add_diagnostics(table, directory, checkpoint.header().time, state.columns);
        }
        sheet.add(std::move(picture),
                  state.status == MemberState::Status::finished ? warning.empty() ? "" : "coarse grid" : state.name());
    }
    write_whole(sweep.directory.path() / "sweep.csv", table.text());
    if (coarse > 0)
        sweep.directory.listener().warn(
            fmt::format("the grid is too coarse for {} of the members; sweep.csv names them", coarse));
}

}  // namespace dapple

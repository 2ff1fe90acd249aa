#include <fmt/format.h>

#include "solver/model/spectral/spectrum.hpp"
#include "workflow/output/diagnostics_file.hpp"
#include "workflow/pictures/png_file.hpp"
#include "workflow/report/html.hpp"
#include "workflow/report/line_plot.hpp"
#include "workflow/report/sections.hpp"

namespace dapple {
namespace {

constexpr std::size_t most_plots = 48;

/// Calls `visit` after reading each row.
template <class Visit>
void each_row(RowReader& rows, const std::function<bool()>& should_abandon, const Visit& visit) {
    constexpr std::size_t rows_between_questions = 4096;
    for (std::size_t count = 1; rows.next(); ++count) {
        visit();
        if (count % rows_between_questions == 0 && should_abandon()) return;
    }
}

/// `caption` is HTML.
std::string figure(const std::string& caption, const LinePlot& plot, bool has_cursor) {
    const std::size_t missing = plot.not_finite_count();
    return fmt::format("<figure><figcaption>{}{}</figcaption>{}</figure>\n", caption,
                       missing == 0 ? "" : fmt::format(" <span class=\"note\">({} not finite)</span>", missing),
                       plot.svg(has_cursor));
}

std::string plots_section(std::string_view heading, const std::string& figures, std::size_t columns) {
    if (figures.empty()) return {};
    return fmt::format(
        "<h2>{}</h2>\n<div class=\"plots\">\n{}</div>\n{}", heading, figures,
        columns <= most_plots
            ? ""
            : fmt::format("<p class=\"note\">These are the first {} of {} columns.</p>\n", most_plots, columns));
}

}  // namespace

std::string diagnostics_section(const ReportedRun& run, Value& document, const std::function<bool()>& should_abandon) {
    RowReader rows(run.directory / "diagnostics.csv");
    Bounds times = run.times();
    const Configuration& configuration = run.configuration;
    const Step second_row = configuration.rows.next_after(0);
    const bool is_logarithmic = configuration.has_logarithmic_rows && times.low >= 0 && second_row < run.step;
    if (is_logarithmic && times.low == 0) times.low = configuration.problem.clock.time(second_row);
    std::vector plots(std::min(rows.columns().size(), most_plots), LinePlot({"t", times}, is_logarithmic));
    each_row(rows, should_abandon, [&] {
        for (std::size_t column = 0; column < plots.size(); ++column) {
            if (const auto& value = rows.values()[column]) plots[column].add(rows.time(), *value);
        }
    });
    std::string figures;
    for (std::size_t column = 0; column < plots.size(); ++column) {
        const std::string& name = rows.columns()[column];
        const Value* formula = document.section("diagnostics").section("values").find(name);
        figures += figure(escaped(name) + (formula == nullptr ? "" : " <code>= " + escaped(formula->text) + "</code>"),
                          plots[column], true);
    }
    return plots_section("Diagnostics", figures, rows.columns().size());
}

std::string spectrum_section(const ReportedRun& run, const std::function<bool()>& should_abandon) {
    RowReader rows(run.directory / "spectrum.csv");
    if (rows.columns().empty()) return {};
    const double corner = highest_wavenumber(run.configuration.problem.grid);
    rows.skip_to_last(RadialSpectrum(run.configuration.problem.grid).size());
    // The first column is the wavenumber.
    const std::size_t fields = rows.columns().size() - 1;
    std::vector<LinePlot> plots;
    double time = NAN;
    each_row(rows, should_abandon, [&] {
        if (rows.time() != time) plots.assign(std::min(fields, most_plots), LinePlot({"wavenumber", {0, corner}}));
        time = rows.time();
        for (std::size_t field = 0; field < plots.size(); ++field) {
            const std::optional<double> wavenumber = rows.values()[0], power = rows.values()[field + 1];
            if (wavenumber && power && *power != 0) plots[field].add(*wavenumber, std::log10(*power));
        }
    });
    std::string figures;
    for (std::size_t field = 0; field < plots.size(); ++field) {
        figures += figure(fmt::format("{} <span class=\"note\">log<sub>10</sub> of the power, at t = {:.12g}</span>",
                                      escaped(rows.columns()[field + 1]), time),
                          plots[field], false);
    }
    return plots_section("Last spectrum", figures, fields);
}

// Each pixel shows the last tip that lay on it, so the picture has a bounded size.
std::string tips_section(const ReportedRun& run, const std::function<bool()>& should_abandon) {
    constexpr double side = 480;
    const Path path = run.directory / "tips.csv";
    RowReader extent(path), rows(path);
    std::array<Bounds, 2> spans;
    each_row(extent, should_abandon, [&] {
        for (std::size_t axis = 0; axis < 2; ++axis) spans.at(axis).include(extent.values().at(axis).value_or(NAN));
    });
    if (spans[0].is_empty()) return {};
    const double radius =
        1.05 * std::max({spans[0].half_width(), spans[1].half_width(), run.configuration.problem.grid.spacing(0)});
    for (Bounds& span : spans) span = {span.low + span.half_width() - radius, span.low + span.half_width() + radius};
    constexpr auto pixels = static_cast<std::size_t>(side);
    Raster raster{pixels, pixels, std::vector<double>(pixels * pixels, NAN)};
    each_row(rows, should_abandon, [&] {
        const double x = spans[0].share(rows.values()[0].value_or(NAN)),
                     y = spans[1].share(rows.values()[1].value_or(NAN));
        // A run that goes on may have added tips beyond the extent.
        for (std::size_t i = 0; i < 9 && std::abs(x - 0.5) < 0.49 && std::abs(y - 0.5) < 0.49; ++i)
            raster.values.at((static_cast<std::size_t>(y * side) + i / 3 - 1) * pixels +
                             static_cast<std::size_t>(x * side) + i % 3 - 1) = rows.time();
    });
    const Canvas plot =
        with_axes(paint(raster, run.times(), paper), "tips, coloured by t", {"x", spans[0]}, {"y", spans[1]});
    return fmt::format("<h2>Tips</h2>\n<img id=\"tips\" alt=\"The paths of the tips\" src=\"{}\">\n",
                       png_address(encode_png(arrange({plot, colour_bar(run.times(), raster.height)}, 2))));
}

std::string step_section(const ReportedRun& run) {
    if (run.history.size() < 2) return {};
    LinePlot plot({"t", run.times()});
    for (std::size_t i = 1; i < run.history.size(); ++i) {
        const StepHistory::Sample &from = run.history[i - 1], &to = run.history[i];
        if (to.time <= from.time) continue;
        for (const double time : {from.time, to.time})
            plot.add(time, std::log10((to.time - from.time) / (to.steps_taken - from.steps_taken)));
    }
    return plots_section("Time step",
                         figure("dt <span class=\"note\">log<sub>10</sub> of the mean step</span>", plot, true), 1);
}

}  // namespace dapple

#include <fmt/format.h>

#include "workflow/output/picture_series.hpp"
#include "workflow/pictures/panels.hpp"
#include "workflow/pictures/png_file.hpp"
#include "workflow/report/html.hpp"
#include "workflow/report/sections.hpp"

namespace dapple {
namespace {

constexpr std::size_t most_pictures = 200, most_picture_bytes = 12 << 20;

/// Evenly from the first to the last; as many as fit, and at least those two.
std::vector<Step> thinned(const Path& directory, const std::vector<Step>& steps) {
    for (std::size_t count = std::min(steps.size(), most_pictures);; count -= divide_up(count, 8)) {
        std::vector<Step> chosen;
        std::size_t bytes = 0;
        for (std::size_t i = 0; i < count; ++i) {
            chosen.push_back(steps[i * (steps.size() - 1) / std::max<std::size_t>(1, count - 1)]);
            bytes += std::filesystem::file_size(picture_path(directory, chosen.back()));
        }
        if (bytes <= most_picture_bytes || count <= 2) return chosen;
    }
}

Step nearest(const std::vector<Step>& steps, const Clock& clock, double time) {
    const auto after = std::lower_bound(steps.begin(), steps.end() - 1, time,
                                        [&](Step listed, double wanted) { return clock.time(listed) < wanted; });
    const bool is_before_nearer = after != steps.begin() && 2 * time < clock.time(*after) + clock.time(*(after - 1));
    return *(after - (is_before_nearer ? 1 : 0));
}

/// For each field, each row of pixels is the profile of the picture that is nearest in time.
std::map<std::string, Raster> stack_profiles(const Path& directory, const Clock& clock,
                                             const std::vector<Step>& steps) {
    constexpr int height = 400;
    std::map<std::string, Raster> rasters;
    std::map<std::string, std::vector<double>> profiles;
    Step loaded = -1;
    for (std::size_t row = 0; row < height; ++row) {
        const double place = (static_cast<double>(row) + 0.5) / height;
        const Step step = nearest(steps, clock, std::lerp(clock.time(steps.front()), clock.time(steps.back()), place));
        if (step != loaded) profiles = parse_profiles(read_png_note(picture_path(directory, step)));
        loaded = step;
        for (const auto& [name, values] : profiles) {
            Raster& raster = rasters[name];
            if (raster.values.empty())
                raster = {static_cast<int>(values.size()), height, std::vector<double>(values.size() * height, NAN)};
            std::copy(values.begin(), values.end(), &raster.values[row * values.size()]);
        }
    }
    return rasters;
}

}  // namespace

std::string slider_section(const ReportedRun& run, const std::vector<Step>& steps) {
    if (steps.empty()) return {};
    const std::vector<Step> shown = thinned(run.directory, steps);
    std::string html = fmt::format(
        "<h2>Pictures</h2>\n<p class=\"controls\"><button id=\"play\">Play</button>"
        "<input id=\"slider\" type=\"range\" autocomplete=\"off\" aria-label=\"Time\" max=\"{0}\" value=\"{0}\">"
        "<output id=\"time\"></output></p>\n<div id=\"pictures\">\n",
        shown.size() - 1);
    for (const Step step : shown) {
        const Path path = picture_path(run.directory, step);
        const double time = run.configuration.problem.clock.time(step);
        html += fmt::format("<img alt=\"t = {:.12g}{}\" data-share=\"{:.5f}\"{} src=\"{}\">\n", time,
                            run.configuration.problem.clock.is_automatic ? "" : fmt::format(", step {}", step),
                            run.times().share(time), step == shown.back() ? "" : " hidden",
                            png_address(read_start(path, std::filesystem::file_size(path))));
    }
    html += "</div>\n<p class=\"note\">Each picture has its own scale, unless output.ranges fixes it.";
    if (shown.size() < steps.size())
        html += fmt::format(" These are {} of the {} in pictures/.", shown.size(), steps.size());
    return html + "</p>\n";
}

std::string space_time_section(const ReportedRun& run, const std::vector<Step>& steps) {
    const Problem& problem = run.configuration.problem;
    if (problem.box().dimensions != 1 || steps.size() < 2) return {};
    const Axis time{"t", {problem.clock.time(steps.front()), problem.clock.time(steps.back())}};
    std::string html;
    for (const auto& [name, raster] : stack_profiles(run.directory, problem.clock, steps)) {
        Bounds range;
        range.include(raster.values);
        if (run.configuration.picture_ranges.contains(name)) range = run.configuration.picture_ranges.at(name);
        const Canvas plot = with_axes(paint(raster, range), name, domain_axis(problem.box(), 0), time);
        html += fmt::format("<img alt=\"{} in space and time\" src=\"{}\">\n", escaped(name),
                            png_address(encode_png(arrange({plot, colour_bar(range, raster.height)}, 2))));
    }
    return fmt::format(
        "<h2>Space and time</h2>\n<div id=\"space-time\">\n{}</div>\n"
        "<p class=\"note\">Each row shows the nearest of {} frames.</p>\n",
        html, steps.size());
}

}  // namespace dapple

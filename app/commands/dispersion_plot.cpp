#include "app/commands/dispersion_plot.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace dapple {

std::string plot_dispersion(const std::vector<Wave>& curve) {
    constexpr std::size_t width = 65, margin = 12;
    constexpr double height = 12;
    const auto growth = [](const Wave& wave) { return wave.is_certain() ? wave.growth() : 0; };
    const double top = std::max(0.0, growth(std::ranges::max(curve, {}, growth)));
    double bottom = std::min(0.0, growth(std::ranges::min(curve, {}, growth)));
    // Short waves decay so fast that they would flatten the rest.
    if (top > 0) bottom = std::max(bottom, std::min(-top, growth(curve[0])));
    const double step = top > bottom ? (top - bottom) / height : 1;
    const double highest = std::round(top / step), lowest = std::round(bottom / step);

    std::string text = fmt::format("{:>{}}\n", "growth", margin);
    for (std::size_t row = 0; row <= static_cast<std::size_t>(highest - lowest); ++row) {
        const double level = highest - static_cast<double>(row);
        std::string line(width, level == 0 ? '-' : ' ');
        for (std::size_t column = 0; column < width; ++column) {
            const Wave& wave = curve[column * (curve.size() - 1) / (width - 1)];
            if (std::round(growth(wave) / step) == level) line[column] = wave.frequency() > 0 ? 'o' : '*';
        }
        line.erase(line.find_last_not_of(' ') + 1);
        const std::string label = level == 0         ? "0"
                                  : level == highest ? fmt::format("{:.3g}", top)
                                  : level == lowest  ? fmt::format("{:.3g}", bottom)
                                                     : "";
        text += fmt::format("{:>{}} |{}\n", label, margin, line);
    }
    const double last = curve.back().wavenumber();
    return text + fmt::format("{:>{}}  {:<{}}{:^9.3g}{:>{}.3g}\n{:>{}}  * grows or decays in place, o oscillates\n",
                              "k", margin, 0, (width - 9) / 2, last / 2, last, (width - 9) / 2, "", margin);
}

}  // namespace dapple

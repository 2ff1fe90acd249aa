#include "workflow/converge/converge.hpp"
#include <fmt/format.h>
#include <fmt/ranges.h>
#include "app/commands/commands.hpp"
#include "app/console_listener.hpp"
#include "app/kernel_cache.hpp"

namespace dapple {
namespace {

using Json = nlohmann::ordered_json;

std::string errors_as_text(const Json& data) {
    const bool shows_precision = data["species"].front().contains("precision");
    const auto row = fmt::runtime(shows_precision ? "{:<11} {:<10} {:<20} {:<20} {}\n" : "{:<11} {:<10} {:<20} {}\n");
    const auto percent = [](const Json& share) { return fmt::format("{:.2g}%", 100 * share.get<double>()); };
    const auto cell = [&](const Json& error) {
        return fmt::format("{:.1e} ({})", error["error"].get<double>(),
                           error["share"].get<double>() > 0.99 ? "all of it" : percent(error["share"]));
    };
    std::string text = fmt::format("largest errors at {} times up to t = {:.6g}\n\n", data["times"].size(),
                                   data["times"].back().get<double>());
    text += fmt::format(row, "species", "range", "error of the step", "error of the grid", "error of the precision");
    for (const auto& species : data["species"].items()) {
        const Json& errors = species.value();
        text +=
            fmt::format(row, species.key(), fmt::format("{:.3g}", errors["range"].get<double>()), cell(errors["step"]),
                        cell(errors["grid"]), shows_precision ? cell(errors["precision"]) : "");
    }
    const Json histories = data.value("histories", Json::object());
    for (const auto& history : histories.items())
        text += fmt::format(row, history.key(), fmt::format("{:.3g}", history.value()["size"].get<double>()),
                            cell(history.value()["step"]), "", "");
    const Json& suggested = data["suggested"];
    const auto verdict = [&](const char* key, const std::string& wanted) {
        return data[key] == suggested[key]
                   ? fmt::format("is within {} of the range", percent(data["tolerance"]))
                   : fmt::format("is not within {} of the range; try {}", percent(data["tolerance"]), wanted);
    };
    const char* step = data.contains("step_tolerance") ? "step_tolerance" : "dt";
    text += fmt::format("\nstep        {}{} {}\n", data.contains("step_tolerance") ? "tolerance " : "",
                        data[step].get<double>(), verdict(step, fmt::format("{:.15g}", suggested[step].get<double>())));
    text += fmt::format(
        "grid        {} {}\n", fmt::join(data["points"].get<std::vector<std::size_t>>(), " x "),
        verdict("points", fmt::format("{}", fmt::join(suggested["points"].get<std::vector<std::size_t>>(), " x "))));
    if (shows_precision) text += fmt::format("precision   single {}\n", verdict("precision", "double"));
    for (const Json& note : data["notes"]) text += fmt::format("note        {}\n", note.get<std::string>());
    if (suggested["settings"].empty()) return text;
    return text + fmt::format("next        converge again with --set '{}'\n",
                              fmt::join(suggested["settings"].get<std::vector<std::string>>(), "' --set '"));
}

}  // namespace

ExitCode converge_command(const Options& options) {
    ConsoleListener listener;
    list_devices();
    const RestartOnCrash restart;
    const Json data = converge(options, options.tolerance, listener);
    options.json ? print_json(data) : print_data(errors_as_text(data));
    return ExitCode::finished;
}

}  // namespace dapple

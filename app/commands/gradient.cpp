#include "workflow/gradient/gradient.hpp"
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include "app/commands/commands.hpp"
#include "app/console_listener.hpp"
#include "app/kernel_cache.hpp"
#include "solver/opencl/devices.hpp"

namespace dapple {
namespace {

/// A comma inside brackets belongs to a name, as in A[1,2].
std::vector<std::string> names_in_lists(const std::vector<std::string>& lists) {
    std::vector<std::string> names;
    for (const std::string& list : lists) {
        names.emplace_back();
        bool is_in_brackets = false;
        for (const char letter : list) {
            is_in_brackets = letter == '[' || (is_in_brackets && letter != ']');
            if (letter == ',' && !is_in_brackets) {
                names.emplace_back();
            } else if (letter != ' ') {
                names.back() += letter;
            }
        }
    }
    return names;
}

}  // namespace

ExitCode gradient_command(const Options& options) {
    const std::vector<std::string> by = names_in_lists(options.by);
    for (const std::string& name : by) {
        if (name.starts_with("inputs.") || name.starts_with("initial."))
            throw InputError(
                fmt::format("--by: the gradient by {} is a field; dapple.gradient returns it in Python", name));
    }
    ConsoleListener listener;
    list_devices();
    const RestartOnCrash restart;
    const RunGradient found = differentiate_run(options, options.of, by, listener);
    nlohmann::ordered_json data{{"of", options.of}, {"time", found.time}, {"value", found.value}};
    std::string text = fmt::format("{} = {:.10g}, at t = {:.12g}\n\n", options.of, found.value, found.time);
    for (const auto& [name, slopes] : found.slopes) {
        data["gradient"][name] = slopes[0];
        text += fmt::format("{:<24} {:.10g}\n", fmt::format("d {}/d {}", options.of, name), slopes[0]);
    }
    data["run_seconds"] = found.run_seconds, data["backward_seconds"] = found.backward_seconds;
    options.json ? print_json(data) : print_data(text);
    return ExitCode::finished;
}

}  // namespace dapple

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "app/commands/commands.hpp"
#include "app/console.hpp"
#include "app/console_listener.hpp"
#include "checkpoints/format.hpp"
#include "solver/runtime/placement.hpp"
#include "solver/support/text.hpp"
#include "workflow/describe/descriptions.hpp"
#include "workflow/devices/self_test_report.hpp"

// The commands that only describe: devices and info.
namespace dapple {

using Json = nlohmann::ordered_json;

namespace {

ExitCode test_devices_command(const Options& options) {
    ConsoleListener listener;
    const SelfTest test = test_devices(read_device_option(options.devices.value_or("all")), listener);
    options.json ? print_json(self_test_json(test)) : print_data(self_test_text(test));
    return test.has_passed() ? ExitCode::finished : ExitCode::device;
}

}  // namespace

ExitCode devices_command(const Options& options) {
    if (options.tests_devices) return test_devices_command(options);
    const std::vector<DeviceInfo> devices = list_devices();
    if (devices.empty()) throw no_device_error();
    constexpr std::string_view row = "{:<7}{:<6}{:<12}{:<20}{:<8}{}\n";
    std::string text = fmt::format(row, "index", "kind", "memory", "largest allocation", "double", "name");
    Json data = Json::array();
    for (const DeviceInfo& device : devices) {
        const char* kind = device.is_gpu ? "GPU" : "CPU";
        text +=
            fmt::format(row, device.index, kind, format_bytes(static_cast<double>(device.limits.memory_bytes)),
                        format_bytes(static_cast<double>(device.limits.largest_allocation)),
                        device.limits.has_double ? "yes" : "no", fmt::format("{} ({})", device.name, device.platform));
        if (!device.unfitness.empty()) text += fmt::format("{:<7}cannot be used: {}\n", "", device.unfitness);
        data.push_back({{"index", device.index},
                        {"name", device.name},
                        {"kind", kind},
                        {"platform", device.platform},
                        {"driver", device.driver},
                        {"identity", device.identity},
                        {"memory_bytes", device.limits.memory_bytes},
                        {"largest_allocation_bytes", device.limits.largest_allocation},
                        {"largest_work_group", device.limits.group_size},
                        {"double", device.limits.has_double},
                        {"usable", device.unfitness.empty()}});
    }
    options.json ? print_json(data) : print_data(text);
    return ExitCode::finished;
}

ExitCode info_command(const Options& options) {
    if (!std::filesystem::is_regular_file(options.target)) {
        throw InputError(
            fmt::format("there is no file {}; checkpoints are the .h5 files in a run's checkpoints/", options.target));
    }
    const CheckpointReader reader(options.target);
    reader.verify();
    const CheckpointHeader& header = reader.header();
    const Grid& grid = header.grid;
    Json data{{"checksums", "verified"},
              {"format_version", header.format_version},
              {"step", header.step},
              {"time", header.time},
              {"species", header.species},
              {"points", grid.on_axes(grid.points)},
              {"size", grid.on_axes(grid.size)},
              {"origin", grid.on_axes(grid.origin)},
              {"precision", precision_name(header.precision)},
              {"final", header.is_final},
              {"pinned", header.is_pinned},
              {"dapple_version", header.provenance.version},
              {"device", header.provenance.device},
              {"driver", header.provenance.driver}};
    const std::vector<NumericsChange> changes = stored_changes(header.parts);
    if (const std::optional<Numerics> last = changes.empty() ? header.numerics : changes.back().numerics)
        data["method"] = last->method_name(), data["scheme"] = last->scheme_name();
    if (!header.provenance.layout.empty()) data["layout"] = header.provenance.layout;
    if (!header.ancestor.path.empty()) data["started_from"] = header.ancestor.path;
    if (options.json) {
        data["configuration"] = header.configuration;
        print_json(data);
        return ExitCode::finished;
    }
    for (const auto& item : data.items()) {
        const Json& value = item.value();
        print_data(fmt::format(
            "{:<16}{}\n", item.key(),
            value.is_string() ? value.get<std::string>() : value.dump(-1, ' ', false, Json::error_handler_t::replace)));
    }
    return ExitCode::finished;
}

}  // namespace dapple

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "app/commands/commands.hpp"
#include "app/console.hpp"
#include "solver/support/files.hpp"
#include "solver/support/text.hpp"
#include "workflow/config/embedded.hpp"

// The commands that hand out embedded files: new and schema.
namespace dapple {
namespace {

using Json = nlohmann::ordered_json;

/// The first sentence of the comment that opens a model.
std::string summary_of(std::string_view model) {
    std::istringstream lines{std::string(model)};
    std::string comment;
    for (std::string line; std::getline(lines, line) && line.starts_with("# ");) comment += line.substr(2) + " ";
    return comment.substr(0, comment.find(". "));
}

void list_models(const Options& options) {
    if (options.output) throw InputError("--output needs a model; 'dapple new' lists them");
    constexpr std::size_t longest = 88;
    Json data = Json::array();
    std::string text;
    for (const auto& [name, model] : model_files()) {
        std::string summary = summary_of(model);
        data.push_back({{"name", name}, {"summary", summary}});
        if (summary.size() > longest) summary = summary.substr(0, summary.rfind(' ', longest - 4)) + " ...";
        text += fmt::format("{:<28} {}\n", name, summary);
    }
    options.json ? print_json(data) : print_data(text);
    say("'dapple new MODEL' writes one out");
}

std::string find_model(const std::string& name) {
    if (const auto found = model_files().find(name); found != model_files().end()) return std::string(found->second);
    std::vector<std::string> names;
    for (const auto& entry : model_files()) names.emplace_back(entry.first);
    std::string advice = suggest_spelling(name, names);
    for (const std::string& known : names) {
        if (advice.empty() && (known.find(name) != std::string::npos || Path(name).stem() == known))
            advice = fmt::format("; did you mean '{}'?", known);
    }
    throw InputError(
        fmt::format("there is no model '{}'{}", name, advice.empty() ? "; 'dapple new' lists them" : advice));
}

void write_new_file(const Path& path, const std::string& text) {
    if (std::filesystem::exists(std::filesystem::symlink_status(path)))
        throw InputError(
            fmt::format("{} exists, and is left as it is; name another file with --output", path.string()));
    const File file(path, O_WRONLY | O_CREAT | O_EXCL);
    try {
        file.write_at(0, text);
        file.sync();
    } catch (const FileError&) {
        std::filesystem::remove(path);
        throw;
    }
}

/// Puts those of the files that `model` reads into `folder`, unless they are there.
void write_inputs(const std::string& model, const EmbeddedFiles& files, std::string_view suffix, const Path& folder) {
    for (const auto& [stem, bytes] : files) {
        const std::string name = fmt::format("{}{}", stem, suffix);
        if (model.find("file: " + name) == std::string::npos) continue;
        if (std::filesystem::exists(folder / name)) {
            say(fmt::format("{} exists, and is left as it is; the model will read it", (folder / name).string()));
        } else {
            write_new_file(folder / name, std::string(bytes));
        }
    }
}

}  // namespace

ExitCode new_command(const Options& options) {
    if (options.target.empty()) {
        list_models(options);
        return ExitCode::finished;
    }
    std::string model = find_model(options.target);
    const std::string own_name = options.target + ".yaml", path = options.output.value_or(own_name);
    if (path.empty()) throw InputError("--output needs the name of a file");
    const std::string shipped = "configs/" + own_name, argument = path == "-" ? own_name : as_argument(path);
    if (const std::size_t place = model.find(shipped); place != std::string::npos)
        model.replace(place, shipped.size(), argument);
    if (path == "-") {
        options.json ? print_json({{"model", options.target}, {"configuration", model}}) : print_data(model);
        return ExitCode::finished;
    }
    write_new_file(path, model);
    write_inputs(model, picture_files(), ".png", Path(path).parent_path());
    write_inputs(model, mesh_files(), ".ply", Path(path).parent_path());
    say(fmt::format("wrote {}. To run it: dapple run {}", path, argument));
    if (options.json) print_json({{"model", options.target}, {"file", path}});
    return ExitCode::finished;
}

ExitCode schema_command(const Options& /*options*/) {
    print_data(schema_files().at("schema"));
    return ExitCode::finished;
}

}  // namespace dapple

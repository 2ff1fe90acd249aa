#include "app/config/input_section.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app/config/image_files.hpp"
#include "app/config/limits.hpp"
#include "checkpoints/field_file.hpp"

namespace dapple {
namespace {

constexpr const char* stored_dataset = "values";

Path stored_path(const Input& input) { return Path("inputs") / (input.name + ".h5"); }

void check_shape(const Index3& points, const Grid& grid) {
    const auto [nx, ny, nz] = points;
    const std::size_t axes = nz > 1 ? 3 : ny > 1 ? 2 : 1;
    if (axes != grid.dimensions || std::min({nx, axes > 1 ? ny : nx}) < 2) {
        throw InputError(
            fmt::format("holds {} x {} x {} values, x first, and the domain is {}D", nx, ny, nz, grid.dimensions));
    }
    Index3 reversed = points;
    std::reverse(reversed.begin(), reversed.begin() + grid.dimensions);
    if (reversed == grid.points && reversed != points) {
        throw InputError(
            "has the grid's point counts in reverse; transpose it, so that x is the last axis of the array");
    }
}

void load(Value& entry, const Path& base, const Grid& grid, LoadedInput& last) {
    const Value& file = entry.required("file");
    const Path path = base / file.scalar();
    std::string kind = path.extension().string();
    std::transform(kind.begin(), kind.end(), kind.begin(),
                   [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
    const bool is_hdf5 = kind == ".h5" || kind == ".hdf5";
    if (!is_hdf5 && kind != ".vti" && kind != ".png") file.refuse("expected a file that ends in .h5, .vti or .png");
    if (const Value* key = entry.find("dataset"); key != nullptr && !is_hdf5)
        key->refuse("only an .h5 file has datasets");
    if (const Value* key = entry.find("array"); key != nullptr && kind != ".vti")
        key->refuse("only a .vti file has arrays");
    const Value* part = is_hdf5 ? &entry.required("dataset") : entry.find("array");
    const std::optional<std::string> name = part == nullptr ? std::nullopt : std::optional(part->scalar());
    try {
        if (const std::string source = path.string() + '\0' + name.value_or(""); source != last.source) {
            read_start(path, 1);
            const std::size_t most = std::max(limits::input_values, volume(grid.points));
            const auto samples = std::make_shared<const Samples>(is_hdf5 ? read_field(path, name.value_or(""), most)
                                                                 : kind == ".png" ? read_png(path, most)
                                                                                  : read_vti(path, name, most));
            const std::uint64_t checksum = checksum_of(*samples);
            last = {source, samples, checksum};
        }
        check_shape(last.samples->points(), grid);
    } catch (const FileError& error) {
        file.refuse(error.what());
    } catch (const InputError& error) {
        file.refuse(fmt::format("{} {}", path.string(), error.what()));
    }
}

}  // namespace

void read_inputs(Value& section, const std::optional<Path>& base, LoadedInputs& loaded, Problem& problem) {
    auto input = problem.inputs.begin();
    for (Value& entry : section.entries()) {
        if (entry.kind == Value::Kind::scalar) entry.refuse("expected {file: PATH}");
        entry.with_keys({"file", "dataset", "array", "checksum"});
        if (base) {
            LoadedInput& last = loaded[input->name];
            load(entry, *base, problem.grid, last);
            input->samples = last.samples;
            input->checksum = fmt::format("{:016x}", last.checksum);
            if (entry.or_default("checksum", input->checksum).scalar() != input->checksum) {
                entry.refuse("the file no longer holds the values that its checksum names");
            }
        }
        input->checksum = entry.required("checksum").scalar();
        entry.children.clear();
        entry.or_default("file", stored_path(*input).string());
        entry.or_default("dataset", stored_dataset);
        entry.or_default("checksum", input->checksum);
        ++input;
    }
}

void store_inputs(const Problem& problem, const Path& run_directory) {
    if (problem.inputs.empty()) return;
    std::filesystem::create_directory(run_directory / "inputs");
    for (const Input& input : problem.inputs) {
        write_field(run_directory / stored_path(input), stored_dataset, *input.samples, problem.grid.dimensions);
    }
    sync_directory(run_directory / "inputs");
}

}  // namespace dapple

#include "workflow/config/input_section.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "solver/analysis/convergence.hpp"
#include "workflow/config/series_section.hpp"
#include "workflow/config/yaml_reader.hpp"
#include "workflow/inputs/given_array.hpp"
#include "workflow/inputs/limits.hpp"

namespace dapple {
namespace {

constexpr const char* stored_dataset = "values";

struct FileKind {
    std::string_view extensions;
    FileField (*read)(const Path&, const FieldRequest&);
    std::string_view name_key;  ///< That picks a field of the file.
};

constexpr auto file_kinds = std::to_array<FileKind>({
    {".h5 .hdf5 .he5 .nc .nc4 ", read_hdf5, "dataset"},
    {".npy ", read_npy, ""},
    {".png ", read_png, ""},
    {".tif .tiff ", read_tiff, ""},
    {".vti ", read_vti, "array"},
    {".pvti ", read_pvti, "array"},
    {".stl .obj .ply .vtp ", read_mesh, ""},
});

constexpr auto conversions = std::to_array<std::pair<std::string_view, std::string_view>>({
    {".jpg .jpeg .bmp .gif .webp .pgm .ppm .svg .pdf ", "save the picture as PNG"},
    {".npz ", "save one of its arrays with numpy.save"},
    {".mat ", "read it with scipy.io.loadmat, and save the array with numpy.save"},
    {".xlsx .xls .ods ", "save a time series as CSV, and name its columns with 'time' and 'column'"},
    {".csv .tsv .txt .dat ",
     "for a time series, name its columns with 'time' and 'column'; for a field, read it with numpy.loadtxt, and save "
     "the array with numpy.save"},
    {".vtk .vtu .vtr .vts .xdmf .xmf ", "apply ParaView's Resample To Image, and save that as .vti"},
    {".pvd ", "name one of the frames that it lists"},
    {".gz .bz2 .xz .zst .zip .tar ", "unpack it first"},
});

const FileKind& kind_of(const Value& file) {
    static constexpr FileKind in_memory{};
    if (file.array) return in_memory;
    std::string extension = Path(file.scalar()).extension().string();
    for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    const auto is_among = [&](std::string_view extensions) {
        return !extension.empty() && extensions.find(extension + " ") != std::string_view::npos;
    };
    for (const FileKind& kind : file_kinds) {
        if (is_among(kind.extensions)) return kind;
    }
    std::string_view advice = "read it in Python, and save the array with numpy.save";
    for (const auto& [extensions, conversion] : conversions) {
        if (is_among(extensions)) advice = conversion;
    }
    file.refuse(
        fmt::format("Dapple reads files that end in .h5, .nc, .npy, .png, .tif, .vti or .pvti, or the meshes .stl, "
                    ".obj, .ply and .vtp, and not '{}'; {}",
                    extension, advice));
}

template <class ReadIndex>
FieldRequest request_of(Value& entry, const FileKind& kind, const ReadIndex& read_index) {
    FieldRequest request;
    for (const char* key : {"dataset", "array"}) {
        const Value* name = key == kind.name_key && kind.read == read_hdf5 ? &entry.required(key) : entry.find(key);
        if (name != nullptr && key != kind.name_key)
            name->refuse(fmt::format("only {} file has {}s", key[0] == 'd' ? "an .h5 or .nc" : "a .vti or .pvti", key));
        if (name != nullptr) request.name = name->scalar();
    }
    for (const auto& [key, index] :
         {std::pair("component", &request.component), {"slice", &request.slice}, {"frame", &request.frame}}) {
        const Value* written = entry.find(key);
        if (written == nullptr) continue;
        if (index != &request.component && kind.read != read_tiff)
            written->refuse(
                fmt::format("only a .tif file has {}s; 'component' picks along an array's extra axis", key));
        *index = static_cast<std::size_t>(read_index(*written));
    }
    if (const Value* raw = entry.find("raw")) request.is_raw = read_boolean(*raw);
    return request;
}

Path path_of(const Value& file, const InputContext& context) {
    return file.array ? Path(file.text) : context.directory.value() / with_home(file.scalar());
}

FileField read_field(const Value& file, const Path& path, const FieldRequest& request) {
    if (file.array) return read_array(*file.array, request);
    read_start(path, 1);
    return kind_of(file).read(path, request);
}

/// A reader gives the cause alone.
template <class Read>
auto blaming_file(const Value& file, const Path& path, const Read& read) {
    try {
        return read();
    } catch (const FileError& error) {
        file.refuse(error.what());
    } catch (const InputError& error) {
        file.refuse(fmt::format("{} {}", path.string(), error.what()));
    }
}

std::string checksum_text(const PlacedSamples& samples) { return fmt::format("{:016x}", checksum_of(samples)); }

std::string describe_resampling(const Input& input, const Grid& grid) {
    std::map<std::string, std::vector<char>> axes;
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
        const auto is_on_grid = [&](const PlacedSamples& samples) {
            return samples.values->points().at(axis) == grid.points.at(axis) && samples.positions.at(axis).empty();
        };
        if (!is_on_grid(input.samples))
            axes[is_on_grid(input.coarsened) ? "averaged" : "interpolated"].push_back(axis_name(axis));
    }
    std::vector<std::string> phrases;
    phrases.reserve(axes.size());
    for (const auto& [how, along] : axes)
        phrases.push_back(axes.size() == 1 ? how : fmt::format("{} along {}", how, fmt::join(along, " and ")));
    if (phrases.empty()) return "one for each point";
    return fmt::format("{} to {} points", fmt::join(phrases, " and "), fmt::join(grid.on_axes(grid.points), " x "));
}

/// See InputContext::verbatim. Such an input has no range.
bool take_verbatim(FileField& field, const std::string& checksum, Input& input) {
    const auto samples = std::make_shared<Samples>(std::move(field.samples));
    if (checksum_text({samples}) != checksum) {
        field.samples = std::move(*samples);
        return false;
    }
    input.samples = input.coarsened = {samples};
    return true;
}

class InputLoader {
public:
    InputLoader(Value& entry, const InputContext& context, FormulaReader& formulas, const Grid& grid)
        : entry_(entry),
          file_(entry.required("file")),
          kind_(kind_of(file_)),
          grid_(grid),
          path_(path_of(file_, context)) {
        request_ = request_of(
            entry, kind_, [&](const Value& index) { return formulas.integer(index.source(), 0, limits::axis_points); });
        request_.dimensions = grid.dimensions;
        request_.grid = &grid;
        request_.most_values = std::max(limits::input_values, volume(grid.points));
        if (const Value* missing = entry.find("missing")) options_.missing = formulas.real(missing->source());
        if (const Value* stretch = entry.find("stretch")) options_.stretches = read_boolean(*stretch);
        if (const auto stored = context.verbatim.find(entry.key); stored != context.verbatim.end())
            verbatim_checksum_ = stored->second;
        if (entry.find("checksum") != nullptr && entry.find("range") == nullptr)
            verbatim_checksum_ = entry.required("checksum").scalar();
    }

    void load_into(LoadedInput& last) const {
        const auto index = [](std::optional<std::size_t> picked) { return picked ? std::to_string(*picked) : ""; };
        const std::string key = fmt::format(
            "{0}{1}{2}{1}{3} {4} {5} {6} {7} {8} {9} {10} {11} {12} {13}", path_.string(), '\0',
            request_.name.value_or(""), index(request_.component), index(request_.slice), index(request_.frame),
            request_.is_raw, options_.missing.value_or(NAN), options_.stretches, verbatim_checksum_, grid_.points,
            grid_.size, grid_.origin, OperatorCode{0, even_bases(grid_)}.pack());
        if (key == last.key) return;
        last = {};
        last = blaming_file(file_, path_, [&] { return load(); });
        last.key = key;
    }

private:
    [[nodiscard]] LoadedInput load() const {
        FileField field = read_field(file_, path_, request_);
        // A run's own copy has lost the coordinates that the grid implies, and its checksum vouches for it.
        const bool is_own_copy = std::ranges::count(entry_.children, "checksum", &Value::key) > 0;
        if (is_own_copy) field.may_be_transposed = false;
        LoadedInput loaded{"", {entry_.key}, {entry_.key, path_}};
        auto& [key, input, source] = loaded;
        if (!verbatim_checksum_.empty() && take_verbatim(field, verbatim_checksum_, input)) {
            const Bounds bounds = bounds_of(*input.samples.values);
            source.range = {bounds.low, bounds.high};
        } else {
            InterpretedField meant = interpret(std::move(field), grid_, options_);
            input.samples = std::move(meant.samples);
            input.coarsened = coarsen(input.samples, grid_);
            input.range = source.range = meant.range;
            if (!meant.placement.empty()) source.resampling = meant.placement + ", ";
            if (!is_own_copy) source.distortion = meant.distortion;
            source.calibration = meant.calibration;
        }
        input.checksum = checksum_text(input.samples);
        source.points = input.samples.values->points();
        source.resampling += describe_resampling(input, grid_);
        return loaded;
    }

    const Value &entry_, &file_;
    const FileKind& kind_;
    const Grid& grid_;
    Path path_;
    FieldRequest request_;
    InterpretationOptions options_;
    std::string verbatim_checksum_;
};

void check_input_keys(Value& entry) {
    if (entry.kind == Value::Kind::scalar) entry.refuse("expected {file: PATH}");
    entry.with_keys({"file", "dataset", "array", "component", "slice", "frame", "raw", "missing", "stretch", "time",
                     "column", "checksum", "range"});
}

/// Whether its file has one component for each axis. VTK's vectors have three in any dimension.
bool holds_vectors(Value& entry, const InputContext& context, std::size_t dimensions) {
    check_input_keys(entry);
    if (is_series_entry(entry) || entry.find("component") != nullptr || entry.find("checksum") != nullptr) return false;
    const Value& file = entry.required("file");
    const FileKind& kind = kind_of(file);
    if (kind.read == read_png || kind.read == read_tiff || dimensions > 3) return false;
    FieldRequest request = request_of(entry, kind, [](const Value&) { return 0; });
    request.dimensions = dimensions;
    request.most_values = limits::input_values;
    request.wants_values = false;
    try {
        read_field(file, path_of(file, context), request);
    } catch (const UnpickedComponent& several) {
        return several.count == dimensions || (several.count == 3 && dimensions == 2 && kind.name_key == "array");
    } catch (const std::runtime_error&) {
        return false;  // it is reported when the file is loaded
    }
    return false;
}

}  // namespace

LoadedInput load_input(Value& entry, const InputContext& context, FormulaReader& formulas, const Grid& grid) {
    LoadedInput loaded;
    InputLoader(entry, context, formulas, grid).load_into(loaded);
    return loaded;
}

std::vector<AxisSpan> measure_input(Value& entry, const InputContext& context, std::size_t dimensions) {
    check_input_keys(entry);
    const Value& file = entry.required("file");
    // Every component has the same axes.
    FieldRequest request = request_of(entry, kind_of(file), [](const Value&) { return 0; });
    request.dimensions = dimensions;
    request.most_values = limits::input_values;
    request.wants_values = false;
    if (kind_of(file).name_key == "array") request.component = 0;
    const Path path = path_of(file, context);
    return blaming_file(file, path, [&] { return spans_of(read_field(file, path, request), dimensions); });
}

void split_vector_inputs(Value& document, const InputContext& context) {
    Value* inputs = document.find("inputs");
    const Value* points = document.required("domain").find("points");
    if (inputs == nullptr || points == nullptr || !context.directory) return;
    const std::size_t dimensions = points->items().size();
    for (auto entry = inputs->entries().begin(); entry != inputs->children.end(); ++entry) {
        if (!holds_vectors(*entry, context, dimensions)) continue;
        const Value whole = *entry;
        for (std::size_t axis = 0; axis < dimensions; ++axis) {
            if (axis > 0) entry = inputs->children.insert(std::next(entry), whole);
            entry->key = fmt::format("{}[{}]", whole.key, axis + 1);
            entry->or_default("component", std::to_string(axis));
        }
    }
}

std::vector<InputSource> read_inputs(Value& section, const InputContext& context, FormulaReader& formulas,
                                     Problem& problem) {
    std::vector<InputSource> sources;
    auto input = problem.inputs.begin();
    for (Value& entry : section.entries()) {
        check_input_keys(entry);
        if (is_series_entry(entry)) {
            read_series_entry(entry, context, formulas, problem);
            continue;
        }
        if (const Value* range = entry.find("range")) {
            if (range->items().size() != 2) range->refuse("expected [least, greatest]");
            input->range = {formulas.real(range->items()[0]->source()), formulas.real(range->items()[1]->source())};
        }
        if (context.directory) {
            LoadedInput& last = (*context.loaded)[input->name];
            InputLoader(entry, context, formulas, problem.grid).load_into(last);
            *input = last.input;
            sources.push_back(last.source);
            if (entry.or_default("checksum", input->checksum).scalar() != input->checksum)
                entry.refuse("the file no longer holds the values that its checksum names");
        }
        input->checksum = entry.required("checksum").scalar();
        entry.children.clear();
        entry.or_default("file", stored_input_path(*input).string());
        entry.or_default("dataset", stored_dataset);
        entry.or_default("checksum", input->checksum);
        if (input->range.is_finite())
            entry.or_default_list("range", {fmt::format("{}", input->range.low), fmt::format("{}", input->range.high)});
        ++input;
    }
    return sources;
}

Path stored_input_path(const Input& input) { return Path("inputs") / (input.name + ".h5"); }

void store_input(const Input& input, std::size_t dimensions, const Path& run_directory) {
    std::filesystem::create_directory(run_directory / "inputs");
    write_hdf5(run_directory / stored_input_path(input), stored_dataset, input.samples, dimensions);
    sync_directory(run_directory / "inputs");
}

}  // namespace dapple

#include "checkpoints/format.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <future>
#include <sstream>
#include <utility>

#include "checkpoints/hdf5.hpp"
#include "solver/support/hash.hpp"
#include "solver/support/parallel.hpp"
#include "solver/support/text.hpp"

namespace dapple {
namespace {

constexpr std::size_t verified_points = std::size_t{1} << 20;

/// A sum over points, so boxes can come in any order. It catches what Fletcher-32 cannot: a chunk that was never
/// written, or was zeroed together with its checksum. The values follow each other in the grid, from index `first`.
std::uint64_t content_sum(std::size_t first, Precision precision, std::span<const std::byte> values) {
    constexpr std::size_t least_points = std::size_t{1} << 17;
    std::atomic<std::uint64_t> total = 0;
    parallel_for(values.size() / real_bytes(precision), least_points, [&](std::size_t point, std::size_t end) {
        std::uint64_t sum = 0;
        for (; point < end; ++point)
            sum += hash_combine(first + point, std::bit_cast<std::uint64_t>(load_real(values, precision, point)));
        total += sum;
    });
    return total;
}

std::uint64_t numbers_sum(const std::vector<double>& numbers) {
    return content_sum(0, Precision::float64, std::as_bytes(std::span(numbers)));
}

/// The root attributes that map straight to a member.
template <class Header, class Visit>
void each_plain_attribute(Header& header, const Visit& visit) {
    visit("step", header.step);
    visit("time", header.time);
    visit("start_time", header.start_time);
    visit("default_interval", header.default_interval);
    visit("dapple_version", header.provenance.version);
    visit("device", header.provenance.device);
    visit("driver", header.provenance.driver);
    visit("ancestor", header.ancestor.path);
    visit("ancestor_fingerprint", header.ancestor.fingerprint);
}

/// All in one dataset, since each costs the file some writes.
void write_parts(hid_t file, const CheckpointHeader& header) {
    std::vector<std::string> names;
    std::vector<double> numbers;
    for (const auto& [name, own] : header.parts) {
        names.push_back(fmt::format("{}:{}", name, own.size()));
        numbers.insert(numbers.end(), own.begin(), own.end());
    }
    hdf5::write_attribute(file, "parts", fmt::format("{}", fmt::join(names, " ")));
    if (numbers.empty()) return;
    const Index3 shape{numbers.size(), 1, 1};
    hdf5::Handle state = hdf5::create_dataset(file, "state/numbers", H5T_NATIVE_DOUBLE, 1, shape, shape);
    hdf5::write_box(state, {{}, shape}, H5T_NATIVE_DOUBLE, numbers.data());
    hdf5::write_attribute(state, "checksum", numbers_sum(numbers));
    state.close();
}

/// Calls `text(name, member)`, `choice(name, member, names)` or `number(name, member)` for each root attribute.
template <class Own, class Text, class Choice, class Number>
void each_of_numerics(Own& numerics, const Text& text, const Choice& choice, const Number& number) {
    choice("method", numerics.method, method_names);
    choice("scheme", numerics.scheme, scheme_names);
    choice("reaction", numerics.reaction_method, reaction_names);
    text("method_reason", numerics.method_reason);
    text("scheme_reason", numerics.scheme_reason);
    number("method_asked", numerics.is_method_asked);
    number("scheme_asked", numerics.is_scheme_asked);
    number("splits_reaction", numerics.splits_reaction);
    number("substeps", numerics.substeps);
}

void write_numerics(hid_t file, const Numerics& numerics) {
    constexpr std::size_t longest_reason = 2000;  // it may quote a formula
    const auto text = [&](const char* name, const std::string& value) {
        hdf5::write_attribute(file, name, value.substr(0, longest_reason));
    };
    each_of_numerics(
        numerics, text,
        [&](const char* name, auto value, const auto& names) { text(name, names[static_cast<std::size_t>(value)]); },
        [&](const char* name, auto value) { hdf5::write_attribute(file, name, static_cast<std::int64_t>(value)); });
}

void write_header(hid_t file, const CheckpointHeader& header) {
    const auto write = [&](const char* name, const auto& value) { hdf5::write_attribute(file, name, value); };
    write("format_version", checkpoint_format_version);
    each_plain_attribute(header, write);
    if (!header.provenance.layout.empty()) write("layout", header.provenance.layout);
    write("final", std::int64_t{header.is_final ? 1 : 0});
    write("pinned", std::int64_t{header.is_pinned ? 1 : 0});
    write("after_events", std::int64_t{header.has_had_events ? 1 : 0});
    std::string walled;
    for (std::size_t axis = 0; axis < 3; ++axis) walled.append(header.grid.has_walls(axis) ? 1 : 0, axis_name(axis));
    write("walled_axes", walled);
    write("size", std::span(header.grid.size).first(header.grid.dimensions));
    write("origin", std::span(header.grid.origin).first(header.grid.dimensions));
    write("species", fmt::format("{}", fmt::join(header.species, " ")));

    const hdf5::Handle type = hdf5::text_type(header.configuration);
    hdf5::Handle text = hdf5::create_dataset(file, "configuration", type, 1, {1, 1, 1}, {1, 1, 1});
    hdf5::write_box(text, {}, type, header.configuration.c_str());
    hdf5::write_attribute(text, "checksum", hash_text(header.configuration));
    text.close();

    write("sound_copy", std::int64_t{header.has_sound_copy ? 1 : 0});
    write_parts(file, header);
    if (header.numerics) write_numerics(file, *header.numerics);
}

template <class Value>
Value attribute(hid_t object, const char* name) {
    Value value{};
    hdf5::read_attribute(object, name, value);
    return value;
}

hdf5::Handle open_dataset(hid_t file, const std::string& name) {
    return hdf5::Handle(H5Dopen2(file, name.c_str(), H5P_DEFAULT));
}

std::string species_path(const std::string& name, FieldSet set = FieldSet::present) {
    return (set == FieldSet::present ? "species/" : "sound/") + name;
}

std::vector<FieldSet> field_sets(const CheckpointHeader& header) {
    return header.has_sound_copy ? std::vector{FieldSet::present, FieldSet::sound} : std::vector{FieldSet::present};
}

std::vector<double> read_numbers(hid_t file, const std::string& name) {
    constexpr std::size_t most_numbers = 1 << 20;
    const hdf5::Handle part = open_dataset(file, "state/" + name);
    const std::vector<std::size_t> shape = hdf5::shape_of(part);
    if (shape.size() != 1 || shape[0] > most_numbers)
        throw hdf5::Error(fmt::format("the state '{}' has the wrong shape", name), 0);
    std::vector<double> numbers(shape[0]);
    hdf5::read_box(part, {{}, {shape[0], 1, 1}}, H5T_NATIVE_DOUBLE, numbers.data());
    if (attribute<std::uint64_t>(part, "checksum") != numbers_sum(numbers))
        throw hdf5::Error(fmt::format("the state '{}' does not match its checksum", name), 0);
    return numbers;
}

// A name without a count has a dataset of its own, as in version 2.
void read_parts(hid_t file, CheckpointHeader& header) {
    header.has_sound_copy = attribute<std::int64_t>(file, "sound_copy") != 0;
    std::istringstream names(attribute<std::string>(file, "parts"));
    std::vector<double> numbers;
    std::size_t taken = 0;
    for (std::string name; names >> name;) {
        const std::size_t colon = name.find(':');
        if (colon == std::string::npos) {
            header.parts[name] = read_numbers(file, name);
            continue;
        }
        std::size_t count = 0;
        const bool is_count = parse_whole(std::string_view(name).substr(colon + 1), count);
        if (count > 0 && numbers.empty()) numbers = read_numbers(file, "numbers");
        if (!is_count || count > numbers.size() - taken)
            throw hdf5::Error(fmt::format("the state has no room for '{}'", name), 0);
        const auto own = std::span(numbers).subspan(std::exchange(taken, taken + count), count);
        header.parts[name.substr(0, colon)].assign(own.begin(), own.end());
    }
}

Numerics read_numerics(hid_t file) {
    Numerics numerics;
    each_of_numerics(
        numerics, [&](const char* name, std::string& value) { hdf5::read_attribute(file, name, value); },
        [&]<class Choice>(const char* name, Choice& value, const std::vector<std::string>& names) {
            const auto found = std::ranges::find(names, attribute<std::string>(file, name));
            if (found == names.end()) throw hdf5::Error(fmt::format("its {} is unknown", name), 0);
            value = static_cast<Choice>(found - names.begin());
        },
        [&]<class Number>(const char* name, Number& value) {
            value = static_cast<Number>(attribute<std::int64_t>(file, name));
        });
    return numerics;
}

CheckpointHeader read_header(hid_t file) {
    CheckpointHeader header;
    header.format_version = attribute<std::int64_t>(file, "format_version");
    if (header.format_version >= 2) read_parts(file, header);
    if (hdf5::check(H5Aexists(file, "method")) > 0) header.numerics = read_numerics(file);
    each_plain_attribute(header, [&](const char* name, auto& value) { hdf5::read_attribute(file, name, value); });
    if (hdf5::check(H5Aexists(file, "layout")) > 0) hdf5::read_attribute(file, "layout", header.provenance.layout);
    header.is_final = attribute<std::int64_t>(file, "final") != 0;
    header.is_pinned = attribute<std::int64_t>(file, "pinned") != 0;
    header.has_had_events = attribute<std::int64_t>(file, "after_events") != 0;
    const auto walled = attribute<std::string>(file, "walled_axes");
    for (std::size_t axis = 0; axis < 3; ++axis)
        header.grid.topology.at(axis) =
            walled.find(axis_name(axis)) != std::string::npos ? Topology::bounded : Topology::periodic;
    header.configuration = hdf5::read_text_dataset(file, "configuration");
    if (attribute<std::uint64_t>(open_dataset(file, "configuration"), "checksum") != hash_text(header.configuration)) {
        throw hdf5::Error("the configuration does not match its checksum", 0);
    }
    std::istringstream names(attribute<std::string>(file, "species"));
    for (std::string name; names >> name;) header.species.push_back(name);
    if (header.species.empty()) throw hdf5::Error("it lists no species", 0);

    const hdf5::Handle first = open_dataset(file, species_path(header.species[0]));
    const std::vector<std::size_t> shape = hdf5::shape_of(first);
    for (const std::string& name : header.species) {
        if (shape.empty() || shape.size() > 3 || std::count(shape.begin(), shape.end(), 0) > 0 ||
            hdf5::shape_of(open_dataset(file, species_path(name))) != shape) {
            throw hdf5::Error(fmt::format("species {} has the wrong shape", name), 0);
        }
    }
    header.precision = H5Tget_size(hdf5::Handle(H5Dget_type(first))) == 4 ? Precision::float32 : Precision::float64;
    header.grid.dimensions = shape.size();
    std::copy(shape.begin(), shape.end(), header.grid.points.begin());
    hdf5::read_attribute(file, "size", std::span(header.grid.size).first(shape.size()));
    hdf5::read_attribute(file, "origin", std::span(header.grid.origin).first(shape.size()));
    return header;
}

template <class Work>
auto reading(const Path& path, const Work& work) {
    const auto lock = hdf5::lock_library();
    try {
        return work();
    } catch (const hdf5::Error& error) {
        throw DamagedCheckpoint(fmt::format("{} is damaged, or no Dapple checkpoint: {}", path.string(), error.what()));
    }
}

}  // namespace

struct CheckpointWriter::State {
    State(const Path& target, const CheckpointHeader& header, std::size_t box_points)
        : path(target),
          grid(header.grid),
          precision(header.precision),
          chunk(tile_extent(grid.points, std::min(box_points, hdf5::chunk_points))),
          pending(target),
          file(hdf5::create_file(pending.path())),
          species_count(header.species.size()),
          sums(field_sets(header).size() * species_count) {
        write_header(file, header);
        for (std::size_t i = 0; i < sums.size(); ++i) {
            const std::string name =
                species_path(header.species[i % species_count], static_cast<FieldSet>(i / species_count));
            datasets.push_back(
                hdf5::create_dataset(file, name, hdf5::real_type(precision), grid.dimensions, grid.points, chunk));
        }
    }

    Path path;
    Grid grid;
    Precision precision;
    Index3 chunk;
    PendingFile pending;
    hdf5::Handle file;
    std::vector<hdf5::Handle> datasets;
    std::size_t species_count;
    std::vector<std::uint64_t> sums;
    std::size_t unsynced_bytes = 0;
    std::future<void> syncing;
};

CheckpointWriter::CheckpointWriter(const Path& path, const CheckpointHeader& header, std::size_t box_points)
    : state_(hdf5::writing(path, [&] { return std::make_unique<State>(path, header, box_points); })) {}

CheckpointWriter::~CheckpointWriter() = default;

void CheckpointWriter::write(const Box& box, std::span<const std::byte> values, FieldSet set) {
    constexpr std::size_t large_bytes = std::size_t{8} << 20;
    State& state = *state_;
    const std::size_t bytes = volume(box.extent) * real_bytes(state.precision);
    for (std::size_t species = 0; species < state.species_count; ++species) {
        const std::span<const std::byte> own = values.subspan(species * bytes, bytes);
        const std::size_t s = static_cast<std::size_t>(set) * state.species_count + species;
        auto sum = std::async(bytes > large_bytes ? std::launch::async : std::launch::deferred, content_sum,
                              flat_index(box.first, state.grid.points), state.precision, own);
        hdf5::writing(state.path, [&] { hdf5::write_chunks(state.datasets[s], state.chunk, box, own); });
        state.sums[s] += sum.get();
        // The disk starts on what is there, so that little is left for the last sync.
        if ((state.unsynced_bytes += bytes) < large_bytes) continue;
        if (state.syncing.valid()) {
            if (state.syncing.wait_for(std::chrono::seconds(0)) != std::future_status::ready) continue;
            state.syncing.get();
        }
        state.unsynced_bytes = 0;
        state.syncing = std::async(std::launch::async, [&state] { File(state.pending.path(), O_WRONLY).sync(); });
    }
}

void CheckpointWriter::publish() {
    State& state = *state_;
    if (state.syncing.valid()) state.syncing.get();
    hdf5::writing(state.path, [&] {
        for (std::size_t s = 0; s < state.datasets.size(); ++s) {
            hdf5::write_attribute(state.datasets[s], "checksum", state.sums[s]);
            state.datasets[s].close();
        }
        state.file.close();
    });
    state.pending.publish();
    sync_directory(state.path.parent_path());
}

struct CheckpointReader::State {
    explicit State(const Path& source) : path(source), file(hdf5::open_file(source)) {
        if (const auto version = attribute<std::int64_t>(file, "format_version"); version > checkpoint_format_version) {
            throw InputError(fmt::format("{} has format version {}, and this Dapple reads up to {}; use a newer Dapple",
                                         path.string(), version, checkpoint_format_version));
        }
        header = read_header(file);
    }

    Path path;
    hdf5::Handle file;
    CheckpointHeader header;
};

CheckpointReader::CheckpointReader(const Path& path) {
    read_start(path, 1);  // a file that cannot be read is not a damaged one
    state_ = reading(path, [&] { return std::make_unique<State>(path); });
}

CheckpointReader::~CheckpointReader() = default;

const CheckpointHeader& CheckpointReader::header() const { return state_->header; }

std::uint64_t CheckpointReader::verify() const {
    const CheckpointHeader& header = state_->header;
    std::vector<std::byte> values(volume(tile_extent(header.grid.points, verified_points)) *
                                  real_bytes(header.precision));
    std::uint64_t fingerprint = std::bit_cast<std::uint64_t>(header.time);
    for (const FieldSet set : field_sets(header)) {
        for (const std::string& name : header.species) {
            std::uint64_t sum = 0;
            for (const Box& box : tile(header.grid.points, verified_points)) {
                read(name, box, header.precision, values, set);
                sum += content_sum(flat_index(box.first, header.grid.points), header.precision,
                                   std::span(values).first(volume(box.extent) * real_bytes(header.precision)));
            }
            reading(state_->path, [&] {
                if (sum == attribute<std::uint64_t>(open_dataset(state_->file, species_path(name, set)), "checksum"))
                    return;
                throw hdf5::Error(fmt::format("species {} does not match its checksum", name), 0);
            });
            if (set == FieldSet::present) fingerprint = hash_combine(fingerprint, sum);
        }
    }
    return fingerprint;
}

void CheckpointReader::read(const std::string& species, const Box& box, Precision precision,
                            std::span<std::byte> values, FieldSet set) const {
    reading(state_->path, [&] {
        hdf5::read_box(open_dataset(state_->file, species_path(species, set)), box, hdf5::real_type(precision),
                       values.data());
    });
}

}  // namespace dapple

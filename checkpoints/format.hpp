#pragma once

#include <memory>
#include <span>

#include <map>
#include "solver/model/clock.hpp"
#include "solver/model/grid.hpp"
#include "solver/model/numerics.hpp"
#include "solver/model/precision.hpp"
#include "solver/support/files.hpp"

// The checkpoint file; docs/formats.md describes it.
namespace dapple {

inline constexpr std::int64_t checkpoint_format_version = 3;

/// The file is not a whole and unchanged checkpoint.
struct DamagedCheckpoint : InputError {
    using InputError::InputError;
};

struct Provenance {
    std::string version;
    std::string device;
    std::string driver;
    std::string layout{};  ///< Empty where the bits do not depend on it.

    bool operator==(const Provenance&) const = default;
};

/// The checkpoint of another run that this run started from. The path is empty if there was none.
struct Ancestor {
    std::string path;
    std::uint64_t fingerprint = 0;
};

struct CheckpointHeader {
    Step step = 0;
    double time = 0;
    double start_time = 0;
    Grid grid;
    Precision precision = Precision::float64;
    std::vector<std::string> species;
    std::string configuration;
    Step default_interval = 1;    ///< Steps between outputs where the configuration names none.
    bool is_final = false;        ///< The run ended here, and all its output is written.
    bool is_pinned = false;       ///< Never to be pruned.
    bool has_had_events = false;  ///< The fields are those after the events of this very step.
    Provenance provenance;
    Ancestor ancestor;
    std::optional<Numerics> numerics{};  ///< From version 3 on. The configuration has the halo's width.
    /// The state of the solver besides the fields, by name. Version 1 has none.
    std::map<std::string, std::vector<double>> parts{};
    bool has_sound_copy = false;
    std::int64_t format_version = checkpoint_format_version;
};

/// A checkpoint holds the species at its own time, and may hold them at an earlier one that the run needs to go on.
enum class FieldSet { present, sound };

/// Streams a checkpoint to a temporary file. Throws FileError.
class CheckpointWriter {
public:
    /// The boxes will be those of tile() with `box_points`.
    CheckpointWriter(const Path& path, const CheckpointHeader& header, std::size_t box_points);
    ~CheckpointWriter();

    /// `values` holds the box of every species in turn. Each point is written once.
    void write(const Box& box, std::span<const std::byte> values, FieldSet set = FieldSet::present);
    void publish();

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// Throws DamagedCheckpoint, FileError if the file cannot be read, and InputError if its format is newer.
class CheckpointReader {
public:
    explicit CheckpointReader(const Path& path);
    ~CheckpointReader();

    [[nodiscard]] const CheckpointHeader& header() const;

    /// Reads every value and checks every checksum. Returns a fingerprint of the fields and the time.
    std::uint64_t verify() const;  // NOLINT(modernize-use-nodiscard)

    void read(const std::string& species, const Box& box, Precision precision, std::span<std::byte> values,
              FieldSet set = FieldSet::present) const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace dapple

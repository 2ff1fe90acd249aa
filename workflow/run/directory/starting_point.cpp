#include "workflow/run/directory/starting_point.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "solver/disturbance.hpp"
#include "solver/model/equations/signs.hpp"
#include "solver/model/identity.hpp"
#include "solver/space/discretisation.hpp"
#include "solver/support/bounds.hpp"
#include "workflow/config/yaml_reader.hpp"
#include "workflow/run/directory/migration.hpp"

namespace dapple {
namespace {

void check_same_problem(const Configuration& configuration, const Configuration& stored, const RunDirectory& directory,
                        const EarlierRun& earlier) {
    const std::vector<std::string> keys = differing_keys(stored.problem, configuration.problem);
    if (!keys.empty()) {
        throw ChangedProblem(fmt::format(
            "{} holds a run of another problem: {} changed. {}o start again, add --fresh", directory.shown().string(),
            fmt::join(keys, ", "),
            earlier.checkpoint ? fmt::format("To go on from its fields, add --from {} --output NEW_DIRECTORY; t",
                                             as_argument(earlier.checkpoint->path))
                               : "It has no checkpoint for --from; t"));
    }
}

void check_same_meanings(const StartingPoint& start, const RunDirectory& directory) {
    const std::vector<std::string> keys = start.ledger.conflicts(start.configuration);
    if (keys.empty() || !start.own) return;
    throw InputError(
        fmt::format("{} holds output in which {} meant something else, so the change was not applied: a formula, or a "
                    "parameter, definition or input that it uses, changed. "
                    "Give the new one another name, or start again with --fresh",
                    directory.shown().string(), fmt::join(keys, ", ")));
}

std::vector<std::string> changed_outputs(const Configuration& stored, const Configuration& configuration) {
    std::vector<std::string> keys;
    for (const auto& entry : configuration.meanings) {
        if (!stored.meanings.contains(entry.first) && !entry.first.starts_with("inputs.")) keys.push_back(entry.first);
    }
    if (configuration.frames != stored.frames && !configuration.frames.is_empty())
        keys.emplace_back("the times of frames");
    if (configuration.rows != stored.rows && !configuration.rows.is_empty() && !stored.rows.is_empty())
        keys.emplace_back("the times of rows");
    if (configuration.picture_ranges != stored.picture_ranges) keys.emplace_back("output.ranges");
    if (configuration.has_pictures && !stored.has_pictures) keys.emplace_back("output.pictures");
    if (!std::ranges::includes(stored.checkpoints.schedule.steps, configuration.checkpoints.schedule.steps))
        keys.emplace_back("checkpoint.at");
    return keys;
}

void check_signs(const Problem& problem, const CheckpointReader& reader, const Path& path) {
    for (const Species& species : problem.species) {
        if (!species.is_nonnegative) continue;
        Bounds bounds;
        for (const Box& box : tile(reader.header().grid.points, HostBudget{}.box_points)) {
            std::vector<double> values(volume(box.extent));
            reader.read(species.name, box, Precision::float64, std::as_writable_bytes(std::span(values)));
            bounds.include(values);
        }
        if (!falls_below_zero(bounds) || !is_undefined_at(problem, problem.graph[species.value].index, bounds.low))
            continue;
        throw InputError(
            fmt::format("cannot start from {0}: its {1} falls to {2:.3g}, and must be non-negative for a root or a "
                        "logarithm in a rate",
                        path.string(), species.name, bounds.low));
    }
}

std::string absolute_name(const Path& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path)).string();
}

Path checkpoint_folder(const Path& from) {
    return std::filesystem::is_directory(from) ? Path(absolute_name(from / "checkpoints"))
                                               : Path(absolute_name(from)).parent_path();
}

Path find_checkpoint(const Path& from, Listener& listener) {
    if (std::filesystem::is_regular_file(from)) return from;
    if (!std::filesystem::is_directory(from))
        throw InputError("--from: there is no file or directory " + from.string());
    const std::optional<EarlierRun> run = inspect_run(from, listener);
    if (run && run->checkpoint) return run->checkpoint->path;
    throw InputError(fmt::format(
        "--from: {} {}", from.string(),
        is_sweep_directory(from) ? "holds a sweep; name one of its members" : "is no run directory with a checkpoint"));
}

/// The same command may be repeated after the other run has gone on, or pruned its checkpoint.
void check_same_ancestor(const Ancestor& ancestor, const Path& from, const RunDirectory& directory) {
    const auto is_same = [&] {
        if (std::filesystem::is_directory(from)) {
            if (Path(ancestor.path).parent_path() != checkpoint_folder(from))
                return CheckpointReader(find_checkpoint(from, directory.listener())).verify() == ancestor.fingerprint;
            return !std::filesystem::exists(ancestor.path) ||
                   CheckpointReader(ancestor.path).verify() == ancestor.fingerprint;
        }
        if (Path(ancestor.path).parent_path().parent_path() == Path(absolute_name(from / "checkpoints")).parent_path())
            return true;
        if (std::filesystem::exists(from)) return CheckpointReader(from).verify() == ancestor.fingerprint;
        if (Path(ancestor.path).filename() != from.filename()) return false;
        if (ancestor.path != absolute_name(from))
            directory.listener().warn(
                fmt::format("there is no {}; this run started from {}", from.string(), ancestor.path));
        return true;
    };
    if (!ancestor.path.empty() && is_same()) return;
    throw InputError(fmt::format("{} holds a run that did not start from {}; choose another directory with --output",
                                 directory.shown().string(), from.string()));
}

void check_can_borrow(const Problem& problem, const StoredCheckpoint& source) {
    const auto refuse = [&](const std::string& cause) {
        throw InputError(fmt::format("cannot start from {}: {}", source.path.string(), cause));
    };
    // A list of vertices does not say which box it came from.
    const bool is_list =
        problem.has_locations() && problem.box().dimensions > source.header.grid.dimensions &&
        source.header.grid.dimensions == 1 &&
        std::ranges::all_of(problem.own_species(), [](const Species& own) { return own.location.is_surface; });
    const Grid &ours = problem.box(), &theirs = is_list ? ours : source.header.grid;
    const auto axes = [&](const auto& values) { return fmt::to_string(fmt::join(theirs.on_axes(values), ", ")); };
    if (ours.dimensions != theirs.dimensions) refuse(fmt::format("its domain.points are {}D", theirs.dimensions));
    if (ours.size != theirs.size) refuse(fmt::format("its domain.size is [{}]", axes(theirs.size)));
    if (ours.origin != theirs.origin) refuse(fmt::format("its domain.origin is [{}]", axes(theirs.origin)));
    if (ours.topology != theirs.topology) refuse("its domain.boundary differs, and so do the places of its points");
    const std::vector<std::string>& stored = source.header.species;
    for (const Species& species : problem.own_species()) {
        if (std::find(stored.begin(), stored.end(), species.name) != stored.end()) continue;
        refuse(fmt::format("it has no species {}, only {}", species.name, fmt::join(stored, ", ")));
    }
}

HostField<double> read_resampled(const CheckpointReader& reader, const Problem& problem, const Species& species) {
    HostField<double> field(reader.header().grid.points);
    for (const Box& box : field.boxes()) {
        std::vector<double> values(volume(box.extent));
        reader.read(species.name, box, Precision::float64, std::as_writable_bytes(std::span(values)));
        field.write(box, values);
    }
    return discretisation_of(problem).resample(std::move(field), problem, species);
}

}  // namespace

StartingPoint find_starting_point(Value document, ReadingContext context, const RunDirectory& directory,
                                  const std::optional<EarlierRun>& earlier, const std::optional<Path>& from,
                                  bool resets_time) {
    StartingPoint start;
    if (from && checkpoint_folder(*from) == directory.checkpoints()) {
        throw InputError("--from starts a new run, which needs a directory of its own; name one with --output");
    }
    if (earlier && earlier->checkpoint) {
        start.own = earlier->checkpoint;
        start.ancestor = start.own->header.ancestor;
        context.default_interval = start.own->header.default_interval;
        if (!start.ancestor.path.empty()) context.start_time = start.own->header.start_time;
    }
    if (from && earlier) {
        check_same_ancestor(start.ancestor, *from, directory);
    } else if (from) {
        const Path source = find_checkpoint(*from, directory.listener());
        const CheckpointReader reader(source);
        start.borrowed = {source, reader.header()};
        start.ancestor = {absolute_name(source), reader.verify()};
        if (!resets_time) context.start_time = reader.header().time;
    }
    std::optional<Configuration> stored;
    if (earlier) {
        const Value written = parse_yaml(earlier->configuration, earlier->configuration_source);
        context.earlier = earlier->numerics;
        stored = read_configuration(written, {.earlier = context.earlier});
        context.inputs.verbatim = verbatim_inputs(written);
    }
    // The default interval is one of steps or of time, so it does not serve a clock of the other kind.
    if (stored && stored->problem.clock.is_automatic != (document.section("time").find("dt") == nullptr))
        context.default_interval.reset();
    start.configuration = read_configuration(std::move(document), context);
    if (earlier && stored) {
        check_same_problem(start.configuration, *stored, directory, *earlier);
        start.ledger = OutputLedger(directory.path(), *stored, start.own ? start.step() : -1);
        check_same_meanings(start, directory);
        start.changed_outputs = changed_outputs(*stored, start.configuration);
    }
    if (start.borrowed) {
        check_can_borrow(start.configuration.problem, *start.borrowed);
        check_signs(start.configuration.problem, CheckpointReader(start.borrowed->path), start.borrowed->path);
    }
    if (const double time = start.configuration.problem.clock.start;
        start.borrowed && !resets_time && time != start.borrowed->header.time) {
        directory.listener().warn(
            fmt::format("time.start sets the clock to {:.12g}, though the checkpoint is at t = {:.12g}", time,
                        start.borrowed->header.time));
    }
    if (start.configuration.end < start.step()) {
        throw InputError(
            fmt::format("the end, t = {:.12g}, is before the checkpoint at t = {:.12g} in {}; raise time.end, "
                        "or start again with --fresh",
                        start.configuration.problem.clock.time(start.configuration.end), start.own->header.time,
                        directory.shown().string()));
    }
    return start;
}

void warn_of_unapplied_outputs(const StartingPoint& start, Listener& listener) {
    if (start.changed_outputs.empty() || !start.own) return;
    listener.warn(
        fmt::format("the run has finished, so its new outputs were not applied: {}. To get them for the whole run, add "
                    "--fresh; for later times, raise time.end; "
                    "for the last state, add --from {} --output NEW_DIRECTORY --set time.steps=0",
                    fmt::join(start.changed_outputs, ", "), as_argument(start.own->path)));
}

void load_state(Simulation& simulation, const StartingPoint& start, std::span<std::byte> buffer) {
    if (!start.own && !start.borrowed) return simulation.start();
    if (start.own) simulation.take_numerics_of(start.own->header.parts);
    const Problem& problem = simulation.problem();
    const StoredCheckpoint& source = start.own ? *start.own : *start.borrowed;
    const CheckpointReader reader(source.path);
    const CheckpointHeader& header = source.header;
    const auto load = [&](FieldSet set) {
        // A new run starts its histories anew.
        for (std::size_t species = 0; species < (start.own ? problem.species.size() : problem.own_species().size());
             ++species) {
            if (header.grid.points != problem.grid.points) {
                simulation.write_whole(species, read_resampled(reader, problem, problem.species[species]));
                continue;
            }
            for (const Box& box : tile(problem.grid.points, simulation.plan().observation.staging_points)) {
                reader.read(problem.species[species].name, box, problem.precision, buffer, set);
                simulation.write(species, box, buffer);
            }
        }
    };
    std::optional<Disturbance> disturbance;
    if (start.borrowed && start.disturbance) disturbance.emplace(simulation, *start.disturbance);
    load(FieldSet::present);
    if (disturbance) disturbance->apply();
    if (start.own && IntegratorState::is_in(header.parts)) {
        if (header.has_sound_copy) simulation.with_sound_copy([&] { load(FieldSet::sound); });
        return simulation.resume(header.step, header.time, header.parts);
    }
    // An event at the time of the other run's checkpoint is in its fields already.
    const bool is_after_events = start.own || (header.has_had_events && header.time == problem.clock.start);
    simulation.start_from_fields(start.step(), !is_after_events, start.own ? Occasion::routine : Occasion::given);
}

Step stored_step_count(const StartingPoint& start) {
    const Problem& problem = start.configuration.problem;
    if (!problem.clock.is_automatic || !start.own) return start.step();
    const IntegratorState state = IntegratorState::from_stored(problem, start.own->header.parts).first;
    return state.position.steps_taken + state.branch_steps;
}

}  // namespace dapple

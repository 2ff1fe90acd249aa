#include "app/run/recorder.hpp"

#include <fmt/format.h>

#include "app/config/input_section.hpp"
#include "app/config/yaml_reader.hpp"
#include "app/console.hpp"
#include "app/report/report.hpp"

namespace dapple {
namespace {

/// Keeps the warning about resolution, for the report and for later invocations.
constexpr std::string_view warning_file = "warning.txt";

/// Tells the checkpoints that were written under a higher `keep`, which a lower one leaves alone.
std::function<bool(const CheckpointHeader&)> kept_longer(const Configuration& configuration) {
    return [&configuration, known = std::map<std::string, bool>{{configuration.resolved, false}}](
               const CheckpointHeader& header) mutable {
        if (!known.contains(header.configuration)) {
            const std::size_t keep =
                read_configuration(parse_yaml(header.configuration, "a checkpoint"), {}).checkpoints.keep;
            known[header.configuration] = keep > configuration.checkpoints.keep;
        }
        return known[header.configuration];
    };
}

/// The kernels watch for this themselves, so here it means that the driver has miscompiled them.
void check_finite(const Problem& problem, const std::vector<NodeId>& fields, std::size_t points, Writer::Slab values) {
    for (std::size_t field = 0; field < fields.size(); ++field) {
        const Node& node = problem.graph[fields[field]];
        if (node.op != Op::species) continue;
        double probe = 0;
        for (std::size_t i = 0; i < points; ++i) probe += 0 * load_real(values, problem.precision, field * points + i);
        if (probe == 0) continue;
        throw DeviceError(
            fmt::format("the device returned values of {} that are not finite, and its kernels did not notice; the "
                        "driver is at fault, and nothing of this step was stored",
                        problem.species[node.index].name));
    }
}

}  // namespace

std::string resolution_warning(const Path& run_directory) {
    constexpr std::size_t longest = 4096;
    const Path path = run_directory / warning_file;
    const std::string text = std::filesystem::exists(path) ? read_start(path, longest) : "";
    return text.substr(0, text.find('\n'));
}

Recorder::Recorder(Engine& engine, const Plan& plan, const StartingPoint& start, const RunDirectory& directory,
                   const Provenance& provenance, std::vector<Writer::Slab> slabs)
    : engine_(engine),
      configuration_(start.configuration),
      directory_(directory.path()),
      species_(configuration_.problem.formulas(&Species::value)),
      output_fields_(roots_of(configuration_.problem.output_fields)),
      checkpoint_boxes_(tile(configuration_.problem.grid.points, plan.observation.slab_points)),
      store_(directory.checkpoints()),
      writer_(std::move(slabs)) {
    const Problem& problem = configuration_.problem;
    header_ = {.start_time = problem.clock.start,
               .grid = problem.grid,
               .precision = problem.precision,
               .species = problem.species_names(),
               .configuration = configuration_.resolved,
               .default_interval = configuration_.default_interval,
               .provenance = provenance,
               .ancestor = start.ancestor};
    if (start.own) last_checkpoint_ = start.step();
    store_.open_at(start.step(), configuration_.checkpoints.schedule.steps, kept_longer(configuration_));
    if (start.borrowed) {
        // First of all, so that the directory never passes for a run that starts from its formulas.
        record_checkpoint(false);
        writer_.drain();
    }
    directory.write_configuration(configuration_.resolved, start.ancestor);
    for (const Input& input : problem.inputs)
        directory.store(input, problem.grid.dimensions, start.ledger.knows("inputs." + input.name));
    const Step kept = start.own ? start.step() : -1;
    const FrameLayout layout{problem.grid, problem.precision, names_of(problem.output_fields)};
    drop_pictures_after(directory_, kept);
    frames_.emplace(directory_, layout, problem.clock, kept, plan.observation.slab_points);
    if (configuration_.has_pictures && configuration_.frames.is_due(0))
        pictures_.emplace(directory_, layout, problem.clock);
    if (!start.own) std::filesystem::remove(directory_ / warning_file);
    if (!std::filesystem::exists(directory_ / warning_file))
        watch_.emplace(engine, configuration_, plan.observation.slab_points);
    rows_.emplace(directory.path() / "diagnostics.csv", names_of(problem.diagnostics), kept);
    std::vector<std::string> columns = names_of(problem.spectra);
    if (!columns.empty()) columns.insert(columns.begin(), "wavenumber");
    spectra_.emplace(directory.path() / "spectrum.csv", columns, kept);
    start.ledger.write(directory_, configuration_, kept);
    sync_directory(directory.path());
    // A resume after a kill must find the new end and outputs, not those of the run that this one extends.
    if (start.own && start.own->header.configuration != configuration_.resolved) record_checkpoint(false);
}

void Recorder::record_spectra() {
    writer_.drain();  // a spectrum is too large to queue many of
    writer_.submit([this, step = engine_.step(), spectra = engine_.spectra()] {
        for (std::size_t shell = 0; shell < spectra[0].size(); ++shell) {
            std::vector<double> row{spectra[0][shell].wavenumber};
            for (const auto& spectrum : spectra) row.push_back(spectrum[shell].power);
            spectra_->append(step, configuration_.problem.clock.time(step), row);
        }
    });
}

bool Recorder::stream(const std::vector<NodeId>& fields, const std::vector<Box>& boxes,
                      const std::function<void(std::size_t, Writer::Slab)>& write,
                      const std::function<bool()>& should_abandon) {
    for (std::size_t number = 0; number < boxes.size(); ++number) {
        if (boxes.size() > 1 && should_abandon()) return false;
        const Writer::Slab slab = writer_.take_slab();
        engine_.read(fields, boxes[number], slab);
        writer_.submit(
            [this, &fields, points = volume(boxes[number].extent), write, number, slab] {
                check_finite(configuration_.problem, fields, points, slab);
                write(number, slab);
            },
            slab);
    }
    return true;
}

bool Recorder::record_outputs(StopControl& stop) {
    const Step step = engine_.step();
    const Problem& problem = configuration_.problem;
    if (configuration_.rows.is_due(step) && !problem.spectra.empty() && step > spectra_->last_found()) record_spectra();
    if (configuration_.rows.is_due(step) && !problem.diagnostics.empty() && step > rows_->last_found()) {
        const std::span<const double> computed = engine_.diagnostics();
        writer_.submit([this, step, values = std::vector(computed.begin(), computed.end())] {
            rows_->append(step, configuration_.problem.clock.time(step), values);
        });
    }
    if (!configuration_.frames.is_due(step) || step <= frames_->last_found()) return true;
    const auto write = [this, step](std::size_t number, Writer::Slab values) {
        // The picture comes first, since a restart passes over a step whose frame is there.
        if (pictures_) pictures_->add_piece(step, frames_->pieces()[number], values);
        frames_->write_piece(step, number, values);
    };
    return stream(output_fields_, frames_->pieces(), write, [&stop] { return stop.is_urgent(); });
}

void Recorder::check_resolution(bool is_stopping) {
    const std::optional<std::string> warning = watch_ ? watch_->look(is_stopping) : std::nullopt;
    if (!warning) return;
    watch_.reset();
    warn(*warning);
    writer_.submit([this, text = *warning + "\n"] { write_whole(directory_ / warning_file, text); });
}

bool Recorder::record_report(const std::string& status, const std::function<bool()>& should_abandon) {
    writer_.drain();
    const std::string warning = resolution_warning(directory_);
    return write_report({directory_, configuration_, header_.provenance, header_.ancestor, engine_.step(), status,
                         warning.empty() ? "" : "Warning: " + warning},
                        should_abandon);
}

void Recorder::record_checkpoint(bool is_final) {
    const Step step = engine_.step();
    const auto write = [this, step, is_final](std::size_t number, Writer::Slab values) {
        const CheckpointSettings& settings = configuration_.checkpoints;
        if (number == 0) {
            header_.step = step;
            header_.time = configuration_.problem.clock.time(step);
            header_.is_final = is_final;
            header_.has_had_events = configuration_.problem.next_event_after(step - 1) == step;
            header_.is_pinned = store_.is_pinned(step);
            checkpoint_.emplace(store_.path_of(step), header_);
        }
        checkpoint_->write(checkpoint_boxes_[number], values);
        if (number + 1 < checkpoint_boxes_.size()) return;
        if (frames_) frames_->sync();
        if (pictures_) pictures_->sync();
        if (rows_) rows_->sync();
        if (spectra_) spectra_->sync();
        checkpoint_->publish();
        checkpoint_.reset();
        store_.prune_after(step, settings.keep);
    };
    stream(species_, checkpoint_boxes_, write, [] { return false; });
    last_checkpoint_ = step;
}

std::optional<Path> Recorder::last_checkpoint() const {
    return last_checkpoint_ ? std::optional(store_.path_of(*last_checkpoint_)) : std::nullopt;
}

}  // namespace dapple

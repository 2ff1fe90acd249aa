#include "workflow/run/recorder.hpp"

#include <fmt/format.h>

#include "workflow/config/input_section.hpp"
#include "workflow/config/yaml_reader.hpp"
#include "workflow/report/report.hpp"
#include "workflow/run/directory/later_output.hpp"

namespace dapple {
namespace {

/// Keeps the warning about resolution, for the report and for later invocations.
constexpr std::string_view warning_file = "warning.txt";

/// Tells the checkpoints that were written under a higher `keep`, which a lower one leaves alone.
std::function<bool(const CheckpointHeader&)> kept_longer(const Configuration& configuration) {
    return [&configuration, known = std::map<std::string, bool>{{configuration.resolved, false}}](
               const CheckpointHeader& header) mutable {
        if (!known.contains(header.configuration)) {
            const std::size_t keep = read_configuration(parse_yaml(header.configuration, "a checkpoint"),
                                                        {.earlier = EarlierNumerics{.keeps_method = true}})
                                         .checkpoints.keep;
            known[header.configuration] = keep > configuration.checkpoints.keep;
        }
        return known[header.configuration];
    };
}

/// The kernels watch for this themselves, so here it means that the driver has miscompiled them.
void check_finite(const Problem& problem, const std::vector<std::optional<std::size_t>>& species, std::size_t points,
                  Writer::Buffer values) {
    for (std::size_t field = 0; field < species.size(); ++field) {
        if (!species[field]) continue;
        double probe = 0;
        for (std::size_t i = 0; i < points; ++i) probe += 0 * load_real(values, problem.precision, field * points + i);
        if (probe == 0) continue;
        throw DeviceError(
            fmt::format("the device returned values of {} that are not finite, and its kernels did not notice; the "
                        "driver is at fault, and nothing of this step was stored",
                        problem.species[species[field].value()].name));
    }
}

}  // namespace

std::string resolution_warning(const Path& run_directory) {
    constexpr std::size_t longest = 4096;
    const Path path = run_directory / warning_file;
    const std::string text = std::filesystem::exists(path) ? read_start(path, longest) : "";
    return text.substr(0, text.find('\n'));
}

Recorder::Recorder(Simulation& simulation, const StartingPoint& start, const RunDirectory& directory,
                   const Provenance& provenance, std::vector<Writer::Buffer> buffers)
    : simulation_(simulation),
      listener_(directory.listener()),
      configuration_(start.configuration),
      run_directory_(directory),
      directory_(directory.path()),
      checkpoint_boxes_(tile(configuration_.problem.grid.points, simulation.plan().observation.staging_points)),
      store_(directory.checkpoints()),
      writer_(std::move(buffers)) {
    const Problem& problem = configuration_.problem;
    header_ = {.start_time = problem.clock.start,
               .grid = problem.grid,
               .precision = problem.precision,
               .species = problem.species_names(),
               .configuration = configuration_.resolved,
               .default_interval = configuration_.default_interval,
               .provenance = provenance,
               .ancestor = start.ancestor,
               .numerics = problem.numerics};
    if (start.own) last_checkpoint_ = start.step();
    store_.open_at(start.step(), configuration_.checkpoints.schedule.steps, kept_longer(configuration_));
    if (start.borrowed) {
        // First of all, so that the directory never passes for a run that starts from its formulas.
        record_checkpoint(false);
        writer_.drain();
    }
    directory.write_configuration(configuration_.resolved, start.ancestor);
    directory.store_inputs(problem, [&](const std::string& name) { return start.ledger.knows("inputs." + name); });
    const Step kept = start.own ? start.step() : -1;
    if (!start.own) std::filesystem::remove(directory_ / warning_file);
    open_outputs(kept);
    std::filesystem::remove(directory_ / last_finite_file);
    start.ledger.write(directory_, configuration_, kept);
    sync_directory(directory.path());
    // A resume after a kill must find the new end and outputs, not those of the run that this one extends.
    if (start.own && start.own->header.configuration != configuration_.resolved) record_checkpoint(false);
}

void Recorder::open_outputs(Step kept) {
    const Problem& problem = configuration_.problem;
    const std::size_t staging_points = simulation_.plan().observation.staging_points;
    const FrameLayout layout = FrameLayout::of(problem);
    drop_pictures_after(directory_, kept);
    last_frame_ = frames_.emplace(directory_, layout, problem.clock, kept, staging_points).last_found();
    if (configuration_.has_pictures && configuration_.frames.is_due(0))
        pictures_.emplace(directory_, layout, problem.clock, configuration_.picture_ranges);
    if (!std::filesystem::exists(directory_ / warning_file))
        resolution_.emplace(simulation_, configuration_, staging_points);
    rows_.emplace(directory_ / "diagnostics.csv", names_of(problem.diagnostics), kept, problem.clock, listener_);
    std::vector<std::string> columns = names_of(problem.spectra);
    if (!columns.empty()) columns.insert(columns.begin(), "wavenumber");
    spectra_.emplace(directory_ / "spectrum.csv", columns, kept, problem.clock, listener_);
    tips_.emplace(directory_ / "tips.csv",
                  problem.tips.empty() ? std::vector<std::string>{} : std::vector<std::string>{"x", "y", "z", "sign"},
                  kept, problem.clock, listener_);
}

// A sound checkpoint comes before the later ones go, and they go before their frames, so a kill at any moment leaves a
// run that continues.
void Recorder::take_back() {
    const Step step = simulation_.step();
    writer_.drain();
    if (last_checkpoint_ > step) {
        write_checkpoint(false, false);
        writer_.drain();
        store_.remove_after(step);
        store_.prune_after(step, configuration_.checkpoints.keep);
    }
    if (warned_step_ > step) std::filesystem::remove(directory_ / warning_file);
    keep_output_after_retreat(run_directory_, configuration_, step, simulation_.time());
    open_outputs(step);
    sync_directory(directory_);
}

void Recorder::record_spectra() {
    writer_.drain();  // a spectrum is too large to queue many of
    writer_.submit(
        [this, count = simulation_.step_count(), time = simulation_.time(), spectra = simulation_.spectra()] {
            for (std::size_t shell = 0; shell < spectra[0].size(); ++shell) {
                std::vector<double> row{spectra[0][shell].wavenumber};
                for (const auto& spectrum : spectra) row.push_back(spectrum[shell].power);
                spectra_->append(count, time, row);
            }
        });
}

void Recorder::record_tips() {
    writer_.drain();  // and so may a filament be
    writer_.submit([this, count = simulation_.step_count(), time = simulation_.time(), tips = simulation_.tips()] {
        for (const auto& [position, sign] : tips)
            tips_->append(count, time, std::array{position[0], position[1], position[2], static_cast<double>(sign)});
    });
}

bool Recorder::stream(const std::vector<NodeId>& fields, const std::vector<Box>& boxes,
                      const std::function<void(std::size_t, Writer::Buffer)>& write,
                      const std::function<bool()>& should_abandon) {
    std::vector<std::optional<std::size_t>> species;
    for (const NodeId field : fields) {
        const Node& node = simulation_.problem().graph[field];
        species.push_back(node.op == Op::species ? std::optional<std::size_t>(node.index) : std::nullopt);
    }
    for (std::size_t number = 0; number < boxes.size(); ++number) {
        if (boxes.size() > 1 && should_abandon()) return false;
        const Writer::Buffer buffer = writer_.take_buffer();
        simulation_.read(fields, boxes[number], buffer);
        writer_.submit(
            [this, species, points = volume(boxes[number].extent), write, number, buffer] {
                check_finite(configuration_.problem, species, points, buffer);
                write(number, buffer);
            },
            buffer);
    }
    return true;
}

bool Recorder::record_outputs(StopControl& stop) {
    if (!simulation_.is_at_step()) return true;
    const Step step = simulation_.step();
    const Problem& problem = configuration_.problem;
    const bool has_row =
        configuration_.rows.is_due(step) || (simulation_.is_steady() && !configuration_.rows.is_empty());
    if (has_row && !problem.spectra.empty() && step > spectra_->last_found()) record_spectra();
    if (has_row && !problem.tips.empty() && step > tips_->last_found()) record_tips();
    if (has_row && !problem.diagnostics.empty() && step > rows_->last_found()) {
        const std::span<const double> computed = simulation_.diagnostics();
        writer_.submit(
            [this, count = simulation_.step_count(), time = simulation_.time(),
             values = std::vector(computed.begin(), computed.end())] { rows_->append(count, time, values); });
    }
    return !configuration_.frames.is_due(step) || step <= last_frame_ ||
           record_frame(step, [&stop] { return stop.is_urgent(); });
}

bool Recorder::record_frame(Step step, const std::function<bool()>& should_abandon) {
    last_frame_ = step;
    const auto write = [this, step, time = simulation_.time()](std::size_t number, Writer::Buffer values) {
        // The picture comes first, since a restart passes over a step whose frame is there.
        if (pictures_) pictures_->add_piece(step, time, frames_->pieces()[number], values);
        frames_->write_piece(step, time, number, values);
    };
    return stream(roots_of(simulation_.problem().output_fields), frames_->pieces(), write, should_abandon);
}

void Recorder::record_last_frame() {
    const Step step = simulation_.step() + (simulation_.is_at_step() ? 0 : 1);
    if (step <= last_frame_) return;
    write_whole(directory_ / last_finite_file, fmt::format("{}\n", step));
    record_frame(step, [] { return false; });
}

void Recorder::check_resolution(bool is_stopping) {
    const std::optional<std::string> warning = resolution_ ? resolution_->check(is_stopping) : std::nullopt;
    if (!warning) return;
    resolution_.reset();
    warned_step_ = simulation_.step();
    listener_.warn(*warning);
    writer_.submit([this, text = *warning + "\n"] { write_whole(directory_ / warning_file, text); });
}

bool Recorder::record_report(const std::string& status, const std::function<bool()>& should_abandon) {
    writer_.drain();
    std::string warning = resolution_warning(directory_);
    if (!warning.empty()) warning.insert(0, "Warning: ");
    ReportedRun run{directory_, configuration_, header_.provenance, header_.ancestor, simulation_.step(),
                    status,     warning};
    if (const double time = simulation_.first_unsafe_time(); !std::isnan(time))
        run.status +=
            fmt::format(" time.dt proved too long, so from t = {:.12g} on the steps were smaller where needed.", time);
    if (configuration_.problem.step_control == StepControl::adaptive || !std::isnan(simulation_.first_unsafe_time())) {
        run.history = simulation_.step_history().samples;
        const auto taken = static_cast<double>(simulation_.steps_taken());
        if (taken > run.history.back().steps_taken) run.history.push_back({simulation_.time(), taken});
    }
    run.changes = simulation_.changes();
    return write_report(run, should_abandon);
}

void Recorder::record_checkpoint(bool is_final) {
    // Between two steps it takes the name of the earlier, which must not replace a checkpoint that the user has asked
    // for.
    if (simulation_.is_at_step() || !store_.is_pinned(simulation_.step())) write_checkpoint(is_final, true);
}

void Recorder::write_checkpoint(bool is_final, bool prunes) {
    const Step step = simulation_.step();
    CheckpointHeader header = header_;
    header.step = step;
    header.time = simulation_.time();
    header.is_final = is_final;
    header.has_had_events = simulation_.is_at_step() && configuration_.problem.next_event_after(step - 1) == step;
    header.is_pinned = store_.is_pinned(step);
    header.parts = simulation_.stepping_state();
    if (is_final && step < configuration_.end) header.parts[stop_part] = configuration_.stop_meaning;
    header.has_sound_copy = simulation_.has_sound_copy();
    writer_.submit([this, header] { checkpoint_.emplace(store_.path_of(header.step), header); });
    const auto write = [&](FieldSet set) {
        stream(
            simulation_.problem().formulas(&Species::value), checkpoint_boxes_,
            [this, set](std::size_t number, Writer::Buffer values) {
                checkpoint_->write(checkpoint_boxes_[number], values, set);
            },
            [] { return false; });
    };
    write(FieldSet::present);
    if (header.has_sound_copy) simulation_.with_sound_copy([&] { write(FieldSet::sound); });
    writer_.submit([this, step, prunes] {
        if (frames_) frames_->sync();
        if (pictures_) pictures_->sync();
        if (rows_) rows_->sync();
        if (spectra_) spectra_->sync();
        if (tips_) tips_->sync();
        checkpoint_->publish();
        checkpoint_.reset();
        if (prunes) store_.prune_after(step, configuration_.checkpoints.keep);
    });
    last_checkpoint_ = step;
}

std::optional<Path> Recorder::last_checkpoint() const {
    return last_checkpoint_ ? std::optional(store_.path_of(*last_checkpoint_)) : std::nullopt;
}

}  // namespace dapple

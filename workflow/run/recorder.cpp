#include "workflow/run/recorder.hpp"

#include <utility>

#include <fmt/format.h>

#include <atomic>

#include "solver/support/parallel.hpp"
#include "workflow/config/input_section.hpp"
#include "workflow/config/yaml_reader.hpp"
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
    constexpr std::size_t least_points = std::size_t{1} << 19;
    for (std::size_t field = 0; field < species.size(); ++field) {
        if (!species[field]) continue;
        std::atomic<bool> is_finite = true;
        parallel_for(points, least_points, [&](std::size_t first, std::size_t end) {
            std::size_t finite = 0;
            for (std::size_t i = field * points + first; i < field * points + end; ++i)
                finite += std::isfinite(load_real(values, problem.precision, i)) ? 1U : 0U;
            if (finite < end - first) is_finite = false;
        });
        if (is_finite) continue;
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
    // Surfaces come first, so a frame is whole once its volumes are there. An earlier run may have written either.
    if (!layout.surface_fields.empty() || std::filesystem::exists(directory_ / "surfaces"))
        last_frame_ = surfaces_.emplace(directory_, problem.clock, kept).last_found();
    if (!layout.fields.empty() || std::filesystem::exists(directory_ / "fields")) {
        const Step last = frames_.emplace(directory_, layout, problem.clock, kept, staging_points).last_found();
        if (!layout.fields.empty()) last_frame_ = last;
    }
    if (configuration_.has_pictures && configuration_.frames.is_due(0))
        pictures_.emplace(directory_, layout, problem.clock, configuration_.picture_ranges);
    if (!std::filesystem::exists(directory_ / warning_file))
        resolution_.emplace(simulation_, configuration_, staging_points);
    rows_.file.emplace(directory_ / "diagnostics.csv", names_of(problem.diagnostics), kept, problem.clock, listener_);
    std::vector<std::string> columns = names_of(problem.spectra);
    if (!columns.empty()) columns.insert(columns.begin(), "wavenumber");
    spectra_.file.emplace(directory_ / "spectrum.csv", columns, kept, problem.clock, listener_);
    tips_.file.emplace(
        directory_ / "tips.csv",
        problem.tips.empty() ? std::vector<std::string>{} : std::vector<std::string>{"x", "y", "z", "sign"}, kept,
        problem.clock, listener_);
}

// A sound checkpoint comes before the later ones go, and they go before their frames, so a kill at any moment leaves a
// run that continues.
void Recorder::take_back() {
    const Step step = simulation_.step();
    finish();
    live_report_.abandon();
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

void Recorder::hold_rows(RowFile& target, std::vector<double> values) {
    held_values_ += values.size();
    target.held.push_back({simulation_.step_count(), simulation_.time(), std::move(values)});
}

void Recorder::submit_rows() {
    constexpr std::size_t most_queued_values = std::size_t{1} << 22;
    if ((queued_values_ += std::exchange(held_values_, 0)) > most_queued_values) {
        writer_.drain();
        queued_values_ = 0;
    }
    for (RowFile* own : {&spectra_, &tips_, &rows_}) {
        if (!own->held.empty())
            writer_.submit([own, batch = std::exchange(own->held, {})] { own->file->append(batch); });
    }
    since_rows_ = {};
}

void Recorder::finish() {
    submit_rows();
    writer_.drain();
}

void Recorder::record_rows(Step step) {
    const Problem& problem = configuration_.problem;
    if (!problem.spectra.empty() && step > spectra_.file->last_found()) {
        const auto spectra = simulation_.spectra();
        std::vector<double> values;
        for (std::size_t shell = 0; shell < spectra[0].size(); ++shell) {
            values.push_back(spectra[0][shell].wavenumber);
            for (const auto& spectrum : spectra) values.push_back(spectrum[shell].power);
        }
        hold_rows(spectra_, std::move(values));
    }
    if (!problem.tips.empty() && step > tips_.file->last_found()) {
        std::vector<double> values;
        for (const auto& [position, sign] : simulation_.tips())
            values.insert(values.end(), {position[0], position[1], position[2], static_cast<double>(sign)});
        hold_rows(tips_, std::move(values));
    }
    if (!problem.diagnostics.empty() && step > rows_.file->last_found()) {
        const std::span<const double> values = simulation_.diagnostics();
        hold_rows(rows_, {values.begin(), values.end()});
    }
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
    // To wake the writer for each row would take longer than a step on a GPU.
    constexpr double longest_hold = 0.02;
    constexpr std::size_t most_held_values = std::size_t{1} << 16;
    const Step step = simulation_.step();
    if (simulation_.is_at_step() &&
        (configuration_.rows.is_due(step) || (simulation_.is_steady() && !configuration_.rows.is_empty())))
        record_rows(step);
    if (since_rows_.seconds() > longest_hold || held_values_ > most_held_values) submit_rows();
    return !simulation_.is_at_step() || !configuration_.frames.is_due(step) || step <= last_frame_ ||
           record_frame(step, [&stop] { return stop.is_urgent(); });
}

void Recorder::record_surfaces(Step step) {
    const Problem& problem = simulation_.problem();
    const std::vector<std::string> names = names_of(output_fields_of(problem, true));
    if (names.empty()) return;
    if (!mesh_) mesh_ = mesh_of_outputs(problem);
    const Writer::Buffer turn = writer_.take_buffer();  // so that frames cannot pile up in the queue
    writer_.submit(
        [this, step, names, precision = problem.precision, frame = read_surfaces(simulation_, mesh_)] {
            if (pictures_) pictures_->add_surfaces(step, frame);
            surfaces_->write(step, frame, names, precision);
        },
        turn);
}

bool Recorder::record_frame(Step step, const std::function<bool()>& should_abandon) {
    submit_rows();
    last_frame_ = step;
    record_surfaces(step);
    const auto write = [this, step, time = simulation_.time()](std::size_t number, Writer::Buffer values) {
        const std::shared_future<void> picture = std::async(std::launch::async, [&] {
            if (pictures_) pictures_->add_piece(step, time, frames_->pieces()[number], values);
        });
        // The picture comes first, since a restart passes over a step whose frame is there.
        frames_->write_piece(step, time, number, values, [&] { picture.get(); });
        picture.get();
    };
    const std::vector<NodeId> fields = roots_of(output_fields_of(simulation_.problem(), false));
    return fields.empty() || stream(fields, frames_->pieces(), write, should_abandon);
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

ReportedRun Recorder::reported(const std::string& status) {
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
    return run;
}

bool Recorder::record_report(const std::string& status, const std::function<bool()>& should_abandon) {
    finish();
    live_report_.abandon();
    return write_report(reported(status), should_abandon);
}

void Recorder::update_report(const std::function<std::string()>& status) {
    if (!live_report_.claim()) return;
    submit_rows();
    writer_.submit([this, run = reported(status())] { live_report_.start(run); });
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
    submit_rows();
    writer_.submit([this, header] {
        checkpoint_.emplace(store_.path_of(header.step), header, volume(checkpoint_boxes_[0].extent));
    });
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
        if (surfaces_) surfaces_->sync();
        if (pictures_) pictures_->sync();
        for (const RowFile* own : {&rows_, &spectra_, &tips_}) {
            if (own->file) own->file->sync();
        }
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

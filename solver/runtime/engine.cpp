#include "solver/runtime/engine.hpp"

#include "solver/runtime/context_threads.hpp"
#include "solver/runtime/stepper.hpp"

namespace dapple {

/// A call of the leader's, as it goes to the other processes.
struct Engine::Call {
    enum class Kind : std::int64_t {
        prepare,
        dismiss,
        start,
        write,
        check_finite,
        event,
        apply,
        read_scalars,
        assemble,
        cycle,
        set_parameters,
        set_stiffness,
        advance,
        try_steps,
        react,
        clear_notes,
        save,
        load,
        swap,
        trade,
        compare,
        read,
        reduce,
        spectra,
        tips
    };

    Kind kind = Kind::prepare;
    std::size_t number = 0;  ///< A species, a program or a copy; or whether to close.
    double value = 0;        ///< A time, or a rate.
    Step other = 0;          ///< A second copy, or a step.
    Box box{};
    Stretch stretch{};
    ComparisonOrder comparison{};
    ProgramCall program{};
    Field from{}, to{};
    std::size_t field_count = 0, parameter_count = 0;
};

/// What goes with a call, and what comes of it.
struct Engine::Exchanged {
    std::vector<NodeId> fields{};
    std::vector<double> parameters{};
    std::span<std::byte> read{};
    std::span<const std::byte> written{};

    bool is_finite = true, is_dismissed = false;
    StepNotes notes{};
    std::vector<Comparison> comparisons{};
    std::vector<std::vector<RadialSpectrum::Shell>> spectra{};
    std::vector<Tip> tips{};
};

Engine::Engine(const Problem& problem, const Plan& plan, const std::vector<Assignment>& assignments,
               Transport& transport)
    : transport_(transport) {
    std::vector<std::size_t> owners(assignments.size());
    std::ranges::transform(assignments, owners.begin(), &Assignment::rank);
    threads_ = std::make_unique<ContextThreads>(std::move(owners), transport);
    steppers_.resize(threads_->count());
    threads_->run([&](std::size_t thread, Transport& contexts) {
        steppers_[thread] = on_device([&] { return std::make_unique<Stepper>(problem, plan, assignments, contexts); });
    });
    if (transport.rank() == 0) lead({Call::Kind::prepare});
}

Engine::~Engine() = default;

// A follower's call and data are overwritten with the leader's.
Engine::Exchanged Engine::lead(Call call, Exchanged data) {
    call.field_count = data.fields.size();
    call.parameter_count = data.parameters.size();
    transport_.broadcast(bytes_of(call));
    data.is_dismissed = call.kind == Call::Kind::dismiss;
    data.fields.resize(call.field_count);
    data.parameters.resize(call.parameter_count);
    if (!data.fields.empty()) transport_.broadcast(std::as_writable_bytes(std::span(data.fields)));
    if (!data.parameters.empty()) transport_.broadcast(std::as_writable_bytes(std::span(data.parameters)));
    threads_->run([&](std::size_t thread, Transport& /*contexts*/) {
        std::optional<Exchanged> own;  // only the first thread has the caller's memory, and its results count
        if (thread > 0) own.emplace(Exchanged{data.fields, data.parameters});
        on_device([&] { obey(*steppers_[thread], call, own ? *own : data); });
    });
    return data;
}

Engine::Exchanged Engine::lead(const Call& call) { return lead(call, {}); }

const LinkReport& Engine::links() const { return leader().links(); }

bool Engine::follow() { return !lead({}).is_dismissed; }

void Engine::dismiss_followers() { lead({Call::Kind::dismiss}); }

void Engine::obey(Stepper& stepper, const Call& call, Exchanged& data) {
    const auto copy = static_cast<Copy>(call.number);
    switch (call.kind) {
        case Call::Kind::prepare: stepper.prepare(); break;
        case Call::Kind::dismiss: break;
        case Call::Kind::start: stepper.set_initial_values(call.value); break;
        case Call::Kind::write: stepper.observer(true).write(call.number, call.box, data.written); break;
        case Call::Kind::check_finite: data.is_finite = stepper.observer().is_finite(call.number); break;
        case Call::Kind::event: data.notes = stepper.apply_event(call.number, call.program); break;
        case Call::Kind::apply: stepper.apply(call.number, call.program); break;
        case Call::Kind::assemble: stepper.assemble_multigrid(); break;
        case Call::Kind::cycle: stepper.apply_multigrid(call.from, call.to); break;
        case Call::Kind::read_scalars: data.parameters = stepper.scalars(); break;
        case Call::Kind::set_parameters: stepper.set_parameters(data.parameters); break;
        case Call::Kind::set_stiffness: stepper.set_stiffness({data.parameters, call.value}); break;
        case Call::Kind::advance: data.notes = stepper.advance(call.stretch, call.number != 0, true); break;
        case Call::Kind::try_steps: stepper.advance(call.stretch, true, false); break;
        case Call::Kind::react: stepper.react(call.stretch, call.other, call.number); break;
        case Call::Kind::clear_notes: stepper.clear_notes(); break;
        case Call::Kind::save: stepper.copies(false).save(copy); break;
        case Call::Kind::load: stepper.copies(true).load(copy); break;
        case Call::Kind::swap: stepper.copies(true).swap_with(copy); break;
        case Call::Kind::trade: stepper.copies(false).trade(copy, static_cast<Copy>(call.other)); break;
        case Call::Kind::compare:
            data.comparisons =
                stepper.copies(call.comparison.changes_state()).compare(call.comparison, data.parameters);
            break;
        case Call::Kind::read: stepper.read(data.fields, call.box, call.value, data.read); break;
        case Call::Kind::reduce: stepper.refreshed_observer(call.value); break;
        case Call::Kind::spectra: data.spectra = stepper.refreshed_observer(call.value).spectra(); break;
        case Call::Kind::tips: data.tips = stepper.refreshed_observer(call.value).tips(); break;
    }
}

void Engine::set_initial_values(double time) { lead({Call::Kind::start, 0, time}); }

void Engine::write(std::size_t species, const Box& box, std::span<const std::byte> values) {
    lead({.kind = Call::Kind::write, .number = species, .box = box}, {.written = values});
}

bool Engine::is_finite(std::size_t species) { return lead({Call::Kind::check_finite, species}).is_finite; }

StepNotes Engine::apply_event(std::size_t event, double time, Step counter, double elapsed) {
    return lead({.kind = Call::Kind::event,
                 .number = event,
                 .program = {.time = time, .counter = counter, .elapsed = elapsed}})
        .notes;
}

void Engine::apply(ProgramId program, const ProgramCall& call) {
    lead({.kind = Call::Kind::apply, .number = program, .program = call});
}

void Engine::assemble_multigrid() { lead({Call::Kind::assemble}); }

void Engine::apply_multigrid(Field from, Field to) { lead({.kind = Call::Kind::cycle, .from = from, .to = to}); }

std::vector<double> Engine::scalars() { return lead({Call::Kind::read_scalars}).parameters; }

void Engine::set_parameters(std::vector<double> values) {
    lead({Call::Kind::set_parameters}, {.parameters = std::move(values)});
}

void Engine::set_stiffness(const StiffnessBounds& bounds) {
    lead({Call::Kind::set_stiffness, 0, bounds.reaction}, {.parameters = bounds.coefficients});
}

StepNotes Engine::advance(const Stretch& stretch, bool closes) {
    return lead({.kind = Call::Kind::advance, .number = closes ? 1U : 0U, .stretch = stretch}).notes;
}

void Engine::try_steps(const Stretch& stretch) { lead({.kind = Call::Kind::try_steps, .stretch = stretch}); }

void Engine::react(const Stretch& stretch, Step step, std::size_t half) {
    lead({.kind = Call::Kind::react, .number = half, .other = step, .stretch = stretch});
}

void Engine::clear_notes() { lead({Call::Kind::clear_notes}); }

void Engine::save(Copy copy) { lead({Call::Kind::save, static_cast<std::size_t>(copy)}); }

void Engine::load(Copy copy) { lead({Call::Kind::load, static_cast<std::size_t>(copy)}); }

void Engine::swap_with(Copy copy) { lead({Call::Kind::swap, static_cast<std::size_t>(copy)}); }

void Engine::trade(Copy first, Copy second) {
    lead({Call::Kind::trade, static_cast<std::size_t>(first), 0, static_cast<Step>(second)});
}

std::vector<Comparison> Engine::compare(const ComparisonOrder& order, std::vector<double> scales) {
    return lead({.kind = Call::Kind::compare, .comparison = order}, {.parameters = std::move(scales)}).comparisons;
}

void Engine::read(const std::vector<NodeId>& fields, const Box& box, double time, std::span<std::byte> values) {
    lead({.kind = Call::Kind::read, .value = time, .box = box}, {.fields = fields, .read = values});
}

std::span<const double> Engine::diagnostics(double time) {
    lead({Call::Kind::reduce, 0, time});
    return leader().diagnostics(time);
}

std::vector<std::vector<RadialSpectrum::Shell>> Engine::spectra(double time) {
    return lead({Call::Kind::spectra, 0, time}).spectra;
}

std::vector<Tip> Engine::tips(double time) { return lead({Call::Kind::tips, 0, time}).tips; }

}  // namespace dapple

#pragma once

#include <memory>
#include <span>
#include "solver/model/host/tips.hpp"
#include "solver/model/spectral/spectrum.hpp"
#include "solver/opencl/devices.hpp"
#include "solver/plan/window.hpp"
#include "solver/runtime/comparison.hpp"
#include "solver/runtime/links/survey.hpp"
#include "solver/runtime/transport.hpp"

namespace dapple {

class ContextThreads;
class Stepper;

/// Runs a plan on its devices. It knows no scheme and no clock: it is told each stretch of steps, and each program.
/// Construction allocates and touches all memory and launches every pass once; nothing is allocated on a device
/// afterwards. The problem and the plan must outlive the engine. Any method may throw DeviceError.
class Engine {
public:
    /// The assignments hold the subdomains in their order, and the first is the leader's. Every process constructs an
    /// engine alike. The leader then uses it, and the others follow().
    Engine(const Problem& problem, const Plan& plan, const std::vector<Assignment>& assignments,
           Transport& transport = no_transport());
    ~Engine();
    Engine(const Engine&) = delete;
    Engine& operator=(const Engine&) = delete;

    /// Takes this process's part in the leader's next call. Returns false if that was dismiss_followers().
    bool follow();
    /// Before the leader destroys its engine, to make another.
    void dismiss_followers();

    [[nodiscard]] const LinkReport& links() const;

    void set_initial_values(double time);
    /// Sets a box of one species, of at most the plan's staging_points.
    void write(std::size_t species, const Box& box, std::span<const std::byte> values);
    [[nodiscard]] bool is_finite(std::size_t species);
    /// `counter` decides its random numbers. `elapsed` is the time since the histories were last updated.
    StepNotes apply_event(std::size_t event, double time, Step counter, double elapsed = 0);
    /// It does not wait for the devices. The last step must be closed.
    void apply(ProgramId program, const ProgramCall& call = {});
    /// The plan's multigrid takes its matrix anew, and then takes cycles from one field to another.
    void assemble_multigrid();
    void apply_multigrid(Field from, Field to);
    /// The values of all scalars, by the index of their leaves.
    std::vector<double> scalars();
    /// As Coefficients::set_parameters().
    void set_parameters(std::vector<double> values);
    void set_stiffness(const StiffnessBounds& bounds);

    /// Unless it `closes`, the last step stays open, and the next call must continue the stretch or replace the state.
    /// How steps are grouped into calls changes no bit. It stops early at a value that is not finite.
    StepNotes advance(const Stretch& stretch, bool closes);
    /// Takes and closes the steps, and does not wait for the devices.
    void try_steps(const Stretch& stretch);
    /// The first or the second half of the reaction in one step of an implicit plan.
    void react(const Stretch& stretch, Step step, std::size_t half);
    /// Forgets the changes and the estimates of error that steps have noted, which compare() reads.
    void clear_notes();

    // The state and its copies; see CopyStore.
    void save(Copy copy);
    void load(Copy copy);
    void swap_with(Copy copy);
    void trade(Copy first, Copy second);
    std::vector<Comparison> compare(const ComparisonOrder& order, std::vector<double> scales = {});

    /// Reads species or output fields in a box of at most staging_points, as [field][z][y][x].
    void read(const std::vector<NodeId>& fields, const Box& box, double time, std::span<std::byte> values);
    /// One value for each of the problem's diagnostics, valid until the next call.
    std::span<const double> diagnostics(double time);
    std::vector<std::vector<RadialSpectrum::Shell>> spectra(double time);
    std::vector<Tip> tips(double time);

private:
    struct Call;
    struct Exchanged;

    /// Tells the other processes, and has every thread take its part.
    Exchanged lead(Call call, Exchanged data);
    Exchanged lead(const Call& call);
    static void obey(Stepper& stepper, const Call& call, Exchanged& data);
    /// That of the first context.
    [[nodiscard]] Stepper& leader() const { return *steppers_.front(); }

    Transport& transport_;
    std::unique_ptr<ContextThreads> threads_;
    std::vector<std::unique_ptr<Stepper>> steppers_;  ///< By thread.
};

}  // namespace dapple

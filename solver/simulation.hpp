#pragma once

#include <functional>
#include <list>
#include "solver/builder/formula_reader.hpp"
#include "solver/builder/method_judge.hpp"
#include "solver/model/host/host_field.hpp"
#include "solver/model/host/tips.hpp"
#include "solver/model/identity.hpp"
#include "solver/opencl/host_memory.hpp"
#include "solver/runtime/placement.hpp"
#include "solver/stepping/integrator.hpp"

namespace dapple {

/// All that a simulation needs to go on from one time, to the same bits.
struct Snapshot {
    using Fields = std::map<std::string, std::vector<double>>;  ///< By species.

    Identity model;                                 ///< Of the problem as it was built.
    double start = 0, dt = 0;                       ///< Of the clock.
    std::vector<std::pair<double, double>> events;  ///< The first time and the period of each.
    ParameterValues parameters;
    Step step = 0;
    double time = 0;
    StoredSteps stepping;  ///< See Simulation::stepping_state().
    Fields fields;
    Fields sound_fields;  ///< If has_sound_copy().
};

/// A problem on its devices: the one way to set it up and step it. It writes no file and prints nothing.
///
///     Simulation simulation(build_problem(model));
///     simulation.start();
///     simulation.advance_to(100);
///     const std::vector<double> u = simulation.field("u");
///
/// Where the state calls for other numerics, a step builds its problem, plan and engine again, and the ids of formulas
/// change. Nothing else is planned, built or allocated on a device after the start. Any method may throw DeviceError.
/// Those that step may throw Divergence, and then leave the last finite state.
class Simulation : private Reviewer {
public:
    /// On the best device of this process.
    explicit Simulation(const Problem& problem) : Simulation(problem, place(problem, {}, list_devices())) {}
    /// With several processes, each constructs one alike. The leader then uses it, and the others follow().
    Simulation(Problem problem, Placement placement, Transport& transport = no_transport());
    Simulation(const Simulation&) = delete;
    Simulation& operator=(const Simulation&) = delete;

    /// Takes this process's part in the leader's next call.
    void follow();

    [[nodiscard]] const Problem& problem() const { return problem_; }
    [[nodiscard]] const Placement& placement() const { return placement_; }
    [[nodiscard]] const Plan& plan() const { return placement_.plan; }
    [[nodiscard]] const LinkReport& links() const { return engine_->links(); }

    /// From the initial formulas and the events of that time. Throws InputError if they are not finite.
    void start() { start_again({}); }
    /// The same at any time, under the present parameters and inputs, with some species given.
    void start_again(const Snapshot::Fields& given, bool records_course = false);
    /// Up to the present time. Since the start, which must have asked for it, nothing may have been set.
    const Course& course();
    /// Waits until the driver has the kernels that are being built for later, which the end of the simulation cuts
    /// short.
    void finish_building(const std::function<bool()>& is_called_off);
    /// From fields that have all been written. Throws InputError if they are not finite.
    void start_from_fields(Step step = 0, bool runs_events = false, Occasion occasion = Occasion::given);

    [[nodiscard]] double time() const { return time_; }
    /// The last one that has been reached.
    [[nodiscard]] Step step() const { return step_; }
    /// With a given dt the same; else the count of the steps that have been taken.
    [[nodiscard]] Step step_count() const;
    /// Of any size.
    [[nodiscard]] Step steps_taken() const { return integrator_.steps_taken(); }
    /// The length of the steps, while Dapple chooses that.
    [[nodiscard]] std::optional<double> controlled_step() const { return integrator_.controlled_step(); }
    /// The species, the term and the place that keep those steps from being longer, and what to try.
    std::string describe_hindrance() { return integrator_.describe_hindrance(); }
    /// Under time.end: steady, advance_towards() stops at that state. From there on only the time moves.
    [[nodiscard]] bool is_steady() const { return integrator_.is_steady(); }
    /// Before the start, where nothing is read on the way to a steady state.
    void skip_transient();
    [[nodiscard]] Moment moment() const { return integrator_.moment(); }
    /// False between two steps' names, where advance_towards() may stop.
    [[nodiscard]] bool is_at_step() const { return time_ == problem_.clock.time(step_); }

    /// With a given dt, the time must be that of a step; and it may be the present one, both to rounding. The state
    /// there has been checked. `take_steps` may stand in for advance_towards(), to do other things meanwhile.
    void advance_to(double time, const std::function<void(Step target)>& take_steps = {});
    /// For a caller that has other things to do meanwhile. It stops after about `most_steps`, and also where it has
    /// gone back; see take_retreat(). How steps are grouped into calls changes no bit.
    void advance_towards(Step target, Step most_steps = never);
    /// Automatic steps then stop exactly where step_count() reaches this.
    void limit_steps(Step count) { integrator_.limit_steps(count); }
    /// Finishes the last step, which may also bring a retreat. Reading does this by itself.
    void settle();
    [[nodiscard]] bool is_settled() const { return integrator_.is_settled(); }
    /// The state at this step will have been checked, as after advance_to().
    void check_on_arrival(Step step) { integrator_.check_on_arrival(step); }
    /// The same for the present state, which may bring a retreat.
    void check_last_step();
    std::optional<Retreat> take_retreat() { return integrator_.take_retreat(); }
    /// What has been read up to here will not be taken back.
    [[nodiscard]] Step sound_step() const;

    /// A species or an output field, x fastest. It is NaN outside a shape.
    std::vector<double> field(std::string_view name);
    /// Throws InputError for a wrong size, or for values that the species cannot have. Those outside a shape do not
    /// count.
    void set_field(std::string_view name, std::span<const double> values);
    /// Of those that are fields.
    [[nodiscard]] std::vector<std::string> input_names() const;
    /// An input at the points of the grid.
    [[nodiscard]] std::vector<double> input(std::string_view name) const;
    /// Builds the engine again. Throws InputError, and changes nothing, if the values cannot serve.
    void set_input(std::string_view name, std::span<const double> values);
    /// One value for each of the problem's diagnostics, valid until the next call.
    std::span<const double> diagnostics();
    std::vector<std::vector<RadialSpectrum::Shell>> spectra();
    std::vector<Tip> tips();
    [[nodiscard]] bool meets_stop_condition();

    /// Parameters that are written in terms of this one follow it. Throws InputError, and changes nothing, if the value
    /// would need another plan.
    void set_parameter(const std::string& name, double value) { set_parameters({{name, value}}); }
    void set_parameters(const ParameterValues& given);
    /// Those that have been set, and so follow no other.
    [[nodiscard]] const ParameterValues& assigned_parameters() const { return set_parameters_; }
    [[nodiscard]] ParameterValues parameters() const;
    /// Events keep their times. The problem must have a given dt.
    void set_dt(double dt);

    /// Goes on from the present state with other numerics; what `wanted` does not keep is chosen. With a given dt the
    /// state is checked first, and a retreat takes the place of the change. Throws Impasse if they cannot serve.
    void change_numerics(const EarlierNumerics& wanted);
    /// Since the start of the run, which had the numerics of the problem as it was built.
    [[nodiscard]] const std::vector<NumericsChange>& changes() const { return changes_; }
    /// Those of the method or the scheme since the last call, in words.
    std::vector<std::string> take_notices() { return std::exchange(notices_, {}); }

    Snapshot snapshot();
    /// The parameters and dt stay as they are now. Of another model's snapshot it takes the time, and the fields by
    /// name. Throws InputError, and changes nothing, if that has other species, histories or cells.
    void restore(const Snapshot& snapshot);
    /// By how much one step of dt and two half steps differ here, as a share of a species' range; 0 while steps are
    /// controlled.
    double step_difference();

    // For fields that may not fit the host's memory: boxes of at most the plan's staging_points, in its precision.
    /// Species or output fields, as [field][z][y][x].
    void read(const std::vector<NodeId>& fields, const Box& box, std::span<std::byte> values);
    void write(std::size_t species, const Box& box, std::span<const std::byte> values);
    HostField<double> read_whole(std::size_t species);
    void write_whole(std::size_t species, const HostField<double>& field);
    /// Host memory for one such box of all species, which lives as long as the simulation.
    std::span<std::byte> allocate_staging();

    // For checkpoints, which are snapshots that go box by box.
    /// What the choice of steps depends on.
    StoredSteps stepping_state();
    [[nodiscard]] const StepHistory& step_history() { return integrator_.state().history; }
    [[nodiscard]] double first_unsafe_time() { return integrator_.state().first_unsafe_time; }
    /// Whether going on needs the species at an earlier time too.
    [[nodiscard]] bool has_sound_copy() const { return integrator_.has_sound_copy(); }
    /// While `work` runs, read() and write() mean those.
    void with_sound_copy(const std::function<void()>& work);
    /// Before the fields are written,
    void take_numerics_of(const StoredSteps& stepping_state);
    /// and after all have been.
    void resume(Step step, double time, const StoredSteps& stepping_state);

private:
    Review review(Occasion occasion) override;
    void change(const EarlierNumerics& wanted) override;
    bool is_invaded();
    /// Returns false if the model or the devices cannot take it.
    bool plan_scheme(Scheme scheme, const std::function<void(const Problem&, const Plan&)>& use) const;
    void build_other_schemes();
    void review_scheme(Occasion occasion, Review& review, EarlierNumerics& wanted);
    void review_method(Occasion occasion, Review& review, EarlierNumerics& wanted);
    /// Its formulas will be those of `owner`.
    StateSample sample_state(const Problem& owner);
    [[nodiscard]] Problem problem_under(const EarlierNumerics& wanted) const;
    /// The new one has no state.
    void replace_engine(const Numerics& numerics);
    /// As the engine holds it.
    HostField<double> fetch(std::size_t species);

    void note_position(Step target, double target_time);
    void note_position();
    [[nodiscard]] Moment moment_at(Step step, double time) const;
    void add_leg(Course::Leg leg);
    [[nodiscard]] std::size_t input_number(std::string_view name) const;
    /// Returns the number of the species.
    std::size_t write_given_field(std::string_view name, std::span<const double> values);
    void refuse_infinite(std::string_view complaint);
    /// Settles, and brings the histories up to any change.
    void prepare_reading();
    std::vector<double> read_values(NodeId formula);
    /// Outside the location of that species, or outside all if it is null.
    void clear_outside(std::span<double> values, const Species* species, double blank);
    void write_values(std::size_t species, std::span<const double> values);
    /// Throws InputError for values that the species cannot have.
    void check_values(const Species& species, std::span<const double> values) const;
    void write_fields(const Snapshot::Fields& fields);
    void adopt(const Snapshot& foreign, const std::vector<std::string>& differences);
    /// Moves the clock, so that this step is at this time. Events keep their times.
    void align_clock(Step step, double time);
    void check_halo(const Problem& changed) const;

    Problem problem_;
    Placement placement_;
    Transport& transport_;
    std::optional<Engine> engine_;
    std::list<HostMemory> staging_;
    Integrator integrator_;
    const Identity as_built_;
    const Numerics first_numerics_;
    std::vector<NumericsChange> changes_;
    std::vector<std::string> notices_;
    std::optional<MethodJudge> method_judge_;
    const double first_time_;  ///< The clock's start moves with dt.
    Step step_ = 0;
    double time_ = 0;
    ParameterValues set_parameters_;
    Course course_;
    std::optional<Identity> structure_;
    std::vector<std::byte> passing_;
    std::map<NodeId, std::vector<bool>> is_inside_;  ///< By mark, once it has been needed.
};

}  // namespace dapple

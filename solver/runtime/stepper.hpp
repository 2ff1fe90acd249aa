#pragma once

#include <map>
#include "solver/runtime/batch.hpp"
#include "solver/runtime/coefficient_sets.hpp"
#include "solver/runtime/copy_store.hpp"
#include "solver/runtime/launcher.hpp"
#include "solver/runtime/multigrid.hpp"
#include "solver/runtime/observer.hpp"

namespace dapple {

/// What the engine does for one context, in a thread of its own; see engine.hpp. All make the same calls.
/// Construction alone sends no message.
class Stepper {
public:
    Stepper(const Problem& problem, const Plan& plan, const std::vector<Assignment>& assignments, Transport& transport);

    /// Before any other call.
    void prepare();
    [[nodiscard]] const LinkReport& links() const { return links_; }
    void set_initial_values(double time);
    StepNotes apply_event(std::size_t event, const ProgramCall& call);
    void apply(ProgramId id, const ProgramCall& call);
    std::vector<double> scalars();
    void assemble_multigrid();
    void apply_multigrid(Field from, Field to);
    StepNotes advance(const Stretch& stretch, bool closes, bool takes_notes);
    void react(const Stretch& stretch, Step step, std::size_t half);
    void set_parameters(std::span<const double> values);
    void set_stiffness(const StiffnessBounds& bounds) { coefficients_.set_stiffness(bounds); }
    void clear_notes();

    /// With the state at rest. `changes_state` says that the caller will write.
    Observer& observer(bool changes_state = false);
    CopyStore& copies(bool changes_state);
    /// With its reductions up to date.
    Observer& refreshed_observer(double time);
    std::span<const double> diagnostics(double time);
    void read(std::vector<NodeId> fields, const Box& box, double time, std::span<std::byte> values);

private:
    /// After a check of kernels has cleared the fields, or what they depend on has changed.
    void store_coefficients();
    friend class Batch;

    void start_refresh(double time);
    void clear_faults();
    void gather_faults();

    const Problem& problem_;
    const Plan& plan_;
    LinkReport links_;
    DeviceGroup devices_;
    Launcher launcher_;  ///< Before the others, since it compiles their kernels too.
    CoefficientSets coefficients_;
    Observer observer_;
    CopyStore copies_;
    TimedTable timed_;
    std::optional<Multigrid>
        multigrid_;  ///< Its levels are chosen when it is first needed under the present parameters.
    std::map<ProgramId, ConstantTable> constants_;
    std::vector<cl_int> faults_;
    std::shared_ptr<Batch::Seat> seat_;
    bool is_settled_ = true;
    bool expects_row_ = false;
    std::optional<double> observed_time_;  ///< None if the state has changed since.
};

}  // namespace dapple

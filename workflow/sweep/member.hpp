#pragma once

#include "workflow/describe/provenance.hpp"
#include "workflow/run/run_controller.hpp"
#include "workflow/sweep/combinations.hpp"
#include "workflow/sweep/sweep_directory.hpp"

namespace dapple {

/// What a sweep is asked to run.
struct Sweep {
    Value document;
    ReadingContext context;
    std::optional<Path> from;
    Combinations members;
    SweepDirectory directory;

    [[nodiscard]] Path directory_of(std::size_t member) const { return directory.member(members.name(member)); }
    [[nodiscard]] Value document_of(std::size_t member) const;
    /// The checkpoint that it starts from. In a chain there is none until the member before has one.
    [[nodiscard]] std::optional<Path> source_of(std::size_t member) const;
};

/// How far a member has come.
struct MemberState {
    enum class Status { waiting, stopped, finished, diverged, refused };
    static constexpr std::array names{"waiting", "stopped", "finished", "diverged", "refused"};

    Status status = Status::waiting;
    std::string message{};
    Step step = 0;  ///< Of the checkpoint of a member that has stopped or finished.
    Step step_count = 0;
    /// Its present diagnostics. Earlier ones may mean something else in each member.
    std::vector<std::string> columns{};
    bool has_equal_cells = true;  ///< False with a shape or a symmetry.

    [[nodiscard]] bool is_open() const { return status == Status::waiting || status == Status::stopped; }
    [[nodiscard]] const char* name() const { return names.at(static_cast<std::size_t>(status)); }
};

/// One run of a sweep. Its errors and warnings open with its name.
class Member {
public:
    /// Reads its configuration against its directory, unless that is about to be moved aside. Changes nothing.
    Member(const Sweep& sweep, std::size_t number, bool is_fresh = false);

    [[nodiscard]] std::size_t number() const { return number_; }
    [[nodiscard]] const Configuration& configuration() const { return start_.configuration; }
    [[nodiscard]] const StartingPoint& start() const { return start_; }
    [[nodiscard]] const MemberState& state() const { return state_; }
    Listener& listener() { return listener_; }

    /// Takes its devices and its directory.
    void launch(Placement placement, StopControl& stop);

    /// While it runs, the step up to which its simulation may advance.
    [[nodiscard]] std::optional<Step> halt() const { return halt_; }
    Simulation& simulation() { return controller_->simulation(); }

    /// After its simulation has advanced, or has failed to.
    void arrive(const std::optional<Divergence>& divergence);
    /// Finds its next halt, and starts on its last checkpoint if there is none.
    void plan_next_halt();
    /// Waits for the output of a member that has no more halt.
    void conclude();

private:
    /// Runs `work`, and ends the member if it diverges.
    void attend(const std::function<void()>& work);
    [[nodiscard]] std::string divergence_heading() const;

    std::size_t number_;
    NamedListener listener_;
    RunDirectory directory_;
    StartingPoint start_;
    MemberState state_;
    std::optional<Step> halt_;
    std::unique_ptr<RunController> controller_;
};

}  // namespace dapple

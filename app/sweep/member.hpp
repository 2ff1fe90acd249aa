#pragma once

#include "app/run/provenance.hpp"
#include "app/run/run_loop.hpp"
#include "app/sweep/combinations.hpp"
#include "app/sweep/sweep_directory.hpp"

namespace dapple {

/// What a sweep is asked to run.
struct Sweep {
    Value document;
    Surroundings surroundings;
    std::optional<Path> from;
    Combinations members;
    SweepDirectory directory;

    [[nodiscard]] Path directory_of(std::size_t member) const { return directory.member(members.name(member)); }
    [[nodiscard]] Value document_of(std::size_t member) const;
};

/// How far a member has come.
struct Standing {
    enum class Status { waiting, stopped, finished, diverged, refused };
    static constexpr std::array names{"waiting", "stopped", "finished", "diverged", "refused"};

    Status status = Status::waiting;
    std::string message{};
    Step step = 0;  ///< Of the checkpoint of a member that has stopped or finished.
    std::vector<std::string>
        columns{};  ///< Its present diagnostics. Earlier ones may mean something else in each member.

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
    [[nodiscard]] const Standing& standing() const { return standing_; }

    /// Takes its devices and its directory.
    void launch(Placement placement, StopControl& stop);

    /// While it runs, the step up to which its engine may advance.
    [[nodiscard]] std::optional<Step> halt() const { return halt_; }
    [[nodiscard]] const Plan& plan() const { return run_->placement.plan; }
    Engine& engine() { return run_->engine; }

    /// After its engine has advanced, or has failed to.
    void arrive(const std::optional<Divergence>& divergence);
    /// Finds its next halt, and starts on its last checkpoint if there is none.
    void look_ahead();
    /// Waits for the output of a member that has no more halt.
    void conclude();

private:
    struct Run {
        Run(const Problem& problem, Placement placed)
            : placement(std::move(placed)), engine(problem, placement.plan, placement.seats) {}

        Placement placement;
        Engine engine;
        std::optional<Recorder> recorder;
        std::unique_ptr<Course> course;
    };

    Course& course() { return *run_->course; }
    /// Runs `work` in the member's name, and ends the member if it diverges.
    void attend(const std::function<void()>& work);
    [[nodiscard]] std::string divergence_heading() const;

    std::size_t number_;
    std::string name_;
    RunDirectory directory_;
    StartingPoint start_;
    Standing standing_;
    std::optional<Step> halt_;
    std::unique_ptr<Run> run_;
};

}  // namespace dapple

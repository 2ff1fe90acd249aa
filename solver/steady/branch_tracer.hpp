#pragma once

#include <deque>
#include "solver/steady/continuation.hpp"

namespace dapple {

/// One point of a diagram.
struct BranchRow {
    std::size_t branch = 0;  ///< From 1.
    double parameter = 0;
    std::vector<double> values{};
    std::size_t unstable = 0;
    std::string point{};   ///< Empty, "fold", "hopf" or "branch".
    double frequency = 0;  ///< At a Hopf point.
};

/// All from which a tracer goes on.
struct BranchProgress {
    /// A way out of a branch point.
    struct Exit {
        std::size_t junction = 0;
        BranchVector direction{};
        std::vector<double> scales{};  ///< As they were there, so that mirror images take the same first step.
    };
    /// The first point of a branch that has left one. Another that equals it is a mirror image.
    struct Departure {
        std::size_t junction = 0;
        BranchRow row{};
    };

    Method method = Method::spectral;
    HostState start;  ///< The conserved sums are found about it.
    LengthChoice length_choice;
    std::vector<BranchRow> rows;
    std::vector<std::string> endings;  ///< Why each branch has ended, in words; empty at the end of the range.
    std::vector<BranchVector> junctions;
    std::deque<Exit> exits;
    std::vector<Departure> departures;
    std::vector<double> scales;
    bool is_on_branch = false;
    BranchPoint head;
    double step = 0;
    std::size_t points = 0, standstills = 0;  ///< Of the present branch; and steps in a row that leave the parameter.
};

/// Follows a branch of steady states, and then those that leave it. It locates where the stability changes.
class BranchTracer {
public:
    struct Settings {
        double first = 0, last = 1;  ///< Of the parameter.
        std::size_t most_points = 0, most_branches = 0;
        std::function<std::vector<double>(double)> values_at;  ///< See Continuation.
        /// Both are called while the system holds the state: for its values, and once it has its row.
        std::function<std::vector<double>()> measure;
        std::function<void(std::size_t row)> keep;
    };

    BranchTracer(SteadySystem& system, Settings settings, Listener& listener);

    /// From a state near a steady one at the first value. Throws Divergence if there is none.
    void start(const HostState& state);
    void resume(BranchProgress progress);
    /// Adds about one point. False once there is nothing more to follow.
    bool advance();
    [[nodiscard]] const BranchProgress& progress() const { return progress_; }

private:
    /// A point of the present step.
    struct Probe {
        double length = 0;
        BranchPoint point;
        std::vector<Eigenmode> modes{};
    };
    struct Special {
        Probe probe;
        std::string kind;
        std::size_t multiplicity = 1;
        double frequency = 0;
    };
    using Measure = std::function<double(Probe&)>;

    void begin_system(const HostState& start);
    void count_unstable(BranchPoint& point);
    std::optional<Probe> probe_at(double length);
    std::optional<Probe> try_step();
    void take_step();
    std::optional<Probe> stop_at_end_of_range(const Probe& beyond);
    bool joins_junction(const Probe& next);
    Probe locate(const Probe& end, double at_start, double at_end, const Measure& measure, double tolerance);
    std::vector<Special> find_special_points(const Probe& next);
    void add_junction(const Special& special, const Probe& next);
    bool leave_junction();
    BranchRow row_of(const BranchPoint& point, std::size_t unstable);
    void add_row(BranchRow row);
    void end_branch(std::string reason);

    SteadySystem& system_;
    Settings settings_;
    Listener& listener_;
    double range_;
    Continuation continuation_;
    BranchProgress progress_;
};

}  // namespace dapple

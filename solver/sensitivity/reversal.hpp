#pragma once

#include "solver/sensitivity/observables.hpp"
#include "solver/sensitivity/step_adjoints.hpp"
#include "solver/support/listener.hpp"

namespace dapple {

/// Takes tapes of one problem backwards on a device. It keeps a bounded count of snapshots there, and computes the
/// states between them again, by the binomial rule (Griewank and Walther 2000).
class Reversal {
public:
    /// A diagnostic, or a field.
    struct Observed {
        std::string name;
        bool is_column = false;
    };

    /// What one tape needs and gives.
    struct Task {
        const Tape& tape;
        std::span<const Seed> seeds;
        const std::map<std::size_t, std::vector<double>>& given_fields;
        Listener& listener;
        bool reads_fields = true;  ///< Else its result has no weights and no end.
        HostState start{};         ///< Of a tape that is not the first.
    };

    struct Result {
        HostState weights;  ///< The derivatives by the state at the tape's start, or just after the initial formulas.
        HostState sums;     ///< As Pullback::sums(), but each parameter's as one number.
        HostState end;      ///< The state that the tape has led to.
        std::vector<std::pair<std::size_t, double>> values{};  ///< Of the seeds' diagnostics, by seed.
        double size = 0;                                       ///< The greatest sum of |weight times value| at a seed.
    };

    Reversal(const Tape& tape, const Assignment& device, Varied varied, const std::vector<Observed>& observed);

    [[nodiscard]] bool serves(const Tape& tape, const Varied& varied) const;
    /// Those of the tape's problem, with the slopes that Engine::set_parameters() takes.
    void take_values(const Tape& tape, const std::vector<double>& parameters);

    /// Returns the state at its end.
    HostState take(const Task& task);
    /// From the weights at its end, or from none.
    Result undo(const Task& task, const HostState& weights);

private:
    void plan(Planning& planning, const Tape& tape, const std::vector<NodeId>& observed);
    void plan_assignments(const AdjointPlanning& adjoint);
    void write_layer_slopes(const std::vector<double>& parameters);
    void begin(const Task& task);
    void advance(Step first, Step end);
    void reverse(Step first, Step end, std::size_t snapshot);
    void undo_move(Step move, Field before);
    void undo_seed(const Act& act, Field before);
    [[nodiscard]] std::size_t act_at(Step move) const;
    void select_bounds(const Act& steps);
    void report_progress();

    Varied varied_;
    std::size_t most_stages_ = 0;
    Step planned_moves_ = 0;
    Field weights_, seed_, sums_;
    std::vector<Field> snapshots_;
    std::vector<Pullback::LayerSlope> layer_slopes_;
    std::vector<Probe> probes_;
    std::unique_ptr<StepAdjoint> steps_;
    std::optional<ProgramId> undo_initial_;
    std::vector<ProgramId> undo_events_, undo_observed_;
    ProgramId measure_ = 0, add_up_ = 0;
    std::vector<NodeId> totals_;   ///< A scalar for each variation.
    NodeId value_ = 0, size_ = 0;  ///< Scalars.
    std::optional<Workspace> workspace_;

    // Of the present task.
    const Task* task_ = nullptr;
    std::vector<Step> first_moves_;  ///< By act, and last their count.
    Step held_ = 0;                  ///< The move before which the workspace's state lies; -1 if none.
    Step undone_ = 0;
    std::optional<StiffnessBounds> bounds_;
    Result result_;
};

}  // namespace dapple

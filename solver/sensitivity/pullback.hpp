#pragma once

#include "solver/plan/passes/program_builder.hpp"

namespace dapple {

/// What programs are differentiated by, besides the state.
struct Varied {
    /// For each variation, the parameters that move with it: one, and those that are written in terms of that.
    std::vector<std::vector<std::size_t>> parameters;
    std::vector<std::size_t> inputs;

    bool operator==(const Varied&) const = default;
};

/// Writes the programs that carry weights backwards through formulas. On their way they add, point by point, to the
/// derivatives by all that is varied.
///
/// The host computes tables of modes and the resistances of layers from the parameters. Such a value c enters as
/// c + e dc/dp, and the derivative by e at 0 is taken like any other.
class Pullback {
public:
    /// The derivative of a field of the layers, which the host must write.
    struct LayerSlope {
        std::size_t variation = 0, layer = 0;
        Field slope;
    };

    Pullback(Planning& planning, Varied varied);

    /// J^T w for these leaves. Its program must end with finish().
    Formulas through(ProgramBuilder& program, const Formulas& formulas, const Formulas& leaves,
                     const Formulas& weights);
    ProgramId finish(ProgramBuilder& program);

    /// One for each variation, to be summed over the grid; then one for each input.
    [[nodiscard]] Field sums() const { return sums_; }
    [[nodiscard]] const std::vector<LayerSlope>& layer_slopes() const { return layer_slopes_; }

private:
    using Nudges = std::map<std::pair<std::size_t, Bases>, Formula>;  ///< Each e, by its variation and its series.

    Formulas nudge(const Formulas& formulas, Nudges& nudges, NodeMap& originals);
    Formula slope_of(NodeId id, std::size_t variation);
    Formula slope_of_uniform(NodeId id, std::size_t variation);
    Formula slope_of_table(std::uint32_t index, std::size_t variation);
    Formula slope_of_layer(std::size_t layer, std::size_t variation);
    bool moves(const std::vector<NodeId>& formulas, std::size_t variation);
    bool moves(const ModeFunctions& functions, std::size_t variation);
    [[nodiscard]] std::size_t tables_holding(std::uint32_t index) const;

    Planning& planning_;
    Graph& graph_;
    Varied varied_;
    Field sums_;
    std::vector<LayerSlope> layer_slopes_;
    std::map<std::pair<std::size_t, std::size_t>, std::size_t> table_slopes_;  ///< By tables and variation.
    Formulas waiting_;                                                         ///< Fields for terms among the modes,
    std::map<std::size_t, Formula> from_modes_;                                ///< and what those add to each sum.
};

/// A step's formulas take the time from its rows. In these it runs from the time of the launch, and stops at the
/// launch's `elapsed`, which keeps it on one side of a switch.
Formulas with_times_of_launch(Planning& planning, Formulas formulas);

}  // namespace dapple

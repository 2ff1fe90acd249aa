#pragma once

#include "solver/plan/passes/graph_builder.hpp"

namespace dapple {

/// One field per species: its modes, or its values at the points where its linear part has no derivative.
struct Fields : std::vector<Formula> {};

Fields operator+(Fields a, const Fields& b);
Fields operator-(Fields a, const Fields& b);

/// As rows of the timed table.
enum class StageTime : std::uint32_t { start = 0, middle = 2, end = 4 };

/// What exponential schemes are written in. The state between steps is the fields alone: a step transforms them and
/// adds the transformed change, so rounding scales with the change, and a restart needs nothing else.
class ExponentialStep {
public:
    ExponentialStep(Planning& planning, std::vector<Weight> weights);

    /// Multiplication by one of the weights.
    std::function<Fields(const Fields&)> weight(std::size_t number);

    [[nodiscard]] const Fields& state() const { return state_; }
    Fields explicit_terms(const Fields& fields, StageTime time);

    /// Plans the step that adds this change to the state.
    void finish(const Fields& change);

private:
    /// Species that the linear part couples.
    struct Block {
        std::vector<std::size_t> species;
        std::vector<std::pair<std::size_t, std::size_t>> entries;  ///< Row and column of what a weight can hold.
        std::optional<std::size_t> tables;                         ///< None if the weights are the same for all modes,
        std::vector<NodeId> uniform_weights;                       ///< and then they are these.
    };

    void add_block(std::vector<std::size_t> species, const std::vector<std::vector<bool>>& reaches);
    Formula dealiased(Formula coefficients, const Bases& bases);

    Planning& planning_;
    const Problem& problem_;
    std::vector<Weight> weights_;
    GraphBuilder builder_;
    std::vector<Block> blocks_;
    std::vector<Bases> held_in_;
    std::map<Bases, std::size_t> masks_;
    Fields state_, noise_;
    GraphBuilder::Stage start_;
};

}  // namespace dapple

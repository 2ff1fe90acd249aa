#pragma once

#include "solver/builder/formula_reader.hpp"

namespace dapple {

/// Gives a Model its meaning: it parses the formulas, has the numerics chosen, resolves derivatives and splits the
/// rates. Whatever it cannot treat correctly it refuses, with an InputError that points into the model's text.
class ProblemBuilder {
public:
    /// Reads the names, the domain and the clock. The parameters in `values` take those in place of their formulas.
    explicit ProblemBuilder(Model model, const ParameterValues& values = {});
    ProblemBuilder(const ProblemBuilder&) = delete;
    ProblemBuilder& operator=(const ProblemBuilder&) = delete;

    /// The caller gives its inputs their values before build().
    Problem& problem() { return problem_; }
    /// For the constants and times of whatever else goes with the model.
    FormulaReader& formulas() { return formulas_; }

    /// Reads the rest. With `like`, the same model under other values, it keeps that one's unit of time.
    void build(const EarlierNumerics& earlier = {}, const Problem* like = nullptr);
    /// A hash of what each output means, by its key, such as "diagnostics.values.mass".
    [[nodiscard]] const std::map<std::string, std::uint64_t>& meanings() const { return meanings_; }

private:
    void read_domain();
    void read_clock();
    NodeId read_condition(const SourceText& source);
    void read_shape(const SourceText& source, bool is_new);
    void read_events();
    void read_outputs();
    /// Where its species live, or else where all do; it must be one place.
    Location location_of_field(NodeId formula);
    /// Not a number where it has no value.
    NodeId blanked(NodeId field);
    NodeId read_history(NodeId call);
    NodeId read_observed(const SourceText& source, const std::string& key);
    void read_columns(const SourceText& entry);

    Problem problem_;
    const Model& model_;
    FormulaReader formulas_;
    std::map<std::string, std::uint64_t> meanings_;
};

/// For a model with no inputs.
Problem build_problem(Model model);

/// The problem's own model with the same inputs, under other numerics or other values of some parameters.
Problem rebuild_problem(const Problem& problem, const ParameterValues& values, const EarlierNumerics& numerics);

}  // namespace dapple

#pragma once

#include "solver/builder/formula_reader.hpp"
#include "solver/builder/method_judge.hpp"
#include "solver/model/equations/split.hpp"

namespace dapple {

/// One species' rate, with its derivatives resolved.
struct Equation {
    const Model::Species& written;
    SourcedFormula source;
    NodeId rate;
    RateSplit for_strang;
};

/// Sets the method that a ground calls for, or the spectral one without any. Returns why no method can serve, if so.
std::optional<std::string> take_method(const std::optional<Ground>& ground, Numerics& numerics);

/// The one place that decides a problem's Numerics, each with its reason. Every step needs what has been read under the
/// one before. It refuses what the user asks for, if that cannot serve.
class NumericsChoice {
public:
    NumericsChoice(FormulaReader& formulas, Problem& problem, EarlierNumerics earlier)
        : model_(*problem.model),
          formulas_(formulas),
          problem_(problem),
          numerics_(problem.numerics),
          earlier_(std::move(earlier)) {}

    /// From the formulas as parsed. The walls, the noise and the cutoffs must be known.
    void choose_method(const std::vector<SourcedFormula>& rates, const std::vector<NodeId>& initial_values,
                       const std::vector<NodeId>& other_formulas);
    /// And how the reaction is stepped.
    void choose_scheme(const std::vector<Equation>& equations);
    /// Once the whole problem has been read.
    void choose_decomposition();

private:
    [[nodiscard]] bool is_local() const { return numerics_.method != Method::spectral; }
    [[nodiscard]] bool may_keep_method(bool needs_volumes, bool needs_series) const;
    void refuse_ambiguous_drifts(const std::vector<SourcedFormula>& rates) const;
    void choose_by_state(const std::vector<NodeId>& initial_values);
    void choose_local_scheme();
    [[nodiscard]] bool is_scheme_open() const;
    [[nodiscard]] bool can_turn_implicit() const;
    [[nodiscard]] bool leaves_stiffness_to_implicit() const;
    [[nodiscard]] std::vector<Scheme> open_schemes(const std::vector<Equation>& equations) const;
    bool choose_implicit(const std::vector<Equation>& equations);
    void choose_implicit_split(const std::vector<Equation>& equations);
    void choose_spectral_scheme(const std::vector<Equation>& equations);
    void choose_reaction_steps(const std::vector<Equation>& equations);

    const Model& model_;
    FormulaReader& formulas_;
    Problem& problem_;
    Numerics& numerics_;
    EarlierNumerics earlier_;
};

}  // namespace dapple

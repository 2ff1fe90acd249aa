#pragma once

#include <set>
#include <unordered_set>

#include "solver/builder/expansion.hpp"
#include "solver/language/language.hpp"
#include "solver/model/equations/derivative_reader.hpp"
#include "solver/model/model.hpp"

namespace dapple {

/// A formula and the text that it came from.
struct SourcedFormula {
    SourceText source;
    ParsedFormula parsed;
    std::set<std::size_t> rates_held{};  ///< The species whose ddt() it holds, directly or through their rates.

    [[nodiscard]] NodeId root() const { return parsed.root; }
};

/// Where a formula stands, which decides what it may hold.
enum class Place { constant, initial, rate, event, output, shape, held_wall, influx };

/// Reads the formulas of one model into a problem's graph.
class FormulaReader {
public:
    /// Declares the names of an expanded model, and reads its reactions.
    /// The problem's grid must already have its number of dimensions.
    /// The parameters in `values` take those in place of their formulas.
    FormulaReader(const Model& model, Problem& problem, const ParameterValues& values = {});

    /// For a formula that kernels will compute: it counts against the limits on size.
    SourcedFormula read_for_kernels(const SourceText& source, Place place);
    /// The same, with its derivatives resolved as plain ones.
    NodeId read_field(const SourceText& source, Place place);

    /// The same for one that has been read already.
    NodeId resolve(const SourcedFormula& formula);
    /// As it was parsed, and with no part in the limits.
    SourcedFormula read(const SourceText& source, Place place);

    /// The species' own rate, with its share of the reactions.
    const SourcedFormula& rate_of(std::size_t species);
    /// Counts a formula against the limits on size, and checks its constants.
    void admit_to_kernels(const SourcedFormula& formula);

    /// Of any type, and with no check of what it holds.
    Quantity value_of(const SourceText& source);
    /// Whether these hold a ddt() that has not been replaced.
    [[nodiscard]] bool holds_rates(const Components& components) const;

    /// A finite constant, as a node.
    NodeId constant(const SourceText& source);
    double real(const SourceText& source);
    std::int64_t integer(const SourceText& source, std::int64_t lowest, std::int64_t highest);

    /// Points at the culprit, or at the definition that holds it.
    [[noreturn]] void refuse(const SourcedFormula& formula, NodeId culprit, std::string_view cause) const;

    /// Runs work on a formula, so that a TermError points into its text.
    void at_source(const SourcedFormula& formula, const std::function<void()>& work) const;

    /// Once the method has been chosen, and before any derivative is resolved.
    void use(std::unique_ptr<DerivativeReader> derivatives) { derivatives_ = std::move(derivatives); }
    DerivativeReader& derivatives() { return *derivatives_; }
    [[nodiscard]] const Scope& scope() const { return scope_; }

private:
    SourcedFormula parse(const SourceText& source);
    void insert_rates(SourcedFormula& formula);
    void check_place(const SourcedFormula& formula, Place place) const;
    void refuse_if_inside(const SourcedFormula& formula, NodeId culprit, std::string_view cause) const;
    void check_size(const SourcedFormula& formula);
    void check_constants(const SourcedFormula& formula) const;

    const Model& model_;
    Problem& problem_;
    Scope scope_;
    std::vector<SourcedFormula> reaction_parts_;
    std::map<std::size_t, SourcedFormula> rates_;  ///< By species, once they have been read.
    std::vector<std::size_t> open_rates_;          ///< Each waits for the next.
    bool has_seen_ddt_ = false;
    std::unordered_set<NodeId> counted_;
    std::unique_ptr<DerivativeReader> derivatives_;
    std::size_t total_operations_ = 0, total_operators_ = 0;
};

}  // namespace dapple

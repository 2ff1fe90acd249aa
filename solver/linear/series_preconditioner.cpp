// With each coefficient replaced by its mean, the system has one small matrix for each mode. Terms of odd order are
// left to the iteration, and so is the coupling of species whose walls differ.
#include <algorithm>
#include <utility>
#include "solver/formula/calculus.hpp"
#include "solver/formula/elimination.hpp"
#include "solver/linear/linear_system.hpp"
#include "solver/model/equations/split.hpp"
#include "solver/model/spectral/symbol.hpp"
#include "solver/plan/passes/graph_builder.hpp"

namespace dapple {
namespace {

/// The mean coefficient of each operator on each unknown.
using FrozenTerms = std::map<std::pair<std::size_t, Multiplier>, Formula>;

class SeriesPreconditioner {
public:
    SeriesPreconditioner(Planning& planning, const LinearSystem& system, ProgramBuilder& prepare)
        : planning_(planning),
          graph_(planning.plan.graph),
          system_(system),
          builder_(planning),
          state_(builder_.state()) {
        const std::size_t count = system.species.size();
        std::vector<bool> is_differentiated(count);
        for (const NodeId equation : system.terms) {
            FrozenTerms& row = rows_.emplace_back(freeze(equation));
            std::erase_if(row, [](const auto& term) {
                return std::ranges::any_of(term.first.second.orders, [](std::size_t order) { return order % 2 != 0; });
            });
            for (auto& [key, mean] : row) {
                if (key.second != Multiplier{}) is_differentiated[key.first] = true;
                if (!graph_[mean.id].is_field) continue;
                const Formula scalar = planning.declare_scalar();
                prepare.set(scalar, std::exchange(mean, scalar));
            }
            Formulas& slopes = point_slopes_.emplace_back();
            for (const Formula unknown : system.unknowns) slopes.push_back(discretised(slope(equation, unknown.id)));
        }
        // A species that is never differentiated has no walls, and goes with the first that is.
        const auto first =
            static_cast<std::size_t>(std::ranges::find(is_differentiated, true) - is_differentiated.begin());
        for (std::size_t i = 0; i < count; ++i)
            bases_.push_back(first == count
                                 ? at_points
                                 : planning.problem.species[system.species[is_differentiated[i] ? i : first]].bases());
    }

    /// Whether the pointwise terms have slopes that differ from point to point, or join series.
    [[nodiscard]] bool corrects_points() const {
        for (std::size_t row = 0; row < rows_.size(); ++row) {
            for (std::size_t column = 0; column < rows_.size(); ++column) {
                const Formula own = point_slopes_[row][column];
                if (graph_[own.id].is_field || (!own.is(0) && bases_[row] != bases_[column])) return true;
            }
        }
        return false;
    }

    /// So it is where the equations are a linear part, as an exponential scheme would take it, of even order.
    [[nodiscard]] bool is_exact() {
        Problem problem = planning_.problem;
        problem.graph = graph_;
        for (std::size_t row = 0; row < rows_.size(); ++row) {
            const RateSplit split =
                split_rate(problem, system_.terms[row], problem.species[system_.species[row]], LinearTerms::all);
            const auto is_left = [&](Formula unknown) { return contains(problem.graph, split.remainder, unknown.id); };
            const auto is_odd = [&](const LinearTerm& term) {
                return odd_parts(problem.graph, problem.grid, term.multiplier) != std::vector<AxisSet>{0};
            };
            if (std::ranges::any_of(system_.unknowns, is_left) || std::ranges::any_of(split.terms, is_odd))
                return false;
        }
        return !corrects_points();
    }

    Formulas operator()(Formulas vector) {
        std::vector<std::vector<Formula>> matrix;
        for (std::size_t row = 0; row < rows_.size(); ++row) {
            matrix.push_back(
                row_of(row, [&](const Multiplier& multiplier) { return symbol(multiplier, bases_[row]); }));
            matrix.back().push_back(to_modes(vector[row], bases_[row]));
        }
        const std::vector<Formula> modes = solve_by_elimination(matrix);
        for (std::size_t i = 0; i < vector.size(); ++i) {
            // Only the uniform mode has no curvature.
            const Formula own =
                system_.floats[i] ? choose(symbol({{}, 1, {}}, bases_[i]), modes[i], zero(graph_)) : modes[i];
            vector[i] = builder_.convert(own, bases_[i], at_points);
        }
        return corrects_points() ? correct_points(vector) : vector;
    }

private:
    /// A term that has just been summed from the same series needs no transform.
    Formula to_modes(Formula value, const Bases& bases) {
        Formula modes = zero(graph_), rest = modes;
        const auto is_uniform = [](const Node& node) { return !node.is_field; };
        for (const auto& [factor, atom] : summands(graph_, value.id, &Node::is_field, is_uniform)) {
            NodeId inner = atom;
            for (std::size_t axis = 0; axis < planning_.problem.grid.dimensions && graph_[inner].op == Op::inverse;
                 ++axis)
                inner = graph_[inner].operands[0];
            const Formula term{&graph_, atom}, series{&graph_, inner};
            const bool is_summed = inner != atom && builder_.convert(series, bases, at_points).id == atom;
            (is_summed ? modes : rest) = is_summed ? modes + factor * series : rest + factor * term;
        }
        return modes + builder_.convert(rest, at_points, bases);
    }

    Formula discretised(Formula formula) { return builder_.evaluate(state_, formula.id, at_points); }

    Formula slope(NodeId formula, NodeId atom) {
        return differentiate(
            graph_, formula, [&](NodeId id) { return describe(graph_[id].op).apply == nullptr; },
            [&](NodeId id) { return zero(graph_).number(id == atom ? 1 : 0); });
    }

    const FrozenTerms& freeze(NodeId formula) {
        if (const auto known = frozen_.find(formula); known != frozen_.end()) return known->second;
        FrozenTerms terms;
        for (const NodeId atom :
             graph_.walk({formula}, [](const Node& node) { return describe(node.op).apply != nullptr; })) {
            const Node node = graph_[atom];
            const auto column = static_cast<std::size_t>(std::ranges::find(system_.unknowns, atom, &Formula::id) -
                                                         system_.unknowns.begin());
            const FrozenTerms inner = is_operator(node.op) ? freeze(node.argument())
                                      : column < system_.species.size()
                                          ? FrozenTerms{{{column, {}}, zero(graph_).number(1)}}
                                          : FrozenTerms{};
            Formula mean = inner.empty() ? zero(graph_) : discretised(slope(formula, atom));
            if (mean.is(0)) continue;
            if (graph_[mean.id].is_field)
                mean = mean.call(Op::total) / mean.number(static_cast<double>(volume(planning_.problem.grid.points)));
            for (const auto& [key, coefficient] : inner) {
                Multiplier multiplier = key.second;
                if (node.op == Op::derivative) ++multiplier.orders.at(OperatorCode::unpack(node.index).axis);
                if (node.op == Op::lap) ++multiplier.laplacians;
                if (is_operator(node.op) && node.op != Op::derivative && node.op != Op::lap)
                    multiplier.filters.push_back(atom);
                Formula& sum = terms.try_emplace({key.first, multiplier}, zero(graph_)).first->second;
                sum = sum + mean * coefficient;
            }
        }
        return frozen_[formula] = std::move(terms);
    }

    /// Its even part.
    Formula symbol(const Multiplier& multiplier, const Bases& bases) {
        if (multiplier == Multiplier{}) return zero(graph_).number(1);
        const ModeTables& tables = builder_.tables_of(multiplier, bases);
        return tables.parts.at(0) != 0
                   ? zero(graph_)
                   : planning_.formula(graph_.leaf(Op::table, static_cast<std::uint32_t>(tables.first)));
    }

    std::vector<Formula> row_of(std::size_t row, const std::function<Formula(const Multiplier&)>& symbol_of) {
        std::vector<Formula> entries(rows_.size(), zero(graph_));
        entries[row] = system_.diagonal(row);
        for (const auto& [key, mean] : rows_[row]) {
            if (bases_[key.first] == bases_[row])
                entries[key.first] = entries[key.first] - system_.factors[row] * mean * symbol_of(key.second);
        }
        return entries;
    }

    // For one wave of middle length, it multiplies by the mean matrix, and solves each point's own. Together with the
    // series that is exact where either the derivatives or the variation of the slopes are negligible.
    Formulas correct_points(const Formulas& vector) {
        const Grid& grid = planning_.problem.grid;
        const auto of_middle_wave = [&](const Multiplier& multiplier) {
            double product = multiplier.filters.empty() ? 1 : 0, laplacian = 0;
            for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
                const double curvature = -std::pow(nyquist_wavenumber(grid, axis) / 4, 2);
                product *= std::pow(curvature, multiplier.orders.at(axis) / 2), laplacian += curvature;
            }
            return zero(graph_).number(product * std::pow(laplacian, multiplier.laplacians));
        };
        std::vector<std::vector<Formula>> own;
        for (std::size_t row = 0; row < rows_.size(); ++row) {
            const std::vector<Formula> mean = row_of(row, of_middle_wave);
            own.push_back(row_of(row, [&](const Multiplier& multiplier) {
                return multiplier == Multiplier{} ? zero(graph_) : of_middle_wave(multiplier);
            }));
            Formula product = zero(graph_);
            for (std::size_t column = 0; column < rows_.size(); ++column) {
                own[row][column] = own[row][column] - system_.factors[row] * point_slopes_[row][column];
                product = product + mean[column] * vector[column];
            }
            own[row].push_back(product);
        }
        const std::vector<Formula> solved = solve_by_elimination(own);
        return {solved.begin(), solved.end()};
    }

    Planning& planning_;
    Graph& graph_;
    const LinearSystem system_;
    GraphBuilder builder_;
    GraphBuilder::Stage state_;
    std::map<NodeId, FrozenTerms> frozen_;
    std::vector<FrozenTerms> rows_;
    std::vector<Formulas> point_slopes_;  ///< [row][column]
    std::vector<Bases> bases_;
};

}  // namespace

Preconditioner plan_series_preconditioner(Planning& planning, const LinearSystem& system, ProgramBuilder& prepare) {
    const auto series = std::make_shared<SeriesPreconditioner>(planning, system, prepare);
    return {[series](const Formulas& vector) { return (*series)(vector); },
            Formulas(system.species.size(), zero(planning.plan.graph).number(1)), !series->corrects_points(),
            series->is_exact()};
}

}  // namespace dapple

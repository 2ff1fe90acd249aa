#include "solver/schemes/exponential_step.hpp"

#include <algorithm>
#include <memory>
#include <numbers>

#include "solver/plan/flow_schedule.hpp"
#include "solver/plan/mode_tables.hpp"
#include "solver/plan/scalars.hpp"
#include "solver/schemes/schemes.hpp"

namespace dapple {
namespace {

using Complex = std::complex<double>;

/// Whether the linear part leads from one species to another, in any number of steps.
Relation couplings(const Problem& problem, bool both_ways) {
    const std::size_t count = problem.species.size();
    Relation reaches(count, std::vector<bool>(count));
    for (std::size_t row = 0; row < count; ++row) {
        reaches[row][row] = true;
        for (const LinearTerm& term : problem.species[row].terms) {
            reaches[row][term.species] = true;
            if (both_ways) reaches[term.species][row] = true;
        }
    }
    return transitive_closure(std::move(reaches));
}

bool is_dealiased(const Grid& grid, double share, const Mode& mode, std::size_t axis) {
    return std::abs(mode.k.at(axis)) * grid.spacing(axis) / std::numbers::pi > share + 1e-12;
}

/// The weights of one block at any mode, as [weight][entry].
class BlockWeights {
public:
    BlockWeights(const Problem& problem, const std::vector<std::size_t>& species,
                 std::vector<std::pair<std::size_t, std::size_t>> entries, std::vector<Weight> weights)
        : grid_(problem.grid),
          dealias_(problem.dealias),
          dt_(problem.clock.dt),
          entries_(std::move(entries)),
          weights_(std::move(weights)),
          linear_(species.size() * species.size()) {
        for (const std::size_t s : species) {
            Species& row = rows_.emplace_back(problem.species[s]);
            for (LinearTerm& term : row.terms) {
                term.species =
                    static_cast<std::size_t>(std::find(species.begin(), species.end(), term.species) - species.begin());
            }
        }
    }

    void operator()(Symbols& symbols, const Mode& mode, std::span<Complex> values) {
        const std::size_t size = rows_.size();
        std::fill(linear_.begin(), linear_.end(), 0);
        for (std::size_t row = 0; row < size; ++row) {
            for (const LinearTerm& term : rows_[row].terms) linear_[row * size + term.species] += symbols(term, mode);
        }
        const std::vector<Complex>& matrices = weights_of_linear();
        auto next = values.begin();
        for (std::size_t w = 0; w < weights_.size(); ++w) {
            for (const auto& [row, column] : entries_) {
                bool is_dropped = false;
                for (std::size_t axis = 0; axis < 3; ++axis) {
                    if (!rows_[row].drops_nyquist.at(axis)) continue;
                    is_dropped = is_dropped || mode.is_nyquist.at(axis) || is_dealiased(grid_, dealias_, mode, axis);
                }
                *next++ = !is_dropped     ? matrices[(w * size + row) * size + column]
                          : row == column ? -weights_[w].expm1
                                          : 0;
            }
        }
    }

private:
    /// Matrices are dear, and many modes share a |k|.
    const std::vector<Complex>& weights_of_linear() {
        constexpr std::size_t most_remembered_values = std::size_t{1} << 22;
        std::vector<Complex>* matrices = &scalars_;
        if (linear_.size() > 1 || linear_[0].imag() != 0) {
            if (known_.size() * linear_.size() * weights_.size() > most_remembered_values) known_.clear();
            matrices =
                &known_[std::string(reinterpret_cast<const char*>(linear_.data()), linear_.size() * sizeof(Complex))];
            if (!matrices->empty()) return *matrices;
        }
        matrices->resize(weights_.size() * linear_.size());
        compute_weights(linear_, dt_, weights_, *matrices);
        return *matrices;
    }

    Grid grid_;
    double dealias_, dt_;
    std::vector<Species> rows_;  ///< Their terms count species within the block.
    std::vector<std::pair<std::size_t, std::size_t>> entries_;
    std::vector<Weight> weights_;
    std::vector<Complex> linear_, scalars_;
    std::unordered_map<std::string, std::vector<Complex>> known_;
};

}  // namespace

Fields operator+(Fields a, const Fields& b) {
    for (std::size_t s = 0; s < a.size(); ++s) a[s] = a[s] + b[s];
    return a;
}

Fields operator-(Fields a, const Fields& b) {
    for (std::size_t s = 0; s < a.size(); ++s) a[s] = a[s] - b[s];
    return a;
}

ExponentialStep::ExponentialStep(Planning& planning, std::vector<Weight> weights)
    : planning_(planning),
      problem_(planning.problem),
      weights_(std::move(weights)),
      builder_(planning),
      held_in_(problem_.species.size(), at_points),
      start_(builder_.state(0)) {
    const Relation reaches = couplings(problem_, false), shares_block = couplings(problem_, true);
    for (std::size_t s = 0; s < problem_.species.size(); ++s) {
        std::vector<std::size_t> members;
        for (std::size_t other = 0; other < problem_.species.size(); ++other) {
            if (shares_block[s][other]) members.push_back(other);
        }
        if (members.front() == s) add_block(std::move(members), reaches);
    }
    for (std::size_t s = 0; s < problem_.species.size(); ++s) {
        state_.push_back(builder_.convert(start_.points[s], at_points, held_in_[s]));
        if (held_in_[s] != at_points) start_.modes[s] = state_[s];
    }
    for (std::size_t s = 0; s < problem_.species.size(); ++s) {
        noise_.push_back(builder_.evaluate(start_, noise_rate(planning, problem_.species[s]).id, held_in_[s]));
    }
}

void ExponentialStep::add_block(std::vector<std::size_t> species, const Relation& reaches) {
    Block& block = blocks_.emplace_back(Block{std::move(species), {}, {}, {}});
    bool needs_modes = false;
    std::vector<AxisSet> parts;
    for (std::size_t row = 0; row < block.species.size(); ++row) {
        const Species& own = problem_.species[block.species[row]];
        needs_modes = needs_modes || own.drops_nyquist != std::array<bool, 3>{} ||
                      (problem_.dealias < 1 && !planning_.formula(own.remainder).is(0));
        for (const LinearTerm& term : own.terms) {
            needs_modes = needs_modes || term.multiplier != Multiplier{};
            for (const AxisSet part : odd_parts(problem_.graph, problem_.grid, term.multiplier)) parts.push_back(part);
        }
        for (std::size_t column = 0; column < block.species.size(); ++column) {
            if (reaches[block.species[row]][block.species[column]]) block.entries.emplace_back(row, column);
        }
    }
    BlockWeights weights(problem_, block.species, block.entries, weights_);
    const Bases bases = problem_.species[block.species[0]].bases(problem_.grid);
    const std::size_t functions = weights_.size() * block.entries.size();
    if (needs_modes) {
        block.tables = add_mode_tables(planning_, {bases, closure(parts), functions, 0, std::move(weights)});
        for (const std::size_t s : block.species) held_in_[s] = bases;
    } else {
        Symbols symbols(problem_.graph, problem_.grid);
        block.uniform_weights.resize(functions);
        weights(symbols, Mode(problem_.grid, bases, {}), block.uniform_weights);
    }
}

std::function<Fields(const Fields&)> ExponentialStep::weight(std::size_t number) {
    return [this, number](const Fields& fields) {
        Plan& plan = planning_.plan;
        Fields product;
        product.assign(fields.size(), zero(plan.graph));
        for (const Block& block : blocks_) {
            std::size_t function = number * block.entries.size();
            for (const auto& [row, column] : block.entries) {
                const Formula field = fields[block.species[column]];
                Formula& sum = product[block.species[row]];
                sum = sum + (block.tables
                                 ? multiply_modes(plan.mode_tables[*block.tables], function, field)
                                 : planning_.formula(plan.graph.datum(block.uniform_weights[function].real())) * field);
                ++function;
            }
        }
        return product;
    };
}

Formula ExponentialStep::dealiased(Formula coefficients, const Bases& bases) {
    if (problem_.dealias == 1 || coefficients.is(0)) return coefficients;
    const auto [mask, is_new] = masks_.try_emplace(bases);
    const auto keeps = [grid = problem_.grid, share = problem_.dealias](Symbols&, const Mode& mode,
                                                                        std::span<Complex> values) {
        values[0] = 1;
        for (std::size_t axis = 0; axis < 3; ++axis) {
            if (is_dealiased(grid, share, mode, axis)) values[0] = 0;
        }
    };
    if (is_new) mask->second = add_mode_tables(planning_, {bases, {0}, 1, 0, keeps});
    return multiply_modes(planning_.plan.mode_tables[mask->second], 0, coefficients);
}

Fields ExponentialStep::explicit_terms(const Fields& fields, StageTime time) {
    FlowBuilder::Stage later = builder_.state(static_cast<std::uint32_t>(time));
    for (std::size_t s = 0; s < fields.size(); ++s) {
        later.points[s] = builder_.convert(fields[s], held_in_[s], at_points);
        if (held_in_[s] != at_points) later.modes[s] = fields[s];
    }
    FlowBuilder::Stage& stage = time == StageTime::start ? start_ : later;
    Fields terms;
    for (std::size_t s = 0; s < fields.size(); ++s) {
        terms.push_back(dealiased(builder_.evaluate(stage, problem_.species[s].remainder, held_in_[s]), held_in_[s]));
    }
    return terms + noise_;
}

void ExponentialStep::finish(const Fields& change) {
    std::vector<FlowResult> results;
    for (std::size_t s = 0; s < change.size(); ++s) {
        const Formula next = start_.points[s] + builder_.convert(change[s], held_in_[s], at_points);
        results.push_back({cut_off(next, problem_.species[s]).id, s});
    }
    plan_stepping_scalars(planning_, values_of(results));
    planning_.plan.cycle = {plan_stepping_flow(planning_, results)};
}

}  // namespace dapple

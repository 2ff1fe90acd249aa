#include "solver/coefficients/coefficients.hpp"

#include "solver/coefficients/mode_tabulator.hpp"
#include "solver/model/equations/stabiliser.hpp"
#include "solver/model/spectral/low_rank_halo.hpp"
#include "solver/support/parallel.hpp"

namespace dapple {
Coefficients::Coefficients(const Problem& problem, const Plan& plan)
    : problem_(problem),
      plan_(plan),
      values_(plan.graph),
      bounds_{std::vector<double>(problem.bounded_coefficients().size())},
      symbols_(std::in_place, values_, problem.grid) {
    update();
}

void Coefficients::set_parameters(std::span<const double> values) {
    given_.assign(values.begin(), values.end());
    const std::size_t count = problem_.parameters.size();
    for (std::size_t i = 0; i < count; ++i) {
        const NodeId parameter = problem_.parameters[i].formula;
        values_.set_value(parameter, values[i]);
        for (std::size_t v = 0; v < plan_.variations.size(); ++v) {
            const auto slope = plan_.variations[v].slopes.find(parameter);
            if (slope != plan_.variations[v].slopes.end())
                values_.set_value(slope->second, given_.at(count + v * (count + 1) + i));
        }
    }
    symbols_.emplace(values_, problem_.grid);
    update();
}

void Coefficients::set_stiffness(const StiffnessBounds& bounds) {
    bounds_ = bounds;
    update();
}

void Coefficients::set_step(double dt, bool is_noisy) {
    values_.set_value(plan_.dt, dt);
    values_.set_value(plan_.noise_switch, is_noisy ? 1 : 0);
    update();
}

void Coefficients::move_parameters(std::size_t variation, double side) {
    const std::size_t count = problem_.parameters.size();
    const auto slopes = std::span(given_).subspan(count + variation * (count + 1), count + 1);
    for (std::size_t i = 0; i < count; ++i)
        values_.set_value(problem_.parameters[i].formula, given_[i] + side * slopes.back() * slopes[i]);
    symbols_.emplace(values_, problem_.grid);
    compute_variables();
}

double Coefficients::distance_along(std::size_t variation) const {
    const std::size_t count = problem_.parameters.size();
    return given_.empty() ? 1 : given_[count + variation * (count + 1) + count];
}

std::vector<double> Coefficients::slopes_along(std::size_t variation,
                                               const std::function<std::vector<double>()>& measure) {
    if (given_.empty()) return std::vector<double>(measure().size());
    move_parameters(variation, 1);
    std::vector<double> slopes = measure();
    move_parameters(variation, -1);
    const std::vector<double> below = measure();
    move_parameters(variation, 0);
    const double distance = 2 * distance_along(variation);
    for (std::size_t i = 0; i < slopes.size(); ++i) slopes[i] = (slopes[i] - below[i]) / distance;
    return slopes;
}

void Coefficients::update() {
    for (std::size_t v = 0; v < plan_.variations.size(); ++v) {
        std::map<NodeId, NodeId> computed = plan_.variations[v].slopes;
        for (const NamedFormula& parameter : problem_.parameters) computed.erase(parameter.formula);
        if (computed.empty()) continue;
        const std::vector<double> slopes = slopes_along(v, [&] {
            std::vector<double> own;
            own.reserve(computed.size());
            for (const auto& entry : computed) own.push_back(values_[entry.first].value);
            return own;
        });
        auto slope = slopes.begin();
        for (const auto& entry : computed) values_.set_value(entry.second, *slope++);
    }
    compute_variables();
}

void Coefficients::compute_variables() {
    if (problem_.numerics.has_stages()) {
        stages_ = choose_stages(problem_, bounds_, dt());
        values_.set_value(plan_.stage_step, dt() / static_cast<double>(stages_.substeps));
    }
    values_.update_constants();
    auto bound = bounds_.coefficients.begin();
    for (const auto& [species, strength] : plan_.stabilisers) {
        const Node& exact = values_[problem_.species[species].stabilised.value().diffusivity];
        const double diffusivity = exact.is_constant() ? exact.value : *bound;
        values_.set_value(strength, stabiliser_strength(problem_, values_, species, diffusivity, dt()));
        ++bound;
    }
    if (!plan_.stabilisers.empty()) values_.update_constants();
    for (const auto& [block, variables] : plan_.uniform_weights) {
        const ModeTables uniform{even_bases(problem_.grid), {0}, block};
        const std::vector<double> weights = tabulate_values(uniform, {}, 0, 1);
        for (std::size_t i = 0; i < weights.size(); ++i) values_.set_value(variables[i], weights[i]);
    }
    if (!plan_.uniform_weights.empty()) values_.update_constants();
}

std::vector<double> Coefficients::leading_values() const {
    std::vector<double> leading;
    for (std::size_t axis = 0; axis < 3; ++axis)
        leading.insert(leading.end(), {problem_.grid.first_point(axis), problem_.grid.spacing(axis)});
    leading.push_back(values_[plan_.substep].value);
    return leading;
}

std::vector<double> Coefficients::stepping_constants() const {
    std::vector<double> constants = leading_values();
    for (const NodeId id : plan_.constants.formulas) constants.push_back(values_[id].value);
    return constants;
}

std::vector<double> Coefficients::halo_basis() const {
    const Decomposition& decomposition = plan_.decomposition;
    return compress_halo({problem_, values_, dt(), decomposition.reach}, problem_.precision,
                         decomposition.compressed_planes)
        .value_or(LowRankHalo{})
        .basis;
}

std::vector<double> Coefficients::arguments_of(const ModeTables& tables) const {
    std::vector<double> arguments = tables.variation ? given_ : std::vector<double>{};
    for (const LinearTerm& term : terms_in(tables.functions)) {
        if (std::holds_alternative<BlockWeights>(tables.functions))
            arguments.push_back(values_[term.coefficient].value);
        for (const NodeId filter : term.multiplier.filters) {
            const Node& node = values_[filter];
            if (node.op == Op::average) continue;
            for (const NodeId id : values_.walk({node.operands[node.op == Op::convolve ? 0 : 1]})) {
                if (values_[id].op == Op::parameter) arguments.push_back(values_[id].value);
            }
        }
    }
    const auto* block = std::get_if<BlockWeights>(&tables.functions);
    if (block == nullptr) return arguments;
    for (const std::size_t s : block->mixes_noise() ? block->species : std::vector<std::size_t>{})
        arguments.insert(arguments.end(), {values_[problem_.species[s].noise].value,
                                           values_[problem_.species[s].conserved_noise].value});
    arguments.push_back(dt());
    return arguments;
}

std::vector<double> Coefficients::tabulate(const ModeTables& tables, const Box& box, std::size_t first,
                                           std::size_t entries) {
    const auto values = [&] { return tabulate_values(tables, box, first, entries); };
    return tables.variation ? slopes_along(*tables.variation, values) : values();
}

std::vector<double> Coefficients::tabulate_values(const ModeTables& tables, const Box& box, std::size_t first,
                                                  std::size_t entries) {
    for (const LinearTerm& term : terms_in(tables.functions)) symbols_->prepare(term.multiplier);
    std::vector<double> table(tables.count() * entries);
    constexpr std::size_t least_share = 2048;
    parallel_for(entries, least_share, [&](std::size_t from, std::size_t end) {
        ModeTabulator tabulator(problem_, plan_.decomposition, tables, box, *symbols_, dt());
        tabulator.fill(first + from, end - from, std::span(table).subspan(from), entries);
    });
    return table;
}

}  // namespace dapple

#include "solver/coefficients/coefficients.hpp"

#include "solver/coefficients/mode_tabulator.hpp"
#include "solver/model/spectral/low_rank_halo.hpp"
#include "solver/support/parallel.hpp"

namespace dapple {
namespace {

std::complex<double> complex_expm1(std::complex<double> z) {
    const double half_sine = std::sin(z.imag() / 2);
    return {std::expm1(z.real()) * std::cos(z.imag()) - 2 * half_sine * half_sine,
            std::exp(z.real()) * std::sin(z.imag())};
}

}  // namespace

Coefficients::Coefficients(const Problem& problem, const Plan& plan)
    : problem_(problem), plan_(plan), values_(plan.graph), symbols_(std::in_place, values_, problem.grid) {
    update();
}

void Coefficients::set_parameters(std::span<const double> values) {
    for (std::size_t i = 0; i < values.size(); ++i) values_.set_value(problem_.parameters[i].formula, values[i]);
    symbols_.emplace(values_, problem_.grid);
    update();
}

void Coefficients::set_step(double dt, bool is_noisy) {
    values_.set_value(plan_.dt, dt);
    values_.set_value(plan_.noise_switch, is_noisy ? 1 : 0);
    update();
}

void Coefficients::update() {
    values_.update_constants();
    for (const auto& [block, variables] : plan_.uniform_weights) {
        const ModeTables uniform{even_bases(problem_.grid), {0}, block};
        const std::vector<double> weights = tabulate(uniform, {}, 0, 1);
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

Propagator Coefficients::propagator(const AxisDiffusion& diffusion, std::size_t species) const {
    const Grid& grid = diffusion.lines.grid;
    const std::size_t axis = diffusion.axis, length = grid.points.at(axis);
    const Bases bases = even_bases(grid);
    std::optional<Taper> taper;
    if (tapered_axis(problem_) == axis) taper.emplace(problem_, values_, dt(), plan_.decomposition.reach);
    Propagator propagator{ComplexLine(length), ComplexLine(length)};
    constexpr std::size_t least_share = 1 << 14;
    parallel_for(length, least_share, [&](std::size_t first, std::size_t end) {
        Symbols symbols(values_, grid);
        for (Index3 index{}; first < end; ++first) {
            index.at(axis) = first;
            const Mode mode(grid, bases, index);
            std::complex<double> symbol = 0;
            for (const LinearTerm& term : problem_.species[species].terms) symbol += symbols(term, mode);
            propagator.own[first] =
                (taper ? taper->growth(species, mode.k.at(axis) * grid.spacing(axis)) : complex_expm1(symbol * dt())) /
                static_cast<double>(length);
        }
    });
    if (!grid.has_walls(axis)) return propagator;
    // Mode k of the Fourier transform holds cosines k and length - k.
    const ComplexLine cosines = propagator.own;
    parallel_for(length, least_share, [&](std::size_t first, std::size_t end) {
        for (std::size_t k = first; k < end; ++k) {
            const std::complex<double> half_difference = (cosines[k] - cosines[(length - k) % length]) / 2.0;
            propagator.own[k] -= half_difference;
            propagator.mirrored[k] = half_difference * std::conj(unit_root(k, 2 * length));
        }
    });
    return propagator;
}

std::vector<double> Coefficients::propagator_table(const AxisDiffusion& diffusion, std::size_t transform_length,
                                                   const std::vector<std::size_t>& modes) const {
    std::vector<double> table;
    for (const std::size_t species : diffusion.species) {
        Propagator own = propagator(diffusion, species);
        if (transform_length > own.own.size()) own = padded(std::move(own), transform_length);
        for (const std::size_t k : modes) {
            const std::array parts{own.own[k].real(), own.own[k].imag(), own.mirrored[k].real(),
                                   own.mirrored[k].imag()};
            table.insert(table.end(), parts.begin(), parts.begin() + diffusion.propagator_width);
        }
    }
    return table;
}

std::vector<double> Coefficients::halo_basis() const {
    const Decomposition& decomposition = plan_.decomposition;
    return compress_halo({problem_, values_, dt(), decomposition.reach}, problem_.precision,
                         decomposition.compressed_planes)
        .value_or(LowRankHalo{})
        .basis;
}

std::vector<double> Coefficients::arguments_of(const ModeTables& tables) const {
    std::vector<double> arguments;
    for (const LinearTerm& term : terms_in(problem_, tables.functions)) {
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
    if (std::holds_alternative<BlockWeights>(tables.functions)) arguments.push_back(dt());
    return arguments;
}

std::vector<double> Coefficients::tabulate(const ModeTables& tables, const Box& box, std::size_t first,
                                           std::size_t entries) {
    for (const LinearTerm& term : terms_in(problem_, tables.functions)) symbols_->prepare(term.multiplier);
    std::vector<double> table(tables.count() * entries);
    constexpr std::size_t least_share = 2048;
    parallel_for(entries, least_share, [&](std::size_t from, std::size_t end) {
        ModeTabulator tabulator(problem_, plan_.decomposition, tables, box, *symbols_, dt());
        for (; from < end; ++from) tabulator.add_entry(first + from, std::span(table).subspan(from), entries);
    });
    return table;
}

}  // namespace dapple

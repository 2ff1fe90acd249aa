#include "solver/coefficients/propagators.hpp"

#include <numeric>
#include "solver/support/parallel.hpp"

namespace dapple {
namespace {

constexpr std::size_t least_modes = 1 << 14;

std::complex<double> complex_expm1(std::complex<double> z) {
    if (z.imag() == 0) return std::expm1(z.real());
    const double half_sine = std::sin(z.imag() / 2);
    return {std::expm1(z.real()) * std::cos(z.imag()) - 2 * half_sine * half_sine,
            std::exp(z.real()) * std::sin(z.imag())};
}

}  // namespace

Propagators::Propagators(const Problem& problem, const Plan& plan, const Coefficients& coefficients, const Pass& pass)
    : problem_(problem),
      coefficients_(coefficients),
      diffusion_(*diffusion_in(pass)),
      length_(diffusion_.lines.grid.points.at(diffusion_.axis)),
      modes_(length_),
      transform_length_(length_),
      symbols_(problem.species.size()) {
    const Grid& grid = diffusion_.lines.grid;
    const Graph& values = coefficients.values();
    std::iota(modes_.begin(), modes_.end(), 0);
    if (const auto* line = std::get_if<LinePass>(&pass))
        modes_ = held_mode_order(line->shape), transform_length_ = line->shape.length;
    if (tapered_axis(problem) == diffusion_.axis)
        taper_.emplace(problem, values, coefficients.dt(), plan.decomposition.reach);
    for (const std::size_t s : diffusion_.species) {
        symbols_[s].constant.resize(length_);
        for (const LinearTerm& term : problem.species[s].terms) {
            const bool is_timed = !values[term.coefficient].is_constant();
            ComplexLine& sum =
                is_timed ? symbols_[s].timed.emplace_back(term.coefficient, length_).second : symbols_[s].constant;
            parallel_for(length_, least_modes, [&](std::size_t first, std::size_t end) {
                Symbols symbols(values, grid);
                const Bases bases = even_bases(grid);
                for (Index3 index{}; first < end; ++first) {
                    index.at(diffusion_.axis) = first;
                    const Mode mode(grid, bases, index);
                    sum[first] += is_timed ? symbols(term.multiplier, mode) : symbols(term, mode);
                }
            });
        }
    }
    for (std::size_t k = 0; k < length_ && grid.has_walls(diffusion_.axis); ++k)
        mirror_phases_.push_back(std::conj(unit_root(k, 2 * length_)));
}

Propagator Propagators::of_species(std::size_t species, const Integrals& integrals) const {
    const Grid& grid = diffusion_.lines.grid;
    const auto& [constant, timed] = symbols_[species];
    const double dt = coefficients_.dt();
    Propagator propagator{ComplexLine(length_), ComplexLine(length_)};
    if (constant.empty()) return propagator;
    ComplexLine& own = propagator.own;
    for (const auto& [coefficient, symbol] : timed) {
        const double integral = integrals ? integrals(coefficient) : problem_.value_at_start(coefficient) * dt;
        for (std::size_t k = 0; k < length_; ++k) own[k] += integral * symbol[k];
    }
    parallel_for(length_, least_modes, [&, &constant = constant](std::size_t first, std::size_t end) {
        for (std::size_t k = first, axis = diffusion_.axis; k < end; ++k) {
            own[k] = (taper_ ? taper_->growth(species,
                                              wavenumber(grid, axis, even_bases(grid).at(axis), k) * grid.spacing(axis))
                             : complex_expm1(own[k] + constant[k] * dt)) /
                     static_cast<double>(length_);
        }
    });
    if (mirror_phases_.empty()) return propagator;
    // Mode k of the Fourier transform holds cosines k and length - k.
    const ComplexLine cosines = own;
    for (std::size_t k = 0; k < length_; ++k) {
        const std::complex<double> half_difference = (cosines[k] - cosines[k == 0 ? 0 : length_ - k]) / 2.0;
        own[k] -= half_difference;
        propagator.mirrored[k] = half_difference * mirror_phases_[k];
    }
    return propagator;
}

std::vector<double> Propagators::table(const Integrals& integrals) const {
    std::vector<double> table;
    table.reserve(diffusion_.species.size() * modes_.size() * diffusion_.propagator_width);
    for (const std::size_t species : diffusion_.species) {
        Propagator own = of_species(species, integrals);
        if (transform_length_ > length_) own = padded(std::move(own), transform_length_);
        for (const std::size_t k : modes_) {
            const std::array parts{own.own[k].real(), own.own[k].imag(), own.mirrored[k].real(),
                                   own.mirrored[k].imag()};
            table.insert(table.end(), parts.begin(), parts.begin() + diffusion_.propagator_width);
        }
    }
    return table;
}

}  // namespace dapple

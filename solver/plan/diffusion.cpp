#include "solver/plan/diffusion.hpp"

#include <algorithm>
#include <cmath>

#include "solver/model/taper.hpp"
#include "solver/plan/lanes.hpp"
#include "solver/plan/layout.hpp"
#include "solver/plan/padded_gains.hpp"

namespace dapple {
namespace {

std::optional<LineShape> diffusion_shape(const Planning& planning, const AxisDiffusion& diffusion) {
    if (!planning.options.fuse) return std::nullopt;
    const Grid& lines = diffusion.lines.grid;
    const LineWork work = line_work(planning, lines, diffusion.axis, planning.problem.species.size());
    if (!is_smooth(work.length)) return choose_padded_shape(work, planning.limits);
    std::optional<LineShape> shape = choose_line_shape(work, planning.limits);
    // Passes in 3D wait for memory, and need their registers for more groups.
    const bool may_go_abreast = work.fields == 2 && diffusion.species.size() == 2 && lines.dimensions == 2 &&
                                !lines.is_walled.at(diffusion.axis);
    if (shape && may_go_abreast) shape = abreast_shape(*shape, work, planning.limits).value_or(*shape);
    return shape;
}

SpeciesLoop choose_species_loop(const Planning& planning, const LinePass& pass) {
    constexpr std::size_t most_unrolled = 4;
    const std::size_t species = planning.problem.species.size();
    if (pass.shape.abreast > 1) return SpeciesLoop::unrolled;
    if (pass.shape.is_serial)
        return pass.lanes > 1 && species <= most_unrolled ? SpeciesLoop::unrolled : SpeciesLoop::indexed;
    if (!pass.shape.fits_registers(divide_up(species, pass.is_padded() ? 2 : 1), planning.real_size()))
        return SpeciesLoop::indexed;
    // Rotating keeps a compiler from spending registers on the next species, so that more groups run at once. That
    // outweighs the moves, except where few groups fit anyway.
    const bool is_crowded = planning.real_size() > sizeof(float) || pass.shape.exchange_parts > 1;
    return is_crowded && species <= most_unrolled ? SpeciesLoop::unrolled : SpeciesLoop::rotated;
}

LinePass plan_fused(Planning& planning, AxisDiffusion diffusion, const LineShape& shape, bool reacts) {
    const Problem& problem = planning.problem;
    Plan& plan = planning.plan;
    const BufferId twiddles = plan.add_buffer("tables", shape.twiddle_count() * 2 * planning.real_size());

    LinePass pass{std::move(diffusion), shape, twiddles, reacts};
    const std::size_t lines = problem.species.size() * (pass.diffusion.axis == 2 ? 2 : 1) + 1;
    pass.lanes = choose_lanes(planning, shape, lines * shape.length);
    pass.species_loop = choose_species_loop(planning, pass);

    std::vector<NodeId> roots = plan.reaction.rates;
    roots.insert(roots.end(), plan.reaction.with_noise.begin(), plan.reaction.with_noise.end());
    const std::size_t evaluations = 2 * shape.held_points() * (problem.reaction_method == ReactionMethod::rk4 ? 4 : 2);
    pass.unrolls_points = pass.species_loop != SpeciesLoop::indexed &&
                          problem.reaction_method != ReactionMethod::stiff &&
                          is_worth_unrolling(plan.graph, plan.graph.walk(roots), evaluations);
    return pass;
}

std::complex<double> complex_expm1(std::complex<double> z) {
    const double half_sine = std::sin(z.imag() / 2);
    return {std::expm1(z.real()) * std::cos(z.imag()) - 2 * half_sine * half_sine,
            std::exp(z.real()) * std::sin(z.imag())};
}

}  // namespace

PassId plan_diffusion(Planning& planning, std::size_t axis, bool reacts) {
    const Problem& problem = planning.problem;
    const Cut& cut = planning.plan.cut;
    const Cut lines = cut.has_halos() && axis == cut.halo_axis ? cut.slab() : cut;
    AxisDiffusion diffusion{lines, axis, {}, lines.grid.is_walled.at(axis) ? 4U : 1U, 0};
    for (std::size_t s = 0; s < problem.species.size(); ++s) {
        if (!problem.species[s].terms.empty()) diffusion.species.push_back(s);
        for (const LinearTerm& term : problem.species[s].terms) {
            if (term.multiplier.orders.at(axis) % 2 != 0) diffusion.gain_width = 2;
        }
    }
    const std::optional<LineShape> shape = diffusion_shape(planning, diffusion);
    const std::size_t places = shape ? shape->held_modes() * shape->threads : lines.grid.points.at(axis);
    diffusion.gains = planning.plan.add_buffer(
        "tables", diffusion.species.size() * places * diffusion.gain_width * planning.real_size());
    if (shape) return planning.plan.add_pass(plan_fused(planning, diffusion, *shape, reacts));
    return planning.plan.add_pass(
        LibraryPass{diffusion, plan_library_chunks(planning, lines.grid, axis, diffusion.species.size())});
}

ModeGains diffusion_gains(const Problem& problem, const AxisDiffusion& diffusion, std::size_t species) {
    const Grid& grid = diffusion.lines.grid;
    const std::size_t length = grid.points.at(diffusion.axis);
    Symbols symbols(problem.graph, grid);
    const auto taper = tapered_axis(problem) == diffusion.axis ? std::optional(Taper(problem)) : std::nullopt;
    const auto gain = [&](std::size_t k) -> std::complex<double> {
        if (taper) {
            const double angle =
                wavenumber(grid, diffusion.axis, even_bases(grid).at(diffusion.axis), k) * grid.spacing(diffusion.axis);
            return taper->gain(species, angle) / static_cast<double>(length);
        }
        Index3 index{};
        index.at(diffusion.axis) = k;
        std::complex<double> symbol = 0;
        for (const LinearTerm& term : problem.species[species].terms)
            symbol += symbols(term, Mode(grid, even_bases(grid), index));
        return complex_expm1(symbol * problem.clock.dt) / static_cast<double>(length);
    };
    ModeGains gains;
    for (std::size_t k = 0; k < length; ++k) {
        std::complex<double> own = gain(k), mirrored = 0;
        if (grid.is_walled.at(diffusion.axis)) {
            // Mode k of the Fourier transform holds cosines k and length - k.
            mirrored = (own - gain((length - k) % length)) / 2.0;
            own -= mirrored;
            mirrored *= std::conj(unit_root(k, 2 * length));
        }
        gains.own.push_back(own);
        gains.mirrored.push_back(mirrored);
    }
    return gains;
}

std::vector<double> gain_table(const Problem& problem, const AxisDiffusion& diffusion, std::size_t transform_length,
                               const std::vector<std::size_t>& modes) {
    std::vector<double> table;
    for (const std::size_t species : diffusion.species) {
        ModeGains gains = diffusion_gains(problem, diffusion, species);
        if (transform_length > gains.own.size()) gains = padded(std::move(gains), transform_length);
        for (const std::size_t k : modes) {
            const std::array parts{gains.own[k].real(), gains.own[k].imag(), gains.mirrored[k].real(),
                                   gains.mirrored[k].imag()};
            table.insert(table.end(), parts.begin(), parts.begin() + diffusion.gain_width);
        }
    }
    return table;
}

}  // namespace dapple

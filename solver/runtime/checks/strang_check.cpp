#include <fmt/format.h>
#include <algorithm>
#include "solver/coefficients/propagators.hpp"
#include "solver/runtime/checks/pass_check.hpp"

namespace dapple {

void PassCheck::operator()(const LinePass& pass) {
    check_diffusion(pass, "the diffusion");
    if (pass.reacts) check_reaction(pass.diffusion.axis, {1, 0, 0});
}

void PassCheck::operator()(const LibraryDiffusionPass& pass) { check_diffusion(pass, "VkFFT's diffusion"); }

void PassCheck::operator()(const ReactionPass& /*pass*/) { check_reaction(0, {1, 1, 0}); }

void PassCheck::check_diffusion(const Pass& pass, std::string_view kernel) {
    const AxisDiffusion& diffusion = *diffusion_in(pass);
    const std::size_t length = diffusion.lines.grid.points.at(diffusion.axis);
    if (length > longest_checked_line) return;
    points_ =
        choose_points(diffusion.lines, diffusion.lines.subdomains == 1 ? 0 : site_.subdomain, diffusion.axis, true);
    HostFft fourier(length);
    const Propagators all(problem_, plan_, coefficients_, pass);
    if (diffusion.timed_row > 0) context_.upload(diffusion.propagators, all.table());
    for (std::size_t s = 0; s < problem_.species.size(); ++s) {
        const Propagator propagators = all.of_species(s);
        double largest = 0;
        for (const std::complex<double> propagator : propagators.own)
            largest = std::max(largest, std::abs(propagator) * static_cast<double>(length));
        each_pair(points_, length, [&](std::size_t first, std::size_t lines) {
            ComplexLine line(length), change(length);
            for (std::size_t i = 0; i < lines * length; ++i)
                line[i % length] +=
                    give(plan_.state, in_state(points_[first + i], s)).low * (i < length ? 1 : std::complex(0.0, 1.0));
            ComplexLine modes = line;
            fourier(modes);
            for (std::size_t k = 0; k < length; ++k)
                change[k] =
                    std::conj(propagators.own[k] * modes[k] + propagators.mirrored[k] * modes[(length - k) % length]);
            fourier(change);
            for (std::size_t i = 0; i < lines * length; ++i) {
                const std::complex<double> next = line[i % length] + std::conj(change[i % length]);
                const Interval bounds =
                    Interval::around(i < length ? next.real() : next.imag(), rounding_.relative * (1 + 32 * largest));
                answers_.expect(plan_.state, in_state(points_[first + i], s), rounding_(bounds));
            }
        });
    }
    launch(fmt::format("{} along {}", kernel, axis_name(diffusion.axis)), {0, 1, 0});
}

// Over a time so short that the species stay in a small box, any method adds that time times a rate from the box.
void PassCheck::check_reaction(std::size_t axis, const Span& one_half_step) {
    constexpr double usual_change = 0.004;
    const Reaction& reaction = plan_.reaction;
    if (!choose_cells(axis)) return;
    for (const Species& species : problem_.species) fetch(species.value, nullptr);
    for (const NodeId id : graph_.walk(reaction.rates)) fetch(id, nullptr);
    const std::vector<Values> first_rates = evaluate(reaction.rates);
    double fastest = 1 / coefficients_.dt() / 1e6;
    for (const Values& rates : first_rates) {
        for (const Interval& rate : rates) fastest = std::max(fastest, rate.is_finite() ? rate.magnitude() : 0);
    }
    const double duration = usual_change / fastest, substeps = static_cast<double>(problem_.numerics.substeps);
    if (duration / substeps < 1e6 * rounding_.absolute) return;
    upload_scalars(plan_.constants, duration / substeps);

    std::vector<Values> starts;
    for (const Species& species : problem_.species) {
        starts.push_back(known_.at(species.value));
        for (Interval& value : known_.at(species.value)) value = value + Interval::around(0, 2 * usual_change);
    }
    const std::vector<Values> rates = evaluate(reaction.rates);
    for (std::size_t i = 0; i < points_.size(); ++i) {
        const bool stays_in_box = std::ranges::all_of(
            rates, [&](const Values& own) { return duration * own[i].magnitude() < 2 * usual_change; });
        for (std::size_t s = 0; s < rates.size(); ++s) {
            // The weights of the stiff method's stages are exact only once it has converged.
            const Interval change = Interval::around(duration, duration / 100) * rates[s][i];
            known_.at(problem_.species[s].value)[i] =
                stays_in_box ? starts[s][i] + change + Interval::around(0, substeps * rounding_.relative) : Interval{};
        }
    }
    const std::vector<Values> results = evaluate(reaction.cut_off);
    for (std::size_t s = 0; s < results.size(); ++s) {
        for (std::size_t i = 0; i < points_.size(); ++i)
            answers_.expect(plan_.state, in_state(points_[i], s), results[s][i]);
    }
    // The launch takes all points. Where rates are not finite at 0, the stiff method would halve its step 30 times at
    // each.
    const bool is_stiff = problem_.numerics.reaction_method == ReactionMethod::stiff;
    if (is_stiff) answers_.fill(plan_.state, test_value(0));
    launch("the reaction", one_half_step);
    if (is_stiff) answers_.fill(plan_.state, 0);
}

}  // namespace dapple

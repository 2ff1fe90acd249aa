#pragma once

#include "solver/model/problem.hpp"

// The exact second derivative has the stencil 2 (-1)^(n+1) / n^2, which never ends. Tapered by exp(-(3.2 n / h)^2)
// it changes only near Nyquist, and a step of diffusion then reaches a few planes, which a halo can hold.
namespace dapple {

/// The axis that halos cross; none unless the problem asks for them and has two or three.
std::optional<std::size_t> tapered_axis(const Problem& problem);

/// The first part of the problem that halos cannot treat, in words.
std::optional<std::string> obstacle_to_halo(const Problem& problem);

/// A step of tapered diffusion, as a symmetric stencil that is cut where its tail is negligible and sums to 1.
class Taper {
public:
    static constexpr std::size_t longest_reach = 1024;

    /// The problem must have a tapered axis.
    explicit Taper(const Problem& problem) : Taper(problem, problem.graph, problem.clock.dt) {}
    /// For other values of the parameters and the step. A `fixed_reach` above 0 is kept whatever that leaves out.
    Taper(const Problem& problem, const Graph& values, double dt, std::size_t fixed_reach = 0);

    [[nodiscard]] std::size_t species_count() const { return spreads_.size(); }

    /// In planes to either side, for all species. Above longest_reach the stencils are not valid.
    [[nodiscard]] std::size_t reach() const { return reach_; }

    /// What a step adds to a plane from another, by their distance up to the reach.
    [[nodiscard]] const std::vector<double>& stencil(std::size_t species) const { return stencils_[species]; }

    /// D dt / spacing^2.
    [[nodiscard]] double spread(std::size_t species) const { return spreads_[species]; }

    /// What a step adds to a wave, as a share of it. The angle is per plane, so pi at Nyquist.
    [[nodiscard]] double growth(std::size_t species, double angle) const;

    /// The most by which one step misses the exact decay of a wave up to this angle, as a share of that decay.
    [[nodiscard]] double error_up_to(double angle) const;

private:
    std::vector<double> spreads_;
    std::vector<std::vector<double>> stencils_;
    std::size_t reach_ = 0;
};

}  // namespace dapple

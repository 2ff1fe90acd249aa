#pragma once

#include "workflow/config/configuration.hpp"
#include "workflow/run/resolution/spectral_tail.hpp"

namespace dapple {

/// Looks at the species now and then, for a sign that the grid no longer resolves them. It only reads the state.
///
/// A species is rough where its tail is a notable share of its range. Roughness that came with the initial data or
/// with an event is excused for as long as it fades, or is merely carried along.
class ResolutionCheck {
public:
    ResolutionCheck(Simulation& simulation, const Configuration& configuration, std::size_t staging_points);

    /// The step at which the run must halt for it, or `never`.
    [[nodiscard]] Step next_check() const { return next_check_ == never ? never : step_at(next_check_); }

    /// Looks if that is due at the present step, or if the run stops here. Returns the warning, once.
    std::optional<std::string> check(bool is_stopping);

private:
    /// What the last check saw of a species.
    struct Seen {
        std::vector<TailSampler::Line> feature;
        double energy = 0;
        double growth = 1;     ///< Of the energy, since the last disturbance.
        double magnitude = 0;  ///< The greatest ever.
        bool is_rough = false;
        bool is_excused = true;
        bool was_set = false;  ///< By an event, since the check before.
    };
    struct Finding {
        std::array<double, 3> shares{};  ///< The tail over the range, along the axes of the species' operators.
        bool was_rough = false;
        bool is_newly_found = false;  ///< It is rough only where the last check did not reach.
        bool is_left_over = false;    ///< It was rough, and that fades or is carried along.
    };

    // Checks are timed in ticks: steps of a given dt, or else equal parts of the run.
    [[nodiscard]] Step tick_at(Step step) const;
    [[nodiscard]] Step step_at(Step tick) const;

    Finding examine(LineReader& reader, std::size_t species);
    /// None if the step is to blame, and is being watched.
    std::optional<std::string> blame(std::size_t species, const std::array<double, 3>& shares);
    [[nodiscard]] std::vector<bool> set_since_last_check() const;
    void schedule(bool was_disturbed);
    [[nodiscard]] std::string warning(std::size_t species, const std::array<double, 3>& shares) const;

    Simulation& simulation_;
    const Configuration& configuration_;
    std::size_t staging_points_;
    Step interval_, next_check_;
    std::optional<Step> last_check_;
    Step last_checked_step_ = 0, checks_ = 0;
    std::vector<Seen> seen_;
    std::vector<std::array<bool, 3>> coupled_axes_;  ///< Of each species,
    std::optional<Method> method_;                   ///< under this.
    std::vector<std::vector<bool>> is_fed_by_;       ///< Whether a species depends on another, or is it.
};

/// For a run that fails or crawls: if a species is rough now, a sentence that says so and names a finer grid.
std::string blame_grid(Simulation& simulation);

}  // namespace dapple

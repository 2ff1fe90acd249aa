#pragma once

#include "app/config/configuration.hpp"
#include "app/run/line_survey.hpp"

namespace dapple {

/// Looks at the species now and then, for a sign that the grid no longer resolves them. It only reads the state.
///
/// A species is rough where its tail is a notable share of its range. Roughness that came with the initial data or
/// with an event is excused for as long as it fades, or is merely carried along.
class ResolutionWatch {
public:
    ResolutionWatch(Engine& engine, const Configuration& configuration, std::size_t slab_points);

    /// The step at which the run must halt for it, or `never`.
    [[nodiscard]] Step next_look() const { return next_look_; }

    /// Looks if that is due at the present step, or if the run stops here. Returns the warning, once.
    std::optional<std::string> look(bool is_stopping);

private:
    /// What the last look saw of a species.
    struct Seen {
        std::vector<LineSurvey::Line> feature;
        double energy = 0;
        double growth = 1;     ///< Of the energy, since the last disturbance.
        double magnitude = 0;  ///< The greatest ever.
        bool is_rough = false;
        bool is_excused = true;
        bool was_set = false;  ///< By an event, since the look before.
    };
    struct Finding {
        std::array<double, 3> shares{};  ///< The tail over the range, along the axes of the species' operators.
        bool was_rough = false;
        bool is_newly_found = false;  ///< It is rough only where the last look did not reach.
        bool is_left_over = false;    ///< It was rough, and that fades or is carried along.
    };

    Finding examine(std::size_t species);
    [[nodiscard]] std::vector<bool> set_since_last_look() const;
    void schedule(bool was_disturbed);
    [[nodiscard]] std::string warning(std::size_t species, const std::array<double, 3>& shares) const;

    Engine& engine_;
    const Configuration& configuration_;
    std::size_t slab_points_;
    Step interval_, next_look_;
    std::optional<Step> last_look_;
    std::vector<Seen> seen_;
    std::vector<std::array<bool, 3>> coupled_axes_;  ///< Of each species.
    std::vector<std::vector<bool>> is_fed_by_;       ///< Whether a species depends on another, or is it.
};

}  // namespace dapple

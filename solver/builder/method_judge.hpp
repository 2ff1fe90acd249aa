#pragma once

#include "solver/model/host/state_sample.hpp"

namespace dapple {

/// Why the spectral method would be wrong, and which one is right.
struct Ground {
    Method method = Method::finite_volume;
    std::string reason;
    /// With the first two, a finer grid would hardly help a transform.
    enum class Kind { invasion, materials, other } kind = Kind::other;
    double until = INFINITY;    ///< The time by which it has passed.
    bool follows_state = true;  ///< Otherwise it is in the equations, and no event changes it.
};

/// Finds, from the state, where a transform goes wrong since it is not local.
class MethodJudge {
public:
    /// It reads the rates as they were written, the walls, the noise, the cutoffs and any histories.
    explicit MethodJudge(Problem problem);
    /// Its own copy, which has further formulas. Samples must be of this.
    [[nodiscard]] const Problem& problem() const { return problem_; }

    /// Whether any state could give a ground; and whether one could arise by the steps alone.
    [[nodiscard]] bool can_find() const;
    [[nodiscard]] bool needs_watching() const { return can_invade_ || can_steepen(); }
    [[nodiscard]] bool can_steepen() const;

    /// Of a state that has been set. With the formulas that it came from, no jump between the sample's lines is missed.
    std::optional<Ground> judge_new(const StateSample& state, const std::vector<NodeId>& formulas = {});
    /// Of a state that the steps have led to.
    std::optional<Ground> judge_evolved(const StateSample& state);
    std::optional<Ground> find_invasion(const StateSample& state, bool counts_empty_species);
    /// In which no shock can form unseen from this state.
    [[nodiscard]] Step safe_steps(const StateSample& state) const;

private:
    /// How a species is moved, as pointwise formulas.
    struct Transport {
        int order = 0;
        NodeId diffusivity = 0, reaction = 0;
        std::array<NodeId, 3> speeds{};
        bool can_steepen = false;  ///< A speed follows the species.
        bool has_hidden_layer = false;
    };

    [[nodiscard]] std::optional<Ground> find_rough_transport(const StateSample& state, std::size_t species,
                                                             bool has_jump) const;
    /// The greatest cell Peclet number of the differences in a species' speed.
    [[nodiscard]] double steepening(const StateSample& state, std::size_t species) const;
    [[nodiscard]] std::optional<Ground> find_shock(const StateSample& state) const;
    std::optional<Ground> find_recorded_ringing(const StateSample& state);

    Problem problem_;
    std::vector<Transport> transport_;  ///< By species.
    bool can_invade_ = false;
};

bool has_held_wall(const Problem& problem);

}  // namespace dapple

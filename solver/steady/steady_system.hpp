#pragma once

#include "solver/solving/krylov.hpp"
#include "solver/steady/gmres.hpp"
#include "solver/steady/invariants.hpp"

namespace dapple {

/// The preconditioner's length at which GMRES converges best, and how it has served since it was chosen.
struct LengthChoice {
    double best = 1;
    std::size_t usual_products = 0;  ///< The most in the first solves.
    std::size_t solves = 0;
    bool is_slow = false;
};

/// The equations F(u) = 0 of a steady state on a device, with their Jacobian J. The preconditioner P is that of an
/// implicit step of some length h, so B = -P h J is near 1 for all but the slow modes.
///
/// J is singular along each sum that the equations conserve, and each shift of a pattern in a periodic box. Those
/// neutral directions open the space, and are kept out of all corrections.
class SteadySystem {
public:
    /// Of a steady_problem(), with room to find so many eigenvalues if they fit.
    SteadySystem(Problem problem, const Assignment& device, std::size_t eigenvalues);

    Workspace& workspace() { return workspace_.value(); }
    [[nodiscard]] const Problem& problem() const { return workspace_.value().problem(); }
    VectorSpace& space() { return space_.value(); }
    /// The first so many vectors of the space are for one algorithm at a time,
    [[nodiscard]] std::size_t room() const { return space_.value().size() - spare_vectors - own_vectors; }
    /// and these are the caller's.
    static constexpr std::size_t spare_vectors = 8;
    [[nodiscard]] Field spare(std::size_t number) const { return space_.value()[room() + number]; }
    [[nodiscard]] std::size_t most_eigenvalues() const { return most_eigenvalues_; }

    /// Takes up a new state: its scales, what is conserved about it, and a length for the preconditioner.
    void begin(const HostState& state) { find_conserved(state), choose_first_length(); }
    void find_conserved(const HostState& state);
    void choose_first_length();
    void set_state(const HostState& state);
    HostState state();
    void copy_state(Field to) { apply(copy_state_, {to}); }
    void take_state(Field from) { apply(take_state_, {from}); }
    void move_state(double factor, Field change);
    /// By species, the greatest in the state or in a vector.
    std::vector<double> magnitudes(std::optional<Field> vector = {});

    /// A species whose size is 0, or only rounding beside the others, takes its scale from them.
    void set_sizes(std::vector<double> sizes);
    [[nodiscard]] const std::vector<double>& scales() const { return scales_; }
    /// The inner product of the space, on the host.
    [[nodiscard]] double dot(const HostState& a, const HostState& b) const;
    [[nodiscard]] const std::vector<double>& volumes() const { return volumes_; }

    /// Writes the neutral directions about the present state, and returns their count.
    std::size_t find_neutral_directions(bool has_shifts = true);
    /// Of those, the last so many are shifts.
    [[nodiscard]] std::size_t shifts() const { return shifts_; }

    /// After any change of the state or of the parameters.
    void prepare(double length);
    [[nodiscard]] double length() const { return length_; }
    /// P h F, which has the units of the species.
    void residual(Field to);
    /// B v.
    void multiply(Field from, Field to);
    /// J v itself.
    void differentiate(Field from, Field to);
    /// P v, without any part that breaks what is conserved at each point unless that is to be kept.
    void precondition(Field from, Field to, bool keeps_all = false);
    /// Gives the solved species of a disturbance the values that follow from the others. The length must be 0.
    void complete(Field vector);
    /// h F for this length, into a vector that precondition() can take.
    void evaluate(Field to, double length);
    void keep_invariants(Field vector);

    /// B x = b, or with another product, to this share of b. It chooses the length again if that has become slow.
    bool solve(Field right_side, Field solution, double share, std::size_t neutral,
               std::function<void(Field, Field)> product = {});
    [[nodiscard]] double best_length() const { return choice_.best; }
    LengthChoice& length_choice() { return choice_; }
    void review_length();
    /// Of the finest waves.
    [[nodiscard]] double fastest_rate() const { return fastest_rate_; }

private:
    static constexpr std::size_t own_vectors = 3;

    void plan(Planning& planning, std::size_t eigenvalues);
    void plan_directions(Planning& planning, Field vector);
    void choose_length(double shortest, int rungs);
    void apply(ProgramId program, const std::vector<Field>& fields, const std::array<double, 8>& numbers = {});
    void estimate(Field to, bool keeps_all);
    [[nodiscard]] Field own(std::size_t number) const { return spare(spare_vectors + number); }

    std::vector<std::pair<std::size_t, std::vector<NodeId>>> slopes_;  ///< Of the species, along each axis of shifts.
    std::optional<VectorSpace> space_;
    std::size_t most_eigenvalues_ = 0;
    ProgramId evaluate_ = 0, differentiate_ = 0, move_ = 0, measure_ = 0, weigh_ = 0, mix_ = 0, copy_state_ = 0,
              take_state_ = 0;
    std::vector<ProgramId> shift_programs_;
    std::vector<NodeId> magnitudes_;  ///< Scalars.
    Field capacities_;
    std::optional<Workspace> workspace_;
    std::optional<KrylovSolver> krylov_;

    std::vector<double> scales_, volumes_;
    Invariants invariants_;
    std::size_t shifts_ = 0;
    double length_ = 0, fastest_rate_ = 0;
    LengthChoice choice_;
};

}  // namespace dapple

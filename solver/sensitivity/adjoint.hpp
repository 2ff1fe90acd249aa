#pragma once

#include "solver/sensitivity/reversal.hpp"
#include "solver/simulation.hpp"

namespace dapple {

/// Gradients of weighted sums of a run's fields and diagnostics, by the discrete adjoint of its steps.
///
///     Adjoint adjoint({"D", "initial.u"}, {{"mass", true}});
///     simulation.start_again({}, true);
///     simulation.advance_to(10);
///     const auto slopes = adjoint.gradient(simulation, {{simulation.moment(), 0, {1}}});
class Adjoint {
public:
    using Observed = Reversal::Observed;
    /// For each name one number, or one for each point.
    using Gradient = std::vector<std::vector<double>>;

    /// Each name is a parameter's, or "inputs.NAME" or "initial.NAME".
    Adjoint(std::vector<std::string> by, std::vector<Observed> observed);

    /// Throws InputError for a name that is unknown, and for what has no derivative.
    void check(const Simulation& simulation, Listener& listener = no_listener());

    /// The simulation must have recorded its course. Controlled steps are halved until the gradient has settled to the
    /// tolerance; if that is not to be `tested`, the division of the last call serves again. Throws Divergence if it is
    /// not finite.
    Gradient gradient(Simulation& simulation, std::vector<Seed> seeds, Listener& listener = no_listener(),
                      bool is_tested = true);

    /// The time that has gone into plans and kernels so far.
    [[nodiscard]] double building_seconds() const { return building_seconds_; }

private:
    struct Target {
        enum class Kind { parameter, input, initial } kind;
        std::size_t number;  ///< In the problem.
    };

    struct Sweep {
        Gradient gradient;
        Reversal::Result last;  ///< Of the last tape, with the values and the size of all.
    };

    [[nodiscard]] static Target find_target(const Simulation& simulation, const std::string& name);
    /// Sets varied_ and parameters_.
    void find_directions(const Simulation& simulation);
    Reversal& reversal_for(const Tape& tape, const Simulation& simulation, Listener& listener);
    Sweep sweep(Simulation& simulation, std::span<const Seed> seeds, Listener& listener);
    [[nodiscard]] double change_between(const Sweep& coarse, const Sweep& fine, const Simulation& simulation) const;
    void compare_with_run(const Sweep& found, Simulation& simulation, std::span<const Seed> seeds, double allowed,
                          Listener& listener) const;

    std::vector<std::string> by_;
    std::vector<Observed> observed_;
    std::vector<Target> targets_;
    Varied varied_;
    std::vector<double> parameters_;  ///< As Engine::set_parameters() takes them.
    std::unique_ptr<Reversal> reversal_;
    double building_seconds_ = 0;
    Step refinement_ = 0;  ///< Into which each controlled step is divided; 0 until that has been tested.
    Step least_refinement_ = 1;
};

}  // namespace dapple

#include "solver/schemes/exponential_step.hpp"

namespace dapple {

// Sums are grouped by when their terms are known, so that three fields per species wait between stages.
StepResult etdrk4_step(Planning& planning, const Formulas& state) {
    ExponentialStep step(planning, state,
                         {{.is_half_step = true, .expm1 = 1},
                          {.is_half_step = true, .phi1 = 1},

                          {.phi1 = 1, .phi2 = -3, .phi3 = 4},
                          {.phi2 = 2, .phi3 = -4},
                          {.phi2 = -1, .phi3 = 4}});
    const auto half_growth = step.weight(0), q = step.weight(1);
    const auto first = step.weight(2), middle = step.weight(3), last = step.weight(4);
    const auto growth = [&](const Formulas& u) {
        return half_growth(u) + half_growth(u) + half_growth(half_growth(u));
    };

    const Formulas u = step.state(), n_u = step.explicit_terms(u, StageTime::start);
    const Formulas a = u + half_growth(u) + q(n_u), n_a = step.explicit_terms(a, StageTime::middle);
    const Formulas b = u + half_growth(u) + q(n_a), n_b = step.explicit_terms(b, StageTime::middle);
    const Formulas c = a + half_growth(a) - q(n_u) + (q(n_b) + q(n_b)), n_c = step.explicit_terms(c, StageTime::end);
    return step.finish(growth(u) + first(n_u) + middle(n_a) + middle(n_b) + last(n_c), c);
}

}  // namespace dapple

#include "solver/schemes/exponential_step.hpp"

namespace dapple {

StepResult etdrk2_step(Planning& planning, const Formulas& state) {
    ExponentialStep step(planning, state, {{.expm1 = 1}, {.phi1 = 1}, {.phi2 = 1}});
    const auto growth = step.weight(0), first = step.weight(1), second = step.weight(2);

    const Formulas u = step.state(), n_u = step.explicit_terms(u, StageTime::start);
    const Formulas euler = growth(u) + first(n_u);
    const Formulas a = u + euler, n_a = step.explicit_terms(a, StageTime::end);
    return step.finish(euler - second(n_u) + second(n_a), a);
}

}  // namespace dapple

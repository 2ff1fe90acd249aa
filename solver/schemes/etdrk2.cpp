#include "solver/schemes/exponential_step.hpp"
#include "solver/schemes/schemes.hpp"

namespace dapple {

void plan_etdrk2(Planning& planning) {
    ExponentialStep step(planning, {{.expm1 = 1}, {.phi1 = 1}, {.phi2 = 1}});
    const auto growth = step.weight(0), first = step.weight(1), second = step.weight(2);

    const Fields u = step.state(), n_u = step.explicit_terms(u, StageTime::start);
    const Fields euler = growth(u) + first(n_u);
    const Fields a = u + euler, n_a = step.explicit_terms(a, StageTime::end);
    step.finish(euler - second(n_u) + second(n_a), a);
}

}  // namespace dapple

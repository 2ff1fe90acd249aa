#pragma once

#include "solver/formula/algebra.hpp"

namespace dapple {

/// How far Newton's method may move a species' value at a wall, if that is positive. `earlier` is the guess before the
/// present one. A law that saturates would throw the guess past 0, where it may have no value, and a sigmoid would
/// throw it back and forth for ever. So it falls to a tenth at most, unless `may_cross_zero`, and turns back no further
/// than the geometric mean of the two.
inline Formula safeguarded_change(Formula change, Formula present, Formula earlier, bool may_cross_zero) {
    const Formula are_positive = present.call(Op::min, earlier).call(Op::greater, change.number(0));
    // Even where it is not used, a root must have a finite slope, for the adjoint.
    const auto root = [&](Formula value) { return choose(are_positive, value, value.number(1)).call(Op::sqrt); };
    const Formula to_mean = root(present) * root(earlier) - present;
    const Formula falling = may_cross_zero ? change : change.call(Op::max, change.number(-0.9) * present);
    const Formula bounded = choose(earlier.call(Op::greater, present), falling.call(Op::min, to_mean),
                                   choose(earlier.call(Op::less, present), falling.call(Op::max, to_mean), falling));
    return choose(are_positive, bounded, change);
}

}  // namespace dapple

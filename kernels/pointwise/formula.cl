// The operations of the formula language, with elementary.cl; solver/formula/operations.cpp has the host's.

#define TRUTH(condition) ((condition) ? REAL(1.0) : REAL(0.0))

#define op_negate(a) (-(a))
#define op_walls(a) (a)
#define op_recorded(a) (a)
#define op_add(a, b) ((a) + (b))
#define op_subtract(a, b) ((a) - (b))
#define op_multiply(a, b) ((a) * (b))
#define op_divide(a, b) ((a) / (b))
#define op_less(a, b) TRUTH((a) < (b))
#define op_less_equal(a, b) TRUTH((a) <= (b))
#define op_greater(a, b) TRUTH((a) > (b))
#define op_greater_equal(a, b) TRUTH((a) >= (b))
#define op_equal(a, b) TRUTH((a) == (b))
#define op_not_equal(a, b) TRUTH((a) != (b))
#define op_and(a, b) TRUTH(((a) != 0) & ((b) != 0))
#define op_or(a, b) TRUTH(((a) != 0) | ((b) != 0))
#define op_not(a) TRUTH((a) == 0)
#define op_if(c, a, b) ((c) != 0 ? (a) : (b))
#define op_tan tan
#define op_asin asin
#define op_acos acos
#define op_atan atan
#define op_atan2 atan2
#define op_sinh sinh
#define op_cosh cosh
#define op_log10 log10
#define op_sqrt sqrt
#define op_abs fabs
#define op_floor floor
#define op_hypot hypot
#define op_erf erf
#define op_erfc erfc
#define op_ratio(a, b, slope) ((b) == 0 ? REAL(1.0) : (a) / (b))

INLINE real op_sign(real a) { return a != a ? a : TRUTH(a > 0) - TRUTH(a < 0); }
INLINE real op_heaviside(real a) { return (1 + op_sign(a)) / 2; }

// Most gates move little in a step, and a short series then saves a GPU time. In double precision it would lose, and
// a CPU's lanes would take both branches.
INLINE real op_exprel(real a) {
#if !defined IS_CPU && !DOUBLE_PRECISION
    if (fabs(a) < 0.25f) {
        const float tail = fma(fma(fma(a, 1.0f / 5040, 1.0f / 720), a, 1.0f / 120), a, 1.0f / 24);
        return fma(fma(fma(tail, a, 1.0f / 6), a, 0.5f), a, 1.0f);
    }
#endif
    return a == 0 ? 1 : a == INFINITY ? a : op_expm1(a) / a;
}

INLINE real op_sech(real a) {
    const real decay = op_exp(a < 0 ? a : -a);
    return 2 * decay / fma(decay, decay, REAL(1.0));
}

INLINE real op_min(real a, real b) { return a < b || a != a ? a : b; }
INLINE real op_max(real a, real b) { return a > b || a != a ? a : b; }

INLINE real op_mod(real dividend, real divisor) {
    const real rest = fmod(dividend, divisor);
    return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

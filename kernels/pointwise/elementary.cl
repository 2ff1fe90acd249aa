// exp, log, sin and their relatives for a CPU, with no branch and no call. The compiler can then turn a formula that
// holds them into vectors, which PoCL's own functions prevent.

#ifdef IS_CPU

#if DOUBLE_PRECISION
typedef long Bits;
#define as_bits as_long
#define as_real as_double
#define FRACTION_BITS 52
#define EXPONENT_BIAS 1023
#define EXP_TERMS 13
#define LOG_TERMS 11
#define EXP_LIMIT 750  // past both overflow and underflow
#define LN2_HIGH 0x1.62e42ffp-1
#define LN2_LOW -0x1.718432a1b0e26p-35
#define SINE_TERMS 8
#define HALF_PI_HIGH 0x1.921fb54442d18p+0
#define HALF_PI_MIDDLE 0x1.1a62633145c07p-54
#define HALF_PI_LOW -0x1.f1976b7ed8fbcp-110
#else
typedef int Bits;
#define as_bits as_int
#define as_real as_float
#define FRACTION_BITS 23
#define EXPONENT_BIAS 127
#define EXP_TERMS 7
#define LOG_TERMS 5
#define EXP_LIMIT 110
#define LN2_HIGH 0x1.62e4p-1f
#define LN2_LOW 0x1.7f7d1cp-20f
#define SINE_TERMS 5
#define HALF_PI_HIGH 0x1.921fb6p+0f
#define HALF_PI_MIDDLE -0x1.777a5cp-25f
#define HALF_PI_LOW -0x1.ee59dap-50f
#endif

// From here on all numbers are whole, so adding it rounds.
#define ALL_WHOLE ((real)((Bits)1 << FRACTION_BITS))

INLINE real power_of_two(Bits exponent) { return as_real((exponent + EXPONENT_BIAS) << FRACTION_BITS); }
INLINE real magnitude(real x) { return as_real(as_bits(x) & ~as_bits(REAL(-0.0))); }
INLINE real with_sign_of(real x, real positive) {
    return as_real(as_bits(positive) | (as_bits(x) & as_bits(REAL(-0.0))));
}
INLINE bool is_whole(real positive) { return (positive >= ALL_WHOLE) | (positive + ALL_WHOLE - ALL_WHOLE == positive); }

// 2^doublings (1 + growth)
typedef struct {
    Bits doublings;
    real growth;
} Exponential;

// Of high + low, where low is small.
INLINE Exponential split_exp(real high, real low) {
    const real bounded = high > EXP_LIMIT ? EXP_LIMIT : high < -EXP_LIMIT ? -EXP_LIMIT : high;
    const real offset = REAL(1.5) * ALL_WHOLE, shifted = fma(bounded, REAL(1.4426950408889634), offset);
    const real n = shifted - offset, rest = fma(n, -LN2_HIGH, bounded) + fma(n, -LN2_LOW, bounded == high ? low : 0);
    real series = 0, factorial = 1;
    UNROLL for (int k = 2; k <= EXP_TERMS; ++k) factorial *= k;
    UNROLL for (int k = EXP_TERMS; k >= 2; factorial /= k--) series = fma(series, rest, 1 / factorial);
    const Exponential result = {high == high ? as_bits(shifted) - as_bits(offset) : 0, fma(rest * rest, series, rest)};
    return result;
}

// In two factors, since the power of two alone may be out of range.
INLINE real joined(Exponential e) {
    return (1 + e.growth) * power_of_two(e.doublings >> 1) * power_of_two(e.doublings - (e.doublings >> 1));
}

INLINE real op_exp(real x) { return joined(split_exp(x, 0)); }

INLINE real less_one(Exponential e) {
    const real scale = power_of_two(e.doublings);
    return fma(scale, e.growth, scale - 1);
}

INLINE real op_expm1(real x) {
    const real saturated = 40;
    const Exponential e = split_exp(x, 0);
    return magnitude(x) > saturated ? joined(e) - 1 : less_one(e);
}

INLINE real op_tanh(real x) {
    const real saturated = 20, size = magnitude(x);
    const real grown = less_one(split_exp(2 * (size > saturated ? saturated : size), 0));
    return with_sign_of(x, grown / (grown + 2));
}

// The logarithm, and what its rounding left out. With x = 2^n (1 + f) and s = f / (2 + f), it is n ln 2 + 2 atanh s.
typedef struct {
    real high, low;
} Logarithm;

INLINE Logarithm split_log(real x) {
    const bool is_tiny = x < power_of_two(1 - EXPONENT_BIAS);
    const Bits bits = as_bits(magnitude(is_tiny ? x * ALL_WHOLE : x));
    const Bits exponent = (bits - as_bits(REAL(0.70710678118654752))) >> FRACTION_BITS;
    const real n = (int)exponent - (is_tiny ? FRACTION_BITS : 0);
    const real f = as_real(bits - exponent * ((Bits)1 << FRACTION_BITS)) - 1;
    const real divisor = 2 + f, inverse = 1 / divisor, s = f * inverse, z = s * s;
    const real s_low = fma(-s, f - (divisor - 2), fma(-s, divisor, f)) * inverse;
    real series = 0;
    UNROLL for (int k = LOG_TERMS; k >= 1; --k) series = fma(series, z, REAL(2.0) / (2 * k + 1));
    const real leading = fma(n, LN2_HIGH, 2 * s);
    const real rest = (n * LN2_HIGH - leading + 2 * s) + fma(n, LN2_LOW, fma(s * z, series, 2 * fma(s_low, z, s_low)));
    const real sum = leading + rest;
    const Logarithm result = {x == 0 ? -INFINITY : x < 0 ? NAN : x < INFINITY ? sum : x, leading - sum + rest};
    return result;
}

INLINE real op_log(real x) { return split_log(x).high; }

// The second term is what the rounding of 1 + x took from the logarithm.
INLINE real op_log1p(real x) {
    const real sum = 1 + x;
    return op_log(sum) + ((sum > 0) & (sum < ALL_WHOLE) ? (x - (sum - 1)) / sum : 0);
}

INLINE real op_pow(real x, real y) {
    const Logarithm base = split_log(magnitude(x));
    const real product = y * base.high;
    const real power = joined(split_exp(product, fma(y, base.low, fma(y, base.high, -product))));
    const real size = (y == 0) | (x == 1) | ((x == -1) & (y == y)) ? 1 : power;
    if (!is_whole(magnitude(y))) return (x < 0) & (x > -INFINITY) ? NAN : size;
    return is_whole(magnitude(y) / 2) ? size : with_sign_of(x, size);
}

INLINE real less_quarter_turns(real x, real n) {
    return fma(-n, HALF_PI_LOW, fma(-n, HALF_PI_MIDDLE, fma(-n, HALF_PI_HIGH, x)));
}

// sin(size + quarters pi/2). A size too large to count its quarter turns first loses whole turns, which errs by far
// less than its own rounding. Where that rounding spans a million turns, it counts as 0.
INLINE real turned_sine(real size, int quarters) {
    const real two_over_pi = REAL(0.63661977236758134), turns = size * (two_over_pi / 4);
    const real whole_turns = turns >= ALL_WHOLE ? turns : turns + ALL_WHOLE - ALL_WHOLE;
    const real x = size > ALL_WHOLE * ALL_WHOLE / 4 ? size - size
                   : size > ALL_WHOLE / 4           ? less_quarter_turns(size, 4 * whole_turns)
                                                    : size;
    const real offset = REAL(1.5) * ALL_WHOLE, shifted = fma(x, two_over_pi, offset);
    const real rest = less_quarter_turns(x, shifted - offset), square = rest * rest;
    real odd = 0, even = 0, factorial = 1;
    UNROLL for (int k = 2; k <= 2 * SINE_TERMS + 1; ++k) factorial *= k;
    UNROLL for (int k = 2 * SINE_TERMS + 1; k >= 3; factorial /= k * (k - 1), k -= 2) {
        odd = fma(odd, -square, 1 / factorial);
        even = fma(even, -square, k / factorial);
    }
    const Bits quadrant = as_bits(shifted) + quarters;
    const real value = (quadrant & 1) != 0 ? fma(-square, even, REAL(1.0)) : fma(-square * rest, odd, rest);
    return (quadrant & 2) != 0 ? -value : value;
}

INLINE real op_sin(real x) { return turned_sine(magnitude(x), 0) * with_sign_of(x, 1); }
INLINE real op_cos(real x) { return turned_sine(magnitude(x), 1); }

#else
#define op_sin sin
#define op_cos cos
#define op_exp exp
#define op_expm1 expm1
#define op_log log
#define op_log1p log1p
#define op_tanh tanh
#define op_pow pow
#endif

// Turns points into the coefficients of a real series and back; see solver/plan/passes/transform_tables.hpp.

// Where a transform's tables start; -1 for one that it does without.
typedef struct {
    int mode_weights, point_factors, mirror_shift;
} RealTransform;

// Hartley's, with no derivative.
#define FORWARD_WEIGHTS ((real4)(1, 1, 1, -1) * (REAL(0.5) / LENGTH))
#define INVERSE_WEIGHTS ((real4)(1, -1, 1, 1) * REAL(0.5))

// As mirror_of(), for the modes of the line itself where the transform is longer.
INLINE uint mirror_in_line(uint k, uint shift) { return k + shift == 0 ? 0 : LINE_POINTS - shift - k; }

INLINE Complex with_factor(Complex z, RealTransform real_transform, __global const real2* tables, uint point) {
    return real_transform.point_factors < 0 ? z : times(z, tables[real_transform.point_factors + point]);
}

INLINE __global const real4* mode_weights(RealTransform real_transform, __global const real2* tables) {
    return (__global const real4*)(tables + max(real_transform.mode_weights, 0));
}

// Turns points into the coefficients of a real series and back; see solver/plan/series_tables.hpp.

// Where a transform's tables start; -1 for one that it does without.
typedef struct {
    int mode_weights, point_factors, mirror_shift;
} Series;

// Hartley's, with no derivative.
#define FORWARD_WEIGHTS ((real4)(1, 1, 1, -1) * (REAL(0.5) / LENGTH))
#define INVERSE_WEIGHTS ((real4)(1, -1, 1, 1) * REAL(0.5))

INLINE Complex with_factor(Complex z, Series series, __global const real2* tables, uint point) {
    return series.point_factors < 0 ? z : times(z, tables[series.point_factors + point]);
}

INLINE __global const real4* mode_weights(Series series, __global const real2* tables) {
    return (__global const real4*)(tables + max(series.mode_weights, 0));
}

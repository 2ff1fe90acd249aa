// A stage of the transform of a block of lines, included after each stage.cl. It goes depth first, so that all but the
// first stage stay in the nearest cache. The first stage reads the lines `u`, and its inverse adds to them if
// ADDS_TO_LINES, or else sets them. Padded lines that it would add to pass through `z` instead.

#define IS_ON_LINES (BLOCK == LENGTH && (LINE_POINTS == LENGTH || !ADDS_TO_LINES))

// A cell of `z` stays empty after each block of the first stage, where the points of a butterfly would otherwise share
// one set of the cache with those in `u`. No radix is above 16.
#define GAP (IS_ON_LINES && STRIDE % 16 == 0 ? 1 : 0)
#define SPECTRUM_ROOM (LENGTH + 16)

INLINE uint STAGE(cell_of)(uint position) { return position + position / STRIDE * GAP; }

INLINE void STAGE(butterflies)(Complex* z, Complex* u, Lanes paired, __global const real2* twiddles, uint block,
                               bool is_forward) {
    const bool is_on_lines = IS_ON_LINES;
#define IS_PADDING ((q + 1) * STRIDE > LINE_POINTS && (q * STRIDE >= LINE_POINTS || b + q * STRIDE >= LINE_POINTS))
    KEEP_LOOP for (int b = 0; b < STRIDE; ++b) {
        Complex v[RADIX];
        UNROLL for (int q = 0; q < RADIX; ++q) {
            v[q] = !is_on_lines || !is_forward ? z[b + q * (STRIDE + GAP)]
                   : IS_PADDING                ? make_complex(0, 0)
                                               : without_padding(u[b + q * STRIDE], paired);
        }
        real2 w[TWIDDLES];
        STAGE(fetch)(w, twiddles, block, b, is_forward);
        STAGE(butterfly)(v, w, is_forward);
        UNROLL for (int q = 0; q < RADIX; ++q) {
            if (is_on_lines && !is_forward) {
                if (!IS_PADDING)
                    u[b + q * STRIDE] = ADDS_TO_LINES ? plus(u[b + q * STRIDE], swapped(v[q])) : swapped(v[q]);
            } else {
                z[b + q * (STRIDE + GAP)] = v[q];
            }
        }
    }
}

// Forward, inverse, or both with the propagators between.
INLINE void STAGE(filter)(Complex* z, Complex* u, Lanes paired, __global const real2* twiddles, uint block,
                          __global const Propagator* propagators, bool goes_forward, bool goes_back) {
    if (goes_forward) STAGE(butterflies)(z, u, paired, twiddles, block, true);
#if STRIDE > 1
    KEEP_LOOP for (int q = 0; q < RADIX; ++q) {
        NEXT(filter)
        (z + q * (STRIDE + GAP), u, paired, twiddles, block * RADIX + q, propagators + q * STRIDE, goes_forward,
         goes_back);
    }
#elif PROPAGATOR_WIDTH < 4
    UNROLL for (int q = 0; q < RADIX; ++q) z[q] = swapped(propagate(z[q], propagators[q]));
#endif
    if (goes_back) STAGE(butterflies)(z, u, paired, twiddles, block, false);
}

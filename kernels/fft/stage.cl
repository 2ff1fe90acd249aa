// One stage of a line's transform, included once per stage, last stage first. Needs STAGE(name) and NEXT(name), which
// number a name, RADIX, BLOCK, STRIDE, the generated butterflies, the count of TWIDDLES that one takes, and where
// the FORWARD_TWIDDLES and INVERSE_TWIDDLES start.
//
// A forward stage splits each block of BLOCK points into RADIX blocks, and the modes end in digit-reversed order. The
// inverse retraces that on values whose real and imaginary parts are swapped. Both ways the twiddles come before the
// butterfly: forward they depend on the block, and lie as [twiddle][block]; back they lie as [twiddle][place in it].

// The mode that the forward transform leaves at a position.
INLINE uint STAGE(mode_at)(uint position) {
#if STRIDE > 1
    return position / STRIDE + RADIX * NEXT(mode_at)(position % STRIDE);
#else
    return position;
#endif
}

INLINE uint STAGE(position_of)(uint mode) {
#if STRIDE > 1
    return mode % RADIX * STRIDE + NEXT(position_of)(mode / RADIX);
#else
    return mode;
#endif
}

#define HAS_TWIDDLES(is_forward) ((is_forward) ? BLOCK < LENGTH : STRIDE > 1)

// The twiddles of the butterfly at a place in a block.
INLINE void STAGE(fetch)(real2* w, __global const real2* twiddles, uint block, uint place, bool is_forward) {
    twiddles += is_forward ? FORWARD_TWIDDLES + block : INVERSE_TWIDDLES + place;
    UNROLL for (int n = 0; n < TWIDDLES; ++n) {
        if (HAS_TWIDDLES(is_forward)) w[n] = twiddles[n * (is_forward ? LENGTH / BLOCK : STRIDE)];
    }
}

INLINE void STAGE(butterfly)(Complex* v, const real2* w, bool is_forward) {
    if (HAS_TWIDDLES(is_forward)) {
        STAGE(shifted_butterfly)(v, w);
    } else {
        STAGE(plain_butterfly)(v);
    }
}

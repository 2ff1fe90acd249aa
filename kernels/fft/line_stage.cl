// A stage of the transform of one pair of lines, included after each stage.cl.
//
// A work-item takes butterflies thread, thread + THREADS, ..., and holds their points in z[0], z[1], ...;
// in the SERIAL shape z is the line itself. Fields that go in a batch lie HELD_MOST apart in z. In a shape that
// HOLDS_MIRRORS, the last stage numbers its butterflies by their lowest modes.

#define BUTTERFLIES (LENGTH / RADIX)
#define SHARE ((BUTTERFLIES + THREADS - 1) / THREADS)

INLINE bool STAGE(holds)(WorkItem item, int e) {
    return (e / RADIX + 1) * THREADS <= BUTTERFLIES || item.thread + e / RADIX * THREADS < BUTTERFLIES;
}

INLINE int STAGE(place)(int b, int q) { return SERIAL ? b / STRIDE * BLOCK + b % STRIDE + q * STRIDE : b * RADIX + q; }

#if !SERIAL
INLINE __local Cell* STAGE(cell)(WorkItem item, int field, int e) {
    e %= SHARE * RADIX / STRETCHES;
    const uint butterfly = item.thread + e / RADIX * THREADS;
    const uint first =
        HOLDS_MIRRORS && STRIDE == 1 ? position_of_0(butterfly) : butterfly / STRIDE * BLOCK + butterfly % STRIDE;
    return item.cells + cell_of(first) + cell_of(e % RADIX * STRIDE) + field * FIELD_CELLS;
}

// In every stage the places of z fall into the stretches in order.
INLINE bool STAGE(exchanges)(WorkItem item, int e, int turn) {
    return e / (SHARE * RADIX / STRETCHES) == turn / EXCHANGE_PARTS && STAGE(holds)(item, e);
}

INLINE void STAGE(put)(const real2* z, WorkItem item, int turn) {
    UNROLL for (int field = 0; field < BATCHED_FIELDS; ++field, z += HELD_MOST) {
        UNROLL for (int e = 0; e < SHARE * RADIX; ++e) {
            if (STAGE(exchanges)(item, e, turn)) *STAGE(cell)(item, field, e) = part_of(z[e], turn % EXCHANGE_PARTS);
        }
    }
}

INLINE void STAGE(take)(real2* z, WorkItem item, int turn) {
    UNROLL for (int field = 0; field < BATCHED_FIELDS; ++field, z += HELD_MOST) {
        UNROLL for (int e = 0; e < SHARE * RADIX; ++e) {
            if (STAGE(exchanges)(item, e, turn))
                z[e] = with_part(z[e], turn % EXCHANGE_PARTS, *STAGE(cell)(item, field, e));
        }
    }
}
#endif

// An idle work-item takes those of the last block.
INLINE void STAGE(fetch_own)(real2* w, WorkItem item, int b, bool is_forward) {
    const uint butterfly = item.thread + b * THREADS;
    const uint block = (STAGE(holds)(item, b * RADIX) ? butterfly : BUTTERFLIES - 1) / STRIDE;
    STAGE(fetch)(w, item.twiddles, block, butterfly % STRIDE, is_forward);
}

// Finishes the exchange that brings the stage its points, if it has one. The twiddles are fetched ahead of the
// barrier, past which no compiler moves them, so that they arrive while the work-item waits anyway.
INLINE void STAGE(butterflies)(real2* z, WorkItem item, bool is_forward) {
    real2 w[SERIAL ? 1 : SHARE][TWIDDLES];
#if !SERIAL
    UNROLL for (int b = 0; b < SHARE; ++b) STAGE(fetch_own)(w[b], item, b, is_forward);
    if (HAS_TWIDDLES(is_forward)) barrier(CLK_LOCAL_MEM_FENCE), STAGE(take)(z, item, TURNS - 1);
#endif
    UNROLL for (int field = 0; field < BATCHED_FIELDS; ++field, z += HELD_MOST) {
        OVER_HELD for (int b = 0; b < SHARE; ++b) {
            real2 v[RADIX];
            UNROLL for (int q = 0; q < RADIX; ++q) v[q] = z[STAGE(place)(b, q)];
            if (SERIAL) STAGE(fetch_own)(w[0], item, b, is_forward);
            STAGE(butterfly)(v, w[SERIAL ? 0 : b], is_forward);
            UNROLL for (int q = 0; q < RADIX; ++q) z[STAGE(place)(b, q)] = v[q];
        }
    }
}

INLINE void STAGE(forward)(real2* z, WorkItem item) {
    STAGE(butterflies)(z, item, true);
#if STRIDE > 1
    START_EXCHANGE(STAGE(put), NEXT(take));
    NEXT(forward)(z, item);
#endif
}

INLINE void STAGE(inverse)(real2* z, WorkItem item) {
#if STRIDE > 1
    NEXT(inverse)(z, item);
    START_EXCHANGE(NEXT(put), STAGE(take));
#endif
    STAGE(butterflies)(z, item, false);
}

// As line_transform.cl, for lines whose length has a large prime factor. By Bluestein's method their transform is a
// convolution with a chirp, on lines padded to LENGTH. The tables hold the chirps before and after it.
// Needs TRANSFORM, and CHIRP_FILTER, where the chirp's spectrum lies among the twiddles.

// It leaves real and imaginary parts swapped.
INLINE void convolve_with_chirp(real2* z, WorkItem item) {
    forward_0(z, item);
    OVER_HELD for (int e = 0; e < HELD_MODES; ++e) z[e] =
        times(z[e], (item.twiddles + CHIRP_FILTER + item.thread)[e * THREADS]).yx;
    inverse_0(z, item);
}

// Sets each z[k] to a z[k] + b z[mirror of k], and moves it from the order of points to that of coefficients or back.
// It clears the padding.
INLINE void mix_in_line(real2* z, WorkItem item, bool is_forward, uint shift, __global const real4* weights) {
#if SERIAL
    real2 own[LINE_POINTS];
    for (int e = 0; e < LINE_POINTS; ++e) own[is_forward ? e : mode_in_place(e, AXIS)] = z[e];
    for (int e = 0; e < LINE_POINTS; ++e) {
        const uint k = is_forward ? mode_in_place(e, AXIS) : e;
        z[e] = weigh_mirrored(own[k], own[mirror_in_line(k, shift)], weights[e]);
    }
    for (int e = LINE_POINTS; e < LENGTH; ++e) z[e] = 0;
#else
    real2 own[HELD_POINTS], mirrored[HELD_POINTS];
    UNROLL for (int e = 0; e < HELD_POINTS; ++e) own[e] = mirrored[e] = 0;
    UNROLL for (int part = 0; part < EXCHANGE_PARTS; ++part) {
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLL for (int e = 0; e < HELD_POINTS; ++e) {
            const uint i = held_index(item, e, false);
            if (holds_point(item, e))
                item.cells[(is_forward ? i : mode_in_place(i, AXIS)) * CELL_STRIDE] = part_of(z[e], part);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLL for (int e = 0; e < HELD_POINTS; ++e) {
            if (!holds_point(item, e)) continue;
            const uint i = held_index(item, e, false), k = is_forward ? mode_in_place(i, AXIS) : i;
            own[e] = PAIRS_MODES(AXIS) ? with_part(own[e], part, item.cells[k * CELL_STRIDE]) : z[e];
            mirrored[e] = with_part(mirrored[e], part, item.cells[mirror_in_line(k, shift) * CELL_STRIDE]);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL for (int e = 0; e < HELD_POINTS; ++e) z[e] =
        holds_point(item, e) ? weigh_mirrored(own[e], mirrored[e], weights[held_index(item, e, false)]) : 0;
#endif
}

TRANSFORM void to_modes(real2* u, WorkItem item, RealTransform real_transform, __global const real2* tables) {
    real2 z[HELD_MOST];
    OVER_HELD for (int e = 0; e < HELD_MOST; ++e) {
        const bool holds = e < HELD_POINTS && holds_point(item, e);
        z[e] = holds ? with_factor(u[e], real_transform, tables, held_index(item, e, false)) : 0;
    }
    convolve_with_chirp(z, item);
    OVER_HELD for (int e = 0; e < HELD_POINTS; ++e) z[e] = z[e].yx;
    mix_in_line(z, item, true, real_transform.mirror_shift, mode_weights(real_transform, tables));
    OVER_HELD for (int e = 0; e < HELD_POINTS; ++e) {
        if (holds_point(item, e)) u[e] = z[e];
    }
}

TRANSFORM void to_points(real2* u, WorkItem item, RealTransform real_transform, __global const real2* tables) {
    real2 z[HELD_MOST];
    OVER_HELD for (int e = 0; e < HELD_MOST; ++e) z[e] = e < HELD_POINTS && holds_point(item, e) ? u[e] : 0;
    mix_in_line(z, item, false, real_transform.mirror_shift, mode_weights(real_transform, tables));
    OVER_HELD for (int e = 0; e < HELD_POINTS; ++e) z[e] = z[e].yx;
    convolve_with_chirp(z, item);
    OVER_HELD for (int e = 0; e < HELD_POINTS; ++e) {
        if (holds_point(item, e)) u[e] = with_factor(z[e], real_transform, tables, held_index(item, e, false));
    }
}

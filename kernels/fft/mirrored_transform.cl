// As line_transform.cl, for a shape that HOLDS_MIRRORS. A work-item keeps the lower half of its modes and trades the
// upper half for their mirrors, so that a third as much passes through local memory.
// Coefficients lie in twos: mode k and then LENGTH - k, or 0 and then LENGTH / 2.

// Of each last butterfly.
#define LOWER_MODES (LAST_RADIX / 2)

// Of the coefficient in place e: the place of its lower mode after a forward transform.
INLINE int lower_place(int e) { return e / LAST_RADIX * LAST_RADIX + e % LAST_RADIX / 2; }

INLINE bool is_own_mirror(WorkItem item, int e) { return e < 2 && item.thread == 0; }

// A cell of the last butterfly with the mode `base`. With two parts, the imaginary ones take the lower cells.
INLINE __local Cell* upper_cell(WorkItem item, uint base, uint q, int part) {
    return item.cells + cell_of(position_of_0(base)) + (q - part * LOWER_MODES) * CELL_STRIDE;
}

INLINE __local Cell* own_upper_cell(WorkItem item, int e, int part) {
    return upper_cell(item, index_base(item, e, true), e % LAST_RADIX / 2 + LOWER_MODES, part);
}

INLINE __local Cell* mirrors_upper_cell(WorkItem item, int e, int part) {
    const uint base = index_base(item, e, true), q = e % LAST_RADIX / 2;
    const bool is_first = e < LAST_RADIX && base == 0;
    return upper_cell(item, is_first ? 0 : LENGTH / LAST_RADIX - base,
                      is_own_mirror(item, e) ? LOWER_MODES : (is_first ? 1 : 0) + (LAST_RADIX - 1 - q), part);
}

// Each weight of a mirror is the conjugate of a weight in the table, which lies as [place][thread].
INLINE void mix_two(real2* low, real2* high, WorkItem item, int e, RealTransform real_transform,
                    __global const real2* tables, bool is_forward) {
    const bool has_table = real_transform.mode_weights >= 0, is_alone = is_own_mirror(item, e);
    const real2 constant_weight = is_forward ? FORWARD_WEIGHTS.xy : INVERSE_WEIGHTS.xy, conjugate = (real2)(1, -1);
    tables += max(real_transform.mode_weights, 0) + item.thread;
    const real2 a = has_table ? tables[e * THREADS] : constant_weight;
    const real2 b = has_table ? tables[(e + 1) * THREADS] : constant_weight;
    const real2 x = *low, y = *high;
    *low = weigh_mirrored(x, is_alone ? x : y, (real4)(a, conjugate * (is_forward || is_alone ? a : b)));
    *high = weigh_mirrored(y, is_alone ? y : x, (real4)(b, conjugate * (is_forward || is_alone ? b : a)));
}

// A pass may store a value where another work-item has loaded one before the transform.
#define BOTH_FENCES (CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

#define EACH_TWO UNROLL for (int e = 0; e < HELD_MODES; e += 2) if (holds_index(item, e, true))
#define EACH_PART UNROLL for (int part = 0; part < EXCHANGE_PARTS; ++part)

TRANSFORM void to_modes(real2* u, WorkItem item, RealTransform real_transform, __global const real2* tables) {
    real2 z[HELD_MOST];
    UNROLL for (int e = 0; e < HELD_MOST; ++e) {
        z[e] = holds_index(item, e, false) ? with_factor(u[e], real_transform, tables, held_index(item, e, false)) : 0;
    }
    forward_0(z, item);
    EACH_TWO EACH_PART { *own_upper_cell(item, e, part) = part_of(z[lower_place(e) + LOWER_MODES], part); }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_TWO {
        real2 low = z[lower_place(e)], high = 0;
        EACH_PART high = with_part(high, part, *mirrors_upper_cell(item, e, part));
        mix_two(&low, &high, item, e, real_transform, tables, true);
        u[e] = low, u[e + 1] = high;
    }
    barrier(BOTH_FENCES);
}

TRANSFORM void to_points(real2* u, WorkItem item, RealTransform real_transform, __global const real2* tables) {
    real2 z[HELD_MOST];
    UNROLL for (int e = 0; e < HELD_MOST; ++e) z[e] = 0;
    barrier(BOTH_FENCES);
    EACH_TWO {
        real2 low = u[e], high = u[e + 1];
        mix_two(&low, &high, item, e, real_transform, tables, false);
        z[lower_place(e)] = low.yx;
        EACH_PART { *mirrors_upper_cell(item, e, part) = part_of(high.yx, part); }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_TWO {
        real2* upper = z + lower_place(e) + LOWER_MODES;
        EACH_PART { *upper = with_part(*upper, part, *own_upper_cell(item, e, part)); }
    }
    inverse_0(z, item);
    UNROLL for (int e = 0; e < HELD_POINTS; ++e) {
        if (holds_index(item, e, false))
            u[e] = with_factor(z[e].yx, real_transform, tables, held_index(item, e, false));
    }
}

// Which points and modes of its pair of lines a work-item holds. Needs FIRST_RADIX, LAST_RADIX, HELD_POINTS,
// HELD_MODES, HELD_MOST and the stages of the line transform.

// The point that a work-item holds in place e, counted from point `thread`.
INLINE uint held_distance(int e) {
    return SERIAL ? e : e / FIRST_RADIX * THREADS + e % FIRST_RADIX * (LENGTH / FIRST_RADIX);
}

INLINE bool holds_point(WorkItem item, int e) {
    if (LINE_POINTS == LENGTH || held_distance(e) + THREADS <= LINE_POINTS) return holds_0(item, e);
    return held_distance(e) < LINE_POINTS && item.thread + held_distance(e) < LINE_POINTS && holds_0(item, e);
}

INLINE bool has_lines(WorkItem item) {
    return (SUBDOMAINS == 1 && PAIR_COUNT % GROUP_PAIRS == 0) || has_pair(item.pair);
}

INLINE bool owns(WorkItem item, int e) { return has_lines(item) && holds_point(item, e); }

// Within a block places are linear in whole tiles, which leaves the compiler two base addresses and constants.
INLINE size_t place_along(Point first, uint distance) {
    if (SLOTS > 1) return place_of(along_line(first, distance));
    return place_of(along_line(first, distance % 2)) +
           tiled_place(along_line(make_point(0, 0, 0), distance - distance % 2));
}

INLINE size_t held_place(Point first, int e) { return place_along(first, held_distance(e)); }

// The index that place e stands for, after a forward transform if `is_mode` and else before, is the sum of a part
// that depends on the work-item and a constant.
INLINE uint index_base(WorkItem item, int e, bool is_mode) {
    const uint butterfly = item.thread + e / LAST_RADIX * THREADS;
    return !is_mode ? item.thread : HOLDS_MIRRORS ? butterfly : mode_at_0(butterfly * LAST_RADIX);
}

INLINE uint index_distance(int e, bool is_mode) {
    return is_mode ? e % LAST_RADIX * (LENGTH / LAST_RADIX) : held_distance(e);
}

INLINE uint held_index(WorkItem item, int e, bool is_mode) {
    return index_base(item, e, is_mode) + index_distance(e, is_mode);
}

// The mode whose coefficient place e holds.
INLINE uint held_mode(WorkItem item, int e, bool is_mode) {
    return is_mode ? held_index(item, e, true) : mode_in_place(held_index(item, e, false), AXIS);
}

// Cells are linear in whole periods of the padding, so most of an address is constant.
INLINE __local Cell* own_cell(WorkItem item, int e, bool is_mode) {
    if (PAIRS_MODES(AXIS) && !is_mode) return item.cells + cell_of(held_mode(item, e, false));
    const uint distance = index_distance(e, is_mode), rest = distance % PAD_PERIOD;
    return item.cells + cell_of(index_base(item, e, is_mode) + rest) + cell_of(distance - rest);
}

INLINE __local Cell* mirror_cell(WorkItem item, int e, bool is_mode, uint shift) {
    if (PAIRS_MODES(AXIS) && !is_mode) return item.cells + cell_of(mirror_of(held_mode(item, e, false), shift));
    const uint distance = index_distance(e, is_mode), rest = distance % PAD_PERIOD;
    const uint k = index_base(item, e, is_mode) + rest;
    const int base = cell_of(distance == 0 ? mirror_of(k, shift) : LENGTH - shift - k);
    return item.cells + (base - (int)cell_of(distance - rest));
}

INLINE bool holds_index(WorkItem item, int e, bool is_mode) {
    if (!is_mode) return e < HELD_POINTS && holds_0(item, e);
    return e < HELD_MODES && ((e / LAST_RADIX + 1) * THREADS <= LENGTH / LAST_RADIX ||
                              item.thread + e / LAST_RADIX * THREADS < LENGTH / LAST_RADIX);
}

// Sets each z[k] to a z[k] + b z[mirror of k], and moves it between the orders of points and of modes.
// `weights` holds (a, b) as [place][thread]; without it they are `constant_weights`.
INLINE void mix_mirrored(real2* z, WorkItem item, bool from_modes, bool to_modes, uint shift,
                         __global const real4* weights, bool has_weights, real4 constant_weights) {
#if SERIAL
    real2 own[LENGTH];
    for (int e = 0; e < LENGTH; ++e) own[held_mode(item, e, from_modes)] = z[e];
    for (int e = 0; e < LENGTH; ++e) {
        const uint k = held_mode(item, e, to_modes);
        z[e] = weigh_mirrored(own[k], own[mirror_of(k, shift)], has_weights ? weights[e] : constant_weights);
    }
#else
    real2 own[HELD_MOST], mirrored[HELD_MOST];
    UNROLL for (int e = 0; e < HELD_MOST; ++e) own[e] = mirrored[e] = 0;
    UNROLL for (int part = 0; part < EXCHANGE_PARTS; ++part) {
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLL for (int e = 0; e < HELD_MOST; ++e) {
            if (holds_index(item, e, from_modes)) *own_cell(item, e, from_modes) = part_of(z[e], part);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLL for (int e = 0; e < HELD_MOST; ++e) {
            if (holds_index(item, e, to_modes)) {
                own[e] = from_modes == to_modes ? z[e] : with_part(own[e], part, *own_cell(item, e, to_modes));
                mirrored[e] = with_part(mirrored[e], part, *mirror_cell(item, e, to_modes, shift));
            }
            if (part + 1 < EXCHANGE_PARTS || e >= (to_modes ? HELD_MODES : HELD_POINTS)) continue;
            z[e] = weigh_mirrored(own[e], mirrored[e],
                                  has_weights ? (weights + item.thread)[e * THREADS] : constant_weights);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
}

// Over the work-items of a pair of lines, in an order that only their count decides.
INLINE real2 line_sum(real2 sum, WorkItem item) {
#if !SERIAL
    const uint shares = THREADS < 16 ? THREADS : 16;
    UNROLL for (int part = 0; part < EXCHANGE_PARTS; ++part) {
        barrier(CLK_LOCAL_MEM_FENCE);
        item.cells[cell_of(item.thread)] = part_of(sum, part);
        barrier(CLK_LOCAL_MEM_FENCE);
        Cell share = 0, total = 0;
        if (item.thread < shares) {
            for (uint other = item.thread; other < THREADS; other += shares) share += item.cells[cell_of(other)];
            item.cells[cell_of(item.thread)] = share;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLL for (uint other = 0; other < shares; ++other) total += item.cells[cell_of(other)];
        sum = with_part(sum, part, total);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    return sum;
}

// The kernels around the library's transforms. Needs CHUNK_PAIRS, and what propagator.cl does.
// `lines` holds one chunk of pairs at a time, as [diffusing species][pair][point].

#define CHUNK_POINTS ((size_t)CHUNK_PAIRS * LENGTH)

__kernel void pack_lines(__global const real* state, __global real2* lines, ulong first_pair) {
    const size_t index = get_global_id(0), pair = first_pair + index / LENGTH;
    if (index >= CHUNK_POINTS) return;
    const Point point = along_line(pair_origin(pair), index % LENGTH);
    for (int d = 0; d < DIFFUSING_COUNT; ++d) {
        __global const real* values = state + diffusing_species[d];
        real2 value = 0;
        if (has_pair(pair)) value.x = values[offset_of(point)];
        if (has_pair(pair) && has_partner(point)) value.y = values[offset_of(partner_of(point))];
        lines[d * CHUNK_POINTS + index] = value;
    }
}

__kernel void scale_modes(__global real2* lines, __global const Propagator* propagators, int half_step) {
    propagators = PROPAGATORS_AT(half_step);
    const size_t index = get_global_id(0);
    if (index >= CHUNK_POINTS) return;
    const uint k = index % LENGTH;
    for (int d = 0; d < DIFFUSING_COUNT; ++d, propagators += LENGTH) {
        __global real2* line = lines + d * CHUNK_POINTS + index - k;
#if PROPAGATOR_WIDTH == 4
        const uint m = mirror_of(k, 0);
        if (k > m) return;
        const real2 own = line[k], mirrored = line[m];
        line[m] = weigh_mirrored(mirrored, own, propagators[m]);
        line[k] = weigh_mirrored(own, mirrored, propagators[k]);
#else
        line[k] = propagate(line[k], propagators[k]);
#endif
    }
}

__kernel void add_lines(__global real* state, __global const real2* lines, ulong first_pair) {
    const size_t index = get_global_id(0), pair = first_pair + index / LENGTH;
    if (index >= CHUNK_POINTS || !has_pair(pair)) return;
    const Point point = along_line(pair_origin(pair), index % LENGTH);
    for (int d = 0; d < DIFFUSING_COUNT; ++d) {
        __global real* values = state + diffusing_species[d];
        const real2 change = lines[d * CHUNK_POINTS + index];
        values[offset_of(point)] += change.x;
        if (has_partner(point)) values[offset_of(partner_of(point))] += change.y;
    }
}

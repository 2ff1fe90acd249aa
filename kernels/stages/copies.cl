// Compares the state with a copy of it. Needs COMPARING_ITEMS, the size of a work-group.
//
// `copy` holds the places from `first` up to `end`, which are all of them unless it is passing through from the host.

// Whether a place holds a point of this subdomain, rather than padding or a halo. The state lies in lines along x.
INLINE bool is_own_place(size_t place) {
    const size_t tile = place / TILE_POINTS;
    const uint x = place % 2, y = place % TILE_POINTS / 2;
#if BY_ROWS
    const size_t rows = place / (2 * TILES_X);
    const uint row = HALO_AXIS == 1 ? 0 : rows % (2 * TILES_Y),
               plane = (HALO_AXIS == 1 ? rows : rows / (2 * TILES_Y)) - REACH;
    return place % (2 * TILES_X) < NX && row < NY && (!HALO_AXIS || plane < own_plane_count());
#elif SUBDOMAINS == 1
    return (NX % 2 == 0 || 2 * (tile % TILES_X) + x < NX) && (NY % 2 == 0 || 2 * (tile / TILES_X % TILES_Y) + y < NY);
#elif HALO_AXIS
    const uint row = 2 * (HALO_AXIS == 1 ? tile / TILES_X : tile / TILES_X % TILES_Y) + y;
    const uint plane = (HALO_AXIS == 1 ? row : tile / TILES_X / TILES_Y) - REACH;
    return plane < own_plane_count() && 2 * (tile % TILES_X) + x < NX && (HALO_AXIS == 1 || row < NY);
#else
    const size_t block = tile / PART_UNITS(0) / PART_UNITS(1);
    const Point first = tile_in_block(block / NZ + SLOTS - SUBDOMAIN, SUBDOMAIN, tile % PART_UNITS(0),
                                      tile / PART_UNITS(0) % PART_UNITS(1), block % NZ);
    return first.z < NZ && first.x + x < NX && first.y + y < NY;
#endif
}

__kernel void swap_values(__global real* state, __global real* copy, ulong first, ulong end) {
    // A group swaps the values of its places together, so that neighbours take neighbours.
    const size_t start = (get_global_id(0) - get_local_id(0)) * SPECIES;
    const size_t stop = min(start + get_local_size(0) * SPECIES, (size_t)(end - first) * SPECIES);
    for (size_t i = start + get_local_id(0); i < stop; i += get_local_size(0)) {
        const real value = state[first * SPECIES + i];
        state[first * SPECIES + i] = copy[i];
        copy[i] = value;
    }
}

// A finding is the greatest difference, the least and the greatest value of the state, and 0 unless one is not finite.
#define NO_FINDING ((real4)(0, INFINITY, -INFINITY, 0))

INLINE real4 merged(real4 a, real4 b) {
    return (real4)(a.x > b.x ? a.x : b.x, a.y < b.y ? a.y : b.y, a.z > b.z ? a.z : b.z, a.w + b.w);
}

// With a `share` above 0, both get Richardson's extrapolation. What a cutoff has set to 0 stays so, and a
// history keeps the state's values.
INLINE real4 compare_value(__global real* own, __global real* other, real share, int species) {
    const real value = *own, difference = value - *other;
    if (share > 0) *own = *other = species >= SOLVED ? value : value == 0 ? 0 : fma(share, difference, value);
    return (real4)(fabs(difference), value, value, 0 * difference);
}

__kernel __attribute__((reqd_work_group_size(COMPARING_ITEMS, 1, 1))) void compare(__global real* state,
                                                                                   __global real* copy, ulong first,
                                                                                   ulong end, __global real4* findings,
                                                                                   real share,
                                                                                   __global const real* stored) {
    const size_t group = get_group_id(0), groups = get_num_groups(0), count = end - first;
    const size_t from = count * group / groups, to = count * (group + 1) / groups;
    state += first * SPECIES;
    findings += group * SPECIES;
#if COMPARING_ITEMS == 1
    real4 found[SPECIES];
    for (int s = 0; s < SPECIES; ++s) found[s] = NO_FINDING;
    for (size_t place = from; place < to; ++place) {
        if (!is_own_place(first + place) || KIND_AT(stored, first + place) == OUTSIDE) continue;
        for (int s = 0; s < SPECIES; ++s)
            found[s] =
                merged(found[s], compare_value(state + place * SPECIES + s, copy + place * SPECIES + s, share, s));
    }
    for (int s = 0; s < SPECIES; ++s) findings[s] = found[s];
#else
    // The work-items form rows with one for each species, so that neighbours read neighbours.
    __local real4 shared_findings[COMPARING_ITEMS];
    const uint item = get_local_id(0), rows = COMPARING_ITEMS / SPECIES, row = item / SPECIES, s = item % SPECIES;
    real4 found = NO_FINDING;
    for (size_t place = from + row; row < rows && place < to; place += rows) {
        if (is_own_place(first + place) && KIND_AT(stored, first + place) != OUTSIDE)
            found = merged(found, compare_value(state + place * SPECIES + s, copy + place * SPECIES + s, share, s));
    }
    shared_findings[item] = found;
    for (uint width = COMPARING_ITEMS / 2; width > 0; width /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (row < width && row + width < rows)
            shared_findings[item] = merged(shared_findings[item], shared_findings[item + width * SPECIES]);
    }
    if (row == 0) findings[s] = shared_findings[item];
#endif
}

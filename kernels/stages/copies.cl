// Compares the state with copies of it; see solver/runtime/comparison.hpp. Needs COMPARING_ITEMS, the size of a
// work-group, and ESTIMATE_FIELD.
//
// A copy holds the places from `first` up to `end`, which are all of them unless it is passing through from the host.

// The point of this subdomain at a place. Padding and halos have z = NZ. The state lies in lines along x.
INLINE Point point_in_place(uint place) {
    const uint tile = place / TILE_POINTS, x = place % 2, y = place % TILE_POINTS / 2;
#if BY_ROWS
    const uint row = place / (2 * TILES_X);
    Point point = make_point(place % (2 * TILES_X), HALO_AXIS == 1 ? row : row % (2 * TILES_Y),
                             HALO_AXIS == 1 ? 0 : row / (2 * TILES_Y));
#elif SUBDOMAINS == 1 || HALO_AXIS
    const uint row = tile / TILES_X;
    Point point = make_point(2 * (tile % TILES_X) + x, 2 * (HALO_AXIS == 1 ? row : row % TILES_Y) + y,
                             HALO_AXIS == 1 ? 0 : row / TILES_Y);
#else
    const uint block = tile / PART_UNITS(0) / PART_UNITS(1);
    Point point = tile_in_block(block / NZ + SLOTS - SUBDOMAIN, SUBDOMAIN, tile % PART_UNITS(0),
                                tile / PART_UNITS(0) % PART_UNITS(1), block % NZ);
    point.x += x, point.y += y;
#endif
#if HALO_AXIS
    const uint plane = (HALO_AXIS == 1 ? point.y : point.z) - REACH;
    if (plane >= own_plane_count()) return make_point(0, 0, NZ);
    if (HALO_AXIS == 1) point.y = first_own_plane() + plane;
    if (HALO_AXIS == 2) point.z = first_own_plane() + plane;
#endif
    return is_inside(point) ? point : make_point(0, 0, NZ);
}

INLINE bool is_compared(uint place, __global const real* stored) {
    return point_in_place(place).z < NZ && KIND_AT(stored, place) != OUTSIDE;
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

#define DIFFERENCE 0
#define EMBEDDED 1
#define INTERPOLATION 2
#define CORRECTION 3

// `scales` has each species' size, and 1 if it can regrow. `part` is the first place, the end, the kind of comparison
// and, for copies that share a buffer, the values between them. Each group leaves three findings for each species.
// All are maxima, so a least value is negated.
#define COMPARISON_ARGUMENTS                                                                                   \
    __global real *state, __global const real *stored, __global const real2 *scales, __global real4 *findings, \
        __global real *copy0, __global real *copy1, __global real *copy2, __global real *copy3, uint4 part,    \
        real4 weights
#define COMPARED_VALUES state, stored, scales, findings, copy0, copy1, copy2, copy3, part, weights
#define COMPARISON_KERNEL __kernel __attribute__((reqd_work_group_size(COMPARING_ITEMS, 1, 1)))
#define COMPARISON_OPENING                                                                     \
    const size_t group = get_group_id(0), groups = get_num_groups(0), count = part.y - part.x; \
    const uint from = count * group / groups, to = count * (group + 1) / groups;               \
    state += (size_t)part.x * SPECIES, findings += group * SPECIES * 3;                        \
    copy1 += part.w, copy2 += 2 * part.w, copy3 += 3 * part.w
#define NO_FINDING ((real4)(-INFINITY))
#define ESTIMATE_AT(place, s) stored[(ESTIMATE_FIELD + (s)) * FIELD_SIZE + part.x + (place)]

INLINE real4 merged(real4 a, real4 b) { return a > b ? a : b; }

// An extrapolation takes no population below 0, and leaves at 0 what a cutoff has put there. It ends a decay that would
// stay about the denormal numbers. A history keeps the state's values.
INLINE real extrapolated(real value, real difference, real share, int s, bool can_regrow) {
    if (s >= OWN_SPECIES) return value;
    const real better = fma(share, difference, value);
    return fabs(value) < 1024 * LEAST_NORMAL ? 0 : can_regrow && value > 0 && better <= 0 ? value : better;
}

// The sum needs no second weight. Its place says which node comes before, and a history takes that.
INLINE real interpolated(real4 nodes, real4 weights, int s, bool can_regrow) {
    if (s >= OWN_SPECIES) return weights.y == 0 ? nodes.x : weights.y == 1 ? nodes.y : nodes.z;
    const real4 terms = weights * (nodes - nodes.y), least = -merged(-nodes, -nodes.wzyx);
    const real value = nodes.y + (terms.x + terms.z + terms.w), lowest = least.x < least.y ? least.x : least.y;
    return can_regrow && value < 0 && lowest >= 0 ? lowest : value;
}

typedef struct {
    real4 bounds;  // of the error, and of the values
    real change;
} Finding;

INLINE void compare_value(Finding* found, uint place, uint s, COMPARISON_ARGUMENTS) {
    const size_t i = (size_t)place * SPECIES + s;
    const bool can_regrow = scales[s].y != 0;
    real value = state[i], error = 0;
    if (part.z == INTERPOLATION) {
        const real4 nodes = (real4)(copy0[i], copy1[i], copy2[i], copy3[i]);
        state[i] = value = interpolated(nodes, weights, s, can_regrow);
        error = (nodes.w - nodes.x) + 3 * (nodes.y - nodes.z);
    } else if (part.z == CORRECTION) {
        state[i] = extrapolated(value, copy0[i] - copy1[i], weights.x, s, can_regrow);
    } else {
        const real change = fabs(value - copy0[i]);
        found->change = change > found->change ? change : found->change;
        error = part.z == EMBEDDED ? ESTIMATE_AT(place, s) : value - copy1[i];
        if (weights.x != 0) state[i] = copy1[i] = extrapolated(value, error, weights.x, s, can_regrow);
    }
    const bool is_finite = 0 * error + 0 * value == 0;
    found->bounds =
        merged(found->bounds, is_finite ? (real4)(-error, error, -value, value) : (real4)(0, INFINITY, NO_FINDING.xy));
}

COMPARISON_KERNEL void compare(COMPARISON_ARGUMENTS) {
    COMPARISON_OPENING;
#if COMPARING_ITEMS == 1
    Finding found[SPECIES];
    for (int s = 0; s < SPECIES; ++s) found[s].bounds = NO_FINDING, found[s].change = 0;
    for (uint place = from; place < to; ++place) {
        if (!is_compared(part.x + place, stored)) continue;
        for (int s = 0; s < SPECIES; ++s) compare_value(found + s, place, s, COMPARED_VALUES);
    }
    for (int s = 0; s < SPECIES; ++s) findings[3 * s] = found[s].bounds, findings[3 * s + 1].x = found[s].change;
#else
    // The work-items form rows with one for each species, so that neighbours read neighbours.
    __local real4 shared_findings[2][COMPARING_ITEMS];
    const uint item = get_local_id(0), rows = COMPARING_ITEMS / SPECIES, row = item / SPECIES, s = item % SPECIES;
    Finding found = {NO_FINDING, 0};
    for (uint place = from + row; row < rows && place < to; place += rows) {
        if (is_compared(part.x + place, stored)) compare_value(&found, place, s, COMPARED_VALUES);
    }
    shared_findings[0][item] = found.bounds, shared_findings[1][item] = found.change;
    for (uint width = COMPARING_ITEMS / 2; width > 0; width /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < 2 && row < width && row + width < rows; ++i)
            shared_findings[i][item] = merged(shared_findings[i][item], shared_findings[i][item + width * SPECIES]);
    }
    if (row == 0) findings[3 * s] = shared_findings[0][item], findings[3 * s + 1].x = shared_findings[1][item].x;
#endif
}

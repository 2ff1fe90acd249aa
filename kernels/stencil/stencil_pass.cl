// Computes formulas of neighbouring cells. Needs results.cl, HAS_REGULAR, RUN, ROWS, TILE_WIDTH, REACH_X, REACH_Y and
// REACH_Z, and the generated anywhere() and regular().

// A work-group takes a tile, so that most neighbours are in its cache. A work-item takes RUN cells along x, as a CPU's
// vectors; or ROWS cells along y, so that a GPU has many loads under way.
#define GROUP_X (RUN > 1 ? 1 : DIMENSIONS == 1 ? POINTWISE_ITEMS : TILE_WIDTH)
#define GROUP_Y (RUN > 1 ? 1 : POINTWISE_ITEMS / GROUP_X)
#define GROUPS_X ((NX + GROUP_X * RUN - 1) / (GROUP_X * RUN))
#define OWN_ROWS (HALO_AXIS == 1 ? 2 * PART_UNITS(1) : NY)
#define GROUPS_Y ((OWN_ROWS + GROUP_Y * ROWS - 1) / (GROUP_Y * ROWS))

// Whether the stencil stays within the grid.
INLINE bool is_inner(Point p) {
    return HAS_REGULAR && p.x >= REACH_X && p.x + REACH_X < NX && p.y >= REACH_Y && p.y + REACH_Y < NY &&
           p.z >= REACH_Z && p.z + REACH_Z < NZ;
}

// A bit for each of a work-item's cells: in x if it is inside, and in y if it is regular. Most are in a regular run, so
// that one value answers for 32 cells.
INLINE uint2 classify_cells(__global const real* stored, Point first, size_t place, int count) {
    uint2 bits = 0;
    int runs = 0;
    UNROLL for (int i = 0; i < ROWS; ++i) runs +=
        KIND_AT(stored, place + min(i, count - 1) * ROW_PLACES - first.x % 32) == REGULAR_RUN;
    if (KIND_FIELD < 0 || runs == ROWS) return (1U << count) - 1;
    UNROLL for (int i = 0; i < RUN * ROWS; ++i) {
        const real kind = KIND_AT(stored, place + min(i, count - 1) * (RUN > 1 ? 1 : ROW_PLACES));
        bits |= (uint2)(kind != OUTSIDE, kind >= REGULAR) << i;
    }
    return bits & ((1U << count) - 1);
}

// As hash_combine(), in solver/support/hash.hpp.
INLINE ulong seed_of_substep(ulong seed, uint substep) {
    ulong bits = (seed + 1) * 0x9e3779b97f4a7c15UL + substep;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9UL;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebUL;
    return bits ^ (bits >> 31);
}

__kernel __attribute__((reqd_work_group_size(GROUP_X * GROUP_Y, 1, 1))) void stencil_pass(PASS_ARGUMENTS(restrict)) {
    PASS_OPENING;
    const uint group = get_global_id(0) / (GROUP_X * GROUP_Y), item = get_local_id(0);
    Point first =
        make_point((group % GROUPS_X * GROUP_X + item % GROUP_X) * RUN,
                   (group / GROUPS_X % GROUPS_Y * GROUP_Y + item / GROUP_X) * ROWS, group / GROUPS_X / GROUPS_Y);
    if (HALO_AXIS && (HALO_AXIS == 1 ? first.y : first.z) >= own_plane_count()) return;
    const uint rows = min((uint)ROWS, (HALO_AXIS == 1 ? own_plane_count() : NY) - first.y);
    if (HALO_AXIS == 1) first.y += first_own_plane();
    if (HALO_AXIS == 2) first.z += first_own_plane();
    if (!is_inside(first)) return;

    if (IS_STEPPING) draw.x = seed_of_substep(draw.x, shifts.s7);
    const KernelContext context = CONTEXT_AT(span.w);
    const size_t place = place_of(first);
    real changes[RESULTS * RUN] = {0}, probes[RESULTS * RUN] = {0};
    const Point last = make_point(first.x + RUN - 1, first.y + ROWS - 1, first.z);
    const uint2 kinds = classify_cells(stored, first, place, RUN > 1 ? min((uint)RUN, NX - first.x) : rows);
    if (kinds.x == 0) return;
    if (RUN * ROWS > 1 && kinds.y == (1U << RUN * ROWS) - 1 && is_inner(first) && is_inner(last)) {
#if RUN > 1
        _Pragma("clang loop unroll(disable) vectorize(assume_safety)") for (int i = 0; i < RUN; ++i) {
            real result[RESULTS];
            regular(result, CELL_AT(make_point(first.x + i, first.y, first.z), place + i));
            store_results(result, state, stored, shifts, place + i, changes + i, probes + i, RUN);
        }
#else
        // All loads come before the first store, which the compiler could not move them past.
        real results[ROWS][RESULTS];
        UNROLL for (int i = 0; i < ROWS; ++i)
            regular(results[i], CELL_AT(make_point(first.x, first.y + i, first.z), place + i * ROW_PLACES));
        UNROLL for (int i = 0; i < ROWS; ++i)
            note_results(results[i], state, place + i * ROW_PLACES, changes, probes, 1);
        UNROLL for (int i = 0; i < ROWS; ++i) write_results(results[i], state, stored, shifts, place + i * ROW_PLACES);
#endif
    } else {
        KEEP_LOOP for (int i = 0; i < RUN * ROWS; ++i) {
            if ((kinds.x >> i & 1) == 0) continue;
            const int x = RUN > 1 ? i : 0, y = RUN > 1 ? 0 : i;
            const Point point = make_point(first.x + x, first.y + y, first.z);
            const size_t own = place + x + y * ROW_PLACES;
            const bool is_regular = (kinds.y >> i & 1) != 0 && is_inner(point);
            real result[RESULTS];
            if (is_regular) regular(result, CELL_AT(point, own));
            if (!is_regular) anywhere(result, CELL_AT(point, own));
            store_results(result, state, stored, shifts, own, changes + x, probes + x, RUN);
        }
    }
    report_results(changes, probes, RUN, faults, span.w);
}

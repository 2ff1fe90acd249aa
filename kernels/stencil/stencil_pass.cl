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

// A bit for each of a work-item's cells: in x if it is inside, and in y if it is regular. Most are in a run that is
// regular or outside, so that one value answers for 32 cells.
INLINE uint2 classify_cells(__global const real* stored, Point first, size_t place, int count) {
    uint2 bits = 0;
    int regular_runs = 0, outside_runs = 0;
    UNROLL for (int i = 0; i < ROWS; ++i) {
        const real kind = KIND_AT(stored, place + min(i, count - 1) * ROW_PLACES - first.x % 32);
        regular_runs += kind == REGULAR_RUN, outside_runs += STARTS_OUTSIDE_RUN(kind);
    }
    if (KIND_FIELD < 0 || regular_runs == ROWS) return (1U << count) - 1;
    if (outside_runs == ROWS) return bits;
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

// Of a work-item in this work-group. It also gives the count of its cells, which is 0 beyond the grid or the subdomain.
INLINE Point first_cell_of(uint item, uint* count) {
    const uint group = get_global_id(0) / (GROUP_X * GROUP_Y);
    Point first =
        make_point((group % GROUPS_X * GROUP_X + item % GROUP_X) * RUN,
                   (group / GROUPS_X % GROUPS_Y * GROUP_Y + item / GROUP_X) * ROWS, group / GROUPS_X / GROUPS_Y);
    const bool is_own = !HALO_AXIS || (HALO_AXIS == 1 ? first.y : first.z) < own_plane_count();
    const uint rows = min((uint)ROWS, (HALO_AXIS == 1 ? own_plane_count() : NY) - first.y);
    if (HALO_AXIS == 1) first.y += first_own_plane();
    if (HALO_AXIS == 2) first.z += first_own_plane();
    *count = !is_own || !is_inside(first) ? 0 : RUN > 1 ? min((uint)RUN, NX - first.x) : rows;
    return first;
}

// One cell by itself, with its changes and probes in that lane.
#define TAKE_CELL(point, place, is_of_regular_kind, lane)                                            \
    {                                                                                                \
        const bool is_regular = (is_of_regular_kind) && is_inner(point);                             \
        real result[RESULTS];                                                                        \
        if (is_regular) regular(result, CELL_AT(point, place));                                      \
        if (!is_regular) anywhere(result, CELL_AT(point, place));                                    \
        store_results(result, state, stored, shifts, place, changes + (lane), probes + (lane), RUN); \
    }

__kernel __attribute__((reqd_work_group_size(GROUP_X * GROUP_Y, 1, 1))) void stencil_pass(PASS_ARGUMENTS(restrict)) {
    PASS_OPENING;
    const uint item = get_local_id(0);
#if ROWS > 1
    // A warp would wait for a cut cell in each of its rows in turn. So the group lists the cells of the work-items that
    // have one, and then deals them out. An entry is the work-item, the row, and a bit that says if it is regular.
    __local ushort listed[GROUP_X * GROUP_Y * ROWS];
    __local uint listed_count;
    if (item == 0) listed_count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    uint count;
    const Point first = first_cell_of(item, &count);
    if (IS_STEPPING) draw.x = seed_of_substep(draw.x, shifts.s7);
    const KernelContext context = CONTEXT_AT(span.w);
    const size_t place = place_of(first);
    real changes[RESULTS * RUN] = {0}, probes[RESULTS * RUN] = {0};
    const Point last = make_point(first.x + RUN - 1, first.y + ROWS - 1, first.z);
    const uint2 kinds = count == 0 ? (uint2)0 : classify_cells(stored, first, place, count);
    bool has_results = kinds.x != 0;
    if (RUN * ROWS > 1 && kinds.y == (1U << RUN * ROWS) - 1 && is_inner(first) && is_inner(last)) {
#if RUN > 1
        _Pragma("clang loop unroll(disable) vectorize(assume_safety)") for (int i = 0; i < RUN; ++i) {
            real result[RESULTS];
            regular(result, CELL_AT(make_point(first.x + i, first.y, first.z), place + i));
            store_results(result, state, stored, shifts, place + i, changes + i, probes + i, RUN);
        }
#elif ROWS > 1
        // All loads come before the first store, which the compiler could not move them past.
        real results[ROWS][RESULTS];
        UNROLL for (int i = 0; i < ROWS; ++i)
            regular(results[i], CELL_AT(make_point(first.x, first.y + i, first.z), place + i * ROW_PLACES));
        UNROLL for (int i = 0; i < ROWS; ++i)
            note_results(results[i], state, place + i * ROW_PLACES, changes, probes, 1);
        UNROLL for (int i = 0; i < ROWS; ++i) write_results(results[i], state, stored, shifts, place + i * ROW_PLACES);
#endif
    } else if (has_results) {
#if ROWS > 1
        uint next = atomic_add(&listed_count, popcount(kinds.x));
        UNROLL for (uint i = 0; i < ROWS; ++i) {
            if (kinds.x >> i & 1) listed[next++] = (item * ROWS + i) * 2 + (kinds.y >> i & 1);
        }
#else
        KEEP_LOOP for (int i = 0; i < RUN; ++i) {
            const Point point = make_point(first.x + i, first.y, first.z);
            if (kinds.x >> i & 1) TAKE_CELL(point, place + i, (kinds.y >> i & 1) != 0, i);
        }
#endif
    }
#if ROWS > 1
    barrier(CLK_LOCAL_MEM_FENCE);
    KEEP_LOOP for (uint next = item; next < listed_count; next += GROUP_X * GROUP_Y) {
        const uint entry = listed[next];
        Point point = first_cell_of(entry / 2 / ROWS, &count);
        point.y += entry / 2 % ROWS;
        const size_t own = place_of(point);
        TAKE_CELL(point, own, entry % 2 != 0, 0);
        has_results = true;
    }
#endif
    if (has_results) report_results(changes, probes, RUN, faults, span.w);
}

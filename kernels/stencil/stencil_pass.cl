// Computes formulas of neighbouring cells. Needs results.cl, HAS_REGULAR, HAS_ONE_FORMULA, RUN, ROWS, TILE_WIDTH,
// REACH_X, REACH_Y and REACH_Z; USES_LIST, and then TILES_PER_LISTED and cell_list.cl; and the generated anywhere() and
// regular().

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

// Of a work-item in a tile. It also gives the count of its cells, which is 0 beyond the grid or the subdomain.
INLINE Point first_cell_of(uint group, uint item, uint* count) {
    Point first =
        make_point((group % GROUPS_X * GROUP_X + item % GROUP_X) * RUN,
                   (group / GROUPS_X % GROUPS_Y * GROUP_Y + item / GROUP_X) * ROWS, group / GROUPS_X / GROUPS_Y);
    const bool is_own = first.z < NZ && (!HALO_AXIS || (HALO_AXIS == 1 ? first.y : first.z) < own_plane_count());
    const uint rows = min((uint)ROWS, (HALO_AXIS == 1 ? own_plane_count() : NY) - first.y);
    if (HALO_AXIS == 1) first.y += first_own_plane();
    if (HALO_AXIS == 2) first.z += first_own_plane();
    *count = !is_own || !is_inside(first) ? 0 : RUN > 1 ? min((uint)RUN, NX - first.x) : rows;
    return first;
}

// One cell by itself, with its changes and probes in that lane.
#define TAKE_CELL(point, place, is_of_regular_kind, lane)                                                        \
    {                                                                                                            \
        const bool is_regular = (is_of_regular_kind) && is_inner(point);                                         \
        real result[RESULTS];                                                                                    \
        if (is_regular) regular(result, CELL_AT(point, place));                                                  \
        if (!is_regular) anywhere(result, CELL_AT(point, place));                                                \
        store_results(result, state, stored, shifts, place, changes + (lane), probes + (lane), RUN, is_regular); \
    }

// A bit for each of a work-item's cells that it takes at once, by the regular formula.
INLINE uint cells_together(Point first, uint2 kinds) {
#if USES_LIST
    uint cells = HAS_ONE_FORMULA ? kinds.x : kinds.y;
    UNROLL for (uint i = 0; i < ROWS; ++i) cells &=
        ~((uint)is_in_margin(make_point(first.x, first.y + i, first.z)) << i);
    return cells;
#else
    const Point last = make_point(first.x + RUN - 1, first.y + ROWS - 1, first.z);
    return RUN * ROWS > 1 && kinds.y == (1U << RUN * ROWS) - 1 && is_inner(first) && is_inner(last) ? kinds.y : 0;
#endif
}

__kernel __attribute__((reqd_work_group_size(GROUP_X * GROUP_Y, 1, 1))) void stencil_pass(PASS_ARGUMENTS(restrict)) {
    PASS_OPENING;
    if (IS_STEPPING) draw.x = seed_of_substep(draw.x, shifts.s7);
    const KernelContext context = CONTEXT_AT(span.w);
    real changes[RESULTS * RUN] = {0}, probes[RESULTS * RUN] = {0};
    uint group = get_global_id(0) / (GROUP_X * GROUP_Y), count;
#if USES_LIST
    // The groups of the list lie among the tiles. So their latency hides behind those, and both share the cache.
    const uint share = group / (TILES_PER_LISTED + 1), shares = get_num_groups(0) / (TILES_PER_LISTED + 1);
    if (group % (TILES_PER_LISTED + 1) == 0) {
        const uint in_margin = list[IN_MARGIN], listed = in_margin + (HAS_ONE_FORMULA ? 0 : list[CUT]);
        const uint each = (listed / shares / TILE_WIDTH + 1) * TILE_WIDTH;
        const size_t start = (size_t)share * each + get_local_id(0),
                     end = min((size_t)(share + 1) * each, (size_t)listed);
        KEEP_LOOP for (size_t i = start; i < end; i += GROUP_X * GROUP_Y) {
            const Point point =
                listed_point(list[i < in_margin ? LIST_PLACE(IN_MARGIN, i) : LIST_PLACE(CUT, i - in_margin)]);
            const size_t place = place_of(point);
            TAKE_CELL(point, place, !HAS_ONE_FORMULA && i < in_margin && KIND_AT(stored, place) >= REGULAR, 0);
        }
        if (start < end) report_results(changes, probes, 1, faults, span.w);
        return;
    }
    group -= share + 1;
#endif
    const Point first = first_cell_of(group, get_local_id(0), &count);
    const size_t place = place_of(first);
    const uint2 kinds = count == 0 ? (uint2)0 : classify_cells(stored, first, place, count);
    const uint together = cells_together(first, kinds);
    if (together != 0) {
#if RUN > 1
        _Pragma("clang loop unroll(disable) vectorize(assume_safety)") for (int i = 0; i < RUN; ++i) {
            real result[RESULTS];
            regular(result, CELL_AT(make_point(first.x + i, first.y, first.z), place + i));
            store_results(result, state, stored, shifts, place + i, changes + i, probes + i, RUN, true);
        }
#else
        // All loads come before the first store, which the compiler could not move them past.
        real results[ROWS][RESULTS];
        UNROLL for (uint i = 0; i < ROWS; ++i) {
            uint row = HALO_AXIS == 1 && SUBDOMAINS > 1 ? min(i, count - 1) : i;
            // The result for a listed row is dropped, so it may read what the list's groups write. Rows at fixed places
            // share their loads, but a detector of races must not see that read.
#ifdef DETECTS_RACES
            if (!(together >> i & 1)) row = 31 - clz(together);
#endif
            regular(results[i], CELL_AT(make_point(first.x, first.y + row, first.z), place + row * ROW_PLACES));
        }
#define EACH_TAKEN_ROW UNROLL for (int i = 0; i < ROWS; ++i) if (!USES_LIST || together >> i & 1)
        EACH_TAKEN_ROW note_results(results[i], state, place + i * ROW_PLACES, changes, probes, 1);
        EACH_TAKEN_ROW write_results(results[i], state, stored, shifts, place + i * ROW_PLACES, true);
#endif
    } else if (!USES_LIST && kinds.x != 0) {
        KEEP_LOOP for (int i = 0; i < RUN * ROWS; ++i) {
            const int x = RUN > 1 ? i : 0, y = i - x;
            const Point point = make_point(first.x + x, first.y + y, first.z);
            if (kinds.x >> i & 1) TAKE_CELL(point, place + x + y * ROW_PLACES, (kinds.y >> i & 1) != 0, x);
        }
    } else {
        return;
    }
    report_results(changes, probes, RUN, faults, span.w);
}

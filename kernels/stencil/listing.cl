// Fills the list of cell_list.cl, whose counts must be 0. Needs BRICK_X, BRICK_Y and BRICK_Z.

// A work-group lists a brick of cells together, so that those who take them share their neighbours in the cache.
#define BRICKS_X ((NX + BRICK_X - 1) / BRICK_X)
#define BRICKS_Y ((NY + BRICK_Y - 1) / BRICK_Y)
#define EACH_IN_BRICK for (uint cell = get_local_id(0); cell < BRICK_X * BRICK_Y * BRICK_Z; cell += POINTWISE_ITEMS)
#define UNLISTED 2

INLINE int section_of(__global const real* stored, uint cell, uint* entry) {
    const uint brick = get_group_id(0), x = brick % BRICKS_X * BRICK_X + cell % BRICK_X,
               y = brick / BRICKS_X % BRICKS_Y * BRICK_Y + cell / BRICK_X % BRICK_Y,
               z = brick / BRICKS_X / BRICKS_Y * BRICK_Z + cell / BRICK_X / BRICK_Y;
    if (x >= NX || y >= (HALO_AXIS == 1 ? own_plane_count() : NY) || z >= (HALO_AXIS == 2 ? own_plane_count() : NZ))
        return UNLISTED;
    const Point point = listed_point(*entry = x + NX * (y + NY * z));
    const real kind = KIND_AT(stored, place_of(point));
    return kind == OUTSIDE ? UNLISTED : is_in_margin(point) ? IN_MARGIN : kind < REGULAR ? CUT : UNLISTED;
}

__kernel POINTWISE_GROUP void list_cells(__global const real* stored, __global uint* list) {
    __local uint next[2];
    const uint item = get_local_id(0);
    uint entry;
    if (item < 2) next[item] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_IN_BRICK {
        const int section = section_of(stored, cell, &entry);
        if (section != UNLISTED) atomic_inc(next + section);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < 2) next[item] = atomic_add(list + item, next[item]);
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_IN_BRICK {
        const int section = section_of(stored, cell, &entry);
        if (section == UNLISTED) continue;
        const uint number = atomic_inc(next + section);
        list[LIST_PLACE(section, number)] = entry;
    }
}

// Where a stencil finds the cells around its own.

#define ROW_PLACES ((long)2 * TILES_X)
#define PLANE_PLACES (ROW_PLACES * 2 * TILES_Y)

// Mirrored beyond a wall, and wrapped round on a periodic axis.
INLINE uint index_in_grid(int index, int axis) {
    const int count = COUNT_ALONG(axis);
    if (count > STENCIL_REACH && IS_WALLED(axis))
        return index < 0 ? -1 - index : index >= count ? 2 * count - 1 - index : index;
    if (count > STENCIL_REACH) return index < 0 ? index + count : index >= count ? index - count : index;
    const int period = IS_WALLED(axis) ? 2 * count : count, wrapped = (index % period + period) % period;
    return wrapped < count ? wrapped : period - 1 - wrapped;
}

// A regular cell's stencil stays within the grid.
INLINE Point neighbour(Point p, int x, int y, int z, bool is_regular) {
    const Point q = make_point(p.x + x, p.y + y, p.z + z);
    if (is_regular) return q;
    return make_point(x ? index_in_grid(q.x, 0) : q.x, y ? index_in_grid(q.y, 1) : q.y,
                      z ? index_in_grid(q.z, 2) : q.z);
}

// A halo holds the mirrored or wrapped cells already.
INLINE size_t neighbour_place(Point p, size_t place, int x, int y, int z, bool is_regular) {
    const Point q = neighbour(p, x, y, z, is_regular);
    const int along_x = is_regular ? x : (int)(q.x - p.x),
              along_y = is_regular || HALO_AXIS == 1 ? y : (int)(q.y - p.y),
              along_z = is_regular || HALO_AXIS == 2 ? z : (int)(q.z - p.z);
    return place + along_x + along_y * ROW_PLACES + along_z * PLANE_PLACES;
}

INLINE real coordinate_beyond(uint index, int offset, int axis, KernelContext context) {
    return fma((real)((int)index + offset), context.constants[2 * axis + 1], context.constants[2 * axis]);
}

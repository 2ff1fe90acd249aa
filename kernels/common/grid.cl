// Points, and where their values lie in a buffer. Needs DIMENSIONS, NX, NY, NZ, WALLED_AXES, HALO_AXIS and BY_ROWS.
//
// A buffer holds tiles of 2 x 2 points (2 x 1 in 1D), as [z][y / 2][x / 2][y % 2][x % 2], with odd counts padded. A
// pair of lines along any axis then covers whole memory sectors, so a pass can work in place. The state has all
// species at each point; other buffers hold one whole field after another.
//
// A Point counts in the order of storage. On a walled axis that is the even points rising, then the odd ones falling,
// unless halos cross it.
//
// With BY_ROWS, for stencils, a buffer is plainly [z][y][x] with the same padding, and no axis is reordered.

#define POINT_COUNT ((size_t)NX * NY * NZ)
#define TILES_X ((NX + 1) / 2)
#define TILES_Y ((NY + 1) / 2)
#define TILE_POINTS (DIMENSIONS > 1 ? 4 : 2)
#define COUNT_ALONG(axis) ((axis) == 0 ? NX : (axis) == 1 ? NY : NZ)
#define IS_WALLED(axis) (WALLED_AXES >> (axis)&1)
#define IS_FOLDED(axis) (!BY_ROWS && IS_WALLED(axis) && (!HALO_AXIS || (axis) != HALO_AXIS))

#ifdef VECTOR_POINTS
typedef uint3 Point;  // the struct crashes Rusticl's compiler
#else
typedef struct {
    uint x, y, z;
} Point;
#endif

INLINE Point make_point(uint x, uint y, uint z) {
    const Point point = {x, y, z};
    return point;
}

INLINE Point point_at(size_t index) { return make_point(index % NX, index / NX % NY, index / NX / NY); }

INLINE bool is_inside(Point p) { return p.x < NX && p.y < NY; }

// From the order of storage to the order in space, and back.
INLINE uint spatial_index(uint i, int axis) {
    return !IS_FOLDED(axis) ? i : 2 * i < COUNT_ALONG(axis) ? 2 * i : 2 * (COUNT_ALONG(axis) - i) - 1;
}

INLINE uint stored_index(uint i, int axis) {
    return !IS_FOLDED(axis) ? i : i % 2 == 0 ? i / 2 : COUNT_ALONG(axis) - (i + 1) / 2;
}

INLINE size_t index_of(Point p) {
    return ((size_t)spatial_index(p.z, 2) * NY + spatial_index(p.y, 1)) * NX + spatial_index(p.x, 0);
}

// Within one field that is not cut into blocks.
INLINE size_t tiled_place(Point p) {
    if (BY_ROWS) return ((size_t)p.z * 2 * TILES_Y + p.y) * 2 * TILES_X + p.x;
    const size_t tile = ((size_t)p.z * TILES_Y + p.y / 2) * TILES_X + p.x / 2;
    return tile * TILE_POINTS + p.y % 2 * 2 + p.x % 2;
}

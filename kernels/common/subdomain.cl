// The share of the grid that a launch works on, and where its values lie; see
// solver/plan/decomposition/decomposition.hpp. Needs SUBDOMAINS, HALO_AXIS, REACH, PAIRED_MODES and FIELD_SIZE.
//
// Points count over the whole grid, so all subdomains run one program. The third index of a launch names the subdomain
// and its slab layout. It counts from 1, since PoCL compiles a kernel again for launches with no offset.

#define SUBDOMAIN (SUBDOMAINS == 1 ? 0 : (uint)(get_global_id(2) - 1) / 2)
#define HOLDS_Y_LINES (SUBDOMAINS > 1 && (get_global_id(2) - 1) % 2 == 1)
#define SPLITS_PLANES (HALO_AXIS == 2 || (BY_ROWS && DIMENSIONS == 3))
#define SPLIT_AXIS (SPLITS_PLANES ? 2 : HALO_AXIS ? HALO_AXIS : HOLDS_Y_LINES ? 0 : 1)

#define UNIT_PLANES(axis) ((axis) == 2 ? 1 : 2)
#define UNITS(axis) ((axis) == 0 ? TILES_X : (axis) == 1 ? TILES_Y : NZ)
#define PARTS(axis) ((HALO_AXIS ? (axis) == HALO_AXIS : (axis) < 2) ? SUBDOMAINS : 1)
#define PART_UNITS(axis) ((UNITS(axis) + PARTS(axis) - 1) / PARTS(axis))
#define SLOTS PARTS(0)
#define OWN_PLACES ((size_t)SLOTS * PART_UNITS(0) * PART_UNITS(1) * PART_UNITS(2) * TILE_POINTS)

#define SPLITS_EVENLY(axis) (UNITS(axis) % PARTS(axis) == 0)

INLINE uint first_unit(uint part, int axis) {
    return SPLITS_EVENLY(axis) ? part * PART_UNITS(axis) : (ulong)part * UNITS(axis) / PARTS(axis);
}

INLINE uint part_with(uint unit, int axis) {
    return SPLITS_EVENLY(axis) ? unit / PART_UNITS(axis) : ((ulong)(unit + 1) * PARTS(axis) - 1) / UNITS(axis);
}

INLINE uint first_own_plane(void) { return first_unit(SUBDOMAIN, SPLIT_AXIS) * UNIT_PLANES(SPLIT_AXIS); }

INLINE uint own_plane_count(void) {
    return min(first_unit(SUBDOMAIN + 1, SPLIT_AXIS) * UNIT_PLANES(SPLIT_AXIS), (uint)COUNT_ALONG(SPLIT_AXIS)) -
           first_own_plane();
}

// Paired modes lie as 1, -1, 2, -2, ..., 0, so that opposite wavenumbers share a tile.
#define PAIRS_MODES(axis) (PAIRED_MODES && (axis) == 0)

INLINE uint mode_in_place(uint i, int axis) {
    return !PAIRS_MODES(axis) ? i : i + 1 >= NX ? 0 : i % 2 == 0 ? i / 2 + 1 : NX - 1 - i / 2;
}

INLINE uint place_of_mode(uint k, int axis) {
    return !PAIRS_MODES(axis) ? k : k == 0 ? NX - 1 : 2 * k <= NX ? 2 * k - 2 : 2 * (NX - k) - 1;
}

// Within one field. A halo goes on counting from the subdomain's own planes, also below 0.
INLINE size_t place_of(Point p) {
#if SUBDOMAINS == 1
    return tiled_place(p);
#elif HALO_AXIS
    const uint shift = REACH - first_own_plane();
    return tiled_place(make_point(p.x, p.y + (HALO_AXIS == 1 ? shift : 0), p.z + (HALO_AXIS == 2 ? shift : 0)));
#else
    const uint column = part_with(p.x / 2, 0), row = part_with(p.y / 2, 1);
    // A field has fewer than 2^32 places.
    const uint line = ((column + row) % SLOTS * NZ + p.z) * PART_UNITS(1) + (p.y / 2 - first_unit(row, 1));
    return (line * PART_UNITS(0) + (p.x / 2 - first_unit(column, 0))) * TILE_POINTS + p.y % 2 * 2 + p.x % 2;
#endif
}

// Of the cell at a place, for a shape whose kinds are stored field KIND_FIELD; see solver/model/local/geometry.hpp.
#define OUTSIDE 0
#define REGULAR 2
#define REGULAR_RUN 3
#define STARTS_OUTSIDE_RUN(kind) signbit((real)(kind))
#define KIND_AT(stored, place) (KIND_FIELD < 0 ? REGULAR : (stored)[KIND_FIELD * FIELD_SIZE + (place)])

// Within the state.
INLINE size_t offset_of(Point p) { return place_of(p) * SPECIES; }

// The first point of a tile in a block. Past the end of a short part it has z = NZ, which stands for no point.
INLINE Point tile_in_block(uint column, uint row, uint x, uint y, size_t z) {
    const uint layer = SUBDOMAIN % PARTS(2);
    column %= PARTS(0), row %= PARTS(1);
    x += first_unit(column, 0), y += first_unit(row, 1), z += first_unit(layer, 2);
    const bool is_own = x < first_unit(column + 1, 0) && y < first_unit(row + 1, 1) && z < first_unit(layer + 1, 2);
    return make_point(2 * x, 2 * y, is_own ? z : NZ);
}

// One of the subdomain's OWN_PLACES, with z slowest.
INLINE Point own_point(size_t index) {
    const size_t tile = index / 4, block = tile / PART_UNITS(0) / PART_UNITS(1);
    const uint other = (block + SLOTS - SUBDOMAIN % SLOTS) % SLOTS;
    const bool owns_row = HALO_AXIS || !HOLDS_Y_LINES;
    const Point first = tile_in_block(owns_row ? other : SUBDOMAIN, owns_row ? SUBDOMAIN : other, tile % PART_UNITS(0),
                                      tile / PART_UNITS(0) % PART_UNITS(1), block / SLOTS);
    return make_point(first.x + index % 2, first.y + index / 2 % 2, first.z);
}

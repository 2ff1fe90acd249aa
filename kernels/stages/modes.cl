// Where an operator graph finds the weights of a mode, and its mirror.

// A table of modes omits negative wavenumbers, and has y fastest, along which most passes that use it run.
// Only a subdomain in lines along y reads one. Along x it holds its own modes or, if they are paired, mode 0 and one
// for each tile.
#define IS_SPLIT(axis) (SUBDOMAINS > 1 && (axis) == 0)
#define OWN_MODES (PAIRS_MODES(0) ? PART_UNITS(0) + 1 : 2 * PART_UNITS(0))
#define TABLE_COUNT(axis) (IS_SPLIT(axis) ? OWN_MODES : IS_WALLED(axis) ? COUNT_ALONG(axis) : COUNT_ALONG(axis) / 2 + 1)
#define TABLE_SIZE ((size_t)TABLE_COUNT(0) * TABLE_COUNT(1) * TABLE_COUNT(2))

INLINE uint table_index(uint i, int axis) {
    if (PAIRS_MODES(axis)) return i + 1 >= NX ? 0 : 1 + (i - (IS_SPLIT(axis) ? first_own_plane() : 0)) / 2;
    if (IS_SPLIT(axis)) return i - first_own_plane();
    return min(i, IS_WALLED(axis) ? COUNT_ALONG(axis) - 1 : COUNT_ALONG(axis) - i);
}

INLINE size_t table_place(Point p) {
    return ((size_t)table_index(p.z, 2) * TABLE_COUNT(0) + table_index(p.x, 0)) * TABLE_COUNT(1) + table_index(p.y, 1);
}

INLINE uint mirrored_index(uint i, int axis, int axes) {
    if (PAIRS_MODES(axis)) return axes & 1 && i < (NX - 1) / 2 * 2 ? i ^ 1 : i;
    return axes >> axis & 1 && !IS_SPLIT(axis) ? (COUNT_ALONG(axis) - i) % COUNT_ALONG(axis) : i;
}

INLINE real mirror_sign(uint i, int axis, int axes) {
    return !(axes >> axis & 1) ? 1 : i == 0 || 2 * i == COUNT_ALONG(axis) ? 0 : 2 * i < COUNT_ALONG(axis) ? -1 : 1;
}

// Multiplies the modes of a field by i sign(k) along each of the periodic `axes`. If x is split and its modes are not
// paired, the field must have been reflected along it already.
INLINE real load_mirrored(__global const real* field, Point p, int axes) {
    const Point mirrored =
        make_point(mirrored_index(p.x, 0, axes), mirrored_index(p.y, 1, axes), mirrored_index(p.z, 2, axes));
    return mirror_sign(mode_in_place(p.x, 0), 0, axes) * mirror_sign(p.y, 1, axes) * mirror_sign(p.z, 2, axes) *
           field[place_of(mirrored)];
}

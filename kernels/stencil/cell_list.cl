// A warp would wait for the few cut cells in each of its rows. So on a large grid, a GPU's stencils take those from a
// list. Needs MARGIN_X, MARGIN_Y and MARGIN_Z.
//
// The list opens with two counts. The cells in the margin of the box follow those, and the other cut cells fill it from
// its end. An entry counts the subdomain's cells with x fastest. The order of the entries changes no bit.

#define IN_MARGIN 0
#define CUT 1
#define LIST_PLACE(section, number) ((section) == IN_MARGIN ? 2 + (size_t)(number) : FIELD_SIZE + 1 - (number))

INLINE bool is_in_margin(Point p) {
    return p.x < MARGIN_X || p.x + MARGIN_X >= NX || p.y < MARGIN_Y || p.y + MARGIN_Y >= NY || p.z < MARGIN_Z ||
           p.z + MARGIN_Z >= NZ;
}

INLINE Point listed_point(uint entry) {
    const uint y = entry / NX % NY, z = entry / NX / NY;
    return make_point(entry % NX, HALO_AXIS == 1 ? y + first_own_plane() : y,
                      HALO_AXIS == 2 ? z + first_own_plane() : z);
}

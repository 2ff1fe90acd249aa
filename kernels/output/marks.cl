// Takes what tips and regions need of the fields into the staging buffer. Each subdomain writes only its own values.
// Needs the generated observed().
//
// Marks are one bit for each point, in the order of space. A row along x takes whole words, from the lowest bit on.

#define ROW_WORDS ((NX + 31) / 32)

INLINE Point point_in_space(uint x, uint y, uint z) {
    return make_point(stored_index(x, 0), stored_index(y, 1), stored_index(z, 2));
}

INLINE bool is_own(Point p) {
    return SUBDOMAINS == 1 || (SPLIT_AXIS == 2 ? p.z : p.y) - first_own_plane() < own_plane_count();
}

// Marks where a field is positive; or for a condition, where it holds inside any shape. After the last row comes the
// first again.
__kernel void mark(__global const real* state, __global uint* staging, __global const real* constants,
                   __global const real* stored, uint field, int is_condition, uint first_row, uint count, uint place) {
    const KernelContext context = {constants, 0, stored, 0, 0};
    const uint word = get_global_id(0), row = (first_row + word / ROW_WORDS) % ((uint)NY * NZ);
    const uint first = word % ROW_WORDS * 32;
    if (word >= count || !is_own(point_in_space(0, row % NY, row / NY))) return;
    uint bits = 0;
    _Pragma("unroll 4") for (uint bit = 0; bit < min(32U, NX - first); ++bit) {
        const Point point = point_in_space(first + bit, row % NY, row / NY);
        const real value = observed(field, state + offset_of(point), point, context);
        const bool is_marked =
            is_condition ? fabs(value) > 0 && KIND_AT(stored, place_of(point)) != OUTSIDE : value > 0;
        bits |= (uint)is_marked << bit;
    }
    staging[place + word] = bits;
}

// Two fields on patches of 4 x 4 points. The buffer opens with the first point and the normal of each patch, and their
// values follow from `place`, which counts in reals.
__kernel void gather_patches(__global const real* state, __global real* staging, __global const real* constants,
                             __global const real* stored, uint2 fields, uint count, uint place) {
    const KernelContext context = {constants, 0, stored, 0, 0};
    const uint index = get_global_id(0), across = index / 2 % 4, up = index / 8 % 4;
    if (index / 32 >= count) return;
    const uint4 patch = ((__global const uint4*)staging)[index / 32];
    const Point point = point_in_space((patch.x + (patch.w == 2   ? across
                                                   : patch.w == 1 ? up
                                                                  : 0)) %
                                           NX,
                                       (patch.y + (patch.w == 0   ? across
                                                   : patch.w == 2 ? up
                                                                  : 0)) %
                                           NY,
                                       (patch.z + (patch.w == 1   ? across
                                                   : patch.w == 0 ? up
                                                                  : 0)) %
                                           NZ);
    if (is_own(point))
        staging[place + index] =
            observed(index % 2 == 0 ? fields.x : fields.y, state + offset_of(point), point, context);
}

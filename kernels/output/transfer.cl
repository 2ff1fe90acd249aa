// Moves a box of one field between the state and the staging buffer, which holds [field][z][y][x].
// Needs the generated observed().

// The point with this index in the box from `first`, which counts in space, x fastest. Along y the box takes every
// first.w-th point.
INLINE Point point_in_box(uint index, uint4 first, uint4 extent) {
    return make_point(stored_index(first.x + index % extent.x, 0),
                      stored_index(first.y + index / extent.x % extent.y * first.w, 1),
                      stored_index(first.z + index / extent.x / extent.y, 2));
}

// The second index of a launch counts on from `place` and `field`. extent.w says that the fields hold modes.
__kernel void gather(__global const real* state, __global real* staging, __global const real* constants,
                     __global const real* stored, uint4 first, uint4 extent, uint place, uint field) {
    const KernelContext context = {constants, 0, stored, 0, 0};
    const uint index = get_global_id(0), count = extent.x * extent.y * extent.z;
    if (index >= count) return;
    Point point = point_in_box(index, first, extent);
    if (extent.w) point.x = place_of_mode(point.x, 0);
    const uint layer = get_global_id(1);
    staging[(place + layer) * count + index] = observed(field + layer, state + offset_of(point), point, context);
}

// A field of `target` starts at `start`, and has `stride` between neighbours.
__kernel void scatter(__global const real* staging, __global real* target, ulong start, uint stride, uint4 first,
                      uint4 extent) {
    const uint index = get_global_id(0);
    if (index >= extent.x * extent.y * extent.z) return;
    target[start + place_of(point_in_box(index, first, extent)) * stride] = staging[index];
}

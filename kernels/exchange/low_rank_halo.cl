// Moves a halo along z between the state and its low-rank halo in a message buffer; see
// solver/model/spectral/low_rank_halo.hpp. Needs COMPRESSED_PLANES.
//
// A work-item takes one value of a plane, and the same value of the others. `planes` is the nearest plane, the step
// away from the slab, and the first row, which is even. Values count from there in the order of storage.

#define BASIS_VECTORS (COMPRESSED_PLANES - 1)
#define PLANE_VALUES ((long)TILES_X * TILES_Y * TILE_POINTS * SPECIES)

#define HALO_ARGUMENTS                                                                                          \
    __global real *restrict state, __global real *restrict message_buffer, __global const real *restrict basis, \
        int4 planes, ulong first, uint count

#define HALO_OPENING                                                          \
    const uint index = get_global_id(0);                                      \
    if (index >= count) return;                                               \
    state += offset_of(make_point(0, planes.z, planes.x)) + first + index;    \
    basis += (uint)((first + index) % SPECIES) * (REACH - 1) * BASIS_VECTORS; \
    message_buffer += index

#define EACH_VECTOR UNROLL for (int k = 0; k < BASIS_VECTORS; ++k)

__kernel void pack_compressed(HALO_ARGUMENTS) {
    HALO_OPENING;
    const real nearest = state[0];
    real parts[BASIS_VECTORS] = {0};
    for (int j = 1; j < REACH; ++j, basis += BASIS_VECTORS) {
        const real difference = state[j * planes.y * PLANE_VALUES] - nearest;
        EACH_VECTOR parts[k] = fma(basis[k], difference, parts[k]);
    }
    message_buffer[0] = nearest;
    EACH_VECTOR message_buffer[(k + 1) * count] = parts[k];
}

__kernel void unpack_compressed(HALO_ARGUMENTS) {
    HALO_OPENING;
    const real nearest = message_buffer[0];
    real parts[BASIS_VECTORS];
    EACH_VECTOR parts[k] = message_buffer[(k + 1) * count];
    state[0] = nearest;
    for (int j = 1; j < REACH; ++j, basis += BASIS_VECTORS) {
        real difference = 0;
        EACH_VECTOR difference = fma(basis[k], parts[k], difference);
        state[j * planes.y * PLANE_VALUES] = nearest + difference;
    }
}

// Moves a halo along z between the state and its digest in a mailbox; see solver/model/halo_digest.hpp.
// Needs DIGEST_PLANES.
//
// A work-item takes one value of a plane, and the same value of the others. `planes` is the nearest plane, the step
// away from the slab, and the first row, which is even. Values count from there in the order of storage.

#define DIGEST_VECTORS (DIGEST_PLANES - 1)
#define PLANE_VALUES ((long)TILES_X * TILES_Y * TILE_POINTS * SPECIES)

#define DIGEST_ARGUMENTS                                                                                              \
    __global real *restrict state, __global real *restrict mailbox, __global const real *restrict basis, int4 planes, \
        ulong first, uint count

#define DIGEST_OPENING                                                         \
    const uint index = get_global_id(0);                                       \
    if (index >= count) return;                                                \
    state += offset_of(make_point(0, planes.z, planes.x)) + first + index;     \
    basis += (uint)((first + index) % SPECIES) * (REACH - 1) * DIGEST_VECTORS; \
    mailbox += index

#define EACH_VECTOR UNROLL for (int k = 0; k < DIGEST_VECTORS; ++k)

__kernel void pack_digest(DIGEST_ARGUMENTS) {
    DIGEST_OPENING;
    const real nearest = state[0];
    real parts[DIGEST_VECTORS] = {0};
    for (int j = 1; j < REACH; ++j, basis += DIGEST_VECTORS) {
        const real difference = state[j * planes.y * PLANE_VALUES] - nearest;
        EACH_VECTOR parts[k] = fma(basis[k], difference, parts[k]);
    }
    mailbox[0] = nearest;
    EACH_VECTOR mailbox[(k + 1) * count] = parts[k];
}

__kernel void unpack_digest(DIGEST_ARGUMENTS) {
    DIGEST_OPENING;
    const real nearest = mailbox[0];
    real parts[DIGEST_VECTORS];
    EACH_VECTOR parts[k] = mailbox[(k + 1) * count];
    state[0] = nearest;
    for (int j = 1; j < REACH; ++j, basis += DIGEST_VECTORS) {
        real difference = 0;
        EACH_VECTOR difference = fma(basis[k], parts[k], difference);
        state[j * planes.y * PLANE_VALUES] = nearest + difference;
    }
}

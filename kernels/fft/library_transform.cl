// The kernels around the library's transforms that turn one work field into its series, or back, in another.
// Needs CHUNK_PAIRS. `lines` holds one chunk of pairs at a time. `transform` is a Series and whether it is forward.

#define CHUNK_POINTS ((size_t)CHUNK_PAIRS * LENGTH)
#define TRANSFORM_ARGUMENTS                                                                              \
    __global real *work, __global real2 *lines, __global const real2 *tables, int4 transform, uint slot, \
        ulong first_pair

INLINE real2 load_line_point(__global const real* field, Point origin, uint j) {
    const real2 value = load_field(field + place_of(along_line(origin, j)));
    return (real2)(value.x, has_partner(origin) ? value.y : 0);
}

__kernel void pack_transform(TRANSFORM_ARGUMENTS) {
    const size_t index = get_global_id(0), pair = first_pair + index / LENGTH;
    if (index >= CHUNK_POINTS) return;
    const RealTransform real_transform = {transform.x, transform.y, transform.z};
    const uint j = index % LENGTH;
    __global const real* field = work + slot * FIELD_SIZE;
    if (!has_pair(pair)) {
        lines[index] = 0;
    } else if (transform.w) {
        lines[index] = with_factor(load_line_point(field, pair_origin(pair), j), real_transform, tables, j);
    } else {
        lines[index] = weigh_mirrored(
            load_line_point(field, pair_origin(pair), place_of_mode(j, AXIS)),
            load_line_point(field, pair_origin(pair), place_of_mode(mirror_of(j, real_transform.mirror_shift), AXIS)),
            real_transform.mode_weights < 0 ? INVERSE_WEIGHTS : mode_weights(real_transform, tables)[j]);
    }
}

__kernel void unpack_transform(TRANSFORM_ARGUMENTS) {
    const size_t index = get_global_id(0), pair = first_pair + index / LENGTH;
    if (index >= CHUNK_POINTS || !has_pair(pair)) return;
    const RealTransform real_transform = {transform.x, transform.y, transform.z};
    const uint j = index % LENGTH;
    const real2 value = transform.w
                            ? weigh_mirrored(lines[index], lines[index - j + mirror_of(j, real_transform.mirror_shift)],
                                             real_transform.mode_weights < 0 ? FORWARD_WEIGHTS
                                                                             : mode_weights(real_transform, tables)[j])
                            : with_factor(lines[index], real_transform, tables, j);
    store_field(
        work + slot * FIELD_SIZE + place_of(along_line(pair_origin(pair), transform.w ? place_of_mode(j, AXIS) : j)),
        value);
}

// The series of a block of lines, in place, to the bits of line_transform.cl. Points and coefficients lie as there.

INLINE void apply_factors(Complex* u, RealTransform real_transform, __global const real2* tables) {
    if (real_transform.point_factors < 0) return;
    KEEP_LOOP for (int e = 0; e < LENGTH; ++e) u[e] = with_factor(u[e], real_transform, tables, e);
}

OUT_OF_LINE void to_modes(Complex* u, const Block* block, __global const real2* twiddles, RealTransform real_transform,
                          __global const real2* tables) {
    Complex z[SPECTRUM_ROOM];
    KEEP_LOOP for (int e = 0; PAIRED_COUNT % 2 != 0 && e < LENGTH; ++e) u[e] = without_padding(u[e], block->paired);
    apply_factors(u, real_transform, tables);
    filter_0(z, u, 1, twiddles, 0, 0, true, false);
    KEEP_LOOP for (uint e = 0; e < LENGTH; ++e) {
        const uint k = mode_in_place(e, AXIS), mirror = mirror_of(k, real_transform.mirror_shift);
        u[e] =
            weigh_mirrored(z[cell_of_0(position_of_0(k))], z[cell_of_0(position_of_0(mirror))],
                           real_transform.mode_weights < 0 ? FORWARD_WEIGHTS : mode_weights(real_transform, tables)[e]);
    }
}

OUT_OF_LINE void to_points(Complex* u, const Block* block, __global const real2* twiddles, RealTransform real_transform,
                           __global const real2* tables) {
    Complex z[SPECTRUM_ROOM];
    KEEP_LOOP for (uint e = 0; e < LENGTH; ++e) {
        const uint k = mode_at_0(e), mirror = mirror_of(k, real_transform.mirror_shift);
        z[cell_of_0(e)] = swapped(weigh_mirrored(
            without_padding(u[place_of_mode(k, AXIS)], block->paired),
            without_padding(u[place_of_mode(mirror, AXIS)], block->paired),
            real_transform.mode_weights < 0 ? INVERSE_WEIGHTS : mode_weights(real_transform, tables)[e]));
    }
    filter_0(z, u, 1, twiddles, 0, 0, false, true);
    apply_factors(u, real_transform, tables);
}

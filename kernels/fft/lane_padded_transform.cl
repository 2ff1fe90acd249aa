// The series of a block of padded lines, in place, to the bits of padded_transform.cl.

OUT_OF_LINE void convolve_with_chirp(Complex* line, __global const real2* twiddles) {
    Complex z[SPECTRUM_ROOM];
    filter_0(z, line, 1, twiddles, 0, twiddles + CHIRP_FILTER, true, true);
}

OUT_OF_LINE void to_modes(Complex* u, const Block* block, __global const real2* twiddles, RealTransform real_transform,
                          __global const real2* tables) {
    Complex z[LINE_POINTS];
    KEEP_LOOP for (int e = 0; e < LINE_POINTS; ++e) z[e] =
        with_factor(without_padding(u[e], block->paired), real_transform, tables, e);
    convolve_with_chirp(z, twiddles);
    KEEP_LOOP for (uint e = 0; e < LINE_POINTS; ++e) {
        const uint k = mode_in_place(e, AXIS), mirror = mirror_in_line(k, real_transform.mirror_shift);
        u[e] = weigh_mirrored(z[k], z[mirror], mode_weights(real_transform, tables)[e]);
    }
}

OUT_OF_LINE void to_points(Complex* u, const Block* block, __global const real2* twiddles, RealTransform real_transform,
                           __global const real2* tables) {
    Complex z[LINE_POINTS];
    KEEP_LOOP for (uint k = 0; k < LINE_POINTS; ++k) {
        const uint mirror = mirror_in_line(k, real_transform.mirror_shift);
        z[k] = swapped(weigh_mirrored(without_padding(u[place_of_mode(k, AXIS)], block->paired),
                                      without_padding(u[place_of_mode(mirror, AXIS)], block->paired),
                                      mode_weights(real_transform, tables)[k]));
    }
    convolve_with_chirp(z, twiddles);
    KEEP_LOOP for (int e = 0; e < LINE_POINTS; ++e) u[e] = with_factor(swapped(z[e]), real_transform, tables, e);
}

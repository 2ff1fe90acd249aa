// The series of held lines, in place. Coefficients are held like points, in the order of mode_in_place().
// Needs TRANSFORM, which says whether these functions are inlined.

TRANSFORM void to_modes(real2* u, WorkItem item, RealTransform real_transform, __global const real2* tables) {
    real2 z[HELD_MOST];
    OVER_HELD for (int e = 0; e < HELD_MOST; ++e) {
        z[e] = holds_index(item, e, false) ? with_factor(u[e], real_transform, tables, held_index(item, e, false)) : 0;
    }
    forward_0(z, item);
    mix_mirrored(z, item, true, false, real_transform.mirror_shift, mode_weights(real_transform, tables),
                 real_transform.mode_weights >= 0, FORWARD_WEIGHTS);
    OVER_HELD for (int e = 0; e < HELD_POINTS; ++e) u[e] = z[e];
}

TRANSFORM void to_points(real2* u, WorkItem item, RealTransform real_transform, __global const real2* tables) {
    real2 z[HELD_MOST];
    OVER_HELD for (int e = 0; e < HELD_MOST; ++e) z[e] = e < HELD_POINTS ? u[e] : 0;
    mix_mirrored(z, item, false, true, real_transform.mirror_shift, mode_weights(real_transform, tables),
                 real_transform.mode_weights >= 0, INVERSE_WEIGHTS);
    OVER_HELD for (int e = 0; e < HELD_MODES; ++e) z[e] = z[e].yx;
    inverse_0(z, item);
    OVER_HELD for (int e = 0; e < HELD_POINTS; ++e) {
        if (holds_index(item, e, false))
            u[e] = with_factor(z[e].yx, real_transform, tables, held_index(item, e, false));
    }
}

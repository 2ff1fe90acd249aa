// The series of held lines, in place. Coefficients are held like points, in the order of mode_in_place().
// Needs TRANSFORM, which says whether these functions are inlined.

TRANSFORM void to_modes(real2* u, Worker worker, Series series, __global const real2* tables) {
    real2 z[HELD_MOST];
    OVER_HELD for (int e = 0; e < HELD_MOST; ++e) {
        z[e] = holds_index(worker, e, false) ? with_factor(u[e], series, tables, held_index(worker, e, false)) : 0;
    }
    forward_0(z, worker);
    mix_mirrored(z, worker, true, false, series.mirror_shift, mode_weights(series, tables), series.mode_weights >= 0,
                 FORWARD_WEIGHTS);
    OVER_HELD for (int e = 0; e < HELD_POINTS; ++e) u[e] = z[e];
}

TRANSFORM void to_points(real2* u, Worker worker, Series series, __global const real2* tables) {
    real2 z[HELD_MOST];
    OVER_HELD for (int e = 0; e < HELD_MOST; ++e) z[e] = e < HELD_POINTS ? u[e] : 0;
    mix_mirrored(z, worker, false, true, series.mirror_shift, mode_weights(series, tables), series.mode_weights >= 0,
                 INVERSE_WEIGHTS);
    OVER_HELD for (int e = 0; e < HELD_MODES; ++e) z[e] = z[e].yx;
    inverse_0(z, worker);
    OVER_HELD for (int e = 0; e < HELD_POINTS; ++e) {
        if (holds_index(worker, e, false)) u[e] = with_factor(z[e].yx, series, tables, held_index(worker, e, false));
    }
}

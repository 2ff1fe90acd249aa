// The reaction alone, where no line pass carries it.

__kernel POINTWISE_GROUP void reaction_pass(PASS_ARGUMENTS(restrict)) {
    PASS_OPENING;
    const Point point = SHARDS == 1 ? point_at(get_global_id(0)) : own_point(get_global_id(0));
    if (SHARDS == 1 ? get_global_id(0) >= POINT_COUNT : !is_inside(point) || point.z >= NZ) return;
    __global real* values = state + offset_of(point);
    real u[SPECIES];
    UNROLL for (int s = 0; s < SPECIES; ++s) u[s] = values[s];
    const int end = span.w + span.x + 2 * (span.y - 1) + span.z;
    KEEP_LOOP for (int half_step = span.w; half_step < end; ++half_step) {
        const Given given = GIVEN_AT(half_step);
        react(u, point, half_step, given);
        UNROLL for (int s = 0; s < SPECIES; ++s) {
            if (closes_a_step(half_step) && !isfinite(u[s])) atomic_min(faults + s, half_step);
        }
    }
    UNROLL for (int s = 0; s < SPECIES; ++s) values[s] = u[s];
}

// The reaction alone, where no line pass carries it.

__kernel POINTWISE_GROUP void reaction_pass(PASS_ARGUMENTS(restrict)) {
    PASS_OPENING;
    const Point point = SUBDOMAINS == 1 ? point_at(get_global_id(0)) : own_point(get_global_id(0));
    if (SUBDOMAINS == 1 ? get_global_id(0) >= POINT_COUNT : !is_inside(point) || point.z >= NZ) return;
    __global real* values = state + offset_of(point);
    real u[SPECIES];
    UNROLL for (int s = 0; s < SPECIES; ++s) u[s] = values[s];
    real before[SPECIES];
#define REACT(half_step, context)                              \
    UNROLL for (int s = 0; s < SPECIES; ++s) before[s] = u[s]; \
    react(u, point, half_step, context)
#define END_STEP(half_step)                                 \
    UNROLL for (int s = 0; s < SPECIES; ++s) note_step_end( \
        faults, s, half_step, isfinite(u[s]), larger_change(0, before[s], u[s]), change_record(faults, s))
#define DIFFUSE(half_step)
    TAKE_HALF_STEPS
    UNROLL for (int s = 0; s < SPECIES; ++s) values[s] = u[s];
}

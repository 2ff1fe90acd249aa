// The reaction alone, where no line pass carries it. Needs STAGED_SPECIES and registers.cl.

INLINE void react_at(real* u, Point point, int4 span, ulong2 draw, __global const real* constants,
                     __global const real* timed, __global const real* stored, __global int* faults) {
    real before[SPECIES];
#define REACT(half_step, context)                                        \
    OVER_ALL_SPECIES for (int s = 0; s < SPECIES; ++s) before[s] = u[s]; \
    react(u, point, half_step, context)
#define END_STEP(half_step)                                           \
    OVER_ALL_SPECIES for (int s = 0; s < SPECIES; ++s) note_step_end( \
        faults, s, half_step, isfinite(u[s]), larger_change(0, before[s], u[s]), change_record(faults, s))
#define DIFFUSE(half_step)
    TAKE_HALF_STEPS
}

#if STAGED_SPECIES
// An odd row keeps the work-items in different banks.
#define ROW (STAGED_SPECIES | 1)
#define NO_POINT ((size_t)-1)

// Between the state and `rows`, for the species from `first` on at all points of the group.
INLINE void move_rows(__global real* state, __local real* rows, __local const size_t* starts, int first, bool loads) {
    const uint count = min(STAGED_SPECIES, SPECIES - first);
    UNROLL for (uint turn = 0; turn < STAGED_SPECIES; ++turn) {
        const uint index = turn * POINTWISE_ITEMS + (uint)get_local_id(0), row = index / STAGED_SPECIES,
                   s = index % STAGED_SPECIES;
        const size_t start = starts[row];
        if (s >= count || start == NO_POINT) continue;
        if (loads) rows[row * ROW + s] = state[start + first + s];
        if (!loads) state[start + first + s] = rows[row * ROW + s];
    }
}
#endif

__kernel GROUP_OF(POINTWISE_ITEMS) void reaction_pass(PASS_ARGUMENTS(restrict)) {
    PASS_OPENING;
    const Point point = SUBDOMAINS == 1 ? point_at(get_global_id(0)) : own_point(get_global_id(0));
    const bool is_in_grid = SUBDOMAINS == 1 ? get_global_id(0) < POINT_COUNT : is_inside(point) && point.z < NZ;
    const bool has_point = is_in_grid && KIND_AT(stored, place_of(point)) != OUTSIDE;
    real u[SPECIES];
#if STAGED_SPECIES
    __local real rows[POINTWISE_ITEMS * ROW];
    __local size_t starts[POINTWISE_ITEMS];
    __local real* own = rows + get_local_id(0) * ROW;
    starts[get_local_id(0)] = has_point ? offset_of(point) : NO_POINT;
#define EACH_PART OVER_ALL_SPECIES for (int first = 0; first < SPECIES; first += STAGED_SPECIES)
#define EACH_IN_PART UNROLL for (int s = 0; s < STAGED_SPECIES; ++s) if (first + s < SPECIES)
    EACH_PART {
        barrier(CLK_LOCAL_MEM_FENCE);
        move_rows(state, rows, starts, first, true);
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH_IN_PART u[first + s] = own[s];
    }
    if (has_point) react_at(u, point, span, draw, constants, timed, stored, faults);
    EACH_PART {
        if (first > 0) barrier(CLK_LOCAL_MEM_FENCE);
        EACH_IN_PART own[s] = u[first + s];
        barrier(CLK_LOCAL_MEM_FENCE);
        move_rows(state, rows, starts, first, false);
    }
#else
    if (!has_point) return;
    __global real* values = state + offset_of(point);
    OVER_ALL_SPECIES for (int s = 0; s < SPECIES; ++s) u[s] = values[s];
    react_at(u, point, span, draw, constants, timed, stored, faults);
    OVER_ALL_SPECIES for (int s = 0; s < SPECIES; ++s) values[s] = u[s];
#endif
}

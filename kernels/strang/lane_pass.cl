// The line pass of a CPU, with a pair of lines in each vector lane. It gives the bits of line_pass.cl in its SERIAL
// shape, and needs what that does.

// Lines and their strides are often powers of two, which would all share a few sets of the cache.
#define LINE_ROOM (LINE_POINTS + LINE_POINTS % 2 + 1)

typedef Complex Lines[SPECIES][LINE_ROOM];

INLINE void remove_mean(Complex* z) {
    Complex sum = make_complex(0, 0);
    for (int e = 0; e < LINE_POINTS; ++e) sum = plus(sum, z[e]);
    for (int e = 0; e < LINE_POINTS; ++e) z[e] = add_scaled(z[e], REAL(-1.0) / LINE_POINTS, sum);
}

INLINE void diffuse(Complex* u, Lanes paired, __global const real2* twiddles, __global const Propagator* propagators) {
    Complex z[SPECTRUM_ROOM];
#if LINE_POINTS < LENGTH
    for (int e = 0; e < LENGTH; ++e) z[e] = e < LINE_POINTS ? without_padding(u[e], paired) : make_complex(0, 0);
    remove_mean(z);
#endif
#if PROPAGATOR_WIDTH < 4
    filter_0(z, u, paired, twiddles, 0, propagators, true, true);
#else
    filter_0(z, u, paired, twiddles, 0, propagators, true, false);
    KEEP_LOOP for (uint own = 0; own < LENGTH; ++own) {
        const uint other = position_of_0(mirror_of(mode_at_0(own), 0));
        if (other < own) continue;
        const Complex a = z[cell_of_0(own)], b = z[cell_of_0(other)];
        z[cell_of_0(own)] = swapped(weigh_mirrored(a, b, propagators[own]));
        z[cell_of_0(other)] = swapped(weigh_mirrored(b, a, propagators[other]));
    }
    filter_0(z, u, paired, twiddles, 0, propagators, false, true);
#endif
#if LINE_POINTS < LENGTH
    remove_mean(z);
    for (int e = 0; e < LINE_POINTS; ++e) u[e] = plus(u[e], swapped(z[e]));
#endif
}

#if REACTS
INLINE void react_lanes(Lines u, Complex* changes, const Block* block, int half_step, KernelContext context) {
    KEEP_LOOP for (int s = 0; s < SPECIES; ++s) changes[s] = make_complex(0, 0);
    KEEP_LOOP for (int e = 0; e < LINE_POINTS; ++e) EACH_LINE_AND_LANE {
        real values[SPECIES];
        UNROLL for (int s = 0; s < SPECIES; ++s) values[s] = IN_LANE(u[s][e]);
        react(values, point_in_lane(block, lane, line, e), half_step, context);
        UNROLL for (int s = 0; s < SPECIES; ++s) {
            if (WATCHES_CHANGES) IN_LANE(changes[s]) = larger_change(IN_LANE(changes[s]), IN_LANE(u[s][e]), values[s]);
            IN_LANE(u[s][e]) = values[s];
        }
    }
}
#endif

__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void line_pass(PASS_ARGUMENTS(restrict)) {
    PASS_OPENING;
    Block block;
    if (!find_block(&block, get_global_id(0) * GROUP_PAIRS)) return;
    Lines u[TILE_PAIRS];
    move_points(u[0][0], LINE_ROOM, state, SPECIES, &block, 0, LINE_POINTS, true);

#define DIFFUSE(half_step)                                                                    \
    KEEP_LOOP for (int i = 0; i < TILE_PAIRS * DIFFUSING_COUNT; ++i)                          \
        diffuse(u[i % TILE_PAIRS][diffusing_species[i / TILE_PAIRS]], block.paired, twiddles, \
                PROPAGATORS_AT(half_step) + i / TILE_PAIRS * LENGTH)
#if REACTS
    Complex changes[SPECIES];
#define REACT(half_step, context) react_lanes(u[0], changes, &block, half_step, context)
#define END_STEP(half_step)                                                          \
    KEEP_LOOP for (int s = 0; s < SPECIES; ++s)                                      \
        note_step_end(faults, s, half_step, is_finite(u[0][s], LINE_POINTS, &block), \
                      largest_in_first_lines(changes[s]), change_record(faults, s))
    TAKE_HALF_STEPS
#else
    DIFFUSE(span.w);
#endif
    move_points(u[0][0], LINE_ROOM, state, SPECIES, &block, 0, LINE_POINTS, false);
}

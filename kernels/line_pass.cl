// Loads pairs of lines, diffuses along them and reacts in turn, and stores them in place. Stopping at a step and
// running through it take the same code. Needs REACTS, ROTATES, OVER_SPECIES, OVER_POINTS, and what gains.cl does.

// The gains of a padded line do not single out its mean, which must neither spread its rounding nor take any.
INLINE void remove_mean(real2* z, Worker worker) {
    real2 sum = 0;
    OVER_HELD for (int e = 0; e < HELD_POINTS; ++e) {
        if (holds_point(worker, e)) sum += z[e];
    }
    sum = line_sum(sum, worker);
    OVER_HELD for (int e = 0; e < HELD_POINTS; ++e) {
        z[e] = holds_point(worker, e) ? add_scaled(z[e], REAL(-1.0) / LINE_POINTS, sum) : (real2)0;
    }
}

// `gains` lie as [place][thread]. The result is swapped, for the inverse.
INLINE void apply_gains(real2* z, Worker worker, __global const Gain* gains) {
#if GAIN_WIDTH == 4
    mix_mirrored(z, worker, true, true, 0, gains, true, 0);
    OVER_HELD for (int e = 0; e < HELD_MODES; ++e) z[e] = z[e].yx;
#else
    OVER_HELD for (int e = 0; e < HELD_MODES; ++e) z[e] = apply_gain(z[e], (gains + worker.thread)[e * THREADS]).yx;
#endif
}

// Takes ABREAST species. Adds the transformed change, not the transformed field, so that rounding scales with the
// change.
INLINE void diffuse(real2 (*u)[HELD_POINTS], bool paired, Worker worker, __global const Gain* gains) {
    real2 lines[ABREAST * HELD_MOST];
    UNROLL for (int s = 0; s < ABREAST; ++s) {
        real2* z = lines + s * HELD_MOST;
        OVER_HELD for (int e = HELD_POINTS; e < HELD_MOST; ++e) z[e] = 0;
        OVER_HELD for (int e = 0; e < HELD_POINTS; ++e) z[e] = (real2)(u[s][e].x, paired ? u[s][e].y : 0);
        if (LINE_POINTS < LENGTH) remove_mean(z, worker);
    }
    forward_0(lines, worker);
    UNROLL for (int s = 0; s < ABREAST; ++s)
        apply_gains(lines + s * HELD_MOST, worker, gains + s * HELD_MODES * THREADS);
    inverse_0(lines, worker);
    UNROLL for (int s = 0; s < ABREAST; ++s) {
        real2* z = lines + s * HELD_MOST;
        if (LINE_POINTS < LENGTH) remove_mean(z, worker);
        OVER_HELD for (int e = 0; e < HELD_POINTS; ++e) u[s][e] += z[e].yx;
    }
}

INLINE void diffuse_in_rotation(real2 (*u)[HELD_POINTS], bool paired, Worker worker, __global const Gain* gains) {
    KEEP_LOOP for (int s = 0, d = 0; s < SPECIES; ++s) {
        if (DIFFUSING_COUNT == SPECIES || (d < DIFFUSING_COUNT && diffusing_species[d] == s))
            diffuse(u, paired, worker, gains + d++ * HELD_MODES * THREADS);
        UNROLL for (int e = 0; e < HELD_POINTS; ++e) {
            const real2 first = u[0][e];
            UNROLL for (int next = 1; next < SPECIES; ++next) u[next - 1][e] = u[next][e];
            u[SPECIES - 1][e] = first;
        }
    }
}

#if REACTS
INLINE void react_held(real2 (*u)[HELD_POINTS], Worker worker, Point first, int half_step, Given given) {
    OVER_POINTS for (int e = 0; e < HELD_POINTS; ++e) {
        if (!owns(worker, e)) continue;
        real own[SPECIES], partner[SPECIES];
        UNROLL for (int s = 0; s < SPECIES; ++s) own[s] = u[s][e].x, partner[s] = u[s][e].y;
        const Point point = along_line(first, held_distance(e));
        react(own, point, half_step, given);
        if (DIMENSIONS > 1) react(partner, partner_of(point), half_step, given);
        UNROLL for (int s = 0; s < SPECIES; ++s) u[s][e] = (real2)(own[s], partner[s]);
    }
}

INLINE bool is_finite(const real2* u, bool paired, Worker worker) {
    real2 zero = 0;  // stays zero unless it meets an infinity or a NaN
    OVER_HELD for (int e = 0; e < HELD_POINTS; ++e) {
        if (owns(worker, e)) zero = add_scaled(zero, 0, u[e]);
    }
    return zero.x == 0 && (!paired || zero.y == 0);
}
#endif

// With at most 128 registers for each of 256 work-items, a second group computes while the first waits for memory.
#if defined LIMITS_REGISTERS && !DOUBLE_PRECISION && GAIN_WIDTH < 4 && THREADS * GROUP_PAIRS == 256 && \
    SPECIES * HELD_POINTS + ABREAST * HELD_MOST <= 48
#undef WORKER_GROUP
#define WORKER_GROUP
#endif

__kernel WORKER_GROUP void line_pass(WORKER_ARGUMENTS) {
    PASS_OPENING;
    __local Cell cells[ABREAST * FIELD_CELLS];
    const Worker worker = make_worker(get_group_id(0), cells, twiddles);
    const Point first = along_line(pair_origin(worker.pair), worker.thread);
    const bool paired = has_partner(first);

    real2 u[SPECIES][HELD_POINTS];
    OVER_HELD for (int e = 0; e < HELD_POINTS; ++e) {
        real values[2 * SPECIES] = {0};
        if (owns(worker, e)) load_pair(values, state + held_place(first, e) * SPECIES);
        UNROLL for (int s = 0; s < SPECIES; ++s) u[s][e] = (real2)(values[s], values[SPECIES + s]);
    }

#if REACTS
    int half_step = span.w;
    KEEP_LOOP for (int turn = 0;; ++turn) {
        const int end = half_step + (turn == 0 ? span.x : turn == span.y ? span.z : 2);
        KEEP_LOOP for (; half_step < end; ++half_step) {
            const Given given = GIVEN_AT(half_step);
            react_held(u, worker, first, half_step, given);
            if (!closes_a_step(half_step)) continue;
            OVER_SPECIES for (int s = 0; s < SPECIES; ++s) {
                if (!is_finite(u[s], paired, worker)) atomic_min(faults + s, half_step);
            }
        }
        if (turn == span.y) break;
#else
    {
#endif
#if ROTATES
        diffuse_in_rotation(u, paired, worker, gains);
#else
        OVER_SPECIES for (int d = 0; d < DIFFUSING_COUNT; d += ABREAST) {
            diffuse(u + diffusing_species[d], paired, worker, gains + d * HELD_MODES * THREADS);
        }
#endif
    }

    OVER_HELD for (int e = 0; e < HELD_POINTS; ++e) {
        real values[2 * SPECIES];
        UNROLL for (int s = 0; s < SPECIES; ++s) values[s] = u[s][e].x, values[SPECIES + s] = u[s][e].y;
        if (owns(worker, e)) store_pair(values, state + held_place(first, e) * SPECIES);
    }
}

// Measures the reaction at every point, from its Jacobian. Needs copies.cl, ERROR_POWER, SPLITS_REACTION,
// UNROLLS_OWN, and the generated reaction_rates(), exact_slopes() and tangents(). It runs before compare(), which
// may change what it reads.

#define POWER_ITERATIONS (OWN_SPECIES > 2 ? 10 : 0)
#if UNROLLS_OWN
#define EACH_OWN UNROLL for (int s = 0; s < OWN_SPECIES; ++s)
#else
#define EACH_OWN for (int s = 0; s < OWN_SPECIES; ++s)
#endif

INLINE real larger(real a, real b) { return b > a ? b : a; }

typedef struct {
    real rate;
    int species;  // that leads its mode
} FastestMode;

// Of the matrix with these columns. No product is formed that could overflow.
INLINE FastestMode fastest_of_two(real2 first, real2 second) {
    const real coupling = sqrt(fabs(first.y)) * sqrt(fabs(second.x));
    const real size = larger(larger(fabs(first.x), fabs(second.y)), coupling);
    const real a = first.x / size, d = second.y / size, c = coupling / size;
    const real discriminant = (a - d) * (a - d) / 4 + ((first.y < 0) == (second.x < 0) ? c : -c) * c;
    const real mean = fabs(a + d) / 2, root = sqrt(fabs(discriminant));
    const FastestMode mode = {size * (discriminant < 0 ? sqrt(mean * mean + root * root) : mean + root),
                              fabs(second.y) > fabs(first.x)};
    return mode;
}

// The greatest magnitude of an eigenvalue of the Jacobian, less `decays` on its diagonal and with its rows times
// `dampings`: in closed form for one or two species, and else by power iteration. It also gives the slope of each rate
// by its own species, for those that can regrow.
INLINE FastestMode fastest_mode(const real* u, const real* decays, const real* dampings, real* own_slopes, Point point,
                                KernelContext context, __global const real2* scales, real reaction_step) {
    real vector[OWN_SPECIES], product[OWN_SPECIES];
    real2 columns[2] = {(real2)(0), (real2)(0)};
    real4 roots = 0;  // of the last four gains
    FastestMode mode = {0, 0};
    // One loop serves the unit vectors and the iteration, so that the kernel holds the formulas once.
    KEEP_LOOP for (int turn = 0; turn < OWN_SPECIES + POWER_ITERATIONS; ++turn) {
        if (OWN_SPECIES > 2 && turn < OWN_SPECIES && scales[turn].y == 0) continue;
        if (turn <= OWN_SPECIES)
            EACH_OWN vector[s] = turn < OWN_SPECIES ? TRUTH(s == turn)
                                                    : (scales[s].x + fabs(u[s])) * (1 - s * 37 % 64 * REAL(0.0078125));
        tangents(product, u, vector, point, context);
        EACH_OWN {
            if (s == turn) own_slopes[s] = product[s];
            product[s] = dampings[s] * fma(-decays[s], vector[s], product[s]);
        }
        if (turn == 0) columns[0] = (real2)(product[0], OWN_SPECIES > 1 ? product[OWN_SPECIES - 1] : 0);
        if (turn == 1) columns[1] = (real2)(product[0], product[OWN_SPECIES - 1]);
        if (turn < OWN_SPECIES) continue;
        real gain = 0;
        EACH_OWN {
            const real size = scales[s].x + fabs(u[s]), own = size > 0 ? fabs(product[s]) / size : 0;
            if (own > gain) gain = own, mode.species = s;
        }
        roots = (real4)(sqrt(gain), roots.xyz);
        mode.rate = turn < OWN_SPECIES + 3 ? roots.x * roots.y : sqrt(roots.x * roots.y) * sqrt(roots.z * roots.w);
        // Far from any limit, a rough figure will do.
        if (!(gain > 0) || (turn > OWN_SPECIES + 1 && mode.rate * reaction_step < REAL(0.25))) break;
        const real shrink = 1 / gain;
        EACH_OWN vector[s] = product[s] * shrink;
    }
    return OWN_SPECIES > 2 ? mode : fastest_of_two(columns[0], columns[1]);
}

// In the far tail of a front, and in ripples, no step is accurate against the value itself. So no more of a relative
// error counts than the reaction can have made, while the value changed by this factor.
INLINE real explained_error(real factor, real slope, real4 weights) {
    const real per_step = fmin(fabs(slope) * weights.y, fabs(op_log(factor)) / weights.w);
    real error = weights.z;
    UNROLL for (int i = 0; i < ERROR_POWER; ++i) error *= per_step;
    return error;
}

// Two gates that each settle to the other within a step are stable, but then hardly move together, and no estimate of
// the error sees that. So a gate's row counts up to fourfold, which ends such steps.
INLINE real gate_weight(real decay_in_step) { return SPLITS_REACTION ? 1 + 3 * fmin(-2 * decay_in_step, (real)1) : 1; }

// `weights` are the step of the reaction, and the step, the constant and the count of a ComparisonOrder. With no step
// of the reaction, all rates count. The findings are the stiffness, the relative error, the growth and the speed of a
// Comparison, and its peak.
COMPARISON_KERNEL void measure_reaction(COMPARISON_ARGUMENTS, __global const real* constants,
                                        __global const int* faults) {
    COMPARISON_OPENING;
    const KernelContext context = {constants, 0, stored, 0, 0};
    const uint item = get_local_id(0);
    real4 found[OWN_SPECIES];
    EACH_OWN found[s] = (real4)(0, 0, -INFINITY, 0);
    for (uint place = from + item; place < to; place += COMPARING_ITEMS) {
        if (!is_compared(part.x + place, stored)) continue;
        const size_t start = (size_t)place * SPECIES;
        const Point point = point_in_place(part.x + place);
        real u[SPECIES], rates[OWN_SPECIES], decays[OWN_SPECIES], dampings[OWN_SPECIES], own_slopes[OWN_SPECIES];
        EACH_OWN u[s] = state[start + s];
        reaction_rates(rates, u, 0, point, context);
        // A slope that is steep only within a thousandth of a species' size from 0, as a root's, does no harm.
        EACH_OWN u[s] += copysign(scales[s].x * REAL(1e-3), u[s]);
        exact_slopes(decays, u, 0, point, context);
        EACH_OWN {
            // A decay that is integrated exactly leaves the matrix, and damps its row.
            decays[s] = decays[s] < 0 && weights.x > 0 ? decays[s] : 0;
            dampings[s] = decays[s] < 0 ? op_exprel(decays[s] * weights.x) : 1;
            if (fabs(rates[s]) < INFINITY) found[s].w = larger(found[s].w, dampings[s] * fabs(rates[s]));
            // A species that has run out, and stays so, cannot be unstable.
            const bool is_spent = weights.x > 0 && (weights.y > 0 || scales[s].x == 0) &&
                                  state[start + s] == copy0[start + s] &&
                                  fabs(state[start + s]) <= scales[s].x * REAL(1e-3);
            dampings[s] *= is_spent ? 0 : gate_weight(decays[s] * weights.x);
        }
        const FastestMode mode = fastest_mode(u, decays, dampings, own_slopes, point, context, scales, weights.x);
        EACH_OWN {
            if (s == mode.species && mode.rate < INFINITY) found[s].x = larger(found[s].x, mode.rate);
            if (scales[s].y == 0) continue;
            const real value = state[start + s], before = copy0[start + s];
            const real relative = part.z == EMBEDDED ? fabs(ESTIMATE_AT(place, s)) / larger(value, before)
                                                     : fabs(value - copy1[start + s]) / value;
            found[s].z = larger(found[s].z, own_slopes[s]);
            if (relative > found[s].y && value > 0 && before > 0)
                found[s].y =
                    larger(found[s].y, fmin(relative, explained_error(value / before, own_slopes[s], weights)));
        }
    }
    if (item == 0) EACH_OWN findings[3 * s + 1].y = change_in_key(faults[SPECIES + s]);
#if COMPARING_ITEMS == 1
    EACH_OWN findings[3 * s + 2] = found[s];
#else
    __local real4 shared_findings[COMPARING_ITEMS];
    EACH_OWN {
        shared_findings[item] = found[s];
        for (uint width = COMPARING_ITEMS / 2; width > 0; width /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (item < width) shared_findings[item] = merged(shared_findings[item], shared_findings[item + width]);
        }
        if (item == 0) findings[3 * s + 2] = shared_findings[0];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
#endif
}

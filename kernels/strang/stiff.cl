// The two-stage Lobatto IIIC method, solved by Newton's. Needs midpoint.cl, OVER_ROWS, and the generated rates()
// and jacobian().
//
// It is L-stable and of second order, and unlike diagonally implicit methods it never overshoots a fast decay below
// zero. Its stages A and B solve  A + B = 2u + h f(A, start)  and  B - A = h f(B, end);  B is the result.
// These equations can have roots that the solution never comes near, so a point halves its step wherever one might
// have been found.

#define UNKNOWNS (2 * OWN_SPECIES)
#define NEWTON_STEPS 12
#define NEWTON_TOLERANCE (DOUBLE_PRECISION ? REAL(1e-10) : REAL(1e-4))
#define SUBSTEP_TICKS (1u << 30)
#define MOST_ATTEMPTS 20000
#define SLOW_DECAY REAL(0.5)

// Gaussian elimination; the last column is the right side, and gets the solution. Rows are swapped as a larger pivot
// turns up, so that every index is a constant once the loops are unrolled.
INLINE void solve(real (*m)[UNKNOWNS + 1]) {
    OVER_ROWS for (int c = 0; c < UNKNOWNS; ++c) {
        OVER_ROWS for (int r = c + 1; r < UNKNOWNS; ++r) {
            const bool swaps = fabs(m[r][c]) > fabs(m[c][c]);
            const real factor = swaps ? m[c][c] / m[r][c] : m[r][c] == 0 ? 0 : m[r][c] / m[c][c];
            OVER_ROWS for (int k = c; k <= UNKNOWNS; ++k) {
                const real pivot = swaps ? m[r][k] : m[c][k], other = swaps ? m[c][k] : m[r][k];
                m[c][k] = pivot;
                m[r][k] = fma(-factor, pivot, other);
            }
        }
    }
    OVER_ROWS for (int c = UNKNOWNS - 1; c >= 0; --c) {
        OVER_ROWS for (int k = c + 1; k < UNKNOWNS; ++k) m[c][UNKNOWNS] = fma(-m[c][k], m[k][UNKNOWNS], m[c][UNKNOWNS]);
        m[c][UNKNOWNS] /= m[c][c];
    }
}

typedef struct {
    Point point;
    KernelContext start, end;
} Substep;

// Formulas of time are known only at the ends of a substep, so inside it the rates are interpolated.
INLINE void rates_at(real* f, const real* u, Substep substep, real share) {
    rates(f, u, substep.point, share < 1 ? substep.start : substep.end);
    if (TIMED_COUNT == 0 || share == 0 || share == 1) return;
    real later_rates[OWN_SPECIES];
    rates(later_rates, u, substep.point, substep.end);
    OVER_ROWS for (int s = 0; s < OWN_SPECIES; ++s) f[s] = fma(share, later_rates[s] - f[s], f[s]);
}

// Sets Newton's equations. Returns false if a species multiplies too fast for the step, which would damp it instead.
INLINE bool linearise(real (*m)[UNKNOWNS + 1], const real* stages, const real* u, real h, Substep substep,
                      real2 shares) {
    bool is_resolved = true;
    OVER_ROWS for (int stage = 0; stage < 2; ++stage) {
        const real share = stage == 0 ? shares.x : shares.y;
        real f[OWN_SPECIES], slopes[OWN_SPECIES * OWN_SPECIES];
        rates_at(f, stages + stage * OWN_SPECIES, substep, share);
        jacobian(slopes, stages + stage * OWN_SPECIES, substep.point, share < REAL(0.5) ? substep.start : substep.end);
        OVER_ROWS for (int s = 0; s < OWN_SPECIES; ++s) {
            real* row = m[stage * OWN_SPECIES + s];
            OVER_ROWS for (int k = 0; k < OWN_SPECIES; ++k) {
                // An infinite slope, as of sqrt at 0, only costs the iteration its speed.
                const real slope = isfinite(slopes[s * OWN_SPECIES + k]) ? slopes[s * OWN_SPECIES + k] : 0;
                row[stage * OWN_SPECIES + k] = fma(-h, slope, TRUTH(k == s));
                row[(1 - stage) * OWN_SPECIES + k] = k != s ? 0 : stage == 0 ? 1 : -1;
                if (k == s && f[s] != 0 && h * slope > REAL(0.5)) is_resolved = false;
            }
            const real a = stages[s] - u[s], b = stages[OWN_SPECIES + s] - u[s];
            row[UNKNOWNS] = fma(h, f[s], stage == 0 ? -a - b : a - b);
        }
    }
    return is_resolved;
}

// Returns whether the iteration contracted steadily onto a root.
INLINE bool find_stages(real* stages, const real* u, real h, Substep substep, real2 shares) {
    OVER_ROWS for (int i = 0; i < UNKNOWNS; ++i) stages[i] = u[i % OWN_SPECIES];
    real last_change = INFINITY;
    KEEP_LOOP for (int iteration = 1;; ++iteration) {
        real m[UNKNOWNS][UNKNOWNS + 1];
        if (!linearise(m, stages, u, h, substep, shares)) return false;
        solve(m);
        bool is_each_small = true;
        real largest_change = 0, largest_value = 0;
        OVER_ROWS for (int i = 0; i < UNKNOWNS; ++i) {
            stages[i] += m[i][UNKNOWNS];
            const real change = fabs(m[i][UNKNOWNS]), size = fabs(stages[i]) + fabs(u[i % OWN_SPECIES]);
            is_each_small &= change <= NEWTON_TOLERANCE * size;
            largest_change = op_max(largest_change, change);
            largest_value = op_max(largest_value, size);
        }
        // A species that is only rounding error never settles by its own measure.
        const bool is_small = largest_change <= fma(NEWTON_TOLERANCE, largest_value, (real)FLT_MIN);
        if (is_each_small || iteration == NEWTON_STEPS) return is_small && isfinite(largest_value);
        if (!is_small && !(largest_change < last_change / 4)) return false;
        last_change = largest_change;
    }
}

// Whether a species has changed its sign although its rate at 0 does not lead that way, as past the pole of a/(K + a).
INLINE bool has_jumped_zero(const real* before, const real* after, Substep substep, real2 shares) {
    KEEP_LOOP for (int s = 0; s < OWN_SPECIES; ++s) {
        if (!(before[s] * after[s] < 0) || fabs(after[s]) <= NEWTON_TOLERANCE * fabs(before[s])) continue;
        bool is_led = false;
        KEEP_LOOP for (int end = 0; end < 2; ++end) {
            real at_zero[OWN_SPECIES], f[OWN_SPECIES];
            OVER_ROWS for (int k = 0; k < OWN_SPECIES; ++k) at_zero[k] = k == s ? 0 : end ? after[k] : before[k];
            rates_at(f, at_zero, substep, end ? shares.y : shares.x);
            is_led |= f[s] * after[s] > 0;
        }
        if (!is_led) return true;
    }
    return false;
}

// Whether h times the Jacobian has no eigenvalue beyond SLOW_DECAY, by the sums of its rows or of its columns.
INLINE bool is_slow(const real* u, real h, Point point, KernelContext context) {
    real slopes[OWN_SPECIES * OWN_SPECIES];
    jacobian(slopes, u, point, context);
    bool by_rows = true, by_columns = true;
    OVER_ROWS for (int s = 0; s < OWN_SPECIES; ++s) {
        real row = 0, column = 0;
        OVER_ROWS for (int k = 0; k < OWN_SPECIES; ++k) row += fabs(slopes[s * OWN_SPECIES + k]),
            column += fabs(slopes[k * OWN_SPECIES + s]);
        by_rows &= h * row <= SLOW_DECAY, by_columns &= h * column <= SLOW_DECAY;
    }
    return by_rows || by_columns;
}

// Where the reaction is slow at both ends, the explicit midpoint method is as accurate, and far cheaper.
INLINE bool step_explicitly(real* u, real h, Point point, KernelContext start, KernelContext middle,
                            KernelContext end) {
    if (!is_slow(u, h, point, start)) return false;
    real next[OWN_SPECIES];
    OVER_ROWS for (int s = 0; s < OWN_SPECIES; ++s) next[s] = u[s];
    midpoint_step(next, h, point, start, middle);
    if (!is_slow(next, h, point, end)) return false;
    OVER_ROWS for (int s = 0; s < OWN_SPECIES; ++s) u[s] = next[s];
    return true;
}

INLINE void substep(real* u, real h, Point point, KernelContext start, KernelContext middle, KernelContext end) {
    if (step_explicitly(u, h, point, start, middle, end)) return;
    const Substep whole = {point, start, end};
    uint done = 0, ticks = SUBSTEP_TICKS;
    KEEP_LOOP for (int attempt = 0; attempt < MOST_ATTEMPTS && ticks > 0 && done < SUBSTEP_TICKS; ++attempt) {
        const real2 shares = (real2)(done, done + ticks) * REAL(0x1p-30);
        real stages[UNKNOWNS];
        if (!find_stages(stages, u, h * (ticks * REAL(0x1p-30)), whole, shares) ||
            (ticks > SUBSTEP_TICKS >> 20 && has_jumped_zero(u, stages + OWN_SPECIES, whole, shares))) {
            ticks /= 2;
            continue;
        }
        OVER_ROWS for (int s = 0; s < OWN_SPECIES; ++s) u[s] = stages[OWN_SPECIES + s];
        done += ticks;
        if (done % (2 * ticks) == 0) ticks *= 2;
    }
    // No solution is reported as divergence, never passed off as one.
    OVER_ROWS for (int s = 0; s < OWN_SPECIES; ++s) u[s] = done == SUBSTEP_TICKS ? u[s] : NAN;
}

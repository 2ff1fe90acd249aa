// The midpoint method, with exponential steps for the gates (Rush and Larsen 1978, to second order). Needs GATES, and
// the generated rates(), which is followed by the slope of each rate by its own species.
//
// A gate's rate is f(m) = f(m0) + b (m - m0), so with the other species frozen a step adds h f(m0) (exp(b h) - 1)/(b
// h).

INLINE void substep(real* u, real h, Point point, KernelContext start, KernelContext middle, KernelContext end) {
    const bool is_gate[OWN_SPECIES] = {GATES};
    real slope[2 * OWN_SPECIES], trial[OWN_SPECIES];
    OVER_ALL_SPECIES for (int s = 0; s < OWN_SPECIES; ++s) trial[s] = u[s];
    OVER_STAGES for (int stage = 0; stage < 2; ++stage) {
        const real length = stage == 0 ? h * REAL(0.5) : h;
        rates(slope, trial, point, later(start, stage));
        OVER_ALL_SPECIES for (int s = 0; s < OWN_SPECIES; ++s) {
            const real b = slope[OWN_SPECIES + s];
            trial[s] = is_gate[s] ? fma(length * op_exprel(b * length), fma(b, u[s] - trial[s], slope[s]), u[s])
                                  : fma(length, slope[s], u[s]);
        }
    }
    OVER_ALL_SPECIES for (int s = 0; s < OWN_SPECIES; ++s) u[s] = trial[s];
}

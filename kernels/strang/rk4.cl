// The classical Runge-Kutta method. Needs the generated rates().

INLINE void substep(real* u, real h, Point point, KernelContext start, KernelContext middle, KernelContext end) {
    real sum[OWN_SPECIES], slope[OWN_SPECIES], trial[OWN_SPECIES];
    rates(sum, u, point, start);
    OVER_ALL_SPECIES for (int s = 0; s < OWN_SPECIES; ++s) trial[s] = fma(h * REAL(0.5), sum[s], u[s]);
    UNROLL for (int stage = 0; stage < 2; ++stage) {
        rates(slope, trial, point, middle);
        OVER_ALL_SPECIES for (int s = 0; s < OWN_SPECIES; ++s) {
            sum[s] = fma(REAL(2.0), slope[s], sum[s]);
            trial[s] = fma(stage == 0 ? h * REAL(0.5) : h, slope[s], u[s]);
        }
    }
    rates(slope, trial, point, end);
    OVER_ALL_SPECIES for (int s = 0; s < OWN_SPECIES; ++s) u[s] = fma(h * (REAL(1.0) / 6), sum[s] + slope[s], u[s]);
}

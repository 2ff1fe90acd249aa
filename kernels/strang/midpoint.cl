// The explicit midpoint method. Needs IS_MIDPOINT and the generated rates().

INLINE void midpoint_step(real* u, real h, Point point, KernelContext start, KernelContext middle) {
    real slope[OWN_SPECIES], trial[OWN_SPECIES];
    rates(slope, u, point, start);
    OVER_ALL_SPECIES for (int s = 0; s < OWN_SPECIES; ++s) trial[s] = fma(h * REAL(0.5), slope[s], u[s]);
    rates(slope, trial, point, middle);
    OVER_ALL_SPECIES for (int s = 0; s < OWN_SPECIES; ++s) u[s] = fma(h, slope[s], u[s]);
}

#if IS_MIDPOINT
#define substep(u, h, point, start, middle, end) midpoint_step(u, h, point, start, middle)
#endif

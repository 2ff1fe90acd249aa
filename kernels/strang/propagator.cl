// What a step of strang's linear part adds to each mode, as a share of it, over the length of the line.
// Needs PROPAGATOR_WIDTH, TIMED_ROW, DIFFUSING_COUNT and DIFFUSING_SPECIES.

// Where they depend on time, row 0 serves the step before the window.
#define PROPAGATORS_AT(half_step) (propagators + ((half_step) + 1) / 2 * TIMED_ROW)

__constant int diffusing_species[] = {DIFFUSING_SPECIES};

#if PROPAGATOR_WIDTH == 1
typedef real Propagator;
#define propagate(z, propagator) scaled(propagator, z)
#elif PROPAGATOR_WIDTH == 2
typedef real2 Propagator;  // with odd derivatives
#define propagate times
#else
typedef real4 Propagator;  // between walls: the weights of a mode and of its mirror
#endif

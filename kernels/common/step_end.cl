// What every kind of pass does where a step ends. Needs WATCHES_CHANGES, and OWN_SPECIES: the count of the model's own
// species, after which come those of its histories.
//
// `faults` has two entries for each species, which only fall: the first half step that left it not finite, and a key
// for its greatest change at a point and the half step of that. StepNotes reads them; see solver/plan/window.hpp.

// So many values fit no registers, and a loop over them builds much faster than straight code.
#define MOST_UNROLLED_VALUES 63
#if SPECIES > MOST_UNROLLED_VALUES
#define OVER_ALL_SPECIES KEEP_LOOP
#else
#define OVER_ALL_SPECIES UNROLL
#endif

INLINE real larger_change(real largest, real before, real after) {
    const real change = fabs(after - before);
#ifdef IS_CPU  // where fmax is a call
    return WATCHES_CHANGES && change > largest ? change : largest;
#else
    return WATCHES_CHANGES ? fmax(change, largest) : largest;
#endif
}

// A pass on a GPU loads it before all else, so that it need not wait for it at the end.
INLINE int change_record(__global const int* faults, int species) {
    return WATCHES_CHANGES && species < OWN_SPECIES ? faults[SPECIES + species] : 0;
}

// The key holds the exponent of the change and three more bits, so that few work-items find a new record.
INLINE int change_key(real change, int half_step) {
#if DOUBLE_PRECISION
    const int level = as_long(change) >> 49;
#else
    const int level = as_int(change) >> 20;
#endif
    return (16383 - level) << 14 | half_step;
}

INLINE real change_in_key(int key) {
    const int level = key == INT_MAX ? 0 : 16383 - (key >> 14);
#if DOUBLE_PRECISION
    return as_double((long)level << 49);
#else
    return as_float(level << 20);
#endif
}

INLINE void note_finiteness(__global int* faults, int species, int half_step, bool is_finite) {
    if (!is_finite && (OWN_SPECIES == SPECIES || species < OWN_SPECIES)) atomic_min(faults + species, half_step);
}

INLINE void note_change(__global int* faults, int species, int key, int record) {
    if (WATCHES_CHANGES && key < record) atomic_min(faults + SPECIES + species, key);
}

INLINE void note_step_end(__global int* faults, int species, int half_step, bool is_finite, real change, int record) {
    note_finiteness(faults, species, half_step, is_finite);
    note_change(faults, species, change_key(change, half_step), record);
}

// The half step that closes the step of a launch, which may be numbered by its opening half; 0 in an event.
INLINE int closing_half(int half_step) { return half_step + half_step % 2; }

// Goes through the half steps and diffusions that `span` asks for. The kernel defines REACT(half_step, context),
// END_STEP(half_step) and DIFFUSE(half_step), whose argument is the half step that comes next.
#define TAKE_HALF_STEPS                                                                             \
    KEEP_LOOP for (int diffusions = 0, half_step = span.w;; ++diffusions) {                         \
        const int end = half_step + (diffusions == 0 ? span.x : diffusions == span.y ? span.z : 2); \
        KEEP_LOOP for (; half_step < end; ++half_step) {                                            \
            const KernelContext context = CONTEXT_AT(half_step);                                    \
            REACT(half_step, context);                                                              \
            if (closes_a_step(half_step)) END_STEP(half_step);                                      \
        }                                                                                           \
        if (diffusions == span.y) break;                                                            \
        DIFFUSE(half_step);                                                                         \
    }

// What a kernel that takes the cells one by one does with their results. Needs RESULTS and IS_STEPPING; RESULT_SPECIES,
// with -1 for a result that is no species; RESULT_SLOTS, which may read `shifts`; and RESULTS_KEPT, with 1 for each
// that a regular cell leaves as it is.

// Knowing their alignment, a compiler loads the values of one cell together.
#define CELL_BYTES (SPECIES * sizeof(real))
typedef struct __attribute__((aligned(CELL_BYTES % 16 == 0 ? 16 : CELL_BYTES % 8 == 0 ? 8 : 4))) {
    real of[SPECIES];
} CellState;

#define CELL_ARGUMENTS                                                                                              \
    __global const CellState *state, __global const real *totals, Point point, size_t place, KernelContext context, \
        int8 shifts, real8 numbers
#define CELL_AT(point, place) (__global const CellState*)state, totals, point, place, context, shifts, numbers
#if RESULTS > MOST_UNROLLED_VALUES
#define OVER_RESULTS KEEP_LOOP
#else
#define OVER_RESULTS UNROLL
#endif
#define EACH_RESULT                                    \
    const int species[RESULTS + 1] = {RESULT_SPECIES}; \
    OVER_RESULTS for (int i = 0; i < RESULTS; ++i)

// Keeps what step_end.cl notes of the species. Where the cells are vector lanes, each has its own entries, a stride
// apart. Otherwise they share one, and a probe stays 0 while all values are finite.
INLINE void note_results(const real* result, __global const real* state, size_t place, real* changes, real* probes,
                         int stride) {
    EACH_RESULT {
        if (species[i] < 0) continue;
        const real change = IS_STEPPING ? result[i] - ((__global const CellState*)state)[place].of[species[i]] : 0;
        changes[i * stride] = stride > 1 ? change : larger_change(changes[i], 0, change);
        probes[i * stride] = stride > 1 ? result[i] : fma(REAL(0.0), result[i], probes[i]);
    }
}

INLINE void write_results(const real* result, __global real* state, __global real* stored, int8 shifts, size_t place,
                          bool is_regular) {
    const int slots[RESULTS + 1] = {RESULT_SLOTS};
    const bool is_kept[RESULTS + 1] = {RESULTS_KEPT};
    EACH_RESULT {
        if (is_regular && is_kept[i]) continue;
        if (species[i] >= 0) ((__global CellState*)state)[place].of[species[i]] = result[i];
        if (species[i] < 0) stored[slots[i] * FIELD_SIZE + place] = result[i];
    }
}

INLINE void store_results(const real* result, __global real* state, __global real* stored, int8 shifts, size_t place,
                          real* changes, real* probes, int stride, bool is_regular) {
    note_results(result, state, place, changes, probes, stride);
    write_results(result, state, stored, shifts, place, is_regular);
}

INLINE void report_results(const real* changes, const real* probes, int stride, __global int* faults, int half_step) {
    EACH_RESULT {
        if (species[i] < 0) continue;
        int bad_cells = 0;
        real largest = 0;
        for (int cell = 0; cell < stride; ++cell) {
            bad_cells += !(fabs(probes[i * stride + cell]) < INFINITY);
            if (cell % 2 == 0) largest = larger_change(largest, 0, changes[i * stride + cell]);
        }
        note_step_end(faults, species[i], closing_half(half_step), bad_cells == 0, largest,
                      change_record(faults, species[i]));
    }
}

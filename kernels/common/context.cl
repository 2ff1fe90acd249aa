// What formulas read besides the state, and the arguments that every pass opens with.
// Needs TIMED_COUNT, TIMED_ROWS_PER_HALF, POINTWISE_ITEMS and, in a pass, PASS_BUFFERS and PASS_POINTERS.
//
// Half steps are numbered within a window of steps: 0 closes the step before it, 1 opens its first, and so on.

typedef struct {
    __global const real* constants;  // origin and spacing of each axis, the length of a substep, then formulas
    __global const real* now;        // rows of the formulas of time alone, for the start and middle of each substep
    __global const real* stored;     // inputs, then derived fields
    ulong seed, step;
} KernelContext;

// `span` asks for span.y diffusions with two half reactions between neighbours, span.x before the first and span.z
// after the last; the first half step is number span.w. `draw` is the seed and the window's first step. Both travel
// as one argument with the places of the tables in the pool. For `faults`, see step_end.cl.
#define PASS_ARGUMENTS(qualifier) uint16 scalars, __global uint4 *qualifier pool PASS_BUFFERS
#define PASS_OPENING                        \
    int4 span = as_int4(scalars.s0123);     \
    ulong2 draw = as_ulong2(scalars.s4567); \
    const uint8 offsets = scalars.hi;       \
    PASS_POINTERS

#define TABLE_QUALIFIER restrict
#define POINTWISE_GROUP __attribute__((reqd_work_group_size(POINTWISE_ITEMS, 1, 1)))

// In a batch, the third index of a launch names an entry of a table. It gives the member's slot in the buffers and its
// set of coefficients, and adds to the launch's first step, its count of steps and its first half step.
typedef struct {
    ulong seed, first;
    uint slot, set;
    int steps, halves;
} BatchMember;

#define TAKE_MEMBER                                       \
    const BatchMember member = members[get_global_id(2)]; \
    draw = (ulong2)(member.seed, draw.y + member.first);  \
    span.y += member.steps, span.w += member.halves
#define TO_MEMBER(pointer, slot_bytes, set_bytes) \
    pointer += member.slot * (slot_bytes / sizeof *pointer) + member.set * (set_bytes / sizeof *pointer)

#define CONTEXT_AT(half_step) \
    { constants, timed + (half_step)*TIMED_ROWS_PER_HALF *TIMED_COUNT, stored, draw.x, draw.y + (half_step) / 2 }

INLINE bool closes_a_step(int half_step) { return half_step % 2 == 0; }

INLINE real coordinate(uint index, int axis, KernelContext context) {
    return fma((real)spatial_index(index, axis), context.constants[2 * axis + 1], context.constants[2 * axis]);
}

INLINE KernelContext later(KernelContext context, int rows) {
    context.now += rows * TIMED_COUNT;
    return context;
}

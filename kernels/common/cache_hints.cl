// Loads that tell the cache what to keep, and change no value. OpenCL has no such hints, so with HINTS_CACHE they are
// written in NVIDIA's PTX. They pay in single precision and 2D, on fields of the sizes that each names.

#if defined HINTS_CACHE && !DOUBLE_PRECISION && DIMENSIONS == 2
#define LOAD_2(pays, hint)                                                                            \
    float x, y;                                                                                       \
    if (!(pays)) return *(__global const real2*)first;                                                \
    __asm__ __volatile__("ld.global" hint ".v2.f32 {%0, %1}, [%2];" : "=f"(x), "=f"(y) : "l"(first)); \
    return (real2)(x, y)
#define LOAD_4(pays, hint)                                                  \
    float x, y, z, w;                                                       \
    if (!(pays)) return *(__global const real4*)first;                      \
    __asm__ __volatile__("ld.global" hint ".v4.f32 {%0, %1, %2, %3}, [%4];" \
                         : "=f"(x), "=f"(y), "=f"(z), "=f"(w)               \
                         : "l"(first));                                     \
    return (real4)(x, y, z, w)
#else
#define LOAD_2(pays, hint) return *(__global const real2*)first
#define LOAD_4(pays, hint) return *(__global const real4*)first
#endif

#define FIELD_MIB (FIELD_SIZE * sizeof(real) >> 20)

// From a tile of a line along y, whose seven neighbours other work-groups are about to load. It bypasses the core's own
// cache, and brings all eight into the shared one.
INLINE real2 load2_with_neighbours(__global const real* first) { LOAD_2(FIELD_MIB >= 8, ".cg.L2::128B"); }
INLINE real4 load4_with_neighbours(__global const real* first) { LOAD_4(FIELD_MIB >= 8, ".cg.L2::256B"); }

// From a field that waits between stages. The cache drops it first, and keeps what the next pass reads.
INLINE real2 load_waiting(__global const real* first) { LOAD_2(FIELD_MIB >= 2 && FIELD_MIB <= 16, ".cs"); }

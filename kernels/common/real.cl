// The working precision. Needs DOUBLE_PRECISION.

// Every fused multiply-add is written out, so that a formula rounds alike in every kernel that holds it.
#pragma OPENCL FP_CONTRACT OFF
// Conditions hold macros on purpose, and Oclgrind reports warnings whatever the build options.
#pragma clang diagnostic ignored "-Wconstant-logical-operand"

#if DOUBLE_PRECISION
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double real;
typedef double2 real2;
typedef double4 real4;
typedef double8 real8;
#define REAL(literal) literal
#define LEAST_NORMAL DBL_MIN
#else
typedef float real;
typedef float2 real2;
typedef float4 real4;
typedef float8 real8;
#define REAL(literal) literal##f
#define LEAST_NORMAL FLT_MIN
#endif

#define PI REAL(3.14159265358979323846)
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")
#define KEEP_LOOP _Pragma("unroll 1")

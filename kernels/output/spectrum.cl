// The spectrum of a box of one field in the staging buffer. Needs grid.cl with BY_ROWS 0, HAS_DOUBLE, SHELL_AXIS and
// SHELL_ITEMS. Between walls, mode k lies at spatial_index(k).

#if HAS_DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double wide;
typedef double2 wide2;
typedef double4 wide4;
#define WIDE_EPSILON DBL_EPSILON
#else
typedef float wide;
typedef float2 wide2;
typedef float4 wide4;
#define WIDE_EPSILON FLT_EPSILON
#endif

// For values at points: two lines go through the library as one complex line. `lines` has their length, the stride
// along them, their count, and whether they lie between walls.
INLINE uint place_in_line(uint4 lines, uint line, uint i) {
    if (lines.w) i = 2 * i < lines.x ? 2 * i : 2 * (lines.x - i) - 1;
    return (line / lines.y * lines.x + i) * lines.y + line % lines.y;
}

__kernel void pack_values(__global const real* box, __global real2* pairs, uint4 lines, uint first, uint count) {
    const uint index = get_global_id(0), line = 2 * (first + index / lines.x), i = index % lines.x;
    if (index >= count * lines.x) return;
    pairs[index] = (real2)(line < lines.z ? box[place_in_line(lines, line, i)] : 0,
                           line + 1 < lines.z ? box[place_in_line(lines, line + 1, i)] : 0);
}

// Hartley's coefficients, or those of cosines (Makhoul 1980).
__kernel void unpack_modes(__global real* box, __global const real2* pairs, uint4 lines, uint first, uint count) {
    const uint index = get_global_id(0), line = 2 * (first + index / lines.x), k = index % lines.x;
    if (index >= count * lines.x || line >= lines.z) return;
    const real2 own = pairs[index], mirror = pairs[index - k + (lines.x - k) % lines.x];
    const real angle = (real)k / (2 * lines.x);
    const real2 weight = !lines.w ? (real2)(1, -1) / 2 : (real2)(cospi(angle), sinpi(angle)) / (k == 0 ? 2 : 1);
    box[place_in_line(lines, line, k)] = (weight.x * (own.x + mirror.x) + weight.y * (own.y - mirror.y)) / lines.x;
    if (line + 1 < lines.z)
        box[place_in_line(lines, line + 1, k)] =
            (weight.x * (own.y + mirror.y) + weight.y * (mirror.x - own.x)) / lines.x;
}

#define PART(vector, axis) ((axis) == 0 ? (vector).x : (axis) == 1 ? (vector).y : (vector).z)
#define SECOND_AXIS (SHELL_AXIS == 0 ? 1 : 0)
#define THIRD_AXIS (SHELL_AXIS == 2 ? 1 : 2)
#define MOST_WAVES (IS_WALLED(SHELL_AXIS) ? COUNT_ALONG(SHELL_AXIS) - 1 : COUNT_ALONG(SHELL_AXIS) / 2)

// `k` has the wavenumbers of a line along the other axes, the lowest along its own, and last a shell's thickness. A
// mode on the border of two shells goes where |k| rounds to, computed as std::hypot does.
INLINE bool reaches_shell(wide4 k, uint waves, uint shell) {
    k *= (wide4)(SHELL_AXIS == 0 ? waves : 1, SHELL_AXIS == 1 ? waves : 1, SHELL_AXIS == 2 ? waves : 1, 1);
    const wide radius = (shell - (wide)0.5f) * k.w, excess = k.x * k.x + k.y * k.y + k.z * k.z - radius * radius;
    if (fabs(excess) > 32 * WIDE_EPSILON * radius * radius) return excess > 0;
    const wide most = max(max(k.x, k.y), k.z);
    const wide4 share = k / most;
    return round(most * sqrt(share.x * share.x + share.y * share.y + share.z * share.z) / k.w) >= shell;
}

INLINE uint first_in_shell(wide4 k, uint shell) {
    if (shell == 0) return 0;
    const wide radius = (shell - (wide)0.5f) * k.w, second = PART(k, SECOND_AXIS), third = PART(k, THIRD_AXIS);
    const wide rest = radius * radius - second * second - third * third;
    const wide guess = rest > 0 ? ceil(sqrt(rest) / PART(k, SHELL_AXIS)) : 0;
    uint waves = guess > MOST_WAVES ? MOST_WAVES + 1 : guess;
    while (waves > 0 && reaches_shell(k, waves - 1, shell)) --waves;
    while (waves <= MOST_WAVES && !reaches_shell(k, waves, shell)) ++waves;
    return waves;
}

INLINE uint waves_at(uint place, int axis) {
    return IS_WALLED(axis) ? stored_index(place, axis) : min(place, COUNT_ALONG(axis) - place);
}

// A work-group sums the power of one shell and counts its modes. Each line along SHELL_AXIS crosses it in one stretch,
// or in one for each sign. `lowest` has the lowest wavenumbers, and last a shell's thickness.
__kernel void sum_shells(__global const real* box, __global wide2* sums, uint4 first, uint4 extent, wide4 lowest) {
    __local wide2 shares[SHELL_ITEMS];
    const uint shell = get_group_id(0), item = get_local_id(0), across = PART(extent, SECOND_AXIS);
    const uint4 strides = (uint4)(1, extent.x, extent.x * extent.y, 0);
    wide2 total = 0;
    for (uint line = item; line < across * PART(extent, THIRD_AXIS); line += SHELL_ITEMS) {
        const uint second = waves_at(PART(first, SECOND_AXIS) + line % across, SECOND_AXIS),
                   third = waves_at(PART(first, THIRD_AXIS) + line / across, THIRD_AXIS);
        const wide4 k = lowest * (wide4)(SHELL_AXIS == 0 ? 1 : second,
                                         SHELL_AXIS == 1   ? 1
                                         : SHELL_AXIS == 0 ? second
                                                           : third,
                                         SHELL_AXIS == 2 ? 1 : third, 1);
        const uint start = line % across * PART(strides, SECOND_AXIS) + line / across * PART(strides, THIRD_AXIS);
        const uint cosines = (IS_WALLED(SECOND_AXIS) && second > 0) + (IS_WALLED(THIRD_AXIS) && third > 0);
        for (uint waves = first_in_shell(k, shell), end = first_in_shell(k, shell + 1); waves < end; ++waves) {
            const wide mean_square = (wide)0.125f * (8 >> (cosines + (IS_WALLED(SHELL_AXIS) && waves > 0)));
            const uint signs = IS_WALLED(SHELL_AXIS) || waves == 0 || 2 * waves == COUNT_ALONG(SHELL_AXIS) ? 1 : 2;
            for (uint sign = 0; sign < signs; ++sign) {
                const uint place = (sign == 0 ? spatial_index(waves, SHELL_AXIS) : COUNT_ALONG(SHELL_AXIS) - waves) -
                                   PART(first, SHELL_AXIS);
                if (place >= PART(extent, SHELL_AXIS)) continue;
                const wide value = box[start + place * PART(strides, SHELL_AXIS)];
                total += (wide2)(value * value * mean_square, 1);
            }
        }
    }
    shares[item] = total;
    for (uint width = SHELL_ITEMS / 2; width > 0; width /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < width) shares[item] += shares[item + width];
    }
    if (item == 0) sums[shell] = shares[0];
}

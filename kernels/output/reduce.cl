// Reduces a field to one pair of numbers per work-group, in an order that only the grid decides.
// REDUCTION_SHARES groups take each unit along the split, so that the order is the same on any count of subdomains.
// Needs those, units.cl, REDUCTION_GROUP, REDUCE_MINIMUM, REDUCE_MAXIMUM, REDUCE_INTERPOLATE and the generated
// observed().

INLINE real2 combine(int kind, real2 a, real2 b) {
    if (kind == REDUCE_MINIMUM) return (real2)(op_min(a.x, b.x), 0);
    if (kind == REDUCE_MAXIMUM) return (real2)(op_max(a.x, b.x), 0);
    return add_exactly(a, b);
}

// Between walls: a polynomial through up to 8 points, which assumes nothing of the walls. It stays nearly centred,
// and so narrows to 3 points beside a wall, since a wide one-sided one would amplify the finest modes.
INLINE real polynomial_weight(int index, int count, int nearest, real shift) {
    const int below = nearest + (shift > 0);
    const int width = min(clamp(2 * min(below, count - below) + 2, 3, BY_ROWS ? 4 : 8), count),
              first = clamp(below - width / 2, 0, count - width);
    real weight = TRUTH(index >= first && index < first + width);
    for (int other = first; other < first + width && weight != 0; ++other) {
        if (other != index) weight *= (nearest - other + shift) / (index - other);
    }
    return weight;
}

// The weight of a point in the value at nearest + shift, in spacings, with |shift| <= 1/2.
INLINE real interpolation_weight(uint stored, int axis, int nearest, real shift, bool is_linear) {
    const int count = COUNT_ALONG(axis), index = spatial_index(stored, axis);
    int distance = nearest - index;
    if (shift == 0) return TRUTH(distance == 0);
    if (IS_WALLED(axis) && !is_linear) return polynomial_weight(index, count, nearest, shift);
    if (!IS_WALLED(axis) && distance > count / 2) distance -= count;
    if (!IS_WALLED(axis) && distance < -(count / 2)) distance += count;
    // The host shares linear weights out among the cells that there are. A local method interpolates locally.
    if (is_linear || (BY_ROWS && count < 6)) return max(1 - fabs(distance + shift), REAL(0.0));
    if (BY_ROWS) return polynomial_weight(count / 2 - distance, count, count / 2, shift);
    const real angle = (distance + shift) / count;
    return (distance % 2 == 0 ? 1 : -1) * sinpi(shift) * (count % 2 == 0 ? cospi(angle) : 1) / (count * sinpi(angle));
}

__kernel __attribute__((reqd_work_group_size(REDUCTION_GROUP, 1, 1))) void reduce(
    __global const real* state, __global real2* partials, __global const real* constants, __global const real* stored,
    uint field, int kind, int4 nearest, real4 shift) {
    __local real2 shares[REDUCTION_GROUP];
    const KernelContext context = {constants, 0, stored, 0, 0};
    real2 total = (real2)(kind == REDUCE_MINIMUM ? INFINITY : kind == REDUCE_MAXIMUM ? -INFINITY : 0, 0);
    const uint unit = first_unit(SUBDOMAIN, SPLIT_AXIS) + get_group_id(0) / REDUCTION_SHARES;
    const uint stride = REDUCTION_SHARES * REDUCTION_GROUP;
    for (size_t index = get_global_id(0) % stride; index < UNIT_POINTS; index += stride) {
        const Point point = point_in_unit(unit, index);
        if (!is_inside(point) || KIND_AT(stored, place_of(point)) == OUTSIDE) continue;
        real value = observed(field, state + offset_of(point), point, context);
        if (kind >= REDUCE_INTERPOLATE) {
            const bool is_linear = kind > REDUCE_INTERPOLATE;
            const real weight = interpolation_weight(point.x, 0, nearest.x, shift.x, is_linear) *
                                interpolation_weight(point.y, 1, nearest.y, shift.y, is_linear) *
                                interpolation_weight(point.z, 2, nearest.z, shift.z, is_linear);
            value = weight == 0 ? 0 : value * weight;
        }
        total = combine(kind, total, (real2)(value, 0));
    }
    const uint local_id = get_local_id(0);
    shares[local_id] = total;
    for (uint width = REDUCTION_GROUP / 2; width > 0; width /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (local_id < width) shares[local_id] = combine(kind, shares[local_id], shares[local_id + width]);
    }
    if (local_id == 0) partials[get_group_id(0)] = shares[0];
}

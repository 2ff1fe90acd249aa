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

// As GatherScatter::Request.
typedef struct {
    int4 nearest;
    uint field;
    int kind, unused[2];
    real shift[32 / sizeof(real)];
} Request;

INLINE real weight_along(int axis, uint stored, Request request) {
    if (request.kind < REDUCE_INTERPOLATE) return 1;
    return interpolation_weight(stored, axis,
                                axis == 0   ? request.nearest.x
                                : axis == 1 ? request.nearest.y
                                            : request.nearest.z,
                                request.shift[axis], request.kind > REDUCE_INTERPOLATE);
}

// The second index of a launch names the request.
__kernel __attribute__((reqd_work_group_size(REDUCTION_GROUP, 1, 1))) void reduce(__global const real* state,
                                                                                  __global real2* partials,
                                                                                  __global const real* constants,
                                                                                  __global const real* stored,
                                                                                  __global const Request* requests) {
    __local real2 shares[REDUCTION_GROUP];
    const KernelContext context = {constants, 0, stored, 0, 0};
    const Request request = requests[get_global_id(1)];
    const int kind = request.kind, axis = SPLITS_PLANES ? 2 : 1;
    real2 total = (real2)(kind == REDUCE_MINIMUM ? INFINITY : kind == REDUCE_MAXIMUM ? -INFINITY : 0, 0);
    const uint unit = first_unit(SUBDOMAIN, SPLIT_AXIS) + get_group_id(0) / REDUCTION_SHARES;
    const uint stride = REDUCTION_SHARES * REDUCTION_GROUP, plane = unit * UNIT_PLANES(axis);
    const real lower = weight_along(axis, plane, request),
               upper = !SPLITS_PLANES && plane + 1 < NY ? weight_along(axis, plane + 1, request) : 0;
    for (size_t index = lower != 0 || upper != 0 ? get_global_id(0) % stride : UNIT_POINTS; index < UNIT_POINTS;
         index += stride) {
        const Point point = point_in_unit(unit, index);
        if (!is_inside(point) || KIND_AT(stored, place_of(point)) == OUTSIDE) continue;
        real value = observed(request.field, state + offset_of(point), point, context);
        if (kind >= REDUCE_INTERPOLATE) {
            const real weight = weight_along(0, point.x, request) *
                                (SPLITS_PLANES      ? weight_along(1, point.y, request)
                                 : point.y == plane ? lower
                                                    : upper) *
                                (SPLITS_PLANES ? lower : weight_along(2, point.z, request));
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
    if (local_id == 0) partials[get_global_id(1) * get_num_groups(0) + get_group_id(0)] = shares[0];
}

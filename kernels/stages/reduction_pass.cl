// Reduces formulas to scalars that stay on the device. Needs results.cl, units.cl, REDUCTIONS, TAKES_GREATEST, SHARES,
// REDUCING_ITEMS, and the generated compute() and set_scalars(). compute() gives the results, and then the operands.
//
// `partials` holds [unit][share][reduction], each as a value and its rounding error.

#define SHARE_POINTS ((UNIT_POINTS + SHARES - 1) / SHARES)
#define REDUCING_KERNEL __kernel __attribute__((reqd_work_group_size(REDUCING_ITEMS, 1, 1)))
#if REDUCTIONS > MOST_UNROLLED_VALUES
#define EACH_REDUCTION KEEP_LOOP for (int r = 0; r < REDUCTIONS; ++r)
#else
#define EACH_REDUCTION UNROLL for (int r = 0; r < REDUCTIONS; ++r)
#endif
#define REDUCING_OPENING                                          \
    PASS_OPENING;                                                 \
    const KernelContext context = CONTEXT_AT(span.w);             \
    const bool takes_greatest[REDUCTIONS + 1] = {TAKES_GREATEST}; \
    __local real2 shared_parts[REDUCING_ITEMS];                   \
    real2 reduced[REDUCTIONS + 1];                                \
    EACH_REDUCTION reduced[r] = (real2)(takes_greatest[r] ? -INFINITY : 0, 0)

INLINE real2 merge_parts(bool takes_greatest, real2 a, real2 b) {
    return takes_greatest ? (real2)(op_max(a.x, b.x), 0) : add_exactly(a, b);
}

// The errors gather apart, so that one point waits for only one addition of the last.
INLINE real2 add_point(bool takes_greatest, real2 part, real value) {
    const real sum = part.x + value, taken = sum - part.x;
    return takes_greatest ? (real2)(op_max(part.x, value), 0)
                          : (real2)(sum, part.y + ((part.x - (sum - taken)) + (value - taken)));
}

// The first work-item gets the result.
INLINE real2 merge_in_group(bool takes_greatest, real2 own, __local real2* parts) {
#if REDUCING_ITEMS > 1
    const uint item = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    parts[item] = own;
    for (uint width = REDUCING_ITEMS / 2; width > 0; width /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < width) parts[item] = own = merge_parts(takes_greatest, own, parts[item + width]);
    }
#endif
    return own;
}

REDUCING_KERNEL void reduce_parts(PASS_ARGUMENTS(restrict)) {
    REDUCING_OPENING;
    const uint group = get_global_id(0) / REDUCING_ITEMS, share = group % SHARES;
    const uint unit = first_unit(SUBDOMAIN, SPLIT_AXIS) + group / SHARES;
    // A short subdomain has groups to spare.
    const bool is_own = unit < first_unit(SUBDOMAIN + 1, SPLIT_AXIS);
    const uint end = is_own ? min((share + 1) * SHARE_POINTS, UNIT_POINTS) : 0;
    real changes[RESULTS + 1] = {0}, probes[RESULTS + 1] = {0};
    for (uint index = share * SHARE_POINTS + get_local_id(0); index < end; index += REDUCING_ITEMS) {
        const Point point = point_in_unit(unit, index);
        if (!is_inside(point)) continue;
        const size_t place = place_of(point);
        if (KIND_AT(stored, place) == OUTSIDE) continue;
        real result[RESULTS + REDUCTIONS + 1];
        compute(result, CELL_AT(point, place));
        store_results(result, state, stored, shifts, place, changes, probes, 1, false);
        EACH_REDUCTION reduced[r] = add_point(takes_greatest[r], reduced[r], result[RESULTS + r]);
    }
    report_results(changes, probes, 1, faults, span.w);
    EACH_REDUCTION reduced[r] = merge_in_group(takes_greatest[r], reduced[r], shared_parts);
    if (get_local_id(0) == 0 && is_own) EACH_REDUCTION partials[(unit * SHARES + share) * REDUCTIONS + r] = reduced[r];
}

// One work-group, on each subdomain.
REDUCING_KERNEL void finish_reductions(PASS_ARGUMENTS(restrict)) {
    REDUCING_OPENING;
    for (uint part = get_local_id(0); part < UNIT_COUNT * SHARES; part += REDUCING_ITEMS)
        EACH_REDUCTION reduced[r] = merge_parts(takes_greatest[r], reduced[r], partials[part * REDUCTIONS + r]);
    EACH_REDUCTION reduced[r] = merge_in_group(takes_greatest[r], reduced[r], shared_parts);
    if (get_local_id(0) == 0) set_scalars(reduced, totals, context, numbers);
}

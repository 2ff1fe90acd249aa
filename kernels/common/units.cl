// Reductions go by units along the split, each of which one subdomain holds whole. So their order is the same on any
// count of subdomains.

#define UNIT_COUNT (SPLITS_PLANES ? NZ : TILES_Y)
#define UNIT_ROWS (SPLITS_PLANES ? NY : NY == 1 ? 1 : 2)
#define UNIT_POINTS ((size_t)NX * UNIT_ROWS * (SPLITS_PLANES ? 1 : NZ))

INLINE Point point_in_unit(uint unit, uint index) {
    if (SPLITS_PLANES) return make_point(index % NX, index / NX, unit);
    return make_point(index % NX, 2 * unit + index / NX % UNIT_ROWS, index / NX / UNIT_ROWS);
}

// Adds two sums, each a value and its rounding error (Knuth's two-sum).
INLINE real2 add_exactly(real2 a, real2 b) {
    const real sum = a.x + b.x, taken = sum - a.x;
    const real error = a.y + b.y + ((a.x - (sum - taken)) + (b.x - taken));
    const real value = sum + error;
    return isfinite(sum) ? (real2)(value, error - (value - sum)) : (real2)(sum, 0);
}

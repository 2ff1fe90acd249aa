// Counter-based random numbers: a function of seed, step, stream and point, with no state to save.

// Philox 4x32-10 (Salmon, Moraes, Dror and Shaw 2011). Point and step each have 48 bits of the counter.
INLINE uint4 random_bits(KernelContext context, uint stream, Point point) {
    const ulong index = index_of(point);
    uint4 c = (uint4)((uint)index, (uint)(index >> 32) | (uint)(context.step >> 32) << 16, (uint)context.step, stream);
    uint2 key = (uint2)((uint)context.seed, (uint)(context.seed >> 32));
    UNROLL for (int iteration = 0; iteration < 10; ++iteration) {
        c = (uint4)(mul_hi(0xCD9E8D57u, c.z) ^ c.y ^ key.x, 0xCD9E8D57u * c.z, mul_hi(0xD2511F53u, c.x) ^ c.w ^ key.y,
                    0xD2511F53u * c.x);
        key += (uint2)(0x9E3779B9u, 0xBB67AE85u);
    }
    return c;
}

// In [0, 1). Both precisions take the leading bits, so they draw the same field.
INLINE real unit_interval(uint high, uint low) {
#if DOUBLE_PRECISION
    return (real)(upsample(high, low) >> 11) * 0x1p-53;
#else
    return (real)(high >> 8) * 0x1p-24f;
#endif
}

INLINE real op_rand(KernelContext context, uint stream, Point point) {
    const uint4 bits = random_bits(context, stream, point);
    return unit_interval(bits.x, bits.y);
}

// Box-Muller. The radius takes all 64 bits, so that single precision has the same tails.
INLINE real op_randn(KernelContext context, uint stream, Point point) {
    const uint4 bits = random_bits(context, stream, point);
    const real positive = (real)(upsample(bits.x, bits.y) | 1) * REAL(0x1p-64);
    return sqrt(-2 * log(positive)) * cospi(2 * unit_interval(bits.z, bits.w));
}

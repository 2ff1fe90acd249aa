// Forward transforms of 2, 3, 5, 7, 11 and 13 complex numbers in registers, in place, `n` apart.

// Sets two outputs that mirror each other, from their even and odd parts.
INLINE void set_mirrored(Complex* low, Complex* high, Complex even, Complex odd) {
    *low = plus(even, times_minus_i(odd));
    *high = minus(even, times_minus_i(odd));
}

INLINE void dft2(Complex* z, int n) {
    const Complex difference = minus(z[0], z[n]);
    z[0] = plus(z[0], z[n]);
    z[n] = difference;
}

INLINE Complex add_product(Complex sum, Complex a, real2 w) {
    return add_scaled(add_scaled(sum, -w.y, times_minus_i(a)), w.x, a);
}

// Of z[0] and w z[n]. The difference comes from the sum, and shares its rounding.
INLINE void twiddled_dft2(Complex* z, int n, real2 w) {
    const Complex sum = add_product(z[0], z[n], w);
    z[n] = add_scaled(negated(sum), 2, z[0]);
    z[0] = sum;
}

// The same in two more operations, for a sum that may hold a line's mean and dwarf the difference.
INLINE void careful_dft2(Complex* z, int n, real2 w) {
    const Complex sum = add_product(z[0], z[n], w);
    z[n] = add_product(z[0], z[n], -w);
    z[0] = sum;
}

INLINE void dft3(Complex* z, int n) {
    const Complex sum = plus(z[n], z[2 * n]), difference = minus(z[n], z[2 * n]);
    set_mirrored(z + n, z + 2 * n, add_scaled(z[0], REAL(-0.5), sum), scaled(REAL(0.86602540378443864676), difference));
    z[0] = plus(z[0], sum);
}

INLINE void dft5(Complex* z, int n) {
    const real c1 = REAL(0.30901699437494742410), c2 = REAL(-0.80901699437494742410);
    const real s1 = REAL(0.95105651629515357212), s2 = REAL(0.58778525229247312917);
    const Complex a1 = plus(z[n], z[4 * n]), a2 = plus(z[2 * n], z[3 * n]);
    const Complex b1 = minus(z[n], z[4 * n]), b2 = minus(z[2 * n], z[3 * n]);
    set_mirrored(z + n, z + 4 * n, add_scaled(add_scaled(z[0], c1, a1), c2, a2), add_scaled(scaled(s1, b1), s2, b2));
    set_mirrored(z + 2 * n, z + 3 * n, add_scaled(add_scaled(z[0], c2, a1), c1, a2),
                 add_scaled(scaled(s2, b1), -s1, b2));
    z[0] = plus(z[0], plus(a1, a2));
}

INLINE Complex add_three(Complex sum, real f1, Complex a1, real f2, Complex a2, real f3, Complex a3) {
    return add_scaled(add_scaled(add_scaled(sum, f1, a1), f2, a2), f3, a3);
}

INLINE void dft7(Complex* z, int n) {
    const real c1 = REAL(0.62348980185873353053), c2 = REAL(-0.22252093395631440429),
               c3 = REAL(-0.90096886790241912624);
    const real s1 = REAL(0.78183148246802980871), s2 = REAL(0.97492791218182360702), s3 = REAL(0.43388373911755812048);
    const Complex a1 = plus(z[n], z[6 * n]), a2 = plus(z[2 * n], z[5 * n]), a3 = plus(z[3 * n], z[4 * n]);
    const Complex b1 = minus(z[n], z[6 * n]), b2 = minus(z[2 * n], z[5 * n]), b3 = minus(z[3 * n], z[4 * n]);
    const Complex none = make_complex(0, 0);
    set_mirrored(z + n, z + 6 * n, add_three(z[0], c1, a1, c2, a2, c3, a3), add_three(none, s1, b1, s2, b2, s3, b3));
    set_mirrored(z + 2 * n, z + 5 * n, add_three(z[0], c2, a1, c3, a2, c1, a3),
                 add_three(none, s2, b1, -s3, b2, -s1, b3));
    set_mirrored(z + 3 * n, z + 4 * n, add_three(z[0], c3, a1, c1, a2, c2, a3),
                 add_three(none, s3, b1, -s1, b2, s2, b3));
    z[0] = plus(z[0], plus(plus(a1, a2), a3));
}

// Of an odd count of values. `roots` holds exp(2 pi i k / count), for k up to half the count.
INLINE void odd_dft(Complex* z, int n, int count, const real2* roots) {
    Complex sums[6], differences[6];
    UNROLL for (int j = 1; 2 * j < count; ++j) sums[j - 1] = plus(z[j * n], z[(count - j) * n]),
                                                        differences[j - 1] = minus(z[j * n], z[(count - j) * n]);
    UNROLL for (int k = 1; 2 * k < count; ++k) {
        Complex even = z[0], odd = make_complex(0, 0);
        UNROLL for (int j = 1; 2 * j < count; ++j) {
            const int turn = j * k % count;
            const real2 root = roots[2 * turn < count ? turn : count - turn];
            even = add_scaled(even, root.x, sums[j - 1]);
            odd = add_scaled(odd, 2 * turn < count ? root.y : -root.y, differences[j - 1]);
        }
        set_mirrored(z + k * n, z + (count - k) * n, even, odd);
    }
    UNROLL for (int j = 1; 2 * j < count; ++j) z[0] = plus(z[0], sums[j - 1]);
}

#define ROOT(cosine, sine) (real2)(REAL(cosine), REAL(sine))

INLINE void dft11(Complex* z, int n) {
    const real2 roots[] = {ROOT(1.0, 0.0),
                           ROOT(0.84125353283118116886, 0.54064081745559758211),
                           ROOT(0.41541501300188642553, 0.90963199535451837141),
                           ROOT(-0.14231483827328514044, 0.98982144188093273238),
                           ROOT(-0.65486073394528506406, 0.75574957435425828377),
                           ROOT(-0.95949297361449738989, 0.28173255684142969771)};
    odd_dft(z, n, 11, roots);
}

INLINE void dft13(Complex* z, int n) {
    const real2 roots[] = {ROOT(1.0, 0.0),
                           ROOT(0.88545602565320989590, 0.46472317204376854566),
                           ROOT(0.56806474673115580251, 0.82298386589365639458),
                           ROOT(0.12053668025532305335, 0.99270887409805399280),
                           ROOT(-0.35460488704253562597, 0.93501624268541482344),
                           ROOT(-0.74851074817110109863, 0.66312265824079520238),
                           ROOT(-0.97094181742605202716, 0.23931566428755776715)};
    odd_dft(z, n, 13, roots);
}

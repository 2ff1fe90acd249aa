// The complex numbers that transforms work on. Needs LANES.
//
// With several lanes each is a vector of them, one for each pair of lines, and every lane rounds as a single one does.
// Factors are the same in all lanes.

#if LANES == 1
typedef real Lanes;
typedef real2 Complex;
#define make_complex(x, y) ((real2)(x, y))
#define plus(a, b) ((a) + (b))
#define minus(a, b) ((a) - (b))
#define scaled(factor, a) ((factor) * (a))
#define negated(a) (-(a))
#else
#define JOIN(a, b) a##b
#define VECTOR_OF(type, count) JOIN(type, count)
#if DOUBLE_PRECISION
typedef VECTOR_OF(double, LANES) Lanes;
#else
typedef VECTOR_OF(float, LANES) Lanes;
#endif

typedef struct {
    Lanes x, y;
} Complex;

INLINE Complex make_complex(Lanes x, Lanes y) {
    const Complex z = {x, y};
    return z;
}

INLINE Complex plus(Complex a, Complex b) { return make_complex(a.x + b.x, a.y + b.y); }
INLINE Complex minus(Complex a, Complex b) { return make_complex(a.x - b.x, a.y - b.y); }
INLINE Complex scaled(real factor, Complex a) { return make_complex(factor * a.x, factor * a.y); }
INLINE Complex negated(Complex a) { return make_complex(-a.x, -a.y); }
#endif

INLINE Complex times(Complex a, real2 b) {
    return make_complex(fma(a.x, (Lanes)b.x, -(a.y * b.y)), fma(a.x, (Lanes)b.y, a.y * b.x));
}

INLINE Complex swapped(Complex a) { return make_complex(a.y, a.x); }

INLINE Complex times_minus_i(Complex a) { return make_complex(a.y, -a.x); }

// sum + factor * a
INLINE Complex add_scaled(Complex sum, real factor, Complex a) {
    return make_complex(fma((Lanes)factor, a.x, sum.x), fma((Lanes)factor, a.y, sum.y));
}

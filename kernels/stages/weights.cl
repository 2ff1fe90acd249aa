// Computes the tables of a block's weights, one mode for each work-item, in double whatever the working precision. It
// follows solver/coefficients/phi.cpp. Needs BLOCK, the count of species; MOST_WEIGHTS; and Result, the type of
// a table's entries.
//
// The recipe holds doubles: a header, then the terms, the weights, the entries, and for each axis its modes.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF

// With a distance, the tables take central differences, for which each term moves so far along its slopes.
typedef struct {
    double dt, distance, terms, weights, entries, extent[3], dropped_axes[4];
} Header;

// With no weights, the one term's symbol is itself the table.
typedef struct {
    double row, column, coefficient, orders[3], laplacians, is_mean, has_power, power, coefficient_slope, power_slope;
} Term;

typedef struct {
    double is_half_step, expm1, phi1, phi2, phi3, noise;
} Weight;

typedef struct {
    double at[BLOCK * BLOCK];
} Matrix;

typedef struct {
    Matrix expm1, first, second, third;
} Phi;

#define INLINE static inline __attribute__((always_inline))
#define EACH_ENTRY _Pragma("unroll") for (int i = 0; i < BLOCK * BLOCK; ++i)
#define ONE (i % (BLOCK + 1) == 0 ? 1.0 : 0.0)

INLINE double product_at(const Matrix* a, const Matrix* b, int i) {
    double sum = 0;
    _Pragma("unroll") for (int k = 0; k < BLOCK; ++k) sum += a->at[i - i % BLOCK + k] * b->at[k * BLOCK + i % BLOCK];
    return sum;
}

// The Taylor series, for a norm of 1/4 at most.
INLINE void set_small(Phi* phi, const Matrix* z) {
    Matrix sum, next;
    EACH_ENTRY sum.at[i] = ONE;
    for (int factor = 14; factor > 3; --factor) {
        EACH_ENTRY next.at[i] = ONE + product_at(z, &sum, i) * (1.0 / factor);
        EACH_ENTRY sum.at[i] = next.at[i];
    }
    EACH_ENTRY phi->third.at[i] = sum.at[i] / 6;
    EACH_ENTRY phi->second.at[i] = ONE / 2 + product_at(z, &phi->third, i);
    EACH_ENTRY phi->first.at[i] = ONE + product_at(z, &phi->second, i);
    EACH_ENTRY phi->expm1.at[i] = product_at(z, &phi->first, i);
}

INLINE void double_argument(Phi* phi) {
    const Phi p = *phi;
    EACH_ENTRY {
        phi->expm1.at[i] = product_at(&p.expm1, &p.expm1, i) + 2 * p.expm1.at[i];
        phi->first.at[i] = (product_at(&p.expm1, &p.first, i) + 2 * p.first.at[i]) / 2;
        phi->second.at[i] = (product_at(&p.expm1, &p.second, i) + 2 * p.second.at[i] + p.first.at[i]) / 4;
        phi->third.at[i] =
            (product_at(&p.expm1, &p.third, i) + 2 * p.third.at[i] + p.second.at[i] + p.first.at[i] / 2) / 8;
    }
}

// All orders are even.
INLINE double symbol_of(__global const Term* term, const double* k, double shift) {
    const double square = k[0] * k[0] + k[1] * k[1] + k[2] * k[2];
    double symbol = 1;
    _Pragma("unroll") for (int axis = 0; axis < 3; ++axis) {
        for (int order = 0; order < term->orders[axis]; order += 2) symbol = -symbol * k[axis] * k[axis];
    }
    for (int i = 0; i < term->laplacians; ++i) symbol *= -square;
    if (term->is_mean != 0 && square != 0) symbol = 0;
    if (term->has_power != 0)
        symbol *= square == 0 && term->power < 0 ? 0 : pow(square, term->power + shift * term->power_slope);
    return (term->coefficient + shift * term->coefficient_slope) * symbol;
}

// The values from above wait for those from below.
INLINE void put_value(__global Result* tables, ulong size, int number, double value, double shift, double* above) {
    if (shift > 0) above[number] = value;
    if (shift <= 0) tables[number * size] = shift == 0 ? value : (value - above[number]) / (2 * shift);
}

INLINE void put_mode(__global Result* tables, __global const Header* header, ulong size, double shift, double* above) {
    const size_t place = get_global_id(0), extent_x = header->extent[0], extent_y = header->extent[1];
    __global const Term* terms = (__global const Term*)(header + 1);
    __global const Weight* weights = (__global const Weight*)(terms + (int)header->terms);
    __global const double* entries = (__global const double*)(weights + (int)header->weights);
    __global const double* modes = entries + (int)header->entries;

    // Each mode is its wavenumber, and whether it can be dropped.
    const size_t index[3] = {place / extent_y % extent_x, extent_x + place % extent_y,
                             extent_x + extent_y + place / extent_y / extent_x};
    double k[3];
    int droppable_axes = 0;
    _Pragma("unroll") for (int axis = 0; axis < 3; ++axis) {
        k[axis] = modes[2 * index[axis]];
        droppable_axes |= (int)modes[2 * index[axis] + 1] << axis;
    }

    Matrix z;
    EACH_ENTRY z.at[i] = 0;
    for (int t = 0; t < header->terms; ++t) {
        const double symbol = symbol_of(terms + t, k, shift);
        EACH_ENTRY z.at[i] += i == terms[t].row * BLOCK + terms[t].column ? symbol : 0;
    }
    if (header->weights == 0) {
        put_value(tables, size, 0, z.at[0], shift, above);
        return;
    }

    double norm = 0, h = header->dt / 2;
    EACH_ENTRY norm += fabs(z.at[i]);
    norm *= h;
    const int halvings = isfinite(norm) && norm > 0.25 ? ilogb(norm) + 3 : 0;
    EACH_ENTRY z.at[i] *= ldexp(h, -halvings);
    Phi phi;
    set_small(&phi, &z);
    for (int doublings = 0; doublings <= halvings + 1; ++doublings) {
        if (doublings > 0) double_argument(&phi);
        if (doublings < halvings) continue;
        for (int w = 0; w < header->weights; ++w) {
            const Weight weight = weights[w];
            if ((weight.is_half_step != 0) != (doublings == halvings)) continue;
            for (int e = 0; e < header->entries; ++e) {
                const int entry = entries[e];
                double value = 0;
                EACH_ENTRY if (i == entry) value = weight.expm1 * phi.expm1.at[i] +
                                                   h * (weight.phi1 * phi.first.at[i] + weight.phi2 * phi.second.at[i] +
                                                        weight.phi3 * phi.third.at[i]);
                if (weight.noise != 0) value += weight.noise * h * sqrt(phi.first.at[0] * (phi.expm1.at[0] / 2 + 1));
                if (((int)header->dropped_axes[entry / BLOCK] & droppable_axes) != 0)
                    value = entry % (BLOCK + 1) == 0 ? -weight.expm1 : 0;
                put_value(tables, size, w * (int)header->entries + e, value, shift, above);
            }
        }
        h *= 2;
    }
}

__kernel void compute_weights(__global Result* tables, __global const Header* header, ulong first_table, ulong size) {
    if (get_global_id(0) >= size) return;
    double above[MOST_WEIGHTS * BLOCK * BLOCK];
    _Pragma("nounroll") for (int side = header->distance > 0 ? 1 : -1; side >= -1; side -= 2)
        put_mode(tables + first_table * size + get_global_id(0), header, size, side * header->distance, above);
}

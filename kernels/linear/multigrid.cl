// Multigrid by aggregation. Needs levels.cl, WIDTH, UNKNOWNS, COUPLINGS, COUPLED_ROWS, COUPLED_COLUMNS and the numbers
// of the operations.
//
// A row is held as its entries and their sum with the diagonal, and (A x)(i) = sum(i) x(i) + the sum over j of
// entry(i, j) (x(j) - x(i)). So nothing cancels where x is nearly constant. One work-item takes a whole row, and no
// order of rows matters.

#define BLOCK (WIDTH * WIDTH)
#define ENTRY(entry, c) m.entries[(size_t)(entry)*COUPLINGS + (c)]
#define SUMMED_ENTRY(entry, c) m.summed_entries[(size_t)(entry)*COUPLINGS + (c)]
#define EPSILON (DOUBLE_PRECISION ? REAL(0x1p-52) : REAL(0x1p-23))

// Two sweeps of Jacobi's method with these weights damp all that the next level cannot hold.
#define LIGHT_SWEEP REAL(0.53)
#define HEAVY_SWEEP REAL(1.35)

__constant int coupled_rows[COUPLINGS + 1] = {COUPLED_ROWS}, coupled_columns[COUPLINGS + 1] = {COUPLED_COLUMNS};

typedef struct {
    __global real *entries, *summed_entries, *sums, *inverses, *right_sides, *first, *second, *resistances;
    size_t places;  // of a field
} Matrices;

// Gauss and Jordan's method. What is singular to rounding is left out, so that its unknown is 0.
INLINE void invert(real* block, __global real* inverse) {
    real own[BLOCK];
    EACH(row, WIDTH) {
        real size = 0;
        EACH(k, WIDTH) size = fmax(size, fabs(block[row * WIDTH + k]));
        size = size > LEAST_NORMAL ? 1 / size : 0;
        EACH(k, WIDTH) block[row * WIDTH + k] *= size, own[row * WIDTH + k] = k == row ? size : 0;
    }
    real sizes[WIDTH] = {0};
    EACH(k, BLOCK) sizes[k % WIDTH] = fmax(sizes[k % WIDTH], fabs(block[k]));
    EACH(column, WIDTH) {
        int pivot = column;
        for (int row = column + 1; row < WIDTH; ++row)
            pivot = fabs(block[row * WIDTH + column]) > fabs(block[pivot * WIDTH + column]) ? row : pivot;
        const real value = block[pivot * WIDTH + column],
                   scale = fabs(value) > 4 * EPSILON * sizes[column] ? 1 / value : 0;
        EACH(k, WIDTH) {
            const real a = block[pivot * WIDTH + k], b = own[pivot * WIDTH + k];
            block[pivot * WIDTH + k] = block[column * WIDTH + k], own[pivot * WIDTH + k] = own[column * WIDTH + k];
            block[column * WIDTH + k] = a * scale, own[column * WIDTH + k] = b * scale;
        }
        EACH(row, WIDTH) {
            const real factor = row == column ? 0 : block[row * WIDTH + column];
            EACH(k, WIDTH) {
                block[row * WIDTH + k] -= factor * block[column * WIDTH + k];
                own[row * WIDTH + k] -= factor * own[column * WIDTH + k];
            }
        }
    }
    EACH(k, BLOCK) inverse[k] = own[k];
}

// Where a row's entries outweigh its diagonal, as those of a fourth derivative do, the sweeps take a greater one.
INLINE void invert_diagonal(Levels l, Matrices m, size_t node) {
    real block[BLOCK];
    EACH(k, BLOCK) block[k] = m.sums[node * BLOCK + k];
    EACH(c, COUPLINGS) {
        real sum = 0, magnitude = 0;
        EACH_ENTRY(entry, node)
        sum += ENTRY(entry, c), magnitude += fabs(ENTRY(entry, c));
        const real diagonal = block[coupled_rows[c] * WIDTH + coupled_columns[c]] - sum;
        const bool is_outweighed = coupled_rows[c] == coupled_columns[c] && magnitude > fabs(diagonal);
        block[coupled_rows[c] * WIDTH + coupled_columns[c]] =
            is_outweighed ? copysign((magnitude + fabs(diagonal)) / 2, sum == 0 ? diagonal : -sum) : diagonal;
    }
    invert(block, m.inverses + node * BLOCK);
}

INLINE void load_row(Levels l, Matrices m, size_t node, __global const real* matrix) {
    matrix += l.first_members[node];
    EACH(k, BLOCK) m.sums[node * BLOCK + k] = matrix[k * m.places];
    EACH_ENTRY(entry, node) EACH(c, COUPLINGS) {
        ENTRY(entry, c) =
            l.columns[entry] == node ? 0 : matrix[(BLOCK + l.offset_numbers[entry] * COUPLINGS + c) * m.places];
    }
    invert_diagonal(l, m, node);
}

INLINE uint find_entry(Levels l, size_t node, uint column) {
    EACH_ENTRY(entry, node) {
        if (l.columns[entry] == column) return entry;
    }
    return NO_NODE;
}

// An aggregate's own resistance is that of its inner links, of which each direction has its part.
INLINE void sum_rows(Levels l, Matrices m, size_t node) {
    real sums[BLOCK] = {0}, inner[COUPLINGS + 1] = {0};
    uint members = 0;
    EACH_ENTRY(entry, node) EACH(c, COUPLINGS) SUMMED_ENTRY(entry, c) = 0;
    EACH_FROM(member, l.first_members[node]) {
        ++members;
        EACH(i, BLOCK) sums[i] += m.sums[(size_t)member * BLOCK + i];
        EACH_ENTRY(entry, member) {
            const uint other = l.parents[l.columns[entry]];
            if (other == node) EACH(c, COUPLINGS) inner[c] += fabs(ENTRY(entry, c)) / 2;
            const uint own = other == node ? NO_NODE : find_entry(l, node, other);
            if (own != NO_NODE) EACH(c, COUPLINGS) SUMMED_ENTRY(own, c) += ENTRY(entry, c);
        }
    }
    const real directions = 31 - clz(members);
    EACH(c, COUPLINGS) m.resistances[node * COUPLINGS + c] = inner[c] > LEAST_NORMAL ? directions / inner[c] : 0;
    EACH(i, BLOCK) m.sums[node * BLOCK + i] = sums[i];
}

// The links between two aggregates lie in series with half of each. That halves them in a uniform medium, and leaves a
// narrow neck as it is. Only the part that both directions share is a conductance; the rest is a drift.
INLINE void weaken_row(Levels l, Matrices m, size_t node) {
    EACH_ENTRY(entry, node) {
        const size_t other = l.columns[entry], back = other == node ? NO_NODE : find_entry(l, other, node);
        EACH(c, COUPLINGS) {
            const real own = SUMMED_ENTRY(entry, c), mirror = back == NO_NODE ? 0 : SUMMED_ENTRY(back, c);
            const real shared = (own < 0) == (mirror < 0) ? minmag(own, mirror) : 0;
            const real inner = (m.resistances[node * COUPLINGS + c] + m.resistances[other * COUPLINGS + c]) / 2;
            ENTRY(entry, c) = own - shared * (1 - fmax(1 / (1 + fabs(shared) * inner), REAL(0.5)));
        }
    }
    invert_diagonal(l, m, node);
}

// With `is_corrected`, each node takes its parent's value on top of its own.
INLINE void load_values(real* values, Levels l, Matrices m, size_t node, __global const real* x, bool is_corrected) {
    const size_t parent = is_corrected ? l.parents[node] : NO_NODE;
    UNROLL EACH(i, WIDTH) values[i] = x[node * WIDTH + i] + (parent == NO_NODE ? 0 : m.second[parent * WIDTH + i]);
}

INLINE void find_residual(real* residual, real* own, Levels l, Matrices m, size_t node, __global const real* x,
                          bool is_corrected) {
    load_values(own, l, m, node, x, is_corrected);
    UNROLL EACH(i, WIDTH) residual[i] = m.right_sides[node * WIDTH + i];
    EACH(k, BLOCK) residual[k / WIDTH] -= m.sums[node * BLOCK + k] * own[k % WIDTH];
    EACH_ENTRY(entry, node) {
        real other[WIDTH];
        load_values(other, l, m, l.columns[entry], x, is_corrected);
        UNROLL EACH(c, COUPLINGS) residual[coupled_rows[c]] -=
            ENTRY(entry, c) * (other[coupled_columns[c]] - own[coupled_columns[c]]);
    }
}

INLINE real correction(Matrices m, size_t node, int row, const real* residual) {
    real sum = 0;
    UNROLL EACH(k, WIDTH) sum += m.inverses[node * BLOCK + row * WIDTH + k] * residual[k];
    return sum;
}

// The first sweep starts from 0.
INLINE void take_right_side(Matrices m, size_t node, const real* values) {
    EACH(i, WIDTH) m.right_sides[node * WIDTH + i] = values[i];
    EACH(i, WIDTH) m.first[node * WIDTH + i] = LIGHT_SWEEP * correction(m, node, i, values);
}

INLINE void sweep(real* values, Levels l, Matrices m, size_t node, __global const real* from, real weight,
                  bool is_corrected) {
    real residual[WIDTH];
    find_residual(residual, values, l, m, node, from, is_corrected);
    UNROLL EACH(i, WIDTH) values[i] += weight * correction(m, node, i, residual);
}

#define KEEP(vector) EACH(i, WIDTH) m.vector[node * WIDTH + i] = values[i]
#define IN_FIELD(field, i) field[(i)*m.places + l.first_members[node]]

INLINE void cycle_row(Levels l, Matrices m, uint operation, size_t node, __global const real* source,
                      __global real* target) {
    real values[WIDTH] = {0}, own[WIDTH] = {0};
    switch (operation) {
        case SOLVE_ALONE:
            EACH(i, UNKNOWNS) own[i] = IN_FIELD(source, i);
            EACH(i, WIDTH) values[i] = correction(m, node, i, own);
            EACH(i, UNKNOWNS) IN_FIELD(target, i) = values[i];
            // A drift may lead from it to other cells.
            KEEP(first);
            KEEP(second);
            break;
        case LOAD_RIGHT_SIDE:
            EACH(i, UNKNOWNS) values[i] = IN_FIELD(source, i);
            take_right_side(m, node, values);
            break;
        case SWEEP_DOWN:
            sweep(values, l, m, node, m.first, HEAVY_SWEEP, false);
            KEEP(second);
            break;
        case KEEP_RESIDUAL:
            find_residual(values, own, l, m, node, m.second, false);
            KEEP(first);
            break;
        case RESTRICT:
            EACH_FROM(member, l.first_members[node]) EACH(i, WIDTH) values[i] += m.first[(size_t)member * WIDTH + i];
            take_right_side(m, node, values);
            break;
        case SWEEP_UP:
            sweep(values, l, m, node, m.second, HEAVY_SWEEP, true);
            KEEP(first);
            break;
        default:
            sweep(values, l, m, node, m.first, LIGHT_SWEEP, false);
            if (operation == LAST_SWEEP) KEEP(second);
            if (operation != LAST_SWEEP) EACH(i, UNKNOWNS) IN_FIELD(target, i) = values[i];
    }
}

INLINE void assemble_row(Levels l, Matrices m, uint operation, size_t node, __global const real* matrix) {
    if (operation == LOAD_MATRIX) load_row(l, m, node, matrix);
    if (operation == SUM_ROWS) sum_rows(l, m, node);
    if (operation == WEAKEN_ROWS) weaken_row(l, m, node);
}

// `indices` opens with operations, each with its first node and its end. `work` has the first of those to take, their
// end, and the slots of the fields to read and to write. Only a launch of one work-group may take more than one.
INLINE void take_operations(__global uint* indices, __global real* values, __global real* fields, uint4 room,
                            uint4 work, bool assembles) {
    const Levels l = levels_in(indices, room);
    const size_t nodes = room.y, entries = room.z;
    Matrices m;
    m.entries = values, m.summed_entries = m.entries + entries * COUPLINGS;
    m.sums = m.summed_entries + entries * COUPLINGS, m.inverses = m.sums + nodes * BLOCK;
    m.right_sides = m.inverses + nodes * BLOCK, m.first = m.right_sides + nodes * WIDTH;
    m.second = m.first + nodes * WIDTH, m.resistances = m.second + nodes * WIDTH, m.places = room.w;
    for (uint number = work.x; number < work.y; ++number) {
        const uint4 operation = vload4(number, indices);
        EACH_OF_GROUP(node, operation.y, operation.z) {
            if (assembles) assemble_row(l, m, operation.x, node, fields + work.z * m.places);
            if (!assembles) cycle_row(l, m, operation.x, node, fields + work.z * m.places, fields + work.w * m.places);
        }
#if LEVEL_ITEMS > 1
        barrier(CLK_GLOBAL_MEM_FENCE);
#endif
    }
}

LEVEL_KERNEL void assemble(__global uint* indices, __global real* values, __global real* fields, uint4 room,
                           uint4 work) {
    take_operations(indices, values, fields, room, work, true);
}

LEVEL_KERNEL void cycle(__global uint* indices, __global real* values, __global real* fields, uint4 room, uint4 work) {
    take_operations(indices, values, fields, room, work, false);
}

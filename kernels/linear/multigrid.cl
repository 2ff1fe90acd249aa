// Multigrid by aggregation; see solver/linear/aggregation.hpp for the levels. Needs WIDTH, COUPLINGS, COUPLED_ROWS,
// COUPLED_COLUMNS, MOST_NODES, MOST_ENTRIES, MOST_OPERATIONS, WHOLE_FIELD, CYCLE_ITEMS and the numbers of the
// operations.
//
// A row is held as its entries and their sum with the diagonal, and (A x)(i) = sum(i) x(i) + the sum over j of
// entry(i, j) (x(j) - x(i)). So nothing cancels where x is nearly constant. One work-item takes a whole row, and no
// order of rows matters.

#define NO_NODE 0xffffffffU
#define BLOCK (WIDTH * WIDTH)
#define EACH(i, count) for (int i = 0; i < (count); ++i)
#define EACH_ENTRY(entry, node) for (size_t entry = m.row_starts[node]; entry < m.row_starts[(node) + 1]; ++entry)
#define EACH_MEMBER(member, node)                                                                                    \
    for (size_t k = m.member_starts[node], member; k < m.member_starts[(node) + 1] && (member = m.members[k], true); \
         ++k)
#define EPSILON (DOUBLE_PRECISION ? REAL(0x1p-52) : REAL(0x1p-23))

// Two sweeps of Jacobi's method with these weights damp all that the next level cannot hold.
#define LIGHT_SWEEP REAL(0.53)
#define HEAVY_SWEEP REAL(1.35)

__constant int coupled_rows[COUPLINGS + 1] = {COUPLED_ROWS}, coupled_columns[COUPLINGS + 1] = {COUPLED_COLUMNS};

typedef struct {
    __global const uint *row_starts, *parents, *member_starts, *members, *columns, *offset_numbers;
    __global real *entries, *summed_entries, *sums, *inverses, *right_sides, *first, *second, *resistances;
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
INLINE void invert_diagonal(Matrices m, size_t node) {
    real block[BLOCK];
    EACH(k, BLOCK) block[k] = m.sums[node * BLOCK + k];
    EACH(c, COUPLINGS) {
        real sum = 0, magnitude = 0;
        EACH_ENTRY(entry, node)
        sum += m.entries[entry * COUPLINGS + c], magnitude += fabs(m.entries[entry * COUPLINGS + c]);
        const real diagonal = block[coupled_rows[c] * WIDTH + coupled_columns[c]] - sum;
        const bool is_outweighed = coupled_rows[c] == coupled_columns[c] && magnitude > fabs(diagonal);
        block[coupled_rows[c] * WIDTH + coupled_columns[c]] =
            is_outweighed ? copysign((magnitude + fabs(diagonal)) / 2, sum == 0 ? diagonal : -sum) : diagonal;
    }
    invert(block, m.inverses + node * BLOCK);
}

INLINE void load_row(Matrices m, size_t node, __global const real* matrix) {
    matrix += m.member_starts[node];
    EACH(k, BLOCK) m.sums[node * BLOCK + k] = matrix[k * WHOLE_FIELD];
    EACH_ENTRY(entry, node)
    EACH(c, COUPLINGS)
    m.entries[entry * COUPLINGS + c] = matrix[(BLOCK + m.offset_numbers[entry] * COUPLINGS + c) * WHOLE_FIELD];
    invert_diagonal(m, node);
}

INLINE size_t find_entry(Matrices m, size_t node, uint column) {
    EACH_ENTRY(entry, node) {
        if (m.columns[entry] == column) return entry;
    }
    return NO_NODE;
}

// An aggregate's own resistance is that of its inner links, of which each direction has its part.
INLINE void sum_rows(Matrices m, size_t node) {
    real sums[BLOCK] = {0}, inner[COUPLINGS + 1] = {0};
    EACH_ENTRY(entry, node) EACH(c, COUPLINGS) m.summed_entries[entry * COUPLINGS + c] = 0;
    EACH_MEMBER(member, node) {
        EACH(i, BLOCK) sums[i] += m.sums[member * BLOCK + i];
        EACH_ENTRY(entry, member) {
            const uint other = m.parents[m.columns[entry]];
            if (other == node) EACH(c, COUPLINGS) inner[c] += fabs(m.entries[entry * COUPLINGS + c]) / 2;
            if (other == node || other == NO_NODE) continue;
            const size_t own = find_entry(m, node, other);
            EACH(c, COUPLINGS) m.summed_entries[own * COUPLINGS + c] += m.entries[entry * COUPLINGS + c];
        }
    }
    const real directions = 31 - clz(m.member_starts[node + 1] - m.member_starts[node]);
    EACH(c, COUPLINGS) m.resistances[node * COUPLINGS + c] = inner[c] > LEAST_NORMAL ? directions / inner[c] : 0;
    EACH(i, BLOCK) m.sums[node * BLOCK + i] = sums[i];
}

// The links between two aggregates lie in series with half of each. That halves them in a uniform medium, and leaves a
// narrow neck as it is. Only the part that both directions share is a conductance; the rest is a drift.
INLINE void weaken_row(Matrices m, size_t node) {
    EACH_ENTRY(entry, node) {
        const size_t other = m.columns[entry], back = find_entry(m, other, node);
        EACH(c, COUPLINGS) {
            const real own = m.summed_entries[entry * COUPLINGS + c],
                       mirror = back == NO_NODE ? 0 : m.summed_entries[back * COUPLINGS + c];
            const real shared = (own < 0) == (mirror < 0) ? minmag(own, mirror) : 0;
            const real inner = (m.resistances[node * COUPLINGS + c] + m.resistances[other * COUPLINGS + c]) / 2;
            m.entries[entry * COUPLINGS + c] = own - shared * (1 - fmax(1 / (1 + fabs(shared) * inner), REAL(0.5)));
        }
    }
    invert_diagonal(m, node);
}

INLINE void add_residual(real* residual, Matrices m, size_t node, __global const real* x) {
    real own[WIDTH];
    UNROLL EACH(i, WIDTH) own[i] = x[node * WIDTH + i], residual[i] += m.right_sides[node * WIDTH + i];
    EACH(k, BLOCK) residual[k / WIDTH] -= m.sums[node * BLOCK + k] * own[k % WIDTH];
    EACH_ENTRY(entry, node) {
        __global const real* other = x + (size_t)m.columns[entry] * WIDTH;
        UNROLL EACH(c, COUPLINGS) residual[coupled_rows[c]] -=
            m.entries[entry * COUPLINGS + c] * (other[coupled_columns[c]] - own[coupled_columns[c]]);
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

INLINE void sweep(Matrices m, size_t node, __global const real* from, __global real* to, size_t stride, real weight) {
    real residual[WIDTH] = {0};
    add_residual(residual, m, node, from);
    EACH(i, WIDTH) to[i * stride] = from[node * WIDTH + i] + weight * correction(m, node, i, residual);
}

INLINE void take_row(Matrices m, uint operation, size_t node, __global const real* source, __global real* target) {
    real values[WIDTH] = {0};
    switch (operation) {
        case LOAD_MATRIX: load_row(m, node, source); break;
        case SUM_ROWS: sum_rows(m, node); break;
        case WEAKEN_ROWS: weaken_row(m, node); break;
        case LOAD_RIGHT_SIDE:
            EACH(i, WIDTH) values[i] = source[i * WHOLE_FIELD + m.member_starts[node]];
            take_right_side(m, node, values);
            break;
        case RESTRICT:
            EACH_MEMBER(member, node) add_residual(values, m, member, m.second);
            take_right_side(m, node, values);
            break;
        case SWEEP_DOWN: sweep(m, node, m.first, m.second + node * WIDTH, 1, HEAVY_SWEEP); break;
        case PROLONG:
            EACH(i, m.parents[node] == NO_NODE ? 0 : WIDTH)
            m.second[node * WIDTH + i] += m.second[(size_t)m.parents[node] * WIDTH + i];
            break;
        case SWEEP_UP: sweep(m, node, m.second, m.first + node * WIDTH, 1, HEAVY_SWEEP); break;
        case LAST_SWEEP: sweep(m, node, m.first, m.second + node * WIDTH, 1, LIGHT_SWEEP); break;
        default: sweep(m, node, m.first, target + m.member_starts[node], WHOLE_FIELD, LIGHT_SWEEP);
    }
}

// `indices` opens with operations, each with its first node and its end. `work` has the first of those to take, their
// end, and the slots of the fields to read and to write. Only a launch of one work-group may take more than one.
__kernel __attribute__((reqd_work_group_size(CYCLE_ITEMS, 1, 1))) void multigrid(__global const uint* indices,
                                                                                 __global real* values,
                                                                                 __global real* fields, uint4 work) {
    Matrices m;
    m.row_starts = indices + 4 * MOST_OPERATIONS, m.parents = m.row_starts + MOST_NODES + 1;
    m.member_starts = m.parents + MOST_NODES + 1, m.members = m.member_starts + MOST_NODES + 1;
    m.columns = m.members + MOST_NODES + 1, m.offset_numbers = m.columns + MOST_ENTRIES;
    m.entries = values, m.summed_entries = m.entries + MOST_ENTRIES * COUPLINGS;
    m.sums = m.summed_entries + MOST_ENTRIES * COUPLINGS, m.inverses = m.sums + MOST_NODES * BLOCK;
    m.right_sides = m.inverses + MOST_NODES * BLOCK, m.first = m.right_sides + MOST_NODES * WIDTH;
    m.second = m.first + MOST_NODES * WIDTH, m.resistances = m.second + MOST_NODES * WIDTH;
    for (uint number = work.x; number < work.y; ++number) {
        const uint4 operation = vload4(number, indices);
        const size_t count = operation.z - operation.y, groups = get_num_groups(0), group = get_group_id(0);
        const size_t end = operation.y + count * (group + 1) / groups;
        for (size_t node = operation.y + count * group / groups + get_local_id(0); node < end; node += CYCLE_ITEMS)
            take_row(m, operation.x, node, fields + work.z * WHOLE_FIELD, fields + work.w * WHOLE_FIELD);
#if CYCLE_ITEMS > 1
        barrier(CLK_GLOBAL_MEM_FENCE);
#endif
    }
}

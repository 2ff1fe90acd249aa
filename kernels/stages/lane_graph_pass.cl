// What the generated kernel of a graph pass calls on a CPU, with a pair of lines in each vector lane. Needs STRETCH.
//
// Only the values that are transformed or carried are held as whole lines. Pointwise work goes a stretch at a time,
// whose other operands and results pass through short arrays.

#define STRETCH_COUNT min(STRETCH, LINE_POINTS - first)

OUT_OF_LINE void load_stretch(Complex* w, __global const real* field, const Block* block, int first) {
    move_points(w, STRETCH, (__global real*)field, 1, block, first, STRETCH_COUNT, true);
}

OUT_OF_LINE void store_stretch(Complex* w, __global real* field, const Block* block, int first) {
    move_points(w, STRETCH, field, 1, block, first, STRETCH_COUNT, false);
}

OUT_OF_LINE void load_species(Complex* u, __global real* state, const Block* block, int first) {
    move_points(u, STRETCH, state, SPECIES, block, first, STRETCH_COUNT, true);
}

OUT_OF_LINE void store_species(Complex* u, __global real* state, const Block* block, int first) {
    move_points(u, STRETCH, state, SPECIES, block, first, STRETCH_COUNT, false);
}

#define LOAD_WEIGHTS(part, lane) part = vload4(0, table + block->table_lines[line][i * LANES / 4 + lane] + lowest)

// The lines run along y, and so does the table. Where it holds the weights of four points in a row, rising or falling,
// they are loaded together.
OUT_OF_LINE void load_weights(Complex* w, __global const real* table, const Block* block, int first) {
    KEEP_LOOP for (int e = 0; e < STRETCH_COUNT; e += 4) {
        const int last = min(e + 3, STRETCH_COUNT - 1);
        const int from = table_index(first + e, 1), to = table_index(first + last, 1), lowest = min(from, to);
        UNROLL for (int line = 0; line < 2; ++line) {
            Lanes v[4] = {0};
            if (abs(to - from) == 3) {
                UNROLL for (int i = 0; i < 4; ++i) EACH_QUAD(LOAD_WEIGHTS, v[i]);
                unzip(v), unzip(v);
                UNROLL for (int i = 0; i < 4; ++i)((Lanes*)&w[e + (from < to ? i : 3 - i)])[line] = v[i];
                continue;
            }
            KEEP_LOOP for (int i = e; i <= last; ++i) {
                KEEP_LOOP for (int lane = 0; lane < LANES; ++lane) IN_LANE(w[i]) =
                    table[block->table_lines[line][lane] + table_index(first + i, 1)];
            }
        }
    }
}

INLINE void find_table_lines(Block* block) {
    KEEP_LOOP for (int lane = 0; lane < LANES; ++lane) {
        block->table_lines[0][lane] = table_place(lane_origin(block, lane));
        block->table_lines[1][lane] = table_place(partner_of(lane_origin(block, lane)));
    }
}

OUT_OF_LINE void end_stretch(const Complex* u, const Complex* changes, const Block* block, int first,
                             __global int* faults, int species, int half_step) {
    note_step_end(faults, species, closing_half(half_step), is_finite(u, STRETCH_COUNT, block),
                  largest_in_first_lines(*changes), change_record(faults, species));
}

#define GRAPH_KERNEL __kernel __attribute__((reqd_work_group_size(1, 1, 1))) void graph_pass(PASS_ARGUMENTS(restrict))
#define GRAPH_OPENING                                          \
    Block block;                                               \
    if (!find_block(&block, get_global_id(0) * LANES)) return; \
    if (AXIS == 1) find_table_lines(&block);                   \
    const KernelContext context = CONTEXT_AT(span.w)

#define EACH_STRETCH KEEP_LOOP for (int first = 0; first < LINE_POINTS; first += STRETCH)
#define EACH_VALUE KEEP_LOOP for (int e = 0; e < STRETCH_COUNT; ++e) EACH_LINE_AND_LANE
#define HELD_POINT point_in_lane(&block, lane, line, first + e)
// A field that lies line by line holds each block as the work-item does.
#define BY_LINE(field) ((field) + (get_global_id(0) * LINE_POINTS + first + e) * 2 * LANES)[line * LANES + lane]

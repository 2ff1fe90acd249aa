// A work-item's block of lines on a CPU, with a pair in each of LANES lanes. Needs GROUP_PAIRS and OVER_SPECIES.
//
// Along x or y a tile holds two points of one pair. Along z it holds two pairs, and a block may take both.

#define OUT_OF_LINE static __attribute__((noinline))
#define TILE_PAIRS (GROUP_PAIRS / LANES)
#define TILE_LENGTH (AXIS == 2 ? 1 : 2)

typedef struct {
    uint x[LANES], y[LANES], z[LANES];
    size_t places[LANES];
    size_t table_lines[2][LANES];  // only an operator graph along y sets them
    Lanes inside;                  // 0 where both lines are padding, as along z in the last row of an odd count
    Lanes paired;                  // 0 where the second line is padding
} Block;

INLINE Point lane_origin(const Block* block, int lane) {
    return make_point(block->x[lane], block->y[lane], block->z[lane]);
}

INLINE Point point_in_lane(const Block* block, int lane, int line, int distance) {
    const Point point = along_line(lane_origin(block, lane), distance);
    return line == 0 ? point : partner_of(point);
}

// The formulas are those of single points. The compiler turns the loop over the lanes into vectors where it can.
#define EACH_LINE_AND_LANE                         \
    KEEP_LOOP for (int line = 0; line < 2; ++line) \
        _Pragma("clang loop unroll(disable) vectorize(assume_safety)") for (int lane = 0; lane < LANES; ++lane)
#define IN_LANE(z) ((real*)&(z))[line * LANES + lane]

INLINE bool is_finite(const Complex* u, int count, const Block* block) {
    Complex zero = make_complex(0, 0);  // stays zero unless it meets an infinity or a NaN
    for (int e = 0; e < count; ++e) zero = plus(zero, scaled(0, u[e]));
    return all(block->inside == 0 || (zero.x == 0 && (block->paired == 0 || zero.y == 0)));
}

INLINE real largest_in_first_lines(Complex changes) {
    real largest = 0;
    UNROLL for (int lane = 0; lane < LANES; ++lane) largest = larger_change(largest, 0, ((real*)&changes)[lane]);
    return largest;
}

// A lane with no lines repeats another, and stores the same values. Returns false if none has any.
INLINE bool find_block(Block* block, size_t first_pair) {
    int repeated = 0;
    while (repeated < LANES && !has_pair(first_pair + repeated * TILE_PAIRS)) ++repeated;
    if (repeated == LANES) return false;
    KEEP_LOOP for (int lane = 0; lane < LANES; ++lane) {
        const Point origin =
            pair_origin(first_pair + (has_pair(first_pair + lane * TILE_PAIRS) ? lane : repeated) * TILE_PAIRS);
        block->x[lane] = origin.x, block->y[lane] = origin.y, block->z[lane] = origin.z;
        block->places[lane] = place_of(origin);
        ((real*)&block->inside)[lane] = is_inside(origin);
        ((real*)&block->paired)[lane] = has_partner(origin);
    }
    return true;
}

// Where value [y][x][species] of the tiles is held, if `u` is their point in the first line.
INLINE Lanes* held_value(Complex* u, int room, int width, int value) {
    const int species = value % width, x = value / width % 2, y = value / width / 2;
    Complex* z = u + (AXIS == 2 ? (y * width + species) * room : species * room + (AXIS == 0 ? x : y));
    return (AXIS == 0 ? y : x) == 0 ? &z->x : &z->y;
}

// Twice over, these take four vectors between the orders [lane][value] and [value][lane].
INLINE void unzip(Lanes* v) {
    const Lanes a = v[0], b = v[1], c = v[2], d = v[3];
    v[0] = (Lanes)(a.even, b.even), v[1] = (Lanes)(c.even, d.even);
    v[2] = (Lanes)(a.odd, b.odd), v[3] = (Lanes)(c.odd, d.odd);
}

INLINE void zip(Lanes* v) {
    const Lanes a = v[0], b = v[1], c = v[2], d = v[3];
    v[0].even = a.lo, v[0].odd = c.lo, v[1].even = a.hi, v[1].odd = c.hi;
    v[2].even = b.lo, v[2].odd = d.lo, v[3].even = b.hi, v[3].odd = d.hi;
}

// Calls ACT(quarter of the vector, lane within it).
#if LANES == 4
#define EACH_QUAD(ACT, v) ACT(v, 0)
#elif LANES == 8
#define EACH_QUAD(ACT, v) ACT(v.lo, 0), ACT(v.hi, 1)
#else
#define EACH_QUAD(ACT, v) ACT(v.s0123, 0), ACT(v.s4567, 1), ACT(v.s89ab, 2), ACT(v.scdef, 3)
#endif

#define QUAD(lane) (*(__global real4*)(tiles + block->places[i * LANES / 4 + lane] * width + first))
#define LOAD_QUAD(part, lane) part = QUAD(lane)
#define STORE_QUAD(part, lane) QUAD(lane) = part

INLINE void move_tiles(Complex* u, int room, __global real* tiles, int width, const Block* block, bool loads) {
    OVER_SPECIES for (int first = 0; first < 4 * width; first += 4) {
        Lanes v[4] = {0};
        if (loads) {
            UNROLL for (int i = 0; i < 4; ++i) EACH_QUAD(LOAD_QUAD, v[i]);
            unzip(v), unzip(v);
            UNROLL for (int i = 0; i < 4; ++i) * held_value(u, room, width, first + i) = v[i];
        } else {
            UNROLL for (int i = 0; i < 4; ++i) v[i] = *held_value(u, room, width, first + i);
            zip(v), zip(v);
            UNROLL for (int i = 0; i < 4; ++i) EACH_QUAD(STORE_QUAD, v[i]);
        }
    }
}

#define DUO(lane) (*(__global real2*)(tiles + block->places[i * LANES / 2 + lane] * width + first))
#define LOAD_DUOS(part, n) part = (real4)(DUO(2 * n), DUO(2 * n + 1))
#define STORE_DUOS(part, n) DUO(2 * n) = part.lo, DUO(2 * n + 1) = part.hi

// For one pair of each tile along z.
INLINE void move_half_tiles(Complex* u, int room, __global real* tiles, int width, const Block* block, bool loads) {
    OVER_SPECIES for (int first = 0; first < 2 * width; first += 2) {
        Lanes *a = held_value(u, room, width, first), *b = held_value(u, room, width, first + 1), v[2] = {0};
        if (loads) {
            UNROLL for (int i = 0; i < 2; ++i) EACH_QUAD(LOAD_DUOS, v[i]);
            *a = (Lanes)(v[0].even, v[1].even), *b = (Lanes)(v[0].odd, v[1].odd);
        } else {
            v[0].even = (*a).lo, v[0].odd = (*b).lo, v[1].even = (*a).hi, v[1].odd = (*b).hi;
            UNROLL for (int i = 0; i < 2; ++i) EACH_QUAD(STORE_DUOS, v[i]);
        }
    }
}

// Between `count` points of the lines, from `first` on, of a field with `width` values at a point, and arrays that lie
// `room` apart as [pair in the tile][value].
INLINE void move_points(Complex* u, int room, __global real* field, int width, const Block* block, int first, int count,
                        bool loads) {
    const Point origin = lane_origin(block, 0);
    KEEP_LOOP for (int e = 0; e < count; e += TILE_LENGTH) {
        __global real* tiles = field + (long)(place_of(along_line(origin, first + e)) - block->places[0]) * width;
        if (AXIS == 2 && TILE_PAIRS == 1) {
            move_half_tiles(u + e, room, tiles, width, block, loads);
        } else {
            move_tiles(u + e, room, tiles, width, block, loads);
        }
    }
}

// A work-item's block of lines on a CPU: a row of LANES tiles, followed along the axis. Needs GROUP_PAIRS.
//
// Along z a tile holds two pairs of lines, and along x or y two points of one pair.

#define TILE_PAIRS (GROUP_PAIRS / LANES)
#define TILE_LENGTH (3 - TILE_PAIRS)

// Lines and their strides are often powers of two, which would all share a few sets of the cache.
#define LINE_ROOM (LINE_POINTS + LINE_POINTS % 2 + 1)

typedef Complex Lines[SPECIES][LINE_ROOM];

typedef struct {
    uint x[LANES], y[LANES], z[LANES];
    size_t offsets[LANES];
    Lanes paired;  // 0 where the second line is padding
} Block;

INLINE Point lane_origin(const Block* block, int lane) {
    return make_point(block->x[lane], block->y[lane], block->z[lane]);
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
        block->offsets[lane] = offset_of(origin);
        ((real*)&block->paired)[lane] = has_partner(origin);
    }
    return true;
}

// Where value [y][x][species] of the tiles at this point of the lines is held.
INLINE Lanes* held_value(Lines* u, int point, int value) {
    const int species = value % SPECIES, x = value / SPECIES % 2, y = value / SPECIES / 2;
    Complex* z = AXIS == 2 ? &u[y][species][point] : &u[0][species][point + (AXIS == 0 ? x : y)];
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

#define QUAD(lane) (*(__global real4*)(tiles + block->offsets[i * LANES / 4 + lane] + first))
#define LOAD_QUAD(part, lane) part = QUAD(lane)
#define STORE_QUAD(part, lane) QUAD(lane) = part

INLINE void move_block(Lines* u, __global real* state, const Block* block, bool loads) {
    const Point origin = lane_origin(block, 0);
    KEEP_LOOP for (int point = 0; point < LINE_POINTS; point += TILE_LENGTH) {
        __global real* tiles = state + (long)(offset_of(along_line(origin, point)) - block->offsets[0]);
        OVER_SPECIES for (int first = 0; first < 4 * SPECIES; first += 4) {
            Lanes v[4] = {0};
            if (loads) {
                UNROLL for (int i = 0; i < 4; ++i) EACH_QUAD(LOAD_QUAD, v[i]);
                unzip(v), unzip(v);
                UNROLL for (int i = 0; i < 4; ++i) * held_value(u, point, first + i) = v[i];
            } else {
                UNROLL for (int i = 0; i < 4; ++i) v[i] = *held_value(u, point, first + i);
                zip(v), zip(v);
                UNROLL for (int i = 0; i < 4; ++i) EACH_QUAD(STORE_QUAD, v[i]);
            }
        }
    }
}

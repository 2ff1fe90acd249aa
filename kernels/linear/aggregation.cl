// Makes the levels of levels.cl; solver/runtime/aggregation.cpp has the order of the operations. Needs their numbers,
// and SCAN_CHUNK.
//
// Nodes are paired as often as the grid has axes, where a smoother can remove their difference (Napov and Notay 2012).
// In a uniform medium that gives blocks of 2 x 2 x 2 cells. No aggregate joins two pores, or two grains that conduct
// well. No work-item reads what another writes in the same operation, so the result is the same on every run.

// An aggregate with more neighbours loses its links to the rest, which costs only iterations.
#define MOST_NEIGHBOURS 96
#define WORST_QUALITY REAL(4.5)
#define AS_GOOD REAL(1.5)
#define MOST_UNEQUAL 8

// While a level is paired, one member of each aggregate leads it, and holds its values.
typedef struct {
    __global real *weights, *degrees;  // of each entry; the sum of those that the members had at first
    __global uint *leaders, *choices, *partners;
    __global uint* codes;  // the bits of a cell's indices, interleaved
    __global uint *counts, *numbers, *chunk_sums;
} Scratch;

typedef struct {
    uint count, nodes[MOST_NEIGHBOURS];
    real weights[MOST_NEIGHBOURS];
} Neighbours;

// `indices` opens with the grid's points and its axes, its periods, and the offsets. In a list of vertices, the
// fourth number of an offset is the stored field that holds it, from 1.
typedef struct {
    int4 points, periods;
    __global const int* offsets;
    __global const real *stored, *links;
    uint offset_count, places;
} Cells;

INLINE int4 cell_at(Cells c, uint place) {
    const uint row = (c.points.x + 1) / 2 * 2, rows = (c.points.y + 1) / 2 * 2;
    return (int4)(place % row, place / row % rows, place / row / rows, 0);
}

// Mirrored beyond a wall, and wrapped round on a periodic axis. NO_NODE if the two cells have no link.
INLINE uint linked_place(Cells c, uint place, int number) {
    if (!(c.links[(size_t)number * c.places + place] > 0)) return NO_NODE;
    int4 cell = vload4(number, c.offsets);
    if (cell.w > 0) cell = (int4)((int)c.stored[(size_t)(cell.w - 1) * c.places + place], 0, 0, 0);
    cell += cell_at(c, place);
    if (any(cell < 0) || any(cell >= c.points)) {
        cell = (cell % c.periods + c.periods) % c.periods;
        cell = select(c.periods - 1 - cell, cell, cell < c.points);
    }
    const uint other = cell.x + (c.points.x + 1) / 2 * 2 * (cell.y + (c.points.y + 1) / 2 * 2 * (uint)cell.z);
    return other == place || c.links[other] < 0 ? NO_NODE : other;
}

// -1 if the place is no cell of the shape.
INLINE int count_links(Cells c, uint place) {
    if (any(cell_at(c, place) >= c.points) || c.links[place] < 0) return -1;
    int count = 0;
    EACH(number, c.offset_count) count += linked_place(c, place, number) != NO_NODE;
    return count;
}

INLINE void start_node(Levels l, Scratch s, uint node, uint first_member, uint code) {
    l.first_members[node] = first_member, l.next_members[node] = l.parents[node] = NO_NODE;
    s.leaders[node] = node, s.partners[node] = NO_NODE, s.codes[node] = code, s.degrees[node] = 0;
}

INLINE void start_cell(Levels l, Scratch s, Cells c, uint place, uint node) {
    const int4 cell = cell_at(c, place);
    uint code = 0;
    EACH(bit, 32) {
        const int axis = bit % c.points.w;
        code |= (uint)((axis == 0 ? cell.x : axis == 1 ? cell.y : cell.z) >> bit / c.points.w & 1) << bit;
    }
    start_node(l, s, node, place, code);
    s.numbers[place] = node;
}

INLINE void link_cell(Levels l, Scratch s, Cells c, uint node, bool is_spare) {
    const uint place = is_spare ? 0 : l.first_members[node];
    uint number = is_spare ? c.offset_count : 0;
    EACH_ENTRY(entry, node) {
        uint other = NO_NODE;
        while (number < c.offset_count && other == NO_NODE) other = linked_place(c, place, number++);
        l.columns[entry] = other == NO_NODE ? node : s.numbers[other];
        l.offset_numbers[entry] = number - 1;
        s.weights[entry] = other == NO_NODE ? 0 : c.links[(size_t)(number - 1) * c.places + place];
        s.degrees[node] += s.weights[entry];
    }
}

// Adds the links of some members to the other aggregates, which `names` gives for each node.
INLINE void find_neighbours(Neighbours* found, Levels l, Scratch s, uint first, __global const uint* names) {
    const uint own = names[first];
    EACH_FROM(member, first) EACH_ENTRY(entry, member) {
        const uint other = names[l.columns[entry]];
        if (other == own || other == NO_NODE) continue;
        uint k = 0;
        while (k < found->count && found->nodes[k] != other) ++k;
        if (k == MOST_NEIGHBOURS) continue;
        if (k == found->count) found->nodes[k] = other, found->weights[k] = 0, ++found->count;
        found->weights[k] += s.weights[entry];
    }
}

// Among the free neighbours, or among those that have a partner. Of those that are about as good it takes the one in
// the smallest common block, so that most choices are mutual and the blocks regular.
INLINE uint choose_partner(Levels l, Scratch s, uint node, bool takes_free) {
    Neighbours found;
    found.count = 0;
    find_neighbours(&found, l, s, node, s.leaders);
    const real own = s.degrees[node];
    real limit = WORST_QUALITY;
    EACH(k, found.count) {
        const real other = s.degrees[found.nodes[k]];
        // A node with strong links must keep its turn for those.
        const bool may_pair = (s.partners[found.nodes[k]] == NO_NODE) == takes_free && MOST_UNEQUAL * other >= own &&
                              (!takes_free || MOST_UNEQUAL * own >= other);
        found.weights[k] = may_pair ? own / found.weights[k] * (other / (own + other)) : INFINITY;
        limit = fmin(limit, AS_GOOD * found.weights[k]);
    }
    uint best = NO_NODE, nearest = NO_NODE;
    EACH(k, found.count) {
        const uint distance = s.codes[node] ^ s.codes[found.nodes[k]];
        if (found.weights[k] <= limit && distance < nearest) best = found.nodes[k], nearest = distance;
    }
    return takes_free || best == NO_NODE ? best : min(best, s.partners[best]);
}

// The first of two partners takes in the other, and those that have chosen to join them.
INLINE void merge_pair(Levels l, Scratch s, uint node) {
    Neighbours found;
    found.count = 0;
    find_neighbours(&found, l, s, node, s.leaders);
    find_neighbours(&found, l, s, s.partners[node], s.leaders);
    uint tail = node;
    EACH(k, found.count + 1) {
        const uint other = k == 0 ? s.partners[node] : found.nodes[k - 1];
        if (k > 0 && (s.partners[other] != NO_NODE || s.choices[other] != node)) continue;
        EACH_FROM(member, tail) tail = member;
        l.next_members[tail] = other;
        s.degrees[node] += s.degrees[other];
        s.numbers[other] = node;
    }
}

INLINE void link_aggregate(Levels l, Scratch s, uint node, bool is_spare) {
    Neighbours found;
    found.count = 0;
    if (!is_spare) find_neighbours(&found, l, s, l.first_members[node], l.parents);
    uint k = 0;
    EACH_ENTRY(entry, node) {
        l.columns[entry] = k < found.count ? found.nodes[k] : node;
        s.degrees[node] += s.weights[entry] = k < found.count ? found.weights[k] : 0;
        ++k;
    }
}

// `given` is an operation's own number, and `end` that of its items.
INLINE void take_item(Levels l, Scratch s, Cells c, uint operation, uint item, uint given, uint end) {
    const bool leads = operation >= CHOOSE_FREE && operation <= NUMBER_AGGREGATES && s.leaders[item] == item;
    switch (operation) {
        case COUNT_CELLS: s.counts[item] = min(count_links(c, item), 1) == given; break;
        case NUMBER_CELLS:
            if (s.counts[item + 1] != s.counts[item]) start_cell(l, s, c, item, given + s.counts[item]);
            break;
        case MEASURE_CELLS: s.choices[item] = item < given ? count_links(c, l.first_members[item]) : 0; break;
        case LINK_CELLS: link_cell(l, s, c, item, item >= given); break;
        case CHOOSE_FREE:
        case CHOOSE_PAIR:
            s.numbers[item] = item;
            s.choices[item] =
                leads && s.partners[item] == NO_NODE ? choose_partner(l, s, item, operation == CHOOSE_FREE) : NO_NODE;
            break;
        case MATCH:
            if (s.choices[item] < end && s.choices[s.choices[item]] == item) s.partners[item] = s.choices[item];
            break;
        case MERGE:
            if (s.partners[item] != NO_NODE && s.partners[item] > item) merge_pair(l, s, item);
            break;
        case FOLLOW_LEADERS: s.leaders[item] = s.numbers[s.leaders[item]], s.partners[item] = NO_NODE; break;
        case COUNT_AGGREGATES: s.counts[item] = leads && s.degrees[item] > 0; break;
        case NUMBER_AGGREGATES:
            if (leads && s.degrees[item] > 0) {
                start_node(l, s, given + s.counts[item], item, s.codes[item]);
                EACH_FROM(member, item) l.parents[member] = given + s.counts[item];
            }
            break;
        case MEASURE_AGGREGATES: {
            Neighbours found;
            found.count = 0;
            if (item < given) find_neighbours(&found, l, s, l.first_members[item], l.parents);
            s.choices[item] = found.count;
            break;
        }
        case LINK_AGGREGATES: link_aggregate(l, s, item, item >= given); break;
        case DROP_PARENTS: l.parents[item] = NO_NODE; break;
        case MEASURE_SLICES:
            s.counts[item] = 0;
            EACH(k, SLICE) s.counts[item] = max(s.counts[item], SLICE * s.choices[item * SLICE + k]);
            break;
        default: l.slice_starts[item] = given + s.counts[item];
    }
}

// Counts become the sums of those before them: first within a chunk, and then with the host's sums of the chunks.
INLINE void scan_chunk(Scratch s, uint chunk, uint first, uint end, bool has_sums) {
    uint sum = has_sums ? s.chunk_sums[chunk] : 0;
    const uint stop = min(first + (chunk + 1) * SCAN_CHUNK, end);
    for (uint item = first + chunk * SCAN_CHUNK; item < stop; ++item) {
        const uint count = s.counts[item];
        if (has_sums) s.counts[item] = sum;
        sum += count;
    }
    if (!has_sums) s.chunk_sums[chunk] = sum;
    if (has_sums && stop == end) s.counts[end] = sum;
}

// `work` has the operation, its first item and their end, and its own number. `links` has the slot of that field, and
// the count of its values. The scratch lies where the matrices will.
LEVEL_KERNEL void aggregate(__global uint* indices, __global real* values, __global const real* fields, uint4 room,
                            uint4 work, uint2 links) {
    Scratch s;
    s.chunk_sums = (__global uint*)values, s.weights = values + room.y, s.degrees = s.weights + room.z;
    s.leaders = (__global uint*)(s.degrees + room.y), s.choices = s.leaders + room.y, s.partners = s.choices + room.y;
    s.codes = s.partners + room.y, s.numbers = s.codes + room.y, s.counts = s.numbers + room.y;
    __global const int* shape = (__global const int*)indices;
    const Cells c = {
        vload4(0, shape), vload4(1, shape), shape + 8, fields, fields + (size_t)links.x * room.w, links.y, room.w};
    if (work.x >= SUM_CHUNKS) {
        EACH_OF_GROUP(chunk, 0, (work.z - work.y + SCAN_CHUNK - 1) / SCAN_CHUNK)
        scan_chunk(s, chunk, work.y, work.z, work.x == SCAN_CHUNKS);
    } else {
        EACH_OF_GROUP(item, work.y, work.z) take_item(levels_in(indices, room), s, c, work.x, item, work.w, work.z);
    }
}

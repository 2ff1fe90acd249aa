// What the generated kernel of a graph pass calls. Needs SUBGRAPHS.

// Returns whether the values are finite.
INLINE bool store_species(__global real* first, Point point, real2 value) {
    first[0] = value.x;
    if (HAS_PARTNER_STORAGE) first[PARTNER_DISTANCE * SPECIES] = value.y;
    return (!is_inside(point) || isfinite(value.x)) && (!is_inside(partner_of(point)) || isfinite(value.y));
}

#define GRAPH_CONTEXT const KernelContext context = CONTEXT_AT(span.w)

#if AXIS == 3
#define SUBGRAPH 0
#define HELD_POINTS 1
#define GRAPH_KERNEL __kernel POINTWISE_GROUP void graph_pass(PASS_ARGUMENTS(restrict))
#define GRAPH_OPENING                        \
    if (!has_pair(get_global_id(0))) return; \
    const Point first = pair_origin(get_global_id(0))
#define EACH_HELD for (int e = 0; e < 1; ++e)
#define HELD_POINT first
#define HELD_PLACE place_of(first)

#define MODE_PLACE(line) table_place(line ? partner_of(first) : first)
#else
// The second index of a launch counts the subgraphs. Fields too large for the cache go in an order that lets it serve
// what several groups read: along x the subgraphs, which share the state, take turns, and along y runs of groups come
// from both ends in turn, since opposite wavenumbers share their weights.
#define OUTGROWS_CACHE (!SERIAL && FIELD_SIZE * sizeof(real) > 16 << 20)
#define SUBGRAPHS_ALTERNATE (OUTGROWS_CACHE && AXIS == 0)
#define GROUP_NUMBER ((uint)get_group_id(0) + (uint)get_num_groups(0) * (uint)get_group_id(1))
#define SUBGRAPH (SUBGRAPHS_ALTERNATE ? GROUP_NUMBER % SUBGRAPHS : get_group_id(1))

INLINE uint group_in_subgraph(void) {
    if (SUBGRAPHS_ALTERNATE) return GROUP_NUMBER / SUBGRAPHS;
    const uint group = get_group_id(0), length = 32, runs = PAIR_COUNT / GROUP_PAIRS / length, run = group / length;
    if (!OUTGROWS_CACHE || DIMENSIONS != 2 || SUBDOMAINS > 1 || IS_WALLED(0) || PAIRED_MODES || run >= runs)
        return group;
    return (run % 2 == 0 ? run / 2 : runs - 1 - run / 2) * length + group % length;
}

#define GRAPH_KERNEL __kernel LINE_GROUP void graph_pass(LINE_ARGUMENTS)
#define GRAPH_OPENING                                                      \
    __local Cell cells[FIELD_CELLS];                                       \
    const WorkItem item = make_item(group_in_subgraph(), cells, twiddles); \
    const Point first = along_line(pair_origin(item.pair), item.thread)
#define EACH_HELD OVER_POINTS for (int e = 0; e < HELD_POINTS; ++e) if (owns(item, e))
#define HELD_POINT along_line(first, held_distance(e))
#define HELD_PLACE held_place(first, e)

#define MODE_PLACE(line) held_table_place(line ? partner_of(first) : first, e)
#define HELD_WEIGHTS(table) (real2)((table)[MODE_PLACE(0)], (table)[MODE_PLACE(1)])

// Where all work-items are on one side of the middle, this leaves the compiler a base address and constants.
INLINE size_t held_table_place(Point first, int e) {
    const uint distance = held_distance(e);
    if (AXIS != 1 || SERIAL) return table_place(along_line(first, distance));
    const size_t line = table_place(make_point(first.x, 0, first.z));
    if (IS_WALLED(1) || distance + THREADS <= NY / 2 + 1) return line + first.y + distance;
    if (2 * distance >= NY) return line - first.y + (NY - distance);
    return table_place(along_line(first, distance));
}

// In a field that lies line by line, neighbouring work-items take neighbouring pairs of values.
#define INTERLEAVED_PAIRS (AXIS != 0 && PAIR_COUNT % GROUP_PAIRS == 0 ? GROUP_PAIRS : 1)
#define BY_LINE(field)                                                                  \
    ((field) +                                                                          \
     ((item.pair / INTERLEAVED_PAIRS * LINE_POINTS + item.thread) * INTERLEAVED_PAIRS + \
      item.pair % INTERLEAVED_PAIRS) *                                                  \
         2 +                                                                            \
     held_distance(e) * INTERLEAVED_PAIRS * 2)
#endif

// The levels of multigrid, as graphs. A node of the first is a cell, and one of each next is an aggregate of strongly
// linked nodes. Nodes and entries count through all levels. Needs SLICE, LEVEL_ITEMS and GROUP_NODES.
//
// The rows of SLICE nodes interleave their entries, so that work-items side by side read side by side. A short row is
// filled up with entries that name the node itself.

#define NO_NODE 0xffffffffU
#define EACH(i, count) for (int i = 0; i < (count); ++i)
#define EACH_ENTRY(entry, node)                                                                                   \
    for (uint entry = l.slice_starts[(node) / SLICE] + (node) % SLICE, last = l.slice_starts[(node) / SLICE + 1]; \
         entry < last; entry += SLICE)
#define EACH_FROM(member, first) for (uint member = (first); member != NO_NODE; member = l.next_members[member])
#define LEVEL_KERNEL __kernel __attribute__((reqd_work_group_size(LEVEL_ITEMS, 1, 1)))
// Each work-group takes GROUP_NODES items of a range, and the last one the rest.
#define EACH_OF_GROUP(item, first, end)                                                                                \
    for (uint item = (first) + get_group_id(0) * GROUP_NODES + get_local_id(0),                                        \
              stop = get_group_id(0) + 1 == get_num_groups(0) ? (end) : (first) + (get_group_id(0) + 1) * GROUP_NODES; \
         item < stop; item += LEVEL_ITEMS)

typedef struct {
    __global uint *slice_starts, *parents;  // a node without links has no parent
    __global uint* first_members;           // on the first level, the cell's place in a field
    __global uint *next_members, *columns;
    __global uint* offset_numbers;  // for each entry of the first level
} Levels;

// `room` holds the words before the levels, the most nodes and entries, and the places of a field.
INLINE Levels levels_in(__global uint* indices, uint4 room) {
    Levels l;
    l.slice_starts = indices + room.x, l.parents = l.slice_starts + room.y + 1;
    l.first_members = l.parents + room.y, l.next_members = l.first_members + room.y;
    l.columns = l.next_members + room.y, l.offset_numbers = l.columns + room.z;
    return l;
}

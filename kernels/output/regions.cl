// Counts the regions of marked points in a slab of planes, by union-find. Needs marks.cl.
//
// The nodes are the runs of marks within a word, so a word has at most 16. The buffer holds the count, from word 4 on
// the marks, and then the parent of each node. A parent has a lower number than its child, so no order of the joins can
// close a circle, and the count does not depend on that order.

#define PLANE_WORDS (DIMENSIONS == 3 ? ROW_WORDS * NY : ROW_WORDS)
#define NO_RUN 0xFFFFFFFFU
#define SLAB_OPENING                       \
    __global const uint* marks = slab + 4; \
    __global uint* parents = slab + 4 + words

INLINE uint run_starts(uint bits) { return bits & ~(bits << 1); }

INLINE uint run_with(uint bit, __global const uint* marks, uint word) {
    return 16 * word + (32 - clz(~marks[word] & ((1U << bit) - 1))) / 2;
}

// Returns 1 if they were apart. It climbs from whichever node is higher, and lets the nodes behind skip a generation.
INLINE uint join(__global uint* parents, uint a, uint b) {
    for (uint2 nodes = (uint2)(a, b), children = NO_RUN; nodes.x != nodes.y;) {
        if (nodes.x < nodes.y) nodes = nodes.yx, children = children.yx;
        const uint parent = atomic_cmpxchg(parents + nodes.x, nodes.x, nodes.y);
        if (parent == nodes.x) return 1;
        if (children.x != NO_RUN) atomic_min(parents + children.x, parent);
        children.x = nodes.x, nodes.x = parent;
    }
    return 0;
}

INLINE uint join_rows(__global const uint* marks, __global uint* parents, uint word, uint other) {
    uint joined = 0;
    for (uint touching = run_starts(marks[word] & marks[other]); touching != 0; touching &= touching - 1) {
        const uint bit = 31 - clz(touching & -touching);
        joined += join(parents, run_with(bit, marks, word), run_with(bit, marks, other));
    }
    return joined;
}

__kernel void start_runs(__global uint* slab, uint words) {
    SLAB_OPENING;
    const uint node = get_global_id(0);
    if (node == 0) slab[0] = 0;
    if (node / 16 < words) parents[node] = (run_starts(marks[node / 16]) >> node % 16 * 2 & 3) != 0 ? node : NO_RUN;
}

__kernel void join_runs(__global uint* slab, uint words) {
    SLAB_OPENING;
    const uint word = get_global_id(0);
    if (word >= words || marks[word] == 0) return;
    uint count = popcount(run_starts(marks[word]));
    const bool is_first = word % ROW_WORDS == 0;
    const uint left = is_first ? word + ROW_WORDS - 1 : word - 1, end = is_first ? (NX - 1) % 32 : 31;
    if (!(is_first && IS_WALLED(0)) && (marks[word] & marks[left] >> end & 1) != 0)
        count -= join(parents, 16 * word, run_with(end, marks, left));
    if (DIMENSIONS == 3 && word % PLANE_WORDS >= ROW_WORDS) count -= join_rows(marks, parents, word, word - ROW_WORDS);
    if (DIMENSIONS == 3 && word % PLANE_WORDS < ROW_WORDS && !IS_WALLED(1))
        count -= join_rows(marks, parents, word, word + PLANE_WORDS - ROW_WORDS);
    if (word >= PLANE_WORDS) count -= join_rows(marks, parents, word, word - PLANE_WORDS);
    if (count != 0) atomic_add(slab, count);
}

// Gives each run of the first and the last plane its root as its parent.
__kernel void find_roots(__global uint* slab, uint words) {
    SLAB_OPENING;
    const uint index = get_global_id(0),
               node = index < 16 * PLANE_WORDS ? index : index + 16 * (words - 2 * PLANE_WORDS);
    if (index >= 32 * PLANE_WORDS) return;
    uint root = node, parent = atomic_or(parents + node, 0);
    if (parent == NO_RUN) return;
    while (parent != root) {
        const uint child = root;
        root = parent, parent = atomic_or(parents + root, 0);
        atomic_min(parents + child, parent);
    }
    atomic_min(parents + node, root);
}

// Moves a stretch of a run of planes between a field and a message buffer, which holds [plane][row][point][value].
// The field starts at `start`, with `width` values at a point. `planes` is the first plane, the step to the next,
// and the first and the count of their rows.

#define MESSAGE_ARGUMENTS \
    __global real *field, __global real *message_buffer, ulong start, uint width, int4 planes, ulong first, uint count

INLINE size_t message_offset(ulong value, uint width, int4 planes) {
    const uint inner = SPLIT_AXIS == 0 ? NY : NX, outer = planes.w;
    const ulong point = value / width;
    const uint a = point % inner, b = planes.z + point / inner % outer,
               plane = planes.x + planes.y * (int)(point / inner / outer);
    const Point p = SPLIT_AXIS == 0   ? make_point(plane, a, b)
                    : SPLIT_AXIS == 1 ? make_point(a, plane, b)
                                      : make_point(a, b, plane);
    return place_of(p) * width + value % width;
}

__kernel void pack_planes(MESSAGE_ARGUMENTS) {
    const uint index = get_global_id(0);
    if (index < count) message_buffer[index] = field[start + message_offset(first + index, width, planes)];
}

__kernel void unpack_planes(MESSAGE_ARGUMENTS) {
    const uint index = get_global_id(0);
    if (index < count) field[start + message_offset(first + index, width, planes)] = message_buffer[index];
}

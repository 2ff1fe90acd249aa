// Moves a stretch of a run of planes between a field and a mailbox, which holds [plane][row][point][value].
// The field starts at `start`, with `width` values at a point. `planes` is the first plane, the step to the next,
// and the first and the count of their rows.

#define PARCEL_ARGUMENTS \
    __global real *field, __global real *mailbox, ulong start, uint width, int4 planes, ulong first, uint count

INLINE size_t parcel_offset(ulong value, uint width, int4 planes) {
    const uint inner = CUT_AXIS == 0 ? NY : NX, outer = planes.w;
    const ulong point = value / width;
    const uint a = point % inner, b = planes.z + point / inner % outer,
               plane = planes.x + planes.y * (int)(point / inner / outer);
    const Point p = CUT_AXIS == 0   ? make_point(plane, a, b)
                    : CUT_AXIS == 1 ? make_point(a, plane, b)
                                    : make_point(a, b, plane);
    return place_of(p) * width + value % width;
}

__kernel void pack_planes(PARCEL_ARGUMENTS) {
    const uint index = get_global_id(0);
    if (index < count) mailbox[index] = field[start + parcel_offset(first + index, width, planes)];
}

__kernel void unpack_planes(PARCEL_ARGUMENTS) {
    const uint index = get_global_id(0);
    if (index < count) field[start + parcel_offset(first + index, width, planes)] = mailbox[index];
}

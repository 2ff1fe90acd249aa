#include "solver/runtime/measuring/marks.hpp"

#include <unordered_map>

#include "solver/codegen/programs.hpp"
#include "solver/plan/passes/observation.hpp"

namespace dapple {
namespace {

/// Joins the regions of slabs that share a plane.
class SlabJoiner {
public:
    /// The root of each run in a plane, as kernels/output/regions.cl leaves them.
    struct Plane {
        std::uint64_t slab = 0;
        std::vector<cl_uint> roots{};
    };

    /// Returns how many regions fewer there are now.
    std::size_t join(const Plane& one, const Plane& same) {
        std::size_t joined = 0;
        for (std::size_t run = 0; run < one.roots.size(); ++run) {
            if (one.roots[run] == CL_UINT_MAX) continue;
            const std::uint64_t a = root_of(one.slab << 32U | one.roots[run]),
                                b = root_of(same.slab << 32U | same.roots[run]);
            if (a != b) parents_[std::max(a, b)] = std::min(a, b), ++joined;
        }
        return joined;
    }

private:
    std::uint64_t root_of(std::uint64_t node) {
        for (auto entry = parents_.find(node); entry != parents_.end();) {
            node = entry->second;
            const auto next = parents_.find(node);
            if (next != parents_.end()) entry->second = next->second;
            entry = next;
        }
        return node;
    }

    std::unordered_map<std::uint64_t, std::uint64_t> parents_;
};

}  // namespace

Marks::Marks(DeviceGroup& devices, const Problem& problem, const Plan& plan)
    : devices_(devices),
      problem_(problem),
      staging_(plan.observation.staging),
      staging_bytes_(plan.buffers[staging_].bytes),
      program_(devices.context.build(observation_source(problem, plan))),
      mark_(devices.context, program_, "mark", {plan.state, staging_, plan.observation.constants.buffer, plan.stored}),
      gather_patches_(devices.context, program_, "gather_patches",
                      {plan.state, staging_, plan.observation.constants.buffer, plan.stored}),
      start_runs_(devices.context, program_, "start_runs", {staging_}),
      join_runs_(devices.context, program_, "join_runs", {staging_}),
      find_roots_(devices.context, program_, "find_roots", {staging_}) {}

void Marks::launch_everywhere(Kernel& kernel, std::size_t items, Range bytes) {
    const Context& context = devices_.context;
    if (devices_.assignments.size() > 1)
        context.queue.enqueueFillBuffer(context[staging_], cl_uint{}, bytes.first, bytes.count);
    for (const std::size_t subdomain : devices_.subdomains()) kernel.launch({subdomain}, {0, items});
    devices_.share(staging_, bytes, {0, bytes.count});
}

void Marks::mark(cl_uint field, bool is_condition, Range rows, std::size_t place) {
    const std::size_t words = rows.count * mark_words(problem_.grid);
    mark_.set(4, field, cl_int{is_condition ? 1 : 0}, static_cast<cl_uint>(rows.first), static_cast<cl_uint>(words),
              static_cast<cl_uint>(place));
    launch_everywhere(mark_, words, {place * sizeof(cl_uint), words * sizeof(cl_uint)});
}

// The host refines the few squares that can hold a tip, in double precision on any device.
std::vector<Tip> Marks::find_tips(cl_uint first, cl_uint second) {
    const Grid& grid = problem_.grid;
    const Context& context = devices_.context;
    const std::size_t words = mark_words(grid), rows = grid.points[1] * grid.points[2],
                      most_rows = staging_bytes_ / sizeof(cl_uint) / words;
    for (std::size_t field = 0; field < signs_.size(); ++field) {
        signs_.at(field).resize(rows * words);
        for (std::size_t row = 0; row < rows; row += most_rows) {
            const std::size_t count = std::min(most_rows, rows - row);
            mark(field == 0 ? first : second, false, {row, count}, 0);
            context.queue.enqueueReadBuffer(context[staging_], CL_TRUE, 0, count * words * sizeof(cl_uint),
                                            &signs_.at(field)[row * words]);
        }
    }
    const std::vector<GridSquare> squares = squares_where_both_change_sign(grid, signs_[0], signs_[1]);

    std::vector<Tip> tips;
    TipPatch patch{};
    const std::size_t real_size = real_bytes(problem_.precision), patch_bytes = patch.size() * real_size,
                      most_patches = staging_bytes_ / (sizeof(cl_uint4) + patch_bytes);
    for (std::size_t done = 0; done < squares.size(); done += most_patches) {
        const auto part = std::span(squares).subspan(done, std::min(most_patches, squares.size() - done));
        std::vector<cl_uint4> places;
        for (const GridSquare& square : part)
            places.push_back(as_vector(first_point_of_patch(grid, square), square.normal));
        const Range bytes{part.size() * sizeof(cl_uint4), part.size() * patch_bytes};
        context.queue.enqueueWriteBuffer(context[staging_], CL_TRUE, 0, bytes.first, places.data());
        gather_patches_.set(4, cl_uint2{{first, second}}, static_cast<cl_uint>(part.size()),
                            static_cast<cl_uint>(bytes.first / real_size));
        launch_everywhere(gather_patches_, part.size() * patch.size(), bytes);
        std::vector<std::byte> values(bytes.count);
        context.queue.enqueueReadBuffer(context[staging_], CL_TRUE, bytes.first, bytes.count, values.data());
        std::size_t next = 0;
        for (const GridSquare& square : part) {
            for (double& value : patch) value = load_real(values, problem_.precision, next++);
            add_tips(grid, square, patch, tips);
        }
    }
    return tips;
}

// Neighbouring slabs share a plane. Along a periodic axis, the last one ends with the first plane again.
std::size_t Marks::count_regions(cl_uint condition) {
    constexpr std::size_t first_mark = 4, word_runs = 16;
    const Grid& grid = problem_.grid;
    const Context& context = devices_.context;
    const std::size_t axis = std::max<std::size_t>(grid.dimensions - 1, 1), plane_rows = axis == 2 ? grid.points[1] : 1,
                      plane_words = plane_rows * mark_words(grid), plane_runs = word_runs * plane_words;
    const bool wraps = grid.dimensions > 1 && !grid.has_walls(axis);
    const std::size_t planes = grid.points.at(axis) + (wraps ? 1 : 0),
                      most_planes = (staging_bytes_ - first_mark * sizeof(cl_uint)) / region_plane_bytes(grid);
    const auto read = [&](std::size_t place, std::size_t count) {
        std::vector<cl_uint> values(count);
        context.queue.enqueueReadBuffer(context[staging_], CL_TRUE, place * sizeof(cl_uint), count * sizeof(cl_uint),
                                        values.data());
        return values;
    };
    const Site site{devices_.subdomains().front()};
    SlabJoiner joiner;
    SlabJoiner::Plane first, last;
    std::size_t regions = 0;
    for (std::size_t plane = 0; plane == 0 || plane + 1 < planes; plane += most_planes - 1) {
        const std::size_t count = std::min(most_planes, planes - plane), words = count * plane_words;
        mark(condition, true, {plane * plane_rows, count * plane_rows}, first_mark);
        for (Kernel* kernel : {&start_runs_, &join_runs_, &find_roots_}) kernel->set(1, static_cast<cl_uint>(words));
        start_runs_.launch(site, {0, word_runs * words});
        join_runs_.launch(site, {0, words});
        if (count == planes && !wraps) return read(0, 1)[0];
        find_roots_.launch(site, {0, 2 * plane_runs});
        regions += read(0, 1)[0];
        const SlabJoiner::Plane low{plane, read(first_mark + words, plane_runs)};
        regions -= joiner.join(last, low);
        if (plane == 0) first = low;
        last = {plane, read(first_mark + words + (count - 1) * plane_runs, plane_runs)};
    }
    return regions - (wraps ? joiner.join(last, first) : 0);
}

}  // namespace dapple

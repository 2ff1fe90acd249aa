#pragma once

#include "solver/model/host/tips.hpp"
#include "solver/opencl/kernel.hpp"
#include "solver/runtime/device_group.hpp"

namespace dapple {

/// Finds tips and counts regions from one bit for each point; see kernels/output/marks.cl. All contexts share the bits,
/// and get the same answers. A field is named by its place among those that the plan observes.
class Marks {
public:
    Marks(DeviceGroup& devices, const Problem& problem, const Plan& plan);

    std::vector<Tip> find_tips(cl_uint first, cl_uint second);
    /// Of points that are joined through faces, also across periodic sides.
    std::size_t count_regions(cl_uint condition);

private:
    /// Launches a kernel on each subdomain, and leaves what all of them write to these bytes on every device.
    void launch_everywhere(Kernel& kernel, std::size_t items, Range bytes);
    /// `place` counts in words of the staging buffer.
    void mark(cl_uint field, bool is_condition, Range rows, std::size_t place);

    DeviceGroup& devices_;
    const Problem& problem_;
    const BufferId staging_;
    const std::size_t staging_bytes_;
    const cl::Program& program_;
    Kernel mark_, gather_patches_, start_runs_, join_runs_, find_roots_;
    std::array<std::vector<cl_uint>, 2> signs_;
};

}  // namespace dapple

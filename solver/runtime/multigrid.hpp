#pragma once

#include "solver/opencl/kernel.hpp"
#include "solver/runtime/device_group.hpp"

namespace dapple {

/// Runs the plan's multigrid. Every context holds all its levels, and so computes the same bits: several subdomains
/// share the rest of a solve, but not this.
class Multigrid {
public:
    Multigrid(DeviceGroup& devices, const Problem& problem, const Plan& plan);

    /// Once, from the plan's field of links.
    void choose_levels();
    /// From its field of the matrix.
    void assemble();
    /// One V-cycle.
    void apply(Field from, Field to);

private:
    /// Operations that one launch takes.
    struct Batch {
        cl_uint first, end;
        std::size_t groups;
    };

    struct Sequence {
        Kernel kernel;
        std::vector<Batch> batches{};
    };

    [[nodiscard]] Kernel make_kernel(const char* name) const;
    void launch(Sequence& sequence, Field from, Field to);
    void gather(Field field);
    /// Between a subdomain's own planes and the whole grid.
    void copy_planes(Field field, bool gathers);
    [[nodiscard]] Range bytes_of_subdomain(std::size_t subdomain) const;

    DeviceGroup& devices_;
    const Plan& plan_;
    const MultigridPlan& own_;
    std::size_t real_size_, whole_bytes_;
    Sequence assembly_, cycle_;
};

}  // namespace dapple

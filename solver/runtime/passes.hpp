#pragma once

#include <map>
#include <memory>

#include "solver/opencl/kernel.hpp"
#include "solver/opencl/library_transform.hpp"
#include "solver/plan/window.hpp"

namespace dapple {

/// A pass of the plan, compiled and bound to its buffers.
class BuiltPass {
public:
    virtual ~BuiltPass() = default;
    /// The pairs must start at a multiple of granule(), and end at one or with the last.
    virtual void enqueue(const Span& span, Site site, Range pairs) = 0;
    [[nodiscard]] virtual std::size_t pair_count() const = 0;
    [[nodiscard]] virtual std::size_t granule() const = 0;
};

/// How a kernel's work-items take its pairs of lines, or its points.
struct LaunchShape {
    std::size_t pairs = 0, group_pairs = pointwise_group, group_size = pointwise_group, layers = 1;
};

/// Builds each pass for one context when it is first asked for, and fills its tables that hold no coefficient.
class Passes {
public:
    /// Where the driver allows it, this compiles all the plan's kernels side by side. With a buffer of members, each
    /// launch serves the members of a batch.
    Passes(Context& context, const Problem& problem, const Plan& plan, std::optional<BufferId> members = {});

    BuiltPass& operator[](PassId pass);
    /// Fills the plan's CellList, if it has one. This is done once, when the geometry has been stored.
    void list_cells();

    /// Equal for passes that run the same code. The pass must be built.
    [[nodiscard]] std::uint64_t kernel_hash(PassId pass) const { return kernel_hashes_[pass]; }

private:
    std::unique_ptr<BuiltPass> build(PassId id, const LinePass& pass);
    std::unique_ptr<BuiltPass> build(PassId id, const LibraryDiffusionPass& pass);
    std::unique_ptr<BuiltPass> build(PassId id, const ReactionPass& pass);
    std::unique_ptr<BuiltPass> build(PassId id, const GraphPass& pass);
    std::unique_ptr<BuiltPass> build(PassId id, const StencilPass& pass);
    std::unique_ptr<BuiltPass> build(PassId id, const ReductionPass& pass);
    std::unique_ptr<BuiltPass> build(PassId id, const LibraryTransformPass& pass);

    const cl::Program& program_of(PassId pass);
    std::unique_ptr<BuiltPass> bind(PassId pass, const char* name, const LaunchShape& geometry);

    Context& context_;
    const Problem& problem_;
    const Plan& plan_;
    std::optional<BufferId> members_;
    std::map<std::size_t, LibraryFft> library_ffts_;
    std::vector<std::unique_ptr<BuiltPass>> built_;
    std::vector<std::uint64_t> kernel_hashes_;
    std::vector<std::string> sources_;  ///< By pass, until it is built.
};

}  // namespace dapple

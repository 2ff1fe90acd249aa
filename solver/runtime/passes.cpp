#include "solver/runtime/passes.hpp"

#include <numeric>
#include <utility>

#include "solver/codegen/programs.hpp"
#include "solver/plan/bindings.hpp"
#include "solver/plan/decomposition/decomposition.hpp"
#include "solver/plan/device_profile.hpp"
#include "solver/plan/passes/diffusion.hpp"
#include "solver/plan/passes/mode_tables.hpp"
#include "solver/plan/passes/transform_tables.hpp"

namespace dapple {
namespace {

/// The first of PASS_ARGUMENTS, in kernels/common/context.cl.
struct PassScalars {
    cl_int4 span;
    cl_ulong seed, window_step;
    cl_uint8 offsets;
};
static_assert(sizeof(PassScalars) == sizeof(cl_uint16));

class KernelPass final : public BuiltPass {
public:
    KernelPass(const Context& context, const Kernel& kernel, std::vector<BufferId> pooled, const LaunchShape& geometry,
               std::optional<cl_uint> first_argument)
        : context_(context),
          kernel_(kernel),
          pooled_(std::move(pooled)),
          geometry_(geometry),
          first_argument_(first_argument) {}

    void enqueue(const Span& span, Site site, Range pairs) override {
        PassScalars scalars{{{span.leading_halves, span.diffusions, span.trailing_halves, span.first_half}},
                            span.seed,
                            static_cast<cl_ulong>(span.window_step),
                            {}};
        for (std::size_t i = 0; i < pooled_.size(); ++i)
            scalars.offsets.s[i] = static_cast<cl_uint>(context_.pool_offset(pooled_[i]) / sizeof(cl_uint4));
        kernel_.set(0, scalars);
        if (std::exchange(pool_, context_.pool()()) != context_.pool()()) kernel_.set(1, context_.pool());
        if (first_argument_) set_arguments(*first_argument_, span.arguments);
        const auto items = [&](std::size_t count) {
            return divide_up(count, geometry_.group_pairs) * geometry_.group_size;
        };
        kernel_.launch(site, {items(pairs.first), items(pairs.count)}, geometry_.group_size, geometry_.layers);
    }

    [[nodiscard]] std::size_t pair_count() const override { return geometry_.pairs; }
    [[nodiscard]] std::size_t granule() const override { return geometry_.group_pairs; }

private:
    void set_arguments(cl_uint first, const ProgramArguments& arguments) {
        // A step may take any count of stages, and the queue must stay bounded.
        constexpr std::size_t most_queued = 4096;
        if (++launches_ % most_queued == 0) context_.queue.finish();
        cl_int8 shifts{};
        *std::ranges::copy(arguments.shifts, std::begin(shifts.s)).out = arguments.substep;
        std::array<std::byte, sizeof arguments.numbers> bytes{};
        for (std::size_t i = 0; i < arguments.numbers.size(); ++i)
            store_real(bytes, context_.precision, i, arguments.numbers.at(i));
        kernel_.set(first, shifts);
        kernel_.set_bytes(first + 1, std::span(bytes).first(arguments.numbers.size() * real_bytes(context_.precision)));
    }

    const Context& context_;
    Kernel kernel_;
    std::vector<BufferId> pooled_;
    LaunchShape geometry_;
    std::optional<cl_uint> first_argument_;  ///< Where the kernel takes ProgramArguments.
    std::size_t launches_ = 0;
    cl_mem pool_ = nullptr;  ///< That the kernel has.
};

/// What the largest subdomain holds of a grid that lies by rows.
Index3 own_cells(const Decomposition& decomposition) {
    Index3 own = decomposition.grid.points;
    if (const std::size_t axis = decomposition.halo_axis; axis != 0)
        own.at(axis) = decomposition.part_units(axis) * Decomposition::unit_planes(axis);
    return own;
}

/// Packs each chunk of lines, has it transformed, and unpacks it. Both kernels take the first pair last.
class ChunkedPass final : public BuiltPass {
public:
    struct Kernels {
        Kernel pack, unpack;
        cl_uint pair_argument;
    };

    ChunkedPass(const Decomposition& lines, std::size_t axis, const LibraryChunks& chunks, Kernels kernels,
                std::function<void(Site, const Span&)> transform)
        : pairs_(dapple::pair_count(lines, axis)),
          chunk_pairs_(chunks.pairs),
          length_(lines.grid.points.at(axis)),
          kernels_(std::move(kernels)),
          transform_(std::move(transform)) {}

    void enqueue(const Span& span, Site site, Range pairs) override {
        for (cl_ulong first_pair = pairs.first; first_pair < pairs.end(); first_pair += chunk_pairs_) {
            kernels_.pack.set(kernels_.pair_argument, first_pair);
            kernels_.unpack.set(kernels_.pair_argument, first_pair);
            kernels_.pack.launch(site, {0, chunk_pairs_ * length_});
            transform_(site, span);
            kernels_.unpack.launch(site, {0, chunk_pairs_ * length_});
        }
    }

    [[nodiscard]] std::size_t pair_count() const override { return pairs_; }
    [[nodiscard]] std::size_t granule() const override { return chunk_pairs_; }

private:
    std::size_t pairs_, chunk_pairs_, length_;
    Kernels kernels_;
    std::function<void(Site, const Span&)> transform_;
};

}  // namespace

Passes::Passes(Context& context, const Problem& problem, const Plan& plan, std::optional<BufferId> members)
    : context_(context),
      problem_(problem),
      plan_(plan),
      members_(members),
      built_(plan.passes.size()),
      kernel_hashes_(plan.passes.size()) {
    sources_ = kernel_sources(problem, plan, members.has_value());
    context.connection->build_all(sources_);
    for (std::size_t number = 0; number < plan.ffts.size(); ++number) {
        const AxisFft& fft = plan.ffts[number];
        context.upload(fft.transform_tables, transform_tables(plan.graph, plan.decomposition, fft));
        if (fft.shape) {
            context.upload(fft.twiddles, twiddles_and_filter(plan.decomposition, fft));
        } else {
            library_ffts_.try_emplace(number, context, problem.grid.points.at(fft.axis), fft.chunks.pairs,
                                      context[fft.chunks.lines], context[fft.chunks.workspace]);
        }
    }
}

const cl::Program& Passes::program_of(PassId pass) {
    const std::string source = std::move(sources_[pass]);
    const auto* real_transform = std::get_if<LibraryTransformPass>(&plan_.passes[pass]);
    // VkFFT has a kernel for each direction.
    kernel_hashes_[pass] =
        std::hash<std::string>{}(source) +
        (real_transform != nullptr && plan_.graph[real_transform->transform].op == Op::forward ? 1 : 0);
    return context_.build(source);
}

BuiltPass& Passes::operator[](PassId pass) {
    const auto build_kind = [this, pass](const auto& kind) { return build(pass, kind); };
    if (!built_[pass]) built_[pass] = std::visit(build_kind, plan_.passes[pass]);
    return *built_[pass];
}

std::unique_ptr<BuiltPass> Passes::bind(PassId pass, const char* name, const LaunchShape& geometry) {
    Kernel kernel(context_, program_of(pass), name, {});
    std::vector<BufferId> pooled;
    cl_uint argument = 2;
    for (const Binding& binding : bindings_of(plan_, pass)) {
        if (!binding.buffer) continue;
        if (plan_.buffers[*binding.buffer].is_pooled) {
            pooled.push_back(*binding.buffer);
        } else {
            kernel.bind(argument++, {*binding.buffer});
        }
    }

    const FormulaPass* formulas = formulas_in(plan_.passes[pass]);
    const bool takes_arguments = formulas != nullptr && formulas->takes_arguments;
    if (members_) kernel.bind(argument + (takes_arguments ? 2 : 0), {*members_});
    return std::make_unique<KernelPass>(context_, kernel, std::move(pooled), geometry,
                                        takes_arguments ? std::optional(argument) : std::nullopt);
}

std::unique_ptr<BuiltPass> Passes::build(PassId id, const LinePass& pass) {
    const LineShape& shape = pass.shape;
    context_.upload(pass.twiddles, twiddle_table(shape));
    return bind(id, "line_pass",
                LaunchShape{pair_count(pass.diffusion.lines, pass.diffusion.axis),
                            shape.group_pairs * pass.item_pairs(), shape.group_pairs * shape.threads});
}

std::unique_ptr<BuiltPass> Passes::build(PassId id, const ReactionPass& /*pass*/) {
    const std::size_t points = plan_.decomposition.subdomains == 1 ? volume(problem_.grid.points)
                                                                   : 2 * pair_count(plan_.decomposition, no_axis);
    return bind(id, "reaction_pass", LaunchShape{points});
}

std::unique_ptr<BuiltPass> Passes::build(PassId id, const GraphPass& pass) {
    LaunchShape geometry{pair_count(plan_.decomposition, no_axis)};
    if (pass.fft) {
        const AxisFft& fft = plan_.ffts[*pass.fft];
        geometry = {pair_count(plan_.decomposition, fft.axis), fft.shape->group_pairs * fft.lanes,
                    fft.shape->group_pairs * fft.shape->threads};
    }
    geometry.layers = pass.subgraphs.size();
    return bind(id, "graph_pass", geometry);
}

// As in kernels/stencil/stencil_pass.cl.
std::unique_ptr<BuiltPass> Passes::build(PassId id, const StencilPass& pass) {
    const Decomposition& decomposition = plan_.decomposition;
    const std::size_t group_size = pass.run > 1 ? 1 : pointwise_group;
    const std::size_t across =
        pass.run > 1 || decomposition.grid.dimensions == 1 ? group_size : DeviceProfile::stencil_width;
    const Index3 own = own_cells(decomposition);
    const std::size_t groups =
        divide_up(own[0], across * pass.run) * divide_up(own[1], group_size / across * pass.rows) * own[2];
    constexpr std::size_t tiles = DeviceProfile::tiles_per_listed_group;
    return bind(id, "stencil_pass", {pass.uses_list ? divide_up(groups, tiles) * (tiles + 1) : groups, 1, group_size});
}

void Passes::list_cells() {
    if (!plan_.cell_list) return;
    Kernel kernel(context_, context_.build(listing_source(problem_, plan_)), "list_cells",
                  {plan_.stored, plan_.cell_list->buffer});
    const auto [x, y, z] = CellList::brick;
    const std::size_t bricks = divide_up(problem_.grid.points[0], x) * divide_up(problem_.grid.points[1], y) *
                               divide_up(own_cells(plan_.decomposition)[2], z);
    for (std::size_t subdomain = context_.subdomains.first; subdomain < context_.subdomains.end(); ++subdomain)
        kernel.launch({subdomain}, {0, bricks * pointwise_group});
}

std::unique_ptr<BuiltPass> Passes::build(PassId id, const ReductionPass& pass) {
    if (pass.finishes) return bind(id, "finish_reductions", {1, 1, pass.group_size});
    return bind(id, "reduce_parts",
                {plan_.decomposition.part_units(plan_.decomposition.axis()) * pass.shares, 1, pass.group_size});
}

std::unique_ptr<BuiltPass> Passes::build(PassId id, const LibraryDiffusionPass& pass) {
    const AxisDiffusion& diffusion = pass.diffusion;
    const std::size_t length = diffusion.lines.grid.points.at(diffusion.axis);
    const cl::Program& program = program_of(id);
    const BufferId lines = pass.chunks.lines;
    const auto filter = [points = pass.chunks.pairs * length,
                         scale = Kernel(context_, program, "scale_modes", {lines, diffusion.propagators}),
                         library = std::make_shared<LibraryFft>(
                             context_, length, pass.chunks.pairs * diffusion.species.size(), context_[lines],
                             context_[pass.chunks.workspace])](Site site, const Span& span) mutable {
        scale.set(2, cl_int{span.first_half});
        library->forward();
        scale.launch(site, {0, points});
        library->inverse();
    };
    const ChunkedPass::Kernels kernels{{context_, program, "pack_lines", {plan_.state, lines}},
                                       {context_, program, "add_lines", {plan_.state, lines}},
                                       2};
    return std::make_unique<ChunkedPass>(diffusion.lines, diffusion.axis, pass.chunks, kernels, filter);
}

std::unique_ptr<BuiltPass> Passes::build(PassId id, const LibraryTransformPass& pass) {
    const AxisFft& fft = plan_.ffts[pass.fft];
    const bool is_forward = plan_.graph[pass.transform].op == Op::forward;
    const TransformPlace place = find_real_transform(plan_.graph, plan_.decomposition, fft, pass.transform);
    const cl::Program& program = program_of(id);
    const auto kernel = [&](const char* name, cl_uint slot) {
        Kernel made(context_, program, name, {plan_.work, fft.chunks.lines, fft.transform_tables});
        made.set(3, cl_int4{{place.mode_weights, place.point_factors, place.mirror_shift, is_forward ? 1 : 0}}, slot);
        return made;
    };
    const auto transform = [&library = library_ffts_.at(pass.fft), is_forward](Site /*site*/, const Span& /*span*/) {
        is_forward ? library.forward() : library.inverse();
    };
    const ChunkedPass::Kernels kernels{kernel("pack_transform", pass.from), kernel("unpack_transform", pass.to), 5};
    return std::make_unique<ChunkedPass>(plan_.decomposition, fft.axis, fft.chunks, kernels, transform);
}

}  // namespace dapple

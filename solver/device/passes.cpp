#include "solver/device/passes.hpp"

#include <numeric>

#include "solver/codegen/programs.hpp"
#include "solver/plan/bindings.hpp"
#include "solver/plan/diffusion.hpp"
#include "solver/plan/layout.hpp"
#include "solver/plan/mode_tables.hpp"
#include "solver/plan/series_tables.hpp"

namespace dapple {
namespace {

/// The first of PASS_ARGUMENTS, in kernels/given.cl.
struct PassScalars {
    cl_int4 span;
    cl_ulong seed, window_step;
    cl_uint8 offsets;
};
static_assert(sizeof(PassScalars) == sizeof(cl_uint16));

class KernelPass final : public BuiltPass {
public:
    KernelPass(const Kernel& kernel, const PassScalars& scalars, const Geometry& geometry)
        : kernel_(kernel), scalars_(scalars), geometry_(geometry) {}

    void enqueue(const Span& span, Site site, Range pairs) override {
        scalars_.span = {{span.leading_halves, span.diffusions, span.trailing_halves, span.first_half}};
        scalars_.window_step = static_cast<cl_ulong>(span.window_step);
        kernel_.set(0, scalars_);
        const auto items = [&](std::size_t count) {
            return divide_up(count, geometry_.group_pairs) * geometry_.group_size;
        };
        kernel_.launch(site, {items(pairs.first), items(pairs.count)}, geometry_.group_size, geometry_.layers);
    }

    [[nodiscard]] std::size_t pair_count() const override { return geometry_.pairs; }
    [[nodiscard]] std::size_t granule() const override { return geometry_.group_pairs; }

private:
    Kernel kernel_;
    PassScalars scalars_;
    Geometry geometry_;
};

/// Packs each chunk of lines, has it transformed, and unpacks it. Both kernels take the first pair last.
class ChunkedPass final : public BuiltPass {
public:
    struct Kernels {
        Kernel pack, unpack;
        cl_uint pair_argument;
    };

    ChunkedPass(const Cut& lines, std::size_t axis, const LibraryChunks& chunks, Kernels kernels,
                std::function<void(Site)> transform)
        : pairs_(dapple::pair_count(lines, axis)),
          chunk_pairs_(chunks.pairs),
          length_(lines.grid.points.at(axis)),
          kernels_(std::move(kernels)),
          transform_(std::move(transform)) {}

    void enqueue(const Span& /*span*/, Site site, Range pairs) override {
        for (cl_ulong first_pair = pairs.first; first_pair < pairs.end(); first_pair += chunk_pairs_) {
            kernels_.pack.set(kernels_.pair_argument, first_pair);
            kernels_.unpack.set(kernels_.pair_argument, first_pair);
            kernels_.pack.launch(site, {0, chunk_pairs_ * length_});
            transform_(site);
            kernels_.unpack.launch(site, {0, chunk_pairs_ * length_});
        }
    }

    [[nodiscard]] std::size_t pair_count() const override { return pairs_; }
    [[nodiscard]] std::size_t granule() const override { return chunk_pairs_; }

private:
    std::size_t pairs_, chunk_pairs_, length_;
    Kernels kernels_;
    std::function<void(Site)> transform_;
};

}  // namespace

Passes::Passes(Context& context, const Problem& problem, const Plan& plan, std::optional<BufferId> seeds)
    : context_(context),
      problem_(problem),
      plan_(plan),
      seeds_(seeds),
      built_(plan.passes.size()),
      kernel_hashes_(plan.passes.size()) {
    for (std::size_t number = 0; number < plan.routes.size(); ++number) {
        const Route& route = plan.routes[number];
        context.upload(route.series_tables, series_tables(plan.graph, plan.cut, route));
        if (route.shape) {
            context.upload(route.twiddles, twiddle_table(*route.shape));
        } else {
            route_transforms_.try_emplace(number, context, problem.grid.points.at(route.axis), route.chunks.pairs,
                                          context[route.chunks.lines], context[route.chunks.workspace]);
        }
    }
    if (plan.buffers[plan.mode_table_buffer].bytes == 0) return;
    Symbols symbols(plan.graph, problem.grid);
    for (std::size_t shard = context.shards.first; shard < context.shards.end(); ++shard)
        fill_mode_tables(shard, symbols);
}

void Passes::fill_mode_tables(std::size_t shard, Symbols& symbols) {
    constexpr std::size_t values_at_once = std::size_t{1} << 21;
    const Box box = table_box(plan_.cut, shard);
    const std::size_t size = volume(box.extent);
    const cl::Buffer& buffer = context_.buffer(plan_.mode_table_buffer, shard);
    for (const ModeTables& planned : plan_.mode_tables) {
        const ModeTables tables =
            planned;  // NOLINT(performance-unnecessary-copy-initialization): its memo goes with it
        const std::size_t count = tables.functions * tables.parts.size(), batch = divide_up(values_at_once, count);
        for (std::size_t first = 0; first < size; first += batch) {
            const std::size_t entries = std::min(batch, size - first);
            const std::vector<double> values = tabulate(tables, plan_.cut, box, symbols, first, entries);
            for (std::size_t table = 0; table < count; ++table) {
                context_.upload(buffer, std::span(values).subspan(table * entries, entries),
                                (tables.first + table) * size + first);
            }
        }
    }
}

const cl::Program& Passes::program_of(PassId pass) {
    const auto of_kind = [&](const auto& kind) { return pass_source(problem_, plan_, kind); };
    const std::string source = pass_preamble(plan_, pass, seeds_.has_value()) + std::visit(of_kind, plan_.passes[pass]);
    const auto* series = std::get_if<LibrarySeriesPass>(&plan_.passes[pass]);
    // VkFFT has a kernel for each direction.
    kernel_hashes_[pass] = std::hash<std::string>{}(source) +
                           (series != nullptr && plan_.graph[series->transform].op == Op::forward ? 1 : 0);
    return context_.build(source);
}

BuiltPass& Passes::operator[](PassId pass) {
    const auto build_kind = [this, pass](const auto& kind) { return build(pass, kind); };
    if (!built_[pass]) built_[pass] = std::visit(build_kind, plan_.passes[pass]);
    return *built_[pass];
}

std::unique_ptr<BuiltPass> Passes::bind(PassId pass, const char* name, const Geometry& geometry) {
    Kernel kernel(context_, program_of(pass), name, {});
    kernel.set(1, context_.pool());
    PassScalars scalars{{}, problem_.seed, 0, {}};
    cl_uint argument = 2, pooled = 0;
    for (const Binding& binding : bindings_of(plan_, pass)) {
        if (!binding.buffer) continue;
        if (plan_.buffers[*binding.buffer].is_pooled) {
            scalars.offsets.s[pooled++] =
                static_cast<cl_uint>(context_.pool_offset(*binding.buffer) / sizeof(cl_uint4));
        } else {
            kernel.bind(argument++, {*binding.buffer});
        }
    }

    if (seeds_) kernel.bind(argument, {*seeds_});
    return std::make_unique<KernelPass>(kernel, scalars, geometry);
}

std::unique_ptr<BuiltPass> Passes::build(PassId id, const LinePass& pass) {
    const LineShape& shape = pass.shape;
    context_.upload(pass.diffusion.gains, gain_table(problem_, pass.diffusion, shape.length, held_mode_order(shape)));
    context_.upload(pass.twiddles, twiddle_table(shape));
    return bind(id, "line_pass",
                Geometry{pair_count(pass.diffusion.lines, pass.diffusion.axis), shape.group_pairs * pass.item_pairs(),
                         shape.group_pairs * shape.threads});
}

std::unique_ptr<BuiltPass> Passes::build(PassId id, const ReactionPass& /*pass*/) {
    const std::size_t points =
        plan_.cut.shards == 1 ? volume(problem_.grid.points) : 2 * pair_count(plan_.cut, no_axis);
    return bind(id, "reaction_pass", Geometry{points});
}

std::unique_ptr<BuiltPass> Passes::build(PassId id, const FlowPass& pass) {
    Geometry geometry{pair_count(plan_.cut, no_axis)};
    if (pass.route) {
        const Route& route = plan_.routes[*pass.route];
        geometry = {pair_count(plan_.cut, route.axis), route.shape->group_pairs * route.lanes,
                    route.shape->group_pairs * route.shape->threads};
    }
    geometry.layers = pass.strands.size();
    return bind(id, "flow_pass", geometry);
}

std::unique_ptr<BuiltPass> Passes::build(PassId id, const LibraryPass& pass) {
    const AxisDiffusion& diffusion = pass.diffusion;
    const std::size_t length = diffusion.lines.grid.points.at(diffusion.axis);
    std::vector<std::size_t> modes(length);
    std::iota(modes.begin(), modes.end(), 0);
    context_.upload(diffusion.gains, gain_table(problem_, diffusion, length, modes));

    const cl::Program& program = program_of(id);
    const BufferId lines = pass.chunks.lines;
    const auto filter = [points = pass.chunks.pairs * length,
                         scale = Kernel(context_, program, "scale_modes", {lines, diffusion.gains}),
                         library = std::make_shared<LibraryTransform>(
                             context_, length, pass.chunks.pairs * diffusion.species.size(), context_[lines],
                             context_[pass.chunks.workspace])](Site site) mutable {
        library->forward();
        scale.launch(site, {0, points});
        library->inverse();
    };
    const ChunkedPass::Kernels kernels{{context_, program, "pack_lines", {plan_.state, lines}},
                                       {context_, program, "add_lines", {plan_.state, lines}},
                                       2};
    return std::make_unique<ChunkedPass>(diffusion.lines, diffusion.axis, pass.chunks, kernels, filter);
}

std::unique_ptr<BuiltPass> Passes::build(PassId id, const LibrarySeriesPass& pass) {
    const Route& route = plan_.routes[pass.route];
    const bool is_forward = plan_.graph[pass.transform].op == Op::forward;
    const SeriesPlace place = find_series(plan_.graph, plan_.cut, route, pass.transform);
    const cl::Program& program = program_of(id);
    const auto kernel = [&](const char* name, cl_uint slot) {
        Kernel made(context_, program, name, {plan_.work, route.chunks.lines, route.series_tables});
        made.set(3, cl_int4{{place.mode_weights, place.point_factors, place.mirror_shift, is_forward ? 1 : 0}}, slot);
        return made;
    };
    const auto transform = [&library = route_transforms_.at(pass.route), is_forward](Site /*site*/) {
        is_forward ? library.forward() : library.inverse();
    };
    const ChunkedPass::Kernels kernels{kernel("pack_series", pass.from), kernel("unpack_series", pass.to), 5};
    return std::make_unique<ChunkedPass>(plan_.cut, route.axis, route.chunks, kernels, transform);
}

}  // namespace dapple

// The kinds of pass that a plan is made of. A pass is one kernel over the whole grid.
#pragma once

#include <map>
#include <optional>
#include <variant>
#include <vector>

#include "solver/plan/decomposition/decomposition.hpp"
#include "solver/plan/fft/line_shape.hpp"
#include "solver/plan/program.hpp"

namespace dapple {

/// How lines go through VkFFT, a chunk at a time.
struct LibraryChunks {
    std::size_t pairs = 0;  ///< Per chunk.
    BufferId lines = 0;
    BufferId workspace = 0;
};

/// One step of strang's linear part along an axis.
struct AxisDiffusion {
    Decomposition lines;  ///< The plan's decomposition, or its slab along the axis that halos cross.
    std::size_t axis = 0;
    std::vector<std::size_t> species;
    std::size_t propagator_width = 1;  ///< Reals per mode; see kernels/strang/propagator.cl.
    BufferId propagators = 0;
    std::size_t timed_row = 0;  ///< Where they depend on time, each step of a window has a row of so many reals.
};

/// How a line pass takes its species in turn.
enum class SpeciesLoop {
    unrolled,
    rotated,  ///< They pass through the registers of the first, so that one transform serves all.
    indexed   ///< They wait in private memory.
};

/// How a kernel uses registers and the cache, which changes no bit; see solver/plan/passes/tuning.hpp.
struct Tuning {
    bool spares_registers = false;       ///< A work-item takes half of those that it may, so that more run at once.
    bool holds_tables = false;           ///< The compiler may keep twiddles and weights in registers.
    bool prefetches_neighbours = false;  ///< A load brings the lines of the next work-groups into the cache.
};

/// Transforms, multiplies, transforms back and perhaps reacts, in one kernel.
struct LinePass {
    AxisDiffusion diffusion;
    LineShape shape;
    BufferId twiddles = 0;
    bool reacts = false;
    bool holds_all_species = true;  ///< Else only those that diffuse.
    SpeciesLoop species_loop = SpeciesLoop::unrolled;
    std::size_t unrolled_points = 1;  ///< Of the loop in which a work-item reacts.
    std::size_t lanes = 1;  ///< Above 1, a work-item takes so many tiles as vectors; see kernels/fft/lane_block.cl.
    Tuning tuning{};

    [[nodiscard]] bool is_padded() const { return shape.length > diffusion.lines.grid.points.at(diffusion.axis); }
    [[nodiscard]] std::size_t item_pairs() const { return lanes > 1 && diffusion.axis == 2 ? 2 * lanes : lanes; }
};

struct LibraryDiffusionPass {
    AxisDiffusion diffusion;
    LibraryChunks chunks;
};

struct ReactionPass {
    /// So many species at a time pass through local memory, so that neighbouring work-items move neighbouring values.
    /// 0 if each moves its own.
    std::size_t staged_species = 0;
    Tuning tuning{};
};

/// What a half step of the reaction computes at a point, per species.
struct Reaction {
    std::vector<NodeId> rates, with_noise, cut_off;
    std::vector<NodeId> jacobian;     ///< By rows, for the stiff method.
    std::vector<NodeId> gate_slopes;  ///< Its diagonal for the gates, and 0 for the others; empty without gates.
};

/// How operator graphs transform along an axis: fused in a shape, or else through the library.
struct AxisFft {
    std::size_t axis = 0;
    std::optional<LineShape> shape;
    BufferId twiddles = 0;
    LibraryChunks chunks;
    std::vector<NodeId> real_transform;  ///< One transform of each kind; their tables lie in this order.
    BufferId transform_tables = 0;
    std::size_t lanes =
        1;  ///< Above 1, a work-item takes so many pairs as vectors; see kernels/stages/lane_graph_pass.cl.

    /// Whether the lines are padded, since their length has a large prime factor.
    [[nodiscard]] bool is_padded(const Grid& grid) const { return shape && shape->length > grid.points.at(axis); }
    [[nodiscard]] bool holds_mirrors() const { return shape && shape->holds_mirrors; }
};

/// A value that a pass leaves behind at each point.
struct GraphResult {
    NodeId value = 0;
    std::size_t target = 0;
    bool is_species = true;  ///< Else the target is a stored field.
};

std::vector<NodeId> values_of(const std::vector<GraphResult>& results);

struct ScalarResult {
    NodeId value = 0;
    std::size_t target = 0;
};

/// What the passes of a Program have in common.
struct FormulaPass {
    ScalarTable constants{};
    bool is_stepping = false;
    std::vector<Field> fields{};   ///< The program's.
    bool takes_arguments = false;  ///< Whether its kernel gets the ProgramArguments.
};

/// Pointwise work, and then transforms, whose results the next phase has.
struct Phase {
    std::vector<NodeId> stored;   ///< For later passes.
    std::vector<NodeId> carried;  ///< For later phases.
    std::vector<NodeId> transforms;
};

using Subgraph = std::vector<Phase>;

/// Where a value waits between passes.
struct WorkField {
    std::uint32_t slot = 0;
    /// Only passes along one FFT plan touch it, so it lies line by line, and not in tiles.
    bool is_by_line = false;
};

struct GraphTuning : Tuning {
    bool inlines = false;          ///< Its transforms.
    bool unrolls = false;          ///< Its loops over points; then fields are loaded ahead of the transforms.
    bool weights_ahead = false;    ///< So are weights.
    bool outgrows_cache = false;   ///< Then work-groups that read the same values run close together.
    bool streams_waiting = false;  ///< The cache drops a field that has waited between passes, once it is read.
};

/// A part of an operator graph in one kernel: along the lines of an FFT plan, or point by point.
struct GraphPass : FormulaPass {
    std::optional<std::size_t> fft;
    std::vector<Subgraph> subgraphs;
    std::vector<GraphResult> results;  ///< Written after the last phase; a pass with results has one subgraph.
    std::map<NodeId, WorkField> loaded, stored;
    std::map<NodeId, std::uint32_t>
        reflected;  ///< For a mirror across the split, the slot of its operand's reflection.
    GraphTuning tuning{};

    [[nodiscard]] std::size_t transform_count() const;
};

/// One transform of an operator graph through the library, from one slot of the work buffer to another.
struct LibraryTransformPass {
    std::size_t fft = 0;
    NodeId transform = 0;
    std::uint32_t from = 0, to = 0;
    Tuning tuning{};
};

/// Formulas of neighbouring cells; see kernels/stencil/stencil_pass.cl.
struct StencilPass : FormulaPass {
    std::vector<GraphResult> results;
    std::vector<NodeId> regular{};  ///< None, or simpler formulas for the results, which hold far from every wall.
    Index3 reach{};
    std::size_t run = 1, rows = 1;  ///< The cells along x, or along y, that a work-item takes.
    bool uses_list = false;         ///< Some work-groups take the cells in the plan's CellList, and not a tile.

    /// Then the tiles take the cut cells too.
    [[nodiscard]] bool has_one_formula() const { return regular == values_of(results); }
};

/// Reduces pointwise formulas to partial results, and stores others on its way. Or it finishes: it merges those parts,
/// and computes scalars from them. See kernels/stages/reduction_pass.cl.
struct ReductionPass : FormulaPass {
    std::vector<NodeId> reductions;
    std::vector<GraphResult> results;
    std::vector<ScalarResult> scalars;
    bool finishes = false;
    std::size_t shares = 1, group_size = 1;  ///< So many work-groups take each unit along the split.
};

using Pass = std::variant<LinePass, LibraryDiffusionPass, ReactionPass, GraphPass, LibraryTransformPass, StencilPass,
                          ReductionPass>;

/// Null for a pass of another kind.
const FormulaPass* formulas_in(const Pass& pass);
const AxisDiffusion* diffusion_in(const Pass& pass);

}  // namespace dapple

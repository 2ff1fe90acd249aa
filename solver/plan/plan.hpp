#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "solver/formula/algebra.hpp"
#include "solver/model/symbol.hpp"
#include "solver/plan/cut.hpp"
#include "solver/plan/line_shape.hpp"

namespace dapple {

using BufferId = std::size_t;
using PassId = std::size_t;

struct Buffer {
    std::string purpose;
    std::size_t bytes = 0;
    bool is_per_shard = false;  ///< Else the shards on one device share it.
    bool is_pooled = false;     ///< It lies in one allocation with the other tables of fused passes.

    /// With the gap that lets the next one in the pool be a sub-buffer on any device.
    [[nodiscard]] std::size_t room() const { return is_pooled ? divide_up(bytes, 4096) * 4096 : bytes; }
};

/// Formulas that the host evaluates, in double, and hands to kernels as a table.
struct ScalarTable {
    std::vector<NodeId> formulas;
    BufferId buffer = 0;
};

/// A table of constants opens with origin and spacing for each of three axes, and the length of a substep.
inline constexpr std::size_t leading_constants = 7;

/// How lines go through VkFFT, a chunk at a time.
struct LibraryChunks {
    std::size_t pairs = 0;  ///< Per chunk.
    BufferId lines = 0;
    BufferId workspace = 0;
};

/// One step of strang's linear part along an axis.
struct AxisDiffusion {
    Cut lines;  ///< The plan's cut, or its slab along the axis that halos cross.
    std::size_t axis = 0;
    std::vector<std::size_t> species;
    std::size_t gain_width = 1;  ///< Reals per mode; see kernels/gains.cl.
    BufferId gains = 0;
};

/// How a line pass takes its species in turn.
enum class SpeciesLoop {
    unrolled,
    rotated,  ///< They pass through the registers of the first, so that one transform serves all.
    indexed   ///< They wait in private memory.
};

/// Transforms, multiplies, transforms back and perhaps reacts, in one kernel.
struct LinePass {
    AxisDiffusion diffusion;
    LineShape shape;
    BufferId twiddles = 0;
    bool reacts = false;
    SpeciesLoop species_loop = SpeciesLoop::unrolled;
    bool unrolls_points = true;
    std::size_t lanes = 1;  ///< Above 1, a work-item takes so many tiles as vectors; see kernels/lane_block.cl.

    [[nodiscard]] bool is_padded() const { return shape.length > diffusion.lines.grid.points.at(diffusion.axis); }
    [[nodiscard]] std::size_t item_pairs() const { return lanes > 1 && diffusion.axis == 2 ? 2 * lanes : lanes; }
};

struct LibraryPass {
    AxisDiffusion diffusion;
    LibraryChunks chunks;
};

struct ReactionPass {};

/// What strang computes at a point, per species. The Jacobian is by rows, and only for the stiff method.
struct Reaction {
    std::vector<NodeId> rates, jacobian, with_noise, cut_off;
};

/// How flows transform along an axis: fused in a shape, or else through the library.
struct Route {
    std::size_t axis = 0;
    std::optional<LineShape> shape;
    BufferId twiddles = 0;
    LibraryChunks chunks;
    std::vector<NodeId> series;  ///< One transform of each kind; their tables lie in this order.
    BufferId series_tables = 0;
    std::size_t lanes = 1;  ///< Above 1, a work-item takes so many pairs as vectors; see kernels/lane_flow.cl.
};

/// A value that a flow leaves behind.
struct FlowResult {
    NodeId value = 0;
    std::size_t target = 0;
    bool is_species = true;  ///< Else the target is a stored field.
};

/// Pointwise work, and then transforms, whose results the next round has.
struct FlowRound {
    std::vector<NodeId> stored;   ///< For later passes.
    std::vector<NodeId> carried;  ///< For later rounds.
    std::vector<NodeId> transforms;
};

using FlowStrand = std::vector<FlowRound>;

/// Where a value waits between passes.
struct WorkField {
    std::uint32_t slot = 0;
    /// Only passes along one route touch it, so it lies line by line, and not in tiles.
    bool is_by_line = false;
};

/// A part of a flow in one kernel: along the lines of a route, or point by point.
struct FlowPass {
    std::optional<std::size_t> route;
    std::vector<FlowStrand> strands;
    std::vector<FlowResult> results;  ///< Written after the last round; a pass with results has one strand.
    std::map<NodeId, WorkField> loaded, stored;
    std::map<NodeId, std::uint32_t> reflected;  ///< For a mirror across the cut, the slot of its operand's reflection.
    ScalarTable constants;
    bool is_stepping = false;

    [[nodiscard]] std::size_t transform_count() const;
};

/// One transform of a flow through the library, from one slot of the work buffer to another.
struct LibrarySeriesPass {
    std::size_t route = 0;
    NodeId transform = 0;
    std::uint32_t from = 0, to = 0;
};

/// Any formulas of the state, operators included, as a sequence of passes.
struct Flow {
    std::vector<PassId> passes;
    ScalarTable constants;
};

/// Functions of the mode, tabulated together. Each has a table for each of its parts, from table `first` on.
struct ModeTables {
    Bases bases{};
    std::vector<AxisSet> parts;
    std::size_t functions = 1;
    std::size_t first = 0;
    std::function<void(Symbols&, const Mode&, std::span<std::complex<double>>)> evaluate;
};

using Pass = std::variant<LinePass, LibraryPass, ReactionPass, FlowPass, LibrarySeriesPass>;

/// What lies on one side at a time: the whole state, or one field of another buffer.
struct FieldId {
    BufferId buffer = 0;
    std::size_t slot = 0;

    auto operator<=>(const FieldId&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

/// What a pass needs of the shards.
struct Footprint {
    std::optional<Side> side;         ///< None where it takes the state as it lies.
    std::optional<std::size_t> axis;  ///< Of its lines, if one can be launched before the others are there.
    std::set<FieldId> read, overwritten;
    bool reads_tables = false;
};

/// Device buffers for the parcels on their way out of a shard and into it.
struct Mailboxes {
    static constexpr std::size_t depth = 4;
    std::size_t values = 0;  ///< In each.
    std::array<BufferId, depth> out{}, in{};
    std::optional<BufferId> digest_basis;
};

/// The steps that a launch serves. A boundary between two steps may lie inside one launch.
enum class Role {
    closes,  ///< The step before the boundary.
    joins,   ///< Both, or whichever of the two is being taken.
    leads,   ///< As joins, but it closes a step with the reaction alone.
    opens,   ///< The step after the boundary.
    repeats  ///< The whole step after the boundary; many to a launch, if it is the only pass.
};

struct Launch {
    PassId pass = 0;
    Role role = Role::opens;
    bool feeds_halos = false;  ///< When it opens a step, halos are filled from its result.
};

inline constexpr std::size_t reduction_group = 128;

/// How fields leave and enter the device, and how they are reduced.
struct Observation {
    Flow derived;  ///< Stores the fields with derivatives, which these formulas then read like inputs.
    std::map<NodeId, NodeId> in_plan;  ///< The problem's species and output fields, as kernels observe them.
    std::vector<NodeId> diagnostics;
    std::vector<NodeId> spectra;     ///< Coefficients in even_bases().
    std::vector<NodeId> fields;      ///< What kernels can observe; the species come first.
    std::vector<NodeId> reductions;  ///< Inner ones first.
    ScalarTable constants;
    BufferId staging = 0;
    std::size_t slab_points = 0;  ///< The largest box that staging holds.
    BufferId partials = 0;
    std::size_t reduction_shares = 0;  ///< Work-groups for each unit along the cut.
};

/// Everything that a run allocates and launches, as plain data.
struct Plan {
    Graph graph;  ///< The problem's, with what planning adds.
    Cut cut;
    std::vector<Buffer> buffers;
    std::size_t library_table_bytes = 0;  ///< A bound on the tables that VkFFT allocates for itself.
    BufferId state = 0, stored = 0, work = 0, faults = 0, mode_table_buffer = 0;
    std::vector<ModeTables> mode_tables;
    std::vector<Route> routes;
    std::vector<Pass> passes;
    std::vector<Footprint> footprints;  ///< By pass.
    Mailboxes mailboxes;

    Flow initial;
    std::vector<Flow> events;
    Observation observation;

    Reaction reaction;
    ScalarTable constants, timed;  ///< Of the passes that step.
    std::size_t window_steps = 0;  ///< The most steps queued at once; `timed` has rows for them.
    /// cycle[n % cycle.size()] runs from the inside of step n - 1 to the inside of step n.
    std::vector<std::vector<Launch>> cycle;

    BufferId add_buffer(std::string purpose, std::size_t bytes = 0);
    BufferId add_shard_buffer(std::string purpose, std::size_t bytes = 0);
    void grow_buffer(BufferId id, std::size_t bytes);
    PassId add_pass(Pass pass);
    /// On a device that holds so many shards.
    [[nodiscard]] std::size_t device_bytes(std::size_t shards) const;
    [[nodiscard]] std::size_t device_bytes() const { return device_bytes(cut.shards); }
    [[nodiscard]] std::size_t largest_buffer() const;
    /// How many of the shards a device can hold.
    [[nodiscard]] std::size_t room_on(const DeviceLimits& limits) const;
    [[nodiscard]] bool fits(const DeviceLimits& limits) const { return room_on(limits) >= cut.shards; }
    [[nodiscard]] bool uses_library() const;
    [[nodiscard]] bool pads_lines() const;
};

struct PlanOptions {
    bool fuse = true;                                ///< Else every transform goes through the library.
    std::size_t slab_bytes = std::size_t{64} << 20;  ///< The most moved at once, to the host or through the library.
    std::size_t shards = 1;                          ///< At most most_shards().
};

/// A plan in the making, and what it is made from.
struct Planning {
    const Problem& problem;
    const DeviceLimits& limits;
    const PlanOptions& options;
    Plan plan;

    [[nodiscard]] std::size_t real_size() const { return real_bytes(problem.precision); }
    [[nodiscard]] Formula formula(NodeId id) { return {&plan.graph, id}; }
};

}  // namespace dapple

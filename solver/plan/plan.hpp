#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "solver/plan/fft/device_limits.hpp"
#include "solver/plan/mode_functions.hpp"
#include "solver/plan/pass.hpp"
#include "solver/plan/solves.hpp"

namespace dapple {

struct DeviceProfile;

struct Buffer {
    std::string purpose;
    std::size_t bytes = 0;
    bool is_per_subdomain = false;  ///< Else the subdomains on one device share it.
    bool is_pooled = false;         ///< It lies in one allocation with the other tables of fused passes.
    bool is_per_step_size = false;  ///< Each set of coefficients has its own.

    /// With the gap that lets the next one in the pool be a sub-buffer on any device.
    [[nodiscard]] std::size_t room() const { return is_pooled ? divide_up(bytes, 4096) * 4096 : bytes; }
};

/// What lies in one layout at a time: the whole state, or one field of another buffer.
struct FieldId {
    BufferId buffer = 0;
    std::size_t slot = 0;

    auto operator<=>(const FieldId&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

struct FieldUses {
    std::set<FieldId> read, overwritten;
};

/// What a pass needs of the subdomains.
struct Footprint : FieldUses {
    std::optional<SlabLayout> layout;  ///< None where it takes the state as it lies.
    std::optional<std::size_t> axis;   ///< Of its lines, if one can be launched before the others are there.
    bool reads_tables = false, uses_scalars = false, sets_species = false;
    std::set<FieldId> read_in_halos{};
    std::vector<FieldUses> subgraphs{};  ///< If they can be launched one by one.
};

/// Device buffers for the messages on their way out of a subdomain and into it.
struct MessageBuffers {
    static constexpr std::size_t depth = 4;
    std::size_t values = 0;            ///< In each.
    std::size_t least_band_bytes = 0;  ///< Of a field, that a transpose without messages waits for at once.
    std::array<BufferId, depth> out{}, in{};
    std::optional<BufferId> halo_basis;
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
    bool is_staged = false;    ///< It stands for all the plan's stages, of which it names the first pass.
};

/// Explicit stages, whose count depends on the step; see each_stage() in window.hpp.
struct Stages {
    ProgramId first = 0, inner = 0, last = 0;
    std::array<Field, 3> changes{};  ///< That of the first stage, and two that the others take in turn.
};

/// The cells of a shape that are cut, or near a wall of the box; see kernels/stencil/cell_list.cl.
struct CellList {
    static constexpr Index3 brick{32, 16, 4};  ///< Of cells that are listed together.

    BufferId buffer = 0;
    Index3 margin{};  ///< In cells from those walls.
};

inline constexpr std::size_t reduction_group = 128;
/// So many reductions of the outputs share a launch.
inline constexpr std::size_t most_reductions = 16;

/// How fields leave and enter the device, and how they are reduced.
struct Observation {
    ProgramId derived = 0;  ///< Stores the fields with derivatives, which these formulas then read like inputs.
    std::map<NodeId, NodeId> in_plan;  ///< The problem's species and other fields, as kernels observe them.
    std::vector<NodeId> diagnostics;   ///< And last any condition to stop.

    NodeId one = 0, kind = 0;                    ///< In a shape, two fields: 1, and the CellKind.
    std::vector<NodeId> spectra;                 ///< Coefficients in even_bases(),
    bool are_spectra_values = false;             ///< or values,
    std::vector<LibraryChunks> spectrum_chunks;  ///< which go through the library along each axis.
    BufferId shell_sums = 0;
    std::vector<NodeId> fields;      ///< What kernels can observe; the species come first.
    std::vector<NodeId> reductions;  ///< Inner ones first.
    ScalarTable constants;
    BufferId staging = 0;
    std::size_t staging_points = 0;  ///< The largest box that staging holds.
    BufferId requests = 0, partials = 0;
    std::size_t reduction_shares = 0;  ///< Work-groups for each unit along the split.
};

/// Copies of the state, with which a step can be compared or taken back; and what a comparison computes.
struct StateCopies {
    std::size_t count = 0;
    std::vector<BufferId> buffers;  ///< None if they lie on the host.
    /// The results of so many steps in a row are held at once, to read the state between the ends of a window. Without
    /// an embedded estimate those are half steps, and a last copy holds the result of the whole ones.
    std::size_t nodes = 0;
    BufferId findings = 0, scales = 0;
    std::size_t groups = 1, group_size = 1;
    /// The first of the stored fields in which an embedded estimate leaves each species' greatest error.
    std::optional<std::size_t> estimates;

    /// By species: the reaction; its Jacobian times a vector; the leaves that stand for that vector; and the part of
    /// the Jacobian's diagonal that is integrated exactly.
    std::vector<NodeId> rates, tangents, vector, exact_slopes;
    ScalarTable constants;
};

/// A cubic goes through as many.
inline constexpr std::size_t interpolated_nodes = 4;

/// Everything that a run allocates and launches, as plain data. It holds for any step and any values of the parameters;
/// what depends on those are the Coefficients.
struct Plan {
    Graph graph;  ///< The problem's, with what planning adds.
    Decomposition decomposition;
    std::vector<Buffer> buffers;
    std::size_t library_table_bytes = 0;  ///< A bound on the tables that VkFFT allocates for itself.
    BufferId state = 0, stored = 0, work = 0, faults = 0, mode_table_buffer = 0;
    BufferId scalars = 0, partials = 0;  ///< The values of Op::scalar, and the parts of reductions.
    std::vector<ModeTables> mode_tables;
    std::vector<UniformWeights> uniform_weights;
    std::vector<ParameterDirection> variations;
    std::map<std::size_t, NodeId> stabilisers;  ///< By species, a variable for the strength; see stabiliser.hpp.
    BufferId weight_recipe = 0;                 ///< What the device computes mode tables from.
    std::size_t coefficient_sets = 1;           ///< The step sizes whose coefficients a device holds at once.
    StateCopies copies;
    // Variables of the graph.
    NodeId dt = 0;
    NodeId noise_switch = 0;  ///< 1, or 0 in the steps of a check.
    NodeId stage_step = 0;    ///< The length of a StagePlan's substep.
    NodeId substep = 0;       ///< The length of a substep of the reaction.
    /// The inputs and the geometry of a shape are given. The fields that have been declared follow them.
    std::size_t stored_fields = 0, given_fields = 0;
    std::size_t scalar_count = 0;
    std::size_t geometry_reach = 0;  ///< A cell is regular if those so near to it are whole.
    std::optional<CellList> cell_list;
    std::optional<Stages> stages;
    std::optional<ImplicitPlan> implicit;  ///< Its steps have no cycle.
    std::optional<MultigridPlan> multigrid;
    std::vector<AxisFft> ffts;
    std::vector<Pass> passes;
    std::vector<Footprint> footprints;  ///< By pass.
    MessageBuffers message_buffers;

    std::vector<Program> programs;
    ProgramId initial = 0;
    /// Sets the fields that hold formulas of position; see passes/stored_coefficients.hpp. It must follow any change of
    /// a parameter or of a given field.
    std::optional<ProgramId> coefficients;
    /// For the problem's bounded coefficients that are fields, the scalars in which `gauging` leaves their maxima.
    std::map<NodeId, std::size_t> gauges;
    ProgramId gauging = 0;
    /// The problem's events; then, if it has histories, their start and their update after a change of the state.
    std::vector<ProgramId> events;
    Observation observation;

    Reaction reaction;
    ScalarTable constants, timed;         ///< Of the passes that step.
    std::size_t timed_rows_per_half = 2;  ///< Of a step: the start and the middle of each substep.
    std::size_t window_steps = 0;         ///< The most steps queued at once; `timed` has rows for them.
    /// cycle[n % cycle.size()] runs from the inside of step n - 1 to the inside of step n.
    std::vector<std::vector<Launch>> cycle;

    BufferId add_buffer(std::string purpose, std::size_t bytes = 0);
    BufferId add_coefficient_buffer(std::size_t bytes = 0);
    BufferId add_subdomain_buffer(std::string purpose, std::size_t bytes = 0);
    void grow_buffer(BufferId id, std::size_t bytes);
    PassId add_pass(Pass pass);
    /// Those that a launch uses in place of the ones that the formulas name.
    [[nodiscard]] std::set<FieldId> used_fields(const FormulaPass& pass, const std::set<FieldId>& named,
                                                const ProgramArguments& arguments) const;
    /// On a device that holds so many subdomains.
    [[nodiscard]] std::size_t device_bytes(std::size_t subdomains) const;
    [[nodiscard]] std::size_t device_bytes() const { return device_bytes(decomposition.subdomains); }
    [[nodiscard]] std::size_t largest_buffer() const;
    /// How many of the subdomains a device can hold.
    [[nodiscard]] std::size_t room_on(const DeviceLimits& limits) const;
    [[nodiscard]] bool fits(const DeviceLimits& limits) const { return room_on(limits) >= decomposition.subdomains; }
    [[nodiscard]] bool uses_library() const;
    [[nodiscard]] bool pads_lines() const;
};

struct Planning;

struct PlanOptions {
    bool fuse = true;                                   ///< Else every transform goes through the library.
    std::size_t staging_bytes = std::size_t{64} << 20;  ///< The most moved at once, to the host or through the library.
    std::size_t subdomains = 1;                         ///< At most Discretisation::most_subdomains().
    /// Else copies of the state lie on the host, and coefficients are computed again whenever the step changes. That
    /// changes no bit.
    bool has_spare_memory = false;

    /// In place of the DeviceProfile's, so that a small problem can take the kernels of a large one.
    std::optional<std::size_t> least_device_weights{}, least_stencil_rows_points{};

    /// An algorithm declares its fields and writes its programs here. It may be called more than once for one plan.
    std::function<void(Planning&)> plan_programs{};
};

struct StoredCoefficient {
    NodeId formula = 0, leaf = 0;
};

/// A plan in the making, and what it is made from.
struct Planning {
    const Problem& problem;
    const DeviceLimits& limits;
    const PlanOptions& options;
    Plan plan;
    std::vector<NodeId> closing_formulas{};  ///< What passes compute after each step, besides the scheme's own.
    std::vector<Field> temporaries{};        ///< Of ProgramBuilder.
    std::vector<StoredCoefficient> coefficients{};

    [[nodiscard]] std::size_t real_size() const { return real_bytes(problem.precision); }
    [[nodiscard]] DeviceProfile profile() const;
    [[nodiscard]] Formula formula(NodeId id) { return {&plan.graph, id}; }

    /// Both are 0 until a program sets them.
    Field declare_field(std::size_t count = 1);
    Formula declare_scalar();

    // Leaves for the formulas of programs.
    Formulas values(Field field);
    /// Those of the histories too.
    Formulas species();
    Formula argument(std::uint32_t number) { return formula(plan.graph.leaf(Op::argument, number)); }
};

}  // namespace dapple

#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include <cmath>
#include <memory>
#include <set>
#include <span>
#include "solver/formula/graph.hpp"
#include "solver/model/basis.hpp"
#include "solver/model/clock.hpp"
#include "solver/model/input.hpp"
#include "solver/model/numerics.hpp"
#include "solver/model/precision.hpp"
#include "solver/model/reactions.hpp"

namespace dapple {

struct NamedFormula {
    std::string name;
    NodeId formula = 0;
};

/// A family, or a value that is no real scalar, which frames and checkpoints hold as its real parts.
struct Composite {
    std::string name;
    std::vector<std::string> indices{};  ///< The names of a family's subscripts; empty ones for a list.
    std::vector<std::size_t> extents{};  ///< Of those.
    std::size_t rank = 0;                ///< Of each member: 1 for a vector, and 2 for a tensor.
    bool is_complex = false;
    /// Member after member, the last subscript fastest. Each has its components by rows, the imaginary ones last.
    std::vector<std::string> parts{};
};

/// A product of operators, each of which only multiplies the modes of a field.
struct Multiplier {
    std::array<std::size_t, 3> orders{};  ///< Of the derivative along each axis; even between walls.
    std::size_t laplacians = 0;
    std::vector<NodeId> filters;  ///< Nodes of fraclap(), convolve() and the mean, whatever their argument.

    [[nodiscard]] std::size_t order() const { return orders[0] + orders[1] + orders[2] + 2 * laplacians; }
    auto operator<=>(const Multiplier&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

struct LinearTerm {
    NodeId coefficient = 0;  ///< A constant; under strang also a formula of time alone.
    std::size_t species = 0;
    Multiplier multiplier;
};

/// What happens to one species at one wall: an end of an axis, or the edge of the shape.
struct BoundaryCondition {
    enum class Kind { periodic, no_flux, fixed, influx, outflow };
    Kind kind = Kind::periodic;
    NodeId value =
        0;  ///< The value that is held, or what enters per area and time. A constant, under the spectral method.

    [[nodiscard]] bool is_fixed() const { return kind == Kind::fixed; }
    [[nodiscard]] bool has_value() const { return is_fixed() || kind == Kind::influx; }
};

/// At the low and the high end.
using AxisBoundary = std::array<BoundaryCondition, 2>;

/// Where a species lives: in a region, or on its edge. Region 0 is the whole domain, and the compartments follow.
struct Location {
    std::size_t region = 0;
    bool is_surface = false;

    auto operator<=>(const Location&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

/// What happens to a species at the edge of a region, in a model with compartments or surface species.
struct MembraneCondition {
    std::size_t wall = 0;  ///< That region.
    BoundaryCondition condition;
    std::set<Location> needs;  ///< It acts on the part of the wall where all these meet.
};

/// Explicit terms that diffuse a species: their highest derivative is that of `laplacians` Laplacians.
struct ExplicitDiffusion {
    std::size_t laplacians = 1;
    NodeId diffusivity = 0;  ///< The greatest in any direction, as a pointwise formula.
};

/// d(name)/dt = linear + remainder + noise.
struct Species {
    std::string name;
    NodeId value = 0;  ///< The leaf that stands for it in formulas.
    NodeId initial = 0;
    NodeId written_rate = 0;        ///< As parsed.
    NodeId rate = 0;                ///< Whole, and with no guard on signs.
    bool is_algebraic = false;      ///< It is solved for, so that its `rate` is 0; see solved_species.hpp.
    bool is_nonnegative = false;    ///< Its equations keep it so; looked for only where that matters. See signs.hpp.
    bool can_regrow = false;        ///< From a trace; see regrowth.hpp.
    std::vector<LinearTerm> terms;  ///< What the scheme integrates exactly,
    NodeId linear = 0;              ///< and the same as a formula.
    NodeId remainder = 0;           ///< The reaction of strang, or the explicit terms of an exponential scheme.
    NodeId noise = 0, conserved_noise = 0, cutoff = 0;  ///< The number 0 where there is none.
    bool fluctuates = false;                            ///< One of the problem's fluctuations moves it.
    bool is_gate = false;  ///< Its rate is linear in itself, and it is stepped exponentially; see gates.hpp.
    std::optional<ExplicitDiffusion> stabilised;  ///< See stabiliser.hpp.
    std::vector<LinearTerm> noise_damping;        ///< Under strang, the terms by which additive noise is weighted.
    std::array<AxisBoundary, 3> boundary;
    BoundaryCondition edge{BoundaryCondition::Kind::no_flux};  ///< Of the shape.
    Location location;
    std::vector<MembraneCondition> membranes;  ///< Where there are locations, these take the place of `edge`.
    /// The axes along which the remainder diffuses, and cannot damp Nyquist or dealiased modes; those are removed.
    std::array<bool, 3> drops_nyquist{};
    std::vector<std::string> readings;  ///< How each derivative meets the walls, in words.

    /// Those that meet its boundary conditions.
    [[nodiscard]] Bases bases() const;
    /// The edge, the six of the box, and those at membranes.
    [[nodiscard]] std::vector<BoundaryCondition> walls() const;
};

/// Sets species `count` times, from `first` on. Times count in the clock's dt, from its start.
struct Event {
    double first = 0, every = 1, count = 1;
    std::vector<std::pair<std::size_t, NodeId>> new_values;

    [[nodiscard]] Moment next_after(const Moment& moment, const Clock& clock) const;
    [[nodiscard]] bool is_due(const Moment& moment, const Clock& clock) const {
        return next_after({moment.step, std::nextafter(moment.offset, -1.0)}, clock) == moment;
    }
};

/// A call of first_time() or its like. What it remembers lies in species of its own; see histories.hpp.
struct History {
    Op op = Op::first_time;
    NodeId written = 0;   ///< The call as it was parsed.
    NodeId argument = 0;  ///< With its derivatives resolved.
    double origin = 0;    ///< Stored times count from here.
    std::size_t record = 0;
    std::optional<std::size_t> level{}, carry{}, middle{};
};

/// The name and the file of one of the graph's series.
struct SeriesInput {
    std::string name, checksum{};
};

enum class StepControl {
    none,      ///< Every step is dt.
    watched,   ///< The step is dt while checks find that safe, and is controlled where they do not.
    adaptive,  ///< Every step is controlled.
};

enum class Symmetry { none, cylindrical, spherical };

/// A term of a local method that limits an explicit step: a coefficient times a derivative of some order.
struct StiffTerm {
    std::size_t row = 0, column = 0;  ///< The species in whose rate it stands, and the one that it acts on.
    std::size_t order = 0;
    NodeId coefficient = 0;
    bool is_at_wall = false;  ///< An exchange through a wall, which has the units of a drift.
    bool is_isotropic = false;
};

/// The mean of a formula of position along an axis, between the centres of neighbouring cells. See local/layers.hpp.
struct SegmentMean {
    NodeId formula = 0;
    std::size_t axis = 0;
    bool is_harmonic = true;
    bool stops_at_edge = false;  ///< It covers only the part inside the shape.

    bool operator==(const SegmentMean&) const = default;
};

struct Model;
class SurfaceNets;

/// The regions of a model with compartments or surface species; see solver/model/membranes.
struct Locations {
    std::vector<NamedFormula> regions;  ///< Each is true inside. None in any other model.
    /// The pairs of a surface and a region whose species some formula reads there.
    std::set<std::pair<std::size_t, std::size_t>> readings;
    std::shared_ptr<SurfaceNets> nets;
    /// Of a model on one surface alone, the grid that cuts it. The problem's grid is then the list of its vertices.
    std::optional<Grid> box;
    /// The stored fields between the inputs and the geometry: the links of such a list, or in the view of one region,
    /// the fields of the regions before it.
    std::size_t fields_before = 0;
};

/// What to solve and what to observe, as a ProblemBuilder makes it.
/// Its formulas are as the method's DerivativeReader has left them.
struct Problem {
    Graph graph;
    std::vector<NamedFormula> parameters;  ///< By Node::index, like the next two.
    std::vector<Species> species;          ///< The model's own come first, and then those of the histories.
    std::vector<Input> inputs;
    std::vector<SeriesInput> series;
    std::vector<History> histories;
    std::vector<Event> events;
    std::vector<ChemicalReaction> reactions;  ///< For reports: the rates hold them already.
    std::vector<Fluctuation> fluctuations;
    std::vector<Composite> composites;      ///< Among the species and the output fields.
    std::vector<NamedFormula> definitions;  ///< For messages.
    Grid grid;
    std::optional<NodeId> shape;  ///< True inside.
    Locations locations;
    std::vector<SegmentMean> segment_means;
    Symmetry symmetry = Symmetry::none;
    Numerics numerics;
    std::vector<StiffTerm> stiff_terms;
    double dealias = 1;  ///< The share of Nyquist above which explicit terms are dropped.
    Clock clock;
    StepControl step_control = StepControl::none;
    bool seeks_steady_state = false;
    bool skips_transient = false;  ///< Then its steps are not accurate on the way there; see only_relaxes().
    double tolerance = 1e-4;       ///< Of a controlled step, as a share of each species' size.
    double longest_step = 1e60;    ///< Of the automatic ones.
    Precision precision = Precision::float64;
    std::uint64_t seed = 0;
    std::vector<NamedFormula> output_fields;
    std::vector<NamedFormula> diagnostics;
    std::vector<NamedFormula> spectra;
    std::vector<NodeId> tips;  ///< None, or the two fields that are zero there.
    std::optional<NodeId> stop_condition;
    std::shared_ptr<const Model> model;  ///< What it was built from.

    [[nodiscard]] bool has_locations() const { return !locations.regions.empty(); }
    /// The grid that the model gives.
    [[nodiscard]] const Grid& box() const { return locations.box ? *locations.box : grid; }
    /// The model's own.
    [[nodiscard]] std::span<const Species> own_species() const {
        return std::span(species).first(histories.empty() ? species.size() : histories[0].record);
    }
    /// For work that needs only the solution. They would cost kernels and memory.
    void drop_outputs();
    /// Throws InputError if a series does not reach from the start to this time.
    void check_series_reach(double time) const;
    /// The formula inside the shape, and NaN outside.
    NodeId blank_outside(NodeId formula) {
        return shape ? graph.apply(Op::choose, {graph.leaf(Op::inside), formula, graph.number(NAN)}) : formula;
    }
    /// Those whose bounds decide a step's coefficients: of the stiff terms, or of the stabilised species.
    [[nodiscard]] std::vector<NodeId> bounded_coefficients() const;
    [[nodiscard]] std::vector<std::string> species_names() const;
    [[nodiscard]] std::vector<std::string> own_names() const;
    /// One formula of each species, such as &Species::remainder.
    [[nodiscard]] std::vector<NodeId> formulas(NodeId Species::*which) const;
    /// With definitions by their names; but the whole may be spelt out.
    [[nodiscard]] std::string print(NodeId formula, bool opens_definition = false) const;
    [[nodiscard]] Moment next_event_after(const Moment& moment) const;
    [[nodiscard]] Step next_event_after(Step step) const;
    [[nodiscard]] bool has_noise() const;
    [[nodiscard]] bool has_algebraic_species() const;
    /// As it is written, whatever the parameters' values.
    [[nodiscard]] bool is_noisy(const Species& own) const { return own.fluctuates || has_amplitude(own); }
    [[nodiscard]] bool has_amplitude(const Species& own) const {
        return !graph[own.noise].is_number(0) || !graph[own.conserved_noise].is_number(0);
    }
    [[nodiscard]] bool has_additive_noise(const Species& own) const {
        return has_amplitude(own) && ((graph[own.noise].uses | graph[own.conserved_noise].uses) & uses_species) == 0;
    }
    [[nodiscard]] bool has_timed_terms() const;
    /// Of a formula of time alone.
    [[nodiscard]] double value_at_start(NodeId formula) const;
    /// At which a term damps or turns the finest wave along an axis, at the start.
    [[nodiscard]] double fastest_rate(const LinearTerm& term) const;
    /// Of all terms with a derivative.
    [[nodiscard]] double fastest_linear_rate() const;
};

/// Between species, as [from][to].
using Relation = std::vector<std::vector<bool>>;
Relation transitive_closure(Relation reaches);

std::vector<std::string> names_of(const std::vector<NamedFormula>& formulas);
std::vector<NodeId> roots_of(const std::vector<NamedFormula>& formulas);

}  // namespace dapple

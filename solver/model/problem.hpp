#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "solver/formula/graph.hpp"
#include "solver/model/basis.hpp"
#include "solver/model/input.hpp"
#include "solver/model/precision.hpp"

namespace dapple {

using Step = std::int64_t;

inline constexpr Step never = std::numeric_limits<Step>::max();

struct NamedFormula {
    std::string name;
    NodeId formula = 0;
};

/// A product of operators, each of which only multiplies the modes of a field.
struct Multiplier {
    std::array<std::size_t, 3> orders{};  ///< Of the derivative along each axis; even between walls.
    std::size_t laplacians = 0;
    std::vector<NodeId> filters;  ///< Nodes of fraclap(), convolve() and the mean, whatever their argument.

    auto operator<=>(const Multiplier&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

struct LinearTerm {
    NodeId coefficient = 0;  ///< A constant.
    std::size_t species = 0;
    Multiplier multiplier;
};

/// The constants at which a species is held on the low and the high wall of an axis; none where nothing crosses.
using WallValues = std::array<std::optional<NodeId>, 2>;

/// d(name)/dt = linear + remainder + noise.
struct Species {
    std::string name;
    NodeId value = 0;  ///< The leaf that stands for it in formulas.
    NodeId initial = 0;
    NodeId rate = 0;                ///< Whole, and with no guard on signs.
    bool is_nonnegative = false;    ///< Its equations keep it so; looked for only where that matters. See signs.hpp.
    std::vector<LinearTerm> terms;  ///< What the scheme integrates exactly,
    NodeId linear = 0;              ///< and the same as a formula.
    NodeId remainder = 0;           ///< The reaction of strang, or the explicit terms of an exponential scheme.
    NodeId noise = 0, conserved_noise = 0, cutoff = 0;  ///< The number 0 where there is none.
    std::array<WallValues, 3> fixed;
    /// The axes along which the remainder diffuses, and cannot damp Nyquist or dealiased modes; those are removed.
    std::array<bool, 3> drops_nyquist{};
    std::vector<std::string> readings;  ///< How each derivative meets the walls, in words.

    [[nodiscard]] Bases bases(const Grid& grid) const;
};

/// Sets species at steps first, first + every, ..., last.
struct Event {
    Step first = 0, every = 1, last = 0;
    std::vector<std::pair<std::size_t, NodeId>> assignments;

    [[nodiscard]] Step next_after(Step step) const;
    [[nodiscard]] bool is_due(Step step) const { return next_after(step - 1) == step; }
};

enum class Scheme { strang, etdrk2, etdrk4 };
enum class ReactionMethod { midpoint, rk4, stiff };

inline const std::vector<std::string> scheme_names{"strang", "etdrk2", "etdrk4"};
inline const std::vector<std::string> reaction_names{"midpoint", "rk4", "stiff"};

struct Clock {
    double start = 0;
    double dt = 1;

    /// Computed afresh from the step, so that it cannot drift.
    [[nodiscard]] double time(Step step, double fraction = 0) const {
        return start + (static_cast<double>(step) + fraction) * dt;
    }
};

/// What to solve and what to observe. It is validated where it is built, and not changed afterwards.
/// Every operator in its formulas carries the basis of its operand; see derivatives.hpp.
struct Problem {
    Graph graph;
    std::vector<NamedFormula> parameters;  ///< By Node::index, like the next two.
    std::vector<Species> species;
    std::vector<Input> inputs;
    std::vector<Event> events;
    Grid grid;
    double dealias = 1;  ///< The share of Nyquist above which explicit terms are dropped.
    Clock clock;
    Scheme scheme = Scheme::strang;
    std::string scheme_reason;
    ReactionMethod reaction_method = ReactionMethod::midpoint;
    std::size_t substeps = 1;
    std::optional<std::size_t> halo_width;  ///< Set if diffusion along the last axis is tapered; see taper.hpp.
    Precision precision = Precision::float64;
    std::uint64_t seed = 0;
    std::vector<NamedFormula> output_fields;
    std::vector<NamedFormula> diagnostics;
    std::vector<NamedFormula> spectra;

    [[nodiscard]] const std::string& scheme_name() const { return scheme_names[static_cast<std::size_t>(scheme)]; }
    [[nodiscard]] std::vector<std::string> species_names() const;
    /// One formula of each species, such as &Species::remainder.
    [[nodiscard]] std::vector<NodeId> formulas(NodeId Species::*which) const;
    [[nodiscard]] std::string print(NodeId formula) const;
    [[nodiscard]] Step next_event_after(Step step) const;
};

/// Between species, as [from][to].
using Relation = std::vector<std::vector<bool>>;
Relation transitive_closure(Relation reaches);

std::vector<std::string> names_of(const std::vector<NamedFormula>& formulas);
std::vector<NodeId> roots_of(const std::vector<NamedFormula>& formulas);

}  // namespace dapple

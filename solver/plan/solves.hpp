#pragma once

#include <algorithm>
#include <optional>
#include "solver/plan/program.hpp"

// The parts of a plan that solve equations. solver/linear and solver/schemes/implicit.cpp write them, and
// solver/solving runs them.
namespace dapple {

/// The index of a leaf of Op::scalar.
using ScalarId = std::size_t;

/// Multigrid on the matrix of a stencil; see kernels/linear/multigrid.cl. Each cell has a block of `width` values: the
/// system's unknowns, and then the inner parts of terms of fourth order.
struct MultigridPlan {
    static constexpr std::size_t most_levels = 64, most_operations = 8 * most_levels, scan_chunk = 256;

    std::size_t width = 1, unknowns = 1;
    std::vector<std::array<int, 3>> offsets;  ///< To the neighbours.
    std::size_t first_link = 0;  ///< The stored field of the first, in a list of vertices; see vertex_list.hpp.
    std::vector<std::pair<std::size_t, std::size_t>> couplings;  ///< The rows and columns in which neighbours count.
    Field matrix;  ///< The sum of each block's row, [row][column]; then the entries, [offset][coupling].
    /// For each offset, how strongly the cell is bound to that neighbour: 0 if it never is, and -1 outside a shape.
    Field links;
    ProgramId find_links = 0;                      ///< It reads no species.
    std::size_t most_nodes = 0, most_entries = 0;  ///< Of all levels together.
    BufferId indices = 0, values = 0;
    std::optional<BufferId> whole;  ///< With several subdomains, where fields are put together.
    std::size_t slice = 1;          ///< Of rows whose entries interleave.
    std::size_t group_size = 1, group_nodes = 1;

    /// Of `indices`: first for the grid and the offsets, and later for the operations.
    [[nodiscard]] std::size_t leading_words() const { return 4 * std::max(most_operations, offsets.size() + 2); }
};

/// BiCGStab for P A x = P b, where P is a preconditioner. Every program takes the system's step as its first number.
struct KrylovPlan {
    Field right_side, residual, search, of_search, of_residual;
    Field weighted;  ///< What multigrid starts from, if the plan has that.

    ProgramId prepare = 0;       ///< P and the sizes, from the state. It takes the share of a size that is negligible.
    ProgramId precondition = 0;  ///< From the right side to a field.
    ProgramId multiply = 0;      ///< P A, from one field to another.
    std::optional<ProgramId> centre{};  ///< After multigrid, takes from a field the constants that A leaves open.
    // These take the field of x.
    ProgramId start = 0, first_half = 0, second_half = 0;
    ProgramId measure = 0;                ///< Sets the errors, as `start` does too.
    std::optional<ProgramId> conserve{};  ///< Shifts x so that the residual of each rate sums to 0.

    // By unknown: its greatest magnitude in the state, in P b, and in the residual as a share of its scale.
    std::vector<ScalarId> sizes{}, estimates{}, errors{};
};

/// An implicit step, and Newton's method for the species that are solved for.
struct ImplicitPlan {
    std::vector<std::size_t> unknowns;  ///< Species.
    KrylovPlan krylov;
    std::vector<NodeId> capacities;  ///< By unknown; see Preconditioner.
    std::array<Field, 4> stages;
    ProgramId right_side = 0;
    /// Where the preconditioner is the inverse: from the same numbers straight to a stage, which it takes as a field.
    std::optional<ProgramId> solve_directly;
    /// Adds a field to the unknowns, times one number for those with a rate and another for the rest.
    ProgramId add = 0;
    /// With the same numbers, sets `approach`: the greatest share by which a denominator of a solved equation would
    /// shrink.
    std::optional<ProgramId> find_approach;
    ScalarId approach = 0;
    ProgramId finish = 0;            ///< Adds the stages.
    std::optional<PassId> reaction;  ///< Takes its half steps, if it is split off.
    std::optional<ProgramId> close;  ///< Cutoffs and histories.
    std::vector<ScalarId> changes;   ///< By unknown, the greatest in `finish`.
    bool is_linear = true;           ///< Whether the equations that are solved are.

    /// A species whose equation leaves a constant open has a solution only if its sources sum to 0.
    struct Balance {
        std::size_t species = 0;
        ScalarId net = 0, gross = 0;  ///< The means of the sources, and of their magnitudes.
    };
    std::vector<Balance> balances;
    ProgramId balance = 0, centre = 0;
};

}  // namespace dapple

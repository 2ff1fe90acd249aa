#pragma once

#include "solver/builder/formula_reader.hpp"

// Compartments and surface species: where each lives, and which formulas may hold it.
namespace dapple {

/// False of a problem that is only compared, and on the ranks that follow.
bool has_all_samples(const Problem& problem);

bool holds_nowhere(const Problem& problem, NodeId condition);

/// Sentences that end the message about a condition that is true nowhere.
std::string advice_on_empty(const Problem& problem, NodeId condition);

/// Gives the problem its regions and each species its location, if the model has a compartment or a surface species.
/// `read_condition` reads one that is true inside. With `is_new`, it refuses compartments that overlap or are empty.
void read_locations(const Model& model, Problem& problem, bool is_new,
                    const std::function<NodeId(const SourceText&)>& read_condition);

/// The region of this name, or 0 for `shape`.
std::size_t region_named(const SourceText& where, const std::string& name, const Problem& problem);

/// Refuses an output, or a part of any formula under a reduction, whose species share no place. With an owner, they
/// must all have a value where that one lives. It notes which volumes are read on a surface.
void check_locations(const SourcedFormula& formula, const Species* owner, const FormulaReader& formulas,
                     Problem& problem, bool is_output = false);

/// Adds a condition at the edge of a region. Its needs gain the species, and those in its formula.
void add_membrane_condition(const SourceText& where, MembraneCondition condition, Problem& problem, Species& species);

/// A reaction between the two sides of a wall, or with a species on it, is an influx for the species of a volume.
void add_reactions_at_membranes(const Model& model, Problem& problem);

/// Refuses a condition at a membrane on a species whose own rate has no flux.
void check_fluxes_reach_membranes(const Model& model, Problem& problem);

/// Refuses a wall that the grid cannot hold, and a formula whose species never meet. Once all has been read.
void check_membranes(const Model& model, const Problem& problem);

}  // namespace dapple

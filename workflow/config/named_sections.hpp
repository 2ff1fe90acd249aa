#pragma once

#include "solver/model/model.hpp"
#include "workflow/config/value.hpp"

namespace dapple {

/// The parameters or the definitions. A list becomes its members, with keys such as "contact[1,2]".
std::vector<SourceText> read_named(Value& document, std::string_view section);

std::vector<SourceText> read_index_section(Value& document);

/// From a map, or a list of maps.
std::vector<Model::Reaction> read_reaction_section(Value& section);

}  // namespace dapple

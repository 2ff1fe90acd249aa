#pragma once

#include <map>

#include "solver/language/types.hpp"
#include "solver/model/model.hpp"

namespace dapple {

using ParameterValues = std::map<std::string, double>;

/// "contact[a, 2]" taken apart. Any other text is a name with no subscripts.
struct SubscriptedName {
    explicit SubscriptedName(std::string_view text);
    [[nodiscard]] std::string spelling() const;

    std::string name;
    std::vector<std::string> subscripts;
};

/// Every choice of values for these indices, the last fastest. `where` is blamed for too many.
std::vector<Selection> selections_of(const std::vector<std::string>& indices,
                                     const std::map<std::string, std::size_t>& counts, const SourceText& where);

Type type_of(ValueKind kind);

/// Writes out each family among the parameters, definitions, species, events and columns as its members, with keys such
/// as "eta[3]". A complex or a vector species becomes its real components, and the text of their entries is the name of
/// the whole. The formulas keep their texts, and each gets the selection that it stands for.
Model expand_model(Model model, const ParameterValues& values);

}  // namespace dapple

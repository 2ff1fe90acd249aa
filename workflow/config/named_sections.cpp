#include "workflow/config/named_sections.hpp"

#include <fmt/format.h>

#include "solver/builder/expansion.hpp"
#include "solver/language/tokens.hpp"
#include "solver/model/limits.hpp"

namespace dapple {
namespace {

/// `first` is the first value at the same depth, whose shape this one must have.
void add_list_members(const Value& value, const Value& first, const Value& whole, const Selection& place,
                      std::vector<SourceText>& entries) {
    const auto shape_of = [](const Value& own) {
        return own.kind == Value::Kind::list ? fmt::format("a list of {}", own.children.size()) : "a single value";
    };
    if (shape_of(value) != shape_of(first))
        value.refuse(fmt::format("the rows must be alike, but this is {} and the first is {}", shape_of(value),
                                 shape_of(first)));
    if (value.kind != Value::Kind::list) {
        SubscriptedName key(whole.key);
        for (const auto& [index, number] : place.indices) key.subscripts.push_back(std::to_string(number));
        entries.push_back({value.scalar(), key.spelling(), whole.path, value.place, place});
        if (entries.size() > limits::members) whole.refuse(fmt::format("over the limit of {} values", limits::members));
        return;
    }
    if (value.children.empty()) value.refuse("the list is empty");
    Selection inner = place;
    inner.indices.emplace_back("", 0);
    for (const Value& item : value.children) {
        ++inner.indices.back().second;
        add_list_members(item, first.children.front(), whole, inner, entries);
    }
}

Model::Reaction read_reaction(Value& entry) {
    const bool is_mass_action = entry.kind != Value::Kind::map;
    const Value& rates = is_mass_action ? entry : entry.with_keys({"rate"}).required("rate");
    Model::Reaction reaction{entry.located(), {}, is_mass_action};
    for (const Value* rate : rates.items()) reaction.rates.push_back(rate->source());
    return reaction;
}

}  // namespace

std::vector<SourceText> read_named(Value& document, std::string_view section) {
    std::vector<SourceText> entries;
    if (document.find(section) == nullptr) return entries;
    for (const Value& entry : document.section(section).entries()) {
        const SubscriptedName key(entry.key);
        if (entry.kind == Value::Kind::list) {
            if (!key.subscripts.empty()) entry.refuse(fmt::format("a list needs no subscript; write '{}:'", key.name));
            add_list_members(entry, entry, entry, {}, entries);
        } else {
            // What a decimal comma leaves is refused for its name, which says more.
            entries.push_back(is_name(key.name) ? entry.source() : entry.located());
        }
    }
    return entries;
}

std::vector<SourceText> read_index_section(Value& document) {
    std::vector<SourceText> counts;
    if (Value* section = document.find("indices")) {
        for (const Value& entry : section->entries()) counts.push_back(entry.source());
    }
    return counts;
}

std::vector<Model::Reaction> read_reaction_section(Value& section) {
    std::vector<Model::Reaction> reactions;
    const auto read_map = [&](Value& map) {
        for (Value& entry : map.entries()) reactions.push_back(read_reaction(entry));
    };
    if (section.kind != Value::Kind::list) {
        read_map(section);
        return reactions;
    }
    for (Value& map : section.children) read_map(map);
    return reactions;
}

}  // namespace dapple

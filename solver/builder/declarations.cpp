#include "solver/builder/declarations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "solver/builder/dependency_order.hpp"
#include "solver/model/limits.hpp"
#include "solver/support/text.hpp"

namespace dapple {
namespace {

std::string member_name(const std::string& name, const std::vector<std::size_t>& extents, std::size_t member) {
    SubscriptedName key(name);
    key.subscripts.resize(extents.size());
    for (std::size_t i = extents.size(); i-- > 0; member /= extents[i])
        key.subscripts[i] = std::to_string(member % extents[i] + 1);
    return key.spelling();
}

Composite composite_named(const std::string& name, const Scope& scope) {
    const Family family =
        scope.families.contains(name) ? scope.families.at(name) : Family{{}, {}, {scope.names.at(name)}};
    const Type type = family.members[0].type;
    Composite composite{name, family.indices, family.extents, type.rank, type.is_complex};
    for (std::size_t member = 0; member < family.members.size(); ++member)
        std::ranges::copy(component_names(member_name(name, family.extents, member), type, scope.dimensions),
                          std::back_inserter(composite.parts));
    // A list with one entry for each axis is a vector.
    if (type.is_real_scalar() && family.extents == std::vector{scope.dimensions} && family.indices[0].empty())
        return {name, {}, {}, 1, false, composite.parts};
    return composite;
}

void note_composite(const Composite& composite, Problem& problem) {
    if (composite.parts[0] != composite.name &&
        std::ranges::count(problem.composites, composite.name, &Composite::name) == 0)
        problem.composites.push_back(composite);
}

class Declarations {
public:
    Declarations(const ParameterValues& values, FormulaReader& formulas, Scope& scope, Problem& problem)
        : values_(values), formulas_(formulas), scope_(scope), problem_(problem), graph_(problem.graph) {}

    void declare(const Model& model) {
        for (const SourceText& index : model.indices) {
            check_name(index, index.key);
            scope_.indices[index.key] = std::stoul(index.text);
        }
        declare_species(model);
        declare_inputs(model);
        std::vector<NamedTexts> named = grouped(model.parameters);
        const std::size_t parameters = named.size();
        std::ranges::move(grouped(model.definitions), std::back_inserter(named));
        for (const NamedTexts& entry : named) scope_.names[entry.name] = {};  // known early, for suggestions
        for (const NamedTexts* entry : in_dependency_order(named, named.size())) {
            std::vector<Quantity> members;
            for (const SourceText* text : entry->texts)
                members.push_back(entry < named.data() + parameters ? parameter(*text) : definition(*text));
            add(*entry, std::move(members));
        }
    }

private:
    void check_name(const SourceText& entry, const std::string& name) {
        if (is_reserved_name(name))
            entry.refuse(fmt::format("'{}' is taken: x, y, z, t and pi belong to the formula language", name));
        if (!is_name(name)) {
            const bool is_cut = entry.text.empty() && std::isdigit(static_cast<unsigned char>(name[0])) != 0;
            entry.refuse(
                fmt::format("'{}' cannot be a name: use letters, digits and '_', start with a letter, and avoid "
                            "'and', 'or' and 'not'{}",
                            name, is_cut ? "; the decimal mark is '.'" : ""));
        }
        if (const auto [earlier, is_new] = declared_.emplace(name, entry); !is_new)
            refuse_repeat(entry, name, earlier->second);
    }

    [[noreturn]] static void refuse_repeat(const SourceText& entry, const std::string& name,
                                           const SourceText& earlier) {
        entry.refuse(fmt::format("'{}' is already declared as {}, at {}", name, earlier.path, earlier.place));
    }

    /// The members of each family together.
    std::vector<NamedTexts> grouped(const std::vector<SourceText>& entries) {
        std::vector<NamedTexts> groups;
        std::map<std::string, std::size_t> families;
        for (const SourceText& entry : entries) {
            const SubscriptedName key(entry.key);
            if (key.subscripts.empty() || families.emplace(key.name, groups.size()).second) {
                check_name(entry, key.name);
                groups.push_back({key.name, {}});
            }
            groups[key.subscripts.empty() ? groups.size() - 1 : families.at(key.name)].texts.push_back(&entry);
        }
        return groups;
    }

    static std::vector<std::size_t> subscripts_of(const SourceText& member) {
        std::vector<std::size_t> numbers;
        for (const std::string& subscript : SubscriptedName(member.key).subscripts) {
            if (!parse_whole(subscript, numbers.emplace_back()) || numbers.back() == 0)
                member.refuse("here a subscript is a whole number, from 1");
        }
        return numbers;
    }

    void add(const NamedTexts& entry, std::vector<Quantity> values) {
        const SourceText& first = *entry.texts[0];
        if (first.key == entry.name) {
            scope_.names[entry.name] = std::move(values[0]);
            return;
        }
        const std::size_t count = subscripts_of(first).size();
        Family family{std::vector<std::size_t>(count), std::vector<std::string>(count)};
        Type type = values[0].type;
        std::map<std::vector<std::size_t>, std::size_t> places;
        for (std::size_t place = 0; place < values.size(); ++place) {
            const SourceText& member = *entry.texts[place];
            const std::vector<std::size_t> subscripts = subscripts_of(member);
            if (subscripts.size() != count || values[place].type.rank != type.rank)
                member.refuse(
                    fmt::format("all members of '{}' need as many subscripts, and the same kind of value, as {}",
                                entry.name, first.key));
            if (const auto [earlier, is_new] = places.emplace(subscripts, place); !is_new)
                refuse_repeat(member, member.key, *entry.texts[earlier->second]);
            type.is_complex = type.is_complex || values[place].type.is_complex;
            for (std::size_t i = 0; i < count; ++i) family.extents[i] = std::max(family.extents[i], subscripts[i]);
            for (std::size_t i = 0; i < member.selection.indices.size(); ++i) {
                if (family.indices[i].empty()) family.indices[i] = member.selection.indices[i].first;
            }
        }
        for (const auto& [subscripts, place] : places) {
            if (entry.texts[place]->key != member_name(entry.name, family.extents, family.members.size())) break;
            family.members.push_back(values[place].widened_to(type, graph_));
            family.members.back().is_expanded = true;
        }
        if (family.members.size() < values.size() || places.rbegin()->first != family.extents)
            first.refuse(fmt::format("{} is missing", member_name(entry.name, family.extents, family.members.size())));
        scope_.names.erase(entry.name);
        scope_.families[entry.name] = std::move(family);
    }

    void declare_species(const Model& model) {
        if (model.species.empty()) model.species_entry.refuse("there must be at least one");
        std::vector<SourceText> wholes;
        std::vector<Quantity> values;
        for (const Model::Species& written : model.species) {
            if (written.entry.selection.component == 0) {
                wholes.push_back(
                    {"", written.entry.text, written.entry.path, written.entry.place, written.entry.selection});
                values.push_back({type_of(written.kind), {}, written.kind != ValueKind::real});
            }
            const NodeId value = graph_.leaf(Op::species, static_cast<std::uint32_t>(problem_.species.size()));
            Species& added = problem_.species.emplace_back();
            added.name = written.entry.key;
            added.value = value;
            values.back().components.push_back(value);
        }
        for (const std::string& name : add_all(wholes, values)) note_composite(composite_named(name, scope_), problem_);
    }

    void declare_inputs(const Model& model) {
        std::vector<Quantity> fields, series;
        for (const SourceText& entry : model.inputs) {
            fields.push_back(Quantity::scalar(graph_.leaf(Op::input, static_cast<std::uint32_t>(fields.size()))));
            problem_.inputs.push_back({entry.key});
        }
        add_all(model.inputs, fields);
        for (const SourceText& entry : model.series) {
            series.push_back(Quantity::scalar(
                graph_.apply(Op::series, {graph_.leaf(Op::time)}, static_cast<std::uint32_t>(2 * series.size()))));
            problem_.series.push_back({entry.key});
        }
        add_all(model.series, series);
    }

    /// Returns the names.
    std::vector<std::string> add_all(const std::vector<SourceText>& entries, const std::vector<Quantity>& values) {
        std::vector<std::string> names;
        for (const NamedTexts& entry : grouped(entries)) {
            std::vector<Quantity> members;
            for (const SourceText* text : entry.texts)
                members.push_back(values[static_cast<std::size_t>(text - entries.data())]);
            add(entry, std::move(members));
            names.push_back(entry.name);
        }
        return names;
    }

    Quantity definition(const SourceText& entry) {
        Quantity value = formulas_.value_of(entry);
        // One that holds ddt() reaches the problem only with the rates in its place.
        if (value.type.rank > 0 || formulas_.holds_rates(value.components)) return value;
        const std::vector<std::string> names = component_names(entry.key, value.type, scope_.dimensions);
        for (std::size_t i = 0; i < names.size(); ++i) {
            if (!graph_[value.components[i]].operands.empty())
                problem_.definitions.push_back({names[i], value.components[i]});
        }
        return value;
    }

    Quantity parameter(SourceText entry) {
        Quantity value{values_.contains(entry.key) ? Type{} : formulas_.value_of(entry).type};
        value.is_expanded = !value.type.is_real_scalar();
        if (value.type.rank + (value.type.is_complex ? 1 : 0) > 1)
            entry.refuse(fmt::format("this is {}; make it a definition, or a list", value.type.name()));
        if (value.is_expanded) entry.selection.kind = value.type.is_complex ? ValueKind::complex : ValueKind::vector;
        for (const std::string& name : component_names(entry.key, value.type, scope_.dimensions)) {
            const double number = values_.contains(name) ? values_.at(name) : formulas_.real(entry);
            value.components.push_back(
                graph_.parameter(static_cast<std::uint32_t>(problem_.parameters.size()), number));
            problem_.parameters.push_back({name, value.components.back()});
            ++entry.selection.component;
        }
        return value;
    }

    const ParameterValues& values_;
    FormulaReader& formulas_;
    Scope& scope_;
    Problem& problem_;
    Graph& graph_;
    std::map<std::string, SourceText> declared_;
};

/// Of a whole such as "A" or "eta[i]", of a member, or of one part. None if the text names nothing.
std::vector<std::string> parts_named(std::string text, const Scope& scope, Problem& problem) {
    std::erase(text, ' ');
    const std::size_t start = text.starts_with("re(") || text.starts_with("im(") ? 3 : 0;
    const std::string name = text.substr(start, text.find_first_of("[)") - start);
    if (!scope.names.contains(name) && !scope.families.contains(name)) return {};
    Composite composite = composite_named(name, scope);
    if (const SubscriptedName key(text);
        key.name == name && (key.subscripts.empty() || key.subscripts == composite.indices)) {
        note_composite(composite, problem);
        return composite.parts;
    }
    std::erase_if(composite.parts, [&](const std::string& part) {
        const std::string value = composite.is_complex ? part.substr(3, part.size() - 4) : part;
        return part != text && value != text && !value.starts_with(text + "[");
    });
    return composite.parts;
}

}  // namespace

void declare_names(const Model& model, const ParameterValues& values, FormulaReader& formulas, Scope& scope,
                   Problem& problem) {
    Declarations(values, formulas, scope, problem).declare(model);
}

std::vector<SourceText> fields_named(const std::vector<SourceText>& names, const Scope& scope, Problem& problem) {
    std::vector<SourceText> fields;
    std::set<std::string> listed;
    for (const SourceText& name : names) {
        const std::vector<std::string> parts = parts_named(name.text, scope, problem);
        if (parts.empty())
            name.refuse(fmt::format("'{}' is no species or definition{}", name.text,
                                    suggest_spelling(name.text, scope.known_names())));
        for (const std::string& part : parts) {
            if (!listed.insert(part).second) name.refuse(fmt::format("'{}' is listed twice", part));
            fields.emplace_back(name).text = part;
        }
        if (fields.size() > limits::output_fields)
            name.refuse(fmt::format("the fields are over the limit of {}", limits::output_fields));
    }
    return fields;
}

}  // namespace dapple

#include "solver/builder/expansion.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "solver/builder/dependency_order.hpp"
#include "solver/language/language.hpp"
#include "solver/model/limits.hpp"
#include "solver/support/text.hpp"

namespace dapple {
namespace {

using IndexCounts = std::map<std::string, std::size_t>;

/// Counts come before all else, so they see only plain parameters, in a graph of their own.
IndexCounts count_indices(const Model& model, const ParameterValues& values) {
    if (model.indices.empty()) return {};
    std::vector<NamedTexts> entries;
    for (const auto* section : {&model.indices, &model.parameters}) {
        for (const SourceText& entry : *section) entries.push_back({entry.key, {&entry}});
    }
    Graph graph;
    Scope scope;
    IndexCounts counts;
    for (const NamedTexts* named : in_dependency_order(entries, model.indices.size())) {
        const SourceText& entry = *named->texts[0];
        const bool is_index = named < entries.data() + model.indices.size();
        const NodeId node =
            !is_index && values.contains(entry.key)
                ? graph.number(values.at(entry.key))
                : pointing_into(entry, [&] { return parse_formula(entry.text, scope, "", graph).root; });
        if (!is_index) {
            scope.names[entry.key] = Quantity::scalar(node);
            continue;
        }
        const double count = graph[node].value;
        if (!graph[node].is_constant() || !(count >= 1) || count != std::floor(count))
            entry.refuse("expected a count: a whole number, at least 1");
        if (count > limits::members) entry.refuse(fmt::format("{} is over the limit of {}", count, limits::members));
        counts[entry.key] = static_cast<std::size_t>(count);
    }
    return counts;
}

class ModelExpansion {
public:
    explicit ModelExpansion(IndexCounts counts) : counts_(std::move(counts)) {}

    /// An entry for one member, such as k[2], takes the place of what its family or its list says.
    std::vector<SourceText> members(const std::vector<SourceText>& entries) {
        std::vector<SourceText> all;
        for (const auto& [place, member] : placed_members(entries)) all.push_back(member);
        return all;
    }

    std::vector<Model::Species> species(const std::vector<Model::Species>& written, std::size_t dimensions) {
        std::vector<SourceText> entries(written.size());
        std::ranges::transform(written, entries.begin(), &Model::Species::entry);
        std::vector<Model::Species> all;
        for (const auto& [place, member] : placed_members(entries)) {
            Selection selection{member.selection.indices, written[place].kind};
            for (const std::string& name : component_names(member.key, type_of(selection.kind), dimensions)) {
                Model::Species& own = all.emplace_back(written[place]);
                own.entry = {member.key, name, member.path, member.place, selection};
                select(own, selection);
                ++selection.component;
            }
            if (all.size() > limits::species)
                member.refuse(fmt::format("the species are over the limit of {}", limits::species));
        }
        return all;
    }

    std::vector<SourceText> assignments(const std::vector<SourceText>& written,
                                        const std::vector<Model::Species>& species) {
        std::vector<SourceText> all;
        for (const SourceText& member : members(written)) {
            const std::size_t before = all.size();
            for (const Model::Species& own : species) {
                if (own.entry.text != member.key) continue;
                all.push_back({member.text,
                               own.entry.key,
                               member.path,
                               member.place,
                               {member.selection.indices, own.kind, own.entry.selection.component}});
            }
            if (all.size() == before) all.push_back(member);
        }
        return all;
    }

    /// A column may have any name, so only declared indices make it a family.
    std::vector<SourceText> columns(const std::vector<SourceText>& written) {
        std::vector<SourceText> all;
        for (const SourceText& entry : written) {
            const bool is_family = std::ranges::any_of(SubscriptedName(entry.key).subscripts,
                                                       [&](const std::string& own) { return counts_.contains(own); });
            std::ranges::copy(is_family ? members_of(entry) : std::vector{entry}, std::back_inserter(all));
        }
        return all;
    }

private:
    /// Formulas of the species' own kind get its component. The others are real, and serve all components.
    static void select(Model::Species& own, const Selection& selection) {
        own.rate.selection = own.initial.selection = selection;
        for (OptionalText* text : {&own.linear, &own.right_side, &own.fixed.shape, &own.influx.shape}) {
            if (*text) (*text)->selection = selection;
        }
        for (Model::Conditions* conditions : {&own.fixed, &own.influx}) {
            for (std::optional<Model::Walls>& walls : conditions->axes) {
                if (walls) walls->values[0].selection = walls->values[1].selection = selection;
            }
            for (SourceText& text : conditions->compartments) text.selection = selection;
        }
        for (OptionalText* text : {&own.cutoff, &own.noise, &own.conserved_noise}) {
            if (*text) (*text)->selection.indices = selection.indices;
        }
    }

    std::vector<SourceText> members_of(const SourceText& entry) {
        const SubscriptedName key(entry.key);
        if (key.subscripts.empty() || !entry.selection.indices.empty()) return {entry};
        std::vector<std::string> indices;
        std::vector<std::size_t> numbers(key.subscripts.size());
        for (std::size_t i = 0; i < numbers.size(); ++i) {
            const std::string& subscript = key.subscripts[i];
            if (parse_whole(subscript, numbers[i]) && numbers[i] >= 1 && numbers[i] <= limits::members) continue;
            if (!counts_.contains(subscript))
                entry.refuse(
                    fmt::format("'{}' is no index; declare it under 'indices', or give a number from 1", subscript));
            if (std::ranges::count(indices, subscript) > 0)
                entry.refuse(fmt::format("the index '{}' stands twice; declare a second one", subscript));
            indices.push_back(subscript);
        }
        std::vector<SourceText> members;
        for (const Selection& selection : selections_of(indices, counts_, entry)) {
            SourceText& member = members.emplace_back(entry);
            SubscriptedName own = key;
            auto next = selection.indices.begin();
            for (std::size_t i = 0; i < numbers.size(); ++i) {
                const auto bound = counts_.contains(key.subscripts[i]) ? *next++ : std::pair(std::string(), numbers[i]);
                own.subscripts[i] = std::to_string(bound.second);
                if (!indices.empty()) member.selection.indices.push_back(bound);
            }
            member.key = own.spelling();
            if ((bytes_ += entry.text.size()) > limits::expanded_bytes)
                entry.refuse(
                    fmt::format("written out, the formulas are over the limit of {} bytes", limits::expanded_bytes));
        }
        if ((count_ += members.size()) > limits::members)
            entry.refuse(fmt::format("the families together are over the limit of {} members", limits::members));
        return members;
    }

    /// Each with the place of its entry.
    std::vector<std::pair<std::size_t, SourceText>> placed_members(const std::vector<SourceText>& entries) {
        std::vector<std::pair<std::size_t, SourceText>> all, single;
        std::map<std::string, std::size_t> places;
        std::set<std::string> families;
        for (std::size_t place = 0; place < entries.size(); ++place) {
            for (const SourceText& member : members_of(entries[place])) {
                const SubscriptedName key(member.key);
                if (!key.subscripts.empty() && member.selection.indices.empty()) {
                    single.emplace_back(place, member);
                    continue;
                }
                if (!key.subscripts.empty()) families.insert(key.name);
                places[member.key] = all.size();
                all.emplace_back(place, member);
            }
        }
        for (const auto& placed : single) {
            const SourceText& member = placed.second;
            if (const auto general = places.extract(member.key)) {
                const Selection selection = all[general.mapped()].second.selection;
                (all[general.mapped()] = placed).second.selection = selection;
            } else if (const std::string family = SubscriptedName(member.key).name; families.contains(family)) {
                member.refuse(fmt::format("'{}' has no such member", family));
            } else {
                all.push_back(placed);
            }
        }
        return all;
    }

    IndexCounts counts_;
    std::size_t count_ = 0, bytes_ = 0;
};

}  // namespace

SubscriptedName::SubscriptedName(std::string_view text) : name(text) {
    const std::size_t opening = text.find('[');
    if (opening == std::string_view::npos || text.find(']') != text.size() - 1) return;
    name = text.substr(0, opening);
    subscripts.emplace_back();
    for (const char letter : text.substr(opening + 1, text.size() - opening - 2)) {
        if (letter == ',') subscripts.emplace_back();
        if (letter != ',' && letter != ' ') subscripts.back() += letter;
    }
}

std::string SubscriptedName::spelling() const {
    return subscripts.empty() ? name : fmt::format("{}[{}]", name, fmt::join(subscripts, ","));
}

std::vector<Selection> selections_of(const std::vector<std::string>& indices, const IndexCounts& counts,
                                     const SourceText& where) {
    std::vector<Selection> selections(1);
    for (const std::string& index : indices) {
        if (selections.size() * counts.at(index) > limits::members)
            where.refuse(
                fmt::format("written out over its indices, this is over the limit of {} members", limits::members));
        std::vector<Selection> longer;
        for (const Selection& selection : selections) {
            for (std::size_t value = 1; value <= counts.at(index); ++value)
                longer.emplace_back(selection).indices.emplace_back(index, value);
        }
        selections = std::move(longer);
    }
    return selections;
}

Type type_of(ValueKind kind) { return {kind == ValueKind::vector ? 1U : 0U, kind == ValueKind::complex}; }

Model expand_model(Model model, const ParameterValues& values) {
    const std::shared_ptr<const Model> written =
        model.written ? model.written : std::make_shared<const Model>(std::move(model));
    const IndexCounts counts = count_indices(*written, values);
    Model expanded = *written;
    expanded.written = written;
    for (SourceText& index : expanded.indices) index.text = std::to_string(counts.at(index.key));
    ModelExpansion expansion(counts);
    expanded.species = expansion.species(written->species, written->domain.points.size());
    expanded.parameters = expansion.members(written->parameters);
    expanded.definitions = expansion.members(written->definitions);
    expanded.diagnostics = expansion.columns(written->diagnostics);
    for (Model::Event& event : expanded.events) event.set = expansion.assignments(event.set, expanded.species);
    return expanded;
}

}  // namespace dapple

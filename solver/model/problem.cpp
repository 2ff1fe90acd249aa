#include "solver/model/problem.hpp"

#include "solver/formula/printer.hpp"

namespace dapple {
namespace {

template <class Item, class Member>
std::vector<Member> members(const std::vector<Item>& items, Member Item::*member) {
    std::vector<Member> values;
    values.reserve(items.size());
    for (const Item& item : items) values.push_back(item.*member);
    return values;
}

}  // namespace

std::vector<std::string> Problem::species_names() const { return members(species, &Species::name); }

std::vector<NodeId> Problem::formulas(NodeId Species::*which) const { return members(species, which); }

std::string Problem::print(NodeId formula) const {
    return print_formula(graph, formula, {names_of(parameters), species_names(), members(inputs, &Input::name)});
}

Step Problem::next_event_after(Step step) const {
    Step next = never;
    for (const Event& event : events) next = std::min(next, event.next_after(step));
    return next;
}

Step Event::next_after(Step step) const {
    const Step next = step < first ? first : first + ((step - first) / every + 1) * every;
    return next <= last ? next : never;
}

Bases Species::bases(const Grid& grid) const {
    Bases own{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const auto& [low, high] = fixed.at(axis);
        if (grid.is_walled.at(axis)) own.at(axis) = wall_basis(low.has_value(), high.has_value());
    }
    return own;
}

Relation transitive_closure(Relation reaches) {
    for (std::size_t via = 0; via < reaches.size(); ++via) {
        for (auto& row : reaches) {
            for (std::size_t column = 0; row[via] && column < reaches.size(); ++column)
                row[column] = row[column] || reaches[via][column];
        }
    }
    return reaches;
}

std::vector<std::string> names_of(const std::vector<NamedFormula>& formulas) {
    return members(formulas, &NamedFormula::name);
}

std::vector<NodeId> roots_of(const std::vector<NamedFormula>& formulas) {
    return members(formulas, &NamedFormula::formula);
}

}  // namespace dapple

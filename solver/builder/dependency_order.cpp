#include "solver/builder/dependency_order.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "solver/model/limits.hpp"

namespace dapple {
namespace {

/// The names that the formulas use as values, not as functions.
std::vector<std::string> names_used(const NamedTexts& entry) {
    std::vector<std::string> names;
    std::set<std::string_view> seen;
    for (const SourceText* source : entry.texts) {
        if (!seen.insert(source->text).second) continue;
        const std::vector<Token> tokens = pointing_into(*source, [&] { return tokenize(source->text); });
        for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
            if (tokens[i].kind == Token::Kind::name && tokens[i + 1].text != "(") names.push_back(tokens[i].text);
        }
    }
    return names;
}

}  // namespace

// There is no recursion, since a chain may be long.
std::vector<const NamedTexts*> in_dependency_order(const std::vector<NamedTexts>& entries, std::size_t wanted) {
    std::map<std::string, const NamedTexts*> waiting;
    for (const NamedTexts& entry : entries) waiting.emplace(entry.name, &entry);
    std::vector<const NamedTexts*> order;
    std::vector<std::pair<const NamedTexts*, std::vector<std::string>>> path;  // an entry, and the names still to visit
    std::set<std::string> on_path;
    const auto visit = [&](const std::string& name) {
        if (on_path.contains(name)) {
            auto step = std::find_if(path.begin(), path.end(), [&](const auto& s) { return s.first->name == name; });
            const SourceText& first = *step->first->texts[0];
            std::string cycle;
            for (; step != path.end() && cycle.size() < limits::key_bytes; ++step) cycle += step->first->name + " -> ";
            first.refuse(fmt::format("is defined in a cycle: {}{}", cycle, step == path.end() ? name : "..."));
        }
        if (const auto entry = waiting.extract(name)) {
            path.emplace_back(entry.mapped(), names_used(*entry.mapped()));
            on_path.insert(name);
        }
    };
    for (std::size_t i = 0; i < wanted; ++i) {
        for (visit(entries[i].name); !path.empty();) {
            if (std::vector<std::string>& names = path.back().second; !names.empty()) {
                const std::string name = std::move(names.back());
                names.pop_back();
                visit(name);
            } else {
                order.push_back(path.back().first);
                on_path.erase(order.back()->name);
                path.pop_back();
            }
        }
    }
    return order;
}

}  // namespace dapple

#include "solver/model/numerics.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "solver/support/errors.hpp"

namespace dapple {
namespace {

/// Stored runs hold the members by these names. Texts lie there as the codes of their bytes, each followed by 0.
template <class Change, class Number, class Text>
void each_member(Change& change, const Number& number, const Text& text) {
    auto& own = change.numerics;
    number("changes.time", change.time);
    number("changes.method", own.method);
    number("changes.scheme", own.scheme);
    number("changes.method_asked", own.is_method_asked);
    number("changes.scheme_asked", own.is_scheme_asked);
    number("changes.splits_reaction", own.splits_reaction);
    number("changes.reaction", own.reaction_method);
    number("changes.substeps", own.substeps);
    number("changes.local_until", own.local_until);
    text("changes.method_reason", own.method_reason);
    text("changes.scheme_reason", own.scheme_reason);
    text("changes.signed_species", own.signed_species);
}

}  // namespace

bool Numerics::is_signed(const std::string& species) const {
    return (" " + signed_species).find(" " + species + " ") != std::string::npos;
}

bool Numerics::has_plan_of(const Numerics& other) const {
    return method == other.method && scheme == other.scheme && splits_reaction == other.splits_reaction &&
           reaction_method == other.reaction_method && substeps == other.substeps &&
           signed_species == other.signed_species;
}

void store_changes(const std::vector<NumericsChange>& changes, NamedNumbers& stored) {
    for (const NumericsChange& change : changes) {
        each_member(
            change, [&](const char* name, auto value) { stored[name].push_back(static_cast<double>(value)); },
            [&](const char* name, const std::string& text) {
                for (const char byte : text) stored[name].push_back(static_cast<unsigned char>(byte));
                stored[name].push_back(0);
            });
    }
}

std::vector<NumericsChange> stored_changes(const NamedNumbers& stored) {
    std::vector<NumericsChange> changes(stored.contains("changes.time") ? stored.at("changes.time").size() : 0);
    std::map<std::string, std::size_t> taken;
    const auto has_next = [&](const char* name) {
        return stored.contains(name) && taken[name] < stored.at(name).size();
    };
    for (NumericsChange& change : changes) {
        each_member(
            change,
            [&]<class Value>(const char* name, Value& value) {
                if (has_next(name)) value = static_cast<Value>(stored.at(name)[taken[name]++]);
            },
            [&](const char* name, std::string& text) {
                while (has_next(name)) {
                    const auto code = static_cast<int>(std::clamp(stored.at(name)[taken[name]++], 0.0, 255.0));
                    if (code == 0) break;
                    text.push_back(static_cast<char>(code));
                }
            });
        if (static_cast<std::size_t>(change.numerics.method) >= method_names.size() ||
            static_cast<std::size_t>(change.numerics.scheme) >= scheme_names.size() ||
            static_cast<std::size_t>(change.numerics.reaction_method) >= reaction_names.size())
            throw InputError("the stored run went on with a method or a scheme that this version does not know");
    }
    return changes;
}

std::string describe_change(const Numerics& before, const NumericsChange& change) {
    const Numerics& now = change.numerics;
    if (now.method != before.method)
        return fmt::format("from t = {:.6g} the method is {} with {}, since {}", change.time, now.method_name(),
                           now.scheme_name(), now.method_reason);
    if (now.scheme == before.scheme) return "";
    return fmt::format("from t = {:.6g} the scheme is {}, since {}", change.time, now.scheme_name(), now.scheme_reason);
}

}  // namespace dapple

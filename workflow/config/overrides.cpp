#include "workflow/config/overrides.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "solver/builder/expansion.hpp"
#include "solver/language/tokens.hpp"
#include "solver/support/errors.hpp"
#include "solver/support/text.hpp"
#include "workflow/config/yaml_reader.hpp"
#include "workflow/inputs/limits.hpp"

namespace dapple {
namespace {

void erase_alternatives(Value& section, const std::string& key) {
    if (section.path.starts_with("inputs.") && key != "checksum") section.erase("checksum");
    std::vector<std::string> alternatives;
    if (section.path == "time") alternatives = {"end", "steps"};
    if (section.path == "output" || section.path == "diagnostics") alternatives = {"every", "at", "per_decade"};
    if (std::erase(alternatives, key) == 0) return;
    for (const std::string& other : alternatives) section.erase(other);
}

/// Whether any formula or list below `value` holds this name.
bool mentions(const Value& value, const std::string& name) {
    if (value.key != "directory" && value.text.find(name) != std::string::npos) {
        try {
            const std::vector<Token> tokens = tokenize(value.text);
            if (std::any_of(tokens.begin(), tokens.end(), [&](const Token& t) { return t.text == name; })) return true;
        } catch (const FormulaError&) {
            return false;  // no formula, or a mistake that is reported in its turn
        }
    }
    return std::any_of(value.children.begin(), value.children.end(),
                       [&](const Value& child) { return mentions(child, name); });
}

/// Returns the key if it declares a new parameter or definition.
std::optional<Value> apply_override(Value& document, const std::string& setting, const char* option) {
    const std::string place = fmt::format("{} {}", option, setting);
    const std::size_t equals = setting.find('=');
    std::vector<std::string> keys;
    std::istringstream path(setting.substr(0, equals) + ".");
    for (std::string key; std::getline(path, key, '.');) keys.push_back(key);
    if (equals == std::string::npos || std::count(keys.begin(), keys.end(), "") > 0 ||
        keys.size() > limits::yaml_nesting) {
        throw InputError(place + ": expected KEY=VALUE, such as time.end=2e4");
    }
    Value *parent = nullptr, *target = &document;
    bool is_new = false;
    for (const std::string& key : keys) {
        parent = target;
        is_new = parent->find(key) == nullptr;
        target = &parent->section(key);
        if (is_new) target->place = place;
    }
    erase_alternatives(*parent, keys.back());
    const std::string target_path = target->path;
    *target = parse_yaml(setting.substr(equals + 1), place, false);
    target->key = keys.back();
    target->assign_paths(target_path);
    if (is_new && (parent->path == "parameters" || parent->path == "definitions" || parent->path == "indices"))
        return *target;
    return std::nullopt;
}

}  // namespace

void apply_overrides(Value& document, const std::vector<std::string>& settings, const char* option) {
    std::vector<Value> declared;
    for (const std::string& setting : settings) {
        if (auto added = apply_override(document, setting, option)) declared.push_back(std::move(*added));
    }
    // A misspelt name would otherwise run the unchanged model in silence.
    for (const Value& added : declared) {
        if (mentions(document, SubscriptedName(added.key).name)) continue;
        std::vector<std::string> known;
        for (const Value& entry : document.section(added.path.substr(0, added.path.find('.'))).children) {
            known.push_back(entry.key);
        }
        added.refuse(fmt::format("the configuration neither declares nor uses '{}'{}", added.key,
                                 suggest_spelling(added.key, known)));
    }
}

}  // namespace dapple

#include "workflow/config/value.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "solver/support/errors.hpp"
#include "solver/support/text.hpp"

namespace dapple {
namespace {

bool contains(const std::vector<std::string>& words, const std::string& word) {
    return std::find(words.begin(), words.end(), word) != words.end();
}

std::string child_path(const std::string& parent, std::string_view key) {
    return fmt::format("{}{}{}", parent, parent.empty() ? "" : ".", key);
}

}  // namespace

void Value::refuse(std::string_view cause) const { located().refuse(cause); }

void Value::refuse_at(std::size_t offset, std::string_view cause) const { located().refuse_at(offset, cause); }

const std::string& Value::scalar() const {
    if (kind == Kind::empty) refuse("has no value");
    if (kind != Kind::scalar) {
        refuse(fmt::format("expected a single value, not a {}", kind == Kind::list ? "list" : "map of keys"));
    }
    return text;
}

std::vector<const Value*> Value::items() const {
    if (kind == Kind::empty) refuse("has no value");
    if (kind == Kind::map) refuse("expected a list such as [a, b], not a map of keys");
    if (kind == Kind::scalar) return {this};
    std::vector<const Value*> elements;
    for (const Value& child : children) elements.push_back(&child);
    return elements;
}

std::list<Value>& Value::entries() {
    if (kind == Kind::list) refuse("expected lines of 'key: value', not a list");
    if (kind == Kind::scalar) {
        const bool lacks_space = text.find(':') != std::string::npos;
        refuse_at(lacks_space ? text.find(':') : 0,
                  fmt::format("expected lines of 'key: value'{}", lacks_space ? ", with a space after the colon" : ""));
    }
    kind = Kind::map;
    return children;
}

Value& Value::with_keys(const std::vector<std::string>& known) {
    for (const Value& entry : entries()) {
        if (contains(known, entry.key)) continue;
        std::string advice = advice_among(entry.key, known);
        if (entry.key.find(':') != std::string::npos) advice = "; a colon needs a space after it";
        if (entry.kind == Kind::empty && entry.key.find_first_of("0123456789") == 0) {
            advice = "; inside { } a comma ends a value, and the decimal mark is '.'";
        }
        entry.refuse(fmt::format("unknown key '{}'{}", entry.key, advice));
    }
    return *this;
}

Value* Value::find(std::string_view name) {
    for (Value& entry : entries()) {
        if (entry.key == name) return &entry;
    }
    return nullptr;
}

Value& Value::required(std::string_view name) {
    Value* entry = find(name);
    if (entry == nullptr) refuse(fmt::format("'{}' is missing", name));
    return *entry;
}

Value& Value::section(std::string_view name) {
    if (Value* entry = find(name)) return *entry;
    return children.emplace_back(Value{Kind::empty, "", {}, std::string(name), child_path(path, name), place});
}

Value& Value::or_default(std::string_view name, const std::string& fallback) {
    if (Value* entry = find(name)) return *entry;
    Value& entry = section(name);
    entry.kind = Kind::scalar;
    entry.text = fallback;
    return entry;
}

Value& Value::or_default_list(std::string_view name, const std::vector<std::string>& fallback) {
    if (Value* entry = find(name)) return *entry;
    Value& entry = section(name);
    entry.kind = Kind::list;
    for (const std::string& item : fallback) entry.children.push_back({Kind::scalar, item, {}, "", entry.path, place});
    return entry;
}

Value* Value::one_of(const std::vector<std::string>& alternatives) {
    Value* chosen = nullptr;
    for (Value& entry : entries()) {
        if (!contains(alternatives, entry.key)) continue;
        if (chosen != nullptr) entry.refuse(fmt::format("give either '{}' or '{}', not both", chosen->key, entry.key));
        chosen = &entry;
    }
    return chosen;
}

void Value::erase(std::string_view name) {
    entries().remove_if([&](const Value& entry) { return entry.key == name; });
}

void Value::assign_paths(const std::string& own_path) {
    path = own_path;
    std::size_t number = 0;
    for (Value& child : children) {
        const bool is_numbered = kind == Kind::list && child.kind == Kind::map;
        child.assign_paths(kind == Kind::map ? child_path(path, child.key)
                           : is_numbered     ? fmt::format("{}[{}]", path, number++)
                                             : path);
    }
}

}  // namespace dapple

#include "solver/support/source_text.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "solver/support/errors.hpp"
#include "solver/support/text.hpp"

namespace dapple {
namespace {

bool continues_a_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

}  // namespace

void SourceText::refuse(std::string_view cause) const {
    throw InputError(
        fmt::format("{}{}{}{}{}", place, place.empty() ? "" : ": ", path, path.empty() ? "" : ": ", cause));
}

void SourceText::refuse_at(std::size_t offset, std::string_view cause) const {
    constexpr std::size_t reach = 70;
    std::size_t first = offset > reach ? offset - reach : 0, last = std::min(text.size(), offset + reach);
    while (first < offset && continues_a_character(text[first])) ++first;
    while (last < text.size() && continues_a_character(text[last])) ++last;
    std::string before = (first > 0 ? "..." : "") + text.substr(first, offset - first);
    std::string shown = before + text.substr(offset, last - offset) + (last < text.size() ? "..." : "");
    std::replace_if(
        shown.begin(), shown.end(), [](char byte) { return byte >= 0 && byte < ' '; }, ' ');
    std::erase_if(before, continues_a_character);
    refuse(fmt::format("{}\n    {}\n    {}^", cause, shown, std::string(before.size(), ' ')));
}

std::size_t SourceText::choice(const std::vector<std::string>& choices) const {
    const auto found = std::find(choices.begin(), choices.end(), text);
    if (found == choices.end()) refuse(fmt::format("unknown value '{}'{}", text, advice_among(text, choices)));
    return static_cast<std::size_t>(found - choices.begin());
}

}  // namespace dapple

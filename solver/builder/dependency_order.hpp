#pragma once

#include "solver/language/tokens.hpp"
#include "solver/support/source_text.hpp"

namespace dapple {

/// Runs work on a text, so that a FormulaError points into it, and says which member of a family it was.
template <class Work>
auto pointing_into(const SourceText& source, const Work& work) {
    try {
        return work();
    } catch (const FormulaError& error) {
        std::string member;
        for (const auto& [index, value] : source.selection.indices) {
            if (!index.empty()) member += (member.empty() ? " (at " : ", ") + index + " = " + std::to_string(value);
        }
        source.refuse_at(error.offset, error.what() + member + (member.empty() ? "" : ")"));
    }
}

/// A name with its formula, or with those of all its members.
struct NamedTexts {
    std::string name;
    std::vector<const SourceText*> texts;
};

/// The first `wanted` entries and all that they use, each after those that it uses. Refuses a cycle.
std::vector<const NamedTexts*> in_dependency_order(const std::vector<NamedTexts>& entries, std::size_t wanted);

}  // namespace dapple

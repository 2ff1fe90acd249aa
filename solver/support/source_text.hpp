#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace dapple {

enum class ValueKind { real, complex, vector };

/// One text may stand for many real formulas. This picks one of them.
struct Selection {
    std::vector<std::pair<std::string, std::size_t>> indices{};  ///< Each with its value, from 1.
    ValueKind kind = ValueKind::real;                            ///< That the text must have,
    std::size_t component = 0;                                   ///< and which of its real numbers is meant.
};

/// What a user wrote, and where. Every refusal is an InputError that says where.
struct SourceText {
    std::string text;
    std::string key{};    ///< The name that it is given.
    std::string path{};   ///< "species.u.rate".
    std::string place{};  ///< "model.yaml:12", or the option that set it.
    Selection selection{};

    [[noreturn]] void refuse(std::string_view cause) const;
    /// Shows the text, with a caret under the byte at `offset`.
    [[noreturn]] void refuse_at(std::size_t offset, std::string_view cause) const;
    /// The position of the text among `choices`.
    [[nodiscard]] std::size_t choice(const std::vector<std::string>& choices) const;
};

}  // namespace dapple

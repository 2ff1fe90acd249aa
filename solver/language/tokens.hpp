#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "solver/support/errors.hpp"

namespace dapple {

/// A mistake at a known place in a formula.
struct FormulaError : InputError {
    FormulaError(std::size_t byte_offset, const std::string& cause) : InputError(cause), offset(byte_offset) {}
    std::size_t offset;
};

struct Token {
    enum class Kind { number, name, symbol, end };
    Kind kind = Kind::end;
    std::string text;  ///< Symbols are in their plain spelling: `**` is `^`, and `and`, `or` and `not` are symbols.
    std::size_t offset = 0;
    double value = 0;
    bool is_imaginary = false;  ///< A number such as 2i.
};

/// Splits UTF-8 text into tokens, the last of kind `end`. Throws FormulaError.
std::vector<Token> tokenize(std::string_view text);

/// Whether the whole text is one name.
bool is_name(std::string_view text);

}  // namespace dapple

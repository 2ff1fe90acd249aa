#include "solver/language/tokens.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <locale>
#include <utility>

namespace dapple {
namespace {

const std::locale& unicode() {
    static const std::locale locale("C.UTF-8");
    return locale;
}

struct Character {
    wchar_t code = 0;
    std::size_t bytes = 0;  ///< 0 at the end of the text, and where it is not UTF-8.
};

Character first_character(std::string_view text) {
    Character character;
    std::mbstate_t state{};
    const char* next_byte = text.data();
    wchar_t* next_code = nullptr;
    std::use_facet<std::codecvt<wchar_t, char, std::mbstate_t>>(unicode()).in(
        state, text.data(), text.data() + std::min<std::size_t>(text.size(), 4), next_byte, &character.code,
        &character.code + 1, next_code);
    if (next_code != &character.code) character.bytes = static_cast<std::size_t>(next_byte - text.data());
    return character;
}

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

bool is_space(wchar_t code) { return std::isspace(code, unicode()) || code == L'\u00a0' || code == L'\u202f'; }

std::size_t name_length(std::string_view text) {
    std::size_t length = 0;
    while (length < text.size()) {
        const auto [code, bytes] = first_character(text.substr(length));
        const bool is_numeral = is_digit(text[length]) || (code >= L'₀' && code <= L'₉');
        if (bytes == 0 || !(code == L'_' || std::isalpha(code, unicode()) || (length > 0 && is_numeral))) break;
        length += bytes;
    }
    return length;
}

bool is_word_operator(std::string_view word) { return word == "and" || word == "or" || word == "not"; }

using Spelling = std::pair<std::string_view, std::string_view>;

// Longer spellings come first. The last row is what a formula pasted from a paper holds.
// clang-format off
constexpr auto symbols = std::to_array<Spelling>({
    {"**", "^"}, {"<=", "<="}, {">=", ">="}, {"==", "=="}, {"!=", "!="},
    {"+", "+"}, {"-", "-"}, {"*", "*"}, {"/", "/"}, {"^", "^"}, {"<", "<"}, {">", ">"},
    {"(", "("}, {")", ")"}, {",", ","}, {"[", "["}, {"]", "]"},
    {"−", "-"}, {"×", "*"}, {"·", "*"}, {"⋅", "*"}, {"≤", "<="}, {"≥", ">="}, {"≠", "!="}, {"²", "²"}, {"³", "³"},
});

constexpr auto advice_for_strays = std::to_array<Spelling>({
    {"=", "'==' compares; a rate is only the right-hand side of its equation"},
    {"&", "write 'and'"}, {"|", "write 'or', or abs(...)"}, {"!", "write 'not'"}, {"%", "write mod(a, b)"},
    {"{", "group with ( )"}, {"?", "write if(c, a, b)"},
    {"∇", "the Laplacian is lap(...)"}, {"√", "write sqrt(...)"}, {"–", "write '-'"},
    {"∆", "the Laplacian is lap(...)"}, {"∂", "write ddx(...); a rate is only the right-hand side of its equation"},
    {"÷", "write '/'"}, {"⁻", "write a power with '^'"}, {"⁴", "write a power with '^'"}, {"¹", "write a power with '^'"},
    {"#", "a comment needs a space before it, outside any quotes"},
    {".", "the decimal point belongs between digits"},
});
// clang-format on

[[noreturn]] void refuse_character(std::string_view text, std::size_t offset) {
    const auto [code, bytes] = first_character(text.substr(offset));
    if (bytes == 0) throw FormulaError(offset, "this is not UTF-8 text; save the file as UTF-8");
    const std::string_view character = text.substr(offset, bytes);
    std::string cause = fmt::format("unexpected character '{}' (U+{:04X})", character, static_cast<unsigned>(code));
    for (const auto& [stray, advice] : advice_for_strays) {
        if (character == stray) cause += fmt::format("; {}", advice);
    }
    throw FormulaError(offset, cause);
}

/// Some journals print 0.08 as 0·08. Only before a power of ten is such a dot surely a product.
void refuse_raised_point(std::string_view text, std::size_t end_of_number) {
    for (const std::string_view dot : {"·", "⋅"}) {
        if (!text.substr(end_of_number).starts_with(dot)) continue;
        const std::string_view rest = text.substr(end_of_number + dot.size());
        if (rest.empty() || !is_digit(rest[0])) return;
        for (const char* power : {"10^", "10**", "10²", "10³", "10⁻"}) {
            if (rest.starts_with(power)) return;
        }
        throw FormulaError(end_of_number, fmt::format("'{}' between digits is ambiguous; write '.' or '*'", dot));
    }
}

Token read_number(std::string_view text, std::size_t& offset) {
    const std::size_t start = offset;
    const auto byte = [&](std::size_t index) { return index < text.size() ? text[index] : '\0'; };
    const auto skip_digits = [&] {
        while (is_digit(byte(offset)) || (byte(offset) == '_' && is_digit(byte(offset + 1)))) ++offset;
    };
    skip_digits();
    if (byte(offset) == '.') {
        ++offset;
        skip_digits();
    }
    constexpr std::string_view minus = "−";
    const bool has_minus = offset < text.size() && text.substr(offset + 1).starts_with(minus);
    const std::size_t sign = has_minus ? minus.size() : byte(offset + 1) == '+' || byte(offset + 1) == '-' ? 1 : 0;
    if ((byte(offset) == 'e' || byte(offset) == 'E') && is_digit(byte(offset + 1 + sign))) {
        offset += 1 + sign;
        skip_digits();
    }
    Token token{Token::Kind::number, std::string(text.substr(start, offset - start)), start};
    std::erase(token.text, '_');
    if (const std::size_t place = token.text.find(minus); place != std::string::npos)
        token.text.erase(place, minus.size() - 1)[place] = '-';
    refuse_raised_point(text, offset);
    token.is_imaginary = byte(offset) == 'i' && name_length(text.substr(offset)) == 1;
    if (token.is_imaginary) ++offset;
    if (std::from_chars(token.text.data(), token.text.data() + token.text.size(), token.value).ec != std::errc{}) {
        throw FormulaError(start, "this number is outside the range of double precision");
    }
    return token;
}

Token read_token(std::string_view text, std::size_t& offset) {
    const std::size_t start = offset;
    const std::string_view rest = text.substr(offset);
    if (is_digit(rest[0]) || (rest.size() > 1 && rest[0] == '.' && is_digit(rest[1]))) return read_number(text, offset);
    if (const std::string_view name = rest.substr(0, name_length(rest)); !name.empty()) {
        offset += name.size();
        return {is_word_operator(name) ? Token::Kind::symbol : Token::Kind::name, std::string(name), start};
    }
    for (const auto& [typed, plain] : symbols) {
        if (!rest.starts_with(typed)) continue;
        offset += typed.size();
        return {Token::Kind::symbol, std::string(plain), start};
    }
    refuse_character(text, offset);
}

}  // namespace

std::vector<Token> tokenize(std::string_view text) {
    std::vector<Token> tokens;
    std::size_t offset = 0;
    std::size_t end_of_last = 0;
    while (offset < text.size()) {
        const auto [code, bytes] = first_character(text.substr(offset));
        if (bytes > 0 && is_space(code)) {
            offset += bytes;
        } else {
            tokens.push_back(read_token(text, offset));
            end_of_last = offset;
        }
    }
    tokens.push_back({Token::Kind::end, "", end_of_last});
    return tokens;
}

bool is_name(std::string_view text) {
    return !text.empty() && name_length(text) == text.size() && !is_word_operator(text);
}

}  // namespace dapple

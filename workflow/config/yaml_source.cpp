#include "workflow/config/yaml_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "solver/support/errors.hpp"

namespace dapple {
namespace {

constexpr std::string_view unclosed_quote = "a quote opens on this line and is not closed";

bool is_quote(char byte) { return byte == '"' || byte == '\''; }

/// What follows the first "key:" on a line.
std::string_view value_part(std::string_view line) {
    const std::size_t colon = line.find(": ");
    if (colon == std::string_view::npos || line.find('#') < colon) return {};
    return line.substr(std::min(line.find_first_not_of(' ', colon + 1), line.size()));
}

bool leaves_quote_open(std::string_view text) {
    return !text.empty() && is_quote(text[0]) && text.find(text[0], 1) == std::string_view::npos;
}

}  // namespace

YamlSource::YamlSource(std::string bytes, std::string name, bool has_lines)
    : name_(std::move(name)), has_lines_(has_lines) {
    const std::size_t size = bytes.size();
    std::erase(bytes, '\0');  // only ASCII punctuation is looked for, and this finds it in UTF-16 too
    std::istringstream stream(bytes);
    for (std::string line; std::getline(stream, line);) lines_.push_back(line);
    if (lines_.size() == 1 && lines_[0].find('\r') < lines_[0].find_last_not_of('\r') &&
        lines_[0].find(": ") != std::string::npos && bytes.size() == size)
        refuse(0, "the lines end in CR alone; save the file with LF or CRLF");
}

std::string YamlSource::place(int line) const {
    return has_lines_ ? fmt::format("{}:{}", name_, std::max(line, 0) + 1) : name_;
}

std::string_view YamlSource::line_text(int line) const {
    const auto index = static_cast<std::size_t>(line);
    return index < lines_.size() ? std::string_view(lines_[index]) : std::string_view();
}

void YamlSource::check_scalar(int line, int column, std::string_view value) const {
    const std::string_view whole = line_text(line);
    const std::string_view text = whole.substr(std::min(static_cast<std::size_t>(column), whole.size()));
    if (text.starts_with('!')) refuse_tag(line);
    if (!leaves_quote_open(text)) return;
    // A formula may run over several lines in quotes, but it holds no colon.
    const bool closes_later = std::any_of(lines_.begin() + line + 1, lines_.end(), [&](const std::string& later) {
        return later.find(text[0]) != std::string::npos;
    });
    if (!closes_later || value.find(':') != std::string_view::npos) refuse(line, unclosed_quote);
}

void YamlSource::refuse(int line, std::string_view cause) const {
    throw InputError(fmt::format("{}: {}", place(line), cause));
}

void YamlSource::refuse_tag(int line) const {
    refuse(line, "YAML takes a leading '!' as a tag, and Dapple has no tags; to negate, write 'not'");
}

void YamlSource::refuse_stray_comma() const {
    const auto stray = std::find_if(lines_.begin(), lines_.end(), [](const std::string& line) {
        const std::size_t first = line.find_first_not_of(' ');
        return first != std::string::npos && line[first] == ',';
    });
    refuse(stray == lines_.end() ? 0 : static_cast<int>(stray - lines_.begin()),
           "a stray ',', or many empty documents");
}

void YamlSource::refuse_syntax(int line, int column, const std::string& complaint) const {
    for (int earlier = 0; earlier <= line; ++earlier) {
        const std::string_view value = value_part(line_text(earlier));
        if (leaves_quote_open(value)) refuse(earlier, unclosed_quote);
        if (line_text(earlier).find(":\u00a0") < line_text(earlier).find('#'))
            refuse(earlier, "a no-break space (U+00A0) follows a colon; YAML needs a plain one");
        if (earlier == line && value.starts_with('!')) refuse_tag(line);
    }
    const std::string_view text = line_text(line);
    std::string advice;
    if (complaint.find("anchor") != std::string::npos || complaint.find("alias") != std::string::npos) {
        advice = "; YAML takes a leading '*' as an alias, and a formula needs a value before '*'";
    } else if (text.substr(0, text.find_first_not_of(" \t")).find('\t') != std::string_view::npos) {
        advice = "; indent with spaces, not tabs";
    } else if (complaint.find("flow") != std::string::npos) {
        advice = "; a '[' or '{' on this line or above is not closed, or a comma is missing";
        if (text.find('{') < text.rfind('[')) advice += "; inside { } or [ ], a formula with a subscript needs quotes";
    } else if (complaint.find("map") != std::string::npos || complaint.find("block") != std::string::npos) {
        advice = "; check the indentation, and that each key here and above ends in a colon and a space";
    }
    refuse(line, fmt::format("not valid YAML at column {}: {}{}", column + 1, complaint, advice));
}

}  // namespace dapple

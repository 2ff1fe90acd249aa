#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace dapple {

/// The text behind a YAML parse, for mistakes that only the text shows. Lines and columns count from 0.
class YamlSource {
public:
    YamlSource(std::string bytes, std::string name, bool has_lines);

    [[nodiscard]] std::string place(int line) const;

    /// Refuses a scalar that lost a leading '!', or whose quote swallowed the lines after it.
    void check_scalar(int line, int column, std::string_view value) const;

    [[noreturn]] void refuse(int line, std::string_view cause) const;
    [[noreturn]] void refuse_tag(int line) const;
    [[noreturn]] void refuse_stray_comma() const;
    /// Passes on the parser's complaint, with the likely cause.
    [[noreturn]] void refuse_syntax(int line, int column, const std::string& complaint) const;

private:
    [[nodiscard]] std::string_view line_text(int line) const;

    std::string name_;
    bool has_lines_;
    std::vector<std::string> lines_;
};

}  // namespace dapple

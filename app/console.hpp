#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>

// Messages go to standard error and data to standard output. A closed pipe is never an error.
namespace dapple {

void set_quiet(bool quiet);

/// A line of news, unless quiet.
void say(std::string_view line);
/// A line that quiet does not hide.
void warn(std::string_view line);
/// Redraws the terminal's status line, unless quiet. The next message replaces it.
void show_status(std::string_view line);

void print_data(std::string_view text);
void print_json(const nlohmann::ordered_json& data);

}  // namespace dapple

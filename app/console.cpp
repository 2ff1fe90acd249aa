#include "app/console.hpp"

#include <cerrno>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <string>

#include "solver/support/files.hpp"

namespace dapple {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";

bool is_quiet = false;
bool shows_status = false;

void put(std::FILE* stream, std::string_view text) {
    static_cast<void>(std::fwrite(text.data(), 1, text.size(), stream));
    static_cast<void>(std::fflush(stream));
}

}  // namespace

void set_quiet(bool quiet) { is_quiet = quiet; }

void say(std::string_view line) {
    if (!is_quiet) warn(line);
}

void warn(std::string_view line) {
    put(stderr, std::string(shows_status ? erase_line : "").append(line) + "\n");
    shows_status = false;
}

void show_status(std::string_view line) {
    if (is_quiet) return;
    put(stderr, std::string(erase_line).append(line));
    shows_status = true;
}

void print_data(std::string_view text) {
    if (std::ferror(stdout) != 0) return;
    put(stdout, text);
    if (std::ferror(stdout) != 0 && errno != EPIPE) throw file_error("write", "standard output", errno);
}

void print_json(const nlohmann::ordered_json& data) {
    print_data(data.dump(2, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + "\n");
}

}  // namespace dapple

#include "checkpoints/step_names.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <charconv>
#include "solver/support/text.hpp"

namespace dapple {

std::string step_name(Step step) { return fmt::format("{:012}", step); }

std::optional<Step> step_of(const Path& path, std::string_view suffix) {
    const std::string name = path.filename().string();
    const std::size_t digits = std::min(name.find_first_not_of("0123456789"), name.size());
    if (digits != step_name(0).size() || name.substr(digits) != suffix) return std::nullopt;
    return std::stoll(name);
}

}  // namespace dapple

#include "solver/codegen/subgraph_code.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

namespace dapple {
namespace {

using Pieces = std::vector<std::string>;

/// The text around the numbers of a body's fields, tables and constants, and those numbers.
std::pair<Pieces, Pieces> split_at_numbers(const std::string& body) {
    constexpr std::string_view digits = "0123456789";
    constexpr std::array<std::string_view, 4> prefixes{"work + ", "mode_tables[", "u[", "constants["};
    Pieces text, numbers;
    std::size_t rest = 0;
    for (std::size_t first = 0, end = 0; (first = body.find_first_of(digits, end)) != std::string::npos;) {
        end = body.find_first_not_of(digits, first);
        const std::string_view before = std::string_view(body).substr(0, first);
        const auto is_whole_prefix = [&](std::string_view prefix) {
            if (!before.ends_with(prefix)) return false;
            const char previous = first > prefix.size() ? body[first - prefix.size() - 1] : ' ';
            return std::isalnum(static_cast<unsigned char>(previous)) == 0 && previous != '_';
        };
        if (std::ranges::none_of(prefixes, is_whole_prefix)) continue;
        text.emplace_back(before.substr(std::exchange(rest, end)));
        numbers.push_back(body.substr(first, end - first));
    }
    text.push_back(body.substr(rest));
    return {text, numbers};
}

}  // namespace

std::string dispatch_subgraphs(const std::vector<std::string>& bodies) {
    std::map<Pieces, std::map<std::size_t, Pieces>> alike;  // the numbers, by text and subgraph
    for (std::size_t subgraph = 0; subgraph < bodies.size(); ++subgraph) {
        auto [text, numbers] = split_at_numbers(bodies[subgraph]);
        alike[text][subgraph] = std::move(numbers);
    }
    std::string code;
    for (const auto& [text, subgraphs] : alike) {
        code += "if (false";
        for (const auto& entry : subgraphs) code += fmt::format(" || SUBGRAPH == {}", entry.first);
        code += ") {\n";
        const Pieces& usual = subgraphs.begin()->second;
        for (std::size_t i = 0; i < usual.size(); ++i) {
            code += text[i] + "(";
            for (const auto& [subgraph, numbers] : subgraphs) {
                if (numbers[i] != usual[i]) code += fmt::format("SUBGRAPH == {} ? {} : ", subgraph, numbers[i]);
            }
            code += usual[i] + ")";
        }
        code += text.back() + "}\n";
    }
    return code;
}

}  // namespace dapple

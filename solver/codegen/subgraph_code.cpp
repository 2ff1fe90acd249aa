#include "solver/codegen/subgraph_code.hpp"

#include <fmt/format.h>

#include <map>
#include <regex>

namespace dapple {
namespace {

using Pieces = std::vector<std::string>;

/// The text around the numbers of a body's fields, tables and constants, and those numbers.
std::pair<Pieces, Pieces> split_at_numbers(const std::string& body) {
    static const std::regex numbered(R"((?:\bwork \+ |\b(?:mode_tables|u|constants)\[)(\d+))");
    Pieces text, numbers;
    auto rest = body.begin();
    for (std::sregex_iterator match(body.begin(), body.end(), numbered), end; match != end; ++match) {
        text.emplace_back(rest, (*match)[1].first);
        numbers.push_back(match->str(1));
        rest = (*match)[1].second;
    }
    text.emplace_back(rest, body.end());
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

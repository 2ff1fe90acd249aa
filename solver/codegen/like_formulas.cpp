#include "solver/codegen/like_formulas.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <cctype>
#include <limits>

namespace dapple {
namespace {

/// A text as what lies around its whole numbers, and those. Digits within a name or a real literal are no such number.
struct SplitText {
    std::vector<std::string> around{""};
    std::vector<long long> numbers{};
};

SplitText split_leaf_text(const std::string& text) {
    const auto is_digit = [&](std::size_t i) { return i < text.size() && text[i] >= '0' && text[i] <= '9'; };
    const auto is_in_name = [](char own) { return std::isalnum(static_cast<unsigned char>(own)) != 0 || own == '_'; };
    SplitText split;
    for (std::size_t i = 0; i < text.size();) {
        if (!is_digit(i) || (i > 0 && is_in_name(text[i - 1]))) {
            split.around.back() += text[i++];
            continue;
        }
        long long& number = split.numbers.emplace_back();
        for (; is_digit(i); ++i) number = 10 * number + (text[i] - '0');
        if (i < text.size() && text[i] == 'u') ++i;
        split.around.emplace_back();
    }
    return split;
}

bool is_real_literal(const std::string& text) { return text.starts_with("REAL("); }

std::string text_for_all(const std::vector<std::string>& texts, LoopBody& body) {
    if (std::ranges::count(texts, texts[0]) == std::ssize(texts)) return texts[0];
    if (is_real_literal(texts[0])) return body.real_numbers(texts);
    std::vector<SplitText> splits(texts.size());
    std::ranges::transform(texts, splits.begin(), split_leaf_text);
    std::string text = splits[0].around[0];
    std::vector<long long> column(texts.size());
    for (std::size_t i = 0; i < splits[0].numbers.size(); ++i) {
        std::ranges::transform(splits, column.begin(), [&](const SplitText& own) { return own.numbers[i]; });
        text += body.whole_numbers(column) + splits[0].around[i + 1];
    }
    return text;
}

}  // namespace

std::string LoopBody::whole_numbers(const std::vector<long long>& values) {
    const long long step = values.size() > 1 ? values[1] - values[0] : 0, greatest = std::ranges::max(values);
    const bool is_int = greatest <= std::numeric_limits<std::int32_t>::max();
    const bool is_even =
        std::ranges::adjacent_find(values, [&](long long a, long long b) { return b - a != step; }) == values.end();
    if (is_even && step == 0) return fmt::format("{}{}", values[0], is_int ? "" : "u");
    if (is_even && is_int) return fmt::format("({} + {} * {})", values[0], step, counter);
    const bool is_short = greatest <= std::numeric_limits<std::uint16_t>::max();
    const std::string name = fmt::format("{}_column{}", counter, array_bytes);
    arrays += fmt::format("const {} {}[] = {{{}}};\n", is_short ? "ushort" : "uint", name, fmt::join(values, ", "));
    array_bytes += values.size() * (is_short ? sizeof(std::uint16_t) : sizeof(std::uint32_t));
    return fmt::format("{}[{}]", name, counter);
}

std::string LoopBody::real_numbers(const std::vector<std::string>& literals) {
    const std::string name = fmt::format("{}_column{}", counter, array_bytes);
    arrays += fmt::format("const real {}[] = {{{}}};\n", name, fmt::join(literals, ", "));
    array_bytes += literals.size() * sizeof(double);
    return fmt::format("{}[{}]", name, counter);
}

std::string looped_statements(const std::vector<std::string>& statements) {
    std::string text;
    for (auto first = statements.begin(); first != statements.end();) {
        const std::vector<std::string> form = split_leaf_text(*first).around;
        const auto end = std::find_if(first, statements.end(),
                                      [&](const std::string& own) { return split_leaf_text(own).around != form; });
        LoopBody body;
        body.counter = "member";
        const std::string statement = text_for_all({first, end}, body);
        text += fmt::format("{{\n{}KEEP_LOOP for (int member = 0; member < {}; ++member) {{\n{}\n}}\n}}\n", body.arrays,
                            end - first, statement);
        first = end;
    }
    return text;
}

// Place k is if(term k > greatest k - 1, k, place k - 1), and greatest k is max(greatest k - 1, term k).
std::vector<NodeId> terms_of_argmax(const Graph& graph, NodeId formula) {
    std::vector<NodeId> terms, places, greatest;
    for (; graph[formula].op == Op::choose; formula = graph[formula].operands[2]) {
        const Node& wins = graph[graph[formula].operands[0]];
        if (wins.op != Op::greater) return {};
        if (!greatest.empty() && (graph[greatest.back()].op != Op::max ||
                                  graph[greatest.back()].operands != std::vector{wins.operands[1], wins.operands[0]}))
            return {};
        terms.push_back(wins.operands[0]), greatest.push_back(wins.operands[1]);
        places.push_back(graph[formula].operands[1]);
    }
    if (terms.empty()) return {};
    terms.push_back(greatest.back()), places.push_back(formula);
    for (std::size_t i = 0; i < places.size(); ++i) {
        if (graph[places[i]].op != Op::number || graph[places[i]].value != static_cast<double>(places.size() - i))
            return {};
    }
    return {terms.rbegin(), terms.rend()};
}

std::size_t LikeFormulas::form_of(NodeId formula) {
    const auto is_new = [&](const Node& node) {
        return !forms_.contains(graph_.id_of(node)) && !text_of_(graph_.id_of(node));
    };
    for (const NodeId id : graph_.walk({formula}, is_new)) {
        if (forms_.contains(id)) continue;
        const Node& node = graph_[id];
        std::pair<std::string, std::vector<std::size_t>> form;
        if (const std::optional<std::string> text = text_of_(id)) {
            form.first =
                is_real_literal(*text) ? "REAL" : fmt::format("{}", fmt::join(split_leaf_text(*text).around, "#"));
        } else {
            form.first = describe(node.op).name;
            // A plain exponent decides how the power is computed.
            if (node.op == Op::pow && graph_[node.operands[1]].op == Op::number)
                form.first += fmt::format("{}", graph_[node.operands[1]].value);
            for (const NodeId operand : node.operands) form.second.push_back(forms_.at(operand));
        }
        forms_[id] = known_forms_.try_emplace(std::move(form), known_forms_.size()).first->second;
    }
    return forms_.at(formula);
}

// Each node of the body stands for a row: the nodes that the members have in that place.
LoopBody LikeFormulas::body_of(const std::vector<NodeId>& members, const std::string& counter) const {
    LoopBody body;
    body.counter = counter, body.count = members.size();
    using Row = std::vector<NodeId>;
    const auto operand_of = [&](Row row, std::size_t i) {
        for (NodeId& id : row) id = graph_[id].operands[i];
        return row;
    };
    const auto new_leaf = [&] { return body.graph.leaf(Op::argument, static_cast<std::uint32_t>(body.graph.size())); };
    std::map<Row, NodeId> done;
    for (std::vector<Row> waiting{members}; !waiting.empty();) {
        const Row row = waiting.back();
        const Node& node = graph_[row[0]];
        if (done.contains(row)) {
            waiting.pop_back();
        } else if (text_of_(row[0])) {
            std::vector<std::string> texts(row.size());
            std::ranges::transform(row, texts.begin(), [&](NodeId id) { return text_of_(id).value_or(""); });
            body.leaves[done[row] = new_leaf()] = text_for_all(texts, body);
        } else if (std::ranges::count(row, row[0]) == std::ssize(row)) {
            body.shared.emplace_back(done[row] = new_leaf(), row[0]);
        } else {
            std::vector<NodeId> operands;
            for (std::size_t i = 0; i < node.operands.size(); ++i) {
                Row own = operand_of(row, i);
                if (node.op == Op::pow && i == 1 && graph_[own[0]].op == Op::number) {
                    operands.push_back(body.graph.number(graph_[own[0]].value));
                } else if (const auto found = done.find(own); found != done.end()) {
                    operands.push_back(found->second);
                } else {
                    waiting.push_back(std::move(own));
                }
            }
            if (operands.size() == node.operands.size()) done[row] = body.graph.apply(node.op, operands, node.index);
        }
    }
    body.value = done.at(members);
    return body;
}

}  // namespace dapple

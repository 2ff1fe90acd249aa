#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "solver/formula/graph.hpp"

// A compiler's time grows faster than the length of straight code. So the members of a family, and the terms of a long
// sum, become loops where they differ only in the leaves that they read.
namespace dapple {

/// The text of a node that a kernel reads, and does not compute; else none.
using LeafText = std::function<std::optional<std::string>(NodeId)>;

/// One formula for all members of a loop.
struct LoopBody {
    Graph graph;
    NodeId value = 0;
    std::unordered_map<NodeId, std::string> leaves;
    std::vector<std::pair<NodeId, NodeId>> shared;  ///< A leaf, and the formula that all members share in its place.
    std::string arrays;                             ///< Of what does not rise evenly from member to member.
    std::size_t array_bytes = 0;
    std::string counter;
    std::size_t count = 0;

    /// An expression of the counter that takes these values.
    std::string whole_numbers(const std::vector<long long>& values);
    std::string real_numbers(const std::vector<std::string>& literals);
};

/// The statements in their order, with a loop for each run of them that differ only in their whole numbers.
std::string looped_statements(const std::vector<std::string>& statements);

/// The terms among which a formula finds the place of the greatest, as argmax() writes that out; else none.
std::vector<NodeId> terms_of_argmax(const Graph& graph, NodeId formula);

class LikeFormulas {
public:
    LikeFormulas(const Graph& graph, LeafText text_of) : graph_(graph), text_of_(std::move(text_of)) {}

    /// Equal for formulas that differ only in the numbers that the texts of their leaves hold.
    std::size_t form_of(NodeId formula);
    /// The members must have one form.
    [[nodiscard]] LoopBody body_of(const std::vector<NodeId>& members, const std::string& counter) const;

private:
    const Graph& graph_;
    LeafText text_of_;
    std::unordered_map<NodeId, std::size_t> forms_;
    std::map<std::pair<std::string, std::vector<std::size_t>>, std::size_t> known_forms_;
};

}  // namespace dapple

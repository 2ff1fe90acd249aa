#include "solver/formula/graph.hpp"

#include <bit>
#include <utility>
#include "solver/support/hash.hpp"

namespace dapple {
namespace {

constexpr NodeId no_node = ~NodeId{0};

std::uint64_t written_bits(const Node& node) {
    return node.op == Op::number ? std::bit_cast<std::uint64_t>(node.value) : 0;
}

/// The place of a node among those of a table, or the free one where it belongs.
NodeId& place_in(std::vector<NodeId>& table, const std::vector<Node>& nodes, const Node& node) {
    std::uint64_t hash =
        hash_combine(written_bits(node), std::uint64_t{node.index} << 8U | static_cast<unsigned>(node.op));
    for (const NodeId operand : node.operands) hash = hash_combine(hash, operand);
    for (;; ++hash) {
        NodeId& id = table[hash & (table.size() - 1)];
        if (id == no_node) return id;
        const Node& own = nodes[id];
        if (own.op == node.op && own.index == node.index && own.operands == node.operands &&
            written_bits(own) == written_bits(node))
            return id;
    }
}

/// Most walks are short, and a model of many species takes very many. So it holds only the blocks of 64 nodes that a
/// walk meets, with open addressing.
class SeenNodes {
public:
    /// Whether it is new.
    bool insert(NodeId id) {
        if (2 * count_ >= blocks_.size()) {
            for (const Block& own : std::exchange(blocks_, std::vector<Block>(std::max<std::size_t>(16, 4 * count_)))) {
                if (own.bits != 0) find(own.number) = own;
            }
        }
        Block& block = find(id / 64);
        if (block.bits == 0) block.number = id / 64, ++count_;
        const std::uint64_t bit = std::uint64_t{1} << id % 64;
        return (std::exchange(block.bits, block.bits | bit) & bit) == 0;
    }

private:
    struct Block {
        NodeId number = 0;
        std::uint64_t bits = 0;
    };

    Block& find(NodeId number) {
        for (std::size_t place = number * std::uint64_t{0x9e3779b97f4a7c15} >> 32U;; ++place) {
            Block& block = blocks_[place & (blocks_.size() - 1)];
            if (block.bits == 0 || block.number == number) return block;
        }
    }

    std::vector<Block> blocks_;
    std::size_t count_ = 0;
};

}  // namespace

unsigned own_uses(Op op) {
    switch (op) {
        case Op::parameter: return uses_parameter;
        case Op::time: return uses_time;
        case Op::coordinate: return uses_position;
        case Op::species: return uses_species;
        case Op::rand:
        case Op::randn: return uses_random;
        case Op::input: return uses_input;
        default: break;
    }
    if (is_history(op)) return uses_species;
    if (is_operator(op)) return uses_derivative;
    if (op >= Op::profile && op <= Op::mirror) return uses_position;
    return is_reduction(op) ? uses_reduction : 0U;
}

NodeId Graph::number(double value) { return intern({Op::number, 0, {}, value}); }

NodeId Graph::parameter(std::uint32_t index, double value) {
    return intern({Op::parameter, index, {}, value, uses_parameter});
}

NodeId Graph::leaf(Op op, std::uint32_t index) { return intern({op, index, {}, 0, own_uses(op), op != Op::time}); }

NodeId Graph::apply(Op op, std::vector<NodeId> operands, std::uint32_t index) {
    Node node{op, index, std::move(operands), 0, own_uses(op), own_uses(op) != 0};
    Arguments values{};
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
        const Node& operand = nodes_[node.operands[i]];
        node.uses |= operand.uses;
        node.is_field = (node.is_field || operand.is_field) && !is_reduction(op);
        values.at(i) = operand.value;
    }
    if (node.is_constant()) node.value = describe(op).apply(values);
    return node.uses == 0 ? number(node.value) : intern(std::move(node));
}

NodeId Graph::intern(Node node) {
    if (2 * size() >= table_.size()) {
        table_.assign(std::max<std::size_t>(64, 2 * table_.size()), no_node);
        for (NodeId id = 0; id < size(); ++id) place_in(table_, nodes_, nodes_[id]) = id;
    }
    NodeId& id = place_in(table_, nodes_, node);
    if (id != no_node) return id;
    id = static_cast<NodeId>(size());
    if (node.is_constant() && !node.operands.empty()) derived_constants_.push_back(id);
    nodes_.push_back(std::move(node));
    return id;
}

void Graph::update_constants() {
    for (const NodeId id : derived_constants_) {
        Node& node = nodes_[id];
        Arguments values{};
        for (std::size_t i = 0; i < node.operands.size(); ++i) values.at(i) = nodes_[node.operands[i]].value;
        node.value = describe(node.op).apply(values);
    }
}

std::vector<NodeId> Graph::walk(const std::vector<NodeId>& roots, const Filter& descend) const {
    std::vector<NodeId> order;
    SeenNodes seen;
    std::vector<std::pair<NodeId, std::size_t>> path;  // a node, and its next operand to visit
    for (const NodeId root : roots) {
        if (seen.insert(root)) path.emplace_back(root, 0);
        while (!path.empty()) {
            const Node& node = nodes_[path.back().first];
            const std::size_t next = path.back().second++;
            if (next == node.operands.size() || (descend && !descend(node))) {
                order.push_back(path.back().first);
                path.pop_back();
            } else if (seen.insert(node.operands[next])) {
                path.emplace_back(node.operands[next], 0);
            }
        }
    }
    return order;
}

}  // namespace dapple

#include "solver/formula/calculus.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <numbers>

namespace dapple {
namespace {

/// (exp(a) - f)/a cancels near 0, where the Taylor series takes over.
Formula exprel_slope(Formula a, Formula f) {
    constexpr int last_term = 12;
    constexpr double near = 0.3;
    Formula series = a.number(0);
    for (int n = last_term; n >= 0; --n) series = series * a + a.number((n + 1) / std::tgamma(n + 3));
    return choose(a.call(Op::abs).call(Op::less, a.number(near)), series, (a.call(Op::exp) - f) / a);
}

Formula no_slope(Op op, Formula a) {
    if (!can_jump(op)) throw std::logic_error(fmt::format("{}() has no derivative", describe(op).name));
    return a.number(0);
}

/// The slope of f = op(a).
Formula slope(Op op, Formula a, Formula f) {
    const Formula one = a.number(1);
    switch (op) {
        case Op::negate: return -one;
        case Op::sin: return a.call(Op::cos);
        case Op::cos: return -a.call(Op::sin);
        case Op::tan: return one + f * f;
        case Op::asin: return one / (one - a * a).call(Op::sqrt);
        case Op::acos: return -one / (one - a * a).call(Op::sqrt);
        case Op::atan: return one / (one + a * a);
        case Op::sinh: return a.call(Op::cosh);
        case Op::cosh: return a.call(Op::sinh);
        case Op::tanh: return one - f * f;
        case Op::exp: return f;
        case Op::log: return one / a;
        case Op::log10: return a.number(std::numbers::log10e) / a;
        case Op::sqrt: return a.number(0.5) / f;
        case Op::abs: return a.call(Op::sign);
        case Op::expm1: return a.call(Op::exp);
        case Op::log1p: return one / (one + a);
        case Op::exprel: return exprel_slope(a, f);
        case Op::sech: return -f * a.call(Op::tanh);
        case Op::erfc: return -slope(Op::erf, a, f);
        case Op::erf: return a.number(2 * std::numbers::inv_sqrtpi) * (-(a * a)).call(Op::exp);
        case Op::recorded: return one;
        default: return no_slope(op, a);
    }
}

Formula chain(Op op, const std::vector<Formula>& x, const std::vector<Formula>& dx, Formula f) {
    if (x.size() == 1) return slope(op, x[0], f) * dx[0];
    const Formula a = x[0], b = x[1], da = dx[0], db = dx[1];
    switch (op) {
        case Op::add: return da + db;
        case Op::subtract: return da - db;
        case Op::multiply: return da * b + a * db;
        case Op::divide: return (da - f * db) / b;
        case Op::ratio: return choose(b, (da - f * db) / b, x[2] * db);
        case Op::pow:
            return b * (b.is(2) ? a : a.call(Op::pow, b - a.number(1))) * da +
                   (db.is(0) ? db : choose(f, f * a.call(Op::log), a.number(0)) * db);
        case Op::atan2: return (b * da - a * db) / (a * a + b * b);
        case Op::hypot: return choose(f, (a * da + b * db) / f, a.number(0));
        case Op::mod: return da - (a / b).call(Op::floor) * db;
        case Op::min: return choose(a.call(Op::less, b), da, db);
        case Op::max: return choose(a.call(Op::greater, b), da, db);
        case Op::choose: return choose(a, dx[1], dx[2]);
        default: return no_slope(op, a);
    }
}

}  // namespace

Formula differentiate_operation(Graph& graph, NodeId id, const std::function<Formula(NodeId)>& slope_of) {
    const Node node = graph[id];
    std::vector<Formula> x, dx;
    for (const NodeId operand : node.operands) {
        x.push_back({&graph, operand});
        dx.push_back(slope_of(operand));
    }
    if (std::ranges::all_of(dx, [](Formula d) { return d.is(0); })) return zero(graph);
    if (node.op == Op::series) return {&graph, graph.apply(node.op, node.operands, node.index + 1)};
    if (node.op == Op::staged && graph[dx[0].id].is_constant()) return dx[0];
    constexpr std::array linear{Op::neighbour, Op::total, Op::staged, Op::forward, Op::inverse, Op::mirror};
    if (std::ranges::count(linear, node.op) > 0) return {&graph, graph.apply(node.op, {dx[0].id}, node.index)};
    return chain(node.op, x, dx, {&graph, id});
}

Formula differentiate(Graph& graph, NodeId root, const std::function<bool(NodeId)>& is_known,
                      const std::function<Formula(NodeId)>& known) {
    std::unordered_map<NodeId, Formula> slopes;
    for (const NodeId id : graph.walk({root}, [&](const Node& node) { return !is_known(graph.id_of(node)); })) {
        slopes.emplace(id, is_known(id) ? known(id) : differentiate_operation(graph, id, [&](NodeId operand) {
                           return slopes.at(operand);
                       }));
    }
    return slopes.at(root);
}

bool can_jump(Op op) {
    return (op >= Op::less && op <= Op::logical_not) || op == Op::sign || op == Op::floor || op == Op::mod ||
           op == Op::choose || op == Op::heaviside;
}

Parity ParityFinder::operator()(NodeId root) {
    const auto is_pointwise = [](const Node& node) { return node.is_field && describe(node.op).apply != nullptr; };
    const auto is_open = [&](const Node& node) { return is_pointwise(node) && !found_.contains(graph_.id_of(node)); };
    for (const NodeId id : graph_.walk({root}, is_open)) {
        if (found_.contains(id)) continue;
        const Node& node = graph_[id];
        const Parity parity = !node.is_field ? Parity::even : is_pointwise(node) ? of_operation(node) : of_leaf_(node);
        found_[id] = parity;
    }
    return found_.at(root);
}

Parity ParityFinder::of_operation(const Node& node) const {
    const auto count = [&](Parity parity) {
        return std::count_if(node.operands.begin(), node.operands.end(),
                             [&](NodeId id) { return found_.at(id) == parity; });
    };
    if (count(Parity::neither) > 0) return Parity::neither;
    if (count(Parity::odd) == 0) return Parity::even;
    switch (node.op) {
        case Op::add:
        case Op::subtract: return count(Parity::even) == 0 ? Parity::odd : Parity::neither;
        case Op::multiply:
        case Op::ratio:
        case Op::divide: return count(Parity::odd) == 1 ? Parity::odd : Parity::even;
        case Op::pow: {
            const Node& exponent = graph_[node.operands[1]];
            if (exponent.op != Op::number || exponent.value != std::floor(exponent.value)) return Parity::neither;
            return std::fmod(exponent.value, 2) == 0 ? Parity::even : Parity::odd;
        }
        default: break;
    }
    constexpr std::array odd_functions{Op::negate, Op::sin,  Op::tan, Op::asin, Op::atan,
                                       Op::sinh,   Op::tanh, Op::erf, Op::sign};
    constexpr std::array even_functions{Op::cos, Op::cosh, Op::abs, Op::hypot, Op::sech};
    if (std::count(odd_functions.begin(), odd_functions.end(), node.op) > 0) return Parity::odd;
    return std::count(even_functions.begin(), even_functions.end(), node.op) > 0 ? Parity::even : Parity::neither;
}

}  // namespace dapple

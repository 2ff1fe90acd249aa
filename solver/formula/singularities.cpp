#include "solver/formula/singularities.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

#include "solver/formula/algebra.hpp"

namespace dapple {
namespace {

/// The formulas of rate laws are small, and a large formula must not take quadratic time.
constexpr std::size_t most_linear_nodes = 64, most_attempts = 400;

bool are_close(double a, double b) { return std::abs(a - b) <= 1e-14 * std::max(std::abs(a), std::abs(b)); }

/// offset + the sum of coefficient * variable.
struct LinearForm {
    Formula offset;
    std::map<NodeId, Formula> terms{};
};

/// A formula that equals zero * regular, where `regular` is smooth and not 0 at zero = 0.
struct Vanishing {
    Formula zero, regular;
};

class SingularityRemover {
public:
    explicit SingularityRemover(Graph& graph) : graph_(graph) {}

    NodeId remove(NodeId product) {
        std::vector<Factor> factors = factors_of(graph_, product);
        if (std::ranges::none_of(factors, &Factor::divides)) return product;
        bool has_changed = false;
        while (cancel_one(factors)) has_changed = true;
        return has_changed ? product_of(graph_, factors).id : product;
    }

private:
    Formula formula(NodeId id) { return {&graph_, id}; }
    Formula number(double value) { return formula(graph_.number(value)); }
    [[nodiscard]] double value(Formula constant) const { return graph_[constant.id].value; }

    /// Only a division that passes through a function counts, so that u*v/u stays as it was written.
    bool cancel_one(std::vector<Factor>& factors) {
        for (Factor& below : factors) {
            if (!below.divides) continue;
            for (const NodeId zero : zeros_of(below.node)) {
                for (Factor& above : factors) {
                    if (above.divides) continue;
                    functions_passed_ = 0;
                    const auto top = divided(above.node, zero), bottom = top ? divided(below.node, zero) : top;
                    if (!top || !bottom || functions_passed_ == 0) continue;
                    above.node = top->id;
                    below.node = bottom->id;
                    return true;
                }
            }
        }
        return false;
    }

    /// Formulas that vanish where a factor does.
    std::vector<NodeId> zeros_of(NodeId factor) {
        const Node node = graph_[factor];
        if (node.op == Op::number || ++attempts_ > most_attempts) return {};
        const std::optional<Vanishing> function = as_vanishing(factor);
        if (!function && !is_whole_power(node)) return {factor};
        std::vector<NodeId> zeros;
        for (const Factor& part : factors_of(graph_, function ? function->zero.id : node.operands[0])) {
            if (!part.divides) std::ranges::copy(zeros_of(part.node), std::back_inserter(zeros));
        }
        // In (V - V0)/k it is V that meets its limit, and seldom k.
        std::stable_partition(zeros.begin(), zeros.end(), [&](NodeId zero) { return !graph_[zero].is_constant(); });
        return zeros;
    }

    [[nodiscard]] bool is_whole_power(const Node& node) const {
        if (node.op != Op::pow) return false;
        const Node& exponent = graph_[node.operands[1]];
        return exponent.op == Op::number && exponent.value >= 2 && exponent.value == std::floor(exponent.value);
    }

    /// dividend/zero with no division by it; none if the dividend does not vanish with it.
    std::optional<Formula> divided(NodeId dividend, NodeId zero) {
        const Node node = graph_[dividend];
        if (dividend == zero) return number(1);
        if (node.op == Op::number || ++attempts_ > most_attempts) return std::nullopt;
        if (const auto ratio = constant_ratio(dividend, zero)) return ratio;
        if (const auto function = as_vanishing(dividend)) {
            if (const auto inner = divided(function->zero.id, zero)) {
                ++functions_passed_;
                return *inner * function->regular;
            }
        }
        if (node.operands.empty()) return std::nullopt;
        const Formula a = formula(node.operands.front()), b = formula(node.operands.back());
        const bool is_sum = node.op == Op::add || node.op == Op::subtract;
        if (!is_sum && !is_whole_power(node) && node.op != Op::negate && node.op != Op::multiply &&
            node.op != Op::divide)
            return std::nullopt;
        const std::optional<Formula> first = divided(a.id, zero);
        if (is_sum || (node.op == Op::multiply && !first)) {
            const std::optional<Formula> second = divided(b.id, zero);
            if (!second || (is_sum && !first)) return std::nullopt;
            return formula(graph_.apply(node.op, {first.value_or(a).id, second->id}));
        }
        if (!first) return std::nullopt;
        if (node.op == Op::pow) return *first * (b.is(2) ? a : a.call(Op::pow, b - number(1)));
        return node.op == Op::negate ? -*first : first->call(node.op, b);
    }

    /// In a constant, the variables are the parameters.
    std::optional<LinearForm> linear_form(NodeId root) {
        const bool is_constant = graph_[root].is_constant();
        const auto is_coefficient = [&](NodeId id) {
            return is_constant ? graph_[id].op == Op::number : graph_[id].is_constant();
        };
        LinearForm form{number(0)};
        std::vector<Summand> waiting{{number(1), root}};
        for (std::size_t visited = 0; !waiting.empty(); ++visited) {
            if (visited == most_linear_nodes) return std::nullopt;
            const auto [scale, id] = waiting.back();
            waiting.pop_back();
            const Node node = graph_[id];
            if (is_coefficient(id)) {
                form.offset = form.offset + scale * formula(id);
            } else if (node.op == Op::add || node.op == Op::subtract || node.op == Op::negate) {
                if (node.op != Op::negate) waiting.push_back({scale, node.operands[0]});
                waiting.push_back({node.op == Op::add ? scale : -scale, node.operands.back()});
            } else if ((node.op == Op::multiply || node.op == Op::divide) && is_coefficient(node.operands[1])) {
                waiting.push_back({scale.call(node.op, formula(node.operands[1])), node.operands[0]});
            } else if (node.op == Op::multiply && is_coefficient(node.operands[0])) {
                waiting.push_back({scale * formula(node.operands[0]), node.operands[1]});
            } else if (const auto [term, is_new] = form.terms.emplace(id, scale); !is_new) {
                term->second = term->second + scale;
            }
        }
        return form;
    }

    std::optional<Formula> constant_ratio(NodeId dividend, NodeId divisor) {
        const std::optional<LinearForm> top = linear_form(dividend), bottom = linear_form(divisor);
        if (!top || !bottom || top->terms.empty() || top->terms.size() != bottom->terms.size()) return std::nullopt;
        const Formula ratio = top->terms.begin()->second / bottom->terms.begin()->second;
        const auto is_scaled = [&](Formula ours, Formula theirs) {
            return are_close(value(ours), value(ratio) * value(theirs));
        };
        for (const auto& [variable, coefficient] : top->terms) {
            const auto other = bottom->terms.find(variable);
            if (other == bottom->terms.end() || !is_scaled(coefficient, other->second)) return std::nullopt;
        }
        return is_scaled(top->offset, bottom->offset) ? std::optional(ratio) : std::nullopt;
    }

    /// The logarithm of a product of exponentials, and of powers of positive constants.
    std::optional<Formula> exponent_of(NodeId id) {
        Formula sum = number(0);
        for (const auto& [factor, divides] : factors_of(graph_, id)) {
            const Node node = graph_[factor];
            if (node.op != Op::exp && node.op != Op::pow) return std::nullopt;
            Formula exponent = formula(node.operands.back());
            if (node.op == Op::pow) {
                const Formula base = formula(node.operands[0]);
                if (!graph_[base.id].is_constant() || !(value(base) > 0)) return std::nullopt;
                exponent = exponent * base.call(Op::log);
            }
            sum = divides ? sum - exponent : sum + exponent;
        }
        return sum;
    }

    /// a exp(p) + b exp(q) = -b exp(q) z exprel(z), with z = p - q + log(-a/b).
    std::optional<Vanishing> as_difference_of_exponentials(NodeId id) {
        const std::optional<LinearForm> form = linear_form(id);
        if (!form || form->terms.size() != (form->offset.is(0) ? 2 : 1)) return std::nullopt;
        const auto& [first, a] = *form->terms.begin();
        const auto& [last, last_coefficient] = *form->terms.rbegin();
        const bool has_two = first != last;
        const Formula b = has_two ? last_coefficient : form->offset;
        const std::optional<Formula> p = exponent_of(first), q = has_two ? exponent_of(last) : number(0);
        if (!p || !q || !(value(a) * value(b) < 0)) return std::nullopt;
        const Formula z = *p - *q + (are_close(value(a), -value(b)) ? number(0) : (-a / b).call(Op::log));
        return Vanishing{z, -b * (has_two ? formula(last) : number(1)) * z.call(Op::exprel)};
    }

    std::optional<Vanishing> as_vanishing(NodeId id) {
        const Node node = graph_[id];
        if (node.op == Op::add || node.op == Op::subtract) return as_difference_of_exponentials(id);
        if (node.operands.size() != 1) return std::nullopt;
        const Formula z = formula(node.operands[0]);
        const auto ratio = [&](Formula function, Formula argument, double slope) {
            return Vanishing{argument, formula(graph_.apply(Op::ratio, {function.id, argument.id, number(slope).id}))};
        };
        switch (node.op) {
            case Op::expm1: return Vanishing{z, z.call(Op::exprel)};
            case Op::sin:
            case Op::tan:
            case Op::asin:
            case Op::atan:
            case Op::sinh:
            case Op::tanh: return ratio(formula(id), z, 0);
            case Op::erf: return ratio(formula(id), number(2 * std::numbers::inv_sqrtpi) * z, 0);
            case Op::log1p: return ratio(formula(id), z, -0.5);
            case Op::log: return ratio(formula(id), z - number(1), -0.5);
            default: return std::nullopt;
        }
    }

    Graph& graph_;
    std::size_t attempts_ = 0, functions_passed_ = 0;
};

}  // namespace

NodeId remove_singularity(Graph& graph, NodeId product) { return SingularityRemover(graph).remove(product); }

}  // namespace dapple

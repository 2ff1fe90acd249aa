#include "solver/language/complex_numbers.hpp"

#include <cmath>

#include "solver/formula/algebra.hpp"

namespace dapple {
namespace {

struct ComplexFormula {
    Formula re, im;

    static ComplexFormula of(const Quantity& scalar, Graph& graph) {
        return {{&graph, scalar.components[0]}, {&graph, scalar.part(true, graph).components[0]}};
    }
    static ComplexFormula polar(Formula modulus, Formula phase) {
        return {modulus * phase.call(Op::cos), modulus * phase.call(Op::sin)};
    }

    [[nodiscard]] Quantity quantity() const { return {{0, true}, {re.id, im.id}, true}; }
    [[nodiscard]] ComplexFormula times(const ComplexFormula& other) const {
        const std::array terms{re * other.re, im * other.im, re * other.im, im * other.re};
        return {terms[0] - terms[1], terms[2] + terms[3]};
    }
    [[nodiscard]] Formula modulus() const { return re.call(Op::hypot, im); }
    [[nodiscard]] Formula phase() const { return im.call(Op::atan2, re); }
    [[nodiscard]] ComplexFormula exp() const { return polar(re.call(Op::exp), im); }
    [[nodiscard]] ComplexFormula log() const { return {modulus().call(Op::log), phase()}; }
    [[nodiscard]] ComplexFormula to_real_power(Formula exponent) const {
        const Formula size = modulus().call(Op::pow, exponent);
        return polar(size, exponent * phase());
    }
    [[nodiscard]] ComplexFormula to_whole_power(unsigned exponent) const {
        ComplexFormula power{re.number(1), re.number(0)};
        for (ComplexFormula factor = *this; exponent > 0; exponent /= 2) {
            if (exponent % 2 == 1) power = power.times(factor);
            if (exponent > 1) factor = factor.times(factor);
        }
        return power;
    }
};

}  // namespace

NodeId squared_length(const Quantity& value, Graph& graph) {
    Formula sum = zero(graph);
    for (const NodeId component : value.components) sum = sum + Formula{&graph, component}.call(Op::pow, sum.number(2));
    return sum.id;
}

Quantity reciprocal(const Quantity& value, Graph& graph) {
    const ComplexFormula z = ComplexFormula::of(value, graph);
    const Formula square{&graph, squared_length(value, graph)};
    return ComplexFormula{z.re / square, -z.im / square}.quantity();
}

Quantity complex_product(const Quantity& first, const Quantity& second, Graph& graph) {
    const ComplexFormula factor = ComplexFormula::of(first, graph);
    return factor.times(ComplexFormula::of(second, graph)).quantity();
}

Components lower_real_part(const Application& call) { return call.operands[0].part(false, call.graph).components; }

Components lower_imaginary_part(const Application& call) { return call.operands[0].part(true, call.graph).components; }

Components lower_conjugate(const Application& call) {
    Components results = call.operands[0].components;
    for (std::size_t i = call.expression.type.size(call.scope.dimensions); i < results.size(); ++i)
        results[i] = call.apply(Op::negate, {results[i]});
    return results;
}

Components lower_phase(const Application& call) {
    return {ComplexFormula::of(call.operands[0], call.graph).phase().id};
}

Components lower_length(const Application& call) {
    const Components& components = call.operands[0].components;
    NodeId length = components.size() == 1 ? call.apply(Op::abs, components) : components[0];
    for (std::size_t i = 1; i < components.size(); ++i) length = call.apply(Op::hypot, {length, components[i]});
    return {length};
}

Components lower_complex_power(const Application& call) {
    constexpr double highest_by_products = 64;
    const ComplexFormula base = ComplexFormula::of(call.operands[0], call.graph);
    const ComplexFormula exponent = ComplexFormula::of(call.operands[1], call.graph);
    if (!exponent.im.is(0)) return exponent.times(base.log()).exp().quantity().components;
    const double count = call.graph[exponent.re.id].value;
    if (!exponent.re.is(std::round(count)) || std::abs(count) > highest_by_products)
        return base.to_real_power(exponent.re).quantity().components;
    const Quantity power = base.to_whole_power(static_cast<unsigned>(std::abs(count))).quantity();
    return (count < 0 ? reciprocal(power, call.graph) : power).components;
}

Components lower_complex_function(const Application& call) {
    const ComplexFormula z = ComplexFormula::of(call.operands[0], call.graph);
    const auto product = [&](Op of_real, Op of_imaginary) {
        const Formula first = z.re.call(of_real);
        return first * z.im.call(of_imaginary);
    };
    const auto value = [&]() -> ComplexFormula {
        switch (call.expression.op) {
            case Op::exp: return z.exp();
            case Op::log: return z.log();
            case Op::sin: return {product(Op::sin, Op::cosh), product(Op::cos, Op::sinh)};
            case Op::cos: return {product(Op::cos, Op::cosh), -product(Op::sin, Op::sinh)};
            case Op::sinh: return {product(Op::sinh, Op::cos), product(Op::cosh, Op::sin)};
            case Op::cosh: return {product(Op::cosh, Op::cos), product(Op::sinh, Op::sin)};
            default: return z.to_real_power(z.re.number(0.5));
        }
    };
    return value().quantity().components;
}

}  // namespace dapple

#include "solver/language/rules.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "solver/formula/algebra.hpp"
#include "solver/language/complex_numbers.hpp"
#include "solver/language/partial_derivatives.hpp"

// The order in which a rule makes its nodes reaches the kernels, and so the last bits of a run.
namespace dapple {
namespace {

/// A scalar operand serves every component.
Components on_each_component(const Application& call, Op op, std::uint32_t index = 0) {
    Components results;
    for (std::size_t i = 0; i < call.expression.type.size(call.scope.dimensions); ++i) {
        std::vector<NodeId> scalars(call.operands.size());
        std::ranges::transform(call.operands, scalars.begin(), [&](const Quantity& operand) {
            return operand.components[operand.type.rank == 0 ? 0 : i];
        });
        results.push_back(call.apply(op, scalars, index));
    }
    return results;
}

NodeId sum_along_axes(const Application& call, const std::function<NodeId(std::size_t)>& term) {
    Components terms;
    for (std::size_t axis = 0; axis < call.scope.dimensions; ++axis) terms.push_back(term(axis));
    NodeId sum = terms[0];
    for (std::size_t i = 1; i < terms.size(); ++i) sum = call.apply(Op::add, {sum, terms[i]});
    return sum;
}

/// Round an axis the unit vectors turn, which adds terms to these derivatives.
void refuse_curvature(const Application& call, std::size_t highest_rank) {
    if (const Type type = call.operands[0].type; call.scope.is_radial && type.rank > highest_rank)
        call.refuse(fmt::format("with domain.symmetry, {}() cannot take {}; write out its components",
                                call.expression.token.text, type.name()));
}

Components lower_by_component(const Application& call) { return on_each_component(call, call.expression.op); }

Components lower_laplacian(const Application& call) {
    refuse_curvature(call, 0);
    return lower_by_component(call);
}

/// The direction of the derivative is the first subscript, so that dot(v, grad(w)) is (v . nabla) w.
Components lower_gradient(const Application& call) {
    refuse_curvature(call, 0);
    Components results;
    for (std::uint32_t axis = 0; axis < call.scope.dimensions; ++axis) {
        for (const NodeId field : call.operands[0].components)
            results.push_back(call.apply(Op::derivative, {field}, axis));
    }
    return results;
}

Components lower_divergence(const Application& call) {
    refuse_curvature(call, 1);
    const Components& flux = call.operands[0].components;
    Components results(flux.size() / call.scope.dimensions);
    for (std::size_t i = 0; i < results.size(); ++i) {
        results[i] = sum_along_axes(call, [&](std::size_t axis) {
            const auto index = axis == 0 && call.scope.is_radial ? radial_divergence : static_cast<std::uint32_t>(axis);
            return call.apply(Op::derivative, {flux[axis * results.size() + i]}, index);
        });
    }
    return results;
}

/// Over the last subscript of the first, and the first of the second.
Components lower_dot(const Application& call) {
    const Components &left = call.operands[0].components, &right = call.operands[1].components;
    const std::size_t dimensions = call.scope.dimensions, columns = right.size() / dimensions;
    Components results;
    for (std::size_t row = 0; row < left.size() / dimensions; ++row) {
        for (std::size_t column = 0; column < columns; ++column) {
            results.push_back(sum_along_axes(call, [&](std::size_t axis) {
                return call.apply(Op::multiply, {left[row * dimensions + axis], right[axis * columns + column]});
            }));
        }
    }
    return results;
}

/// With the factors in one order, so that outer(f, f) is symmetric node for node.
Components lower_outer(const Application& call) {
    const Components &left = call.operands[0].components, &right = call.operands[1].components;
    Components results;
    for (std::size_t row = 0; row < left.size(); ++row) {
        for (std::size_t column = 0; column < right.size(); ++column) {
            results.push_back(row <= column ? call.apply(Op::multiply, {left[row], right[column]})
                                            : call.apply(Op::multiply, {right[column], left[row]}));
        }
    }
    return results;
}

Components lower_vec(const Application& call) {
    Components results;
    for (const Quantity& row : call.operands)
        results.insert(results.end(), row.components.begin(), row.components.end());
    return results;
}

Components lower_identity(const Application& call) {
    const std::size_t dimensions = call.scope.dimensions;
    Components results(dimensions * dimensions);
    for (std::size_t i = 0; i < results.size(); ++i) results[i] = call.graph.number(i % (dimensions + 1) == 0 ? 1 : 0);
    return results;
}

Components lower_transpose(const Application& call) {
    const std::size_t dimensions = call.scope.dimensions;
    Components results(dimensions * dimensions);
    for (std::size_t i = 0; i < results.size(); ++i)
        results[i] = call.operands[0].components[i % dimensions * dimensions + i / dimensions];
    return results;
}

Components lower_trace(const Application& call) {
    return {sum_along_axes(
        call, [&](std::size_t axis) { return call.operands[0].components[axis * (call.scope.dimensions + 1)]; })};
}

Components lower_along_axis(const Application& call) {
    return on_each_component(call, Op::derivative, axis_named(call.expression.token, call.scope));
}

template <Op distribution>
Components lower_random(const Application& call) {
    return {call.graph.leaf(distribution, call.next_random_stream())};
}

Components lower_influx(const Application& call) {
    const auto wall = static_cast<std::uint32_t>(call.graph[call.operands[1].components[0]].value);
    Components results;
    for (const NodeId species : call.operands[0].components) {
        if (call.graph[species].op != Op::species || stands_for_rate(call.graph[species]))
            call.refuse(std::string(call.expression.rule->expectation));
        results.push_back(call.graph.apply(Op::influx, {species}, wall));
    }
    return results;
}

Components joined(Components real, const Components& imaginary) {
    real.insert(real.end(), imaginary.begin(), imaginary.end());
    return real;
}

/// On the imaginary parts of the operands that `is_imaginary` accepts, and the real parts of the others.
Components lower_on_parts(const Rule& rule, Application call, const std::function<bool(std::size_t)>& is_imaginary) {
    for (std::size_t i = 0; i < call.operands.size(); ++i)
        call.operands[i] = call.operands[i].part(is_imaginary(i), call.graph);
    return rule.lower(call);
}

Components lower_bilinear(const Rule& rule, const Application& call) {
    const auto product = [&](bool first, bool second) {
        return lower_on_parts(rule, call, [&](std::size_t i) { return i == 0 ? first : second; });
    };
    const auto combined = [&](Op op, Components sum, const Components& terms) {
        for (std::size_t i = 0; i < sum.size(); ++i) sum[i] = call.apply(op, {sum[i], terms[i]});
        return sum;
    };
    const std::array products{product(false, false), product(true, true), product(false, true), product(true, false)};
    const Components real = combined(Op::subtract, products[0], products[1]);
    return joined(real, combined(Op::add, products[2], products[3]));
}

Components lower_complex_quotient(const Application& call) {
    Expression product = call.expression;
    product.op = Op::multiply;
    return lower_bilinear({"*", {}, Shape::any, lower_by_component},
                          {product,
                           {call.operands[0], reciprocal(call.operands[1], call.graph)},
                           call.scope,
                           call.graph,
                           call.next_random_stream,
                           true});
}

}  // namespace

NodeId Application::apply(Op op, const std::vector<NodeId>& scalars, std::uint32_t index) const {
    if (!is_expanded) return graph.apply(op, scalars, index);
    const auto is = [&](std::size_t i, double number) { return graph[scalars[i]].is_number(number); };
    const Formula first{&graph, scalars[0]}, last{&graph, scalars.back()};
    if (op == Op::negate) return (-first).id;
    if (op == Op::add && (is(0, 0) || is(1, 0))) return (first + last).id;
    if (op == Op::subtract && (is(0, 0) || is(1, 0))) return (first - last).id;
    if (op == Op::multiply && (is(0, 0) || is(1, 0) || is(0, 1) || is(1, 1))) return (first * last).id;
    if (op == Op::divide) return (first / last).id;
    if (op == Op::choose) return choose(first, {&graph, scalars[1]}, last).id;
    const bool is_linear = is_operator(op) || op == Op::mean || op == Op::integral;
    if (is_linear && (is(0, 0) || (op == Op::convolve && is(1, 0)))) return graph.number(0);
    return graph.apply(op, scalars, index);
}

std::optional<Type> Rule::type_for(const std::vector<Type>& given, std::size_t dimensions) const {
    if (given.size() != operands.size() + (repeats_for_axes ? dimensions - 1 : 0)) return {};
    std::optional<std::size_t> common_rank;
    bool is_complex = false;
    for (std::size_t i = 0; i < given.size(); ++i) {
        const Shape shape = operand(i);
        if (shape == Shape::any && !common_rank) common_rank = given[i].rank;
        const bool fits = shape == Shape::real  ? given[i].is_real_scalar()
                          : shape == Shape::any ? given[i].rank == common_rank
                                                : given[i].rank == static_cast<std::size_t>(shape);
        if (!fits) return {};
        is_complex = is_complex || given[i].is_complex;
    }
    return Type{result == Shape::any ? common_rank.value_or(0) : static_cast<std::size_t>(result),
                is_complex && extension != Extension::to_real};
}

Quantity Rule::apply(const Application& call) const {
    Quantity value{call.expression.type, {}, call.is_expanded};
    if (!value.type.is_complex || extension == Extension::own) {
        value.components = lower(call);
    } else if (extension == Extension::bilinear) {
        value.components = lower_bilinear(*this, call);
    } else {
        const Components real = lower_on_parts(*this, call, [](std::size_t) { return false; });
        value.components =
            joined(real, lower_on_parts(*this, call, [&](std::size_t i) { return operand(i) != Shape::real; }));
    }
    if (name == "abs") value.square = squared_length(call.operands[0], call.graph);
    return value;
}

std::span<const Rule> language_rules() {
    using enum Shape;
    using enum Extension;
    constexpr std::string_view of_gradient = "grad() takes one scalar or one vector";
    constexpr std::string_view of_divergence = "div() takes one vector, such as D*grad(u), or one tensor";
    constexpr std::string_view of_dot = "dot() takes two vectors or tensors";
    constexpr std::string_view of_vec = "vec() takes one scalar for each axis, or for a tensor one vector for each";
    // clang-format off
    static const std::vector<Rule> rules{
        {"rand", {}, scalar, lower_random<Op::rand>, linear, "rand() takes no arguments"},
        {"randn", {}, scalar, lower_random<Op::randn>, linear, "randn() takes no arguments"},
        {"diff", {scalar, any}, any, lower_diff, own,
         "diff(f, u) takes a scalar formula, and a species, a parameter or a definition; a derivative in space is "
         "written ddx(f)"},
        {"vardiff", {real, any}, any, lower_vardiff, own, "vardiff(F, c) takes a real energy density, and a species"},
        {"ddt", {any}, any, lower_ddt, linear, "ddt() takes one species, or a formula of species"},
        {"influx", {any, real}, any, lower_influx, linear, "influx() takes a species and a wall, as in influx(u, x_low)"},
        {"ddx", {any}, any, lower_along_axis, linear, "ddx() takes one argument"},
        {"ddy", {any}, any, lower_along_axis, linear, "ddy() takes one argument"},
        {"ddz", {any}, any, lower_along_axis, linear, "ddz() takes one argument"},
        {"grad", {scalar}, vector, lower_gradient, linear, of_gradient},
        {"grad", {vector}, tensor, lower_gradient, linear, of_gradient},
        {"div", {vector}, scalar, lower_divergence, linear, of_divergence},
        {"div", {tensor}, vector, lower_divergence, linear, of_divergence},
        {"dot", {vector, vector}, scalar, lower_dot, bilinear, of_dot},
        {"dot", {tensor, vector}, vector, lower_dot, bilinear, of_dot},
        {"dot", {vector, tensor}, vector, lower_dot, bilinear, of_dot},
        {"dot", {tensor, tensor}, tensor, lower_dot, bilinear, of_dot},
        {"vec", {scalar}, vector, lower_vec, linear, of_vec, true},
        {"vec", {vector}, tensor, lower_vec, linear, of_vec, true},
        {"outer", {vector, vector}, tensor, lower_outer, bilinear, "outer() takes two vectors"},
        {"identity", {}, tensor, lower_identity, linear, "identity() takes no arguments"},
        {"transpose", {tensor}, tensor, lower_transpose, linear, "transpose() takes one tensor"},
        {"trace", {tensor}, scalar, lower_trace, linear, "trace() takes one tensor"},
        {"re", {any}, any, lower_real_part, to_real, "re() takes one argument"},
        {"im", {any}, any, lower_imaginary_part, to_real, "im() takes one argument"},
        {"conj", {any}, any, lower_conjugate, own, "conj() takes one argument"},
        {"arg", {scalar}, scalar, lower_phase, to_real, "arg() takes one scalar"},
        {"abs", {any}, scalar, lower_length, to_real},
        {"-", {any}, any, lower_by_component},
        {"+", {any, any}, any, lower_by_component},
        {"-", {any, any}, any, lower_by_component},
        {"*", {scalar, any}, any, lower_by_component, bilinear},
        {"*", {any, scalar}, any, lower_by_component, bilinear},
        {"/", {any, real}, any, lower_by_component},
        {"/", {any, scalar}, any, lower_complex_quotient, own},
        {"if", {real, any, any}, any, lower_by_component},
        {"lap", {any}, any, lower_laplacian},
        {"fraclap", {any, real}, any, lower_by_component},
        {"convolve", {scalar, any}, any, lower_by_component, bilinear},
        {"convolve", {any, scalar}, any, lower_by_component, bilinear},
        {"mean", {any}, any, lower_by_component},
        {"integral", {any}, any, lower_by_component},
        {"time_integral", {any}, any, lower_by_component},
        {"at", {any, real}, any, lower_by_component, linear, {}, true},
        {"^", {scalar, scalar}, scalar, lower_complex_power, own},
        {"²", {scalar, scalar}, scalar, lower_complex_power, own},
        {"³", {scalar, scalar}, scalar, lower_complex_power, own},
        {"pow", {scalar, scalar}, scalar, lower_complex_power, own},
        {"sqrt", {scalar}, scalar, lower_complex_function, own},
        {"exp", {scalar}, scalar, lower_complex_function, own},
        {"log", {scalar}, scalar, lower_complex_function, own},
        {"sin", {scalar}, scalar, lower_complex_function, own},
        {"cos", {scalar}, scalar, lower_complex_function, own},
        {"sinh", {scalar}, scalar, lower_complex_function, own},
        {"cosh", {scalar}, scalar, lower_complex_function, own},
    };
    // clang-format on
    return rules;
}

const std::vector<std::string>& function_names() {
    static const std::vector<std::string> names = [] {
        std::vector<std::string> found;
        for (const Rule& rule : language_rules()) {
            if (!rule.expectation.empty()) found.emplace_back(rule.name);
        }
        for (const Operation& function : named_functions()) found.emplace_back(function.name);
        found.insert(found.end(), {"sum", "product", "argmax"});
        return found;
    }();
    return names;
}

std::uint32_t wall_named(const Token& name, const Scope& scope) {
    std::vector<std::string> walls(wall_names.begin(), wall_names.end());
    walls.insert(walls.end(), scope.compartments.begin(), scope.compartments.end());
    const auto found = std::ranges::find(walls, name.text);
    if (found != walls.end()) return static_cast<std::uint32_t>(found - walls.begin());
    throw FormulaError(name.offset, fmt::format("'{}' is no wall; walls are {}", name.text, fmt::join(walls, ", ")));
}

std::uint32_t axis_named(const Token& name, const Scope& scope) {
    const auto axis = static_cast<std::uint32_t>(name.text.back() - 'x');
    if (axis < scope.dimensions) return axis;
    throw FormulaError(name.offset, fmt::format("a {}D domain has no '{}'", scope.dimensions, name.text.back()));
}

}  // namespace dapple

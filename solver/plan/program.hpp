#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "solver/formula/algebra.hpp"

// What an algorithm on the devices is made of. It declares its fields while the plan is made, and writes formulas from
// some of them to others; see solver/plan/passes/program_builder.hpp. Later the engine applies those programs.
namespace dapple {

using BufferId = std::size_t;
using PassId = std::size_t;
using ProgramId = std::size_t;

/// `count` values at each point of the grid, which lie in consecutive slots of the plan's stored buffer.
struct Field {
    std::uint32_t first = 0, count = 1;

    [[nodiscard]] bool holds(std::size_t slot) const { return slot >= first && slot < first + count; }
};

/// Formulas that the host evaluates, in double, and hands to kernels as a table.
struct ScalarTable {
    std::vector<NodeId> formulas;
    BufferId buffer = 0;
};

/// A table of constants opens with origin and spacing for each of three axes, and the length of a substep.
inline constexpr std::size_t leading_constants = 7;

/// What may differ from one launch of a program to the next.
struct ProgramArguments {
    std::array<std::int32_t, 7> shifts{};  ///< In slots, from each field that it was written for to the one to use.
    std::int32_t substep = 0;              ///< Within a step, each draws other random numbers.
    std::array<double, 8> numbers{};       ///< The values of Op::argument.
};

/// Passes from some fields to others.
struct Program {
    std::vector<PassId> passes;
    ScalarTable constants;
    std::vector<Field> fields{};  ///< Those for which a launch may name others of the same count.

    [[nodiscard]] ProgramArguments bind(const std::vector<Field>& used, std::array<double, 8> numbers = {}) const {
        ProgramArguments arguments{.numbers = numbers};
        for (std::size_t i = 0; i < used.size(); ++i)
            arguments.shifts.at(i) = static_cast<std::int32_t>(used[i].first - fields.at(i).first);
        return arguments;
    }
};

/// One formula for each species, or for each value of a Field.
struct Formulas : std::vector<Formula> {
    using std::vector<Formula>::vector;

    [[nodiscard]] std::vector<NodeId> ids() const {
        std::vector<NodeId> own(size());
        for (std::size_t i = 0; i < size(); ++i) own[i] = (*this)[i].id;
        return own;
    }
};

inline Formulas operator+(Formulas a, const Formulas& b) {
    for (std::size_t i = 0; i < a.size(); ++i) a[i] = a[i] + b[i];
    return a;
}

inline Formulas operator-(Formulas a, const Formulas& b) {
    for (std::size_t i = 0; i < a.size(); ++i) a[i] = a[i] - b[i];
    return a;
}

inline Formulas operator*(Formula factor, Formulas a) {
    for (Formula& value : a) value = factor * value;
    return a;
}

/// The sum over the grid, or over the cells of a shape, of the products of their values. Its order is fixed.
inline Formula dot(const Formulas& a, const Formulas& b) {
    Formula sum = a.at(0).number(0);
    for (std::size_t i = 0; i < a.size(); ++i) sum = sum + a[i] * b[i];
    return sum.is(0) ? sum : sum.call(Op::total);
}

/// The formulas with each of these leaves replaced by its value.
Formulas substitute(const Formulas& formulas, const Formulas& leaves, const Formulas& values);

}  // namespace dapple

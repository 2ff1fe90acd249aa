#include "solver/formula/elimination.hpp"

#include <algorithm>

namespace dapple {
namespace {

// Rows are swapped as a larger pivot turns up. Coefficients that are 0 as written cost nothing.
std::vector<Formula> solve_in_order(std::vector<std::vector<Formula>> rows) {
    const std::size_t count = rows.size();
    const auto quotient = [](Formula a, Formula b) { return choose(b, a / b, a.number(0)); };
    for (std::size_t column = 0; column < count; ++column) {
        std::vector<Formula>& pivot = rows[column];
        for (std::size_t row = column + 1; row < count; ++row) {
            std::vector<Formula>& other = rows[row];
            if (other[column].is(0)) continue;
            const Formula swaps = other[column].call(Op::abs).call(Op::greater, pivot[column].call(Op::abs));
            for (std::size_t k = column; k <= count; ++k)
                std::tie(pivot[k], other[k]) =
                    std::pair(choose(swaps, other[k], pivot[k]), choose(swaps, pivot[k], other[k]));
            const Formula factor = quotient(other[column], pivot[column]);
            for (std::size_t k = column + 1; k <= count; ++k) other[k] = other[k] - factor * pivot[k];
        }
    }
    std::vector<Formula> unknowns;
    unknowns.reserve(count);
    for (const std::vector<Formula>& row : rows) unknowns.push_back(row.back());
    for (std::size_t row = count; row-- > 0;) {
        for (std::size_t k = row + 1; k < count; ++k) unknowns[row] = unknowns[row] - rows[row][k] * unknowns[k];
        unknowns[row] = quotient(unknowns[row], rows[row][row]);
    }
    return unknowns;
}

}  // namespace

// An unknown that is coupled to many, as an ion to its buffers, comes last. Otherwise it would fill the whole matrix.
std::vector<Formula> solve_by_elimination(const std::vector<std::vector<Formula>>& rows) {
    std::vector<std::size_t> order(rows.size()), couplings(rows.size());
    for (std::size_t row = 0; row < rows.size(); ++row) {
        order[row] = row;
        for (std::size_t column = 0; column < rows.size(); ++column) {
            if (column != row && !rows[row][column].is(0)) ++couplings[row], ++couplings[column];
        }
    }
    std::ranges::sort(order, {}, [&](std::size_t i) { return std::pair(couplings[i], i); });
    std::vector<std::vector<Formula>> sorted;
    for (const std::size_t row : order) {
        sorted.push_back(rows[row]);
        std::ranges::transform(order, sorted.back().begin(), [&](std::size_t column) { return rows[row][column]; });
    }
    const std::vector<Formula> found = solve_in_order(std::move(sorted));
    std::vector<Formula> unknowns = found;
    for (std::size_t i = 0; i < order.size(); ++i) unknowns[order[i]] = found[i];
    return unknowns;
}

}  // namespace dapple

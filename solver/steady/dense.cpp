#include "solver/steady/dense.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <numeric>

namespace dapple {

double dot_product(const std::vector<double>& a, const std::vector<double>& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

std::vector<double> combination_of(const Columns& columns, const std::vector<double>& factors) {
    std::vector<double> sum(columns.at(0).size());
    for (std::size_t j = 0; j < factors.size(); ++j) {
        for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += factors[j] * columns[j][i];
    }
    return sum;
}

std::vector<Eigenpair> eigenpairs_of(const Columns& matrix) {
    const auto count = static_cast<Eigen::Index>(matrix.size());
    Eigen::MatrixXd dense(count, count);
    for (Eigen::Index j = 0; j < count; ++j)
        std::ranges::copy(matrix[static_cast<std::size_t>(j)], dense.col(j).data());
    if (count == 0 || !dense.allFinite()) return {};
    const Eigen::EigenSolver<Eigen::MatrixXd> solver(dense);
    if (solver.info() != Eigen::Success) return {};
    const auto column = [&](Eigen::Index j) {
        const double* first = solver.pseudoEigenvectors().col(j).data();
        return std::vector<double>(first, first + count);
    };
    std::vector<Eigenpair> pairs;
    for (Eigen::Index j = 0; j < count; ++j) {
        const bool is_complex = solver.eigenvalues()[j].imag() != 0;
        Eigenpair pair{solver.eigenvalues()[j], column(j),
                       is_complex ? column(j + 1) : std::vector<double>(matrix.size())};
        const double length =
            std::sqrt(dot_product(pair.real, pair.real) + dot_product(pair.imaginary, pair.imaginary));
        for (std::size_t i = 0; i < matrix.size(); ++i) pair.real[i] /= length, pair.imaginary[i] /= length;
        pairs.push_back(pair);
        if (!is_complex) continue;
        std::ranges::transform(pair.imaginary, pair.imaginary.begin(), std::negate());
        pair.value = solver.eigenvalues()[++j];
        pairs.push_back(std::move(pair));
    }
    std::ranges::stable_sort(pairs, std::greater(), [](const Eigenpair& pair) { return pair.value.real(); });
    return pairs;
}

bool extend_basis(Columns& basis, std::vector<double> column, double least_share) {
    const double before = std::sqrt(dot_product(column, column));
    for (int round = 0; round < 2; ++round) {
        for (const std::vector<double>& other : basis) {
            const double part = dot_product(other, column);
            for (std::size_t i = 0; i < column.size(); ++i) column[i] -= part * other[i];
        }
    }
    const double length = std::sqrt(dot_product(column, column));
    if (!(length > least_share * before)) return false;
    for (double& value : column) value /= length;
    basis.push_back(std::move(column));
    return true;
}

// Gram-Schmidt, which carries each column's factors along.
Columns vanishing_combinations(const Columns& columns, double least_length) {
    Columns found, basis, their_factors;
    for (std::size_t j = 0; j < columns.size(); ++j) {
        std::vector<double> column = columns[j], factors(columns.size());
        factors[j] = 1;
        for (std::size_t turn = 0; turn < 2 * basis.size(); ++turn) {
            const std::size_t k = turn % basis.size();
            const double part = dot_product(basis[k], column) / dot_product(basis[k], basis[k]);
            column = combination_of({column, basis[k]}, {1, -part});
            factors = combination_of({factors, their_factors[k]}, {1, -part});
        }
        if (dot_product(column, column) <= least_length * least_length * dot_product(factors, factors)) {
            found.push_back(std::move(factors));
            continue;
        }
        basis.push_back(std::move(column));
        their_factors.push_back(std::move(factors));
    }
    return found;
}

}  // namespace dapple

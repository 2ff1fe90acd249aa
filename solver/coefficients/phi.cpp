#include "solver/coefficients/phi.hpp"

#include <Eigen/Core>
#include <cmath>

namespace dapple {
namespace {

template <class Matrix>
struct Phi {
    Matrix expm1, first, second, third;

    /// The Taylor series, for a norm of 1/4 at most.
    static Phi of_small(const Matrix& z, const Matrix& one) {
        constexpr int last_factor = 14;
        Matrix sum = one;
        for (int factor = last_factor; factor > 3; --factor) sum = (one + z * sum * (1.0 / factor)).eval();
        const Matrix third = sum / 6, second = one / 2 + z * third, first = one + z * second;
        return {z * first, first, second, third};
    }

    /// The functions of 2z. exp(z) never stands alone, so a slow mode beside a fast one keeps its digits.
    [[nodiscard]] Phi doubled() const {
        return {expm1 * expm1 + 2 * expm1, (expm1 * first + 2 * first) / 2, (expm1 * second + 2 * second + first) / 4,
                (expm1 * third + 2 * third + second + first / 2) / 8};
    }
};

template <class Matrix>
void compute(const Matrix& linear, double dt, const std::vector<Weight>& weights,
             std::span<std::complex<double>> results) {
    const double norm = dt / 2 * (linear.real().cwiseAbs().sum() + linear.imag().cwiseAbs().sum());
    const int halvings = std::isfinite(norm) && norm > 0.25 ? std::ilogb(norm) + 3 : 0;
    auto half =
        Phi<Matrix>::of_small(linear * std::ldexp(dt / 2, -halvings), Matrix::Identity(linear.rows(), linear.rows()));
    for (int i = 0; i < halvings; ++i) half = half.doubled();
    const Phi<Matrix> whole = half.doubled();
    auto next = results.begin();
    for (const Weight& w : weights) {
        const Phi<Matrix>& phi = w.is_half_step ? half : whole;
        const Matrix value = w.expm1 * phi.expm1 + (w.is_half_step ? dt / 2 : dt) *
                                                       (w.phi1 * phi.first + w.phi2 * phi.second + w.phi3 * phi.third);
        next = std::copy(value.data(), value.data() + value.size(), next);
        if (const double z = 2 * dt * std::real(linear(0, 0)); w.noise != 0)
            *(next - 1) += w.noise * dt * std::sqrt(z == 0 ? 1 : std::expm1(z) / z);
    }
}

}  // namespace

void compute_weights(std::span<const std::complex<double>> linear, double dt, const std::vector<Weight>& weights,
                     std::span<std::complex<double>> results) {
    using Real = Eigen::Matrix<double, 1, 1>;
    if (linear.size() == 1 && linear[0].imag() == 0) return compute(Real(linear[0].real()), dt, weights, results);
    // Eigen reads the rows as columns; a function of the transpose is the transpose of the function.
    const bool is_real = std::ranges::all_of(linear, [](auto entry) { return entry.imag() == 0; });
    if (linear.size() == 4 && is_real)
        return compute<Eigen::Matrix2d>(Eigen::Matrix2cd(linear.data()).real(), dt, weights, results);
    if (linear.size() == 4) return compute(Eigen::Matrix2cd(linear.data()), dt, weights, results);
    const auto size = static_cast<Eigen::Index>(std::lround(std::sqrt(linear.size())));
    const Eigen::Map<const Eigen::MatrixXcd> matrix(linear.data(), size, size);
    if (is_real) return compute<Eigen::MatrixXd>(matrix.real(), dt, weights, results);
    compute<Eigen::MatrixXcd>(matrix, dt, weights, results);
}

std::vector<std::complex<double>> noise_factor(std::span<const std::complex<double>> linear,
                                               std::span<const double> densities, double dt) {
    using Square = Eigen::MatrixXcd;
    constexpr int taylor_terms = 14;
    const auto size = static_cast<Eigen::Index>(densities.size());
    const double norm = dt * Eigen::Map<const Square>(linear.data(), size, size).cwiseAbs().sum();
    const int halvings = std::isfinite(norm) && norm > 0.125 ? std::ilogb(norm) + 4 : 0;
    const Square z = Eigen::Map<const Square>(linear.data(), size, size).transpose() * std::ldexp(dt, -halvings);
    Square term = Square::Zero(size, size), growth = Phi<Square>::of_small(z, Square::Identity(size, size)).expm1;
    for (Eigen::Index i = 0; i < size; ++i)
        term(i, i) = densities[static_cast<std::size_t>(i)] * dt * std::ldexp(dt, -halvings);
    Square covariance = term;
    for (int n = 2; n <= taylor_terms; ++n) {
        const Square half = z * term;
        covariance += term = (half + half.adjoint()) / n;
    }
    for (int i = 0; i < halvings; ++i, growth = (growth * growth + 2 * growth).eval()) {
        const Square carried = (covariance + growth * covariance).adjoint();
        covariance += carried + growth * carried;
    }
    // By hand, since the covariance may be singular.
    std::vector<std::complex<double>> factor(linear.size());
    for (Eigen::Index column = 0; column < size; ++column) {
        const double pivot = covariance(column, column).real();
        for (Eigen::Index row = column; row < size && pivot > 0; ++row) {
            factor[static_cast<std::size_t>(row * size + column)] = covariance(row, column) / std::sqrt(pivot);
            for (Eigen::Index other = column + 1; other <= row; ++other)
                covariance(row, other) -= covariance(row, column) * std::conj(covariance(other, column)) / pivot;
        }
    }
    return factor;
}

}  // namespace dapple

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
    }
}

}  // namespace

void compute_weights(std::span<const std::complex<double>> linear, double dt, const std::vector<Weight>& weights,
                     std::span<std::complex<double>> results) {
    using Real = Eigen::Matrix<double, 1, 1>;
    if (linear.size() == 1 && linear[0].imag() == 0) return compute(Real(linear[0].real()), dt, weights, results);
    // Eigen reads the rows as columns; a function of the transpose is the transpose of the function.
    if (linear.size() == 4 && std::ranges::all_of(linear, [](auto entry) { return entry.imag() == 0; }))
        return compute<Eigen::Matrix2d>(Eigen::Matrix2cd(linear.data()).real(), dt, weights, results);
    if (linear.size() == 4) return compute(Eigen::Matrix2cd(linear.data()), dt, weights, results);
    const auto size = static_cast<Eigen::Index>(std::lround(std::sqrt(linear.size())));
    compute<Eigen::MatrixXcd>(Eigen::Map<const Eigen::MatrixXcd>(linear.data(), size, size), dt, weights, results);
}

}  // namespace dapple

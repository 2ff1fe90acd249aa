#include "solver/steady/gmres.hpp"

#include "solver/steady/dense.hpp"

namespace dapple {
namespace {

/// The least-squares problem of the Hessenberg matrix, kept triangular by Givens rotations.
class HessenbergFit {
public:
    explicit HessenbergFit(double length) : right_side_{length} {}

    [[nodiscard]] double residual() const { return std::abs(right_side_.back()); }
    [[nodiscard]] std::size_t size() const { return columns_.size(); }

    /// False if the column adds nothing.
    bool add(std::vector<double> column) {
        const std::size_t last = columns_.size();
        for (std::size_t i = 0; i < last; ++i) turn(i, column);
        const double length = std::hypot(column[last], column[last + 1]);
        if (!std::isnormal(length)) return false;
        turns_.emplace_back(column[last] / length, column[last + 1] / length);
        right_side_.push_back(0);
        turn(last, column), turn(last, right_side_);
        columns_.push_back(std::move(column));
        return true;
    }

    [[nodiscard]] std::vector<double> solution() const {
        std::vector<double> factors(right_side_.begin(), right_side_.end() - 1);
        for (std::size_t j = factors.size(); j-- > 0;) {
            factors[j] /= columns_[j][j];
            for (std::size_t i = 0; i < j; ++i) factors[i] -= factors[j] * columns_[j][i];
        }
        return factors;
    }

private:
    void turn(std::size_t i, std::vector<double>& values) const {
        const auto [cosine, sine] = turns_[i];
        const double upper = values[i], lower = values[i + 1];
        values[i] = cosine * upper + sine * lower;
        values[i + 1] = cosine * lower - sine * upper;
    }

    Columns columns_;
    std::vector<double> right_side_;
    std::vector<std::pair<double, double>> turns_;
};

}  // namespace

Gmres::Outcome Gmres::solve(VectorSpace& space, Field right_side, Field solution) const {
    constexpr double stagnation = 0.9;
    space.combine(solution, 0, solution);
    Outcome outcome{INFINITY};
    for (bool is_first = true; outcome.products < most_products; is_first = false) {
        if (!is_first) multiply(solution, space[excluded]);
        space.combine(space[excluded], 1, right_side, is_first ? 0 : -1);
        const double start = space.orthonormalise(0, excluded).back();
        HessenbergFit fit(start);
        for (std::size_t next = excluded + 1; fit.residual() > goal && next < room && outcome.products < most_products;
             ++next) {
            multiply(space[next - 1], space[next]);
            ++outcome.products;
            const std::vector<double> parts = space.orthonormalise(0, next);
            if (!fit.add({parts.begin() + static_cast<std::ptrdiff_t>(excluded), parts.end()})) break;
        }
        space.add(solution, excluded, fit.solution());
        outcome.residual = fit.residual();
        if (!(outcome.residual > goal && outcome.residual < stagnation * start)) break;
    }
    return outcome;
}

}  // namespace dapple

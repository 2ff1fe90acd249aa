#include "solver/analysis/steady_states.hpp"

#include <fmt/format.h>

#include <Eigen/SVD>
#include <algorithm>
#include <limits>

#include "solver/analysis/draws.hpp"
#include "solver/analysis/initial_state.hpp"
#include "solver/support/errors.hpp"

namespace dapple {
namespace {

using Eigen::Index;
using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;
using Svd = Eigen::JacobiSVD<Matrix>;

constexpr int start_count = 600;

Vector or_ones(const Vector& scales) { return (scales.array() > 0).select(scales, 1); }

/// The directions that a matrix of at least as many rows as columns shrinks below `bound`, as columns.
Matrix null_space(const Matrix& matrix, double bound) {
    const Svd svd(matrix, Eigen::ComputeThinV);
    return svd.matrixV().rightCols((svd.singularValues().array() < bound).count());
}

/// The same span, with each row starting at a species that the others lack.
Matrix in_echelon_form(Matrix rows) {
    constexpr double noise = 1e-9, safe_pivot = 1e-6;
    for (Index row = 0, column = 0; row < rows.rows() && column < rows.cols(); ++column) {
        Index best = 0;
        if (rows.col(column).tail(rows.rows() - row).cwiseAbs().maxCoeff(&best) < safe_pivot) continue;
        rows.row(row).swap(rows.row(row + best));
        const Eigen::RowVectorXd pivot = rows.row(row) / rows(row, column);
        for (Index other = 0; other < rows.rows(); ++other) rows.row(other) -= double{rows(other, column)} * pivot;
        rows.row(row++) = pivot;
    }
    return (rows.array().abs() < noise).select(0, rows);
}

/// Shortest least-squares solutions, whatever the units of rows and columns.
class LeastSquares {
public:
    explicit LeastSquares(const Matrix& matrix) : rows_(or_ones(matrix.cwiseAbs().rowwise().maxCoeff())) {
        const Matrix levelled = rows_.cwiseInverse().asDiagonal() * matrix;
        columns_ = or_ones(levelled.cwiseAbs().colwise().maxCoeff());
        constexpr double singular = 1e-13;
        svd_.setThreshold(singular);
        svd_.compute(levelled * columns_.cwiseInverse().asDiagonal(), Eigen::ComputeThinU | Eigen::ComputeThinV);
    }

    Vector operator()(const Vector& right) const {
        return svd_.solve(Vector(right.cwiseQuotient(rows_))).cwiseQuotient(columns_);
    }

private:
    Vector rows_, columns_;
    Svd svd_;
};

class Search {
public:
    Search(Linearisation& system, Vector mean, const Vector& magnitudes)
        : system_(system), mean_(std::move(mean)), typical_(or_ones(magnitudes)), conserved_(0, mean_.size()) {
        // Far enough out, rounding hides any constant term.
        constexpr double reach = 1e8;
        farthest_ = reach * std::max({1.0, typical_.maxCoeff(), system.largest_constant()});
        find_conserved();
    }

    SteadyStates run() {
        std::vector<SteadyState> states;
        const auto is_known = [&](const Vector& root) {
            return std::ranges::any_of(states, [&](const SteadyState& known) { return are_one(known, root); });
        };
        // Beyond so many, each start is likely to find another, and to compare it with all the rest.
        constexpr std::size_t most_found = 48;
        for (int start = 0; start < start_count && (states.size() < most_found || mean_.size() < 3); ++start) {
            const std::optional<Vector> root = newton(start == 0 ? mean_ : random_state());
            if (!root || is_known(*root)) continue;
            if (SteadyState state = classify(*root); !is_known(state.values)) states.push_back(std::move(state));
        }
        std::ranges::stable_sort(states, {}, [&](const SteadyState& state) { return (state.values - mean_).norm(); });
        return {mean_, conserved_, states};
    }

private:
    /// Over eight decades around the initial magnitudes or around 1, and as often with mixed signs as positive.
    Vector random_state() {
        const bool has_signs = draws_() < 0.5, is_absolute = draws_() < 0.3;
        const double decades = draws_() < 0.5 ? 2 : 8;
        Vector state(mean_.size());
        for (Index s = 0; s < state.size(); ++s) {
            state[s] = (is_absolute ? 1 : typical_[s]) * std::pow(10, decades * (draws_() - 0.5));
            if (has_signs && draws_() < 0.5) state[s] = -state[s];
        }
        return state;
    }

    /// A conserved sum is one in which the rates cancel at every state.
    void find_conserved() {
        const Index count = mean_.size();
        Matrix rates(start_count, count), bounds(start_count, count);
        Index samples = 0;
        for (int attempt = 0; attempt < start_count; ++attempt) {
            system_.move_to(random_state());
            rates.row(samples) = system_.rates();
            bounds.row(samples) = system_.rounding();
            if (bounds.row(samples).allFinite()) ++samples;
        }
        if (samples < 2 * count) return;
        Vector scales(count);
        for (Index s = 0; s < count; ++s) {
            Vector sorted = bounds.col(s).head(samples);
            std::nth_element(sorted.data(), sorted.data() + samples / 2, sorted.data() + samples);
            scales[s] = sorted[samples / 2] > 0 ? sorted[samples / 2] : sorted.maxCoeff();
        }
        const Vector units = or_ones(scales).cwiseInverse();
        const Vector sizes = or_ones((bounds.topRows(samples) * units.asDiagonal()).rowwise().maxCoeff());
        constexpr double cancelled = 1e-13;
        const Matrix levelled = sizes.cwiseInverse().asDiagonal() * rates.topRows(samples) * units.asDiagonal();
        conserved_ = in_echelon_form(null_space(levelled, cancelled).transpose()) * units.asDiagonal();
        for (Index row = 0; row < conserved_.rows(); ++row) {
            Index first = 0;
            while (conserved_(row, first) == 0) ++first;
            conserved_.row(row) /= double{conserved_(row, first)};
        }
    }

    /// The rates, and below them the excess in each conserved sum.
    Vector residual(const Vector& state) {
        system_.move_to(state);
        Vector values(state.size() + conserved_.rows());
        values << system_.rates(), conserved_.lazyProduct(state - mean_);
        return values;
    }

    Matrix jacobian(const Vector& state) {
        system_.move_to(state);
        Matrix values(state.size() + conserved_.rows(), state.size());
        values << system_.response({}).matrix.real(), conserved_;
        return values;
    }

    /// Whether nothing but rounding is left of the residual.
    bool is_root(const Vector& state, double ulps = 8) {
        const Vector left = residual(state).cwiseAbs();
        Vector bounds(left.size());
        bounds << system_.rounding(), conserved_.cwiseAbs().lazyProduct(state.cwiseAbs() + mean_.cwiseAbs());
        return left.allFinite() &&
               (left.array() <= ulps * std::numeric_limits<double>::epsilon() * bounds.array()).all();
    }

    /// Iterates only approach a value of 0, and no relative test would accept them.
    std::optional<Vector> as_root(const Vector& state) {
        if (state.cwiseAbs().maxCoeff() >= farthest_) return std::nullopt;
        for (const double tiny : {1e-9, 1e-16, 1e-30, 0.0}) {
            const Vector snapped = (state.array().abs() <= tiny * typical_.array()).select(0, state);
            if (is_root(snapped)) return snapped;
            if ((snapped.array() != 0).all()) break;
        }
        return std::nullopt;
    }

    [[nodiscard]] double length(const Vector& step, const Vector& at) const {
        return step.cwiseQuotient(at.cwiseAbs().cwiseMax(typical_)).norm();
    }

    /// A step is halved until the next would be shorter, a test that the units of the rates do not sway.
    std::optional<Vector> newton(Vector state) {
        constexpr int most_steps = 150;
        constexpr double least_share = 1e-5;
        for (int count = 0; count < most_steps && state.cwiseAbs().maxCoeff() < farthest_; ++count) {
            if (auto root = as_root(state)) return root;
            const Matrix slopes = jacobian(state);
            if (!slopes.allFinite()) break;
            const LeastSquares solve(slopes);
            const Vector step = -solve(residual(state));
            double share = 1;
            while (!(length(solve(residual(state + share * step)), state) < length(step, state))) {
                if (auto root = as_root(state + share * step)) return root;
                if ((share /= 2) < least_share) return std::nullopt;
            }
            state += share * step;
        }
        return std::nullopt;
    }

    /// The directions in which the residual has no slope, as columns about as long as the state.
    Matrix flat_directions(const Vector& root) {
        constexpr double flat = 1e-5, aside = 0.03;
        const Vector units = (root.array() != 0).select(root.cwiseAbs(), typical_);
        const Matrix slopes = jacobian(root) * units.asDiagonal();
        if (!slopes.allFinite()) return Matrix::Zero(root.size(), 0);
        const Matrix nearby = jacobian(root + aside * units) * units.asDiagonal();
        Vector sizes = slopes.cwiseAbs().rowwise().maxCoeff();
        if (nearby.allFinite()) sizes = sizes.cwiseMax(nearby.cwiseAbs().rowwise().maxCoeff());
        return units.asDiagonal() * null_space(or_ones(sizes).cwiseInverse().asDiagonal() * slopes, flat);
    }

    /// The root near `root + step`, if Newton's method does not lead back.
    std::optional<Vector> follow(const Vector& root, const Vector& step) {
        const std::optional<Vector> next = newton(root + step);
        return next && length(*next - root - step, root) < length(step, root) / 2 ? next : std::nullopt;
    }

    /// Moves along a family for as long as that leads nearer to the initial mean.
    Vector slide(Vector root) {
        constexpr int most_moves = 100;
        constexpr double arrived = 1e-10;
        for (int move = 0; move < most_moves; ++move) {
            const Matrix tangents = flat_directions(root);
            if (tangents.cols() == 0) break;
            const Matrix basis = Svd(tangents, Eigen::ComputeThinU).matrixU();
            Vector step = basis * (basis.transpose() * (mean_ - root));
            std::optional<Vector> next;
            for (; !next && length(step, root) > arrived; step /= 2) {
                next = follow(root, step);
                if (next && (*next - mean_).norm() >= (root - mean_).norm()) next.reset();
            }
            if (!next) break;
            root = *next;
        }
        return root;
    }

    SteadyState classify(const Vector& root) {
        constexpr double probe = 0.01;
        const Matrix flat = flat_directions(root);
        for (Index i = 0; i < 2 * flat.cols(); ++i) {
            if (follow(root, (i % 2 == 0 ? probe : -probe) * flat.col(i / 2))) return {slide(root), true, false};
        }
        return {root, false, flat.cols() > 0};
    }

    /// Rounding blurs a multiple root, and a family is all roots: so two are one if those between them are roots too.
    bool are_one(const SteadyState& known, const Vector& root) {
        constexpr double same_member = 1e-5, ulps = 32;
        const Vector between = root - known.values;
        if (known.is_in_family && length(between, root) < same_member) return true;
        return is_root(known.values + 0.381966 * between, ulps) && is_root(known.values + 0.707107 * between, ulps);
    }

    Linearisation& system_;
    Vector mean_, typical_;
    Matrix conserved_;
    double farthest_ = 0;
    Draws draws_;
};

}  // namespace

SteadyStates find_steady_states(const Problem& problem, const CellMeasures& cells, Linearisation& linearisation) {
    const Index count = std::ssize(problem.species);
    Vector mean(count), magnitudes(count);
    std::vector<InitialSummary> summaries;
    for (const Species& species : problem.species) {
        const Index s = std::ssize(summaries);
        summaries.push_back(summarise_initial(problem, species, cells));
        mean[s] = summaries.back().mean;
        magnitudes[s] = summaries.back().magnitude;
    }
    SteadyStates found = Search(linearisation, mean, magnitudes).run();
    const bool has_family = std::ranges::any_of(found.states, &SteadyState::is_in_family);
    for (std::size_t s = 0; s < summaries.size(); ++s) {
        const std::optional<NodeId> unknown = summaries[s].unknown;
        if (!unknown) continue;
        found.initial_mean[Index(s)] = std::numeric_limits<double>::quiet_NaN();
        if (!has_family && found.conserved.col(Index(s)).isZero(0)) continue;
        throw InputError(fmt::format(
            "species.{}.initial: its mean picks the steady state, and stability cannot compute {}; give the "
            "mean itself, with --set",
            problem.species[s].name, problem.print(*unknown)));
    }
    return found;
}

}  // namespace dapple

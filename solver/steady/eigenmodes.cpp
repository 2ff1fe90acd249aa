// A block Davidson method. It needs no inner solve: each residual goes once through the preconditioner of a shifted
// Jacobian, and joins the basis. A block finds every copy of a multiple eigenvalue, which symmetric domains abound in.
#include "solver/steady/eigenmodes.hpp"

#include <utility>

#include <fmt/format.h>
#include <algorithm>

namespace dapple {
namespace {

class Davidson {
public:
    Davidson(SteadySystem& system, const EigenRequest& request)
        : system_(system),
          space_(system.space()),
          request_(request),
          is_constrained_(system.problem().has_algebraic_species()),
          neutral_(request.has_neutral_modes ? 0 : system.find_neutral_directions()),
          most_(std::min(4 * request.count + 16, (system.room() - neutral_) * 2 / 5)),
          products_(neutral_ + most_) {}

    std::vector<Eigenmode> run(Listener& listener) {
        constexpr int most_iterations = 200;
        std::size_t added = 0;
        for (std::size_t i = 0; i < request_.count + 1; ++i) {
            space_.draw(basis(added), static_cast<Step>(i) + 1);
            if (!request_.has_neutral_modes) system_.keep_invariants(basis(added));
            if (joins(added)) ++added;
        }
        for (int iteration = 0; added > 0; ++iteration) {
            if (listener.wants_progress())
                listener.progress(0, fmt::format("eigenvalues, iteration {}", iteration + 1), "");
            project(added);
            pairs_ = eigenpairs_of(matrix_);
            if (pairs_.empty()) throw Divergence("the search for eigenvalues met a value that is not finite");
            if (matrix_.size() + wanted() > most_) restart();
            added = expand(iteration < most_iterations);
        }
        modes_.resize(std::min(modes_.size(), request_.count));
        for (std::size_t i = 0; i < modes_.size() && request_.has_fields; ++i)
            modes_[i].real = field_of(pairs_[i].real), modes_[i].imaginary = field_of(pairs_[i].imaginary);
        return std::move(modes_);
    }

private:
    [[nodiscard]] Field basis(std::size_t number) const { return space_[neutral_ + number]; }
    [[nodiscard]] Field product(std::size_t number) const { return space_[products_ + number]; }

    /// With both of a complex pair.
    [[nodiscard]] std::size_t whole_pairs(std::size_t count) const {
        return count >= pairs_.size() ? pairs_.size() : count + (pairs_[count - 1].value.imag() > 0 ? 1 : 0);
    }
    [[nodiscard]] std::size_t wanted() const { return whole_pairs(request_.count); }

    bool joins(std::size_t number) {
        constexpr double least_share = 1e-9;
        const std::vector<double> parts = space_.orthonormalise(0, neutral_ + number);
        return parts.back() > least_share * std::sqrt(dot_product(parts, parts));
    }

    /// Adds the rows and columns of so many new vectors to the projected Jacobian.
    void project(std::size_t added) {
        if (is_constrained_) system_.prepare(0);
        for (const std::size_t end = matrix_.size() + added; matrix_.size() < end;) {
            const std::size_t last = matrix_.size();
            if (is_constrained_) system_.complete(basis(last));
            system_.differentiate(basis(last), product(last));
            if (neutral_ > 0) space_.remove_parts(0, neutral_, product(last));
            const std::vector<double> row = space_.dots(products_, last, basis(last));
            for (std::size_t j = 0; j < last; ++j) matrix_[j].push_back(row[j]);
            matrix_.push_back(space_.dots(neutral_, last + 1, product(last)));
        }
    }

    /// Keeps the span of the leading Ritz vectors.
    void restart() {
        Columns kept;
        for (const Eigenpair& pair : std::span(pairs_).first(whole_pairs(most_ / 2 - 1)))
            extend_basis(kept, pair.value.imag() < 0 ? pair.imaginary : pair.real, 1e-10);
        const std::size_t waiting = products_ + most_;
        for (const std::size_t first : {neutral_, products_}) {
            for (std::size_t j = 0; j < kept.size(); ++j) {
                space_.combine(space_[waiting + j], 0, space_[waiting + j]);
                space_.add(space_[waiting + j], first, kept[j]);
            }
            for (std::size_t j = 0; j < kept.size(); ++j) space_.combine(space_[first + j], 1, space_[waiting + j]);
        }
        Columns smaller;
        for (const std::vector<double>& column : kept) {
            const std::vector<double> image = combination_of(matrix_, column);
            std::vector<double>& own = smaller.emplace_back();
            for (const std::vector<double>& row : kept) own.push_back(dot_product(row, image));
        }
        matrix_ = std::move(smaller);
        pairs_ = eigenpairs_of(matrix_);
    }

    /// The real part of J v - value v; for the second of a pair, the imaginary part.
    void write_residual(const Eigenpair& pair, Field to) {
        const double real = pair.value.real(), imaginary = pair.value.imag();
        const bool is_second = imaginary < 0;
        space_.combine(to, 0, to);
        space_.add(to, products_, is_second ? pair.imaginary : pair.real);
        space_.add(to, neutral_,
                   combination_of({pair.real, pair.imaginary},
                                  is_second ? std::vector{-imaginary, -real} : std::vector{-real, imaginary}));
    }

    // The shift lies to the right of all that is wanted, by about as much as that spans. It starts among the finest
    // waves and falls with the Ritz values, so it passes any mode that grows fast.
    std::size_t expand(bool goes_on) {
        constexpr double rounding = 1e-13, small_share = 1e-2;
        const std::size_t count = wanted(), size = matrix_.size(), waiting = products_ + most_;
        double span = 0;
        modes_.clear();
        for (std::size_t i = 0; i < count; ++i) {
            write_residual(pairs_[i], space_[waiting + i]);
            modes_.push_back({pairs_[i].value, space_.norm(space_[waiting + i])});
            if (pairs_[i].value.imag() < 0)
                modes_[i - 1].residual = modes_[i].residual = std::hypot(modes_[i - 1].residual, modes_[i].residual);
            span = std::max(span, std::abs(pairs_[i].value));
        }
        const double shift = std::max(2 * std::max(pairs_[0].value.real(), 0.0) + span, 1 / system_.best_length());
        const double length = std::exp2(std::floor(-std::log2(shift)));
        std::size_t added = 0;
        for (std::size_t i = 0; i < count; ++i) {
            Eigenmode& mode = modes_[i];
            mode.has_converged =
                mode.residual <= request_.tolerance * std::max(std::abs(mode.value), small_share * span) +
                                     rounding * system_.fastest_rate();
            if (mode.has_converged || !goes_on) continue;
            if (!std::exchange(is_prepared_, true) || system_.length() != length) system_.prepare(length);
            system_.precondition(space_[waiting + i], basis(size + added), request_.has_neutral_modes);
            if (joins(size + added)) ++added;
        }
        return added;
    }

    HostState field_of(const std::vector<double>& factors) {
        const Field sum = space_[products_ + most_];
        space_.combine(sum, 0, sum);
        space_.add(sum, neutral_, factors);
        return space_.read(sum);
    }

    SteadySystem& system_;
    VectorSpace& space_;
    EigenRequest request_;
    bool is_constrained_, is_prepared_ = false;
    // The space holds the neutral directions, the basis, its products with J, and half as many that wait.
    std::size_t neutral_, most_, products_;
    Columns matrix_;
    std::vector<Eigenpair> pairs_;
    std::vector<Eigenmode> modes_;
};

}  // namespace

// Solved species only follow, so they have no weight.
std::vector<Eigenmode> find_eigenmodes(SteadySystem& system, const EigenRequest& request, Listener& listener) {
    std::vector<double> scales = system.scales();
    for (std::size_t s = 0; s < scales.size(); ++s)
        scales[s] = system.problem().species[s].is_algebraic ? INFINITY : scales[s];
    if (std::ranges::all_of(scales, [](double scale) { return std::isinf(scale); })) return {};
    system.space().set_scales(scales);
    std::vector<Eigenmode> modes = Davidson(system, request).run(listener);
    system.space().set_scales(system.scales());
    return modes;
}

}  // namespace dapple

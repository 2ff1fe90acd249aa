#include "solver/analysis/dispersion.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <algorithm>
#include <limits>

#include "solver/support/errors.hpp"

namespace dapple {
namespace {

/// Of the largest sum in a matrix: far above the rounding of its eigenvalues, and of the state.
constexpr double noise_share = 1e-12;

/// Rescales the species until rows and columns are alike in size, so that their units cost no digits.
void balance(Linearisation::Response& response) {
    constexpr int sweeps = 8;
    Eigen::MatrixXd sizes = response.magnitudes;
    sizes.diagonal().setZero();
    for (int sweep = 0; sweep < sweeps; ++sweep) {
        for (Eigen::Index i = 0; i < sizes.rows(); ++i) {
            const double row = sizes.row(i).sum(), column = sizes.col(i).sum();
            // A species that feeds no other, or that no other feeds, has an eigenvalue of its own.
            const double factor = row == 0 || column == 0 ? 0 : std::sqrt(row / column);
            for (Eigen::Index j = 0; j < sizes.rows(); ++j) {
                if (j == i) continue;
                const double inverse = factor == 0 ? 0 : 1 / factor;
                sizes(j, i) *= factor;
                sizes(i, j) *= inverse;
                response.matrix(j, i) *= factor;
                response.matrix(i, j) *= inverse;
            }
        }
    }
    sizes.diagonal() = response.magnitudes.diagonal();
    response.magnitudes = sizes;
}

std::vector<std::complex<double>> eigenvalues_of(const Eigen::MatrixXcd& matrix, double size) {
    const Eigen::ComplexSchur<Eigen::MatrixXcd> schur(matrix / (size > 0 ? size : 1), false);
    if (schur.info() != Eigen::Success) throw InputError("the eigenvalues of the linearised rates do not converge");
    const Eigen::VectorXcd values = size * schur.matrixT().diagonal();
    return {values.begin(), values.end()};
}

/// A fast species swamps the slow eigenvalues with its rounding, but they are the largest ones of the shifted inverse.
/// Returns whether that has made them more certain, which it cannot where fast terms cancel.
bool refine_slow_eigenvalues(const Linearisation::Response& response, Wave& wave) {
    constexpr double in_doubt = 1e6, least_gain = 10;
    const double shift = 10 * in_doubt * wave.noise;
    const auto size_of = [](std::complex<double> value) { return std::abs(value); };
    std::ranges::sort(wave.eigenvalues, {}, size_of);
    const auto fast = std::ranges::find_if(wave.eigenvalues, [&](auto value) { return size_of(value) > shift / 2; });
    const auto decays = [&](std::complex<double> value) { return value.real() < -wave.noise; };
    const auto is_in_doubt = [&](std::complex<double> value) { return std::abs(value.real()) < in_doubt * wave.noise; };
    if (std::none_of(wave.eigenvalues.begin(), fast, is_in_doubt) || !std::all_of(fast, wave.eigenvalues.end(), decays))
        return false;

    const Eigen::MatrixXd shifts = shift * Eigen::MatrixXd::Identity(response.matrix.rows(), response.matrix.cols());
    const Eigen::MatrixXcd inverse = (response.matrix - shifts).inverse();
    const Eigen::MatrixXd gains = shift * inverse.cwiseAbs();
    const double noise =
        noise_share * gains.lazyProduct(response.magnitudes + shifts).eval().lazyProduct(gains).maxCoeff();
    if (!(noise < wave.noise / least_gain)) return false;
    std::vector<std::complex<double>> slow = eigenvalues_of(inverse, 1 / shift);
    for (std::complex<double>& value : slow) value = shift + 1.0 / value;
    std::erase_if(slow, [](std::complex<double> value) { return !std::isfinite(std::abs(value)); });
    if (std::ssize(slow) < fast - wave.eigenvalues.begin()) return false;
    std::ranges::sort(slow, {}, size_of);
    std::copy_n(slow.begin(), fast - wave.eigenvalues.begin(), wave.eigenvalues.begin());
    wave.noise = noise;
    return true;
}

/// A peak of one branch may hide below another that is flat, and still shows in their sum.
double summed_growth(const Wave& wave, std::size_t branches) {
    double sum = 0;
    for (std::size_t i = 0; i < branches; ++i) sum += wave.eigenvalues[i].real();
    return sum;
}

bool is_maximum(const std::vector<Wave>& waves, std::size_t i, std::size_t branches) {
    const double own = summed_growth(waves[i], branches);
    const double before = summed_growth(waves[i - 1], branches), after = summed_growth(waves[i + 1], branches);
    return own > before && own >= after && own > std::min(before, after) + waves[i].noise;
}

}  // namespace

Wave Dispersion::wave(const Wavevector& k) const {
    Linearisation::Response response = linearisation_.response(k);
    if (!response.magnitudes.allFinite()) throw InputError("the linearised rates are not finite at every wavenumber");
    balance(response);
    const double size = response.magnitudes.maxCoeff();
    Wave wave{k, eigenvalues_of(response.matrix, size), noise_share * size};
    constexpr int most_refinements = 8;
    for (int count = 0; count < most_refinements && refine_slow_eigenvalues(response, wave);) ++count;
    for (std::complex<double>& value : wave.eigenvalues) {
        // Rounding splits a double eigenvalue by the square root of its own size.
        constexpr double split = 1e-6;
        if (std::abs(value.imag()) <= wave.noise + split * std::abs(value.real())) value.imag(0);
    }
    std::ranges::sort(wave.eigenvalues, std::greater{}, [](std::complex<double> value) { return value.real(); });
    return wave;
}

bool Dispersion::is_decidable() const {
    // A loop between two species is free of their units, as an entry of the diagonal is.
    const Eigen::MatrixXd least = linearisation_.slowest_rates();
    const double slowest = std::sqrt(least.cwiseProduct(least.transpose()).minCoeff());
    constexpr double swamped = 1e-3, ratio = 1.2;
    const auto is_swamped = [&](const Wave& own) { return !own.is_certain() && own.noise > swamped * slowest; };
    if (is_swamped(wave({}))) return false;
    for (double k = lowest_wavenumber(grid_, 0); k <= nyquist_wavenumber(grid_, 0); k *= ratio) {
        if (is_swamped(wave({k, 0, 0}))) return false;
    }
    return true;
}

bool Dispersion::covers(const Wavevector& k) const {
    for (std::size_t axis = 0; linearisation_.has_kernels() && axis < grid_.dimensions; ++axis) {
        if (std::abs(k.at(axis)) > nyquist_wavenumber(grid_, axis)) return false;
    }
    return true;
}

/// Far beyond both box and grid, since either may be wrong for the model.
std::vector<double> Dispersion::wavenumbers(const Wavevector& direction) const {
    constexpr double beyond = 1e6, ratio = 1.05;
    double k = std::numeric_limits<double>::max(), last = 0;
    for (std::size_t axis = 0; axis < grid_.dimensions; ++axis) {
        k = std::min(k, lowest_wavenumber(grid_, axis));
        last = std::max(last, beyond * nyquist_wavenumber(grid_, axis));
    }
    // A kernel's transform is dear, and is known for the box's own modes above all.
    k /= linearisation_.has_kernels() ? 100 : beyond;
    std::vector<double> all;
    for (; k < last && covers(scaled(direction, k)); k *= ratio) all.push_back(k);
    return all;
}

bool Dispersion::respond_alike(const Wavevector& first, const Wavevector& second) const {
    const double alike = linearisation_.accuracy();
    constexpr std::size_t stride = 4;
    const std::vector<double> all = wavenumbers(first);
    for (std::size_t i = 0; i < all.size() && covers(scaled(second, all[i])); i += stride) {
        const auto a = linearisation_.response(scaled(first, all[i])),
                   b = linearisation_.response(scaled(second, all[i]));
        if (((a.matrix - b.matrix).array().abs() > alike * (a.magnitudes + b.magnitudes).array()).any()) return false;
    }
    return true;
}

bool Dispersion::is_isotropic() const {
    for (Wavevector other : {Wavevector{-1, 0, 0}, {0.6, 0.8, 0}, {-0.2, 0.3, 0.9}}) {
        std::fill(other.begin() + grid_.dimensions, other.end(), 0);
        if (!respond_alike({1, 0, 0}, scaled(other, 1 / norm(other)))) return false;
    }
    return true;
}

bool Dispersion::is_even_along(std::size_t axis) const {
    Wavevector oblique{0.48, 0.6, 0.64};
    std::fill(oblique.begin() + grid_.dimensions, oblique.end(), 0);
    Wavevector mirrored = oblique;
    mirrored.at(axis) *= -1;
    return respond_alike(oblique, mirrored);
}

/// By golden sections, so that a band narrower than the scan's steps is found.
void Dispersion::add_maxima(std::vector<Wave>& waves, const Wavevector& direction, std::size_t branches) const {
    constexpr double precision = 1e-9, section = 2 - std::numbers::phi;
    std::vector<Wave> found;
    for (std::size_t i = 1; i + 1 < waves.size(); ++i) {
        if (!is_maximum(waves, i, branches)) continue;
        double low = waves[i - 1].wavenumber(), high = waves[i + 1].wavenumber();
        Wave best = waves[i];
        while (high - low > precision * high) {
            const double k = best.wavenumber();
            Wave other = wave(scaled(direction, std::lerp(k, high - k > k - low ? high : low, section)));
            if (summed_growth(other, branches) > summed_growth(best, branches)) std::swap(best, other);
            (other.wavenumber() < best.wavenumber() ? low : high) = other.wavenumber();
        }
        // Two waves that nearly coincide would not bracket a maximum between them.
        constexpr double apart = 1e-4;
        if (std::abs(best.wavenumber() / waves[i].wavenumber() - 1) < apart) {
            waves[i] = std::move(best);
        } else {
            found.push_back(std::move(best));
        }
    }
    waves.insert(waves.end(), found.begin(), found.end());
    std::ranges::sort(waves, {}, &Wave::wavenumber);
}

double Dispersion::edge(double growing, double decaying, const Wavevector& direction) const {
    constexpr int halvings = 40;
    for (int i = 0; i < halvings; ++i) {
        const double middle = (growing + decaying) / 2;
        const Wave own = wave(scaled(direction, middle));
        (own.growth() > own.noise / 100 ? growing : decaying) = middle;
    }
    return growing;
}

Ray Dispersion::scan(const Wavevector& direction) const {
    std::vector<Wave> waves;
    for (const double k : wavenumbers(direction)) waves.push_back(wave(scaled(direction, k)));
    for (std::size_t branches = waves[0].eigenvalues.size(); branches > 0; --branches)
        add_maxima(waves, direction, branches);

    Ray ray{direction, {}, {}, {}, {}};
    for (std::size_t i = 1; i + 1 < waves.size(); ++i) {
        if (is_maximum(waves, i, 1)) ray.peaks.push_back(waves[i]);
    }
    // At both ends rounding may swamp the growth; the last certain sign is taken to hold from there on.
    const auto first = std::ranges::find_if(waves, &Wave::is_certain);
    if (first == waves.end()) return ray;
    const auto last = std::find_if(waves.rbegin(), waves.rend(), std::mem_fn(&Wave::is_certain)).base() - 1;
    for (auto own = first; own <= last; ++own) {
        if (!own->grows()) continue;
        const auto edge_towards = [&](auto other) { return edge(own->wavenumber(), other->wavenumber(), direction); };
        if (own == first || !(own - 1)->grows())
            ray.bands.push_back({own == first ? 0 : edge_towards(own - 1), std::numeric_limits<double>::infinity()});
        if (own != last && !(own + 1)->grows()) ray.bands.back().to = edge_towards(own + 1);
    }
    if (first != last && first->grows() && !(first + 1)->outgrows(*first)) ray.longest = *first;
    if (first != last && last->grows() && !(last - 1)->outgrows(*last)) {
        // Where growth levels off, longer waves know the level to more digits.
        constexpr double six_digits = 1e-6;
        auto level = last;
        while (level != first && level->noise > six_digits * level->growth() && (level - 1)->grows()) --level;
        ray.shortest = *level;
    }
    return ray;
}

Wave Dispersion::climb(Wave start) const {
    constexpr double precision = 1e-8;
    constexpr int most_moves = 500;
    const double wavenumber = start.wavenumber();
    double step = wavenumber / 8;
    for (int move = 0; move < most_moves && step > precision * wavenumber; ++move) {
        const Wavevector from = start.k;
        for (std::size_t i = 0; i < 2 * grid_.dimensions; ++i) {
            Wavevector k = start.k;
            k.at(i / 2) += i % 2 == 0 ? step : -step;
            if (norm(k) < wavenumber / 4 || !covers(k)) continue;
            if (Wave other = wave(k); other.outgrows(start)) start = std::move(other);
        }
        if (start.k == from) step /= 2;
    }
    return start;
}

}  // namespace dapple

// The transforms of kernels against closed forms, as the solver and the stability analysis each compute them.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>

#include "solver/analysis/kernel_transform.hpp"
#include "solver/model/spectral/kernel_spectrum.hpp"
#include "solver/model/spectral/symbol.hpp"
#include "tests/support/model_run.hpp"

namespace dapple::test {
namespace {

using Complex = std::complex<double>;

struct KnownKernel {
    const char* formula;
    std::vector<std::size_t> points;
    Complex (*transform)(double k, double kx);
    double tolerance;
};

void PrintTo(const KnownKernel& kernel, std::ostream* out) { *out << kernel.points.size() << "D"; }

Problem convolved(const std::string& kernel, const std::vector<std::size_t>& points) {
    return pose(fmt::format("species: {{u: {{rate: 'convolve({}, u)'}}}}\ntime: {{dt: 1, steps: 1}}\n", kernel) +
                unit_domain(points))
        .problem;
}

NodeId kernel_of(const Problem& problem) {
    return problem.graph[problem.species[0].terms[0].multiplier.filters[0]].operands[0];
}

double sinc(double x) { return x == 0 ? 1 : std::sin(x) / x; }
double disc(double x) { return x == 0 ? 1 : 2 * std::cyl_bessel_j(1, x) / x; }

class Kernels : public testing::TestWithParam<KnownKernel> {};

TEST_P(Kernels, HaveTheirTransformOnAnyGrid) {
    const auto& [formula, points, transform, tolerance] = GetParam();
    SCOPED_TRACE(formula);
    const Problem problem = convolved(formula, points);
    KernelSpectrum spectrum(problem.graph, problem.grid, kernel_of(problem), {0, 4096});
    const KernelTransform analysed(problem.graph, problem.grid, kernel_of(problem));
    EXPECT_LT(std::abs(spectrum({}) - transform(0, 0)), tolerance / 4);
    double worst = 0;
    each_point({{}, problem.grid.points}, [&, transform = transform](const Index3& index) {
        const Mode mode(problem.grid, {}, index);
        if (mode.is_nyquist != std::array<bool, 3>{}) return;
        worst = std::max(worst,
                         std::abs(spectrum(index) - transform(std::hypot(mode.k[0], mode.k[1], mode.k[2]), mode.k[0])));
        if (flat_index(index, problem.grid.points) % 37 == 1)
            EXPECT_LT(std::abs(analysed(mode.k) - spectrum(index)), 1e-10);
    });
    EXPECT_LT(worst, tolerance);
}

INSTANTIATE_TEST_SUITE_P(
    Known, Kernels,
    testing::Values(
        KnownKernel{"exp(-2*abs(x))", {64}, [](double k, double) -> Complex { return 1 / (1 + k * k / 4); }, 1e-6},
        KnownKernel{"exp(-abs(x)/1e-7)/2e-7", {50}, [](double, double) -> Complex { return 1; }, 1e-11},
        KnownKernel{
            "exp(-abs(x)/900)/1800", {21}, [](double k, double) -> Complex { return 1 / (1 + 81e4 * k * k); }, 1e-6},
        KnownKernel{"(abs(x) < 0.3)/0.6", {64}, [](double k, double) -> Complex { return sinc(0.3 * k); }, 1e-7},
        KnownKernel{"(abs(x) <= 70)/140", {32}, [](double k, double) -> Complex { return sinc(70 * k); }, 1e-6},
        KnownKernel{"exp(-((x - 7.3)/1e-4)^2)/(1e-4*sqrt(pi))",
                    {48},
                    [](double k, double kx) { return std::polar(std::exp(-k * k * 0.25e-8), -7.3 * kx); },
                    1e-9},
        KnownKernel{"1/(pi*(1 + x^2))", {40}, [](double k, double) -> Complex { return std::exp(-k); }, 1e-5},
        KnownKernel{"exp(-abs(x))/sqrt(4*pi*abs(x))",
                    {40},
                    [](double k, double) -> Complex { return std::pow(Complex(1, k), -0.5).real(); },
                    2e-4},
        KnownKernel{"(exp(-abs(x)/1e-3)/2e-3 + exp(-abs(x)/9)/18)/2",
                    {64},
                    [](double k, double) -> Complex { return 0.5 / (1 + 1e-6 * k * k) + 0.5 / (1 + 81 * k * k); },
                    1e-5},
        KnownKernel{"(1 + cos(2*pi*x/15))/15",
                    {15},
                    [](double k, double) -> Complex { return k == 0    ? 1
                                                             : k < 0.5 ? 0.5
                                                                       : 0; },
                    1e-12},
        KnownKernel{"exp(-(x*x + y*y)/0.01)/(0.01*pi)",
                    {16, 12},
                    [](double k, double) -> Complex { return std::exp(-k * k / 400); },
                    1e-11},
        KnownKernel{"(hypot(x, y) < 2.2)/(pi*2.2^2)",
                    {24, 20},
                    [](double k, double) -> Complex { return disc(2.2 * k); },
                    1e-4},
        KnownKernel{"(abs(hypot(x, y) - 3) < 0.002)/(0.024*pi)",
                    {16, 16},
                    [](double k, double) -> Complex { return std::cyl_bessel_j(0, 3 * k); },
                    1e-3},
        KnownKernel{"exp(-hypot(x, y)/30)/(1800*pi)",
                    {18, 16},
                    [](double k, double) -> Complex { return std::pow(1 + 900 * k * k, -1.5); },
                    1e-5},
        KnownKernel{"exp(-2*hypot(x, y))*2/pi",
                    {20, 20},
                    [](double k, double) -> Complex { return std::pow(1 + k * k / 4, -1.5); },
                    2e-4},
        KnownKernel{"exp(-(x^2 + y^2 + z^2)/4)/(4*pi)^1.5",
                    {9, 8, 7},
                    [](double k, double) -> Complex { return std::exp(-k * k); },
                    1e-9},
        KnownKernel{"(hypot(x, y, z) < 0.5)*6/pi",
                    {6, 6, 6},
                    [](double k, double) -> Complex { return k == 0 ? 1 : 6 * std::sph_bessel(1, k / 2) / k; },
                    1e-3}));

TEST(Kernels1D, WithNoIntegralAreRefused) {
    for (const char* formula : {"1/abs(x)", "1/(x - 1)^2", "sqrt(x)"}) {
        const Problem problem = convolved(formula, {16});
        EXPECT_THROW(KernelSpectrum(problem.graph, problem.grid, kernel_of(problem)), InputError) << formula;
    }
}

}  // namespace
}  // namespace dapple::test

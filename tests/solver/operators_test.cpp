// Linear parts, walls and non-local terms against closed forms.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>

#include "solver/coefficients/phi.hpp"
#include "tests/support/fourier.hpp"

namespace dapple::test {
namespace {

using Complex = std::complex<double>;
using testing::DoubleNear;
using testing::Pointwise;

/// The greatest error at the end, of a model with the definition `error`.
double final_error(const std::string& yaml, std::vector<std::string> settings = {}, const PlanOptions& options = {}) {
    settings.emplace_back("diagnostics.values.error=maximum(abs(error))");
    return ModelRun(yaml, settings, options).run_to_end().diagnostics().back();
}

struct Linear {
    const char* rate;
    const char* scheme;
    std::vector<std::size_t> points;
    Complex (*symbol)(double, double);
};

void PrintTo(const Linear& linear, std::ostream* out) { *out << linear.scheme << ' ' << linear.points[0]; }

class LinearPart : public testing::TestWithParam<Linear> {};

TEST_P(LinearPart, IsExactForEveryMode) {
    const auto& [rate, scheme, points, symbol] = GetParam();
    ModelRun run(
        fmt::format("species: {{u: {{rate: '{}', initial: rand()}}}}\ntime: {{dt: 0.5, steps: 3, scheme: {}}}\n", rate,
                    scheme) +
        unit_domain(points));
    const Field exact = filter(run.problem().grid, run.field("u"), [&, symbol = symbol](const Wavevector& k) {
        return std::exp(1.5 * symbol(k[0], k[1]));
    });
    EXPECT_LT(distance(run.run_to_end().field("u"), exact), 1e-13);
}

// An odd derivative of the Nyquist mode is zero.
constexpr Complex i{0, 1};
double odd(double k) { return std::abs(k - M_PI) < 1e-9 ? 0 : k; }

INSTANTIATE_TEST_SUITE_P(
    RaceCheck, LinearPart,
    testing::Values(
        Linear{"0.1*ddx(ddx(u)) - 2*ddy(u) - ddx(ddx(ddx(u))) - ddy(ddy(ddy(ddy(u))))",
               "strang",
               {12, 10},
               [](double x, double y) { return -0.1 * x * x - 2.0 * i * odd(y) + i * x * x * odd(x) - y * y * y * y; }},
        Linear{"lap(u) + ddx(ddy(u)) + 3*ddx(u) - u/2",
               "etdrk4",
               {8, 9},
               [](double x, double y) { return -x * x - y * y - odd(x) * odd(y) + 3.0 * i * odd(x) - 0.5; }},
        Linear{"-fraclap(u, 0.3) - lap(lap(u)) - mean(u)", "etdrk2", {6, 15}, [](double x, double y) -> Complex {
                   const double square = x * x + y * y;
                   return square == 0 ? -1 : -std::pow(square, 0.3) - square * square;
               }}));

INSTANTIATE_TEST_SUITE_P(Padded, LinearPart,
                         testing::Values(Linear{
                             "lap(u) - ddx(u)", "strang", {17}, [](double x, double) { return -x * x - i * x; }}));

INSTANTIATE_TEST_SUITE_P(Library, LinearPart,
                         testing::Values(Linear{
                             "lap(u) - ddx(u)", "strang", {8191}, [](double x, double) { return -x * x - i * x; }}));

TEST(Weights, DoNotCancelNearZero) {
    EXPECT_LT(final_error("definitions: {error: u - 1}\nspecies: {u: {rate: -1e-14*u + 1}}\ntime: {dt: 0.1, end: 1, "
                          "scheme: etdrk4}\n" +
                          unit_domain({4})),
              1e-12);
    for (const Complex z : {Complex(-1e-9), Complex(-0.3, 2), Complex(3), Complex(-1e7)}) {
        std::array<Complex, 2> computed;
        compute_weights(std::array{z}, 1, {{.phi1 = 1}, {.phi3 = 1}}, computed);
        const bool is_tiny = std::abs(z) < 1e-6;
        const Complex first = is_tiny ? 1.0 + z / 2.0 : (std::exp(z) - 1.0) / z;
        const Complex third = is_tiny ? 1.0 / 6 + z / 24.0 : ((first - 1.0) / z - 0.5) / z;
        EXPECT_LT(std::abs(computed[0] / first - 1.0) + std::abs(computed[1] / third - 1.0), 1e-14) << z;
    }
}

TEST(CrossDiffusion, TakesComplexAndDefectiveMatrices) {
    // u + iv turns as it decays; p and q form a Jordan block, and so does r behind them.
    EXPECT_LT(final_error(R"yaml(
definitions:
  wave: cos(2*x)*exp(-4*t)
  error: abs(u - wave*cos(12*t)) + abs(v + wave*sin(12*t)) + abs(p + 4*t*wave) + abs(q - wave) + abs(r - 8*t^2*wave)
species:
  u: {rate: lap(u - 3*v), initial: wave}
  v: {rate: lap(v + 3*u)}
  p: {rate: lap(p + q)}
  q: {rate: lap(q), initial: wave}
  r: {rate: lap(r + p)}
domain: {size: pi, points: 12, boundary: no-flux}
time: {dt: 0.25, end: 0.5})yaml"),
              1e-14);
}

TEST(VariableDiffusion, LosesNoTermAndKeepsNoNyquistMode) {
    const std::string yaml =
        "definitions: {error: u - sin(x)}\nspecies: {u: {rate: ddx((2 + cos(x))*ddx(u)) + 2*sin(x) + sin(2*x), "
        "initial: sin(x) + 0.1*cos(16*x)}}\ndomain: {size: 2*pi, points: 32}\ntime: {dt: 0.001, end: 1}";
    EXPECT_LT(final_error(yaml), 1e-12);
    // With a linear part, a step far beyond the explicit limit is stable.
    EXPECT_LT(final_error(yaml, {"species.u.linear=3*lap(u)", "time.dt=0.5", "time.end=50"}), 1e-12);
}

TEST(Dealiasing, DropsAModeThatIsHighOnOneAxis) {
    EXPECT_LT(final_error("definitions: {error: abs(v - 0.5) + abs(u - cos(10*x))}\nspecies: {u: {rate: 0, initial: "
                          "cos(10*x)}, v: {rate: u^2}}\n"
                          "domain: {size: [2*pi, 2*pi], points: [32, 32], dealias: 2/3}\ntime: {dt: 0.5, end: 1}"),
              1e-14);
}

TEST(Dealiasing, LeavesNoModeThatDiffusionCannotReach) {
    EXPECT_LT(
        final_error(
            "definitions: {error: u - 1}\nspecies: {u: {rate: div((2 + cos(x))*grad(u)), initial: 1 + cos(14*x)}}\n"
            "domain: {size: 2*pi, points: 32, dealias: 2/3}\ntime: {dt: 0.001, end: 0.5}"),
        1e-6);
}

TEST(SwiftHohenberg, StaysBoundedLate) {
    const double greatest = final_error(
        "definitions: {error: u}\nspecies: {u: {rate: 0.3*u - u - 2*lap(u) - lap(lap(u)) - u^3, initial: "
        "0.1*randn()}}\n"
        "domain: {size: [16*pi, 16*pi], points: [64, 64]}\ntime: {dt: 0.5, end: 2000}");
    EXPECT_THAT(greatest, testing::AllOf(testing::Gt(0.5), testing::Lt(1)));
}

TEST(Convolution, TakesLopsidedKernels) {
    // A Gaussian about the offset 1 moves a wave on by 1, and damps it by exp(-k^2/4).
    EXPECT_LT(final_error(R"yaml(
definitions:
  kernel: exp(-(x - 1)^2)/sqrt(pi)
  rate: exp(-1/4)*cos(1)
  error: abs(u - exp(rate*t)*cos(x - exp(-1/4)*sin(1)*t)) + abs(convolve(kernel, sin(2*x)^2) - (1 - exp(-4)*cos(4*x - 4))/2)
species: {u: {rate: "convolve(kernel, u)", initial: cos(x)}}
domain: {size: 6*pi, points: 90}
time: {dt: 0.5, end: 1})yaml"),
              1e-12);
}

TEST(Integrals, ActInARate) {
    EXPECT_LT(final_error("definitions: {error: u - (2 + cos(x))/(1 + 2*pi*t)}\nspecies: {u: {rate: -u*integral(u), "
                          "initial: 2 + cos(x)}}\n"
                          "domain: {size: pi, points: 9, boundary: no-flux}\ntime: {dt: 0.001, end: 0.2}"),
              1e-9);
}

TEST(Walls, StrangDampsEveryCosine) {
    for (const bool fuses : {true, false}) {
        ModelRun run(
            "species: {u: {rate: 0.3*lap(u)}}\ndomain: {size: [5, 7], points: [10, 7], boundary: no-flux}\ntime: {dt: "
            "0.25, steps: 3}",
            {}, {.fuse = fuses});
        each_point({{}, run.problem().grid.points}, [&](const Index3& mode) {
            const double kx = M_PI * static_cast<double>(mode[0]) / 5, ky = M_PI * static_cast<double>(mode[1]) / 7;
            const auto wave = [&](double size) {
                return run.sample(
                    [&](double x, double y, double) { return size * std::cos(kx * x) * std::cos(ky * y); });
            };
            run.set_state({wave(1)});
            EXPECT_LT(distance(run.run_to_end().field("u"), wave(std::exp(-0.225 * (kx * kx + ky * ky)))), 2e-14);
        });
    }
}

TEST(RaceCheck, WallsConserveMassWithAdvectionAndObliqueFibres) {
    ModelRun run(R"yaml(
definitions: {fibre: ddx(u) + ddy(u)}
species:
  u: {rate: ddx(ddx(u) + 0.8*fibre - 2*u) + ddy(ddy(u) + 0.8*fibre + sin(t)*u), initial: rand()}
  v: {rate: lap(x*v) - div(v*grad(u))/4, initial: rand(), conserved_noise: 0.1}
domain: {size: [5, 6], points: [10, 9], boundary: no-flux}
time: {dt: 0.002, steps: 20, scheme: etdrk2}
diagnostics: {values: {u: integral(u), v: integral(v)}})yaml");
    const std::vector<double> before = run.diagnostics();
    EXPECT_THAT(run.run_to_end().diagnostics(), Pointwise(DoubleNear(1e-13), before));
}

TEST(RaceCheck, LongLinesBetweenWallsExchangeTheirPartsInTurn) {
    const std::string yaml =
        "definitions: {error: u - cos(900*x)*exp(-0.81*t)}\nspecies: {u: {rate: 1e-6*lap(u), initial: cos(900*x)}}\n"
        "domain: {size: pi, points: 4096, boundary: no-flux}\ntime: {dt: 1, end: 1}";
    for (const char* scheme : {"time.scheme=strang", "time.scheme=etdrk2"})
        EXPECT_LT(final_error(yaml, {scheme}), 1e-11);
}

TEST(Walls, AdvectionPilesUpAgainstThem) {
    const std::string yaml =
        "definitions: {error: u - exp(x)/(exp(1) - 1)}\nspecies: {u: {rate: lap(u) - ddx(u), initial: 1}}\n"
        "domain: {size: 1, points: 64, boundary: no-flux}\ntime: {dt: 0.01, end: 4}";
    // The steady state has a slope at the walls, which cosines meet only to first order at the outermost points.
    const double coarse = final_error(yaml), fine = final_error(yaml, {"domain.points=128"});
    fmt::print("error {:.1e} on 64 points, {:.1e} on 128\n", coarse, fine);
    EXPECT_LT(coarse, 0.25 / 64);
    EXPECT_NEAR(std::log2(coarse / fine), 1, 0.1);
}

TEST(FixedWalls, HoldTheirValues) {
    EXPECT_LT(final_error(R"yaml(
definitions:
  straight: 1 - 3*(x - 2)/pi
  exact_u: straight + sin(2*x - 4)*cos(y)*exp(-5*t)
  exact_v: 4 + cos(1.5*(x - 2))*sin(y/2)*exp(-2.5*t)
  error: abs(u - exact_u) + abs(v - exact_v) + abs(ddx(u) + 3/pi - 2*cos(2*x - 4)*cos(y)*exp(-5*t))
species:
  u: {rate: lap(u), initial: exact_u, fixed: {x: [1, -2]}}
  v: {rate: div(grad(v)), initial: exact_v, fixed: {x: [no-flux, 4], y: [4, no-flux]}}
domain: {size: [pi, pi], points: [10, 9], origin: [2, 0], boundary: no-flux}
time: {dt: 0.1, end: 0.3, scheme: etdrk2})yaml"),
              1e-13);
}

TEST(FixedWalls, HoldInVariableDiffusion) {
    // The steady state of (u u')' = 0 is the root of a straight line.
    const std::string yaml =
        "definitions: {error: u - sqrt(1 + 3*x)}\nspecies: {u: {rate: div(u*grad(u)), linear: 2*lap(u), initial: 1 + "
        "x, "
        "fixed: {x: [1, 2]}}}\ndomain: {size: 1, points: 64, boundary: no-flux}\ntime: {dt: 0.01, end: 3}";
    EXPECT_LT(final_error(yaml), 1e-4);
    EXPECT_LT(final_error(yaml, {"species.u.rate=lap(u^2)/2"}), 1e-4);
}

TEST(FixedWalls, FeedAnEmptyDomain) {
    // Advection brings the flux at the wall's value; the porous medium's similarity solution holds 1.2551 sqrt(t).
    const std::vector<std::tuple<std::string, std::string, double>> cases{
        {"-ddx(2*u)", "[1, 0]", 0.6},
        {"-ddx(u)", "[1, no-flux]", 0.3},
        {"-ddx((1 + x)*u)", "[1, 0]", 0.3},
        {"0.1*lap(u^2)", "[1, no-flux]", 1.2551 * std::sqrt(0.03)}};
    for (const auto& [rate, walls, mass] : cases) {
        ModelRun run(fmt::format(
            "species: {{u: {{rate: {}, fixed: {{x: {}}}}}}}\ndomain: {{size: 1, points: 64, boundary: no-flux}}\n"
            "time: {{dt: 1e-4, end: 0.3}}\ndiagnostics: {{values: {{mass: integral(u)}}}}",
            rate, walls));
        EXPECT_NEAR(run.run_to_end().diagnostics()[0], mass, 0.01) << rate;
    }
}

TEST(PlainDerivatives, AssumeNothingOfWhatIsNotSymmetric) {
    ModelRun run(R"yaml(
species: {u: {rate: 0, initial: cos(x)}, step: {rate: 0, initial: x < 0.25}}
domain: {size: pi, points: 40, boundary: no-flux}
time: {dt: 1, steps: 0}
diagnostics:
  values:
    product: maximum(abs(ddx(x^2*u) - 2*x*u + x^2*sin(x)))
    second: maximum(abs(lap(exp(x)*u) + 2*exp(x)*sin(x)))
    inside: at(ddx(u), 1) + sin(1)
    wall: at(u, 0) - 1
    rough: at(x < 0.25, 0) - at(step, 0))yaml");
    const auto nothing = DoubleNear(0, 1e-9);
    EXPECT_THAT(run.diagnostics(), testing::ElementsAre(nothing, nothing, nothing, DoubleNear(0, 2e-5), nothing));
}

}  // namespace
}  // namespace dapple::test

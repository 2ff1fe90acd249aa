// The device's elementary functions against the host's in long double.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "tests/support/model_run.hpp"

namespace dapple::test {
namespace {

// The state must be finite, so `a` and `b` stand for infinity and NaN by codes.
const char* const elementary_model = R"yaml(
species: {a: {rate: 0, initial: -1}, b: {rate: 0, initial: -1}}
definitions:
  p: if(a == 77, 1/(a - 77), if(a == -77, -1/(a + 77), if(a == 78, sqrt(-a), a)))
  q: if(b == 77, 1/(b - 77), if(b == -77, -1/(b + 77), if(b == 78, sqrt(-b), b)))
  grown: exp(p)
  logarithm: log(p)
  gate: tanh(p)
  power: p^q
  less_one: expm1(p)
  of_sum: log1p(p)
  relative: exprel(p)
  pulse: sech(p)
  tail: "erfc(min(p, 7))"
  step: heaviside(p)
output: {fields: [grown, logarithm, gate, power, less_one, of_sum, relative, pulse, tail, step]}
time: {dt: 1, steps: 1}
)yaml";

long double decoded(double value) {
    if (std::abs(value) == 77) return value * std::numeric_limits<double>::infinity();
    return value == 78 ? std::numeric_limits<double>::quiet_NaN() : value;
}

template <class Real>
std::vector<Field> operands() {
    std::vector<Field> both(2);
    const auto add = [&](double a, double b) {
        both[0].push_back(static_cast<Real>(a));
        both[1].push_back(static_cast<Real>(b));
    };
    const Field special{0, 1, -1, 2, -2, 3, -3, 0.5, -0.5, 77, -77, 78, 1e30, -1e30, 1e-30, 800, -800, 8388609};
    for (const double a : special) {
        for (const double b : special) add(a, b);
    }
    std::mt19937 random(5);
    std::uniform_real_distribution<double> unit(-1, 1);
    const double range = std::log(std::numeric_limits<Real>::max());
    for (int i = 0; i < 5000; ++i) {
        add(range * unit(random), std::round(9 * unit(random)));
        add(std::exp(0.98 * range * unit(random)), 1.1 * unit(random));
        add(1 + unit(random), 30 * unit(random));
        add(1 + unit(random) / 1000, 3000 * unit(random));
        add(std::pow(unit(random), 5), 2);
    }
    return both;
}

/// Results at the end of the normal numbers may be flushed to zero.
template <class Real>
void expect_within(double ulps, const Field& found, const std::vector<Field>& both, const auto& function) {
    for (std::size_t i = 0; i < found.size(); ++i) {
        const long double exact = function(decoded(both[0][i]), decoded(both[1][i]));
        const auto rounded = static_cast<Real>(exact);
        const long double ulp =
            std::ldexp(1.0L, std::ilogb(std::isnormal(rounded) ? rounded : 1) + 1 - std::numeric_limits<Real>::digits);
        const Real least = std::numeric_limits<Real>::min();
        const long double allowed =
            (std::isnormal(rounded) ? ulps * ulp : 0) + (std::abs(rounded) < 2 * least ? 2 * least : 0);
        const bool agrees =
            std::isnan(rounded) ? std::isnan(found[i]) : found[i] == rounded || std::abs(found[i] - exact) <= allowed;
        ASSERT_TRUE(agrees) << fmt::format("{} and {} give {}, not {}", both[0][i], both[1][i], found[i], rounded);
    }
}

/// The bounds are those of the OpenCL specification.
template <class Real>
void expect_accurate(const char* precision) {
    const std::vector<Field> both = operands<Real>();
    ModelRun run(elementary_model + unit_domain({both[0].size()}), {fmt::format("precision={}", precision)});
    run.set_state(both);
    expect_within<Real>(3, run.field("grown"), both, [](long double a, long double) { return std::exp(a); });
    expect_within<Real>(3, run.field("logarithm"), both, [](long double a, long double) { return std::log(a); });
    expect_within<Real>(5, run.field("gate"), both, [](long double a, long double) { return std::tanh(a); });
    expect_within<Real>(16, run.field("power"), both, [](long double a, long double b) { return std::pow(a, b); });
    expect_within<Real>(3, run.field("less_one"), both, [](long double a, long double) { return std::expm1(a); });
    expect_within<Real>(4, run.field("of_sum"), both, [](long double a, long double) { return std::log1p(a); });
    expect_within<Real>(6, run.field("relative"), both, [](long double a, long double) {
        return a == 0 ? 1 : a > std::log(std::numeric_limits<Real>::max()) ? INFINITY : std::expm1(a) / a;
    });
    expect_within<Real>(8, run.field("pulse"), both, [](long double a, long double) { return 1 / std::cosh(a); });
    // PoCL 3.1 misses the bound of 16, and loses more digits close to underflow.
    expect_within<Real>(128, run.field("tail"), both,
                        [](long double a, long double) { return std::erfc(a > 7 ? 7 : a); });
    expect_within<Real>(0, run.field("step"), both, [](long double a, long double) {
        return a == 0 ? 0.5 : a > 0 ? 1 : a < 0 ? 0 : a;
    });
}

/// Beyond 1/(4 eps), an angle may be off by a millionth of its own rounding.
template <class Real>
void expect_accurate_sines(const char* precision) {
    const double eps = std::numeric_limits<Real>::epsilon();
    std::mt19937 random(6);
    std::uniform_real_distribution<double> unit(-1, 1);
    Field angles;
    for (int i = 0; i < 2000; ++i) {
        for (const double angle : {7 * unit(random), std::round(1e4 * unit(random)) * M_PI_2,
                                   unit(random) * std::pow(eps, 2.3 * unit(random))})
            angles.push_back(static_cast<Real>(angle));
    }
    ModelRun run(
        "species: {a: {rate: 0}}\ndefinitions: {s: sin(a), c: cos(a)}\noutput: {fields: [s, c]}\ntime: {dt: 1, steps: "
        "1}\n" +
            unit_domain({angles.size()}),
        {fmt::format("precision={}", precision)});
    run.set_state({angles});
    const Field sines = run.field("s"), cosines = run.field("c");
    for (std::size_t i = 0; i < angles.size(); ++i) {
        const double angle = angles[i],
                     slack = std::abs(angle) * eps > 0.25 ? 8 * std::abs(angle) * eps * eps + eps : 0;
        ASSERT_NEAR(sines[i], std::sin(angle), 4 * eps * std::abs(std::sin(angle)) + slack) << angle;
        ASSERT_NEAR(cosines[i], std::cos(angle), 4 * eps * std::abs(std::cos(angle)) + slack) << angle;
    }
}

TEST(Elementary, SinesAreAccurate) {
    expect_accurate_sines<float>("single");
    expect_accurate_sines<double>("double");
}

TEST(Elementary, FunctionsAreAccurateInSingle) { expect_accurate<float>("single"); }

TEST(Elementary, FunctionsAreAccurateInDouble) { expect_accurate<double>("double"); }

}  // namespace
}  // namespace dapple::test

// The stationary variance of linear equations with noise, at steps far longer than the fine modes live.
#include <gmock/gmock.h>

#include "tests/support/model_run.hpp"

namespace dapple::test {
namespace {

struct NoiseCase {
    std::string name, species;
    std::function<double(double)> spectrum;  ///< Of u, by the square of the wavenumber.
    std::string scheme;
};

std::ostream& operator<<(std::ostream& stream, const NoiseCase& own) { return stream << own.name << "_" << own.scheme; }

class NoiseVariance : public testing::TestWithParam<NoiseCase> {};

TEST_P(NoiseVariance, IsThatOfTheEquationInSlowAndFastModes) {
    constexpr int points = 512, samples = 1000;
    constexpr double size = 128;
    ModelRun run(
        fmt::format("species: {{{}}}\ndomain: {{size: {}, points: {}}}\ntime: {{dt: 0.125, end: 5, scheme: {}}}\n"
                    "diagnostics: {{values: {{all: mean(u^2), fine: mean(lap(u)^2)}}}}",
                    GetParam().species, size, points, GetParam().scheme));
    std::array<double, 2> expected{}, found{};
    for (int mode = 1 - points / 2; mode <= points / 2; ++mode) {
        const double square = std::pow(2 * M_PI * mode / size, 2);
        expected[0] += GetParam().spectrum(square) / size;
        expected[1] += square * square * GetParam().spectrum(square) / size;
    }
    for (int sample = 0; sample < samples; ++sample) {
        run.advance_to(5 + sample);
        const std::vector<double> row = run.diagnostics();
        for (std::size_t i = 0; i < 2; ++i) found.at(i) += row[i] / samples;
    }
    for (std::size_t i = 0; i < 2; ++i) EXPECT_NEAR(found.at(i) / expected.at(i), 1, 0.03);
}

std::vector<NoiseCase> noise_cases() {
    std::vector<NoiseCase> cases;
    for (const char* scheme : {"strang", "etdrk2"}) {
        cases.push_back(
            {"additive", "u: {rate: lap(u) - u - 3*ddx(u), noise: 2}", [](double k2) { return 2 / (1 + k2); }, scheme});
        cases.push_back({"conserved", "u: {rate: lap(u) - u, conserved_noise: 1}",
                         [](double k2) { return k2 / (1 + k2) / 2; }, scheme});
    }
    // Lyapunov's equation for a species that only follows a noisy one.
    cases.push_back({"driven", "v: {rate: lap(v) - v, noise: 1}, u: {rate: 2*lap(u) - 2*u + v}",
                     [](double k2) { return 1 / (12 * std::pow(1 + k2, 3)); }, "etdrk4"});
    return cases;
}

INSTANTIATE_TEST_SUITE_P(Kinds, NoiseVariance, testing::ValuesIn(noise_cases()), testing::PrintToStringParamName());

}  // namespace
}  // namespace dapple::test

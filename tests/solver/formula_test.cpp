// The formula language, on the host and on the device.
#include <Random123/philox.h>
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <regex>

#include "solver/formula/printer.hpp"
#include "solver/language/language.hpp"
#include "tests/support/model_run.hpp"

namespace dapple::test {
namespace {

double constant(const std::string& text) {
    Graph graph;
    return graph[parse_formula(text, {}, "", graph).root].value;
}

TEST(Formula, FollowsOrdinaryMathematics) {
    const std::vector<std::pair<const char*, double>> cases{{"1/2", 0.5},          {"-3^2", -9},
                                                            {"2^3^2", 512},        {"2**3", 8},
                                                            {"(-2)^3", -8},        {"2^-1", 0.5},
                                                            {"2^-1*4", 2},         {"8/4/2", 1},
                                                            {"8-4-2", 2},          {"010", 10},
                                                            {"1_000", 1000},       {".5e1", 5},
                                                            {"+-+2", -2},          {"1 + 1 < 3", 1},
                                                            {"not 1 > 2", 1},      {"1 or 1 and 0", 1},
                                                            {"not 0 and 0", 0},    {"mod(-1, 3)", 2},
                                                            {"mod(1, -3)", -2},    {"max(1, 5, 2)", 5},
                                                            {"hypot(2, 3, 6)", 7}, {"if(0, 1/0, 4)", 4},
                                                            {"sign(0)", 0},        {"floor(-0.5)", -1},
                                                            {"−3² × 2", -18},      {"2³ · 2\u00a0≥ 16", 1},
                                                            {"1 != 2", 1},         {"8e−2", 0.08},
                                                            {"1.5·10^2", 150},     {"atan2(1, 0)", M_PI / 2}};
    for (const auto& [text, value] : cases) EXPECT_EQ(constant(text), value) << text;
    EXPECT_TRUE(std::isnan(constant("max(sqrt(-1), 0)")));
    EXPECT_TRUE(std::isnan(constant("min(0, sqrt(-1))")));
}

TEST(Formula, PointsAtItsMistakes) {
    const std::vector<std::tuple<std::string, std::size_t, const char*>> cases{
        {"2x", 1, "operator is missing"},
        {"1 +", 3, "ends where"},
        {"(1 + 2", 0, "never closed"},
        {"1)", 1, "closes nothing"},
        {"0 < x < 1", 6, "do not chain"},
        {"sinn(x)", 0, "did you mean 'sin'"},
        {"1 + sin", 4, "sin(...)"},
        {"0,5", 1, "decimal mark"},
        {"x = 1", 2, "'=='"},
        {"atan2(1)", 0, "2 arguments"},
        {"rand(1)", 0, "no arguments"},
        {"1 ÷ 2", 2, "U+00F7"},
        {"1e999", 0, "range"},
        {"0·08", 1, "ambiguous"},
        {"10⁻³", 2, "with '^'"},
        {"1 + grad(x)", 2, "cannot take a vector"},
        {"div(x)", 0, "one vector"},
        {"2*grad(x)", 0, "this is a vector"},
        {"max(1, 2, grad(x))", 0, "cannot take a vector"},
        {"sin x", 0, "sin(...)"},
        {"sinn(1 + ", 0, "unknown function"},
        {"1 + diff(x, y) + a)", 4, "a parameter or a definition"},
        {"x(1)", 0, "not a function"},
        {"1 + \xe9", 4, "UTF-8"},
        {std::string(5000, '('), 200, "limit of 200"}};
    for (const auto& [text, offset, cause] : cases) {
        try {
            constant(text);
            ADD_FAILURE() << text;
        } catch (const FormulaError& error) {
            EXPECT_EQ(error.offset, offset) << text;
            EXPECT_THAT(error.what(), testing::HasSubstr(cause));
        }
    }
}

TEST(Formula, LowersVectorsToTheirComponents) {
    Graph graph;
    Scope scope{{{"u", Quantity::scalar(graph.leaf(Op::species))}}, false, 2};
    const auto node = [&](const char* text) { return parse_formula(text, scope, "", graph).root; };
    const Quantity flux = scope.names["w"] = parse_definition("x*grad(u) - grad(y)/2", scope, "", graph);
    EXPECT_EQ(flux.type.rank, 1U);
    EXPECT_THAT(flux.components, testing::ElementsAre(node("x*ddx(u) - ddx(y)/2"), node("x*ddy(u) - ddy(y)/2")));
    EXPECT_EQ(node("div(w)"), node("ddx(x*ddx(u) - ddx(y)/2) + ddy(x*ddy(u) - ddy(y)/2)"));
    EXPECT_EQ(node("dot(if(t, grad(u), -grad(u)), grad(x)*u)"),
              node("if(t, ddx(u), -ddx(u))*(ddx(x)*u) + if(t, ddy(u), -ddy(u))*(ddy(x)*u)"));
}

TEST(Formula, MayBeAsLongAsAFile) {
    std::string sum = "0";
    for (int i = 0; i < 500'000; ++i) sum += "+0";
    EXPECT_EQ(constant(sum + "+1"), 1);
}

TEST(Formula, PrintsANegativeZeroInBrackets) {
    Graph graph;
    EXPECT_EQ(print_formula(graph, parse_formula("(-0)^x", {}, "", graph).root, {}), "(-0)^x");
}

/// A formula as text and, independently of the parser, as a function.
struct Sample {
    std::string text;
    std::function<double(double, double)> at;
};

Sample random_formula(std::mt19937& random, int depth) {
    if (depth == 0) {
        const double value = static_cast<double>(random() % 39) / 13 - 1.4;
        const std::vector<Sample> leaves{{"x", [](double x, double) { return x; }},
                                         {"y", [](double, double y) { return y; }},
                                         {"u", [](double x, double y) { return x * y; }},
                                         {"p", [](double, double) { return 0.7; }},
                                         {"t", [](double, double) { return 0.3; }},
                                         {fmt::format("({})", value), [=](double, double) { return value; }}};
        return leaves[random() % leaves.size()];
    }
    using V = double;
    static const std::vector<std::pair<const char*, V (*)(V, V)>> forms{
        {"({0} + {1})", [](V a, V b) { return a + b; }},
        {"({0} - {1}*{0})", [](V a, V b) { return a - b * a; }},
        {"({0}*{1} - 0.3)", [](V a, V b) { return a * b - 0.3; }},
        {"(-{0}^2/(1 + {1}^4))", [](V a, V b) { return -a * a / (1 + std::pow(b, 4)); }},
        {"((1 + abs({0}))^tanh({1}))", [](V a, V b) { return std::pow(1 + std::abs(a), std::tanh(b)); }},
        {"(pow(2 + sin({0}), -3) + cos({1})^7)",
         [](V a, V b) { return std::pow(2 + std::sin(a), -3) + std::pow(std::cos(b), 7); }},
        {"(tan(erf({0})) + atan({1}))", [](V a, V b) { return std::tan(std::erf(a)) + std::atan(b); }},
        {"(asin(sin({0})/2) - acos(cos({1})/2))",
         [](V a, V b) { return std::asin(std::sin(a) / 2) - std::acos(std::cos(b) / 2); }},
        {"(sinh(sin({0}))*cosh(cos({1})))", [](V a, V b) { return std::sinh(std::sin(a)) * std::cosh(std::cos(b)); }},
        {"(log(1 + {0}^2) + log10(2 + sin({1})))",
         [](V a, V b) { return std::log(1 + a * a) + std::log10(2 + std::sin(b)); }},
        {"(sqrt(1 + exp(-{0}^2)) + (1 + {1}**2)^0.5)",
         [](V a, V b) { return std::sqrt(1 + std::exp(-a * a)) + std::hypot(1, b); }},
        {"(atan2({0}, 2 + sin({1})) + hypot({0}, {1}))",
         [](V a, V b) { return std::atan2(a, 2 + std::sin(b)) + std::hypot(a, b); }},
        {"(min({0}, {1}) - 2*max({0}, {1}))", [](V a, V b) { return std::min(a, b) - 2 * std::max(a, b); }},
        {"(mod({0} + 0.0123, 0.77) + floor({1} + 0.0123))",
         [](V a, V b) { return a + 0.0123 - 0.77 * std::floor((a + 0.0123) / 0.77) + std::floor(b + 0.0123); }},
        {"if({0} > 0.0123 or not {1} <= 0.0123, {0}, sign({1} - 0.0123))",
         [](V a, V b) { return a > 0.0123 || b > 0.0123 ? a : -1; }},
        {"(({0} < 0.0123 and {1} >= 0.0123) + ({0} == {0}) - ({1} != {1}))",
         [](V a, V b) { return a < 0.0123 && b >= 0.0123 ? 2.0 : 1.0; }},
    };
    const auto [pattern, apply] = forms[random() % forms.size()];
    const Sample a = random_formula(random, depth - 1), b = random_formula(random, static_cast<int>(random() % depth));
    return {fmt::format(fmt::runtime(pattern), a.text, b.text),
            [a, b, function = apply](double x, double y) { return function(a.at(x, y), b.at(x, y)); }};
}

class RandomFormulas : public testing::TestWithParam<const char*> {};

TEST_P(RandomFormulas, AgreeWithTheHost) {
    std::mt19937 random(11);
    std::vector<Sample> samples;
    std::string yaml =
        fmt::format("precision: {}\nparameters: {{p: 0.7}}\ntime: {{dt: 1, start: 0.3, steps: 1}}\n", GetParam());
    yaml += "domain: {size: [2.1, 1.3], points: [7, 5], origin: [-0.97, -0.61]}\ndefinitions:\n  u: x*y\n";
    std::string species = "species:\n";
    for (int i = 0; i < 40; ++i) {
        samples.push_back(random_formula(random, 1 + i % 3));
        yaml += fmt::format("  f{}: {}\n", i, samples.back().text);
        // Without t, the rate is constant and one step adds it exactly.
        const bool is_steady = !std::regex_search(samples.back().text, std::regex("\\bt\\b"));
        species += fmt::format("  s{0}: {{initial: f{0}, rate: {1}}}\n", i, is_steady ? fmt::format("f{}", i) : "0");
    }
    ModelRun run(yaml + species);
    const std::vector<Field> initial = run.state(), stepped = run.run_to_end().state();
    const double tolerance = run.problem().precision == Precision::float32 ? 5e-5 : 1e-13;
    for (std::size_t i = 0; i < samples.size(); ++i) {
        const auto expected = [&](double factor) {
            return run.sample([&](double x, double y, double) { return factor * samples[i].at(x, y); });
        };
        const bool is_steady = !std::regex_search(samples[i].text, std::regex("\\bt\\b"));
        EXPECT_LT(distance(initial[i], expected(1)), tolerance) << samples[i].text;
        EXPECT_LT(distance(stepped[i], expected(is_steady ? 2 : 1)), tolerance) << samples[i].text;
    }
}

INSTANTIATE_TEST_SUITE_P(Precisions, RandomFormulas, testing::Values("single", "double"));

const char* const random_model = R"yaml(
definitions: {shared: rand()}
species:
  a: {rate: 0, initial: rand()}
  b: {rate: 0, initial: rand() - rand()}
  c: {rate: 0, initial: shared - shared}
  n: {rate: 0, initial: randn()}
domain: {size: [1, 1], points: [301, 200]}
time: {dt: 1, steps: 0}
seed: 18446744073709551557)yaml";

double moment(const Field& field, int power) {
    const auto add = [&](double sum, double value) { return sum + std::pow(value, power); };
    return std::accumulate(field.begin(), field.end(), 0.0, add) / static_cast<double>(field.size());
}

TEST(Random, IsPhiloxOfSeedStreamAndPoint) {
    ModelRun run(random_model);
    const Field field = run.field("a");
    const std::uint32_t stream = run.problem().graph[run.problem().species[0].initial].index;
    for (std::uint32_t point = 0; point < field.size(); point += 97) {
        const auto bits = r123::Philox4x32()({{point, 0, 0, stream}}, {{0xFFFFFFC5, 0xFFFFFFFF}});
        ASSERT_EQ(field[point], std::ldexp((std::uint64_t{bits[0]} << 32U | bits[1]) >> 11U, -53));
    }
}

TEST(Random, HasItsMomentsAndOneFieldPerOccurrence) {
    ModelRun run(random_model), single(random_model, {"precision=single"}), reseeded(random_model, {"seed=1"});
    EXPECT_NEAR(moment(run.field("a"), 1), 0.5, 0.005);
    EXPECT_NEAR(moment(run.field("b"), 2), 1.0 / 6, 0.004);
    EXPECT_EQ(moment(run.field("c"), 2), 0);
    EXPECT_NEAR(moment(run.field("n"), 1), 0, 0.016);
    EXPECT_NEAR(moment(run.field("n"), 2), 1, 0.025);
    EXPECT_NEAR(moment(run.field("n"), 4), 3, 0.16);
    EXPECT_LT(distance(run.field("n"), single.field("n")), 1e-4);
    EXPECT_GT(distance(run.field("a"), reseeded.field("a")), 0.9);
}

}  // namespace
}  // namespace dapple::test

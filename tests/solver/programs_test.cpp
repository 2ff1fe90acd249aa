#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <iterator>
#include <sstream>

#include "solver/plan/passes/program_builder.hpp"
#include "solver/plan/passes/stencils.hpp"
#include "solver/plan/passes/transposition.hpp"
#include "solver/schemes/graph_step.hpp"
#include "solver/space/discretisation.hpp"
#include "tests/support/model_run.hpp"

namespace dapple::test {
namespace {

/// An engine at the start of a model, with programs of a test's own.
struct ProgramRun {
    ProgramRun(const std::string& yaml, const std::function<void(Planning&)>& plan_programs, std::size_t subdomains = 1)
        : problem(pose(yaml + "\ntime: {dt: 0.002, end: 1, tolerance: none}", settings_in(yaml)).problem),
          placement(place_for_test(problem, {.subdomains = subdomains, .plan_programs = plan_programs},
                                   std::min<std::size_t>(subdomains, 2))),
          engine(problem, placement.plan, placement.assignments) {
        engine.set_initial_values(0);
    }

    /// A first line "# a=b c=d" has settings.
    static std::vector<std::string> settings_in(const std::string& yaml) {
        std::istringstream line(yaml.starts_with('#') ? yaml.substr(1, yaml.find('\n')) : "");
        return {std::istream_iterator<std::string>(line), {}};
    }

    double operator[](Formula scalar) { return engine.scalars().at(placement.plan.graph[scalar.id].index); }

    Problem problem;
    Placement placement;
    Engine engine;
};

Formula greatest_magnitude(const Formulas& values) {
    Formula greatest = values[0].number(0);
    for (const Formula value : values) greatest = greatest.call(Op::max, value.call(Op::abs));
    return greatest.call(Op::greatest);
}

Formulas random_values(Planning& planning, std::size_t count, std::uint32_t stream) {
    Formulas values;
    while (values.size() < count)
        values.push_back(inside_shape(planning, planning.formula(planning.plan.graph.leaf(Op::randn, stream++)),
                                      zero(planning.plan.graph)));
    return values;
}

using Function = std::function<Formulas(Planning&, const Formulas&)>;

Formulas rates(Planning& planning, const Formulas& state) {
    return substitute(
        discretisation_of(planning.problem).discretise_rates(planning, planning.problem.formulas(&Species::rate)),
        planning.species(), state);
}

Formulas step(Planning& planning, const Formulas& state) { return step_formulas(planning, state, {1, 3}); }

/// Returns <J v, w>.
double expect_exact_derivatives(const std::string& yaml, const Function& function, std::size_t subdomains = 1) {
    constexpr double nudge = 1e-7;
    ProgramId draw = 0, evaluate = 0, compare = 0;
    dapple::Field above, below;
    Formulas found;
    ProgramRun run(
        yaml,
        [&](Planning& planning) {
            const Formulas u = planning.species();
            const auto declared = [&] { return planning.values(planning.declare_field(u.size())); };
            const Formulas v = declared(), w = declared(), forwards = declared(), backwards = declared();
            above = planning.declare_field(u.size()), below = planning.declare_field(u.size());
            const Formulas high = planning.values(above), low = planning.values(below), f = function(planning, u);
            const Formula h = u[0].number(nudge);
            draw = ProgramBuilder(planning)
                       .set(v, random_values(planning, u.size(), 0))
                       .set(w, random_values(planning, u.size(), 100))
                       .then()
                       .set(high, u + h * v)
                       .set(low, u - h * v)
                       .plan();
            evaluate = ProgramBuilder(planning, {above}).set(high, function(planning, high)).plan();
            found.clear();
            while (found.size() < 5) found.push_back(planning.declare_scalar());
            compare = ProgramBuilder(planning)
                          .set(forwards, tangent(f, u, v))
                          .then()
                          .set(backwards, transposed(planning.problem.grid, f, u, w))
                          .then()
                          .set(found, {dot(forwards, w), dot(v, backwards), dot(forwards, forwards) * dot(w, w),
                                       greatest_magnitude(h.number(0.5 / nudge) * (high - low) - forwards),
                                       greatest_magnitude(forwards)})
                          .plan();
        },
        subdomains);
    run.engine.apply(draw);
    for (const dapple::Field field : {above, below})
        run.engine.apply(evaluate, {0.3, run.placement.plan.programs[evaluate].bind({field})});
    run.engine.apply(compare, {0.3});
    EXPECT_GT(run[found[4]], 0.1) << yaml;
    EXPECT_LT(run[found[3]], 1e-5 * run[found[4]]) << yaml;
    EXPECT_NEAR(run[found[0]], run[found[1]], 1e-14 * std::sqrt(run[found[2]])) << yaml;
    return run[found[0]];
}

std::string random_rates(unsigned seed) {
    std::mt19937 random(seed);
    const auto pick = [&](const std::vector<std::string>& choices) { return choices[random() % choices.size()]; };
    const bool is_local = seed % 2 == 1;
    const std::size_t dimensions = 1 + seed / 2 % 3;
    std::vector<std::string> points, boundary,
        terms{"0.3*u*v",
              "sin(t + u)",
              "mean(u*v)",
              "div((1 + u^2)*grad(v))",
              "-0.01*lap(lap(u))",
              "lap(u^3)",
              "dot(grad(u), grad(v))",
              "-div(u*grad(v))"};
    std::string fixed, initial = "1";
    for (std::size_t axis = 0; axis < dimensions; ++axis) {
        const char name = axis_name(axis);
        points.push_back(pick({"5", "6", "8", "9"}));
        boundary.push_back(pick({"periodic", "no-flux"}));
        initial += fmt::format(" + 0.{}*cos(2*pi*{}/4)", 1 + random() % 3, name);
        if (boundary.back() == "periodic") terms.push_back(fmt::format("dd{}(u*v)", name));
        if (boundary.back() == "no-flux" && random() % 2 == 0)
            fixed +=
                fmt::format("{}: {}, ", name,
                            is_local ? pick({"[1, outflow]", "[no-flux, 2 + t]"}) : pick({"[1, 1]", "[no-flux, 1]"}));
    }
    if (!is_local && std::ranges::count(boundary, "no-flux") == 0) terms.emplace_back("u*convolve(exp(-x^2), v)");
    const bool has_shape = is_local && dimensions > 1 && random() % 3 != 0;
    if (has_shape && random() % 2 == 0) fixed += "shape: 1.5";
    const auto rate = [&](const char* own) {
        return fmt::format("0.2*lap({}) + {} + {}", own, pick(terms), pick(terms));
    };
    const std::string first = rate("u"), second = rate("v");
    return fmt::format(
        "species:\n  u: {{rate: '{}', initial: '{} + 0.05*rand()'{}}}\n  v: {{rate: '{}', initial: '({})^2 + "
        "0.05*rand()'{}}}\n"
        "domain: {{size: [{}], points: [{}], boundary: [{}], method: {}{}}}",
        first, initial, fixed.empty() ? "" : ", fixed: {" + fixed + "}", second, initial,
        has_shape ? ", influx: {shape: 1 - u*v}" : "", fmt::join(std::vector(dimensions, 4), ", "),
        fmt::join(points, ", "), fmt::join(boundary, ", "), is_local ? "finite-volume" : "spectral",
        has_shape ? ", shape: 'hypot(x - 1.5, y - 2) < 1.9'" : "");
}

TEST(Programs, RatesHaveExactTangentsAndTransposes) {
    for (const unsigned seed : {0U, 3U}) expect_exact_derivatives(random_rates(seed), rates);
}

class RandomPrograms : public testing::TestWithParam<unsigned> {};

TEST_P(RandomPrograms, RatesHaveExactTangentsAndTransposes) {
    expect_exact_derivatives(random_rates(GetParam()), rates);
}

INSTANTIATE_TEST_SUITE_P(Kinds, RandomPrograms,
                         testing::Range(4U,
                                        std::getenv("DAPPLE_TRIALS") == nullptr
                                            ? 10U
                                            : 4U + static_cast<unsigned>(std::stoul(std::getenv("DAPPLE_TRIALS")))));

class DividedPrograms : public testing::TestWithParam<const char*> {};

TEST_P(DividedPrograms, GiveTheBitsOfOneSubdomain) {
    const std::string yaml =
        std::string("species: {u: {rate: 'div((1 + u^2)*grad(u)) + ddx(u) - u*mean(u^2)', initial: 'rand()'}}\n") +
        GetParam();
    EXPECT_EQ(expect_exact_derivatives(yaml, rates, 3), expect_exact_derivatives(yaml, rates));
}

INSTANTIATE_TEST_SUITE_P(
    Kinds, DividedPrograms,
    testing::Values("domain: {size: [4, 4], points: [12, 14], boundary: [periodic, no-flux], method: spectral}",
                    "domain: {size: [4, 4, 4], points: [6, 5, 10], boundary: [periodic, no-flux, no-flux], shape: "
                    "'hypot(x - 2, y - 2, z - 2) < 2.3'}"));

class GraphForms : public testing::TestWithParam<std::string> {};

TEST_P(GraphForms, AreTheStepsThatRunsTake) {
    ProgramId predict = 0, compare = 0;
    Formulas found;
    ProgramRun run(GetParam(), [&](Planning& planning) {
        const Formulas u = planning.species(), before = planning.values(planning.declare_field(u.size())),
                       after = planning.values(planning.declare_field(u.size()));
        predict = ProgramBuilder(planning).set(before, u).then().set(after, step_formulas(planning, u)).plan();
        found = {planning.declare_scalar(), planning.declare_scalar()};
        compare =
            ProgramBuilder(planning).set(found, {greatest_magnitude(after - u), greatest_magnitude(before - u)}).plan();
    });
    run.engine.apply(predict, {.time = 0.5, .counter = 250});
    run.engine.advance({.dt = 0.002, .first = 250, .count = 1}, true);
    run.engine.apply(compare);
    EXPECT_GT(run[found[1]], 1e-3);
    EXPECT_LT(run[found[0]], 1e-13);
}

TEST_P(GraphForms, HaveExactTangentsAndTransposes) { expect_exact_derivatives(GetParam(), step); }

const std::string brusselator =
    "species:\n  u: {rate: 0.1*lap(u) + 1 + sin(t) - 4*u + u^2*v, initial: 1 + rand()}\n"
    "  v: {rate: 0.5*lap(v) + 3*u - u^2*v, initial: 2 + rand()}";
const std::string on_a_line = "\ndomain: {size: 4, points: 12, boundary: no-flux, method: spectral}";

INSTANTIATE_TEST_SUITE_P(
    Kinds, GraphForms,
    testing::Values("species: {u: {rate: (1 + t)*lap(u) - 2*ddx(u) + ddy(u) - u^3, initial: rand()}}\ndomain: {size: "
                    "[4, 5], points: [8, 9], method: spectral}",
                    "# time.reaction=rk4 time.substeps=2 species.u.noise=0.1*u\n" + brusselator + on_a_line,
                    "# time.reaction=stiff\n" + brusselator + on_a_line,
                    "species: {V: {rate: lap(V) - m*V, initial: rand()}, m: {rate: (1/(1 + exp(-V)) - m)/(0.01 + V^2), "
                    "initial: rand()}}" +
                        on_a_line,
                    "# time.scheme=etdrk2\n" + brusselator + on_a_line,
                    "# time.scheme=etdrk4 species.v.fixed.x=[2,no-flux]\n" + brusselator + on_a_line,
                    brusselator + "\ndomain: {size: [4, 4], points: [8, 9], shape: 'hypot(x - 2, y - 2) < 1.8'}"));

TEST(Programs, TakeMeansAndIntegralsUnderFiniteVolumes) {
    // A well-mixed pool feeds a disc: a = (1 - exp(-2 t))/2.
    ModelRun pool(R"(
species: {a: {rate: 0.1*lap(a) + 1 - mean(a) - a}}
domain: {size: [11, 11], origin: [-5.5, -5.5], points: [12, 12], shape: 'hypot(x, y) < 5'}
time: {end: 1, dt: 0.01}
diagnostics: {values: {a: mean(a)}})");
    EXPECT_NEAR(pool.run_to_end().diagnostics()[0], (1 - std::exp(-2)) / 2, 1e-4);
    // A slab of length 2 drains a bath of volume 1, until both hold 1/3.
    ModelRun bath(R"(
species: {c: {rate: lap(c), influx: {x: [no-flux, 5*(1 - integral(c) - c)]}}}
domain: {size: 2, points: 16, boundary: no-flux}
time: {end: 30, dt: 0.05}
diagnostics: {values: {c: mean(c)}})");
    EXPECT_NEAR(bath.run_to_end().diagnostics()[0], 1.0 / 3, 1e-6);
}

}  // namespace
}  // namespace dapple::test

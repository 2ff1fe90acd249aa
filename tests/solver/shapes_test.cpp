// The local methods in shapes: orders, conservation, and an independent matrix.
#include <gmock/gmock.h>

#include <numeric>

#include "solver/model/local/geometry.hpp"
#include "tests/support/model_run.hpp"

namespace dapple::test {
namespace {

struct EigenCase {
    std::string name, shape, edge, initial;
    std::size_t dimensions, coarse;
    double decay;  ///< Of the slowest mode that the initial values hold.
};

std::ostream& operator<<(std::ostream& stream, const EigenCase& own) { return stream << own.name; }

class ShapeOrder : public testing::TestWithParam<EigenCase> {};

TEST_P(ShapeOrder, IsTwoInTheSlowestDecay) {
    const EigenCase& own = GetParam();
    const auto error_on = [&](std::size_t points) {
        const auto list = [&](auto value) {
            return fmt::format("[{}]", fmt::join(std::vector(own.dimensions, value), ", "));
        };
        ModelRun run(fmt::format("species: {{u: {{rate: lap(u), initial: {0}{1}}}}}\ndomain: {{size: {2}, origin: {3}, "
                                 "points: {4}, shape: '{5}'}}\n"
                                 "time: {{dt: 0.01, end: 1}}\ndiagnostics: {{values: {{decay: "
                                 "'-integral({0}*lap(u))/integral({0}*u)', size: 'integral({0}*u)'}}}}",
                                 own.initial, own.edge, list(2.3), list(-1.13), list(points), own.shape),
                     {fmt::format("time.dt={}", 0.004 / own.decay), "time.steps=1000"});
        const double before = run.run_to_end().diagnostics()[1];
        run.advance_to(run.problem().clock.time(1250));
        return std::abs(std::log(before / run.diagnostics()[1]) - 1);
    };
    const double coarse = error_on(own.coarse), fine = error_on(3 * own.coarse),
                 order = std::log(coarse / fine) / std::log(3);
    fmt::print("{}: errors {:.1e} and {:.1e}, order {:.2f}\n", own.name, coarse, fine, order);
    EXPECT_GT(order, 1.7);
    EXPECT_LT(fine, 2e-3);
}

// From the zeros of Bessel functions and of their derivatives.
INSTANTIATE_TEST_SUITE_P(
    Published, ShapeOrder,
    testing::Values(EigenCase{"closed_disc", "hypot(x, y) < 1", "", "x", 2, 20, 3.3899577166718888},
                    EigenCase{"held_disc", "hypot(x, y) < 1", ", fixed: {shape: 0}", "1", 2, 20, 5.783185962946785},
                    EigenCase{"robin_disc", "hypot(x, y) < 1", ", influx: {shape: -u}", "1", 2, 20, 1.576992730808607},
                    EigenCase{"annulus", "abs(hypot(x, y) - 0.75) < 0.25", "", "x", 2, 20, 1.835136255417546},
                    EigenCase{"ball", "hypot(x, y, z) < 1", "", "x", 3, 12, 4.332958551429382}),
    testing::PrintToStringParamName());

class RandomShapes : public testing::TestWithParam<unsigned> {};

// The matrix is assembled here face by face, from the cut cells alone, and stepped by its Taylor series.
TEST_P(RandomShapes, AgreeWithAnAssembledMatrix) {
    std::mt19937 random(GetParam());
    Field r = random_field(8, random);
    const bool is_periodic = GetParam() % 2 == 0;
    // A layer that meets an exchanging edge would count as its coating, so a case has one or the other.
    const double exchange = GetParam() % 3 == 0 ? r[2] : 0;
    if (exchange > 0) r[0] = 0;
    ModelRun run(
        fmt::format("species: {{u: {{rate: 'div((1 + {}*(y > {}))*grad(u))/(1 + x/9)', initial: rand(), influx: "
                    "{{shape: {} - {}*u}}{}}}}}\n"
                    "domain: {{size: [11, 9], points: [13, 10], boundary: [no-flux, {}], shape: 'sin({}*x + {}) + "
                    "cos(2*pi*y/9 + {}) < 0.9 or x < 1.5'}}\n"
                    "time: {{dt: 0.0005, steps: 100}}",
                    5 * r[0], 2 + 5 * r[1], 2 * r[2], exchange, fmt::format(", fixed: {{x: [{}, no-flux]}}", r[3]),
                    is_periodic ? "periodic" : "no-flux", 0.5 + r[4], 6 * r[5], 6 * r[6]),
        {}, {.least_stencil_rows_points = 0});
    const Grid& grid = run.problem().grid;
    const Geometry geometry(run.problem(), 1);
    const GeometryFields fields(run.problem());
    const Field x = run.sample([](double own, double, double) { return own; });
    const Field diffusivity =
        run.sample([&](double, double y, double) { return 1 + (y > 2 + 5 * r[1] ? 5 * r[0] : 0); });
    // A cut cell takes its material from a point further in.
    const auto inner_y = [&](const Index3& cell) {
        using enum GeometryField::Quantity;
        const bool is_cut = geometry.value(fields.kind(), cell) == static_cast<double>(CellKind::near_edge);
        return grid.first_point(1) + static_cast<double>(cell[1]) * grid.spacing(1) -
               (is_cut ? geometry.value(fields.number_of({moved_depth}), cell) *
                             geometry.value(fields.number_of({edge_normal, 1}), cell)
                       : 0);
    };
    const auto mean_resistance = [&](double from, double to) {
        const double border = 2 + 5 * r[1], low = std::min(from, to), high = std::max(from, to),
                     below = high < border  ? 1
                             : low > border ? 0
                                            : (border - low) / (high - low);
        return below + (1 - below) / (1 + 5 * r[0]);
    };
    const auto rate = [&](const Field& u, double sources) {
        Field gain(u.size());
        each_point({{}, grid.points}, [&](const Index3& cell) {
            const std::size_t i = flat_index(cell, grid.points);
            using enum GeometryField::Quantity;
            const auto of_cell = [&](const GeometryField& field) {
                return geometry.value(fields.number_of(field), cell);
            };
            const double biot = exchange * grid.spacing(1) / diffusivity[i], moved = biot * biot / (1 + biot * biot);
            gain[i] += (of_cell({edge_area}) + moved * of_cell({moved_area})) * (2 * r[2] * sources - exchange * u[i]) /
                       (1 + exchange * (of_cell({edge_depth}) + moved * of_cell({moved_depth})) / diffusivity[i]);
            if (cell[0] == 0)
                gain[i] += of_cell({aperture, 0, 0, true}) * 2 / mean_resistance(inner_y(cell), inner_y(cell)) *
                           (sources * r[3] - u[i]) / std::pow(grid.spacing(0), 2);
            for (std::size_t axis = 0; axis < 2; ++axis) {
                Index3 next = cell;
                if (++next.at(axis) == grid.points.at(axis) && grid.has_walls(axis)) continue;
                next.at(axis) %= grid.points.at(axis);
                const std::size_t j = flat_index(next, grid.points);
                const double resistance = mean_resistance(inner_y(cell), inner_y(next) + (next[1] < cell[1] ? 9 : 0));
                const double flux = geometry.value(fields.aperture(axis), cell) / resistance * (u[j] - u[i]) /
                                    std::pow(grid.spacing(axis), 2);
                gain[i] += flux, gain[j] -= flux;
            }
        });
        each_point({{}, grid.points}, [&](const Index3& cell) {
            const std::size_t i = flat_index(cell, grid.points);
            gain[i] = geometry.is_inside(cell) ? gain[i] / geometry.value(fields.volume(), cell) / (1 + x[i] / 9) : 0;
        });
        return gain;
    };
    Field expected = run.state()[0], term = expected;
    for (int power = 1; power < 40; ++power) {
        term = rate(term, power == 1 ? 1 : 0);
        for (std::size_t i = 0; i < term.size(); ++i) expected[i] += term[i] *= 0.05 / power;
    }
    EXPECT_LT(distance(run.run_to_end().state()[0], expected), 2e-5);
}

INSTANTIATE_TEST_SUITE_P(RaceCheck, RandomShapes, testing::Values(1, 2, 3));

struct MixedCase {
    std::string name, species, domain;
};

std::ostream& operator<<(std::ostream& stream, const MixedCase& own) { return stream << own.name; }

class InAShape : public testing::TestWithParam<MixedCase> {};

TEST_P(InAShape, MassIsKeptAndDevicesAndStopsChangeNoBit) {
    const std::string model = fmt::format(
        "species: {{{}}}\ndomain: {{{}}}\ntime: {{dt: 0.25, steps: 8, tolerance: none}}\n"
        "diagnostics: {{values: {{mass: integral(u), least: minimum(u), most: maximum(u)}}}}",
        GetParam().species, GetParam().domain);
    ModelRun whole(model), split(model, {}, {.subdomains = 3, .least_stencil_rows_points = 0}, 2);
    const double mass = whole.diagnostics()[0];
    const std::vector<double> last = whole.run_to_end().diagnostics();
    EXPECT_NEAR(last[0] / mass, 1, 1e-13);
    EXPECT_GT(last[1], 0);
    EXPECT_LT(last[2], 3);
    expect_stopping_changes_no_bit(split);
    EXPECT_EQ(split.state(), whole.state());
}

const std::string wide_disc = "size: [40, 11], points: [40, 11], shape: 'hypot((x - 19)/4, y - 5) < 4.4'";

INSTANTIATE_TEST_SUITE_P(
    Equations, InAShape,
    testing::Values(
        MixedCase{"chemotaxis",
                  "u: {rate: div(grad(u) - 2*u*grad(c)) + lap(u*c), initial: 0.5 + rand()}, c: {rate: 9*lap(c) + u - "
                  "c, initial: 1}",
                  wide_disc},
        MixedCase{"cahn_hilliard",
                  "u: {rate: lap((u - 1)^3 - u - lap(u)), initial: 0.9 + rand()/5, conserved_noise: 0.01}", wide_disc},
        MixedCase{
            "fibres_and_a_gate",
            "u: {rate: ddx(3*ddx(u) + 2*tanh(y)*ddz(u)) + ddz(2*tanh(y)*ddx(u) + 3*ddz(u)) + ddy(ddy(u)), initial: 1 + "
            "rand()}, m: {rate: 99*exp(u)*(tanh(u) - m)}",
            "size: [7, 5, 6], points: [7, 5, 6], boundary: no-flux, shape: 'hypot(x - 3, y - 2, z - 3) < 3.2'"}),
    testing::PrintToStringParamName());

// The shapes reach the walls, so both sections of the list have cells.
TEST(RaceCheck, CutCellsFromAListHaveTheBitsOfThoseInRows) {
    for (const char* model : {R"yaml(
species:
  u: {rate: lap(u), initial: rand(), influx: {shape: b - u}}
  b: {surface: shape, rate: u - b}
domain: {size: [34, 18], points: [34, 18], shape: 'hypot(x/2 - 8, y - 7) < 8.4', boundary: no-flux})yaml",
                              R"yaml(
species: {u: {rate: lap(u), initial: rand()}}
domain: {size: [7, 11, 6], points: [7, 11, 6], shape: x + y + z < 17.2, boundary: no-flux})yaml"}) {
        const std::string yaml = std::string(model) + "\ntime: {dt: 0.1, steps: 1, tolerance: none}";
        ModelRun by_rows(yaml), listed(yaml, {}, {.subdomains = 2, .least_stencil_rows_points = 0});
        EXPECT_EQ(listed.plan().cell_list.has_value(), !test_device().limits.prefers_serial);
        EXPECT_EQ(listed.run_to_end().state(), by_rows.run_to_end().state());
    }
}

// No line that the check of kernels draws need meet it.
TEST(Shape, ASpeckInALargeBoxReacts) {
    ModelRun run(R"yaml(
species: {u: {rate: -u, initial: 1}}
domain: {size: [4, 2000], points: [4, 2000], shape: abs(y - 1234) < 1}
time: {dt: 0.01, end: 1, reaction: rk4}
diagnostics: {values: {u: mean(u)}}
)yaml");
    EXPECT_NEAR(run.run_to_end().diagnostics()[0], std::exp(-1), 1e-9);
}

TEST(Shape, KeepsItsVolumeWhenSliversBorrow) {
    for (const auto& [domain, expected] :
         {std::pair("size: 1, points: 10, shape: x < 0.5501 and x > 0.1", 0.4501),
          {"size: [3, 3], points: [50, 40], shape: 'hypot(x - 1.4, y - 1.5) < 1'", M_PI}}) {
        const Problem problem =
            pose(fmt::format("species: {{u: {{rate: 0}}}}\ntime: {{end: 1}}\ndomain: {{{}}}", domain)).problem;
        const Geometry geometry(problem, 1);
        double cells = 0;
        each_point({{}, problem.grid.points},
                   [&](const Index3& cell) { cells += geometry.value(GeometryFields(problem).volume(), cell); });
        EXPECT_NEAR(cells / static_cast<double>(volume(problem.grid.points)) * problem.grid.measure() / expected, 1,
                    1e-3);
    }
}

}  // namespace
}  // namespace dapple::test

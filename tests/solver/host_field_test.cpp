// Whole fields on the host, in memory and in temporary files, and the work that is done on them.
#include "solver/model/host/host_field.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "solver/model/host/resample.hpp"
#include "tests/support/model_run.hpp"

namespace dapple::test {
namespace {

constexpr HostBudget in_file{0, 24};

Problem idle_pair(const std::vector<std::size_t>& points, const std::vector<std::string>& settings = {}) {
    return pose("species: {u: {rate: lap(u)}, v: {rate: lap(v)}}\ntime: {dt: 1, steps: 1}\n" + unit_domain(points),
                settings)
        .problem;
}

Field resampled(const Field& values, const Index3& from, const Problem& problem, std::size_t species = 0) {
    std::vector<Field> results;
    for (const HostBudget& budget : {HostBudget{}, in_file}) {
        HostField<double> field(from, budget);
        field.write({{}, from}, values);
        results.push_back(
            resample(std::move(field), problem, problem.species[species]).read({{}, problem.grid.points}));
    }
    EXPECT_EQ(results[0], results[1]);
    return results[0];
}

Box random_box(const Index3& points, std::mt19937& random) {
    Box box{{}, points};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        if (random() % 2 == 0) continue;
        box.first[axis] = random() % points[axis];
        box.extent[axis] = 1 + random() % (points[axis] - box.first[axis]);
    }
    return box;
}

TEST(Scratch, TakesANamelessFileOnlyIfItIsLarge) {
    const ScratchDirectory directory;
    const std::string usual = std::filesystem::temp_directory_path();
    setenv("TMPDIR", directory.path.c_str(), 1);
    const Scratch small(100, 100), large(101, 100);
    setenv("TMPDIR", (directory.path / "missing").c_str(), 1);
    const Scratch homeless(101, 100);
    setenv("TMPDIR", usual.c_str(), 1);
    EXPECT_FALSE(small.is_in_file());
    EXPECT_TRUE(large.is_in_file());
    EXPECT_FALSE(homeless.is_in_file());
    EXPECT_TRUE(std::filesystem::is_empty(directory.path));
}

TEST(HostField, ActsLikeAnArray) {
    std::mt19937 random(3);
    for (int trial = 0; trial < 40; ++trial) {
        const Index3 points{1 + random() % 70, 1 + random() % 40, 1 + random() % 30};
        HostField<double> field(points, trial % 2 == 0 ? in_file : HostBudget{});
        Field expected(volume(points));
        for (int write = 0; write < 5; ++write) {
            const Box box = random_box(points, random);
            const Field values = random_field(volume(box.extent), random);
            field.write(box, values);
            auto next = values.begin();
            each_point(box, [&](const Index3& point) { expected[flat_index(point, points)] = *next++; });
        }
        const Box box = random_box(points, random);
        HostField<double>::Cursor cursor(field);
        Field wanted, singly;
        each_point(box, [&](const Index3& point) { wanted.push_back(expected[flat_index(point, points)]); });
        each_point(box, [&](const Index3& point) { singly.push_back(cursor(point)); });
        ASSERT_EQ(field.read(box), wanted);
        ASSERT_EQ(singly, wanted);
        ASSERT_EQ(cursor(box.first), wanted[0]);
    }
}

TEST(HostField, MapsTheLinesOfEachAxisInAnyBatches) {
    std::mt19937 random(4);
    for (std::size_t trial = 0; trial < 90; ++trial) {
        const Index3 points{1 + random() % 9, 1 + random() % 9, 1 + random() % 9};
        const std::size_t axis = trial % 3;
        const HostBudget budget{0, 1 + random() % 200};
        Index3 longer = points;
        ++longer[axis];
        const Field values = random_field(volume(points), random);
        HostField<double> source(points, budget), shifted(longer, budget);
        source.write({{}, points}, values);
        shifted.map_lines(source, axis, [](Field& line) { line.insert(line.begin(), 7); });
        Field expected;
        each_point({{}, longer}, [&](Index3 point) {
            expected.push_back(point[axis]-- == 0 ? 7 : values[flat_index(point, points)]);
        });
        ASSERT_EQ(shifted.read({{}, longer}), expected);
    }
}

TEST(Resample, KeepsEveryModeThatFits) {
    const auto sampled = [](const Index3& points, double fine) {
        Field values;
        for (const Box& point : tile(points, 1)) {
            const double x = 2 * M_PI * static_cast<double>(point.first[0]) / static_cast<double>(points[0]);
            const double y = 2 * M_PI * static_cast<double>(point.first[1]) / static_cast<double>(points[1]);
            values.push_back(1 + std::sin(x - 2 * y) + std::cos(4 * x) + fine * std::sin(6 * x));
        }
        return values;
    };
    EXPECT_LT(distance(resampled(sampled({8, 5, 1}, 0), {8, 5, 1}, idle_pair({23, 12})), sampled({23, 12, 1}, 0)),
              1e-13);
    EXPECT_LT(distance(resampled(sampled({17, 6, 1}, 1), {17, 6, 1}, idle_pair({8, 5})), sampled({8, 5, 1}, 0)), 1e-13);
}

TEST(Resample, KeepsTheWallsOfASpecies) {
    const Problem problem =
        idle_pair({11}, {"domain.boundary=no-flux", "species.u.fixed.x=[no-flux, 3]", "species.v.fixed.x=[1, 2]"});
    const auto sampled = [](std::size_t count, std::size_t species) {
        Field values;
        for (std::size_t j = 0; j < count; ++j) {
            const double x = (static_cast<double>(j) + 0.5) / static_cast<double>(count);
            values.push_back(species == 0 ? 3 + std::cos(2.5 * M_PI * x) : 1 + x + std::sin(6 * M_PI * x));
        }
        return values;
    };
    for (const std::size_t s : {0U, 1U})
        EXPECT_LT(distance(resampled(sampled(6, s), {6, 1, 1}, problem, s), sampled(11, s)), 1e-13);
}

}  // namespace
}  // namespace dapple::test

// The drawing pieces, and plots of many rows. None of this needs a device.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <set>

#include "tests/workflow/configure.hpp"
#include "workflow/output/frame_picture.hpp"
#include "workflow/pictures/font.hpp"
#include "workflow/pictures/png_file.hpp"
#include "workflow/report/line_plot.hpp"
#include "workflow/report/report.hpp"

namespace dapple::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Grid walled_grid(std::size_t dimensions, const Index3& points) {
    const auto along = [&](std::size_t axis) { return axis < dimensions ? Topology::bounded : Topology::periodic; };
    return {dimensions, points, {3, 2, 1}, {}, {along(0), along(1), along(2)}};
}

Field values_in(const Box& box, const std::function<std::size_t(const Index3&)>& function) {
    Field values;
    each_point(box, [&](const Index3& point) { values.push_back(static_cast<double>(function(point))); });
    return values;
}

Slice slice_of(const Grid& grid, std::array<std::size_t, 2> axes, std::array<int, 2> pixels,
               const std::function<std::size_t(const Index3&)>& function) {
    Slice slice(grid, axes, pixels);
    for (const Box& box : tile(grid.points, 16)) {
        const Field values = values_in(box, function);
        slice.add(box, box, Precision::float64, std::as_bytes(std::span(values)));
    }
    return slice;
}

std::vector<std::string> labels(const std::vector<Tick>& ticks) {
    std::vector<std::string> texts(ticks.size());
    std::transform(ticks.begin(), ticks.end(), texts.begin(), [](const Tick& tick) { return tick.label; });
    return texts;
}

/// CIE L*, which is not the space that the map is made in.
double lightness(const Rgb& colour) {
    const auto light = [&](std::size_t channel) { return std::pow((colour.at(channel) / 255.0 + 0.055) / 1.055, 2.4); };
    return 116 * std::cbrt(0.2126 * light(0) + 0.7152 * light(1) + 0.0722 * light(2)) - 16;
}

TEST(ColourMap, RisesEvenlyInLightness) {
    const auto at = [](double share) { return lightness(palette().at(map_colour(share))); };
    const double mean_rise = (at(1) - at(0)) / 10;
    EXPECT_GT(mean_rise, 7);
    for (int tenth = 0; tenth < 10; ++tenth) {
        EXPECT_NEAR(at((tenth + 1) / 10.0) - at(tenth / 10.0), mean_rise, mean_rise / 3) << tenth;
    }
}

TEST(Ticks, AreRoundAndTellNarrowRangesApart) {
    EXPECT_THAT(labels(round_ticks({-0.1, 0.3}, 5)), ElementsAre("-0.1", "0", "0.1", "0.2", "0.3"));
    EXPECT_THAT(labels(round_ticks({1e9, 1e9 + 2}, 2)), ElementsAre("1000000000", "1000000001", "1000000002"));
    EXPECT_THAT(labels(end_ticks({1, 1 + 2e-9})), ElementsAre("1", "1.000000001", "1.000000002"));
    EXPECT_THAT(labels(round_ticks({2.5, 2.5}, 5)), ElementsAre("2.5"));
    EXPECT_THAT(round_ticks({}, 5), testing::IsEmpty());
    for (const Bounds range : {Bounds{-1.7e308, 1.7e308}, Bounds{0, 1e-320}, Bounds{1, 1 + 3e-16}}) {
        const std::vector<Tick> ticks = round_ticks(range, 5);
        ASSERT_GE(ticks.size(), 2U) << range.high;
        EXPECT_NE(ticks.front().label, ticks.back().label);
        for (const Tick& tick : ticks) EXPECT_NEAR(tick.share, 0.5, 0.501);
    }
}

TEST(Font, TellsAllCharactersApart) {
    std::set<std::vector<Colour>> drawn;
    for (char letter = ' '; letter <= '~'; ++letter) {
        EXPECT_EQ(text_width({&letter, 1}), letter_width);
        EXPECT_TRUE(drawn.insert(caption({&letter, 1}).pixels()).second) << letter;
    }
    EXPECT_EQ(text_width("αΩ"), 2 * letter_width);
    EXPECT_EQ(caption("中").pixels(), caption("<4E2D>").pixels());
}

TEST(Slice, CutsTheMiddleOfAVolume) {
    const auto ramp = [](const Index3& point) { return point[0] + 10 * point[1] + 100 * point[2]; };
    const Grid grid = walled_grid(3, {3, 2, 5});
    EXPECT_THAT(slice_of(grid, {0, 1}, {3, 2}, ramp).raster().values, ElementsAre(200, 201, 202, 210, 211, 212));
    const Slice across_x = slice_of(grid, {1, 2}, {2, 5}, ramp);
    EXPECT_THAT(across_x.raster().values, ElementsAre(1, 11, 101, 111, 201, 211, 301, 311, 401, 411));
    EXPECT_EQ(paint(across_x.raster(), across_x.range()).at(1, 0), map_colour(1));
}

TEST(Slice, AveragesWhatIsFinerThanAPixelAndKeepsItsRange) {
    const Slice slice =
        slice_of(walled_grid(2, {1002, 6, 1}), {0, 1}, {10, 1}, [](const Index3& point) { return point[0] % 2 * 8; });
    EXPECT_THAT(slice.raster().values, testing::Each(testing::DoubleNear(4, 1e-12)));
    EXPECT_EQ(slice.range().low, 0);
    EXPECT_EQ(slice.range().high, 8);
}

TEST(FramePicture, IsTheSameHoweverTheFrameIsCut) {
    for (const Grid& grid : {walled_grid(1, {5000, 1, 1}), walled_grid(2, {1100, 9, 1}), walled_grid(3, {9, 500, 6})}) {
        const auto draw = [&](std::size_t staging_points) {
            FramePicture picture({grid, Precision::float64, {"u"}});
            for (const Box& piece : tile_sharing_planes(grid.points, staging_points)) {
                const Field values =
                    values_in(piece, [](const Index3& p) { return (p[0] + 3 * p[1] + 7 * p[2]) % 97; });
                picture.add(piece, std::as_bytes(std::span(values)));
            }
            return encode_png(picture.draw("t = 0"), picture.profiles());
        };
        const std::string whole = draw(volume(grid.points));
        for (const std::size_t staging_points : {16, 3000})
            EXPECT_TRUE(draw(staging_points) == whole) << grid.dimensions;
    }
}

TEST(Png, KeepsANoteAndADamagedFileHasNone) {
    const ScratchDirectory scratch;
    const std::string bytes = encode_png(caption("x"), "α 1 2\n");
    write_whole(scratch.path / "a.png", bytes);
    EXPECT_EQ(read_png_note(scratch.path / "a.png"), "α 1 2\n");
    write_whole(scratch.path / "a.png", bytes.substr(0, 100));
    EXPECT_EQ(read_png_note(scratch.path / "a.png"), "");
}

TEST(LinePlot, StaysSmallAndKeepsASpike) {
    constexpr int count = 1'000'000;
    LinePlot plot({"t", {0, count}});
    for (int i = 0; i < count; ++i) plot.add(i, i == count / 2 + 1 ? 40 : i == 7 ? NAN : i % 3);
    const std::string svg = plot.svg(false);
    EXPECT_LT(svg.size(), 40'000U);
    EXPECT_THAT(svg, HasSubstr("L270.0,8.0"));
    EXPECT_THAT(svg, HasSubstr(">40</text>"));
    EXPECT_EQ(plot.not_finite_count(), 1U);
}

TEST(Report, GivesWayInTheMiddleOfItsRows) {
    const ScratchDirectory scratch;
    std::string rows = "step,time,a\n";
    for (int step = 0; step < 100'000; ++step) rows += fmt::format("{0},{0},1\n", step);
    write_whole(scratch.path / "diagnostics.csv", rows);
    const Configuration configuration =
        configure("species: {u: {rate: 0}}\ntime: {dt: 1, end: 1e5}\n" + unit_domain({4}));
    const ReportedRun run{scratch.path, configuration, {}, {}, 100'000, "Finished.", ""};
    int questions = 0;
    EXPECT_FALSE(write_report(run, [&] { return ++questions > 15; }));
    EXPECT_EQ(list_directory(scratch.path).size(), 1U);
    EXPECT_TRUE(write_report(run, [] { return false; }));
    EXPECT_LT(std::filesystem::file_size(scratch.path / "report.html"), 40'000U);
}

}  // namespace
}  // namespace dapple::test

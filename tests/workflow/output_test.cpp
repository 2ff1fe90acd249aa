// Frames read back by VTK, the CSV file, and the writing thread.
#include <gmock/gmock.h>
#include <vtkDataArray.h>
#include <vtkImageData.h>
#include <vtkNew.h>
#include <vtkPointData.h>
#include <vtkXMLImageDataReader.h>
#include <vtkXMLPImageDataReader.h>

#include <atomic>

#include "tests/workflow/configure.hpp"
#include "workflow/movie/movie.hpp"
#include "workflow/run/run_controller.hpp"

namespace dapple::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string contents(const Path& path) { return read_start(path, 1 << 20); }

const char* const ramp = R"yaml(
definitions: {twice: 2*α}
species: {α: {rate: 0, initial: (x + 1/3) + 10*y + 100*z}}
domain: {size: [8, 6, 4], points: [8, 6, 4], origin: [-1/3, 0, 0]}
time: {dt: 0.25, steps: 2}
output: {fields: [α, twice], every: 2 steps})yaml";

/// Runs the program's own loop, with a staging buffer of a chosen size.
Outcome run_in(const Path& path, const Configuration& configuration, const PlanOptions& options = {},
               std::optional<double> wall_seconds = {}) {
    RunDirectory directory(path);
    const auto earlier = directory.find_earlier_run();
    StartingPoint start{configuration, earlier ? earlier->checkpoint : std::nullopt, {}, {}};
    StopControl stop({.wall_seconds = wall_seconds});
    RunController controller(start, place_for_test(configuration.problem, options), stop, 2);
    controller.open(directory, false);
    return controller.run();
}

template <class Reader>
void expect_ramp(const Path& frame, int type) {
    vtkNew<Reader> reader;
    reader->SetFileName(frame.c_str());
    reader->Update();
    vtkImageData* image = reader->GetOutput();
    ASSERT_THAT(std::span(image->GetDimensions(), 3), ElementsAre(8, 6, 4));
    EXPECT_THAT(std::span(image->GetOrigin(), 3), ElementsAre(-1.0 / 3, 0, 0));
    EXPECT_THAT(std::span(image->GetSpacing(), 3), ElementsAre(1, 1, 1));
    EXPECT_EQ(image->GetPointData()->GetArray("α")->GetDataType(), type);
    for (const Box& point : tile({8, 6, 4}, 1)) {
        std::array<int, 3> index{};
        std::copy(point.first.begin(), point.first.end(), index.begin());
        const vtkIdType id = image->ComputePointId(index.data());
        const double value = index[0] + 10 * index[1] + 100 * index[2];
        ASSERT_NEAR(image->GetPointData()->GetArray("α")->GetTuple1(id), value, 1e-4);
        ASSERT_NEAR(image->GetPointData()->GetArray("twice")->GetTuple1(id), 2 * value, 1e-4);
    }
}

TEST(Frames, AreReadBackByVtk) {
    const ScratchDirectory scratch;
    EXPECT_TRUE(run_in(scratch.path, configure(ramp, {"precision=single"})).is_finished);
    expect_ramp<vtkXMLImageDataReader>(scratch.path / "fields/000000000002.vti", VTK_FLOAT);
    EXPECT_THAT(contents(scratch.path / "fields.pvd"), HasSubstr(R"(timestep="0.5" file="fields/000000000002.vti")"));
}

TEST(Frames, InPiecesGiveWayToAStopAndAreWrittenOnRestart) {
    const ScratchDirectory scratch;
    const PlanOptions small{.staging_bytes = 700};
    EXPECT_FALSE(run_in(scratch.path, configure(ramp), small, 0).is_finished);
    EXPECT_THAT(list_directory(scratch.path / "fields"), testing::IsEmpty());
    EXPECT_THAT(pictured_steps(scratch.path), testing::IsEmpty());
    EXPECT_TRUE(run_in(scratch.path, configure(ramp), small).is_finished);
    for (const char* frame : {"fields/000000000000.pvti", "fields/000000000002.pvti"}) {
        expect_ramp<vtkXMLPImageDataReader>(scratch.path / frame, VTK_DOUBLE);
        EXPECT_THAT(contents(scratch.path / "fields.pvd"), HasSubstr(frame));
    }
    const ScratchDirectory whole;
    run_in(whole.path, configure(ramp));
    EXPECT_TRUE(contents(write_movie({scratch.path}, no_listener()).path) ==
                contents(write_movie({whole.path}, no_listener()).path));
    ASSERT_THAT(pictured_steps(scratch.path), ElementsAre(0, 2));
    EXPECT_TRUE(contents(picture_path(scratch.path, 2)) == contents(picture_path(whole.path, 2)));
}

TEST(Rows, SurviveTornLinesAndChangedColumns) {
    const ScratchDirectory scratch;
    const Path path = scratch.path / "diagnostics.csv";
    write_whole(path, "step,time,old,\"a,\"\"b\"\"\"\r\n0,0,1,2\r\n10,1,3,4\r\n2");
    DiagnosticsFile rows(path, {"new", "a,\"b\""}, 15);
    EXPECT_EQ(rows.last_found(), 10);
    rows.append(std::array{DiagnosticsFile::Rows{20, 0.1 + 0.2, {1e-300, -NAN * 1.0}}});
    EXPECT_EQ(contents(path),
              "step,time,old,\"a,\"\"b\"\"\",new\n0,0,1,2,\n10,1,3,4,\n20,0.30000000000000004,,nan,1e-300\n");
    EXPECT_EQ(DiagnosticsFile(path, {}, 9).last_found(), 0);
}

TEST(Rows, ThatASpreadsheetRewroteAreKeptAside) {
    const ScratchDirectory scratch;
    write_whole(scratch.path / "d.csv", "step;time;a\n0;0;1,5\n");
    EXPECT_EQ(DiagnosticsFile(scratch.path / "d.csv", {"a"}, 5).last_found(), -1);
    EXPECT_EQ(contents(scratch.path / "d.csv.earlier-1"), "step;time;a\n0;0;1,5\n");
}

TEST(Writer, KeepsOrderAndHoldsTheCallerBack) {
    std::array<std::byte, 2> memory{};
    std::vector<int> written;
    std::atomic<int> done = 0;
    {
        Writer writer({std::span(memory).first(1), std::span(memory).last(1)});
        for (int i = 0; i < 200; ++i) {
            const Writer::Buffer buffer = writer.take_buffer();
            EXPECT_GE(done, i - 1);
            buffer[0] = static_cast<std::byte>(i);
            const auto job = [&, buffer] {
                std::this_thread::sleep_for(std::chrono::microseconds(50));
                written.push_back(static_cast<int>(buffer[0]));
                ++done;
            };
            writer.submit(job, buffer);
        }
    }
    ASSERT_EQ(written.size(), 200U);
    for (int i = 0; i < 200; ++i) EXPECT_EQ(written[i], i);
}

TEST(Writer, RunsNothingAfterAFailure) {
    bool ran = false;
    Writer writer({});
    const auto submit_both = [&] {
        writer.submit([] { throw FileError("full"); });
        writer.submit([&] { ran = true; });
        writer.drain();
    };
    EXPECT_THROW(submit_both(), FileError);
    EXPECT_THROW(writer.take_buffer(), FileError);
    EXPECT_FALSE(ran);
}

}  // namespace
}  // namespace dapple::test

#include <gmock/gmock.h>

#include <fstream>

#include "checkpoints/step_names.hpp"
#include "checkpoints/store.hpp"
#include "tests/support/model_run.hpp"

namespace dapple::test {
namespace {

using testing::ElementsAre;

const Box whole{{}, {5, 4, 1}};

Field values() {
    std::mt19937 random(4);
    return random_field(2 * volume(whole.extent), random);
}

void write_checkpoint(const Path& path, Step step, bool is_pinned = false) {
    const CheckpointHeader header{.step = step,
                                  .time = 0.1,
                                  .grid = {2, whole.extent, {1, 2, 1}, {3, 4, 0}},
                                  .species = {"v", "α"},
                                  .configuration = "text",
                                  .is_pinned = is_pinned,
                                  .provenance = {"1", "card", "driver"}};
    CheckpointWriter writer(path, header, volume(whole.extent));
    const Field data = values();
    writer.write(whole, std::as_bytes(std::span(data)));
    EXPECT_FALSE(std::filesystem::exists(path));
    writer.publish();
}

void expect_unchanged(const CheckpointReader& reader) {
    const CheckpointHeader& header = reader.header();
    EXPECT_EQ(std::tie(header.step, header.time, header.configuration), std::tuple(7, 0.1, "text"));
    EXPECT_EQ(header.provenance, (Provenance{"1", "card", "driver"}));
    EXPECT_THAT(header.grid.origin, ElementsAre(3, 4, 0));
    ASSERT_THAT(header.species, ElementsAre("v", "α"));
    Field read(40);
    reader.read("v", whole, Precision::float64, std::as_writable_bytes(std::span(read).first(20)));
    reader.read("α", whole, Precision::float64, std::as_writable_bytes(std::span(read).last(20)));
    EXPECT_EQ(read, values());
}

TEST(Checkpoint, NoDamageGoesUnnoticed) {
    const ScratchDirectory scratch;
    write_checkpoint(scratch.path / "sound.h5", 7);
    expect_unchanged(CheckpointReader(scratch.path / "sound.h5"));
    const std::string sound = read_start(scratch.path / "sound.h5", 1 << 20);
    std::mt19937 random(6);
    int noticed = 0;
    for (int trial = 0; trial < 900; ++trial) {
        std::string bytes = sound;
        const std::size_t place = random() % bytes.size(), run = std::min<std::size_t>(400, bytes.size() - place);
        if (trial % 10 == 0) bytes.resize(place);
        if (trial % 10 == 1) bytes.replace(place, run, run, '\0');
        if (trial % 10 > 1) bytes[place] = static_cast<char>(bytes[place] ^ (1 << random() % 8));
        const Path path = scratch.path / step_name(trial);
        std::ofstream(path) << bytes;
        try {
            const CheckpointReader reader(path);
            reader.verify();
            expect_unchanged(reader);  // the damage fell on unused space
        } catch (const DamagedCheckpoint&) {
            ++noticed;
        }
    }
    EXPECT_GT(noticed, 200);
}

TEST(Store, PrunesOnlyWhatIsNeitherNewNorPinned) {
    const ScratchDirectory scratch;
    CheckpointStore store(scratch.path);
    for (const Step step : {1, 2, 3, 4}) write_checkpoint(store.path_of(step), step, step == 1);
    write_whole(store.path_of(9), "damaged");
    EXPECT_EQ(store.search().newest_sound->header.step, 4);
    store.open_at(4, {3}, [](const CheckpointHeader&) { return false; });
    for (const Step step : {5, 6}) {
        write_checkpoint(store.path_of(step), step);
        store.prune_after(step, 2);
    }
    EXPECT_THAT(store.steps(), ElementsAre(1, 3, 5, 6));
}

}  // namespace
}  // namespace dapple::test

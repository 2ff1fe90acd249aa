#include "checkpoints/field_file.hpp"

#include <fmt/core.h>

#include "checkpoints/hdf5.hpp"

namespace dapple {
namespace {

/// In boxes of whole chunks, so that none is decompressed twice.
void read_by_chunks(hid_t dataset, Samples& samples) {
    const Index3 chunk = hdf5::chunk_of(dataset), &points = samples.points();
    Index3 counts{};
    for (std::size_t axis = 0; axis < 3; ++axis) counts.at(axis) = divide_up(points.at(axis), chunk.at(axis));
    std::vector<double> values;
    for (Box box : tile(counts, divide_up(samples.budget().box_points, volume(chunk)))) {
        for (std::size_t axis = 0; axis < 3; ++axis) {
            box.first.at(axis) *= chunk.at(axis);
            box.extent.at(axis) = std::min(box.extent.at(axis) * chunk.at(axis), points.at(axis) - box.first.at(axis));
        }
        values.resize(volume(box.extent));
        hdf5::read_box(dataset, box, H5T_NATIVE_DOUBLE, values.data());
        samples.write(box, values);
    }
}

}  // namespace

Samples read_field(const Path& path, const std::string& dataset, std::size_t most_values) {
    const char* stage = "is damaged, or not HDF5";
    const auto turn = hdf5::take_turn();
    try {
        const hdf5::Handle file = hdf5::open_file(path);
        stage = "has no such dataset";
        const hdf5::Handle values(H5Dopen2(file, dataset.c_str(), H5P_DEFAULT));
        stage = "is damaged, or the dataset does not hold real numbers";
        const std::vector<std::size_t> shape = hdf5::shape_of(values);
        if (shape.empty() || shape.size() > 3)
            throw InputError(fmt::format("holds {} with {} axes", dataset, shape.size()));
        Index3 points{1, 1, 1};
        std::copy(shape.begin(), shape.end(), points.begin());
        Samples samples = make_samples(points, most_values);
        read_by_chunks(values, samples);
        return samples;
    } catch (const hdf5::Error& error) {
        throw InputError(fmt::format("{}: {}", stage, error.what()));
    }
}

void write_field(const Path& path, const std::string& dataset, const Samples& samples, std::size_t dimensions) {
    const PendingFile pending(path);
    hdf5::writing(path, [&] {
        hdf5::Handle file = hdf5::create_file(pending.path());
        hdf5::Handle values = hdf5::create_dataset(file, dataset, H5T_NATIVE_DOUBLE, dimensions, samples.points(),
                                                   tile_extent(samples.points(), hdf5::chunk_points));
        for (const Box& box : samples.boxes())
            hdf5::write_box(values, box, H5T_NATIVE_DOUBLE, samples.read(box).data());
        values.close();
        file.close();
    });
    pending.publish();
}

}  // namespace dapple

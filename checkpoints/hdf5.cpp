#include "checkpoints/hdf5.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <future>
#include <utility>

#include "solver/support/parallel.hpp"

namespace dapple::hdf5 {
namespace {

Handle file_access() {
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);  // per thread
    Handle access(H5Pcreate(H5P_FILE_ACCESS));
    // From this version of the file format on, all metadata has checksums.
    check(H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110));
    // Published files never change, and cluster file systems often cannot lock.
    check(H5Pset_file_locking(access, false, true));
    errno = 0;
    return access;
}

/// HDF5 lists the slowest axis first.
std::vector<hsize_t> reversed(const Index3& index, std::size_t rank) {
    return {index.rend() - static_cast<std::ptrdiff_t>(rank), index.rend()};
}

Handle simple_space(const std::vector<hsize_t>& shape) {
    return Handle(H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr));
}

/// The box in memory, and in the dataset.
std::pair<Handle, Handle> select(hid_t dataset, const Box& box) {
    Handle space(H5Dget_space(dataset));
    const auto rank = static_cast<std::size_t>(check(H5Sget_simple_extent_ndims(space)));
    const std::vector<hsize_t> first = reversed(box.first, rank), extent = reversed(box.extent, rank);
    check(H5Sselect_hyperslab(space, H5S_SELECT_SET, first.data(), nullptr, extent.data(), nullptr));
    return {simple_space(extent), std::move(space)};
}

void write_values(hid_t object, const char* name, hid_t type, const Handle& space, const void* values) {
    const Handle attribute(H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
    check(H5Awrite(attribute, type, values));
}

void write_scalar(hid_t object, const char* name, hid_t type, const void* value) {
    write_values(object, name, type, Handle(H5Screate(H5S_SCALAR)), value);
}

void require_count(hid_t space, std::size_t count, const char* name) {
    if (static_cast<std::size_t>(check(H5Sget_simple_extent_npoints(Handle(space)))) == count) return;
    throw Error(std::string(name) + " has the wrong shape", 0);
}

Handle open_attribute(hid_t object, const char* name, std::size_t count) {
    Handle attribute(H5Aopen(object, name, H5P_DEFAULT));
    require_count(H5Aget_space(attribute), count, name);
    return attribute;
}

template <class Read>
std::string read_text(hid_t type, const char* name, const Read& read) {
    constexpr std::size_t longest = std::size_t{64} << 20;
    if (H5Tget_class(type) != H5T_STRING || check(H5Tis_variable_str(type)) > 0 || H5Tget_size(type) > longest) {
        throw Error(std::string(name) + " is not a string of fixed length", 0);
    }
    std::string text(H5Tget_size(type), '\0');
    check(read(text.data()));
    text.resize(std::min(text.find('\0'), text.size()));
    return text;
}

constexpr std::size_t checksum_bytes = 4;

/// Ends a chunk as HDF5's filter does: with Fletcher-32 of its big-endian pairs of bytes, stored little-endian. Its
/// sums run from 1 to 65535, unless all is 0.
void seal_chunk(std::span<std::byte> chunk) {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(chunk.data());
    const std::size_t size = chunk.size() - checksum_bytes;
    std::uint64_t sum = 0, sum_of_sums = 0;  // they cannot overflow below 2^24 pairs
    for (std::size_t i = 0; i < size; i += 2) {
        sum += std::uint64_t{bytes[i]} << 8U | bytes[i + 1];
        sum_of_sums += sum;
    }
    const auto fold = [](std::uint64_t value) { return value == 0 ? 0 : (value - 1) % 65535 + 1; };
    const std::uint64_t checksum = fold(sum_of_sums) << 16U | fold(sum);
    for (std::size_t i = 0; i < checksum_bytes; ++i) chunk[size + i] = static_cast<std::byte>(checksum >> (8 * i));
}

}  // namespace

std::unique_lock<std::recursive_mutex> lock_library() {
    static std::recursive_mutex mutex;
    std::unique_lock lock(mutex);
    // Its exit handler crashes after a failed close. Even its macros install that, so this must come first.
    H5dont_atexit();
    return lock;
}

void throw_last_error() {
    const int error_number = errno;
    std::string cause = "an unknown HDF5 error";
    const auto take_innermost = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
        if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
        return 0;
    };
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_innermost, &cause);
    H5Eclear2(H5E_DEFAULT);  // a thread that ends does not free the texts on its stack
    throw Error(cause, error_number);
}

Handle::~Handle() {
    if (id_ < 0) return;
    const auto lock = lock_library();
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    if (H5Idec_ref(id_) < 0) H5Eclear2(H5E_DEFAULT);
}

void Handle::close() { check(H5Idec_ref(std::exchange(id_, H5I_INVALID_HID))); }

Handle create_file(const std::string& path) {
    return Handle(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, file_access()));
}

Handle open_file(const std::string& path) { return Handle(H5Fopen(path.c_str(), H5F_ACC_RDONLY, file_access())); }

hid_t real_type(Precision precision) { return precision == Precision::float32 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE; }

Handle text_type(const std::string& text) {
    Handle type(H5Tcopy(H5T_C_S1));
    check(H5Tset_size(type, text.size() + 1));
    check(H5Tset_cset(type, H5T_CSET_UTF8));
    return type;
}

Handle create_dataset(hid_t parent, const std::string& name, hid_t type, std::size_t rank, const Index3& shape,
                      const Index3& chunk) {
    const Handle link(H5Pcreate(H5P_LINK_CREATE)), creation(H5Pcreate(H5P_DATASET_CREATE));
    check(H5Pset_create_intermediate_group(link, 1));
    check(H5Pset_char_encoding(link, H5T_CSET_UTF8));
    check(H5Pset_chunk(creation, static_cast<int>(rank), reversed(chunk, rank).data()));
    check(H5Pset_fletcher32(creation));
    check(H5Pset_obj_track_times(creation, false));
    return Handle(
        H5Dcreate2(parent, name.c_str(), type, simple_space(reversed(shape, rank)), link, creation, H5P_DEFAULT));
}

std::vector<std::size_t> shape_of(hid_t dataset) {
    std::array<hsize_t, H5S_MAX_RANK> shape{};
    const int rank = check(H5Sget_simple_extent_dims(Handle(H5Dget_space(dataset)), shape.data(), nullptr));
    return {shape.rend() - rank, shape.rend()};
}

void write_box(hid_t dataset, const Box& box, hid_t type, const void* values) {
    const auto [memory, file] = select(dataset, box);
    check(H5Dwrite(dataset, type, memory, file, H5P_DEFAULT, values));
}

// One batch of chunks is sealed while the one before is written.
void write_chunks(hid_t dataset, const Index3& chunk, const Box& box, std::span<const std::byte> values) {
    constexpr std::size_t batch_chunks = 16, least_chunks = 4;
    const std::size_t rank = shape_of(dataset).size(), value_bytes = values.size() / volume(box.extent),
                      sealed_bytes = volume(chunk) * value_bytes + checksum_bytes;
    const std::vector<Box> parts = tile(box.extent, volume(chunk));
    std::vector<std::byte> sealed(std::min(parts.size(), 2 * batch_chunks) * sealed_bytes);
    const auto place_of = [&](std::size_t part) {
        return std::span(sealed).subspan(part % (2 * batch_chunks) * sealed_bytes, sealed_bytes);
    };
    const auto seal_batch = [&](std::size_t first) {
        parallel_for(std::min(batch_chunks, parts.size() - first), least_chunks, [&](std::size_t from, std::size_t to) {
            for (std::size_t part = first + from; part < first + to; ++part) {
                const std::span<std::byte> place = place_of(part);
                const std::size_t size = volume(parts[part].extent) * value_bytes;
                std::memcpy(place.data(), &values[flat_index(parts[part].first, box.extent) * value_bytes], size);
                std::ranges::fill(place.subspan(size), std::byte{});  // a chunk may reach beyond the grid
                seal_chunk(place);
            }
        });
    };
    seal_batch(0);
    for (std::size_t first = 0; first < parts.size(); first += batch_chunks) {
        const std::size_t end = std::min(first + batch_chunks, parts.size());
        std::future<void> next;
        if (end < parts.size()) next = std::async(std::launch::async, seal_batch, end);
        for (std::size_t part = first; part < end; ++part) {
            Index3 corner = box.first;
            for (std::size_t axis = 0; axis < rank; ++axis) corner.at(axis) += parts[part].first.at(axis);
            check(H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, reversed(corner, rank).data(), sealed_bytes,
                                 place_of(part).data()));
        }
        if (next.valid()) next.get();
    }
}

void read_box(hid_t dataset, const Box& box, hid_t type, void* values) {
    const auto [memory, file] = select(dataset, box);
    check(H5Dread(dataset, type, memory, file, H5P_DEFAULT, values));
}

std::string read_text_dataset(hid_t parent, const char* name) {
    const Handle dataset(H5Dopen2(parent, name, H5P_DEFAULT)), type(H5Dget_type(dataset));
    require_count(H5Dget_space(dataset), 1, name);
    return read_text(type, name,
                     [&](char* text) { return H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, text); });
}

void write_attribute(hid_t object, const char* name, std::int64_t value) {
    write_scalar(object, name, H5T_NATIVE_INT64, &value);
}

void write_attribute(hid_t object, const char* name, std::uint64_t value) {
    write_scalar(object, name, H5T_NATIVE_UINT64, &value);
}

void write_attribute(hid_t object, const char* name, double value) {
    write_scalar(object, name, H5T_NATIVE_DOUBLE, &value);
}

void write_attribute(hid_t object, const char* name, std::span<const double> values) {
    write_values(object, name, H5T_NATIVE_DOUBLE, simple_space({values.size()}), values.data());
}

void write_attribute(hid_t object, const char* name, const std::string& text) {
    write_scalar(object, name, text_type(text), text.c_str());
}

void read_attribute(hid_t object, const char* name, std::int64_t& value) {
    check(H5Aread(open_attribute(object, name, 1), H5T_NATIVE_INT64, &value));
}

void read_attribute(hid_t object, const char* name, std::uint64_t& value) {
    check(H5Aread(open_attribute(object, name, 1), H5T_NATIVE_UINT64, &value));
}

void read_attribute(hid_t object, const char* name, double& value) { read_attribute(object, name, {&value, 1}); }

void read_attribute(hid_t object, const char* name, std::span<double> values) {
    check(H5Aread(open_attribute(object, name, values.size()), H5T_NATIVE_DOUBLE, values.data()));
}

void read_attribute(hid_t object, const char* name, std::string& text) {
    const Handle attribute = open_attribute(object, name, 1), type(H5Aget_type(attribute));
    text = read_text(type, name, [&](char* bytes) { return H5Aread(attribute, type, bytes); });
}

}  // namespace dapple::hdf5

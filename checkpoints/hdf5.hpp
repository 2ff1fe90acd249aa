#pragma once

#include <hdf5.h>

#include <cstdint>
#include <mutex>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "solver/model/grid.hpp"
#include "solver/model/precision.hpp"
#include "solver/support/files.hpp"

// The little of HDF5's C interface that checkpoints need.
namespace dapple::hdf5 {

/// The innermost cause on HDF5's error stack, and errno at that moment.
struct Error : std::runtime_error {
    Error(const std::string& cause, int number) : std::runtime_error(cause), error_number(number) {}
    int error_number;
};

/// HDF5 takes one thread at a time, and each member of a sweep writes on its own.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock_library();

[[noreturn]] void throw_last_error();

template <class Result>
Result check(Result result) {
    if (result < 0) throw_last_error();
    return result;
}

/// Runs work that writes a file, so that an Error leaves it as a FileError.
template <class Work>
auto writing(const Path& path, const Work& work) {
    const auto lock = lock_library();
    try {
        return work();
    } catch (const Error& error) {
        if (error.error_number != 0) throw file_error("write", path, error.error_number);
        throw FileError("cannot write " + path.string() + ": " + error.what());
    }
}

inline constexpr std::size_t chunk_points = std::size_t{1} << 16;

class Handle {
public:
    explicit Handle(hid_t id) : id_(check(id)) {}
    Handle(Handle&& other) noexcept : id_(other.id_) { other.id_ = H5I_INVALID_HID; }
    ~Handle();

    /// Closing flushes, so a full disk may show only here.
    void close();
    operator hid_t() const { return id_; }  // NOLINT(google-explicit-constructor)

private:
    hid_t id_;
};

Handle create_file(const std::string& path);
Handle open_file(const std::string& path);

hid_t real_type(Precision precision);
/// Fixed in length, so that it lies where checksums cover it.
Handle text_type(const std::string& text);

/// A chunked dataset with Fletcher-32 checksums. Shapes are x first.
Handle create_dataset(hid_t parent, const std::string& name, hid_t type, std::size_t rank, const Index3& shape,
                      const Index3& chunk);
std::vector<std::size_t> shape_of(hid_t dataset);
void write_box(hid_t dataset, const Box& box, hid_t type, const void* values);
/// The same for a tile of the dataset that is made of whole chunks, whose checksums all cores compute.
void write_chunks(hid_t dataset, const Index3& chunk, const Box& box, std::span<const std::byte> values);
void read_box(hid_t dataset, const Box& box, hid_t type, void* values);
std::string read_text_dataset(hid_t parent, const char* name);

void write_attribute(hid_t object, const char* name, std::int64_t value);
void write_attribute(hid_t object, const char* name, std::uint64_t value);
void write_attribute(hid_t object, const char* name, double value);
void write_attribute(hid_t object, const char* name, std::span<const double> values);
void write_attribute(hid_t object, const char* name, const std::string& text);

void read_attribute(hid_t object, const char* name, std::int64_t& value);
void read_attribute(hid_t object, const char* name, std::uint64_t& value);
void read_attribute(hid_t object, const char* name, double& value);
void read_attribute(hid_t object, const char* name, std::span<double> values);
void read_attribute(hid_t object, const char* name, std::string& text);

}  // namespace dapple::hdf5

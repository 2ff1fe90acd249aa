#include "solver/support/scratch.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "solver/support/errors.hpp"

namespace dapple {
namespace {

/// Null if there is no such room. It is claimed now, so that no later write can find the disk full.
std::FILE* reserve_file(std::size_t size) {
    std::error_code error;
    std::string name = std::filesystem::temp_directory_path(error) / "dapple-XXXXXX";
    const int descriptor = error ? -1 : mkostemp(name.data(), O_CLOEXEC);
    if (descriptor < 0) return nullptr;
    unlink(name.c_str());
    if (posix_fallocate(descriptor, 0, static_cast<off_t>(size)) == 0) return fdopen(descriptor, "r+");
    close(descriptor);
    return nullptr;
}

/// `call` is pread or pwrite.
template <class Call, class Byte>
void transfer_all(Call call, std::FILE* file, std::size_t offset, std::span<Byte> bytes) {
    for (std::size_t done = 0; done < bytes.size();) {
        const ssize_t count = call(fileno(file), &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
        if (count <= 0) {
            throw FileError("cannot use a temporary file, whose directory TMPDIR sets: " +
                            std::generic_category().message(count < 0 ? errno : EIO));
        }
        done += static_cast<std::size_t>(count);
    }
}

}  // namespace

Scratch::Scratch(std::size_t size, std::size_t most_in_memory)
    : file_(size > most_in_memory ? reserve_file(size) : nullptr, std::fclose), memory_(file_ ? 0 : size) {}

void Scratch::read(std::size_t offset, std::span<std::byte> bytes) const {
    if (file_) return transfer_all(pread, file_.get(), offset, bytes);
    std::memcpy(bytes.data(), &memory_[offset], bytes.size());
}

void Scratch::write(std::size_t offset, std::span<const std::byte> bytes) {
    if (file_) return transfer_all(pwrite, file_.get(), offset, bytes);
    std::memcpy(&memory_[offset], bytes.data(), bytes.size());
}

}  // namespace dapple

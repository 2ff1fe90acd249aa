#pragma once

#include <cstddef>
#include <cstdio>
#include <memory>
#include <span>
#include <vector>

namespace dapple {

/// Bytes that are at first zero. If there are more than `most_in_memory`, and the temporary directory has room, they
/// lie in a file there that has no name, so that not even a kill leaves it behind. Reads and writes may throw
/// FileError.
class Scratch {
public:
    Scratch(std::size_t size, std::size_t most_in_memory);

    void read(std::size_t offset, std::span<std::byte> bytes) const;
    void write(std::size_t offset, std::span<const std::byte> bytes);

    [[nodiscard]] bool is_in_file() const { return file_ != nullptr; }

private:
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
    std::vector<std::byte> memory_;
};

}  // namespace dapple

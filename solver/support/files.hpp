#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "solver/support/errors.hpp"

// Files that survive a kill or a power cut. Every failure is a FileError that names the path.
namespace dapple {

using Path = std::filesystem::path;

/// "cannot <action> <path>: <what errno says>".
FileError file_error(std::string_view action, const Path& path, int error_number);

class File {
public:
    /// `flags` are those of open(2).
    File(Path path, int flags);
    ~File();
    File(const File&) = delete;
    File& operator=(const File&) = delete;

    void write_at(std::size_t offset, std::string_view bytes) const;
    void truncate(std::size_t size) const;
    void sync() const;
    [[nodiscard]] int descriptor() const { return descriptor_; }

private:
    Path path_;
    int descriptor_;
};

/// A file that is written under a temporary name, and appears whole or not at all.
class PendingFile {
public:
    static constexpr std::string_view suffix = ".partial";

    explicit PendingFile(Path target);
    ~PendingFile();
    PendingFile(const PendingFile&) = delete;
    PendingFile& operator=(const PendingFile&) = delete;

    [[nodiscard]] const Path& path() const { return temporary_; }
    /// Syncs and renames. The new name is durable once its directory is synced.
    void publish() const;

private:
    Path target_, temporary_;
};

void write_whole(const Path& path, std::string_view bytes);
void sync_directory(const Path& directory);

/// At most `most` bytes from the start of a file.
std::string read_start(const Path& path, std::size_t most);

/// The entries of a directory, sorted; none if it does not exist.
std::vector<Path> list_directory(const Path& directory);

/// With a leading ~ as the home directory.
Path with_home(const std::string& path);
/// Whether a path lies in a directory or below it, with links resolved.
bool is_within(const Path& path, const Path& directory);
/// A path as one word of a shell, on one line of ASCII, so that it can also stand in a YAML comment.
std::string as_argument(const std::string& path);

/// "<path><infix>1", or the first higher number that is free.
Path unused_name(const Path& path, std::string_view infix);

}  // namespace dapple

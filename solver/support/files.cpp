#include "solver/support/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace dapple {

FileError file_error(std::string_view action, const Path& path, int error_number) {
    return FileError{
        fmt::format("cannot {} {}: {}", action, path.string(), std::generic_category().message(error_number))};
}

File::File(Path path, int flags) : path_(std::move(path)), descriptor_(open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
    if (descriptor_ < 0) throw file_error((flags & O_ACCMODE) == O_RDONLY ? "read" : "write", path_, errno);
}

File::~File() { close(descriptor_); }

void File::write_at(std::size_t offset, std::string_view bytes) const {
    while (!bytes.empty()) {
        const ssize_t written = pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
        if (written < 0) throw file_error("write", path_, errno);
        bytes.remove_prefix(static_cast<std::size_t>(written));
        offset += static_cast<std::size_t>(written);
    }
}

void File::truncate(std::size_t size) const {
    if (ftruncate(descriptor_, static_cast<off_t>(size)) != 0) throw file_error("write", path_, errno);
}

void File::sync() const {
    // EINVAL: this file system has no way to sync, as with directories on some network mounts.
    if (fsync(descriptor_) != 0 && errno != EINVAL) throw file_error("write", path_, errno);
}

PendingFile::PendingFile(Path target) : target_(std::move(target)), temporary_(target_.string().append(suffix)) {}

PendingFile::~PendingFile() { unlink(temporary_.c_str()); }

void PendingFile::publish() const {
    File(temporary_, O_WRONLY).sync();
    if (rename(temporary_.c_str(), target_.c_str()) != 0) throw file_error("write", target_, errno);
}

void write_whole(const Path& path, std::string_view bytes) {
    const PendingFile pending(path);
    File(pending.path(), O_WRONLY | O_CREAT | O_TRUNC).write_at(0, bytes);
    pending.publish();
}

void sync_directory(const Path& directory) { File(directory, O_RDONLY | O_DIRECTORY).sync(); }

std::string read_start(const Path& path, std::size_t most) {
    const File file(path, O_RDONLY);
    std::string bytes(most, '\0');
    std::size_t size = 0;
    while (const ssize_t count = read(file.descriptor(), bytes.data() + size, most - size)) {
        if (count < 0) throw file_error("read", path, errno);
        size += static_cast<std::size_t>(count);
    }
    bytes.resize(size);
    return bytes;
}

std::vector<Path> list_directory(const Path& directory) {
    if (!std::filesystem::is_directory(directory)) return {};
    std::vector<Path> entries(std::filesystem::directory_iterator(directory), {});
    std::sort(entries.begin(), entries.end());
    return entries;
}

Path with_home(const std::string& path) {
    if (!path.starts_with('~')) return path;
    const std::size_t end = std::min(path.find('/'), path.size());
    const char* home = end == 1 ? std::getenv("HOME") : nullptr;
    if (home == nullptr) {
        const passwd* user = end == 1 ? getpwuid(getuid()) : getpwnam(path.substr(1, end - 1).c_str());
        home = user != nullptr ? user->pw_dir : nullptr;
    }
    return home != nullptr ? home + path.substr(end) : path;
}

bool is_within(const Path& path, const Path& directory) {
    const auto resolved = [](const Path& own) {
        return std::filesystem::weakly_canonical(std::filesystem::absolute(own));
    };
    const Path way = resolved(path).lexically_relative(resolved(directory));
    return !way.empty() && *way.begin() != "..";
}

std::string as_argument(const std::string& path) {
    std::string word;
    bool is_plain = true;
    for (const char byte : path.starts_with('-') ? "./" + path : path) {
        const auto code = static_cast<unsigned char>(byte);
        is_plain =
            is_plain && (std::isalnum(code) != 0 || std::string_view("_-./=,+%:@").find(byte) != std::string::npos);
        word += code < ' ' || code > '~' || byte == '\'' || byte == '\\' ? fmt::format("\\x{:02x}", code)
                                                                         : std::string(1, byte);
    }
    return is_plain ? word : fmt::format("{}'{}'", word.find('\\') == std::string::npos ? "" : "$", word);
}

Path unused_name(const Path& path, std::string_view infix) {
    for (int number = 1;; ++number) {
        Path candidate = fmt::format("{}{}{}", path.string(), infix, number);
        if (!std::filesystem::exists(std::filesystem::symlink_status(candidate))) return candidate;
    }
}

}  // namespace dapple

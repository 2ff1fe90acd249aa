#include "workflow/output/growing_file.hpp"

#include <fcntl.h>

namespace dapple {

GrowingFile::GrowingFile(const Path& path, std::string_view ending)
    : file_(path, O_WRONLY), ending_(ending), body_size_(std::filesystem::file_size(path) - ending.size()) {}

void GrowingFile::append(std::string_view entry) {
    try {
        file_.write_at(body_size_, std::string(entry).append(ending_));
    } catch (const FileError&) {
        file_.truncate(body_size_ + ending_.size());
        file_.write_at(body_size_, ending_);
        throw;
    }
    body_size_ += entry.size();
}

}  // namespace dapple

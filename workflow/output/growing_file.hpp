#pragma once

#include "solver/support/files.hpp"

namespace dapple {

/// A file that is extended in place, before a fixed ending, so that an entry costs the same however many precede it.
class GrowingFile {
public:
    /// The file must exist, and end in `ending`.
    GrowingFile(const Path& path, std::string_view ending);

    /// Entry and ending go out in one write, so a reader always finds a whole file. So does a full disk leave one.
    void append(std::string_view entry);
    void sync() const { file_.sync(); }

private:
    File file_;
    std::string_view ending_;
    std::size_t body_size_;
};

}  // namespace dapple

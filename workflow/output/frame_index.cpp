#include "workflow/output/frame_index.hpp"

#include <fmt/format.h>

namespace dapple {
namespace {

std::string index_entry(double time, const Path& frame) {
    return fmt::format("    <DataSet timestep=\"{}\" file=\"{}/{}\"/>\n", time, frame.parent_path().filename().string(),
                       frame.filename().string());
}

}  // namespace

FrameIndex::FrameIndex(const Path& folder, const std::vector<std::pair<double, Path>>& frames) {
    constexpr std::string_view ending = "  </Collection>\n</VTKFile>\n";
    std::string text = "<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"1.0\">\n  <Collection>\n";
    for (const auto& [time, frame] : frames) text += index_entry(time, frame);
    const Path path = folder.string() + ".pvd";
    write_whole(path, text.append(ending));
    file_.emplace(path, ending);
}

void FrameIndex::append(double time, const Path& frame) { file_->append(index_entry(time, frame)); }

}  // namespace dapple

#pragma once

#include <fmt/format.h>

#include <array>
#include <cstring>
#include <utility>

#include "solver/model/grid.hpp"
#include "solver/support/files.hpp"
#include "solver/support/parallel.hpp"
#include "workflow/output/base64.hpp"

namespace dapple {

/// XML with arrays in base64. The place of every block is known beforehand, so all cores can encode and write.
class InlineXml {
public:
    void add_text(std::string_view text) { blocks_.back().text += text; }

    /// The values must outlive this. VTK encodes their size and themselves as one run of bytes.
    void add_array(std::string_view attributes, std::span<const std::byte> values) {
        add_text(fmt::format("      <DataArray {} format=\"binary\">\n        ", attributes));
        const std::uint64_t size = values.size();
        std::array<std::byte, sizeof size + 1> opening{};
        std::memcpy(opening.data(), &size, sizeof size);
        opening.back() = values.front();
        append_base64(opening, blocks_.back().text);
        for (std::size_t first = 1; first < values.size(); first += block_bytes) {
            Block& last = blocks_.back();
            last.values = values.subspan(first, std::min(block_bytes, values.size() - first));
            blocks_.push_back({last.offset + last.text.size() + base64_size(last.values.size())});
        }
        add_text("\n      </DataArray>\n");
    }

    void write(const File& file) const {
        const std::size_t least_blocks = divide_up(blocks_.size() * block_bytes, blocks_.back().offset + 1);
        parallel_for(blocks_.size(), least_blocks, [&](std::size_t first, std::size_t end) {
            std::string text;
            for (std::size_t next = first; next < end;) {
                text += blocks_[next].text;
                append_base64(blocks_[next].values, text);
                if (++next < end && text.size() < block_bytes) continue;
                file.write_at(blocks_[std::exchange(first, next)].offset, text);
                text.clear();
            }
        });
    }

private:
    static constexpr std::size_t block_bytes = std::size_t{3} << 19;

    struct Block {
        std::size_t offset = 0;  ///< In the file.
        std::string text{};
        std::span<const std::byte> values{};  ///< They follow the text.
    };

    std::vector<Block> blocks_{{}};
};

}  // namespace dapple

#pragma once

#include "solver/support/files.hpp"
#include "workflow/sweep/combinations.hpp"
#include "workflow/sweep/sheet_tile.hpp"

namespace dapple {

/// sweep.png: a labelled tile for each member, all on one scale. A large sweep goes on in sweep-2.png and so on.
class ContactSheet {
public:
    /// Removes the further sheets of an earlier sweep.
    ContactSheet(Path directory, const Combinations& members, std::string species);

    /// Takes the next member, and writes a sheet with its last. The remark is shown below its values.
    void add(std::optional<SheetTile> picture, std::string remark);

private:
    struct Tile {
        std::optional<SheetTile> picture;
        std::vector<std::string> lines;
    };

    [[nodiscard]] Path path_of(std::size_t sheet) const;
    [[nodiscard]] Canvas draw() const;

    Path directory_;
    const Combinations& members_;
    std::string species_;
    std::size_t columns_, added_ = 0, sheets_ = 0;
    std::vector<Tile> tiles_;
};

}  // namespace dapple

#pragma once

#include <string>
#include <vector>

namespace dapple {

/// One --vary option.
struct Variation {
    std::string key;    ///< As in --set.
    std::string label;  ///< The key, less "parameters." where that is not ambiguous.
    std::vector<std::string> values;
};

/// The members of a sweep: every combination of values, with the last key changing fastest.
class Combinations {
public:
    /// Each option is KEY=A,B,C or KEY=FIRST:LAST:COUNT, perhaps with ":log". In a chain, a value may come again.
    /// Throws InputError.
    explicit Combinations(const std::vector<std::string>& options, bool is_chain = false);

    /// Whether each member starts from the end of the one before.
    [[nodiscard]] bool is_chain() const { return is_chain_; }

    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] const std::vector<Variation>& variations() const { return variations_; }

    /// One for each variation.
    [[nodiscard]] std::vector<std::string> values(std::size_t member) const;
    /// "key=value", for each variation.
    [[nodiscard]] std::vector<std::string> settings(std::size_t member) const;
    /// "F=0.01,seed=2", safe as a file name. It depends on the values alone, so a wider sweep finds its members done.
    /// In a chain it opens with the number of the member.
    [[nodiscard]] std::string name(std::size_t member) const;

private:
    std::vector<Variation> variations_;
    std::size_t size_ = 1;
    bool is_chain_;
};

}  // namespace dapple

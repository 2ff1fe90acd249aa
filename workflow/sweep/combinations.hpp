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
    /// Each option is KEY=A,B,C or KEY=FIRST:LAST:COUNT, perhaps with ":log". Throws InputError.
    explicit Combinations(const std::vector<std::string>& options);

    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] const std::vector<Variation>& variations() const { return variations_; }

    /// One for each variation.
    [[nodiscard]] std::vector<std::string> values(std::size_t member) const;
    /// "key=value", for each variation.
    [[nodiscard]] std::vector<std::string> settings(std::size_t member) const;
    /// "F=0.01,seed=2", safe as a file name. It depends on the values alone, so a wider sweep finds its members done.
    [[nodiscard]] std::string name(std::size_t member) const;

private:
    std::vector<Variation> variations_;
    std::size_t size_ = 1;
};

}  // namespace dapple

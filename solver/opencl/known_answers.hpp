#pragma once

#include <map>

#include "solver/formula/interval.hpp"
#include "solver/opencl/context.hpp"

namespace dapple {

/// Generous, since a driver's fault is never a matter of the last digits.
Rounding device_rounding(Precision precision);

/// From 1/4 to 3/4, the same for the same key, and exact in single precision.
double test_value(std::uint64_t key);

/// Names the kernel and the driver.
UnfitDevice wrong_answer(const Context& context, std::string_view kernel, double found, const Interval& expected);

/// Single values in the buffers of one subdomain: some to write before a launch, and some to expect after it. They
/// travel by plain copies, which no compiler has a part in.
class KnownAnswers {
public:
    KnownAnswers(const Context& context, std::size_t subdomain, SlabLayout layout = SlabLayout::x_lines)
        : context_(context), subdomain_(subdomain), layout_(layout) {}

    double give(BufferId buffer, std::size_t offset, double value);
    /// The whole buffer, at once. Given values are written later, by check().
    void fill(BufferId buffer, double value);
    /// Bounds that are not finite accept anything.
    void expect(BufferId buffer, std::size_t offset, const Interval& bounds);

    /// The offsets may come in any order.
    std::vector<double> read(BufferId buffer, const std::vector<std::size_t>& offsets);

    /// Writes what was given, launches, compares, and forgets all. Throws UnfitDevice.
    void check(std::string_view kernel, const std::function<void()>& launch);

private:
    /// The offsets must rise.
    void transfer(BufferId buffer, const std::vector<std::size_t>& offsets, std::vector<double>& values, bool writes);

    const Context& context_;
    std::size_t subdomain_;
    SlabLayout layout_;
    std::map<BufferId, std::vector<std::pair<std::size_t, double>>> given_;
    std::map<BufferId, std::pair<std::vector<std::size_t>, std::vector<Interval>>> expected_;
};

}  // namespace dapple

#include "solver/opencl/known_answers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "solver/support/hash.hpp"

namespace dapple {
namespace {

/// Rows of `width` neighbours that lie `pitch` apart, as the tiles of a line do.
struct StridedRun {
    std::size_t width = 1, rows = 1, pitch = 0;
};

StridedRun run_at_start(std::span<const std::size_t> offsets) {
    StridedRun run;
    while (run.width < offsets.size() && offsets[run.width] == offsets[0] + run.width) ++run.width;
    run.pitch = run.width < offsets.size() ? offsets[run.width] - offsets[0] : run.width;
    const auto has_row = [&](std::size_t row) {
        const std::size_t first = row * run.width, start = offsets[0] + row * run.pitch;
        return first + run.width <= offsets.size() && offsets[first] == start &&
               offsets[first + run.width - 1] == start + run.width - 1;
    };
    while (has_row(run.rows)) ++run.rows;
    return run;
}

}  // namespace

Rounding device_rounding(Precision precision) {
    constexpr double ulps = 32;
    const auto of = [](auto real) {
        using Limits = std::numeric_limits<decltype(real)>;
        return Rounding{ulps * Limits::epsilon(), ulps * Limits::min(), Limits::max() / 1e6};
    };
    return precision == Precision::float32 ? of(0.0F) : of(0.0);
}

double test_value(std::uint64_t key) { return 0.25 + static_cast<double>(hash_combine(key, 0) >> 44U) * 0x1p-21; }

UnfitDevice wrong_answer(const Context& context, std::string_view kernel, double found, const Interval& expected) {
    return context.connection->unfit(
        fmt::format("computes wrong numbers: {} gave {:.9g} in a test whose answer is {:.9g} +- {:.1g}. Use another "
                    "version of the driver, or another device",
                    kernel, found, expected.middle(), expected.width() / 2));
}

double KnownAnswers::give(BufferId buffer, std::size_t offset, double value) {
    return given_[buffer].emplace_back(offset, value).second;
}

void KnownAnswers::fill(BufferId buffer, double value) {
    const cl::Buffer& target = context_.buffer(buffer, subdomain_, layout_);
    const std::size_t bytes = target.getInfo<CL_MEM_SIZE>();
    context_.precision == Precision::float64
        ? context_.queue.enqueueFillBuffer(target, value, 0, bytes)
        : context_.queue.enqueueFillBuffer(target, static_cast<float>(value), 0, bytes);
}

void KnownAnswers::expect(BufferId buffer, std::size_t offset, const Interval& bounds) {
    expected_[buffer].first.push_back(offset);
    expected_[buffer].second.push_back(bounds);
}

// A stretch with few gaps goes whole, with zeros in the gaps.
void KnownAnswers::transfer(BufferId buffer, const std::vector<std::size_t>& offsets, std::vector<double>& values,
                            bool writes) {
    constexpr std::size_t longest_stretch = 1 << 16;
    const std::size_t size = real_bytes(context_.precision);
    const cl::Buffer& target = context_.buffer(buffer, subdomain_, layout_);
    std::vector<std::byte> bytes;
    for (std::size_t done = 0; done < offsets.size();) {
        const auto rest = std::span(offsets).subspan(done);
        StridedRun run = run_at_start(rest);
        const auto near =
            static_cast<std::size_t>(std::ranges::lower_bound(rest, rest[0] + longest_stretch) - rest.begin());
        const bool is_stretch = near > run.width * run.rows;
        const std::size_t count = is_stretch ? near : run.width * run.rows;
        if (is_stretch) run = {rest[count - 1] - rest[0] + 1};
        const auto place = [&](std::size_t i) { return is_stretch ? rest[i] - rest[0] : i; };

        bytes.assign(run.width * run.rows * size, {});
        for (std::size_t i = 0; writes && i < count; ++i)
            store_real(bytes, context_.precision, place(i), values[done + i]);
        // A rectangle must not reach over the end of a row, so the last row goes by itself if it would.
        const std::size_t in_rectangle =
            rest[0] % std::max<std::size_t>(run.pitch, 1) + run.width <= run.pitch && run.rows > 2 ? run.rows - 1 : 0;
        if (in_rectangle > 0) {
            const cl::array<std::size_t, 3> origin{rest[0] % run.pitch * size, rest[0] / run.pitch, 0},
                region{run.width * size, in_rectangle, 1};
            writes ? context_.queue.enqueueWriteBufferRect(target, CL_TRUE, origin, {}, region, run.pitch * size, 0, 0,
                                                           0, bytes.data())
                   : context_.queue.enqueueReadBufferRect(target, CL_TRUE, origin, {}, region, run.pitch * size, 0, 0,
                                                          0, bytes.data());
        }
        for (std::size_t row = in_rectangle; row < run.rows; ++row) {
            const std::size_t start = (rest[0] + row * run.pitch) * size;
            writes ? context_.queue.enqueueWriteBuffer(target, CL_TRUE, start, run.width * size,
                                                       &bytes[row * run.width * size])
                   : context_.queue.enqueueReadBuffer(target, CL_TRUE, start, run.width * size,
                                                      &bytes[row * run.width * size]);
        }
        for (std::size_t i = 0; !writes && i < count; ++i)
            values[done + i] = load_real(bytes, context_.precision, place(i));
        done += count;
    }
}

std::vector<double> KnownAnswers::read(BufferId buffer, const std::vector<std::size_t>& offsets) {
    std::vector<std::size_t> rising = offsets;
    std::ranges::sort(rising);
    rising.erase(std::unique(rising.begin(), rising.end()), rising.end());
    std::vector<double> found(rising.size()), values;
    transfer(buffer, rising, found, false);
    values.reserve(offsets.size());
    for (const std::size_t offset : offsets)
        values.push_back(found[static_cast<std::size_t>(std::ranges::lower_bound(rising, offset) - rising.begin())]);
    return values;
}

void KnownAnswers::check(std::string_view kernel, const std::function<void()>& launch) {
    for (auto& [buffer, entries] : std::exchange(given_, {})) {
        std::ranges::sort(entries);
        entries.erase(std::unique(entries.begin(), entries.end()), entries.end());
        std::vector<std::size_t> offsets;
        std::vector<double> values;
        for (const auto& [offset, value] : entries) offsets.push_back(offset), values.push_back(value);
        transfer(buffer, offsets, values, true);
    }
    launch();
    for (const auto& [buffer, expected] : std::exchange(expected_, {})) {
        const std::vector<double> found = read(buffer, expected.first);
        for (std::size_t i = 0; i < found.size(); ++i) {
            const Interval& bounds = expected.second[i];
            if (bounds.is_finite() && !bounds.holds(found[i])) throw wrong_answer(context_, kernel, found[i], bounds);
        }
    }
}

}  // namespace dapple

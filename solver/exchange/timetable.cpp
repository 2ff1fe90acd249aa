#include "solver/exchange/timetable.hpp"

#include <algorithm>
#include <functional>

#include "solver/plan/layout.hpp"

namespace dapple {
namespace {

/// Gathers planes into runs, and puts each parcel in the first round in which both its shards are free.
class PlaneMover {
public:
    PlaneMover(const Cut& cut, Side side, std::size_t width, std::size_t most)
        : cut_(cut),
          side_(side),
          width_(width),
          row_values_(cut.grid.points.at(cut.axis(side) == 0 ? 1 : 0) * width),
          most_(most),
          sends_(cut.shards),
          receives_(cut.shards) {}

    /// Sets some rows of the planes from `first` up to `end` of a shard.
    void fill(std::size_t shard, int first, int end, Range rows, const std::function<int(int)>& source_of) {
        const auto sender_of = [&](int plane) { return cut_.owner(static_cast<std::size_t>(source_of(plane)), side_); };
        for (int last = first; first < end; first = ++last) {
            const int step = first + 1 < end ? source_of(first + 1) - source_of(first) : 1;
            while (last + 1 < end && sender_of(last + 1) == sender_of(first) &&
                   source_of(last + 1) == source_of(last) + step) {
                ++last;
            }
            const std::size_t values = static_cast<std::size_t>(last + 1 - first) * rows.count * row_values_;
            for (std::size_t done = 0; done < values; done += most_) {
                add({sender_of(first),
                     shard,
                     {done, std::min(most_, values - done)},
                     std::pair(PlaneRun{source_of(first), step}, PlaneRun{first, 1}),
                     rows});
            }
        }
    }

    /// The same for the halo that starts at `nearest` and goes on by `step`, as a digest where that can be.
    void fill_halo(std::size_t shard, int nearest, int step, Range rows, const std::function<int(int)>& source_of) {
        const std::size_t sender = cut_.owner(static_cast<std::size_t>(source_of(nearest)), side_);
        const std::size_t planes = cut_.digest_planes;
        if (planes == 0 || sender == shard) {
            const int reach = static_cast<int>(cut_.reach), first = step > 0 ? nearest : nearest + 1 - reach;
            return fill(shard, first, first + reach, rows, source_of);
        }
        const std::size_t values = divide_up(rows.count, 2) * cut_.units(0) * 4 * width_ * planes;
        const std::size_t most = most_ - most_ % planes;
        for (std::size_t done = 0; done < values; done += most) {
            add({sender,
                 shard,
                 {done, std::min(most, values - done)},
                 std::pair(PlaneRun{source_of(nearest), step}, PlaneRun{nearest, step}),
                 rows,
                 true});
        }
    }

    void mark_arrived(std::size_t rows) {
        if (rounds_.empty()) return;
        rounds_.back().arrived = rows;
    }

    Timetable take() { return std::move(rounds_); }

private:
    void add(const Parcel& parcel) {
        std::vector<bool>&sends = sends_[parcel.from], &receives = receives_[parcel.to];
        sends.resize(rounds_.size() + 1);
        receives.resize(rounds_.size() + 1);
        std::size_t round = 0;
        while (sends[round] || receives[round]) ++round;
        sends[round] = receives[round] = true;
        if (round == rounds_.size()) rounds_.emplace_back();
        rounds_[round].parcels.push_back(parcel);
    }

    const Cut& cut_;
    Side side_;
    std::size_t width_, row_values_, most_;
    std::vector<std::vector<bool>> sends_, receives_;  ///< [shard][round]
    Timetable rounds_;
};

}  // namespace

Timetable turn_timetable(const Cut& cut, std::size_t width, std::size_t most) {
    const std::size_t slot_values = field_size(cut) / cut.shards * width;
    Timetable rounds;
    for (std::size_t done = 0; done < slot_values; done += most) {
        const std::size_t count = std::min(most, slot_values - done);
        for (std::size_t slot = 0; slot < cut.shards; ++slot) {
            Round round{{}, done / width};
            for (std::size_t shard = 0; shard < cut.shards; ++shard) {
                const std::size_t other = (slot + cut.shards - shard) % cut.shards;
                if (other != shard) round.parcels.push_back({shard, other, {slot * slot_values + done, count}, {}, {}});
            }
            if (!round.parcels.empty()) rounds.push_back(std::move(round));
        }
        rounds.back().arrived = (done + count) / width;
    }
    return rounds;
}

Timetable halo_timetable(const Cut& cut, std::size_t width, std::size_t most) {
    const auto count = static_cast<long>(cut.grid.points.at(cut.halo_axis));
    const long period = cut.grid.is_walled.at(cut.halo_axis) ? 2 * count : count;
    const auto in_grid = [&](int plane) {
        const long wrapped = (plane % period + period) % period;
        return static_cast<int>(wrapped < count ? wrapped : period - 1 - wrapped);
    };
    const auto reach = static_cast<int>(cut.reach), length = static_cast<int>(cut.slab().grid.points.at(cut.halo_axis));
    PlaneMover mover(cut, Side::home, width, most);
    const std::size_t all_rows = cut.halo_axis == 2 ? cut.grid.points[1] : 1;
    const std::size_t sent_planes = std::max<std::size_t>(1, cut.digest_planes > 0 ? cut.digest_planes : cut.reach);
    const std::size_t band = 2 * std::max<std::size_t>(1, most / (sent_planes * cut.units(0) * 4 * width));
    for (std::size_t row = 0; row < all_rows; row += band) {
        const Range rows{row, std::min(band, all_rows - row)};
        // All low halos come first, so that every shard sends in every round.
        for (int part = 0; part < 3; ++part) {
            for (std::size_t shard = 0; shard < cut.shards; ++shard) {
                const auto first = static_cast<int>(cut.own_planes(shard).first);
                const auto end = static_cast<int>(cut.own_planes(shard).end());
                if (part == 0) mover.fill_halo(shard, first - 1, -1, rows, in_grid);
                if (part == 1) mover.fill_halo(shard, end, 1, rows, in_grid);
                if (part == 2)
                    mover.fill(shard, end + reach, first - reach + length, rows, [&](int) { return end - 1; });
            }
        }
        mover.mark_arrived(rows.end());
    }
    return mover.take();
}

Timetable reflection_timetable(const Cut& cut, std::size_t most) {
    constexpr Side side = Side::turned;
    const auto count = static_cast<int>(cut.grid.points.at(cut.axis(side)));
    PlaneMover mover(cut, side, 1, most);
    for (std::size_t shard = 0; shard < cut.shards; ++shard) {
        const Range own = cut.own_planes(shard, side);
        mover.fill(shard, static_cast<int>(own.first), static_cast<int>(own.end()), {0, cut.grid.points[2]},
                   [&](int plane) { return (count - plane) % count; });
    }
    return mover.take();
}

}  // namespace dapple

#include "solver/plan/decomposition/message_schedule.hpp"

#include <algorithm>
#include <functional>

#include "solver/plan/decomposition/decomposition.hpp"

namespace dapple {
namespace {

/// Gathers planes into runs, and puts each message in the first round in which both its subdomains are free.
class PlaneMover {
public:
    PlaneMover(const Decomposition& decomposition, SlabLayout layout, std::size_t width, std::size_t most)
        : decomposition_(decomposition),
          layout_(layout),
          width_(width),
          row_values_(decomposition.grid.points.at(decomposition.axis(layout) == 0 ? 1 : 0) * width),
          most_(most),
          sends_(decomposition.subdomains),
          receives_(decomposition.subdomains) {}

    /// Sets some rows of the planes from `first` up to `end` of a subdomain.
    void fill(std::size_t subdomain, int first, int end, Range rows, const std::function<int(int)>& source_of) {
        const auto sender_of = [&](int plane) {
            return decomposition_.owner(static_cast<std::size_t>(source_of(plane)), layout_);
        };
        for (int last = first; first < end; first = ++last) {
            const int step = first + 1 < end ? source_of(first + 1) - source_of(first) : 1;
            while (last + 1 < end && sender_of(last + 1) == sender_of(first) &&
                   source_of(last + 1) == source_of(last) + step) {
                ++last;
            }
            const std::size_t values = static_cast<std::size_t>(last + 1 - first) * rows.count * row_values_;
            for (std::size_t done = 0; done < values; done += most_) {
                add({sender_of(first),
                     subdomain,
                     {done, std::min(most_, values - done)},
                     std::pair(PlaneRun{source_of(first), step}, PlaneRun{first, 1}),
                     rows});
            }
        }
    }

    /// The same for the halo that starts at `nearest` and goes on by `step`, at low rank where that can be.
    void fill_halo(std::size_t subdomain, int nearest, int step, Range rows, const std::function<int(int)>& source_of) {
        const std::size_t sender = decomposition_.owner(static_cast<std::size_t>(source_of(nearest)), layout_);
        const std::size_t planes = decomposition_.compressed_planes;
        if (planes == 0 || sender == subdomain) {
            const int reach = static_cast<int>(decomposition_.reach), first = step > 0 ? nearest : nearest + 1 - reach;
            return fill(subdomain, first, first + reach, rows, source_of);
        }
        const std::size_t values = divide_up(rows.count, 2) * decomposition_.units(0) * 4 * width_ * planes;
        const std::size_t most = round_down(most_, planes);
        for (std::size_t done = 0; done < values; done += most) {
            add({sender,
                 subdomain,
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

    MessageSchedule take() { return std::move(rounds_); }

private:
    void add(const Message& message) {
        std::vector<bool>&sends = sends_[message.from], &receives = receives_[message.to];
        sends.resize(rounds_.size() + 1);
        receives.resize(rounds_.size() + 1);
        std::size_t round = 0;
        while (sends[round] || receives[round]) ++round;
        sends[round] = receives[round] = true;
        if (round == rounds_.size()) rounds_.emplace_back();
        rounds_[round].messages.push_back(message);
    }

    const Decomposition& decomposition_;
    SlabLayout layout_;
    std::size_t width_, row_values_, most_;
    std::vector<std::vector<bool>> sends_, receives_;  ///< [subdomain][round]
    MessageSchedule rounds_;
};

}  // namespace

MessageSchedule transpose_schedule(const Decomposition& decomposition, std::size_t width, std::size_t most) {
    const std::size_t slot_values = field_size(decomposition) / decomposition.subdomains * width;
    MessageSchedule rounds;
    for (std::size_t done = 0; done < slot_values; done += most) {
        const std::size_t count = std::min(most, slot_values - done);
        for (std::size_t slot = 0; slot < decomposition.subdomains; ++slot) {
            Round round{{}, done / width};
            for (std::size_t subdomain = 0; subdomain < decomposition.subdomains; ++subdomain) {
                const std::size_t other = decomposition.partner(subdomain, slot);
                if (other != subdomain)
                    round.messages.push_back({subdomain, other, {slot * slot_values + done, count}, {}, {}});
            }
            if (!round.messages.empty()) rounds.push_back(std::move(round));
        }
        rounds.back().arrived = (done + count) / width;
    }
    return rounds;
}

MessageSchedule halo_schedule(const Decomposition& decomposition, std::size_t width, std::size_t most) {
    const auto count = static_cast<long>(decomposition.grid.points.at(decomposition.halo_axis));
    const long period = decomposition.grid.has_walls(decomposition.halo_axis) ? 2 * count : count;
    const auto in_grid = [&](int plane) {
        const long wrapped = (plane % period + period) % period;
        return static_cast<int>(wrapped < count ? wrapped : period - 1 - wrapped);
    };
    const auto reach = static_cast<int>(decomposition.reach),
               length = static_cast<int>(decomposition.slab().grid.points.at(decomposition.halo_axis));
    PlaneMover mover(decomposition, SlabLayout::x_lines, width, most);
    const std::size_t all_rows = decomposition.halo_axis == 2 ? decomposition.grid.points[1] : 1;
    const std::size_t sent_planes = std::max<std::size_t>(
        1, decomposition.compressed_planes > 0 ? decomposition.compressed_planes : decomposition.reach);
    const std::size_t band = 2 * std::max<std::size_t>(1, most / (sent_planes * decomposition.units(0) * 4 * width));
    for (std::size_t row = 0; row < all_rows; row += band) {
        const Range rows{row, std::min(band, all_rows - row)};
        // All low halos come first, so that every subdomain sends in every round.
        for (int part = 0; part < 3; ++part) {
            for (std::size_t subdomain = 0; subdomain < decomposition.subdomains; ++subdomain) {
                const auto first = static_cast<int>(decomposition.own_planes(subdomain).first);
                const auto end = static_cast<int>(decomposition.own_planes(subdomain).end());
                if (part == 0) mover.fill_halo(subdomain, first - 1, -1, rows, in_grid);
                if (part == 1) mover.fill_halo(subdomain, end, 1, rows, in_grid);
                if (part == 2)
                    mover.fill(subdomain, end + reach, first - reach + length, rows, [&](int) { return end - 1; });
            }
        }
        mover.mark_arrived(rows.end());
    }
    return mover.take();
}

MessageSchedule reflection_schedule(const Decomposition& decomposition, std::size_t most) {
    constexpr SlabLayout layout = SlabLayout::y_lines;
    const auto count = static_cast<int>(decomposition.grid.points.at(decomposition.axis(layout)));
    PlaneMover mover(decomposition, layout, 1, most);
    for (std::size_t subdomain = 0; subdomain < decomposition.subdomains; ++subdomain) {
        const Range own = decomposition.own_planes(subdomain, layout);
        mover.fill(subdomain, static_cast<int>(own.first), static_cast<int>(own.end()),
                   {0, decomposition.grid.points[2]}, [&](int plane) { return (count - plane) % count; });
    }
    return mover.take();
}

}  // namespace dapple

#include "solver/disturbance.hpp"

#include <algorithm>
#include "solver/support/hash.hpp"

namespace dapple {
namespace {

/// Calls `visit(cell, volume, value)` for the cells inside. What it makes of the values is written back.
template <class Visit>
void each_value(HostField<double>& field, const CellMeasures& cells, const Visit& visit) {
    for (const Box& box : field.boxes()) {
        std::vector<double> values = field.read(box);
        auto value = values.begin();
        each_point(box, [&](const Index3& cell) {
            if (const double measure = cells.volume(cell); measure > 0) visit(cell, measure, *value);
            ++value;
        });
        field.write(box, values);
    }
}

/// Concentrations stay above 0, and shares and phases within 1, and beyond that their rates may explode.
Bounds barriers_of(const Species& species, const Bounds& range, double margin) {
    constexpr double ripples = 0.01, none = INFINITY;
    const bool is_positive = species.is_nonnegative || range.low >= -ripples * range.high;
    return {is_positive ? 0 : range.low >= -1 - margin ? -1 : -none, range.high <= 1 + margin ? 1 : none};
}

bool has_open_wall(const Problem& problem, const Species& species) {
    return std::ranges::any_of(species.walls(), [&](const BoundaryCondition& wall) {
        return wall.has_value() && !problem.graph[wall.value].is_zero();
    });
}

}  // namespace

// In single precision, a step's growth must exceed the rounding of the value.
Disturbance::Disturbance(Simulation& simulation, std::uint64_t stream)
    : simulation_(simulation),
      problem_(simulation.problem()),
      cells_(problem_, problem_.grid.points),
      seed_(hash_combine(problem_.seed, stream)),
      share_(problem_.precision == Precision::float32 ? 1e-4 : 1e-7),
      ranges_(problem_.own_species().size(), Bounds{}) {
    try {
        simulation.start();
    } catch (const InputError&) {
        return;  // the initial values need not be finite under these parameters,
    } catch (const Divergence&) {
        return;  // nor what an event makes of them
    }
    read_fields();
}

Disturbance::Fields Disturbance::read_fields() {
    Fields fields;
    for (std::size_t s = 0; s < ranges_.size(); ++s) {
        each_value(fields.emplace_back(simulation_.read_whole(s)), cells_,
                   [&](const Index3&, double, double value) { ranges_[s].include(value); });
    }
    return fields;
}

void Disturbance::choose_sizes() {
    Bounds present;
    for (const Bounds& range : ranges_) {
        sizes_.push_back(std::max(0.0, range.magnitude()));
        if (sizes_.back() > 0) present.include(sizes_.back());
    }
    // Where all is 0, and would stay so for ever, nothing gives a size.
    const bool is_blank = present.is_empty();
    if (is_blank) std::ranges::fill(sizes_, 1);
    std::vector<double> scales = sizes_;
    std::ranges::replace(scales, 0.0, present.low);
    space_ = find_reaction_space(problem_, sizes_, scales);
    const auto is_fed = [&](const Species& species) { return has_open_wall(problem_, species); };
    if (is_blank && (!space_.rests_at_zero || std::ranges::any_of(problem_.own_species(), is_fed))) share_ = 0;
    for (std::size_t s = 0; s < ranges_.size(); ++s) {
        const Species& species = problem_.species[s];
        const bool reacts = std::ranges::any_of(space_.directions, [&](const auto& own) { return own[s] != 0; });
        // A conserved species that is uniform can only move both ways at once.
        const bool is_free = !reacts && ranges_[s].half_width() <= share_ * sizes_[s] && (sizes_[s] > 0) &&
                             !(is_blank && species.is_nonnegative);
        barriers_.push_back(is_free ? Bounds{-INFINITY, INFINITY} : barriers_of(species, ranges_[s], share_));
    }
}

double Disturbance::draw(const Index3& cell, std::size_t number) const {
    const std::uint64_t bits = hash_combine(hash_combine(seed_, number), flat_index(cell, problem_.grid.points));
    return static_cast<double>(bits >> 11U) * 0x1p-52 - 1;
}

// A change that would cross a barrier is reversed, and if that does not serve, drawn again.
void Disturbance::react(Fields& fields) const {
    constexpr int most_draws = 4;
    const std::size_t count = fields.size();
    std::vector<double> change(count);
    for (const Box& box : tile(problem_.grid.points, divide_up(HostBudget{}.box_points, count))) {
        std::vector<std::vector<double>> values;
        for (const HostField<double>& field : fields) values.push_back(field.read(box));
        std::size_t point = 0;
        const auto try_change = [&](double sign) {
            for (std::size_t s = 0; s < count; ++s) {
                const double step = sign * change[s], value = values[s][point] + step;
                if ((step < 0 && value < barriers_[s].low) || (step > 0 && value > barriers_[s].high)) return false;
            }
            for (std::size_t s = 0; s < count; ++s) values[s][point] += sign * change[s];
            return true;
        };
        each_point(box, [&](const Index3& cell) {
            std::size_t number = count;
            for (int attempt = 0; attempt < most_draws && cells_.volume(cell) > 0; ++attempt) {
                std::ranges::fill(change, 0);
                for (const std::vector<double>& direction : space_.directions) {
                    const double amount = share_ * draw(cell, number++);
                    for (std::size_t s = 0; s < count; ++s) change[s] += amount * direction[s];
                }
                if (try_change(1) || try_change(-1)) break;
            }
            ++point;
        });
        for (std::size_t s = 0; s < count; ++s) fields[s].write(box, values[s]);
    }
}

// Each point moves by a share of its room, so the mean of the draws is weighted by that.
void Disturbance::transport(std::size_t species, HostField<double>& field) const {
    const auto room = [&](double value) {
        const double gap = std::min(value - barriers_[species].low, barriers_[species].high - value);
        return std::clamp(gap / 2, 0.0, share_ * sizes_[species]);
    };
    long double sum = 0, weights = 0;
    each_value(field, cells_, [&](const Index3& cell, double measure, double value) {
        sum += measure * room(value) * draw(cell, species);
        weights += measure * room(value);
    });
    if (weights == 0) return;
    const auto mean = static_cast<double>(sum / weights);
    each_value(field, cells_,
               [&](const Index3& cell, double, double& value) { value += room(value) * (draw(cell, species) - mean); });
}

void Disturbance::apply() {
    Fields fields = read_fields();
    choose_sizes();
    react(fields);
    for (std::size_t s = 0; s < fields.size(); ++s) {
        if (space_.is_transported[s]) transport(s, fields[s]);
        simulation_.write_whole(s, fields[s]);
    }
}

}  // namespace dapple

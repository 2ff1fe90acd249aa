#include "solver/runtime/pass_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "solver/coefficients/propagators.hpp"
#include "solver/model/host/host_real_transform.hpp"
#include "solver/opencl/known_answers.hpp"
#include "solver/plan/addresses.hpp"
#include "solver/plan/decomposition/decomposition.hpp"
#include "solver/plan/passes/scalars.hpp"
#include "solver/plan/passes/stencils.hpp"
#include "solver/plan/passes/subgraphs.hpp"
#include "solver/runtime/scalar_tables.hpp"
#include "solver/support/hash.hpp"

namespace dapple {
namespace {

/// The host would take minutes and gigabytes to transform a longer one.
constexpr std::size_t longest_checked_line = std::size_t{1} << 22;

struct TestPoint {
    Index3 point;
    std::size_t pair, line, distance;
    std::size_t place;
};

/// Whole lines, one after another, or only their ends. They hold the first pair, the last, and some between.
std::vector<TestPoint> choose_points(const Decomposition& decomposition, std::size_t subdomain, std::size_t axis,
                                     bool takes_whole_lines) {
    constexpr std::size_t wanted_points = 2048, most_pairs = 8;
    const std::size_t length = decomposition.grid.points.at(axis), pairs = pair_count(decomposition, axis),
                      across = axis == 0 ? 1 : 0;
    std::set<std::size_t> chosen{pairs - 1};
    if (length <= 8 * wanted_points) chosen.insert(0);
    for (std::size_t i = 2; i < std::min(most_pairs, wanted_points / length); ++i)
        chosen.insert(hash_combine(i, pairs) % pairs);
    std::vector<TestPoint> points;
    for (std::size_t pair : chosen) {
        while (pair > 0 && !pair_origin(decomposition, subdomain, axis, pair)) --pair;
        if (!points.empty() && points.back().pair == pair) continue;
        Index3 point = pair_origin(decomposition, subdomain, axis, pair).value();
        for (std::size_t line = 0; line < 2 && point.at(across) < decomposition.grid.points.at(across);
             ++line, ++point.at(across)) {
            for (std::size_t distance = 0; distance < length; ++distance) {
                if (!takes_whole_lines && distance == wanted_points)
                    distance = std::max(distance, length - wanted_points);
                point.at(axis) = distance;
                points.push_back({point, pair, line, distance, place_of(decomposition, subdomain, point)});
            }
        }
    }
    return points;
}

/// Calls `visit(first, lines)` for each pair among whole lines.
template <class Visit>
void each_pair(const std::vector<TestPoint>& points, std::size_t length, const Visit& visit) {
    for (std::size_t first = 0; first < points.size();) {
        const std::size_t lines = first + length < points.size() && points[first + length].line == 1 ? 2 : 1;
        visit(first, lines);
        first += lines * length;
    }
}

class PassCheck {
public:
    PassCheck(Context& context, const Problem& problem, const Plan& plan, const Coefficients& coefficients,
              BuiltPass& built, SlabLayout layout)
        : context_(context),
          problem_(problem),
          plan_(plan),
          coefficients_(coefficients),
          graph_(coefficients.values()),
          built_(built),
          site_{context.subdomains.first, layout},
          answers_(context, site_.subdomain),
          rounding_(device_rounding(problem.precision)),
          field_size_(field_size(plan.decomposition)) {}

    void operator()(const LinePass& pass) {
        check_diffusion(pass, "the diffusion");
        if (pass.reacts) check_reaction(pass.diffusion.axis, {1, 0, 0});
    }

    void operator()(const LibraryDiffusionPass& pass) { check_diffusion(pass, "VkFFT's diffusion"); }

    void operator()(const ReactionPass& /*pass*/) { check_reaction(0, {1, 1, 0}); }

    void operator()(const LibraryTransformPass& pass) {
        const std::size_t axis = plan_.ffts[pass.fft].axis;
        if (problem_.grid.points.at(axis) > longest_checked_line) return;
        points_ = choose_points(plan_.decomposition, site_.subdomain, axis, true);
        Values operand;
        for (const TestPoint& at : points_) operand.push_back(give(plan_.work, pass.from * field_size_ + at.place));
        const Values result = transform(graph_[pass.transform], operand);
        for (std::size_t i = 0; i < points_.size(); ++i)
            answers_.expect(plan_.work, pass.to * field_size_ + points_[i].place, result[i]);
        launch(fmt::format("VkFFT's transform along {}", axis_name(axis)), {});
    }

    /// Stage 4 of 6 reads three slots, and every formula of time is as at the start.
    void operator()(const StencilPass& pass) {
        points_ = choose_points(plan_.decomposition, site_.subdomain, 0, false);
        upload_scalars(pass.constants);
        const Span span{.stage = {4, 0.5, 0.25, -0.125, std::min(1.0, coefficients_.dt()), 0}, .stage_count = 6};
        const StageSlots slots(span.stage.number);
        const std::size_t width = pass.targets.size();
        const auto in_work = [&](std::size_t slot, std::size_t place, std::size_t i) {
            return (slot * field_size_ + place) * width + i;
        };
        for (const NodeId id : graph_.walk(pass.anywhere)) {
            if (graph_[id].op == Op::neighbour) fetch_neighbour(id, pass, slots.source);
        }
        const std::vector<Values> rates = evaluate(pass.anywhere);
        std::vector<std::size_t> places;
        for (const TestPoint& at : points_) places.push_back(GeometryFields(problem_).kind() * field_size_ + at.place);
        const std::vector<double> kinds =
            problem_.shape ? answers_.read(plan_.stored, places) : std::vector(places.size(), 1.0);
        for (std::size_t entry = 0; entry < points_.size() * width; ++entry) {
            const std::size_t i = entry % width, point = entry / width, place = points_[point].place,
                              target = pass.targets[i];
            if (kinds[point] == 0) continue;
            if (pass.kind == StencilPass::Kind::store) {
                answers_.expect(plan_.stored, target * field_size_ + place, rates[i][point]);
                continue;
            }
            const bool is_last = pass.kind == StencilPass::Kind::last;
            const Interval start = give(plan_.state, in_state(points_[point], target));
            Interval change = rounding_(rounding_(Interval::of(span.stage.rate)) * rates[i][point]);
            if (pass.kind != StencilPass::Kind::first) {
                const auto weighed = [&](double weight, std::size_t slot) {
                    return Interval::of(weight) * give(plan_.work, in_work(slot, place, i), false);
                };
                change = change + weighed(span.stage.previous, slots.source) + weighed(span.stage.older, slots.older) +
                         weighed(span.stage.first, 0);
            }
            const Interval result = change +
                                    (is_last ? Interval::of(1 - span.stage.previous) * start : Interval::of(0)) +
                                    Interval::around(0, 4 * rounding_.relative);
            if (!is_last) answers_.expect(plan_.work, in_work(slots.target, place, i), result);
            if (is_last && graph_[problem_.species[target].cutoff].is_zero())
                answers_.expect(plan_.state, in_state(points_[point], target), result);
        }
        launch("a stencil", span);
    }

    void operator()(const GraphPass& pass) {
        const AxisFft* fft = pass.fft ? &plan_.ffts[*pass.fft] : nullptr;
        points_ = choose_points(plan_.decomposition, site_.subdomain,
                                fft != nullptr                        ? fft->axis
                                : site_.layout == SlabLayout::y_lines ? 1
                                                                      : 0,
                                fft != nullptr);
        upload_scalars(pass.constants);
        const auto offset = [&](const WorkField& field, const TestPoint& at) {
            const auto by_line = field.is_by_line
                                     ? place_by_line(plan_.decomposition, *fft, at.pair, at.line, at.distance)
                                     : std::nullopt;
            return field.slot * field_size_ + by_line.value_or(at.place);
        };
        for (const auto& [id, field] : pass.loaded) {
            for (const TestPoint& at : points_) {
                const Interval value = known_[id].emplace_back(give(plan_.work, offset(field, at)));
                // A vector lane with no lines repeats another, and stores over its results, so it needs the same
                // values.
                const std::size_t lanes = field.is_by_line ? fft->lanes : 1;
                for (std::size_t lane = 0; lane < lanes; ++lane) {
                    TestPoint repeated = at;
                    repeated.pair = at.pair / lanes * lanes + lane;
                    if (repeated.pair != at.pair && repeats(*fft, repeated.pair) == at.pair &&
                        offset(field, repeated) != offset(field, at))
                        answers_.give(plan_.work, offset(field, repeated), value.low);
                }
            }
        }
        for (const Subgraph& subgraph : pass.subgraphs) {
            const std::vector<std::vector<NodeId>> nodes = nodes_by_phase(graph_, pass, subgraph);
            for (std::size_t phase = 0; phase < subgraph.size(); ++phase) {
                for (const NodeId id : nodes[phase]) fetch(id, &pass);
                const std::vector<NodeId> roots = phase_roots(graph_, pass, subgraph, phase);
                std::vector<Values> values = evaluate(roots);
                for (std::size_t root = 0; root < roots.size(); ++root) known_[roots[root]] = std::move(values[root]);
                for (const NodeId id : subgraph[phase].transforms)
                    known_[id] = transform(graph_[id], known_.at(graph_[id].operands[0]));
            }
        }
        for (std::size_t i = 0; i < points_.size(); ++i) {
            for (const auto& [id, field] : pass.stored)
                answers_.expect(plan_.work, offset(field, points_[i]), known_.at(id)[i]);
            for (const auto& [id, target, is_species] : pass.results) {
                answers_.expect(is_species ? plan_.state : plan_.stored,
                                is_species ? in_state(points_[i], target) : target * field_size_ + points_[i].place,
                                known_.at(id)[i]);
            }
        }
        launch(fft != nullptr ? fmt::format("a pass along {}", axis_name(fft->axis)) : "a pointwise pass", {});
    }

private:
    /// One for each test point.
    using Values = std::vector<Interval>;

    [[nodiscard]] std::size_t in_state(const TestPoint& at, std::size_t species) const {
        return at.place * problem_.species.size() + species;
    }

    /// The pair that the lane of this one takes; see find_block() in kernels/fft/lane_block.cl.
    [[nodiscard]] std::size_t repeats(const AxisFft& fft, std::size_t pair) const {
        const auto exists = [&](std::size_t other) {
            return pair_origin(plan_.decomposition, site_.subdomain, fft.axis, other).has_value();
        };
        std::size_t first = pair - pair % fft.lanes;
        while (!exists(first)) ++first;
        return exists(pair) ? pair : first;
    }

    /// Work fields may be modes, which sum to values of a sane size only if they are small and of both signs.
    Interval give(BufferId buffer, std::size_t offset, bool may_be_modes = true) {
        const double value = test_value(hash_combine(buffer, offset));
        return Interval::of(
            answers_.give(buffer, offset, buffer == plan_.work && may_be_modes ? (value - 0.5) / 8 : value));
    }

    void launch(std::string_view kernel, const Span& span) {
        answers_.check(kernel, [&] { built_.enqueue(span, site_, {0, built_.pair_count()}); });
    }

    /// Every stage gets the time of the start.
    void upload_scalars(const ScalarTable& table, std::optional<double> substep = {}) {
        const auto at_start = [&](const ScalarTable& own) {
            Evaluator evaluator(graph_, own.formulas);
            const std::span<const double> values = evaluator.evaluate([&](NodeId) { return problem_.clock.start; });
            return std::vector(values.begin(), values.end());
        };
        std::vector<double> constants = coefficients_.leading_values(), timed;
        constants.back() = substep.value_or(constants.back());
        std::ranges::copy(at_start(table), std::back_inserter(constants));
        context_.upload(table.buffer, constants);
        const std::vector<double> row = at_start(plan_.timed);
        for (std::size_t i = 0; i <= 2 * plan_.timed_rows_per_half; ++i)
            timed.insert(timed.end(), row.begin(), row.end());
        context_.upload(plan_.timed.buffer, timed);
    }

    /// Gives or reads a leaf that kernels load.
    void fetch(NodeId id, const GraphPass* pass) {
        const Node& node = graph_[id];
        if (known_.contains(id)) return;
        std::vector<std::size_t> offsets;
        const std::size_t table_size = volume(table_box(plan_.decomposition, site_.subdomain).extent);
        for (const TestPoint& at : points_) {
            if (node.op == Op::species) known_[id].push_back(give(plan_.state, in_state(at, node.index)));
            if (node.op == Op::mirror) known_[id].push_back(mirrored(id, *pass, at.point));
            if (node.op == Op::input) offsets.push_back(node.index * field_size_ + at.place);
            if (node.op == Op::table)
                offsets.push_back(node.index * table_size +
                                  table_place(plan_.decomposition, site_.subdomain, at.point));
        }
        for (const double value : answers_.read(node.op == Op::input ? plan_.stored : plan_.mode_table_buffer, offsets))
            known_[id].push_back(Interval::of(value));
    }

    /// As kernels/stencil/neighbours.cl finds it.
    void fetch_neighbour(NodeId id, const StencilPass& pass, std::size_t slot) {
        const Node& leaf = graph_[graph_[id].operands[0]];
        const NeighbourCode code = NeighbourCode::unpack(graph_[id].index);
        const Grid& grid = problem_.grid;
        const auto target =
            static_cast<std::size_t>(std::ranges::find(pass.targets, leaf.index) - pass.targets.begin());
        const bool is_staged =
            pass.kind > StencilPass::Kind::first && !code.is_at_start && target < pass.targets.size();
        std::vector<std::size_t> offsets;
        for (const TestPoint& at : points_) {
            Index3 cell{};
            double coordinate = 0;
            for (std::size_t axis = 0; axis < 3; ++axis) {
                const auto count = static_cast<long>(grid.points.at(axis)),
                           period = grid.has_walls(axis) ? 2 * count : count;
                const long index = static_cast<long>(at.point.at(axis)) + code.offset.at(axis),
                           wrapped = (index % period + period) % period;
                const long in_grid = wrapped < count ? wrapped : period - 1 - wrapped;
                cell.at(axis) =
                    static_cast<std::size_t>(axis != 0 && axis == plan_.decomposition.halo_axis ? index : in_grid);
                if (axis == leaf.index)
                    coordinate = static_cast<double>(code.goes_on ? index : in_grid) * grid.spacing(axis);
            }
            const std::size_t place = place_of(plan_.decomposition, site_.subdomain, cell);
            if (leaf.op == Op::input) offsets.push_back(leaf.index * field_size_ + place);
            if (leaf.op == Op::coordinate)
                known_[id].push_back(rounding_(Interval::of(grid.first_point(leaf.index))) +
                                     rounding_(Interval::of(coordinate)));
            if (own_uses(leaf.op) == uses_random) known_[id].push_back(bound_random(leaf.op));
            if (leaf.op != Op::species) continue;
            const Interval start = give(plan_.state, place * problem_.species.size() + leaf.index);
            const Interval staged =
                is_staged ? give(plan_.work, (slot * field_size_ + place) * pass.targets.size() + target, false)
                          : Interval::of(0);
            known_[id].push_back(is_staged && pass.kind == StencilPass::Kind::last ? staged
                                                                                   : rounding_(start + staged));
        }
        for (const double value : answers_.read(plan_.stored, offsets)) known_[id].push_back(Interval::of(value));
    }

    Interval mirrored(NodeId id, const GraphPass& pass, Index3 point) {
        const Decomposition& decomposition = plan_.decomposition;
        double sign = 1;
        for (std::size_t axis = 0; axis < 3; ++axis) {
            if ((graph_[id].index >> axis & 1U) == 0) continue;
            const std::size_t count = decomposition.grid.points.at(axis),
                              mode = decomposition.mode_in_place(axis, point.at(axis));
            sign *= mode == 0 || 2 * mode == count ? 0 : 2 * mode < count ? -1 : 1;
            if (axis == 0 && decomposition.pairs_modes) {
                if (point[0] < (count - 1) / 2 * 2) point[0] ^= 1U;
            } else if (axis != 0 || decomposition.subdomains == 1) {
                point.at(axis) = (count - mode) % count;
            }
        }
        const std::size_t slot =
            pass.reflected.contains(id) ? pass.reflected.at(id) : pass.loaded.at(graph_[id].operands[0]).slot;
        return Interval::of(sign) *
               give(plan_.work, slot * field_size_ + place_of(decomposition, site_.subdomain, point));
    }

    /// By root.
    std::vector<Values> evaluate(const std::vector<NodeId>& roots) {
        const Grid& grid = problem_.grid;
        const auto is_given = [&](const Node& node) { return !node.is_field || known_.contains(graph_.id_of(node)); };
        std::unordered_map<NodeId, Interval> uniform;
        IntervalEvaluator evaluator(graph_, roots, rounding_, is_given);
        std::vector<Values> results(roots.size());
        for (std::size_t i = 0; i < points_.size(); ++i) {
            const std::span<const Interval> values = evaluator.evaluate([&](NodeId id) {
                const Node& node = graph_[id];
                if (const auto found = known_.find(id); found != known_.end()) return found->second[i];
                if (own_uses(node.op) == uses_random) return bound_random(node.op);
                if (node.op == Op::coordinate) {
                    const auto index = static_cast<double>(
                        spatial_index(plan_.decomposition, node.index, points_[i].point.at(node.index)));
                    return rounding_(Interval::of(grid.first_point(node.index))) +
                           rounding_(Interval::of(index * grid.spacing(node.index)));
                }
                const auto [entry, is_new] = uniform.try_emplace(id);
                if (is_new) {
                    Evaluator at_start(graph_, {node.op == Op::staged ? node.operands[0] : id});
                    entry->second =
                        rounding_(Interval::of(at_start.evaluate([&](NodeId) { return problem_.clock.start; })[0]));
                }
                return entry->second;
            });
            for (std::size_t root = 0; root < roots.size(); ++root) results[root].push_back(values[root]);
        }
        return results;
    }

    HostRealTransform& real_transform(std::size_t axis, Basis basis) {
        return real_transforms_.try_emplace(basis, problem_.grid, axis, basis).first->second;
    }

    /// The two lines of a pair round together, so they share one bound on the error.
    Values transform(const Node& node, const Values& operand) {
        const OperatorCode code = OperatorCode::unpack(node.index);
        const std::size_t length = problem_.grid.points.at(code.axis);
        const bool is_forward = node.op == Op::forward;
        HostRealTransform& own = real_transform(code.axis, code.basis());
        const auto index = [&](std::size_t place, bool of_mode) {
            return of_mode ? plan_.decomposition.mode_in_place(code.axis, place)
                           : spatial_index(plan_.decomposition, code.axis, place);
        };
        const double steepest = std::pow(nyquist_wavenumber(problem_.grid, code.axis), code.order);
        Values result(operand.size());
        each_pair(points_, length, [&](std::size_t first, std::size_t lines) {
            double squares = 0;
            for (std::size_t i = first; i < first + lines * length; ++i)
                squares += std::pow(rounding_(operand[i]).width(), 2);
            const double radius =
                4 * steepest * std::sqrt(squares / (is_forward ? static_cast<double>(length) : 1)) + rounding_.absolute;
            for (std::size_t start = first; start < first + lines * length && std::isfinite(radius); start += length) {
                std::vector<double> line(length);
                for (std::size_t place = 0; place < length; ++place)
                    line[index(place, !is_forward)] = operand[start + place].middle();
                if (is_forward) line = own.to_modes(line);
                if (!is_forward || code.order > 0) line = own.to_points(line, code.order);
                if (is_forward && code.order > 0)
                    line = real_transform(code.axis, derived(code.basis(), code.order)).to_modes(line);
                for (std::size_t place = 0; place < length; ++place)
                    result[start + place] = rounding_(Interval::around(line[index(place, is_forward)], radius));
            }
        });
        return result;
    }

    void check_diffusion(const Pass& pass, std::string_view kernel) {
        const AxisDiffusion& diffusion = *diffusion_in(pass);
        const std::size_t length = diffusion.lines.grid.points.at(diffusion.axis);
        if (length > longest_checked_line) return;
        points_ =
            choose_points(diffusion.lines, diffusion.lines.subdomains == 1 ? 0 : site_.subdomain, diffusion.axis, true);
        HostFft fourier(length);
        const Propagators all(problem_, plan_, coefficients_, pass);
        if (diffusion.timed_row > 0) context_.upload(diffusion.propagators, all.table());
        for (std::size_t s = 0; s < problem_.species.size(); ++s) {
            const Propagator propagators = all.of_species(s);
            double largest = 0;
            for (const std::complex<double> propagator : propagators.own)
                largest = std::max(largest, std::abs(propagator) * static_cast<double>(length));
            each_pair(points_, length, [&](std::size_t first, std::size_t lines) {
                ComplexLine line(length), change(length);
                for (std::size_t i = 0; i < lines * length; ++i)
                    line[i % length] += give(plan_.state, in_state(points_[first + i], s)).low *
                                        (i < length ? 1 : std::complex(0.0, 1.0));
                ComplexLine modes = line;
                fourier(modes);
                for (std::size_t k = 0; k < length; ++k)
                    change[k] = std::conj(propagators.own[k] * modes[k] +
                                          propagators.mirrored[k] * modes[(length - k) % length]);
                fourier(change);
                for (std::size_t i = 0; i < lines * length; ++i) {
                    const std::complex<double> next = line[i % length] + std::conj(change[i % length]);
                    const Interval bounds = Interval::around(i < length ? next.real() : next.imag(),
                                                             rounding_.relative * (1 + 32 * largest));
                    answers_.expect(plan_.state, in_state(points_[first + i], s), rounding_(bounds));
                }
            });
        }
        launch(fmt::format("{} along {}", kernel, axis_name(diffusion.axis)), {0, 1, 0});
    }

    /// Over a time so short that the species stay in a small box, any method adds that time times a rate from the box.
    void check_reaction(std::size_t axis, const Span& one_half_step) {
        constexpr double usual_change = 0.004;
        const Reaction& reaction = plan_.reaction;
        points_ = choose_points(plan_.decomposition, site_.subdomain, axis, false);
        for (const Species& species : problem_.species) fetch(species.value, nullptr);
        for (const NodeId id : graph_.walk(reaction.rates)) fetch(id, nullptr);
        const std::vector<Values> first_rates = evaluate(reaction.rates);
        double fastest = 1 / coefficients_.dt() / 1e6;
        for (const Values& rates : first_rates) {
            for (const Interval& rate : rates) fastest = std::max(fastest, rate.is_finite() ? rate.magnitude() : 0);
        }
        const double duration = usual_change / fastest, substeps = static_cast<double>(problem_.substeps);
        if (duration / substeps < 1e6 * rounding_.absolute) return;
        upload_scalars(plan_.constants, duration / substeps);

        std::vector<Values> starts;
        for (const Species& species : problem_.species) {
            starts.push_back(known_.at(species.value));
            for (Interval& value : known_.at(species.value)) value = value + Interval::around(0, 2 * usual_change);
        }
        const std::vector<Values> rates = evaluate(reaction.rates);
        for (std::size_t i = 0; i < points_.size(); ++i) {
            const bool stays_in_box = std::ranges::all_of(
                rates, [&](const Values& own) { return duration * own[i].magnitude() < 2 * usual_change; });
            for (std::size_t s = 0; s < rates.size(); ++s) {
                // The weights of the stiff method's stages are exact only once it has converged.
                const Interval change = Interval::around(duration, duration / 100) * rates[s][i];
                known_.at(problem_.species[s].value)[i] =
                    stays_in_box ? starts[s][i] + change + Interval::around(0, substeps * rounding_.relative)
                                 : Interval{};
            }
        }
        const std::vector<Values> results = evaluate(reaction.cut_off);
        for (std::size_t s = 0; s < results.size(); ++s) {
            for (std::size_t i = 0; i < points_.size(); ++i)
                answers_.expect(plan_.state, in_state(points_[i], s), results[s][i]);
        }
        launch("the reaction", one_half_step);
    }

    Context& context_;
    const Problem& problem_;
    const Plan& plan_;
    const Coefficients& coefficients_;
    const Graph& graph_;
    BuiltPass& built_;
    Site site_;
    KnownAnswers answers_;
    Rounding rounding_;
    std::size_t field_size_;
    std::vector<TestPoint> points_;
    std::unordered_map<NodeId, Values> known_;
    std::map<Basis, HostRealTransform> real_transforms_;
};

}  // namespace

void check_pass(Context& context, const Problem& problem, const Plan& plan, const Coefficients& coefficients,
                Passes& passes, PassId pass) {
    BuiltPass& built = passes[pass];
    std::set<std::uint64_t>& checked = context.connection->checked_kernels;
    if (checked.contains(passes.kernel_hash(pass))) return;
    std::visit(PassCheck(context, problem, plan, coefficients, built,
                         plan.footprints[pass].layout.value_or(SlabLayout::x_lines)),
               plan.passes[pass]);
    checked.insert(passes.kernel_hash(pass));
}

// A line that is uniform across the split arrives exactly, even at low rank.
void check_halos(std::deque<Context>& contexts, const Problem& problem, const Plan& plan,
                 const std::function<void()>& exchange) {
    const Decomposition& decomposition = plan.decomposition;
    std::vector<KnownAnswers> subdomains;
    for (const Context& context : contexts) {
        for (std::size_t subdomain = context.subdomains.first; subdomain < context.subdomains.end(); ++subdomain) {
            KnownAnswers& answers = subdomains.emplace_back(context, subdomain);
            const Range own = decomposition.own_planes(subdomain);
            for (std::size_t plane = 0; plane < own.count + 2 * decomposition.reach; ++plane) {
                Index3 point{decomposition.grid.points[0] - 1, decomposition.grid.points[1] - 1, 0};
                point.at(decomposition.halo_axis) = own.first + plane - decomposition.reach;
                for (std::size_t s = 0; s < problem.species.size(); ++s) {
                    const std::size_t offset = place_of(decomposition, subdomain, point) * problem.species.size() + s;
                    answers.give(plan.state, offset, plane - decomposition.reach < own.count ? test_value(s) : 0);
                    answers.expect(plan.state, offset, device_rounding(problem.precision)(Interval::of(test_value(s))));
                }
            }
        }
    }
    const std::function<void(std::size_t)> check_from = [&](std::size_t subdomain) {
        subdomain == subdomains.size()
            ? exchange()
            : subdomains[subdomain].check("the exchange of halos", [&] { check_from(subdomain + 1); });
    };
    check_from(0);
}

}  // namespace dapple

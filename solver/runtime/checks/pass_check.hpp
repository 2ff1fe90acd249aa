#pragma once

#include "solver/model/host/host_real_transform.hpp"
#include "solver/opencl/known_answers.hpp"
#include "solver/plan/addresses.hpp"
#include "solver/runtime/checks/checks.hpp"

namespace dapple {

/// The host would take minutes and gigabytes to transform a longer one.
inline constexpr std::size_t longest_checked_line = std::size_t{1} << 22;

struct TestPoint {
    Index3 point;
    std::size_t pair, line, distance;
    std::size_t place;
};

/// Whole lines, one after another, or only their ends. They hold the first pair, the last, and some between.
/// Those between are left out for many species, whose formulas take the host seconds. A later draw has only pairs
/// from between.
std::vector<TestPoint> choose_points(const Decomposition& decomposition, std::size_t subdomain, std::size_t axis,
                                     bool takes_whole_lines, std::size_t species = 1, std::size_t draw = 0);

/// Calls `visit(first, lines)` for each pair among whole lines.
template <class Visit>
void each_pair(const std::vector<TestPoint>& points, std::size_t length, const Visit& visit) {
    for (std::size_t first = 0; first < points.size();) {
        const std::size_t lines = first + length < points.size() && points[first + length].line == 1 ? 2 : 1;
        visit(first, lines);
        first += lines * length;
    }
}

/// Checks one pass; see checks.hpp. Each kind of pass has a file of its own.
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
          answers_(context, site_.subdomain, layout),
          rounding_(device_rounding(problem.precision)),
          field_size_(field_size(plan.decomposition)) {}

    void operator()(const LinePass& pass);
    void operator()(const LibraryDiffusionPass& pass);
    void operator()(const ReactionPass& pass);
    void operator()(const LibraryTransformPass& pass);
    void operator()(const GraphPass& pass);
    void operator()(const StencilPass& pass);
    void operator()(const ReductionPass& pass);

private:
    /// One for each test point.
    using Values = std::vector<Interval>;

    [[nodiscard]] std::size_t in_state(const TestPoint& at, std::size_t species) const;
    Interval give(BufferId buffer, std::size_t offset);
    void launch(std::string_view kernel, Span span);
    void upload_scalars(const ScalarTable& table, std::optional<double> substep = {});
    void fetch(NodeId id, const GraphPass* pass);
    std::vector<Values> evaluate(const std::vector<NodeId>& roots);
    void evaluate(const std::vector<NodeId>& roots, Range points, std::vector<Values>& results) const;
    [[nodiscard]] bool is_computed(const Node& node) const;
    void check_diffusion(const Pass& pass, std::string_view kernel);
    void check_reaction(std::size_t axis, const Span& one_half_step);
    [[nodiscard]] std::size_t repeats(const AxisFft& fft, std::size_t pair) const;
    Interval mirrored(NodeId id, const GraphPass& pass, Index3 point);
    HostRealTransform& real_transform(std::size_t axis, Basis basis);
    Values transform(const Node& node, const Values& operand);
    std::vector<double> given_at_points(std::size_t field);
    std::vector<double> kinds_at_points();
    void drop_points_outside();
    /// Returns false if it has found no point inside the shape.
    bool choose_cells(std::size_t axis);
    void fetch_neighbour(NodeId id);
    void expect(const GraphResult& result, const TestPoint& at, const Interval& value);
    std::vector<Values> expect_results(const std::vector<GraphResult>& results, const std::vector<NodeId>& others);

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

}  // namespace dapple

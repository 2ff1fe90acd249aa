#pragma once

#include <map>

#include "solver/model/host/wall_probe.hpp"
#include "solver/runtime/host_rows.hpp"
#include "solver/runtime/measuring/marks.hpp"
#include "solver/runtime/measuring/spectra.hpp"
#include "solver/runtime/scalar_tables.hpp"

namespace dapple {

class Geometry;

/// Reads, writes and reduces the state, which must rest in lines along x at the end of a step. Every rank makes the
/// same calls and gets the same numbers, but only the leader has the values of boxes and spectra.
class Observer {
public:
    Observer(DeviceGroup& devices, const Problem& problem, const Plan& plan, const Coefficients& coefficients);

    void store_inputs();
    /// The part of that which follows the parameters. False if there is none.
    bool store_layers(const Geometry* geometry = nullptr);
    /// Writes, reads and reduces test values, and so spoils the state. Throws UnfitDevice.
    void check_kernels();

    /// Brings every reduction, and so every observed formula, up to the present state. The start need not wait for the
    /// devices.
    void start_refresh(double time);
    void finish_refresh();

    /// The problem's diagnostics as of the last refresh.
    std::span<const double> diagnostics();

    /// The fields are the plan's.
    void read(const std::vector<NodeId>& fields, const Box& box, std::span<std::byte> values);
    void write(std::size_t species, const Box& box, std::span<const std::byte> values);
    [[nodiscard]] bool is_finite(std::size_t species);

    /// One for each of the problem's spectra, as of the last refresh.
    std::vector<std::vector<RadialSpectrum::Shell>> spectra();
    std::vector<Tip> tips();

private:
    void store(std::size_t field, const RowSource& source);
    /// Of the problem, or of one of its regions.
    void store_layers_of(const Problem& view, const Geometry* geometry);
    void store_locations();
    struct Reduction;
    void start_level(std::size_t level);
    [[nodiscard]] std::span<const GatherScatter::Request> requests_from(std::size_t first) const;
    double compute(Reduction& own);
    double interpolate(NodeId field, const Position& position);
    /// Adds a request; or, once the level's results are there, gives the next of them.
    double reduce(NodeId field, ReductionKind kind, const Position& position = {});
    std::vector<double> reduce_now(NodeId field, ReductionKind first, ReductionKind second);
    [[nodiscard]] double known_value(NodeId id) const;

    /// The evaluators serve at(), whose operands the host computes.
    struct Reduction {
        NodeId node;
        Evaluator position;
        Evaluator integrand;
    };

    DeviceGroup& devices_;
    const Problem& problem_;
    const Plan& whole_plan_;
    const Graph& graph_;
    const Observation& plan_;
    GatherScatter gather_scatter_;
    ConstantTable constants_;
    Evaluator diagnostics_;
    std::map<NodeId, cl_uint> field_numbers_;
    std::optional<Marks> marks_;
    std::optional<Spectra> spectra_;
    std::vector<std::vector<Reduction>> levels_;  ///< Each needs only the values of those before it.
    std::vector<GatherScatter::Request> requests_;
    std::vector<double> results_;
    std::size_t next_result_ = 0;
    bool is_refreshing_ = false;
    std::map<NodeId, double> reduced_;
    std::vector<cl_uint> wanted_fields_;
    std::vector<std::byte> staging_;
    double time_ = 0;
};

}  // namespace dapple

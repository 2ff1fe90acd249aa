#pragma once

#include <map>

#include "solver/model/host/wall_probe.hpp"
#include "solver/model/spectral/spectrum.hpp"
#include "solver/runtime/gather_scatter.hpp"
#include "solver/runtime/host_rows.hpp"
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

    /// Brings every reduction, and so every observed formula, up to the present state.
    void refresh(double time);

    /// The problem's diagnostics as of the last refresh.
    std::span<const double> diagnostics();

    /// The fields are the plan's.
    void read(const std::vector<NodeId>& fields, const Box& box, std::span<std::byte> values);
    void write(std::size_t species, const Box& box, std::span<const std::byte> values);
    [[nodiscard]] bool is_finite(std::size_t species);

    /// One for each of the problem's spectra, as of the last refresh.
    std::vector<std::vector<RadialSpectrum::Shell>> spectra();

private:
    void store(std::size_t field, const RowSource& source);
    double interpolate(NodeId field, const Position& position);
    double reduce(NodeId field, ReductionKind kind, const Position& position = {});
    [[nodiscard]] double combine(ReductionKind kind, std::span<const std::byte> partials) const;
    double compute(const Node& reduction, Evaluator& position, Evaluator& integrand);
    double count_regions(NodeId condition);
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
    std::vector<Reduction> reductions_;
    std::map<NodeId, double> reduced_;
    std::vector<cl_uint> wanted_fields_;
    std::vector<std::byte> staging_;
    double time_ = 0;
};

}  // namespace dapple

#pragma once

#include "solver/opencl/kernel.hpp"
#include "solver/runtime/comparison.hpp"
#include "solver/runtime/scalar_tables.hpp"
#include "solver/support/scratch.hpp"

namespace dapple {

/// Holds the copies of the state: on the devices where the plan has room, and else on the host, from where they pass
/// through the staging buffer. The state must lie in lines along x.
class CopyStore {
public:
    CopyStore(DeviceGroup& devices, const Problem& problem, const Plan& plan, const Coefficients& coefficients);

    void save(Copy copy);
    void load(Copy copy);
    void swap_with(Copy copy);
    /// Lets two copies trade their names, which moves nothing.
    void trade(Copy first, Copy second) { std::swap(slot(first), slot(second)); }
    /// By species, the same on every rank. `scales` has each species' size, and then 1 if it can regrow; with none,
    /// the last ones stay.
    std::vector<Comparison> compare(const ComparisonOrder& order, const std::vector<double>& scales = {});
    void clear_estimates();

    /// Compares test values, and so spoils the state. Throws UnfitDevice.
    void check_kernels();

private:
    struct Kernels {
        Kernels(const Context& context, const Problem& problem, const Plan& plan);

        Kernel swap, compare;
        std::optional<Kernel> measure_reaction;
    };

    /// Some places of some copies, on a device.
    struct Part {
        std::size_t subdomain;
        Range places;
        std::array<const cl::Buffer*, interpolated_nodes> buffers{};
        std::size_t stride = 0;  ///< The values between copies that share a buffer.
    };

    std::size_t& slot(Copy copy) { return slots_.at(static_cast<std::size_t>(copy)); }
    /// Calls `work(part)` until it has had all places. It may change the copy with the number `written`.
    template <class Work>
    void each_part(std::span<const Copy> copies, bool reads, std::optional<std::size_t> written, const Work& work);
    void launch(Kernel& kernel, const Part& part, ComparisonOrder::Kind kind, const std::array<double, 4>& weights);
    void include_findings(bool of_reaction, std::vector<Comparison>& found);

    DeviceGroup& devices_;
    const Plan& plan_;
    Precision precision_;
    std::size_t species_count_, own_count_, place_bytes_;
    std::vector<std::size_t> slots_;
    Kernels kernels_;
    std::map<std::pair<std::size_t, std::size_t>, Scratch> on_host_;  ///< By slot and subdomain.
    std::vector<std::byte> passing_, findings_;
    ConstantTable constants_;
    std::vector<double> scales_;
};

}  // namespace dapple

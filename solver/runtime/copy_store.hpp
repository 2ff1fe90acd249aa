#pragma once

#include "solver/opencl/kernel.hpp"
#include "solver/runtime/comparison.hpp"
#include "solver/runtime/device_group.hpp"
#include "solver/support/scratch.hpp"

namespace dapple {

/// Holds the copies of the state: on the devices where the plan has room, and else on the host, from where they pass
/// through the staging buffer. The state must lie in lines along x.
class CopyStore {
public:
    CopyStore(DeviceGroup& devices, const Problem& problem, const Plan& plan);

    void save(Copy copy);
    void load(Copy copy);
    void swap_with(Copy copy);
    /// Lets two copies trade their names, which moves nothing.
    void trade(Copy first, Copy second) { std::swap(slot(first), slot(second)); }
    /// By species, the same in every process. With a `share` above 0, the state and the copy both become the state plus
    /// that share of its difference from the copy.
    std::vector<Comparison> compare(Copy copy, double share);

    /// Compares test values, and so spoils the state. Throws UnfitDevice.
    void check_kernels();

private:
    struct Kernels {
        Kernel swap, compare;
    };

    std::size_t& slot(Copy copy) { return slots_.at(static_cast<std::size_t>(copy)); }
    /// Calls `work(local, buffer, places)` with a device buffer that holds those places of the copy.
    template <class Work>
    void each_part(Copy copy, bool reads, bool writes, const Work& work);

    DeviceGroup& devices_;
    const Plan& plan_;
    Precision precision_;
    std::size_t species_count_, solved_count_, place_bytes_;
    std::array<std::size_t, 3> slots_{0, 1, 2};
    std::vector<Kernels> kernels_;                                    ///< By context.
    std::map<std::pair<std::size_t, std::size_t>, Scratch> on_host_;  ///< By slot and subdomain.
    std::vector<std::byte> passing_, findings_;
};

}  // namespace dapple

#pragma once

#include "solver/device/engine.hpp"
#include "solver/model/host_field.hpp"

namespace dapple {

/// Carries a species between an engine and the host, slab by slab.
class WholeFields {
public:
    /// `slab` is host memory for one of the plan's slabs.
    WholeFields(Engine& engine, const Problem& problem, const Plan& plan, std::span<std::byte> slab);

    void write(std::size_t species, const HostField<double>& field) const;
    [[nodiscard]] HostField<double> read(std::size_t species) const;

private:
    Engine& engine_;
    const Problem& problem_;
    std::vector<Box> boxes_;
    std::span<std::byte> slab_;
};

}  // namespace dapple

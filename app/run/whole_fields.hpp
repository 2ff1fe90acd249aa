#pragma once

#include "solver/device/engine.hpp"

namespace dapple {

/// Carries a species between an engine and the host, as doubles over the whole grid with x fastest.
class WholeFields {
public:
    /// `slab` is host memory for one of the plan's slabs.
    WholeFields(Engine& engine, const Problem& problem, const Plan& plan, std::span<std::byte> slab);

    void write(std::size_t species, const std::vector<double>& field) const;
    [[nodiscard]] std::vector<double> read(std::size_t species) const;

private:
    Engine& engine_;
    const Problem& problem_;
    std::vector<Box> boxes_;
    std::span<std::byte> slab_;
};

}  // namespace dapple

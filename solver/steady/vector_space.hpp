#pragma once

#include "solver/runtime/workspace.hpp"

namespace dapple {

/// Vectors on the device, each with one value for each of the model's own species. Their inner product is a mean over
/// the volume, in which each species counts in a scale of its own.
class VectorSpace {
public:
    VectorSpace(Planning& planning, std::size_t count);
    /// Once the plan has its engine.
    void attach(Workspace& workspace) { workspace_ = &workspace; }

    [[nodiscard]] std::size_t size() const { return count_; }
    Field operator[](std::size_t number) const;

    /// An infinite one leaves its species out.
    void set_scales(const std::vector<double>& scales);

    /// to = a from + b to. What has the factor 0 may hold anything.
    void combine(Field to, double a, Field from, double b = 0);
    /// Adds a multiple of each vector from `first` on.
    void add(Field to, std::size_t first, std::span<const double> factors);
    double dot(Field a, Field b);
    double norm(Field vector) { return std::sqrt(dot(vector, vector)); }
    /// With each of so many vectors from `first` on.
    std::vector<double> dots(std::size_t first, std::size_t count, Field vector);

    /// Takes from the vector with this number its parts along those before it, from `first` on, which must be
    /// orthonormal. Returns them, and last the length that was left. It is normalised, unless that is 0 or not finite.
    std::vector<double> orthonormalise(std::size_t first, std::size_t number);
    /// Only takes them away, from any vector. Returns them.
    std::vector<double> remove_parts(std::size_t first, std::size_t count, Field vector);

    /// White noise, which depends on the counter alone.
    void draw(Field to, Step counter);
    HostState read(Field vector);
    void write(Field vector, const HostState& values);

private:
    static constexpr std::size_t block = 8, blocks_at_once = 8;

    Workspace* workspace_ = nullptr;
    std::size_t count_;
    Field first_;
    ProgramId set_scale_ = 0, combine_ = 0, add_ = 0, dot_ = 0, dots_ = 0, draw_ = 0;
    std::vector<NodeId> products_;  ///< Scalars.
};

}  // namespace dapple

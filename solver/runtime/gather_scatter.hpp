#pragma once

#include "solver/codegen/programs.hpp"
#include "solver/opencl/kernel.hpp"
#include "solver/runtime/device_group.hpp"

namespace dapple {

/// Takes boxes and partial reductions from the subdomains to the leader, and boxes back. Fields must lie in lines along
/// x. Every rank makes the same calls, but only the leader's `values` are used. A field is named by its place among
/// those that the plan observes.
class GatherScatter {
public:
    GatherScatter(DeviceGroup& devices, const Problem& problem, const Plan& plan);
    ~GatherScatter();
    GatherScatter(const GatherScatter&) = delete;
    GatherScatter& operator=(const GatherScatter&) = delete;

    /// As [field][z][y][x].
    void read(std::span<const cl_uint> fields, const Box& box, std::span<std::byte> values);

    /// To a field of `target` that starts at `start`, and has `stride` between neighbours.
    void write(BufferId target, std::size_t start, std::size_t stride, const Box& box,
               std::span<const std::byte> values);

    /// Leaves a box of one field in the staging buffer of the leader's device.
    void stage(cl_uint field, const Box& box);

    /// A reduction, as kernels/output/reduce.cl reads it. The position is that of an interpolation.
    struct Request {
        std::array<cl_int, 4> nearest{};
        cl_uint field = 0;
        ReductionKind kind = ReductionKind::sum;
        std::array<cl_int, 2> unused{};
        std::array<std::byte, sizeof(cl_double4)> shift{};

        bool operator==(const Request&) const = default;
    };
    /// Up to most_reductions in one launch. It does not wait for the devices.
    void start_reducing(std::span<const Request> requests);
    /// Appends the results of the last start, on every rank. Only the grid decides the order of their sums.
    void finish_reducing(std::vector<double>& results);

private:
    /// What a subdomain holds of a box: between walls, every other row of it.
    struct Piece {
        Box box;
        std::size_t row_step = 1;
    };

    /// Calls `visit(subdomain, piece)`.
    template <class Visit>
    void each_piece(const Box& box, const Visit& visit) const;
    /// Calls `copy(offset in the piece, offset in the box, bytes)` for each row.
    template <class Copy>
    void each_row(const Piece& piece, const Box& box, std::size_t fields, const Copy& copy) const;
    void gather(std::span<const cl_uint> fields, std::size_t subdomain, const Piece& piece);
    /// A pair of numbers for each request and work-group.
    std::span<std::byte> partials_of(std::size_t subdomain);
    template <class Real>
    double combine(std::size_t request);

    DeviceGroup& devices_;
    const Plan& plan_;
    std::size_t real_size_;
    const cl::Program& program_;
    Kernel gather_, scatter_, reduce_;
    std::vector<std::byte> piece_values_, partials_;
    std::vector<Request> requests_;  ///< That the device holds.
};

}  // namespace dapple

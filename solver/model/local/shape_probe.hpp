#pragma once

#include "solver/model/host/point_sampler.hpp"

namespace dapple {

/// Says whether places lie inside a shape, on one thread. A cut cell takes hundreds of them, mostly along lines. So it
/// computes only what depends on the coordinates that have changed, and only the part of the formula that matters
/// near the cell: of a hundred balls, the one whose edge passes there.
class ShapeProbe {
public:
    using Place = PointSampler::Place;

    struct Reading {
        bool is_inside = false;
        /// How far the nearest comparison is from switching, and negative outside. It only guides a search.
        double margin = 0;
    };

    /// The problem must outlive it.
    explicit ShapeProbe(const Problem& problem);

    /// None where the edge may pass between the two corners.
    std::optional<bool> is_wholly_inside(const Place& low, const Place& high);
    /// Makes the places between two corners quick.
    void focus(const Place& low, const Place& high);
    Reading operator()(const Place& place);

private:
    struct Instruction {
        Op op = Op::number;
        unsigned axes = 0;         ///< A bit for each coordinate that it depends on.
        std::uint32_t target = 0;  ///< A register, like the sources.
        std::uint32_t index = 0;   ///< The node's.
        std::array<std::uint32_t, max_operands> sources{};
        double (*apply)(const Arguments&) = nullptr;
    };
    struct Tape {
        std::vector<Instruction> instructions;
        std::vector<std::array<std::uint32_t, 2>> comparisons;  ///< The registers of their two sides.
        std::vector<double> registers;
        std::uint32_t result = 0;
        Place place{NAN, NAN, NAN};  ///< That the registers hold.
    };

    static void add(Tape& tape, const Instruction& instruction);
    /// Of each register.
    std::span<const Interval> bound(const Place& low, const Place& high);
    double compute(const Instruction& instruction, const std::vector<double>& registers, const Place& place);

    const Problem& problem_;
    std::vector<NodeId> nodes_;  ///< By register.
    IntervalEvaluator bounds_;
    std::vector<std::unique_ptr<InputSampler>> inputs_;
    Place first_point_{}, spacing_{};
    Tape whole_, focused_;
    Place low_{NAN, NAN, NAN}, high_{NAN, NAN, NAN};
    std::vector<std::uint32_t> stand_ins_;  ///< By register, the one that has its value within the focus.
    std::vector<std::uint8_t> is_needed_;
};

}  // namespace dapple

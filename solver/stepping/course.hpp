#pragma once

#include "solver/model/local/stages.hpp"

namespace dapple {

/// The steps that a run has taken since its start, from which it can be taken again, or backwards.
struct Course {
    /// Equal steps. Events and switches lie only at its ends.
    struct Leg {
        Moment end;
        Step steps_taken = 0;  ///< Since the start.
        bool is_controlled = false;
        StiffnessBounds bounds{};
        double fastest_rate = 0;                   ///< As ImplicitSteps::take() was given it.
        std::shared_ptr<const Problem> problem{};  ///< With the numerics of these steps.
    };

    /// The first has no steps.
    std::vector<Leg> legs;
    std::map<std::size_t, std::vector<double>> given_fields;  ///< By species, in place of its initial formula.

    /// It takes the place of those that the run has gone back over.
    void add(Leg leg) {
        while (legs.size() > 1 && legs.back().end >= leg.end) legs.pop_back();
        if (legs.empty() || legs.back().end < leg.end) legs.push_back(std::move(leg));
    }
};

}  // namespace dapple

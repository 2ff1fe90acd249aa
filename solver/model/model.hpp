#pragma once

#include <memory>
#include <optional>
#include "solver/model/grid.hpp"
#include "solver/model/precision.hpp"
#include "solver/support/source_text.hpp"

namespace dapple {

using OptionalText = std::optional<SourceText>;

/// Equations, a domain and outputs as the user wrote them, with the keys of docs/configuration.md. Each named thing has
/// its name as its key. A ProblemBuilder gives it its meaning.
struct Model {
    struct Walls {
        SourceText entry;
        std::array<SourceText, 2> values;  ///< Each a formula, "no-flux" or "outflow".
    };

    /// The key `fixed` or `influx`.
    struct Conditions {
        OptionalText entry{};
        std::array<std::optional<Walls>, 3> axes{};
        OptionalText shape{};
        std::vector<SourceText> compartments{};
    };

    struct Species {
        SourceText entry, rate;
        SourceText initial{"0"};
        OptionalText linear{}, cutoff{}, noise{}, conserved_noise{};
        Conditions fixed{}, influx{};
        ValueKind kind = ValueKind::real;
        OptionalText compartment{}, surface{};
        OptionalText right_side{};  ///< Of an equation to solve, whose left side is then `rate`.

        /// From "LEFT = RIGHT".
        void set_equation(const SourceText& equation);
    };

    struct Reaction {
        SourceText entry;               ///< Its key is the equation.
        std::vector<SourceText> rates;  ///< Forward, and perhaps backward.
        bool is_mass_action = true;     ///< Then those are only the constants.
    };

    /// With one value for each axis.
    struct Domain {
        std::vector<SourceText> points, size, origin;
        std::array<Topology, 3> topology{};
        SourceText dealias{"none"};
        std::array<bool, 3> has_outflow{};
        OptionalText shape{}, symmetry{}, method{};
        std::vector<SourceText> compartments{};
    };

    struct Time {
        SourceText entry{};
        SourceText start{"0"};
        OptionalText dt{}, tolerance{}, scheme{}, reaction{}, substeps{};
        OptionalText steady{};  ///< The key `end`, if it says so.
    };

    struct Event {
        std::vector<SourceText> at;
        OptionalText every{}, count{};
        std::vector<SourceText> set{};
    };

    std::vector<SourceText> parameters, definitions, inputs, series;
    std::vector<SourceText> indices;  ///< Their counts.
    std::vector<Reaction> reactions;
    OptionalText molecules;
    SourceText species_entry;
    std::vector<Species> species;
    Domain domain;
    Time time;
    std::vector<Event> events;
    Precision precision = Precision::float64;
    SourceText seed{"0"};
    SourceText decomposition{"transpose"}, halo_width{"16"};
    /// The names of species or definitions; and for diagnostics, formulas.
    std::vector<SourceText> output_fields, diagnostics, spectra;
    std::vector<SourceText> tips;  ///< None, or two formulas.
    OptionalText stop_when;
    /// A problem's model has each family written out, and only real species; see builder/expansion.hpp. This is what
    /// it was expanded from.
    std::shared_ptr<const Model> written;
};

}  // namespace dapple

#pragma once

#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace dapple {

/// How space is discretised; see solver/space.
enum class Method {
    spectral,
    finite_volume,
    finite_difference  ///< Finite volumes, but with uniform diffusion to eighth order.
};
enum class Scheme { strang, etdrk2, etdrk4, rkl2, rk4, implicit };
enum class ReactionMethod { midpoint, rk4, stiff };

inline const std::vector<std::string> method_names{"spectral", "finite-volume", "finite-difference"};
inline const std::vector<std::string> scheme_names{"strang", "etdrk2", "etdrk4", "rkl2", "rk4", "implicit"};
inline const std::vector<std::string> reaction_names{"midpoint", "rk4", "stiff"};

/// How a problem is solved. Only a NumericsChoice decides it, `check` prints it, and checkpoints keep it.
struct Numerics {
    Method method = Method::spectral;
    Scheme scheme = Scheme::strang;
    std::string method_reason{}, scheme_reason{};
    bool is_method_asked = false, is_scheme_asked = false;  ///< By the user. Otherwise Dapple chose it.
    /// Whether the pointwise terms take half steps of their own around the rest, as they always do under strang.
    bool splits_reaction = true;
    ReactionMethod reaction_method = ReactionMethod::midpoint;
    std::size_t substeps = 1;
    std::optional<std::size_t> halo_width{};  ///< Set if diffusion along the last axis is tapered; see taper.hpp.
    /// Those that have been given negative values, whatever their initial formulas. Each name is followed by a space.
    std::string signed_species{};
    double local_until = INFINITY;  ///< The time by which the ground for a local method has passed.

    // These follow from the model, and are not stored.
    bool is_method_open = false;         ///< Whether the state decides it.
    std::vector<Scheme> open_schemes{};  ///< Among which counted work decides, if there are several.
    std::string spectral_need{};         ///< What only the spectral method takes, if anything.

    [[nodiscard]] bool is_signed(const std::string& species) const;
    /// Whether the two lead to the same kernels.
    [[nodiscard]] bool has_plan_of(const Numerics& other) const;

    [[nodiscard]] const std::string& method_name() const { return method_names[static_cast<std::size_t>(method)]; }
    [[nodiscard]] const std::string& scheme_name() const { return scheme_names[static_cast<std::size_t>(scheme)]; }
    [[nodiscard]] const std::string& reaction_name() const {
        return reaction_names[static_cast<std::size_t>(reaction_method)];
    }
    [[nodiscard]] bool is_implicit() const { return scheme == Scheme::implicit; }
    /// Whether a step takes as many explicit stages as its stiffness needs, and has no linear part.
    [[nodiscard]] bool has_stages() const { return scheme == Scheme::rkl2 || scheme == Scheme::rk4; }
    /// Those stages must then be stable for the reaction too.
    [[nodiscard]] bool reacts_in_stages() const { return has_stages() && !splits_reaction; }
};

/// Those of an earlier reading of a model, and which of them stand where the model leaves them open. So a run goes on
/// as it began, also where Dapple would now choose otherwise, or refuse to choose.
struct EarlierNumerics {
    Numerics numerics{};
    bool keeps_method = false, keeps_scheme = false, keeps_split = false;

    /// What the user asked for is not kept, so that a key which has been removed counts as a change. But etdrk4
    /// is Dapple's own choice wherever strang is in doubt.
    static EarlierNumerics of_run(const Numerics& own) {
        return {own, !own.is_method_asked, !own.is_scheme_asked || own.scheme == Scheme::etdrk4, true};
    }
    static EarlierNumerics exactly(const Numerics& own) { return {own, true, true, true}; }
};

/// From this time on, a run has gone on with other numerics.
struct NumericsChange {
    double time = 0;
    Numerics numerics;
};

using NamedNumbers = std::map<std::string, std::vector<double>>;

void store_changes(const std::vector<NumericsChange>& changes, NamedNumbers& stored);
/// Throws InputError for numerics that this version does not know.
std::vector<NumericsChange> stored_changes(const NamedNumbers& stored);
/// Empty if the method and the scheme stay.
std::string describe_change(const Numerics& before, const NumericsChange& change);

}  // namespace dapple

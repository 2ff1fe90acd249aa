#include "solver/model/builder/method.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "solver/model/equations/invasion.hpp"
#include "solver/model/equations/locality.hpp"

namespace dapple {
namespace {

/// What only finite volumes can do.
std::optional<std::string> find_need(const Problem& problem) {
    if (problem.shape) return "the domain has a shape";
    if (problem.symmetry != Symmetry::none) return "the domain has a symmetry";
    for (const Species& species : problem.species) {
        for (const BoundaryCondition& wall : species.walls()) {
            if (wall.kind == BoundaryCondition::Kind::influx) return species.name + " has an influx";
            if (wall.kind == BoundaryCondition::Kind::outflow) return species.name + " flows out at a wall";
            if (wall.is_fixed() && !problem.graph[wall.value].is_constant())
                return species.name + " is held at a value that varies";
        }
    }
    return std::nullopt;
}

/// What only the spectral method can do.
std::optional<std::string> find_spectral_need(const Problem& problem, const std::vector<NodeId>& formulas) {
    if (problem.dealias < 1) return "domain.dealias";
    for (const NodeId id : problem.graph.walk(formulas)) {
        const Op op = problem.graph[id].op;
        if (op == Op::fraclap || op == Op::convolve || is_reduction(op)) return fmt::format("{}()", describe(op).name);
    }
    for (const Species& species : problem.species) {
        if ((problem.graph[species.conserved_noise].uses & uses_species) != 0)
            return "conserved noise that depends on a species";
        if (problem.graph[species.noise].has_derivative() || problem.graph[species.conserved_noise].has_derivative())
            return "a derivative in the amplitude of noise";
    }
    return std::nullopt;
}

bool has_held_wall(const Problem& problem) {
    return std::ranges::any_of(problem.species, [](const Species& own) {
        return std::ranges::any_of(own.walls(), &BoundaryCondition::is_fixed);
    });
}

/// Where the spectral method would be wrong.
std::optional<std::pair<Method, std::string>> find_gain(const Model& model, const std::vector<NodeId>& rates,
                                                        const std::vector<NodeId>& initial_values, Problem& problem) {
    for (std::size_t s = 0; s < rates.size(); ++s) {
        if (auto reason = find_rough_transport(problem, s, rates[s], initial_values))
            return {{Method::finite_volume, *reason}};
    }
    if (const auto invader = find_invader(problem, rates, initial_values)) {
        return {{has_held_wall(problem) ? Method::finite_volume : Method::finite_difference,
                 problem.species[*invader].name + " invades a state in which the rounding of a transform would grow"}};
    }
    // Only a slope suffers here, so a spectral scheme that is asked for stands.
    const bool asks_for_spectral =
        model.time.scheme || std::ranges::any_of(model.species, [](const auto& own) { return own.linear.has_value(); });
    for (std::size_t s = 0; s < rates.size() && !asks_for_spectral; ++s) {
        if (is_curved_at_held_wall(problem, problem.species[s], rates[s]))
            return {{Method::finite_volume, problem.species[s].name + " is curved at a held wall"}};
    }
    return std::nullopt;
}

}  // namespace

void choose_method(const Model& model, const FormulaReader& formulas, const std::vector<SourcedFormula>& rates,
                   const std::vector<NodeId>& initial_values, const std::vector<NodeId>& other_formulas,
                   Problem& problem) {
    std::vector<NodeId> roots, all = other_formulas;
    for (const SourcedFormula& rate : rates) {
        const Species& species = problem.species[roots.size()];
        roots.push_back(rate.root());
        const std::optional<NodeId> drift =
            model.has_begun ? std::nullopt : find_ambiguous_drift(problem, species, rate.root());
        if (!drift) continue;
        formulas.refuse(rate, *drift,
                        fmt::format("this drift varies, and its speed at a no-flux wall is not zero, so it may be "
                                    "meant to pass or to pile up. To let it pass, "
                                    "make that wall outflow, in domain.boundary or under 'fixed'; to keep {0} in, "
                                    "write the term as a flux, such as ddx(v*{0})",
                                    species.name));
    }
    all.insert(all.end(), roots.begin(), roots.end());
    all.insert(all.end(), initial_values.begin(), initial_values.end());
    const std::optional<std::string> need = find_need(problem), spectral_need = find_spectral_need(problem, all);
    const OptionalText& asked = model.domain.method;
    if (asked) {
        problem.method = static_cast<Method>(asked->choice(method_names));
        problem.method_reason = "domain.method asks for it";
        if (need && problem.method != Method::finite_volume)
            asked->refuse(fmt::format("only finite-volume can serve, since {}", *need));
        if (problem.method == Method::finite_difference && has_held_wall(problem))
            asked->refuse("finite-difference takes no held wall; use finite-volume");
    } else if (need || (model.time.scheme && model.time.scheme->text == "rkl2")) {
        problem.method = Method::finite_volume;
        problem.method_reason = need.value_or("time.scheme asks for it");
    } else if (const auto gain = find_gain(model, roots, initial_values, problem); gain && !spectral_need) {
        std::tie(problem.method, problem.method_reason) = *gain;
    } else {
        problem.method_reason = gain ? fmt::format("{} needs it", spectral_need.value()) : "nothing needs a local one";
        // The tails of fraclap() fall as a power, and stay far above rounding.
        if (gain && gain->first == Method::finite_difference && spectral_need != "fraclap()" && !model.has_begun) {
            model.species_entry.refuse(
                fmt::format("{}, and no local method takes {}. Give it a cutoff, such as 1e-12 in double precision; "
                            "for a run that ends before "
                            "rounding has grown, set domain.method: spectral",
                            gain->second, spectral_need.value()));
        }
    }
    if (problem.is_local() && spectral_need)
        model.species_entry.refuse(fmt::format("{} needs the spectral method, and this is {}, since {}", *spectral_need,
                                               problem.method_name(), problem.method_reason));
}

}  // namespace dapple

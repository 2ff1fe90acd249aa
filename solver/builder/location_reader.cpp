#include "solver/builder/location_reader.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include "solver/model/equations/fluxes.hpp"
#include "solver/model/equations/wave_response.hpp"
#include "solver/model/host/labels.hpp"
#include "solver/model/limits.hpp"
#include "solver/model/local/geometry.hpp"
#include "solver/model/membranes/side_links.hpp"
#include "solver/support/text.hpp"

namespace dapple {
namespace {

void check_compartments(const Model& model, Problem& problem) {
    const std::vector<NamedFormula>& regions = problem.locations.regions;
    const Formula none = zero(problem.graph);
    Formula earlier = none;
    for (std::size_t region = 1; region < regions.size(); ++region) {
        const SourceText& source = model.domain.compartments[region - 1];
        const Formula own{&problem.graph, regions[region].formula};
        if (holds_nowhere(problem, own.id))
            source.refuse(fmt::format("this compartment is empty: its condition is true nowhere in the {}{}",
                                      model.domain.shape ? "shape" : "box", advice_on_empty(problem, own.id)));
        const bool overlaps = region > 1 && !holds_nowhere(problem, own.call(Op::logical_and, earlier).id);
        for (std::size_t other = 1; overlaps && other < region; ++other) {
            if (holds_nowhere(problem, own.call(Op::logical_and, {&problem.graph, regions[other].formula}).id))
                continue;
            source.refuse(
                fmt::format("{0} overlaps {1}, and a place can be in only one compartment; take {1} out of "
                            "this condition, or {0} out of that one",
                            regions[region].name, regions[other].name));
        }
        earlier = earlier.call(Op::logical_or, own);
    }
}

Location read_location(const Model& model, const Model::Species& written, const Problem& problem) {
    if (written.compartment && written.surface)
        written.surface->refuse("a species lives either in a compartment or on a surface");
    if (written.compartment && written.compartment->text == "shape")
        written.compartment->refuse("a species without this key lives in the whole shape; leave it out");
    if (written.compartment) return {region_named(*written.compartment, written.compartment->text, problem)};
    if (!written.surface) return {};
    if (written.surface->text == "shape" && !model.domain.shape) written.surface->refuse("there is no domain.shape");
    for (const OptionalText& key : {written.fixed.entry, written.influx.entry}) {
        if (key) key->refuse("a species on a surface has no walls; write what it gains there in its rate");
    }
    if (written.conserved_noise) written.conserved_noise->refuse("a species on a surface cannot have conserved noise");
    if (written.surface->text != "shape" && problem.locations.regions.size() == 1)
        written.surface->refuse("expected 'shape', or the name of one of domain.compartments");
    return {region_named(*written.surface, written.surface->text, problem), true};
}

/// The first species of a location in a formula.
NodeId species_of(const Problem& problem, NodeId formula, const Location& location) {
    const Graph& graph = problem.graph;
    for (const NodeId id : graph.walk({formula}, &Node::is_field)) {
        if (graph[id].op == Op::species && problem.species[graph[id].index].location == location) return id;
    }
    return formula;
}

void note_readings(Problem& problem, NodeId formula, std::size_t wall) {
    for (const auto& [region, is_surface] : locations_in(problem, problem.graph, formula)) {
        if (!is_surface) problem.locations.readings.emplace(wall, region);
    }
}

std::string advice_on_whole_species(const Species& species) {
    return fmt::format(
        "Give {} that compartment too. If it lives outside as well, make it one species on each side, and let a fast "
        "reaction join the two",
        species.name);
}

void check_place_of_reaction(const SourceText& where, const ChemicalReaction& reaction, const Problem& problem) {
    if (!problem.has_locations() || reaction.yields.empty()) return;
    const Location place = *locations_of_reaction(problem, reaction).rbegin();
    for (const Yield& own : reaction.yields) {
        const Species& species = problem.species[own.species];
        if (species.location == place) continue;
        where.refuse(fmt::format("this runs only {}, and would change {}, which fills the whole domain. {}",
                                 describe_location(problem, place), species.name, advice_on_whole_species(species)));
    }
}

void check_for_owner(Problem& problem, NodeId formula, const Species& owner) {
    const Location& home = owner.location;
    for (const Location& other : locations_in(problem, problem.graph, formula)) {
        if (other == home || other == Location{} || (home.is_surface && !other.is_surface)) continue;
        const NodeId culprit = species_of(problem, formula, other);
        throw TermError(culprit,
                        fmt::format("{} lives {}, and {} {}. {}", problem.print(culprit),
                                    describe_location(problem, other), owner.name, describe_location(problem, home),
                                    home.is_surface ? "Only a reduction, such as mean(), reaches from one to the other"
                                    : home.region == 0 && !other.is_surface
                                        ? advice_on_whole_species(owner)
                                        : "They can meet only in an influx, or through a reduction such as mean()"));
    }
    if (home.is_surface) note_readings(problem, formula, home.region);
}

const SourceText& source_of_wall(const Model& model, std::size_t wall) {
    return wall == 0 ? model.domain.shape.value() : model.domain.compartments.at(wall - 1);
}

[[noreturn]] void refuse_thin(const SourceText& source, const Problem& problem, double share, const Vector3& position) {
    source.refuse(fmt::format(
        "this has a sheet or a gap that is thinner than the grid can hold: {:.0f}% of its edge has another part "
        "within one cell, as at ({:.4g}). Use more points; or make a thin sheet a wall, with an influx across it",
        100 * share, fmt::join(problem.box().on_axes<double>(position), ", ")));
}

// A compartment beyond the wall may taper where it ends, so more of that may be thin.
void check_resolution(const Model& model, const Problem& problem, const Membrane& membrane, const SurfaceNet& net) {
    constexpr double tolerated_share = 0.05, tolerated_beyond = 1.0 / 3;
    const SourceText& source = source_of_wall(model, membrane.wall);
    if (net.thin_share > tolerated_share) refuse_thin(source, problem, net.thin_share, net.thin_position);
    for (const std::size_t region : membrane.read) {
        if (region == 0 || region == membrane.wall) continue;
        const auto [share, position] = shallow_share(net, membrane.wall, region, view_of_region(problem, region));
        if (share > tolerated_beyond) refuse_thin(source_of_wall(model, region), problem, share, position);
    }
    if (net.elements.empty())
        source.refuse(
            "this has no edge inside the box, or is thinner than the grid can hold, so nothing can live on its edge or "
            "cross it" +
            advice_on_empty(problem, problem.locations.regions[membrane.wall].formula));
}

}  // namespace

bool holds_nowhere(const Problem& problem, NodeId condition) {
    Problem view = problem.has_locations() ? view_of_region(problem, 0) : problem;
    view.shape = condition;
    return is_shape_empty(view);
}

bool has_all_samples(const Problem& problem) {
    return std::ranges::all_of(problem.inputs, [](const Input& input) { return input.samples.values != nullptr; });
}

std::string advice_on_empty(const Problem& problem, NodeId condition) {
    std::string ranges;
    for (const NodeId id : problem.graph.walk({condition})) {
        if (problem.graph[id].op != Op::input) continue;
        const Input& input = problem.inputs[problem.graph[id].index];
        ranges +=
            fmt::format(". The input {} runs from {:.6g} to {:.6g}", input.name, input.range.low, input.range.high);
    }
    return ranges.empty() ? ". Check domain.origin and domain.size" : ranges;
}

void read_locations(const Model& model, Problem& problem, bool is_new,
                    const std::function<NodeId(const SourceText&)>& read_condition) {
    const std::vector<SourceText>& compartments = model.domain.compartments;
    const auto has_location = [](const Model::Species& own) { return own.compartment || own.surface; };
    if (compartments.empty() && std::ranges::none_of(model.species, has_location)) return;
    if (compartments.size() > limits::compartments)
        compartments.back().refuse(
            fmt::format("over the limit of {} compartments; one may be many separate cells, as in 'labels > 0'",
                        limits::compartments));
    Graph& graph = problem.graph;
    const Formula domain{&graph, problem.shape.value_or(graph.number(1))};
    std::vector<NamedFormula> regions{{"shape", domain.id}};
    problem.shape = domain.id;
    for (const SourceText& source : compartments) {
        if (!is_name(source.key) || is_reserved_name(source.key) || std::ranges::count(wall_names, source.key) > 0)
            source.refuse(
                fmt::format("'{}' cannot name a compartment: use letters, digits and '_', and avoid the names "
                            "of the axes and of the other walls",
                            source.key));
        const Formula own{&graph, read_condition(source)};
        regions.push_back({source.key, (domain.is(1) ? own : domain.call(Op::logical_and, own)).id});
        problem.shape = (Formula{&graph, *problem.shape}.call(Op::logical_or, own)).id;
    }
    find_labels_in_shape(problem);
    problem.shape = domain.id;
    problem.locations.regions = std::move(regions);
    problem.locations.nets = std::make_shared<SurfaceNets>();
    for (std::size_t s = 0; s < model.species.size(); ++s) {
        problem.species[s].location = read_location(model, model.species[s], problem);
        mark_of(graph, problem.species[s].location);  // so that plans know it by the same id
    }
    graph.leaf(Op::inside);
    if (is_new && has_all_samples(problem)) check_compartments(model, problem);
}

std::size_t region_named(const SourceText& where, const std::string& name, const Problem& problem) {
    std::vector<std::string> names = names_of(problem.locations.regions);
    const auto found = std::ranges::find(names, name);
    if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
    names.erase(names.begin());
    where.refuse(names.empty() ? fmt::format("'{}' is no compartment, and there is no domain.compartments", name)
                               : fmt::format("'{}' is no compartment{}", name, advice_among(name, names)));
}

void check_locations(const SourcedFormula& formula, const Species* owner, const FormulaReader& formulas,
                     Problem& problem, bool is_output) {
    if (!problem.has_locations()) return;
    const Graph& graph = problem.graph;
    const auto check_alone = [&](NodeId part) {
        const std::optional<Location> own = location_of(problem, graph, part);
        if (own && own->is_surface) note_readings(problem, part, own->region);
    };
    formulas.at_source(formula, [&] {
        for (const NodeId id : graph.walk({formula.root()})) {
            if (is_reduction(graph[id].op)) check_alone(graph[id].operands[0]);
            if (graph[id].op == Op::influx && location_of(problem, graph, graph[id].operands[0]).value().is_surface)
                throw TermError(id, "a species on a surface has no walls; take the integral() of what it gains");
        }
        if (is_output) check_alone(formula.root());
        if (owner != nullptr) check_for_owner(problem, formula.root(), *owner);
    });
}

void add_membrane_condition(const SourceText& where, MembraneCondition condition, Problem& problem, Species& species) {
    const std::string wall = problem.locations.regions[condition.wall].name;
    if (species.location.region == 0 && condition.wall != 0)
        where.refuse(fmt::format("{} has no compartment, so it passes freely through the edge of {}; give it one",
                                 species.name, wall));
    condition.needs.insert(species.location);
    condition.needs.merge(locations_in(problem, problem.graph, condition.condition.value));
    bool has_piece = false;
    for (std::size_t other = 0; other < problem.locations.regions.size(); ++other)
        has_piece = has_piece || !interfaces_of(problem, condition, other).empty();
    if (!has_piece || std::ranges::count(condition.needs, true, &Location::is_surface) > 1) {
        std::vector<std::string> places;
        for (const Location& need : condition.needs) places.push_back(describe_location(problem, need));
        where.refuse(fmt::format("the species here live {}, and no part of the wall {} can touch them all",
                                 fmt::join(places, " and "), wall));
    }
    for (const MembraneCondition& earlier : species.membranes) {
        const bool may_overlap = earlier.wall == condition.wall || earlier.wall == species.location.region ||
                                 condition.wall == species.location.region;
        if (may_overlap && (earlier.condition.is_fixed() || condition.condition.is_fixed()))
            where.refuse(
                fmt::format("{} is held at a wall that has another condition too. The wall {} is all the edge "
                            "of that region; name its parts by what lies beyond them",
                            species.name, problem.locations.regions[species.location.region].name));
    }
    species.membranes.push_back(std::move(condition));
}

void add_reactions_at_membranes(const Model& model, Problem& problem) {
    for (const ChemicalReaction& reaction : problem.reactions) {
        const SourceText where{"", "", "reactions." + reaction.equation, model.reactions[0].entry.place};
        if (!is_at_membrane(problem, reaction)) {
            check_place_of_reaction(where, reaction, problem);
            continue;
        }
        if (model.molecules)
            model.molecules->refuse(
                fmt::format("gives no noise to a reaction across a wall, as {} is", reaction.equation));
        if (problem.graph[reaction.rate].has_derivative())
            where.refuse("a reaction at a wall cannot hold a derivative");
        const std::set<Location> needs = locations_of_reaction(problem, reaction);
        const Location wall =
            std::ranges::max(needs, {}, [](const Location& own) { return std::pair(own.is_surface, own.region); });
        for (const Location& need : needs) {
            if (wall.is_surface && !need.is_surface) problem.locations.readings.emplace(wall.region, need.region);
        }
        for (const auto& [number, amount] : reaction.yields) {
            Species& species = problem.species[number];
            const Formula gain = Formula{&problem.graph, amount} * Formula{&problem.graph, reaction.rate};
            if (!species.location.is_surface && !species.is_algebraic)
                add_membrane_condition(where, {wall.region, {BoundaryCondition::Kind::influx, gain.id}, needs}, problem,
                                       species);
        }
    }
}

void check_fluxes_reach_membranes(const Model& model, Problem& problem) {
    for (std::size_t s = 0; s < model.species.size(); ++s) {
        const Species& own = problem.species[s];
        if (own.membranes.empty()) continue;
        const int order = derivative_order(problem.graph, own.written_rate, own.value);
        if (transport_of(problem, problem.graph, own.written_rate, own).host(own, {}) == nullptr || order < 2)
            model.species[s].rate.refuse(fmt::format(
                "{} crosses a membrane or is held there, so it must diffuse; write that with lap() or div()",
                own.name));
        const auto is_held = [](const MembraneCondition& wall) { return wall.condition.is_fixed(); };
        if (order > 2 && std::ranges::any_of(own.membranes, is_held))
            model.species[s].rate.refuse("a species with a fourth derivative cannot be held at a membrane");
    }
}

void check_membranes(const Model& model, const Problem& problem) {
    const std::vector<Membrane> membranes = membranes_of(problem);
    for (std::size_t axis = 0; axis < problem.box().dimensions && !membranes.empty(); ++axis) {
        if (problem.box().points.at(axis) < 3)
            model.domain.points[axis].refuse("a membrane needs three points at least");
    }
    if (!has_all_samples(problem)) return;
    std::map<std::size_t, std::vector<Interface>> pieces;  // that each wall really has
    for (const Membrane& membrane : membranes) {
        const std::shared_ptr<const SurfaceNet> net = SurfaceNets::of(problem, membrane.wall);
        check_resolution(model, problem, membrane, *net);
        std::vector<Interface>& found = pieces[membrane.wall];
        for (const SurfaceNet::Vertex& vertex : net->vertices) {
            if (std::ranges::count(found, vertex.sides) == 0) found.push_back(vertex.sides);
        }
    }
    for (const auto& [wall, region] : problem.locations.readings) {
        if (std::ranges::none_of(pieces[wall], [own = region](const Interface& piece) { return piece.touches({own}); }))
            source_of_wall(model, region)
                .refuse(fmt::format("a formula reads a species of this compartment {}, which it does not touch",
                                    describe_location(problem, {wall, true})));
    }
    for (std::size_t s = 0; s < model.species.size(); ++s) {
        for (const MembraneCondition& condition : problem.species[s].membranes) {
            const auto is_there = [&](const Membrane& membrane) {
                const std::vector<Interface> own = interfaces_of(problem, condition, membrane.wall);
                return std::ranges::find_first_of(own, pieces[membrane.wall]) != own.end();
            };
            if (std::ranges::any_of(membranes, is_there)) continue;
            std::vector<std::string> places;
            for (const Location& need : condition.needs) places.push_back(describe_location(problem, need));
            model.species[s].entry.refuse(fmt::format(
                "its condition at the wall {} acts nowhere: its species live {}, and no part of that wall touches {}",
                problem.locations.regions[condition.wall].name, fmt::join(places, " and "),
                places.size() > 1 ? "them all" : "that"));
        }
    }
}

}  // namespace dapple

#include "solver/model/identity.hpp"

#include <bit>
#include <map>
#include <unordered_map>

#include "solver/support/hash.hpp"

namespace dapple {
namespace {

template <class Array>
std::uint64_t hash_values(const Array& values) {
    std::uint64_t hash = 0;
    for (const auto value : values) hash = hash_combine(hash, std::bit_cast<std::uint64_t>(value));
    return hash;
}

Identity identity(const Problem& problem) {
    Identity keys{
        {"domain.points", hash_values(problem.box().points)},
        {"domain.size", hash_values(problem.box().size)},
        {"domain.origin", hash_values(problem.box().origin)},
        {"domain.boundary", OperatorCode{0, even_bases(problem.box())}.pack()},
        {"domain.dealias", std::bit_cast<std::uint64_t>(problem.dealias)},
        {"domain.method", static_cast<std::uint64_t>(problem.numerics.method)},
        {"domain.symmetry", static_cast<std::uint64_t>(problem.symmetry)},
        {"time.scheme", static_cast<std::uint64_t>(problem.numerics.scheme)},
        {"time.dt", problem.clock.is_automatic ? 0 : std::bit_cast<std::uint64_t>(problem.clock.dt)},
        {"time.start", std::bit_cast<std::uint64_t>(problem.clock.start)},
        {"time.reaction", static_cast<std::uint64_t>(problem.numerics.reaction_method)},
        {"time.substeps", problem.numerics.substeps},
        {"precision", static_cast<std::uint64_t>(problem.precision)},
        {"seed", problem.seed},
        {"time.tolerance", problem.step_control == StepControl::adaptive
                               ? std::bit_cast<std::uint64_t>(problem.tolerance)
                               : static_cast<std::uint64_t>(problem.step_control)},
    };
    std::vector<NodeId> roots;
    const auto add = [&](const std::string& key, const std::vector<NodeId>& formulas) {
        keys[key] = hash_combine(keys[key], structure_hash(problem, formulas));
        roots.insert(roots.end(), formulas.begin(), formulas.end());
    };
    if (problem.shape) add("domain.shape", {*problem.shape});
    for (const auto& [name, condition] : problem.locations.regions) add("domain.compartments", {condition});
    std::uint64_t order = 0;
    for (const Species& species : problem.own_species()) {
        const std::string prefix = "species." + species.name;
        add(prefix + (species.is_algebraic ? ".solve" : ".rate"), {species.linear, species.remainder});
        add(prefix + ".initial", {species.initial});
        add(prefix + ".noise", {species.noise});
        add(prefix + ".conserved_noise", {species.conserved_noise});
        add(prefix + ".cutoff", {species.cutoff});
        for (const BoundaryCondition& wall : species.walls()) {
            const std::string key = prefix + (wall.kind == BoundaryCondition::Kind::influx ? ".influx" : ".fixed");
            add(key, wall.has_value() ? std::vector{wall.value} : std::vector<NodeId>{});
            keys[prefix + ".fixed"] =
                hash_combine(keys[prefix + ".fixed"], wall.kind == BoundaryCondition::Kind::outflow ? 1 : 0);
        }
        if (const auto& [region, is_surface] = species.location; problem.has_locations())
            keys[prefix + (is_surface ? ".surface" : ".compartment")] = region;
        for (const MembraneCondition& own : species.membranes)
            keys[prefix + ".influx"] = hash_combine(keys[prefix + ".influx"], own.wall);
        order = hash_combine(order, hash_text(species.name));
    }
    for (const Fluctuation& own : problem.fluctuations) {
        const std::string key = own.name.starts_with("species.") ? own.name : "molecules";
        add(key, {own.variance, own.ceiling.value_or(own.variance)});
        for (const auto& [species, amount] : own.yields) add(key, {problem.species[species].value, amount});
    }
    // Matrices round by the order of their rows.
    if (problem.numerics.scheme != Scheme::strang || problem.numerics.reaction_method == ReactionMethod::stiff)
        keys["the order of species"] = order;
    for (const Event& event : problem.events) {
        keys["events"] = hash_combine(keys["events"], hash_values(std::array{event.first, event.every, event.count}));
        for (const auto& [species, formula] : event.new_values)
            add("events", {problem.species[species].value, formula});
    }
    for (const History& history : problem.histories) {
        keys["the histories in its outputs, such as first_time(),"] += structure_hash(problem, {history.written});
        roots.push_back(history.written);
    }
    for (const NodeId id : problem.graph.walk(roots)) {
        const Node& node = problem.graph[id];
        if (node.op == Op::series)
            keys["inputs." + problem.series[node.index / 2].name] = hash_text(problem.series[node.index / 2].checksum);
        if (node.op == Op::input)
            keys["inputs." + problem.inputs[node.index].name] = input_hash(problem.inputs[node.index]);
        if (node.op != Op::parameter) continue;
        keys["parameters." + problem.parameters[node.index].name] = std::bit_cast<std::uint64_t>(node.value);
    }
    return keys;
}

}  // namespace

std::uint64_t structure_hash(const Problem& problem, const std::vector<NodeId>& roots) {
    std::unordered_map<NodeId, std::uint64_t> hashes;
    for (const NodeId id : problem.graph.walk(roots)) {
        const Node& node = problem.graph[id];
        std::uint64_t detail = node.index;
        if (node.op == Op::number) detail = std::bit_cast<std::uint64_t>(node.value);
        if (node.op == Op::parameter) detail = hash_text(problem.parameters[node.index].name);
        if (node.op == Op::species) detail = hash_text(problem.species[node.index].name);
        if (node.op == Op::input) detail = hash_text(problem.inputs[node.index].name);
        if (node.op == Op::series) detail = hash_text(problem.series[node.index / 2].name);
        std::uint64_t hash = hash_combine(hash_text(describe(node.op).name), detail);
        for (const NodeId operand : node.operands) hash = hash_combine(hash, hashes.at(operand));
        hashes[id] = hash;
    }
    std::uint64_t hash = 0;
    for (const NodeId root : roots) hash = hash_combine(hash, hashes.at(root));
    return hash;
}

std::uint64_t input_hash(const Input& input) {
    return hash_combine(hash_text(input.checksum), input.range.is_finite() ? 1 : 0);
}

std::uint64_t meaning_hash(const Problem& problem, NodeId formula) {
    const auto is_open = [](const Node& node) { return !node.is_constant(); };
    std::unordered_map<NodeId, std::uint64_t> hashes;
    for (const NodeId id : problem.graph.walk({formula}, is_open)) {
        const Node& node = problem.graph[id];
        std::uint64_t& hash = hashes[id] = std::bit_cast<std::uint64_t>(node.value);
        if (node.is_constant()) continue;
        hash = hash_combine(hash_text(describe(node.op).name),
                            node.op == Op::species  ? hash_text(problem.species[node.index].name)
                            : node.op == Op::series ? hash_text(problem.series[node.index / 2].checksum)
                            : node.op == Op::input  ? input_hash(problem.inputs[node.index])
                                                    : node.index);
        for (const NodeId operand : node.operands) hash = hash_combine(hash, hashes.at(operand));
    }
    return hashes.at(formula);
}

Identity structure_of(const Problem& problem) {
    Identity keys = identity(problem);
    std::erase_if(keys, [](const auto& entry) { return entry.first.starts_with("parameters."); });
    if (problem.shape) keys["domain.shape"] = meaning_hash(problem, *problem.shape);
    for (const auto& [name, condition] : problem.locations.regions)
        keys["domain.compartments"] = hash_combine(keys["domain.compartments"], meaning_hash(problem, condition));
    for (const SegmentMean& mean : problem.segment_means)
        keys["the layers of a diffusivity"] += structure_hash(problem, {mean.formula}) + mean.axis;
    for (const auto* outputs : {&problem.output_fields, &problem.diagnostics, &problem.spectra}) {
        for (const auto& [name, formula] : *outputs)
            keys[name] = hash_combine(keys[name], structure_hash(problem, {formula}));
    }
    keys["diagnostics.tips"] = structure_hash(problem, problem.tips);
    if (problem.stop_condition) keys["time.stop_when"] = structure_hash(problem, {*problem.stop_condition});
    return keys;
}

std::vector<std::string> differing_keys(const Problem& before, const Problem& after) {
    return differing_keys(identity(before), identity(after));
}

std::vector<std::string> differing_keys(const Identity& before, Identity after) {
    std::vector<std::string> keys;
    for (const auto& [key, hash] : before) {
        const auto match = after.extract(key);
        if (match.empty() || match.mapped() != hash) keys.push_back(key);
    }
    for (const auto& entry : after) keys.push_back(entry.first);
    return keys;
}

}  // namespace dapple

#include <algorithm>

#include <fmt/format.h>

#include "solver/codegen/flow_parts.hpp"
#include "solver/codegen/formula_code.hpp"
#include "solver/codegen/programs.hpp"
#include "solver/codegen/source.hpp"
#include "solver/codegen/strand_code.hpp"
#include "solver/plan/flow_strands.hpp"
#include "solver/plan/layout.hpp"

namespace dapple {
namespace {

/// Writes one strand of a flow pass's kernel. Each round is a loop over the held points, and values pass from round to
/// round in private arrays.
class FlowWriter {
public:
    FlowWriter(const Plan& plan, const FlowPass& pass, const FlowStrand& rounds)
        : plan_(plan),
          graph_(plan.graph),
          pass_(pass),
          rounds_(rounds),
          code_(graph_, pass.constants, pass.is_stepping ? plan.timed : ScalarTable{}),
          arrays_(graph_, pass, rounds) {}

    [[nodiscard]] bool is_worth_unrolling_for(const LineShape& shape) const {
        for (std::size_t round = 0; round < rounds_.size(); ++round) {
            if (!is_worth_unrolling(graph_, arrays_.nodes_in(round), 2 * shape.held_points())) return false;
        }
        return true;
    }

    /// Left to itself, a compiler loads weights a few at a time, and waits for each few. For one table that is better,
    /// as it leaves the registers for a second group.
    [[nodiscard]] bool gains_by_weights_ahead(std::size_t array_bytes) const {
        constexpr std::size_t register_bytes = 896;
        std::size_t most_tables = 0;
        for (std::size_t round = 0; round < rounds_.size(); ++round) {
            // A field takes a second array while it is transformed.
            std::size_t tables = 0, fields = round == 0 ? 0 : 2 * kept_by(rounds_[round - 1]).size();
            for (const NodeId id : arrays_.nodes_in(round)) {
                if (graph_[id].op == Op::table) ++tables;
                if (pass_.loaded.contains(id)) ++fields;
            }
            if ((tables + fields) * array_bytes > register_bytes) return false;
            most_tables = std::max(most_tables, tables);
        }
        return most_tables > 1;
    }

    /// With `loads_ahead`, a round's loads start before the transforms that precede it. The compiler cannot move
    /// them there itself, past barriers and stores to the same buffer.
    std::string body(bool loads_ahead, bool weights_ahead) {
        std::string rounds = loads_ahead ? load_loop(0) : "";
        if (weights_ahead) rounds += weight_loop(0);
        for (std::size_t round = 0; round < rounds_.size(); ++round) {
            rounds += pointwise_loop(round);
            if (loads_ahead && round + 1 < rounds_.size()) rounds += load_loop(round + 1);
            if (weights_ahead && round + 1 < rounds_.size()) rounds += weight_loop(round + 1);
            for (const NodeId transform : rounds_[round].transforms)
                rounds += transform_call(plan_, pass_, transform, arrays_.of(transform), "worker");
        }
        std::string arrays;
        for (std::size_t array = 0; array < arrays_.count(); ++array)
            arrays += fmt::format("real2 a{}[HELD_POINTS] = {{(real2)(0)}};\n", array);
        return arrays + rounds + result_loop();
    }

private:
    [[nodiscard]] std::ptrdiff_t number_in(std::size_t round, NodeId id) const {
        return std::ranges::find(arrays_.nodes_in(round), id) - arrays_.nodes_in(round).begin();
    }

    /// The statements for one line of the pair; `part` is x or y.
    [[nodiscard]] std::string line_statements(std::size_t round, char part) const {
        FormulaCode::Overrides known;
        for (const NodeId id : arrays_.nodes_in(round)) {
            const Node& node = graph_[id];
            if (arrays_.holds(id)) {
                known[id] = fmt::format("a{}[e].{}", arrays_.of(id), part);
            } else if (pass_.loaded.contains(id)) {
                known[id] = fmt::format("w{}.{}", number_in(round, id), part);
            } else if (node.op == Op::mirror) {
                known[id] = mirror_value(graph_, pass_, id);
            }
        }
        return code_.statements(round_roots(graph_, pass_, rounds_, round), fmt::format("r{{}}.{} = {{}};", part),
                                pass_.is_stepping, known);
    }

    [[nodiscard]] std::string load(NodeId id) const {
        const WorkField& field = pass_.loaded.at(id);
        return fmt::format(fmt::runtime(field.is_by_line ? "*(__global const real2*)BY_LINE(work + {} * FIELD_SIZE)"
                                                         : "load_field(work + {} * FIELD_SIZE + HELD_PLACE)"),
                           field.slot);
    }

    std::string load_loop(std::size_t round) {
        constexpr std::size_t most_arrays = 5;
        std::string text = "EACH_HELD {\n";
        for (const NodeId id : arrays_.nodes_in(round)) {
            if (!pass_.loaded.contains(id) || arrays_.holds(id) || arrays_.held_now() >= most_arrays) continue;
            text += fmt::format("a{}[e] = {};\n", arrays_.hold(id), load(id));
        }
        return text + "}\n";
    }

    std::string weight_loop(std::size_t round) {
        std::string text = "EACH_HELD {\n";
        for (const NodeId id : arrays_.nodes_in(round)) {
            if (graph_[id].op != Op::table || arrays_.holds(id)) continue;
            text += fmt::format("a{}[e] = HELD_WEIGHTS(&mode_tables[{} * TABLE_SIZE]);\n", arrays_.hold(id),
                                graph_[id].index);
        }
        return text + "}\n";
    }

    std::string pointwise_loop(std::size_t round) {
        const FlowRound& own = rounds_[round];
        std::string text = "EACH_HELD {\nconst size_t place = HELD_PLACE;\n";
        for (const NodeId id : arrays_.nodes_in(round)) {
            if (pass_.loaded.contains(id) && !arrays_.holds(id))
                text += fmt::format("const real2 w{} = {};\n", number_in(round, id), load(id));
        }
        const std::size_t root_count = round_roots(graph_, pass_, rounds_, round).size();
        for (std::size_t root = 0; root < root_count; ++root) text += fmt::format("real2 r{} = 0;\n", root);
        text += fmt::format(
            "{{\nconst Point point = HELD_POINT;\nconst size_t mode_place = MODE_PLACE(0);\n__global const real* u = "
            "state + place * SPECIES;\n{}}}\n",
            line_statements(round, 'x'));
        text += fmt::format(
            "if (HAS_PARTNER_STORAGE) {{\nconst Point point = partner_of(HELD_POINT);\nconst size_t mode_place = "
            "MODE_PLACE(1);\n"
            "__global const real* u = state + (place + PARTNER_DISTANCE) * SPECIES;\n{}}}\n",
            line_statements(round, 'y'));
        arrays_.release_after(round);
        std::size_t root = 0;
        for (const NodeId id : own.stored) {
            const WorkField& field = pass_.stored.at(id);
            text +=
                fmt::format(fmt::runtime(field.is_by_line ? "*(__global real2*)BY_LINE(work + {} * FIELD_SIZE) = r{};\n"
                                                          : "store_field(work + {} * FIELD_SIZE + place, r{});\n"),
                            field.slot, root++);
        }
        const auto keep = [&](std::size_t array) {
            text += fmt::format("a{0}[e] = (real2)(r{1}.x, has_partner(first) ? r{1}.y : 0);\n", array, root++);
        };
        for (const NodeId id : kept_by(own)) keep(arrays_.hold(id));
        while (root < root_count) keep(result_arrays_.emplace_back(arrays_.take()));
        return text + "}\n";
    }

    /// A loop of its own, so that no load of the state has to wait for a store to it.
    [[nodiscard]] std::string result_loop() const {
        std::string text = "EACH_HELD {\n";
        for (std::size_t i = 0; i < pass_.results.size(); ++i) {
            text += fmt::format(fmt::runtime(pass_.results[i].is_species
                                                 ? "store_species(state + HELD_PLACE * SPECIES + {0}, HELD_POINT, "
                                                   "a{1}[e], faults + {0}, span.w);\n"
                                                 : "store_field(stored + {0} * FIELD_SIZE + HELD_PLACE, a{1}[e]);\n"),
                                pass_.results[i].target, result_arrays_[i]);
        }
        return text + "}\n";
    }

    const Plan& plan_;
    const Graph& graph_;
    const FlowPass& pass_;
    const FlowStrand& rounds_;
    FormulaCode code_;
    HeldArrays arrays_;
    std::vector<std::size_t> result_arrays_;
};

}  // namespace

std::string pass_source(const Problem& problem, const Plan& plan, const FlowPass& pass) {
    if (pass.route && plan.routes[*pass.route].lanes > 1) return lane_flow_source(problem, plan, pass);
    std::vector<FlowWriter> writers;
    writers.reserve(pass.strands.size());
    for (const FlowStrand& strand : pass.strands) writers.emplace_back(plan, pass, strand);
    Source source(problem, plan.cut, pass.is_stepping ? plan.timed.formulas.size() : 0);
    source.add_line_pairs(pass.route ? plan.routes[*pass.route].axis : no_axis);
    bool unrolls = false, weights_ahead = false;
    if (pass.route) {
        constexpr std::size_t most_inlined_values = 160;
        const LineShape& shape = *plan.routes[*pass.route].shape;
        const bool inlines = !shape.is_serial && pass.transform_count() * shape.held_most() <= most_inlined_values;
        unrolls = inlines &&
                  std::all_of(writers.begin(), writers.end(), [&](auto& w) { return w.is_worth_unrolling_for(shape); });
        const std::size_t array_bytes = shape.held_points() * 2 * real_bytes(problem.precision);
        weights_ahead =
            unrolls && std::ranges::all_of(writers, [&](auto& w) { return w.gains_by_weights_ahead(array_bytes); });
        // With `restrict`, a compiler would move the loads back to where they are used.
        if (weights_ahead) source.define("TABLE_QUALIFIER", "");
        source.add_line_transform(shape);
        source.define("TRANSFORM", inlines ? "INLINE" : "static __attribute__((noinline))");
        source.define("OVER_POINTS", unrolls ? "UNROLL" : "KEEP_LOOP");
        source.include({"series", "line_series"});
    }
    std::vector<std::string> bodies;
    bodies.reserve(writers.size());
    for (FlowWriter& writer : writers) bodies.push_back(writer.body(unrolls, weights_ahead));
    source.define("STRANDS", writers.size());
    source.include({"modes", "flow"});
    source.function("FLOW_KERNEL", "PASS_OPENING;\nFLOW_OPENING;\nFLOW_GIVEN;\n" + dispatch_strands(bodies));
    return source.take();
}

}  // namespace dapple

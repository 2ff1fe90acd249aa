#include <algorithm>

#include <fmt/format.h>

#include "solver/codegen/formula_code.hpp"
#include "solver/codegen/graph_parts.hpp"
#include "solver/codegen/programs.hpp"
#include "solver/codegen/source.hpp"
#include "solver/codegen/subgraph_code.hpp"
#include "solver/plan/passes/sizes.hpp"
#include "solver/plan/passes/subgraphs.hpp"
#include "solver/plan/passes/transform_tables.hpp"

namespace dapple {
namespace {

/// Writes one subgraph of a graph pass's kernel. Each phase is a loop over the held points, and values pass from phase
/// to phase in private arrays.
class GraphWriter {
public:
    GraphWriter(const Plan& plan, const GraphPass& pass, const Subgraph& phases)
        : plan_(plan),
          graph_(plan.graph),
          pass_(pass),
          phases_(phases),
          code_(graph_, pass.constants, pass.is_stepping ? plan.timed : ScalarTable{}),
          arrays_(graph_, pass, phases) {}

    [[nodiscard]] bool is_worth_unrolling_for(const LineShape& shape) const {
        for (std::size_t phase = 0; phase < phases_.size(); ++phase) {
            if (!is_worth_unrolling(graph_, arrays_.nodes_in(phase), 2 * shape.held_points())) return false;
        }
        return true;
    }

    /// Left to itself, a compiler loads weights a few at a time, and waits for each few. For one table that is better,
    /// as it leaves the registers for a second group.
    [[nodiscard]] bool gains_by_weights_ahead(std::size_t array_bytes) const {
        constexpr std::size_t register_bytes = 896;
        std::size_t most_tables = 0;
        for (std::size_t phase = 0; phase < phases_.size(); ++phase) {
            // A field takes a second array while it is transformed.
            std::size_t tables = 0, fields = phase == 0 ? 0 : 2 * kept_by(phases_[phase - 1]).size();
            for (const NodeId id : arrays_.nodes_in(phase)) {
                if (graph_[id].op == Op::table) ++tables;
                if (pass_.loaded.contains(id)) ++fields;
            }
            if ((tables + fields) * array_bytes > register_bytes) return false;
            most_tables = std::max(most_tables, tables);
        }
        return most_tables > 1;
    }

    /// With `loads_ahead`, a phase's loads start before the transforms that precede it. The compiler cannot move
    /// them there itself, past barriers and stores to the same buffer.
    std::string body(bool loads_ahead, bool weights_ahead) {
        std::string phases = loads_ahead ? load_loop(0) : "";
        if (weights_ahead) phases += weight_loop(0);
        for (std::size_t phase = 0; phase < phases_.size(); ++phase) {
            phases += pointwise_loop(phase);
            if (loads_ahead && phase + 1 < phases_.size()) phases += load_loop(phase + 1);
            if (weights_ahead && phase + 1 < phases_.size()) phases += weight_loop(phase + 1);
            for (const NodeId transform : phases_[phase].transforms)
                phases += transform_call(plan_, pass_, transform, arrays_.of(transform), "item");
        }
        std::string arrays;
        for (std::size_t array = 0; array < arrays_.count(); ++array)
            arrays += fmt::format("real2 a{}[HELD_POINTS] = {{(real2)(0)}};\n", array);
        for (std::size_t i = 0; i < pass_.results.size(); ++i) {
            arrays += fmt::format("real change{} = 0;\n", i);
            if (pass_.results[i].is_species)
                arrays += fmt::format("const int record{} = change_record(faults, {});\n", i, pass_.results[i].target);
        }
        return arrays + phases + result_loop();
    }

private:
    [[nodiscard]] std::ptrdiff_t number_in(std::size_t phase, NodeId id) const {
        return std::ranges::find(arrays_.nodes_in(phase), id) - arrays_.nodes_in(phase).begin();
    }

    /// The statements for one line of the pair; `part` is x or y.
    [[nodiscard]] std::string line_statements(std::size_t phase, char part) const {
        FormulaCode::Overrides known;
        for (const NodeId id : arrays_.nodes_in(phase)) {
            const Node& node = graph_[id];
            if (arrays_.holds(id)) {
                known[id] = fmt::format("a{}[e].{}", arrays_.of(id), part);
            } else if (pass_.loaded.contains(id)) {
                known[id] = fmt::format("w{}.{}", number_in(phase, id), part);
            } else if (node.op == Op::mirror) {
                known[id] = mirror_value(graph_, pass_, id);
            }
        }
        return code_.statements(phase_roots(graph_, pass_, phases_, phase), fmt::format("r{{}}.{} = {{}};", part),
                                pass_.is_stepping, known);
    }

    [[nodiscard]] std::string load(NodeId id) const {
        const WorkField& field = pass_.loaded.at(id);
        return fmt::format(fmt::runtime(field.is_by_line ? "*(__global const real2*)BY_LINE(work + {} * FIELD_SIZE)"
                                                         : "load_field(work + {} * FIELD_SIZE + HELD_PLACE)"),
                           field.slot);
    }

    std::string load_loop(std::size_t phase) {
        constexpr std::size_t most_arrays = 5;
        std::string text = "EACH_HELD {\n";
        for (const NodeId id : arrays_.nodes_in(phase)) {
            if (!pass_.loaded.contains(id) || arrays_.holds(id) || arrays_.held_now() >= most_arrays) continue;
            text += fmt::format("a{}[e] = {};\n", arrays_.hold(id), load(id));
        }
        return text + "}\n";
    }

    std::string weight_loop(std::size_t phase) {
        std::string text = "EACH_HELD {\n";
        for (const NodeId id : arrays_.nodes_in(phase)) {
            if (graph_[id].op != Op::table || arrays_.holds(id)) continue;
            text += fmt::format("a{}[e] = HELD_WEIGHTS(&mode_tables[{} * TABLE_SIZE]);\n", arrays_.hold(id),
                                graph_[id].index);
        }
        return text + "}\n";
    }

    std::string pointwise_loop(std::size_t phase) {
        const Phase& own = phases_[phase];
        std::string text = "EACH_HELD {\nconst size_t place = HELD_PLACE;\n";
        for (const NodeId id : arrays_.nodes_in(phase)) {
            if (pass_.loaded.contains(id) && !arrays_.holds(id))
                text += fmt::format("const real2 w{} = {};\n", number_in(phase, id), load(id));
        }
        const std::size_t root_count = phase_roots(graph_, pass_, phases_, phase).size();
        for (std::size_t root = 0; root < root_count; ++root) text += fmt::format("real2 r{} = 0;\n", root);
        text += fmt::format(
            "{{\nconst Point point = HELD_POINT;\nconst size_t mode_place = MODE_PLACE(0);\n__global const real* u = "
            "state + place * SPECIES;\n{}}}\n",
            line_statements(phase, 'x') + (phase + 1 == phases_.size() ? change_statements(root_count) : ""));
        text += fmt::format(
            "if (HAS_PARTNER_STORAGE) {{\nconst Point point = partner_of(HELD_POINT);\nconst size_t mode_place = "
            "MODE_PLACE(1);\n"
            "__global const real* u = state + (place + PARTNER_DISTANCE) * SPECIES;\n{}}}\n",
            line_statements(phase, 'y'));
        arrays_.release_after(phase);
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
        std::string before, stores, after;
        for (std::size_t i = 0; i < pass_.results.size(); ++i) {
            const std::size_t target = pass_.results[i].target;
            if (!pass_.results[i].is_species) {
                stores += fmt::format("store_field(stored + {} * FIELD_SIZE + HELD_PLACE, a{}[e]);\n", target,
                                      result_arrays_[i]);
                continue;
            }
            before += fmt::format("bool is_finite{} = true;\n", i);
            stores +=
                fmt::format("is_finite{} &= store_species(state + HELD_PLACE * SPECIES + {}, HELD_POINT, a{}[e]);\n", i,
                            target, result_arrays_[i]);
            after += fmt::format(
                "note_step_end(faults, {0}, closing_half(span.w), is_finite{1}, change{1}, record{1});\n", target, i);
        }
        return before + "EACH_HELD {\n" + stores + "}\n" + after;
    }

    /// For the first line of the pair, whose roots end with the results.
    [[nodiscard]] std::string change_statements(std::size_t root_count) const {
        std::string text;
        for (std::size_t i = 0; pass_.is_stepping && i < pass_.results.size(); ++i) {
            text += fmt::format("if (is_inside(point)) change{0} = larger_change(change{0}, u[{1}], r{2}.x);\n", i,
                                pass_.results[i].target, root_count - pass_.results.size() + i);
        }
        return text;
    }

    const Plan& plan_;
    const Graph& graph_;
    const GraphPass& pass_;
    const Subgraph& phases_;
    FormulaCode code_;
    HeldArrays arrays_;
    std::vector<std::size_t> result_arrays_;
};

}  // namespace

std::string pass_source(const Problem& problem, const Plan& plan, const GraphPass& pass) {
    if (pass.fft && plan.ffts[*pass.fft].lanes > 1) return lane_graph_source(problem, plan, pass);
    std::vector<GraphWriter> writers;
    writers.reserve(pass.subgraphs.size());
    for (const Subgraph& subgraph : pass.subgraphs) writers.emplace_back(plan, pass, subgraph);
    Source source(problem, plan.decomposition, pass.is_stepping ? plan.timed.formulas.size() : 0);
    if (!pass.fft) source.add_line_pairs(no_axis);
    bool unrolls = false, weights_ahead = false;
    if (pass.fft) {
        constexpr std::size_t most_inlined_values = 160;
        const LineShape& shape = *plan.ffts[*pass.fft].shape;
        const bool pads = is_padded(plan.decomposition, plan.ffts[*pass.fft]);
        source.add_line_pairs(plan.ffts[*pass.fft].axis, 1, shape.length);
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
        source.define("CHIRP_FILTER", shape.twiddle_count());
        source.include({"real_transform", pads ? "padded_transform" : "line_transform"});
    }
    std::vector<std::string> bodies;
    bodies.reserve(writers.size());
    for (GraphWriter& writer : writers) bodies.push_back(writer.body(unrolls, weights_ahead));
    source.define("SUBGRAPHS", writers.size());
    source.include({"modes", "graph_pass"});
    source.function("GRAPH_KERNEL", "PASS_OPENING;\nGRAPH_OPENING;\nGRAPH_CONTEXT;\n" + dispatch_subgraphs(bodies));
    return source.take();
}

}  // namespace dapple

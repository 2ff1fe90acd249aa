#include <algorithm>

#include <fmt/format.h>

#include "solver/codegen/formula_code.hpp"
#include "solver/codegen/graph_parts.hpp"
#include "solver/codegen/programs.hpp"
#include "solver/codegen/source.hpp"
#include "solver/codegen/subgraph_code.hpp"
#include "solver/plan/device_profile.hpp"
#include "solver/plan/passes/subgraphs.hpp"
#include "solver/plan/passes/transform_tables.hpp"

namespace dapple {
namespace {

/// Writes one subgraph of a graph pass's kernel. Each phase is a loop over the held points, and values pass from phase
/// to phase in private arrays.
class GraphWriter {
public:
    GraphWriter(const Plan& plan, const GraphPass& pass, const Subgraph& phases, const FormulaCode& code)
        : plan_(plan),
          graph_(plan.graph),
          pass_(pass),
          phases_(phases),
          code_(code),
          arrays_(graph_, pass, phases),
          holds_mirrors_(pass.fft && plan.ffts[*pass.fft].holds_mirrors()),
          in_modes_(holds_mirrors_ ? values_in_modes(graph_, pass, phases) : std::set<NodeId>{}) {}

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
            arrays += fmt::format("real2 a{}[HELD_VALUES] = {{(real2)(0)}};\n", array);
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

    static std::string if_held(bool is_mode, const std::string& statements) {
        return fmt::format("{{\nconst bool is_mode = {};\nif (IS_HELD) {{\n{}}}\n}}\n", is_mode, statements);
    }

    /// In the order of phase_roots().
    [[nodiscard]] std::vector<bool> roots_in_modes(std::size_t phase) const {
        const Phase& own = phases_[phase];
        std::vector<bool> in_modes;
        for (const NodeId id : phase_roots(graph_, pass_, phases_, phase)) in_modes.push_back(in_modes_.contains(id));
        for (std::size_t i = 0; i < own.transforms.size(); ++i)
            in_modes[own.stored.size() + own.carried.size() + i] =
                holds_mirrors_ && graph_[own.transforms[i]].op == Op::inverse;
        return in_modes;
    }

    /// The statements for one line of the pair; `part` is x or y.
    [[nodiscard]] std::string line_statements(std::size_t phase, const std::vector<NodeId>& roots, char part) const {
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
        return code_.statements(roots, fmt::format("s{{}}.{} = {{}};", part), pass_.is_stepping, known);
    }

    [[nodiscard]] std::string load(NodeId id) const {
        const WorkField& field = pass_.loaded.at(id);
        return fmt::format(
            fmt::runtime(field.is_by_line ? "load_waiting(BY_LINE(work + {} * FIELD_SIZE), STREAMS_WAITING)"
                                          : "load_field(work + {} * FIELD_SIZE + HELD_PLACE)"),
            field.slot);
    }

    [[nodiscard]] std::string store(NodeId id, const std::string& value) const {
        const WorkField& field = pass_.stored.at(id);
        return fmt::format(fmt::runtime(field.is_by_line ? "*(__global real2*)BY_LINE(work + {} * FIELD_SIZE) = {};\n"
                                                         : "store_field(work + {} * FIELD_SIZE + place, {});\n"),
                           field.slot, value);
    }

    std::string load_loop(std::size_t phase) {
        std::string text = "EACH_HELD {\n";
        for (const NodeId id : arrays_.nodes_in(phase)) {
            if (!pass_.loaded.contains(id) || arrays_.holds(id) ||
                arrays_.held_now() >= DeviceProfile::most_fields_ahead)
                continue;
            text += if_held(in_modes_.contains(id), fmt::format("a{}[e] = {};\n", arrays_.hold(id), load(id)));
        }
        return text + "}\n";
    }

    std::string weight_loop(std::size_t phase) {
        std::string text = "EACH_HELD {\n";
        for (const NodeId id : arrays_.nodes_in(phase)) {
            if (graph_[id].op != Op::table || arrays_.holds(id)) continue;
            text += if_held(holds_mirrors_, fmt::format("a{}[e] = HELD_WEIGHTS(&mode_tables[{} * TABLE_SIZE]);\n",
                                                        arrays_.hold(id), graph_[id].index));
        }
        return text + "}\n";
    }

    /// Computes and stores the roots of a phase that are modes, or the others.
    [[nodiscard]] std::string root_statements(std::size_t phase, bool is_mode) const {
        const std::vector<NodeId> all = phase_roots(graph_, pass_, phases_, phase);
        const std::vector<bool> in_modes = roots_in_modes(phase);
        const std::size_t first_result = all.size() - (phase + 1 == phases_.size() ? pass_.results.size() : 0);
        std::vector<NodeId> roots;
        std::string before = "const size_t place = HELD_PLACE;\n", changes, after;
        for (std::size_t root = 0; root < all.size(); ++root) {
            if (in_modes[root] != is_mode) continue;
            const std::string value = fmt::format("s{}", roots.size());
            roots.push_back(all[root]);
            before += fmt::format("real2 {} = 0;\n", value);
            after += root < phases_[phase].stored.size()
                         ? store(all[root], value)
                         : fmt::format("r{0} = (real2)({1}.x, has_partner(first) ? {1}.y : 0);\n", root, value);
            if (root >= first_result && pass_.is_stepping && pass_.results[root - first_result].is_species) {
                changes += fmt::format("if (is_inside(point)) change{0} = larger_change(change{0}, u[{1}], {2}.x);\n",
                                       root - first_result, pass_.results[root - first_result].target, value);
            }
        }
        if (roots.empty()) return "";
        for (const NodeId id : arrays_.nodes_in(phase)) {
            if (pass_.loaded.contains(id) && !arrays_.holds(id) && in_modes_.contains(id) == is_mode)
                before += fmt::format("const real2 w{} = {};\n", number_in(phase, id), load(id));
        }
        const std::string own_line = line_statements(phase, roots, 'x') + changes;
        return if_held(is_mode, before + on_both_lines(own_line, line_statements(phase, roots, 'y')) + after);
    }

    std::string pointwise_loop(std::size_t phase) {
        const Phase& own = phases_[phase];
        const std::size_t root_count = phase_roots(graph_, pass_, phases_, phase).size();
        std::string text = "EACH_HELD {\n";
        for (std::size_t root = own.stored.size(); root < root_count; ++root)
            text += fmt::format("real2 r{} = 0;\n", root);
        text += root_statements(phase, false) + root_statements(phase, true);
        arrays_.release_after(phase);
        std::size_t root = own.stored.size();
        const auto keep = [&](std::size_t array) { text += fmt::format("a{}[e] = r{};\n", array, root++); };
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
                stores += if_held(in_modes_.contains(pass_.results[i].value),
                                  fmt::format("store_field(stored + {} * FIELD_SIZE + HELD_PLACE, a{}[e]);\n",
                                              code_.slot(target), result_arrays_[i]));
                continue;
            }
            before += fmt::format("bool is_finite{} = true;\n", i);
            stores += if_held(
                false,
                fmt::format("is_finite{} &= store_species(state + HELD_PLACE * SPECIES + {}, HELD_POINT, a{}[e]);\n", i,
                            target, result_arrays_[i]));
            after += fmt::format(
                "note_step_end(faults, {0}, closing_half(span.w), is_finite{1}, change{1}, record{1});\n", target, i);
        }
        return before + "EACH_HELD {\n" + stores + "}\n" + after;
    }

    const Plan& plan_;
    const Graph& graph_;
    const GraphPass& pass_;
    const Subgraph& phases_;
    const FormulaCode& code_;
    HeldArrays arrays_;
    bool holds_mirrors_;
    std::set<NodeId> in_modes_;  ///< Empty where coefficients are held like points.
    std::vector<std::size_t> result_arrays_;
};

}  // namespace

std::string pass_source(const Problem& problem, const Plan& plan, const GraphPass& pass) {
    if (pass.fft && plan.ffts[*pass.fft].lanes > 1) return lane_graph_source(problem, plan, pass);
    const FormulaCode code(plan, pass);
    std::vector<GraphWriter> writers;
    writers.reserve(pass.subgraphs.size());
    for (const Subgraph& subgraph : pass.subgraphs) writers.emplace_back(plan, pass, subgraph, code);
    Source source(problem, plan.decomposition, pass.is_stepping ? plan.timed.formulas.size() : 0);
    if (!pass.fft) source.add_line_pairs(no_axis);
    const GraphTuning& tuning = pass.tuning;
    source.flag("OUTGROWS_CACHE", tuning.outgrows_cache);
    source.flag("STREAMS_WAITING", tuning.streams_waiting);
    source.define("NEIGHBOURING_GROUPS", DeviceProfile::neighbouring_groups);
    if (pass.fft) {
        const LineShape& shape = *plan.ffts[*pass.fft].shape;
        const bool pads = plan.ffts[*pass.fft].is_padded(plan.decomposition.grid);
        source.add_line_pairs(plan.ffts[*pass.fft].axis, tuning, 1, shape.length);
        // With `restrict`, a compiler would move the loads back to where they are used.
        if (tuning.weights_ahead) source.define("TABLE_QUALIFIER", "");
        source.add_line_transform(shape);
        source.define("TRANSFORM", tuning.inlines ? "INLINE" : "static __attribute__((noinline))");
        source.define("OVER_POINTS", tuning.unrolls ? "UNROLL" : "KEEP_LOOP");
        source.define("CHIRP_FILTER", shape.twiddle_count());
        source.include({"real_transform", pads                  ? "padded_transform"
                                          : shape.holds_mirrors ? "mirrored_transform"
                                                                : "line_transform"});
    }
    std::vector<std::string> bodies;
    bodies.reserve(writers.size());
    for (GraphWriter& writer : writers)
        bodies.push_back(is_wide(pass) ? wide_graph_body(plan.graph, pass, code)
                                       : writer.body(tuning.unrolls, tuning.weights_ahead));
    source.define("SUBGRAPHS", writers.size());
    source.include({"modes", "graph_pass"});
    source.function("GRAPH_KERNEL", "PASS_OPENING;\nGRAPH_OPENING;\nGRAPH_CONTEXT;\n" + dispatch_subgraphs(bodies));
    return source.take();
}

}  // namespace dapple

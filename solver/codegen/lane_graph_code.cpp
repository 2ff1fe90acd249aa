#include <fmt/format.h>
#include "solver/codegen/graph_parts.hpp"

#include "solver/codegen/formula_code.hpp"
#include "solver/codegen/source.hpp"
#include "solver/plan/device_profile.hpp"
#include "solver/plan/passes/sizes.hpp"
#include "solver/plan/passes/subgraphs.hpp"
#include "solver/plan/passes/transform_tables.hpp"

namespace dapple {
namespace {

/// Writes the kernel of a graph pass in lanes; see kernels/stages/lane_graph_pass.cl.
class LaneGraphWriter {
public:
    LaneGraphWriter(const Plan& plan, const GraphPass& pass)
        : plan_(plan),
          graph_(plan.graph),
          pass_(pass),
          phases_(pass.subgraphs[0]),
          code_(plan, pass),
          arrays_(graph_, pass, phases_) {
        const AxisFft& fft = plan.ffts[pass.fft.value()];
        has_whole_blocks_ = pair_count(plan.decomposition, fft.axis) % fft.lanes == 0;
    }

    std::string body() {
        std::string phases, arrays;
        for (std::size_t phase = 0; phase < phases_.size(); ++phase) {
            phases += pointwise_loop(phase);
            for (const NodeId transform : phases_[phase].transforms)
                phases += transform_call(plan_, pass_, transform, arrays_.of(transform), "&block, twiddles");
        }
        for (std::size_t array = 0; array < arrays_.count(); ++array)
            arrays += fmt::format("Complex a{}[LINE_POINTS];\n", array);
        if (!pass_.results.empty())
            arrays += "Complex changes[SPECIES];\nfor (int s = 0; s < SPECIES; ++s) changes[s] = make_complex(0, 0);\n";
        return arrays + fmt::format("Complex w[{}][STRETCH], held_state[SPECIES][STRETCH];\n", most_short_arrays_) +
               phases;
    }

private:
    /// What comes before and after the loop over the values of a stretch.
    struct Stretch {
        std::string loads, stores;
        std::string changes;  ///< Inside it, before the results replace the state.
        std::size_t short_arrays = 0;
        bool reads_state = false, writes_state = false;
    };

    /// A partial block would overrun the field, so then all lie in tiles.
    [[nodiscard]] bool lies_by_line(const WorkField& field) const { return field.is_by_line && has_whole_blocks_; }

    /// Adds a call that fills or empties a new short array, and returns the array's value.
    std::string through_array(Stretch& stretch, std::string& calls, std::string_view function, std::string_view buffer,
                              std::size_t slot) const {
        calls += fmt::format("{}(w[{}], {} + {} * {}, &block, first);\n", function, stretch.short_arrays, buffer,
                             buffer == "stored" ? code_.slot(slot) : std::to_string(slot),
                             buffer == "mode_tables" ? "TABLE_SIZE" : "FIELD_SIZE");
        return fmt::format("IN_LANE(w[{}][e])", stretch.short_arrays++);
    }

    std::string work_value(Stretch& stretch, const WorkField& field, bool loads) const {
        if (lies_by_line(field)) return fmt::format("BY_LINE(work + {} * FIELD_SIZE)", field.slot);
        return loads ? through_array(stretch, stretch.loads, "load_stretch", "work", field.slot)
                     : through_array(stretch, stretch.stores, "store_stretch", "work", field.slot);
    }

    FormulaCode::Overrides operands(std::size_t phase, Stretch& stretch) const {
        FormulaCode::Overrides known;
        for (const NodeId id : arrays_.nodes_in(phase)) {
            const Node& node = graph_[id];
            if (arrays_.holds(id)) {
                known[id] = fmt::format("IN_LANE(a{}[first + e])", arrays_.of(id));
            } else if (pass_.loaded.contains(id)) {
                known[id] = work_value(stretch, pass_.loaded.at(id), true);
            } else if (node.op == Op::mirror) {
                known[id] = mirror_value(graph_, pass_, id);
            } else if (node.op == Op::table) {
                known[id] = through_array(stretch, stretch.loads, "load_weights", "mode_tables", node.index);
            } else if (node.op == Op::input) {
                known[id] = through_array(stretch, stretch.loads, "load_stretch", "stored", node.index);
            } else if (node.op == Op::species) {
                known[id] = fmt::format("IN_LANE(held_state[{}][e])", node.index);
                stretch.reads_state = true;
            }
        }
        return known;
    }

    /// Where each of the phase's roots goes.
    std::vector<std::string> targets(std::size_t phase, Stretch& stretch) {
        std::vector<std::string> places;
        for (const NodeId id : phases_[phase].stored) places.push_back(work_value(stretch, pass_.stored.at(id), false));
        for (const NodeId id : kept_by(phases_[phase]))
            places.push_back(fmt::format("IN_LANE(a{}[first + e])", arrays_.hold(id)));
        if (phase + 1 < phases_.size()) return places;
        for (const GraphResult& result : pass_.results) {
            if (!result.is_species) {
                places.push_back(through_array(stretch, stretch.stores, "store_stretch", "stored", result.target));
                continue;
            }
            places.push_back(fmt::format("IN_LANE(held_state[{}][e])", result.target));
            stretch.stores += fmt::format(
                "end_stretch(held_state[{0}], changes + {0}, &block, first, faults, {0}, span.w);\n", result.target);
            if (pass_.is_stepping) {
                stretch.changes += fmt::format(
                    "if (WATCHES_CHANGES) IN_LANE(changes[{0}]) = larger_change(IN_LANE(changes[{0}]), {1}, r{2});\n",
                    result.target, places.back(), places.size() - 1);
            }
            stretch.writes_state = true;
        }
        return places;
    }

    std::string pointwise_loop(std::size_t phase) {
        Stretch stretch;
        const FormulaCode::Overrides known = operands(phase, stretch);
        arrays_.release_after(phase);
        std::string values = code_.statements(phase_roots(graph_, pass_, phases_, phase), "const real r{} = {};",
                                              pass_.is_stepping, known);
        std::size_t root = 0;
        const std::vector<std::string> places = targets(phase, stretch);
        values += stretch.changes;
        for (const std::string& place : places) values += fmt::format("{} = r{};\n", place, root++);
        if (stretch.reads_state || stretch.writes_state)
            stretch.loads += "load_species(held_state[0], state, &block, first);\n";
        if (stretch.writes_state) stretch.stores += "store_species(held_state[0], state, &block, first);\n";
        most_short_arrays_ = std::max(most_short_arrays_, stretch.short_arrays);
        return fmt::format("EACH_STRETCH {{\n{}EACH_VALUE {{\nconst Point point = HELD_POINT;\n{}}}\n{}}}\n",
                           stretch.loads, values, stretch.stores);
    }

    const Plan& plan_;
    const Graph& graph_;
    const GraphPass& pass_;
    const Subgraph& phases_;
    FormulaCode code_;
    HeldArrays arrays_;
    bool has_whole_blocks_ = false;
    std::size_t most_short_arrays_ = 1;
};

}  // namespace

std::string lane_graph_source(const Problem& problem, const Plan& plan, const GraphPass& pass) {
    const AxisFft& fft = plan.ffts[pass.fft.value()];
    Source source(problem, plan.decomposition, pass.is_stepping ? plan.timed.formulas.size() : 0);
    const LineShape& shape = fft.shape.value();
    const bool pads = fft.is_padded(plan.decomposition.grid);
    source.add_line_pairs(fft.axis, pass.tuning, fft.lanes, shape.length);
    source.define("GROUP_PAIRS", fft.lanes);
    source.define("STRETCH", DeviceProfile::lane_stretch);
    source.define("OVER_SPECIES",
                  problem.species.size() <= DeviceProfile::most_unrolled_species ? "UNROLL" : "KEEP_LOOP");
    // The chirp's spectrum takes the place of strang's propagators. A width of 4 means none.
    source.define("Propagator", "real2");
    source.define("propagate", "times");
    source.define("PROPAGATOR_WIDTH", pads ? 2 : 4);
    source.define("CHIRP_FILTER", shape.twiddle_count());
    source.flag("ADDS_TO_LINES", false);
    source.add_stages(shape, "lane_stage");
    source.include({"lane_block", "real_transform", "modes", pads ? "lane_padded_transform" : "lane_transform",
                    "lane_graph_pass"});
    source.function("GRAPH_KERNEL", "PASS_OPENING;\nGRAPH_OPENING;\n" + LaneGraphWriter(plan, pass).body());
    return source.take();
}

}  // namespace dapple

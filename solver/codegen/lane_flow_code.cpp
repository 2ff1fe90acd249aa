#include <fmt/format.h>
#include "solver/codegen/flow_parts.hpp"

#include "solver/codegen/formula_code.hpp"
#include "solver/codegen/source.hpp"
#include "solver/plan/flow_strands.hpp"
#include "solver/plan/lanes.hpp"
#include "solver/plan/layout.hpp"

namespace dapple {
namespace {

/// Writes the kernel of a flow pass in lanes; see kernels/lane_flow.cl.
class LaneFlowWriter {
public:
    LaneFlowWriter(const Plan& plan, const FlowPass& pass)
        : plan_(plan),
          graph_(plan.graph),
          pass_(pass),
          rounds_(pass.strands[0]),
          code_(graph_, pass.constants, pass.is_stepping ? plan.timed : ScalarTable{}),
          arrays_(graph_, pass, rounds_) {
        const Route& route = plan.routes[pass.route.value()];
        has_whole_blocks_ = pair_count(plan.cut, route.axis) % route.lanes == 0;
    }

    std::string body() {
        std::string rounds, arrays;
        for (std::size_t round = 0; round < rounds_.size(); ++round) {
            rounds += pointwise_loop(round);
            for (const NodeId transform : rounds_[round].transforms)
                rounds += transform_call(plan_, pass_, transform, arrays_.of(transform), "&block, twiddles");
        }
        for (std::size_t array = 0; array < arrays_.count(); ++array)
            arrays += fmt::format("Complex a{}[LENGTH];\n", array);
        return arrays + fmt::format("Complex w[{}][STRETCH], held_state[SPECIES][STRETCH];\n", most_short_arrays_) +
               rounds;
    }

private:
    /// What comes before and after the loop over the values of a stretch.
    struct Stretch {
        std::string loads, stores;
        std::size_t short_arrays = 0;
        bool reads_state = false, writes_state = false;
    };

    /// A partial block would overrun the field, so then all lie in tiles.
    [[nodiscard]] bool lies_by_line(const WorkField& field) const { return field.is_by_line && has_whole_blocks_; }

    /// Adds a call that fills or empties a new short array, and returns the array's value.
    static std::string through_array(Stretch& stretch, std::string& calls, std::string_view function,
                                     std::string_view buffer, std::size_t slot) {
        calls += fmt::format("{}(w[{}], {} + {} * {}, &block, first);\n", function, stretch.short_arrays, buffer, slot,
                             buffer == "mode_tables" ? "TABLE_SIZE" : "FIELD_SIZE");
        return fmt::format("IN_LANE(w[{}][e])", stretch.short_arrays++);
    }

    std::string work_value(Stretch& stretch, const WorkField& field, bool loads) const {
        if (lies_by_line(field)) return fmt::format("BY_LINE(work + {} * FIELD_SIZE)", field.slot);
        return loads ? through_array(stretch, stretch.loads, "load_stretch", "work", field.slot)
                     : through_array(stretch, stretch.stores, "store_stretch", "work", field.slot);
    }

    FormulaCode::Overrides operands(std::size_t round, Stretch& stretch) const {
        FormulaCode::Overrides known;
        for (const NodeId id : arrays_.nodes_in(round)) {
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

    /// Where each of the round's roots goes.
    std::vector<std::string> targets(std::size_t round, Stretch& stretch) {
        std::vector<std::string> places;
        for (const NodeId id : rounds_[round].stored) places.push_back(work_value(stretch, pass_.stored.at(id), false));
        for (const NodeId id : kept_by(rounds_[round]))
            places.push_back(fmt::format("IN_LANE(a{}[first + e])", arrays_.hold(id)));
        if (round + 1 < rounds_.size()) return places;
        for (const FlowResult& result : pass_.results) {
            if (!result.is_species) {
                places.push_back(through_array(stretch, stretch.stores, "store_stretch", "stored", result.target));
                continue;
            }
            places.push_back(fmt::format("IN_LANE(held_state[{}][e])", result.target));
            stretch.stores +=
                fmt::format("check_stretch(held_state[{0}], &block, first, faults + {0}, span.w);\n", result.target);
            stretch.writes_state = true;
        }
        return places;
    }

    std::string pointwise_loop(std::size_t round) {
        Stretch stretch;
        const FormulaCode::Overrides known = operands(round, stretch);
        arrays_.release_after(round);
        std::string values = code_.statements(round_roots(graph_, pass_, rounds_, round), "const real r{} = {};",
                                              pass_.is_stepping, known);
        std::size_t root = 0;
        for (const std::string& place : targets(round, stretch)) values += fmt::format("{} = r{};\n", place, root++);
        if (stretch.reads_state || stretch.writes_state)
            stretch.loads += "load_species(held_state[0], state, &block, first);\n";
        if (stretch.writes_state) stretch.stores += "store_species(held_state[0], state, &block, first);\n";
        most_short_arrays_ = std::max(most_short_arrays_, stretch.short_arrays);
        return fmt::format("EACH_STRETCH {{\n{}EACH_VALUE {{\nconst Point point = HELD_POINT;\n{}}}\n{}}}\n",
                           stretch.loads, values, stretch.stores);
    }

    const Plan& plan_;
    const Graph& graph_;
    const FlowPass& pass_;
    const FlowStrand& rounds_;
    FormulaCode code_;
    HeldArrays arrays_;
    bool has_whole_blocks_ = false;
    std::size_t most_short_arrays_ = 1;
};

}  // namespace

std::string lane_flow_source(const Problem& problem, const Plan& plan, const FlowPass& pass) {
    const Route& route = plan.routes[pass.route.value()];
    Source source(problem, plan.cut, pass.is_stepping ? plan.timed.formulas.size() : 0);
    source.add_line_pairs(route.axis, route.lanes);
    source.define("GROUP_PAIRS", route.lanes);
    source.define("STRETCH", lane_stretch);
    source.define("OVER_SPECIES", problem.species.size() <= 4 ? "UNROLL" : "KEEP_LOOP");
    source.define("Gain", "real4");
    source.define("GAIN_WIDTH", 4);
    source.flag("ADDS_TO_LINES", false);
    source.add_stages(route.shape.value(), "lane_stage");
    source.include({"lane_block", "series", "modes", "lane_series", "lane_flow"});
    source.function("FLOW_KERNEL", "PASS_OPENING;\nFLOW_OPENING;\n" + LaneFlowWriter(plan, pass).body());
    return source.take();
}

}  // namespace dapple

#include "solver/codegen/source.hpp"

#include <numeric>

#include <fmt/format.h>

#include "kernels/embedded.hpp"
#include "solver/codegen/butterfly_code.hpp"
#include "solver/model/accuracy.hpp"
#include "solver/model/local/geometry.hpp"
#include "solver/plan/device_profile.hpp"
#include "solver/plan/fft/butterfly.hpp"
#include "solver/plan/passes/scalars.hpp"
#include "solver/plan/passes/sizes.hpp"

namespace dapple {

Source::Source(const Problem& problem, const Decomposition& decomposition, std::size_t timed_count)
    : problem_(problem), decomposition_(decomposition) {
    const Grid& grid = decomposition.grid;
    flag("DOUBLE_PRECISION", problem.precision == Precision::float64);
    define("DIMENSIONS", grid.dimensions);
    define("NX", grid.points[0]);
    define("NY", grid.points[1]);
    define("NZ", grid.points[2]);
    define("WALLED_AXES", (grid.has_walls(0) ? 1 : 0) + (grid.has_walls(1) ? 2 : 0) + (grid.has_walls(2) ? 4 : 0));
    flag("BY_ROWS", decomposition.is_by_rows);
    define("KIND_FIELD", problem.shape ? static_cast<int>(GeometryFields(problem).kind()) : -1);
    define("SUBDOMAINS", decomposition.subdomains);
    define("HALO_AXIS", decomposition.halo_axis);
    define("REACH", decomposition.reach);
    flag("PAIRED_MODES", decomposition.pairs_modes);
    define("FIELD_SIZE", fmt::format("((size_t){})", field_size(decomposition)));
    define("SPECIES", problem.species.size());
    define("OWN_SPECIES", problem.own_species().size());
    define("POINTWISE_ITEMS", pointwise_group);
    define("TIMED_COUNT", timed_count);
    define("TIMED_ROWS_PER_HALF", timed_count == 0 ? 0 : 2 * problem.numerics.substeps);
    flag("WATCHES_CHANGES", problem.step_control != StepControl::none && !accuracy_of(problem).is_embedded());
    include({"real", "grid", "subdomain", "context", "step_end", "elementary", "formula", "random"});
}

void Source::include(std::initializer_list<std::string_view> files) {
    for (const std::string_view file : files) text_ += kernel_file(file);
}

void Source::function(std::string_view signature, std::string_view body) {
    text_ += fmt::format("{} {{\n{}}}\n", signature, body);
}

void Source::add_tuning(const Tuning& tuning) {
    flag("SPARES_REGISTERS", tuning.spares_registers);
    flag("HOLDS_TABLES", tuning.holds_tables);
    flag("PREFETCHES_NEIGHBOURS", tuning.prefetches_neighbours);
    include({"registers"});
}

void Source::add_line_pairs(std::size_t axis, const Tuning& tuning, std::size_t lanes,
                            std::optional<std::size_t> length) {
    const std::size_t run = problem_.species.size() * (axis == 0 ? 1 : 2);
    define("AXIS", axis);
    define("LENGTH", length ? std::to_string(*length) : "LINE_POINTS");
    define("PAIR_COUNT", pair_count(decomposition_, axis));
    define("CHUNK", std::gcd(run, DeviceProfile::load_bytes / real_bytes(problem_.precision)));
    define("LANES", lanes);
    add_tuning(tuning);
    include({"complex", "butterflies", "cache_hints", "line_pairs"});
}

void Source::add_line_transform(const LineShape& shape) {
    flag("SERIAL", shape.is_serial);
    define("THREADS", shape.threads);
    define("GROUP_PAIRS", shape.group_pairs);
    define("BATCHED_FIELDS", shape.batched_fields);
    define("PAD_PERIOD", shape.pad_period());
    define("LINE_CELLS", shape.line_cells());
    flag("HOLDS_MIRRORS", shape.holds_mirrors);
    define("BLOCK_GAP", shape.block_gap);
    define("STRETCHES", shape.stretches);
    define("EXCHANGE_PARTS", shape.exchange_parts);
    define("FIRST_RADIX", shape.radices.front());
    define("LAST_RADIX", shape.radices.back());
    define("HELD_POINTS", shape.held_points());
    define("HELD_MODES", shape.held_modes());
    define("HELD_MOST", shape.held_most());
    include({"line_group"});
    add_stages(shape, "line_stage");
    include({"held_lines"});
}

void Source::add_stages(const LineShape& shape, std::string_view file) {
    for (std::size_t stage = shape.radices.size(); stage-- > 0;) {
        const std::size_t radix = shape.radices[stage];

        define("STAGE(name)", fmt::format("name##_{}", stage));
        define("NEXT(name)", fmt::format("name##_{}", stage + 1));
        define("RADIX", radix);

        define("BLOCK", shape.block(stage));
        define("STRIDE", shape.block(stage + 1));
        define("TWIDDLES", Butterfly(radix).twiddles.size());
        define("FORWARD_TWIDDLES", shape.first_twiddle(stage, true));
        define("INVERSE_TWIDDLES", shape.first_twiddle(stage, false));
        function("INLINE void STAGE(plain_butterfly)(Complex* v)", butterfly_statements(radix, false));
        function("INLINE void STAGE(shifted_butterfly)(Complex* v, const real2* w)", butterfly_statements(radix, true));
        include({"stage", file});
    }
}

}  // namespace dapple

#include "app/config/configuration.hpp"

#include <fmt/format.h>

#include "app/config/equations.hpp"
#include "app/config/input_section.hpp"
#include "app/config/model_sections.hpp"
#include "app/config/output_sections.hpp"
#include "app/config/yaml_writer.hpp"
#include "solver/model/identity.hpp"
#include "solver/model/signs.hpp"
#include "solver/text.hpp"

namespace dapple {
namespace {

void check_top_level(Value& document) {
    if (document.kind == Value::Kind::empty) document.refuse("the configuration is empty");
    document.with_keys({"parameters", "definitions", "species", "domain", "time", "precision", "seed", "devices",
                        "inputs", "events", "output", "checkpoint", "diagnostics", "decomposition", "halo_width"});
}

std::uint64_t read_seed(const Value& source, FormulaReader& formulas) {
    // A formula passes through a double, which holds only 53 bits.
    constexpr std::int64_t largest_exact = (std::int64_t{1} << 53) - 1;
    if (std::uint64_t seed = 0; parse_whole(source.scalar(), seed)) return seed;
    if (std::int64_t seed = 0; parse_whole(source.scalar(), seed)) return static_cast<std::uint64_t>(seed);
    return static_cast<std::uint64_t>(formulas.integer(source, -largest_exact, largest_exact));
}

}  // namespace

Path configured_directory(Value& document, const Path& configuration_path) {
    check_top_level(document);
    const Value& directory =
        document.section("output").or_default("directory", (Path("runs") / configuration_path.stem()).string());
    if (directory.scalar().empty() || directory.text.find('\0') != std::string::npos) directory.refuse("is not a path");
    return with_home(directory.text);
}

void set_directory(Value& document, const Path& directory) {
    Value& entry = document.section("output").section("directory");
    entry.kind = Value::Kind::scalar;
    entry.text = directory.empty() ? "." : directory.string();
}

Configuration read_configuration(Value document, const Surroundings& surroundings) {
    check_top_level(document);
    Configuration configuration;
    Problem& problem = configuration.problem;
    const bool is_single = document.or_default("precision", "double").choice({"single", "double"}) == 0;
    problem.precision = is_single ? Precision::float32 : Precision::float64;
    problem.grid.dimensions = read_dimensions(document.required("domain"));

    FormulaReader formulas(document, problem);
    read_domain(document.required("domain"), formulas, problem);
    configuration.end = read_time(document.required("time"), formulas, problem, surroundings.start_time);
    if (Value* inputs = document.find("inputs"))
        configuration.input_sources = read_inputs(*inputs, surroundings.inputs, formulas, problem);
    for (const Input& input : problem.inputs) configuration.meanings["inputs." + input.name] = input_hash(input);
    const std::vector<NodeId> rates = read_equations(document, formulas, problem);
    if (Value* events = document.find("events")) read_events(*events, formulas, problem);
    problem.seed = read_seed(document.or_default("seed", "0"), formulas);
    configuration.devices = read_device_request(document.or_default("devices", "auto"));

    constexpr Step default_frames = 20;
    configuration.default_interval =
        surroundings.default_interval.value_or(std::max<Step>(1, configuration.end / default_frames));
    read_outputs(document, formulas, configuration);

    guard_nonnegative_species(problem, rates);
    read_decomposition(document, formulas, problem);
    configuration.resolved = to_yaml(document);
    return configuration;
}

}  // namespace dapple

#pragma once

#include <map>

#include "solver/builder/formula_reader.hpp"
#include "workflow/config/value.hpp"
#include "workflow/inputs/interpretation.hpp"

namespace dapple {

/// What an input was read from, and what became of it.
struct InputSource {
    std::string name;
    Path path;
    Index3 points{};
    Interval range{};
    std::string resampling{};   ///< In words.
    std::string distortion{};   ///< In words, if its size or its proportions are not the domain's.
    std::string calibration{};  ///< In words, if it has any.
};

/// The file that an input had last, so that the members of a sweep share one copy.
struct LoadedInput {
    std::string key;  ///< All that decides the rest.
    Input input;
    InputSource source;
};

struct LoadedSeries {
    std::array<std::string, 3> key;  ///< The file and its two columns.
    std::shared_ptr<const TimeSeries> series;
};

struct InputContext {
    std::optional<Path> directory{};  ///< Where paths count from; none if inputs are not to be loaded.
    /// By name. A file whose stored numbers have this checksum gives them as they lie, and is only interpolated.
    std::map<std::string, std::string> verbatim{};
    std::shared_ptr<std::map<std::string, LoadedInput>> loaded = std::make_shared<std::map<std::string, LoadedInput>>();
    /// By name. These serve even where there is no directory.
    std::shared_ptr<std::map<std::string, LoadedSeries>> loaded_series =
        std::make_shared<std::map<std::string, LoadedSeries>>();
};

/// Puts an input for each component, such as f[1], in the place of one whose file holds vectors.
void split_vector_inputs(Value& document, const InputContext& context);

/// Loads the inputs, or with no directory takes only what the section says of them. The section then names the copies
/// that store_input() writes, so that a run directory needs nothing outside it.
std::vector<InputSource> read_inputs(Value& section, const InputContext& context, FormulaReader& formulas,
                                     Problem& problem);

/// Loads the field of one entry, which is as the user wrote it.
LoadedInput load_input(Value& entry, const InputContext& context, FormulaReader& formulas, const Grid& grid);

/// The counts and the calibration of such a field, before any formula can be read; see spans_of().
std::vector<AxisSpan> measure_input(Value& entry, const InputContext& context, std::size_t dimensions);

Path stored_input_path(const Input& input);
void store_input(const Input& input, std::size_t dimensions, const Path& run_directory);

}  // namespace dapple

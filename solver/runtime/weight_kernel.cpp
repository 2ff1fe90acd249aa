#include "solver/runtime/weight_kernel.hpp"

#include <algorithm>
#include "solver/codegen/programs.hpp"
#include "solver/coefficients/mode_tabulator.hpp"
#include "solver/opencl/known_answers.hpp"

namespace dapple {
namespace {

template <class... Numbers>
void append_numbers(std::vector<double>& recipe, Numbers... numbers) {
    (recipe.push_back(static_cast<double>(numbers)), ...);
}

bool has_filter(const Graph& values, const Multiplier& multiplier, Op op) {
    return !multiplier.filters.empty() && values[multiplier.filters[0]].op == op;
}

/// The power and the coefficient of each term.
std::vector<double> numbers_of_terms(const Graph& values, const ModeFunctions& functions) {
    std::vector<double> numbers;
    for (const auto& [coefficient, species, multiplier] : terms_in(functions)) {
        append_numbers(
            numbers,
            has_filter(values, multiplier, Op::fraclap) ? values[values[multiplier.filters[0]].operands[1]].value : 0,
            std::holds_alternative<Multiplier>(functions) ? 1 : values[coefficient].value);
    }
    return numbers;
}

}  // namespace

WeightKernel::WeightKernel(Context& context, const Problem& problem, const Plan& plan)
    : context_(context), problem_(problem), plan_(plan) {
    for (const ModeTables& tables : plan.mode_tables) {
        if (!tables.is_computed_on_device || kernels_.contains(tables.block_size())) continue;
        const cl::Program& program = context.build(weight_source(problem.precision, tables.block_size()));
        kernels_.emplace(tables.block_size(),
                         Kernel(context, program, "compute_weights", {plan.mode_table_buffer, plan.weight_recipe}));
    }
}

std::vector<double> WeightKernel::recipe(const ModeTables& tables, Coefficients& coefficients, const Box& box) const {
    const Graph& values = coefficients.values();
    const auto* own = std::get_if<BlockWeights>(&tables.functions);
    const BlockWeights block = own != nullptr ? *own : BlockWeights{};
    std::vector<double> recipe;
    append_numbers(recipe, coefficients.dt(), tables.variation ? coefficients.distance_along(*tables.variation) : 0,
                   terms_in(tables.functions).size(), block.weights.size(), block.entries.size(), box.extent[0],
                   box.extent[1], box.extent[2]);
    for (std::size_t row = 0; row < 4; ++row) {
        const auto [x, y, z] =
            row < block.species.size() ? problem_.species[block.species[row]].drops_nyquist : std::array<bool, 3>{};
        append_numbers(recipe, (x ? 1 : 0) + (y ? 2 : 0) + (z ? 4 : 0));
    }
    const auto measure = [&] { return numbers_of_terms(values, tables.functions); };
    const std::vector<double> numbers = measure(), slopes = tables.variation
                                                                ? coefficients.slopes_along(*tables.variation, measure)
                                                                : std::vector<double>(numbers.size());
    std::size_t next = 0;
    const auto append_term = [&](std::size_t row, std::size_t column, const Multiplier& multiplier) {
        const auto [x, y, z] = multiplier.orders;
        append_numbers(recipe, row, column, numbers[next + 1], x, y, z, multiplier.laplacians,
                       has_filter(values, multiplier, Op::average), has_filter(values, multiplier, Op::fraclap),
                       numbers[next], slopes[next + 1], slopes[next]);
        next += 2;
    };
    if (own == nullptr) append_term(0, 0, std::get<Multiplier>(tables.functions));
    for (std::size_t row = 0; row < block.species.size(); ++row) {
        for (const LinearTerm& term : block.terms[row]) {
            const auto column =
                static_cast<std::size_t>(std::ranges::find(block.species, term.species) - block.species.begin());
            append_term(row, column, term.multiplier);
        }
    }
    for (const Weight& w : block.weights)
        append_numbers(recipe, w.is_half_step, w.expm1, w.phi1, w.phi2, w.phi3, w.noise);
    for (const auto& [row, column] : block.entries) append_numbers(recipe, row * block.species.size() + column);
    for (std::size_t axis = 0; axis < 3; ++axis) {
        for (std::size_t place = 0; place < box.extent.at(axis); ++place) {
            Index3 index{};
            index.at(axis) = mode_in_table(plan_.decomposition, box, axis, place);
            const Mode mode(problem_.grid, tables.bases, index);
            append_numbers(recipe, mode.k.at(axis), is_dropped(problem_, mode, axis));
        }
    }
    return recipe;
}

void WeightKernel::fill(std::size_t number, Coefficients& coefficients, std::size_t subdomain) {
    const ModeTables& tables = plan_.mode_tables[number];
    const Box box = table_box(plan_.decomposition, subdomain);
    const std::vector<double> numbers = recipe(tables, coefficients, box);
    context_.queue.enqueueWriteBuffer(context_[plan_.weight_recipe], CL_TRUE, 0, numbers.size() * sizeof(double),
                                      numbers.data());
    Kernel& kernel = kernels_.at(tables.block_size());
    kernel.set(2, cl_ulong{tables.first}, cl_ulong{volume(box.extent)});
    kernel.launch({subdomain}, {0, volume(box.extent)});
    if (checked_.insert(number).second) check(tables, coefficients, subdomain);
}

void WeightKernel::check(const ModeTables& tables, Coefficients& coefficients, std::size_t subdomain) const {
    constexpr std::size_t run = 4;
    const Box box = table_box(plan_.decomposition, subdomain);
    const std::size_t size = volume(box.extent), entries = std::min(run, size);
    const Rounding rounding = device_rounding(problem_.precision);
    KnownAnswers answers(context_, subdomain);
    // A weight that is near zero is judged beside the largest of all the samples.
    std::map<std::size_t, std::vector<double>> samples;
    double largest = 0;
    for (const std::size_t first : {std::size_t{0}, (size - entries) / 3, size - entries}) {
        for (const double value : samples[first] = coefficients.tabulate(tables, box, first, entries))
            largest = std::max(largest, std::abs(value));
    }
    // A difference has the rounding of its two sides.
    const double allowed = 1e-6 * largest + (tables.variation ? 1e-11 * std::max(coefficients.dt(), 1.0) /
                                                                    coefficients.distance_along(*tables.variation)
                                                              : 0);
    for (const auto& [first, expected] : samples) {
        for (std::size_t i = 0; i < expected.size(); ++i) {
            answers.expect(plan_.mode_table_buffer, (tables.first + i / entries) * size + first + i % entries,
                           rounding(Interval::around(expected[i], allowed)));
        }
    }
    answers.check("the kernel of the weights", [] {});
}

}  // namespace dapple

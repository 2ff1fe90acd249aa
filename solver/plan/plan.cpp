#include "solver/plan/plan.hpp"

#include <algorithm>
#include "solver/plan/decomposition/decomposition.hpp"
#include "solver/plan/device_profile.hpp"

namespace dapple {

std::size_t GraphPass::transform_count() const {
    std::size_t count = 0;
    for (const Subgraph& subgraph : subgraphs) {
        for (const Phase& phase : subgraph) count += phase.transforms.size();
    }
    return count;
}

std::vector<LinearTerm> terms_in(const ModeFunctions& functions) {
    if (const auto* multiplier = std::get_if<Multiplier>(&functions)) return {{0, 0, *multiplier}};
    std::vector<LinearTerm> terms;
    if (const auto* block = std::get_if<BlockWeights>(&functions)) {
        for (const std::vector<LinearTerm>& row : block->terms) terms.insert(terms.end(), row.begin(), row.end());
    }
    return terms;
}

std::size_t ModeTables::block_size() const {
    const auto* block = std::get_if<BlockWeights>(&functions);
    return block == nullptr ? 1 : block->species.size();
}

std::size_t ModeTables::function_count() const {
    const auto* block = std::get_if<BlockWeights>(&functions);
    return block == nullptr ? 1 : block->weights.size() * block->entries.size();
}

std::vector<NodeId> values_of(const std::vector<GraphResult>& results) {
    std::vector<NodeId> values(results.size());
    std::ranges::transform(results, values.begin(), &GraphResult::value);
    return values;
}

std::set<FieldId> Plan::used_fields(const FormulaPass& pass, const std::set<FieldId>& named,
                                    const ProgramArguments& arguments) const {
    std::set<FieldId> used;
    for (FieldId field : named) {
        const auto own = std::ranges::find_if(pass.fields, [&](Field formal) { return formal.holds(field.slot); });
        if (field.buffer == stored && own != pass.fields.end())
            field.slot +=
                static_cast<std::size_t>(arguments.shifts.at(static_cast<std::size_t>(own - pass.fields.begin())));
        used.insert(field);
    }
    return used;
}

const FormulaPass* formulas_in(const Pass& pass) {
    const auto of_kind = []<class Kind>(const Kind& own) -> const FormulaPass* {
        if constexpr (std::is_base_of_v<FormulaPass, Kind>) return &own;
        return nullptr;
    };
    return std::visit(of_kind, pass);
}

const AxisDiffusion* diffusion_in(const Pass& pass) {
    if (const auto* line = std::get_if<LinePass>(&pass)) return &line->diffusion;
    const auto* library = std::get_if<LibraryDiffusionPass>(&pass);
    return library != nullptr ? &library->diffusion : nullptr;
}

BufferId Plan::add_buffer(std::string purpose, std::size_t bytes) {
    buffers.push_back({std::move(purpose), 0});
    grow_buffer(buffers.size() - 1, bytes);
    return buffers.size() - 1;
}

BufferId Plan::add_coefficient_buffer(std::size_t bytes) {
    const BufferId id = add_buffer("tables", bytes);
    buffers[id].is_per_step_size = true;
    return id;
}

BufferId Plan::add_subdomain_buffer(std::string purpose, std::size_t bytes) {
    const BufferId id = add_buffer(std::move(purpose), bytes);
    buffers[id].is_per_subdomain = true;
    return id;
}

void Plan::grow_buffer(BufferId id, std::size_t bytes) {
    // OpenCL has no empty buffers, and fills go in whole words.
    constexpr std::size_t granule = 16;
    buffers[id].bytes = std::max({buffers[id].bytes, granule, divide_up(bytes, granule) * granule});
}

PassId Plan::add_pass(Pass pass) {
    passes.push_back(std::move(pass));
    return passes.size() - 1;
}

std::size_t Plan::device_bytes(std::size_t subdomains) const {
    std::size_t total = library_table_bytes;
    for (const Buffer& buffer : buffers)
        total += buffer.room() * (buffer.is_per_subdomain ? subdomains : 1) *
                 (buffer.is_per_step_size ? coefficient_sets : 1);
    return total;
}

std::size_t Plan::largest_buffer() const {
    std::size_t largest = 0;
    for (const Buffer& buffer : buffers) largest = std::max(largest, buffer.bytes);
    return largest;
}

std::size_t Plan::room_on(const DeviceLimits& limits) const {
    // Some drivers count work-items in 32 bits.
    constexpr std::size_t most_places = (std::size_t{1} << 32) - (std::size_t{1} << 16);
    if (largest_buffer() > limits.largest_allocation || field_size(decomposition) > most_places) return 0;
    const std::size_t shared = device_bytes(0);
    return (std::max(limits.memory_bytes, shared) - shared) / (device_bytes(1) - shared);
}

bool Plan::uses_library() const {
    return std::any_of(passes.begin(), passes.end(), [](const Pass& pass) {
        return std::holds_alternative<LibraryDiffusionPass>(pass) || std::holds_alternative<LibraryTransformPass>(pass);
    });
}

bool Plan::pads_lines() const {
    const auto pads = [&](const AxisFft& fft) { return fft.is_padded(decomposition.grid); };
    return std::ranges::any_of(ffts, pads) || std::any_of(passes.begin(), passes.end(), [](const Pass& pass) {
               const auto* line = std::get_if<LinePass>(&pass);
               return line != nullptr && line->is_padded();
           });
}

DeviceProfile Planning::profile() const { return DeviceProfile(limits); }

Field Planning::declare_field(std::size_t count) {
    const Field field{static_cast<std::uint32_t>(plan.stored_fields), static_cast<std::uint32_t>(count)};
    plan.stored_fields += count;
    plan.grow_buffer(plan.stored, plan.stored_fields * field_size(plan.decomposition) * real_size());
    return field;
}

Formula Planning::declare_scalar() {
    plan.grow_buffer(plan.scalars, ++plan.scalar_count * real_size());
    return formula(plan.graph.leaf(Op::scalar, static_cast<std::uint32_t>(plan.scalar_count - 1)));
}

Formulas Planning::values(Field field) {
    Formulas leaves;
    for (std::uint32_t i = 0; i < field.count; ++i)
        leaves.push_back(formula(plan.graph.leaf(Op::input, field.first + i)));
    return leaves;
}

Formulas Planning::species() {
    Formulas leaves;
    for (const Species& own : problem.species) leaves.push_back(formula(own.value));
    return leaves;
}

}  // namespace dapple

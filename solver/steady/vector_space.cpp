#include "solver/steady/vector_space.hpp"

#include <utility>

#include <algorithm>
#include <numeric>
#include "solver/plan/passes/program_builder.hpp"
#include "solver/plan/passes/stencils.hpp"

namespace dapple {
namespace {

/// A field that has the factor 0 need not be finite.
Formulas times_or_zero(Formula factor, Formulas values) {
    for (Formula& value : values) value = choose(factor, factor * value, factor.number(0));
    return values;
}

}  // namespace

// A launch takes a block of vectors that lie side by side, so the last ones are followed by spare room.
VectorSpace::VectorSpace(Planning& planning, std::size_t count) : count_(count) {
    const std::size_t width = planning.problem.own_species().size();
    const Field a = planning.declare_field(width), b = planning.declare_field(width);
    first_ = {planning.declare_field(width * (count + block)).first, a.count};
    const Field several{first_.first, static_cast<std::uint32_t>(block * width)};
    const Formulas x = planning.values(a), y = planning.values(b);
    const Formula none = zero(planning.plan.graph),
                  volume = planning.plan.decomposition.is_by_rows ? cell_weight(planning) : none.number(1);

    ProgramBuilder set_scale(planning), dots(planning, {a, several});
    Formulas weighted, noise, sum = x;
    for (std::size_t s = 0; s < width; ++s) {
        const Formula weight = planning.declare_scalar();
        set_scale.set(weight, choose(planning.argument(0).call(Op::equal, none.number(static_cast<double>(s))),
                                     planning.argument(1) / volume.call(Op::total), weight));
        weighted.push_back(weight * volume * x[s]);
        noise.push_back(
            inside_shape(planning, planning.formula(planning.plan.graph.leaf(Op::randn, static_cast<std::uint32_t>(s))),
                         none) *
            choose(weight, none.number(1) / weight.call(Op::sqrt), none));
    }
    while (products_.size() < block * blocks_at_once) products_.push_back(planning.declare_scalar().id);
    for (std::size_t i = 0; i < block; ++i) {
        const Formulas own = planning.values((*this)[i]);
        sum = sum + times_or_zero(planning.argument(static_cast<std::uint32_t>(i)), own);
        for (std::size_t turn = 0; turn < blocks_at_once; ++turn) {
            const Formula kept = planning.formula(products_[turn * block + i]);
            dots.set(kept, choose(planning.argument(0).call(Op::equal, none.number(static_cast<double>(turn))),
                                  dapple::dot(weighted, own), kept));
        }
    }
    set_scale_ = set_scale.plan();
    dots_ = dots.plan();
    dot_ = ProgramBuilder(planning, {a, b}).set(planning.formula(products_[0]), dapple::dot(weighted, y)).plan();
    add_ = ProgramBuilder(planning, {a, several}).set(x, sum).plan();
    combine_ = ProgramBuilder(planning, {a, b})
                   .set(x, times_or_zero(planning.argument(0), y) + times_or_zero(planning.argument(1), x))
                   .plan();
    draw_ = ProgramBuilder(planning, {a}).set(x, noise).plan();
}

Field VectorSpace::operator[](std::size_t number) const {
    return {first_.first + static_cast<std::uint32_t>(number) * first_.count, first_.count};
}

void VectorSpace::set_scales(const std::vector<double>& scales) {
    for (std::size_t s = 0; s < scales.size(); ++s)
        workspace_->apply(set_scale_, {}, {static_cast<double>(s), 1 / (scales[s] * scales[s])});
}

void VectorSpace::combine(Field to, double a, Field from, double b) { workspace_->apply(combine_, {to, from}, {a, b}); }

void VectorSpace::add(Field to, std::size_t first, std::span<const double> factors) {
    for (std::size_t done = 0; done < factors.size(); done += block) {
        std::array<double, block> numbers{};
        std::copy_n(factors.begin() + static_cast<std::ptrdiff_t>(done), std::min(block, factors.size() - done),
                    numbers.begin());
        workspace_->apply(add_, {to, (*this)[first + done]}, numbers);
    }
}

double VectorSpace::dot(Field a, Field b) {
    workspace_->apply(dot_, {a, b});
    return workspace_->value_of(products_[0], workspace_->engine().scalars());
}

std::vector<double> VectorSpace::dots(std::size_t first, std::size_t count, Field vector) {
    std::vector<double> products;
    while (products.size() < count) {
        const std::size_t now = std::min(count - products.size(), products_.size());
        for (std::size_t turn = 0; turn * block < now; ++turn)
            workspace_->apply(dots_, {vector, (*this)[first + products.size() + turn * block]},
                              {static_cast<double>(turn)});
        const std::vector<double> scalars = workspace_->engine().scalars();
        for (std::size_t i = 0; i < now; ++i) products.push_back(workspace_->value_of(products_[i], scalars));
    }
    return products;
}

std::vector<double> VectorSpace::remove_parts(std::size_t first, std::size_t count, Field vector) {
    std::vector<double> parts = dots(first, count, vector), opposite(count);
    std::ranges::transform(parts, opposite.begin(), std::negate());
    add(vector, first, opposite);
    return parts;
}

// Classical Gram-Schmidt, which is repeated where much has cancelled. The vector's own length comes with the others.
std::vector<double> VectorSpace::orthonormalise(std::size_t first, std::size_t number) {
    constexpr double safe_share = 1e-2;
    constexpr int most_rounds = 3;
    const Field vector = (*this)[number];
    std::vector<double> parts(number - first + 1);
    for (int round = 0; round < most_rounds && parts.back() == 0; ++round) {
        std::vector<double> found = dots(first, parts.size(), vector);
        const double before = found.back();
        found.pop_back();
        const double left = before - std::inner_product(found.begin(), found.end(), found.begin(), 0.0);
        for (std::size_t i = 0; i < found.size(); ++i) parts[i] += std::exchange(found[i], -found[i]);
        add(vector, first, found);
        if (!(left <= safe_share * before)) parts.back() = std::sqrt(left);
    }
    if (std::isnormal(parts.back())) combine(vector, 0, vector, 1 / parts.back());
    return parts;
}

void VectorSpace::draw(Field to, Step counter) { workspace_->apply(draw_, {to}, {}, {.counter = counter}); }

HostState VectorSpace::read(Field vector) { return workspace_->read_all(vector); }

void VectorSpace::write(Field vector, const HostState& values) {
    for (std::size_t s = 0; s < values.size(); ++s) workspace_->write(vector, s, values[s]);
}

}  // namespace dapple

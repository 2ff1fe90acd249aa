#include "app/run/whole_fields.hpp"

namespace dapple {

WholeFields::WholeFields(Engine& engine, const Problem& problem, const Plan& plan, std::span<std::byte> slab)
    : engine_(engine),
      problem_(problem),
      boxes_(tile(problem.grid.points, plan.observation.slab_points)),
      slab_(slab) {}

void WholeFields::write(std::size_t species, const std::vector<double>& field) const {
    std::size_t next = 0;
    for (const Box& box : boxes_) {
        for (std::size_t i = 0; i < volume(box.extent); ++i) store_real(slab_, problem_.precision, i, field[next++]);
        engine_.write(species, box, slab_);
    }
}

std::vector<double> WholeFields::read(std::size_t species) const {
    std::vector<double> field;
    field.reserve(volume(problem_.grid.points));
    for (const Box& box : boxes_) {
        engine_.read({problem_.species[species].value}, box, slab_);
        for (std::size_t i = 0; i < volume(box.extent); ++i) field.push_back(load_real(slab_, problem_.precision, i));
    }
    return field;
}

}  // namespace dapple

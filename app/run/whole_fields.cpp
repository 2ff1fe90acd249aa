#include "app/run/whole_fields.hpp"

namespace dapple {

WholeFields::WholeFields(Engine& engine, const Problem& problem, const Plan& plan, std::span<std::byte> slab)
    : engine_(engine),
      problem_(problem),
      boxes_(tile(problem.grid.points, std::min(plan.observation.slab_points, HostBudget{}.box_points))),
      slab_(slab) {}

void WholeFields::write(std::size_t species, const HostField<double>& field) const {
    for (const Box& box : boxes_) {
        std::size_t next = 0;
        for (const double value : field.read(box)) store_real(slab_, problem_.precision, next++, value);
        engine_.write(species, box, slab_);
    }
}

HostField<double> WholeFields::read(std::size_t species) const {
    HostField<double> field(problem_.grid.points);
    std::vector<double> values;
    for (const Box& box : boxes_) {
        engine_.read({problem_.species[species].value}, box, slab_);
        values.resize(volume(box.extent));
        for (std::size_t i = 0; i < values.size(); ++i) values[i] = load_real(slab_, problem_.precision, i);
        field.write(box, values);
    }
    return field;
}

}  // namespace dapple

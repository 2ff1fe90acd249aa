#include "tests/support/simulation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>

#include "app/config/overrides.hpp"
#include "app/config/yaml_reader.hpp"
#include "solver/schemes/schemes.hpp"

namespace dapple::test {

namespace {

std::vector<Seat> seats_for(std::size_t shards, std::size_t contexts, const std::shared_ptr<Connection>& connection) {
    std::vector<Seat> seats;
    for (std::size_t i = 0; i < contexts; ++i) {
        const std::size_t first = i * shards / contexts;
        seats.push_back({0, test_device(), {first, (i + 1) * shards / contexts - first}, connection});
    }
    return seats;
}

}  // namespace

Configuration configure(const std::string& yaml, const std::vector<std::string>& settings) {
    Value document = parse_yaml(yaml, "model.yaml");
    apply_overrides(document, settings);
    return read_configuration(std::move(document), {{Path(".")}});
}

const DeviceInfo& test_device() {
    static const DeviceInfo device = [] {
        DeviceInfo best = by_preference(list_devices()).at(0);
        fmt::print("testing on {}\n", best.name);
        return best;
    }();
    return device;
}

std::string unit_domain(const std::vector<std::size_t>& points) {
    return fmt::format("domain: {{size: [{0}], points: [{0}]}}\n", fmt::format("{}", fmt::join(points, ", ")));
}

Simulation::Simulation(const std::string& yaml, const std::vector<std::string>& settings, const PlanOptions& options,
                       std::size_t contexts, const std::shared_ptr<Connection>& connection)
    : configuration(configure(yaml, settings)),
      plan(make_plan(problem, test_device().limits, options)),
      engine(problem, plan, seats_for(options.shards, contexts, connection)) {
    engine.start_from_formulas();
}

Field Simulation::field(const std::string& name) {
    std::optional<NodeId> formula;
    for (const Species& species : problem.species) formula = species.name == name ? species.value : formula;
    for (const NamedFormula& output : problem.output_fields) formula = output.name == name ? output.formula : formula;
    std::vector<std::byte> slab(plan.buffers[plan.observation.staging].bytes);
    Field values;
    for (const Box& box : tile(problem.grid.points, plan.observation.slab_points)) {
        engine.read({formula.value()}, box, slab);
        for (std::size_t i = 0; i < volume(box.extent); ++i) values.push_back(load_real(slab, problem.precision, i));
    }
    return values;
}

void Simulation::set_state(const std::vector<Field>& fields, Step step) {
    std::vector<std::byte> slab(plan.buffers[plan.observation.staging].bytes);
    for (std::size_t species = 0; species < fields.size(); ++species) {
        auto next = fields[species].begin();
        for (const Box& box : tile(problem.grid.points, plan.observation.slab_points)) {
            for (std::size_t i = 0; i < volume(box.extent); ++i) store_real(slab, problem.precision, i, *next++);
            engine.write(species, box, slab);
        }
    }
    engine.start_from_written(step);
}

std::vector<Field> Simulation::state() {
    std::vector<Field> fields;
    for (const Species& species : problem.species) fields.push_back(field(species.name));
    return fields;
}

Simulation& Simulation::run_to_end() {
    engine.advance(configuration.end - engine.step());
    return *this;
}

std::vector<double> Simulation::diagnostics() {
    const std::span<const double> values = engine.diagnostics();
    return {values.begin(), values.end()};
}

Field Simulation::sample(const std::function<double(double, double, double)>& function) const {
    const Grid& grid = problem.grid;
    Field values;
    for (const Box& point : tile(grid.points, 1)) {
        const auto at = [&](std::size_t axis) {
            return grid.first_point(axis) + static_cast<double>(point.first.at(axis)) * grid.spacing(axis);
        };
        values.push_back(function(at(0), at(1), at(2)));
    }
    return values;
}

void expect_stopping_changes_no_bit(Simulation& run) {
    const std::vector<Field> start = run.state(), straight = run.run_to_end().state();
    std::mt19937 random(3);
    for (const unsigned longest : {1U, 4U, 9U}) {
        run.set_state(start);
        while (run.engine.step() < run.configuration.end) {
            run.engine.advance(std::min<Step>(1 + random() % longest, run.configuration.end - run.engine.step()));
            if (random() % 3 == 0) continue;
            // Whatever the device holds besides the fields must not matter.
            const Step step = run.engine.step();
            const std::vector<Field> saved = run.state();
            run.engine.advance(3);
            run.set_state(saved, step);
        }
        EXPECT_EQ(run.state(), straight);
    }
}

std::string shipped_model(const std::string& name) { return read_start("configs/" + name + ".yaml", 1 << 16); }

double distance(const Field& a, const Field& b) {
    double greatest = a.size() == b.size() && !a.empty() ? 0 : NAN;
    for (std::size_t i = 0; i < a.size() && !std::isnan(greatest); ++i) {
        if (!(std::abs(a[i] - b[i]) <= greatest)) greatest = std::abs(a[i] - b[i]);
    }
    return greatest;
}

Field random_field(std::size_t count, std::mt19937& random) {
    Field values(count);
    for (double& value : values) value = static_cast<double>(random() >> 8U) / (1U << 24U);  // exact as floats
    return values;
}

ScratchDirectory::ScratchDirectory() {
    std::string name = std::filesystem::temp_directory_path() / "dapple-test-XXXXXX";
    path = mkdtemp(name.data());
}

ScratchDirectory::~ScratchDirectory() { std::filesystem::remove_all(path); }

}  // namespace dapple::test

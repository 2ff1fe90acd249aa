#pragma once

#include "solver/model/identity.hpp"
#include "solver/runtime/engine.hpp"

namespace dapple {

/// By species, one value for each point.
using HostState = std::vector<std::vector<double>>;

/// A problem on one device, with programs of a caller's own. It takes no steps by itself.
class Workspace {
public:
    /// `plan_programs` may be called more than once. Throws DeviceError if the plan does not fit.
    Workspace(Problem problem, Assignment device, const std::function<void(Planning&)>& plan_programs,
              bool keeps_outputs = false);
    Workspace(const Workspace&) = delete;
    Workspace& operator=(const Workspace&) = delete;

    [[nodiscard]] const Problem& problem() const { return problem_; }
    [[nodiscard]] const Plan& plan() const { return plan_; }
    Engine& engine() { return *engine_; }

    /// Whether the other differs from the problem that it was given only in the values of parameters and inputs.
    [[nodiscard]] bool serves(const Problem& other) const;
    /// Of a problem that it serves.
    void take_inputs(const Problem& other);
    /// As Engine::set_parameters().
    void set_parameters(const std::vector<double>& values);

    /// With these fields in place of those that the program was written for.
    void apply(ProgramId program, const std::vector<Field>& fields = {}, const std::array<double, 8>& numbers = {},
               ProgramCall call = {});
    /// The value of a leaf of Op::scalar, among the engine's scalars().
    [[nodiscard]] double value_of(NodeId scalar, const std::vector<double>& scalars) const {
        return scalars[plan_.graph[scalar].index];
    }

    // A field that holds one value for each species.
    void save_state(Field to) { apply(save_, {to}); }
    void load_state(Field from) { apply(load_, {from}); }

    void clear(Field field);
    /// to = a from + b to, for fields of one value.
    void add_multiple(Field to, double a, Field from, double b) { apply(add_, {to, from}, {a, b}); }

    // One value for each point, x fastest.
    std::vector<double> read_species(std::size_t species) { return read_output(problem_.species[species].value); }
    std::vector<double> read_output(NodeId field);
    void write_species(std::size_t species, std::span<const double> values);
    std::vector<double> read(Field field, std::size_t part = 0);
    HostState read_all(Field field);
    void write(Field field, std::size_t part, std::span<const double> values);

private:
    void plan_copies(Planning& planning);

    Problem problem_;
    Identity structure_;
    Plan plan_;
    ProgramId save_ = 0, load_ = 0, swap_ = 0, add_ = 0;
    std::optional<Engine> engine_;
};

/// The present ones.
std::vector<double> parameter_values(const Problem& problem);

}  // namespace dapple

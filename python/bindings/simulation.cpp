#include <fmt/format.h>
#include <nanobind/stl/complex.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <atomic>
#include <mutex>
#include "python/bindings/arrays.hpp"
#include "solver/opencl/connection.hpp"
#include "solver/sensitivity/adjoint.hpp"
#include "solver/steady/state_analysis.hpp"
#include "solver/support/slow_work.hpp"
#include "workflow/config/request.hpp"
#include "workflow/config/yaml_reader.hpp"
#include "workflow/config/yaml_writer.hpp"
#include "workflow/output/frame_picture.hpp"
#include "workflow/pictures/png_file.hpp"
#include "workflow/run/forecast.hpp"
#include "workflow/run/pace.hpp"

namespace dapple {
namespace {

Value read_open_ended(const RunRequest& request) {
    Value document = read_target(request);
    apply_request(document, request);
    if (Value& time = document.section("time"); time.one_of({"end", "steps"}) == nullptr) time.or_default("steps", "0");
    return document;
}

/// A configuration that needs only stored_inputs(). What the user left to Dapple stays so, since a parameter may be set
/// only to values that lead to the same choices.
std::string self_contained(const Configuration& configuration, Value written) {
    Value resolved = parse_yaml(configuration.resolved, "the resolved configuration");
    for (const auto& [section, key] :
         {std::pair("domain", "method"), {"time", "scheme"}, {"time", "reaction"}, {"time", "substeps"}}) {
        if (written.section(section).find(key) == nullptr) resolved.section(section).erase(key);
    }
    if (Value* inputs = resolved.find("inputs")) {
        for (Value& entry : inputs->entries()) entry.erase("dataset");
    }
    return to_yaml(resolved);
}

/// Simulations on one device share its context, and so the kernels that have been built and checked there.
std::unique_ptr<Simulation> start_simulation(const Configuration& configuration, Listener& listener) {
    constexpr std::size_t most_kernels = 500;
    static std::mutex mutex;
    // Never destroyed, since the driver may have gone by then.
    static auto& connections = *new std::map<std::size_t, std::shared_ptr<Connection>>();
    const std::lock_guard lock(mutex);
    std::unique_ptr<Simulation> simulation;
    on_fit_devices(configuration.devices, listener, [&] {
        Placement placement = place(configuration.problem, configuration.devices, list_devices(), listener);
        Assignment& first = placement.assignments[0];
        std::shared_ptr<Connection>& shared = connections[first.device.index];
        if (!shared || shared->checked_kernels.size() > most_kernels) shared = connect(first.device);
        first.connection = shared;
        try {
            const SlowWorkNote slow(listener, building_kernels);
            simulation = std::make_unique<Simulation>(configuration.problem, std::move(placement));
            simulation->start();
        } catch (const DeviceError&) {
            shared.reset();
            throw;
        }
    });
    return simulation;
}

std::vector<Values> to_arrays(std::vector<std::vector<double>> fields) {
    std::vector<Values> arrays;
    arrays.reserve(fields.size());
    for (std::vector<double>& values : fields) arrays.push_back(to_array(std::move(values)));
    return arrays;
}

class BoundSimulation {
public:
    BoundSimulation(const RunRequest& request, nb::handle reporter) {
        const SignalGuard guard;
        Call call(reporter, false);
        call.run([&] {
            const Value document = read_open_ended(request);
            Configuration configuration = read_configuration(document, {{Path(request.target).parent_path()}});
            model_ = self_contained(configuration, document);
            for (const InputSource& source : configuration.input_sources) {
                if (!source.distortion.empty()) call.warn(fmt::format("input {}: {}", source.name, source.distortion));
            }
            simulation_ = start_simulation(configuration, call);
            as_built_ = std::move(configuration.problem);
            picture_ranges_ = std::move(configuration.picture_ranges);
        });
    }

    /// Runs work on the simulation without the GIL.
    template <class Work>
    auto with(const Work& work) {
        if (is_busy_.exchange(true)) throw std::runtime_error("this simulation is busy in another call");
        const auto release = [](std::atomic<bool>* flag) { *flag = false; };
        const std::unique_ptr<std::atomic<bool>, decltype(release)> busy(&is_busy_);
        const nb::gil_scoped_release released;
        return work(*simulation_);
    }

    /// As it was built, for what never changes.
    [[nodiscard]] const Problem& problem() const { return as_built_; }

    [[nodiscard]] const std::string& model() const { return model_; }

    /// `screen` is None, or takes a PNG of the fields now and then.
    void advance_to(double time, nb::handle reporter, nb::handle screen) {
        const Stopwatch elapsed;
        double next_picture = screen.is_none() ? INFINITY : least_pause;
        Call call(reporter, false);
        with([&](Simulation& simulation) {
            const double start = simulation.time();
            Forecast forecast(simulation, time, false, call);
            const auto take_steps = [&](Step target) {
                pace_.advance(simulation, target);
                forecast.update();
                if (elapsed.seconds() > next_picture && simulation.step() < target) {
                    const double pause = show(simulation, screen);
                    next_picture = elapsed.seconds() + pause;
                }
                if (const auto retreat = simulation.take_retreat(); retreat && !retreat->reason.empty())
                    call.warn(retreat->reason);
                for (const std::string& notice : simulation.take_notices()) call.note(notice);
                if (call.wants_progress())
                    call.progress((simulation.time() - start) / (time - start),
                                  fmt::format("t = {:.6g}", simulation.time()), "");
            };
            try {
                simulation.advance_to(time, take_steps);
            } catch (const nb::python_error&) {
                simulation.check_last_step();
                simulation.take_retreat();
                throw;
            }
        });
    }

    std::vector<Values> rates() {
        const SignalGuard guard;
        return to_arrays(with([&](Simulation& simulation) { return analysis_.rates(simulation); }));
    }

    void steady(nb::handle reporter) {
        const SignalGuard guard;
        Call call(reporter, false);
        with([&](Simulation& simulation) { analysis_.make_steady(simulation, call); });
    }

    using Mode = std::tuple<std::complex<double>, std::vector<Values>, std::vector<Values>>;

    std::vector<Mode> eigenmodes(std::size_t count, nb::handle reporter) {
        const SignalGuard guard;
        Call call(reporter, false);
        std::vector<Mode> modes;
        for (Eigenmode& mode :
             with([&](Simulation& simulation) { return analysis_.eigenmodes(simulation, count, call); }))
            modes.emplace_back(mode.value, to_arrays(std::move(mode.real)), to_arrays(std::move(mode.imaginary)));
        return modes;
    }

    nb::bytes picture() {
        const std::string png = with([&](Simulation& simulation) { return draw(simulation); });
        return nb::bytes(png.data(), png.size());
    }

private:
    std::string draw(Simulation& simulation) const {
        simulation.settle();
        const Problem& own = simulation.problem();
        FramePicture picture(FrameLayout::of(own), picture_ranges_);
        std::vector<std::byte> values;
        picture.set(read_surfaces(simulation, mesh_of_outputs(own)));
        const std::vector<NodeId> fields = roots_of(output_fields_of(own, false));
        for (const Box& piece : tile_sharing_planes(own.grid.points, simulation.plan().observation.staging_points)) {
            if (fields.empty()) break;
            values.resize(volume(piece.extent) * fields.size() * real_bytes(own.precision));
            simulation.read(fields, piece, values);
            picture.add(piece, values);
        }
        return encode_png(picture.draw(fmt::format("t = {:.12g}", simulation.time())));
    }

    /// Returns the seconds until the next picture, so that pictures take at most a fiftieth of the time.
    double show(Simulation& simulation, nb::handle screen) const {
        constexpr double pause_per_work = 50;
        const Stopwatch work;
        const std::string png = draw(simulation);
        const nb::gil_scoped_acquire acquired;
        screen(nb::bytes(png.data(), png.size()));
        return std::max(least_pause, pause_per_work * work.seconds());
    }

    static constexpr double least_pause = 0.25;

    std::unique_ptr<Simulation> simulation_;
    std::map<std::string, Bounds> picture_ranges_;
    Problem as_built_;
    std::string model_;
    Pace pace_;
    StateAnalysis analysis_;
    std::atomic<bool> is_busy_ = false;
};

/// A method of Simulation, or a function of one, as a method of the binding.
template <class... Arguments, class Work>
auto method(Work work) {
    return [work](BoundSimulation& bound, Arguments... arguments) {
        return bound.with([&](Simulation& simulation) { return std::invoke(work, simulation, arguments...); });
    };
}

std::vector<std::vector<double>> coordinates_of(const BoundSimulation& bound) {
    const Grid& grid = bound.problem().box();
    std::vector<std::vector<double>> axes(grid.dimensions);
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
        for (std::size_t i = 0; i < grid.points.at(axis); ++i)
            axes[axis].push_back(grid.first_point(axis) + static_cast<double>(i) * grid.spacing(axis));
    }
    return axes;
}

/// Of a species or an output field on a surface: the place of each vertex among its values, and the points, normals,
/// areas and elements of the mesh, all flat. Else nothing.
std::vector<Values> surface_of(const BoundSimulation& bound, const std::string& name) {
    const Problem& problem = bound.problem();
    const auto species = std::ranges::find(problem.species, name, &Species::name);
    const auto field = std::ranges::find(problem.output_fields, name, &NamedFormula::name);
    const Location location = species != problem.species.end()       ? species->location
                              : field != problem.output_fields.end() ? location_of_output(problem, field->formula)
                                                                     : Location{};
    if (!location.is_surface) return {};
    const std::shared_ptr<const SurfaceNet> net = SurfaceNets::of(problem, location.region);
    SurfaceMesh mesh;
    mesh.append(problem.box(), *net, location.region);
    std::vector<double> places, points, normals;
    for (const SurfaceNet::Vertex& vertex : net->vertices) {
        places.push_back(static_cast<double>(index_on_device(problem, vertex, places.size())));
        points.insert(points.end(), vertex.position.begin(), vertex.position.end());
        normals.insert(normals.end(), vertex.normal.begin(), vertex.normal.end());
    }
    return {to_array(places), to_array(points), to_array(normals), to_array(mesh.areas),
            to_array({mesh.elements.begin(), mesh.elements.end()})};
}

std::vector<double> tips_of(Simulation& simulation) {
    if (simulation.problem().tips.empty()) throw InputError("the model has no diagnostics.tips");
    std::vector<double> rows;
    for (const auto& [position, sign] : simulation.tips())
        rows.insert(rows.end(), {position[0], position[1], position[2], static_cast<double>(sign)});
    return rows;
}

void start_again(Simulation& simulation, const std::map<std::string, GivenValues>& given, bool records_course) {
    Snapshot::Fields fields;
    for (const auto& [name, values] : given) fields[name] = to_vector(values);
    simulation.start_again(fields, records_course);
}

Adjoint make_adjoint(BoundSimulation& bound, const std::vector<std::string>& by,
                     const std::vector<std::pair<std::string, bool>>& observed, nb::handle reporter) {
    std::vector<Adjoint::Observed> own;
    own.reserve(observed.size());
    for (const auto& [name, is_column] : observed) own.push_back({name, is_column});
    Adjoint adjoint(by, own);
    Call call(reporter, false);
    bound.with([&](Simulation& simulation) { adjoint.check(simulation, call); });
    return adjoint;
}

using GivenSeed = std::tuple<Moment, std::size_t, GivenValues, double>;

std::vector<Values> take_gradient(BoundSimulation& bound, Adjoint& adjoint, const std::vector<GivenSeed>& given,
                                  bool is_tested, nb::handle reporter) {
    const SignalGuard guard;
    std::vector<Seed> seeds;
    seeds.reserve(given.size());
    for (const auto& [moment, observed, weights, value] : given)
        seeds.push_back({moment, observed, to_vector(weights), value});
    Call call(reporter, false);
    return to_arrays(bound.with(
        [&](Simulation& simulation) { return adjoint.gradient(simulation, std::move(seeds), call, is_tested); }));
}

}  // namespace

void bind_simulation(nb::module_& module) {
    using Bound = BoundSimulation;
    using Name = const std::string&;
    const nb::class_<Moment> moment(module, "Moment");
    const nb::class_<Adjoint> adjoint(module, "Adjoint");
    nb::class_<Bound>(module, "Simulation")
        .def(nb::init<const RunRequest&, nb::handle>())
        .def("species", [](const Bound& bound) { return bound.problem().own_names(); })
        .def("output_fields", [](const Bound& bound) { return names_of(bound.problem().output_fields); })
        .def("columns", [](const Bound& bound) { return names_of(bound.problem().diagnostics); })
        .def("is_single", [](const Bound& bound) { return bound.problem().precision == Precision::float32; })
        .def("coordinates", coordinates_of)
        .def("surface", surface_of)
        .def("device", method([](Simulation& own) { return own.placement().assignments[0].device.name; }))
        .def("time", method(&Simulation::time))
        .def("dt", method([](Simulation& own) {
                 return own.problem().clock.is_automatic ? std::nullopt : std::optional(own.problem().clock.dt);
             }))
        .def("set_dt", method<double>(&Simulation::set_dt))
        .def("advance_to", &Bound::advance_to, nb::arg(), nb::arg(), nb::arg().none())
        .def("field", [](Bound& bound, Name name) { return to_array(method<Name>(&Simulation::field)(bound, name)); })
        .def("set_field", method<Name, const GivenValues&>([](Simulation& own, Name name, const GivenValues& values) {
                 own.set_field(name, {values.data(), values.size()});
             }))
        .def("parameters", method(&Simulation::parameters))
        .def("assigned_parameters", method(&Simulation::assigned_parameters))
        .def("set_parameters", method<const ParameterValues&>(&Simulation::set_parameters))
        .def("input", [](Bound& bound, Name name) { return to_array(method<Name>(&Simulation::input)(bound, name)); })
        .def("set_input", method<Name, const GivenValues&>([](Simulation& own, Name name, const GivenValues& values) {
                 own.set_input(name, {values.data(), values.size()});
             }))
        .def("input_names", method(&Simulation::input_names))
        .def("start_again", method<const std::map<std::string, GivenValues>&, bool>(start_again))
        .def("moment", method(&Simulation::moment))
        .def("rates", &Bound::rates)
        .def("steady", &Bound::steady)
        .def("eigenmodes", &Bound::eigenmodes)
        .def("adjoint", make_adjoint)
        .def("gradient", take_gradient)
        .def("model", &Bound::model)
        .def("inputs", [](const Bound& bound) { return stored_inputs(bound.problem()); })
        .def("diagnostics", method([](Simulation& own) {
                 const auto values = own.diagnostics();
                 return std::vector(values.begin(), values.end());
             }))
        .def("tips", [](Bound& bound) { return to_array(bound.with(tips_of)); })
        .def("snapshot", method(&Simulation::snapshot))
        .def("restore", method<const Snapshot&>(&Simulation::restore))
        .def("picture", &Bound::picture);
}

}  // namespace dapple

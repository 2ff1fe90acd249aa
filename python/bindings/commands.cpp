#include <fmt/format.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include "python/bindings/arrays.hpp"
#include "solver/support/text.hpp"
#include "workflow/branch/branch.hpp"
#include "workflow/branch/run_stability.hpp"
#include "workflow/config/embedded.hpp"
#include "workflow/converge/converge.hpp"
#include "workflow/describe/stability_report.hpp"
#include "workflow/gradient/gradient.hpp"
#include "workflow/movie/movie.hpp"
#include "workflow/run/run.hpp"
#include "workflow/sweep/sweep.hpp"

namespace dapple {
namespace {

class SignalHooks final : public RunHooks {
public:
    void after_starting() override { guard_.restore(); }

private:
    SignalGuard guard_;
};

nb::bytes path_bytes(const Path& path) { return nb::bytes(path.c_str()); }

nb::bytes run_model(const RunRequest& request, std::optional<Step> max_steps, std::optional<double> wall_seconds,
                    nb::handle reporter) {
    SignalHooks hooks;
    Call call(reporter, true, {max_steps, wall_seconds});
    Path directory;
    call.run([&] {
        directory =
            (!request.text && std::filesystem::is_directory(request.target) ? resume : run)(request, call, call, hooks)
                .directory;
    });
    return path_bytes(directory);
}

nb::bytes sweep_model(const RunRequest& request, const std::vector<std::string>& variations, bool is_chain,
                      nb::handle reporter) {
    const SignalGuard guard;
    Call call(reporter, true);
    Path directory;
    SweepHooks hooks;
    call.run([&] { directory = run_sweep({request, variations, {}, is_chain}, call, call, hooks).directory; });
    return path_bytes(directory);
}

std::string converge_model(const RunRequest& request, double tolerance, nb::handle reporter) {
    const SignalGuard guard;
    Call call(reporter, false);
    std::string found;
    call.run([&] { found = converge(request, tolerance, call).dump(); });
    return found;
}

using Slopes = std::vector<std::pair<std::string, Values>>;

std::tuple<double, Slopes> differentiate_model(const RunRequest& request, const std::string& of,
                                               const std::vector<std::string>& by, nb::handle reporter) {
    const SignalGuard guard;
    Call call(reporter, false);
    RunGradient found;
    call.run([&] { found = differentiate_run(request, of, by, call); });
    std::vector<std::size_t> shape = found.grid.on_axes(found.grid.points);
    std::ranges::reverse(shape);
    Slopes slopes;
    for (auto& [name, values] : found.slopes)
        slopes.emplace_back(name, values.size() == 1 ? to_array(values) : to_array(std::move(values), shape));
    return {found.value, std::move(slopes)};
}

nb::bytes follow_model(const RunRequest& request, const std::string& variation, std::size_t points,
                       std::size_t branches, nb::handle reporter) {
    const SignalGuard guard;
    Call call(reporter, true);
    Path directory;
    call.run([&] { directory = follow_branches({request, variation, points, branches}, call, call, [] {}).directory; });
    return path_bytes(directory);
}

std::string analyse_run(const RunRequest& request, std::size_t count, nb::handle reporter) {
    const SignalGuard guard;
    Call call(reporter, false);
    std::string found;
    call.run([&] { found = stability_of_run(request, count, call).dump(); });
    return found;
}

std::string analyse_model(const RunRequest& request) {
    const nb::gil_scoped_release released;
    Value document = read_target(request);
    apply_request(document, request);
    const Medium medium = read_medium(std::move(document), Path(request.target).parent_path());
    return report_stability(medium.problem, analyse_stability(medium)).dump();
}

nb::bytes make_movie(const nb::bytes& directory, const std::optional<nb::bytes>& output,
                     std::vector<std::string> fields, std::optional<double> frames_per_second, nb::handle reporter) {
    MovieRequest request{directory.c_str(), {}, std::move(fields), frames_per_second};
    if (output) request.output = output->c_str();
    Call call(reporter, false);
    Path path;
    call.run([&] { path = write_movie(request, call).path; });
    return path_bytes(path);
}

std::string shipped_model(const std::string& name) {
    std::vector<std::string> names;
    for (const auto& [known, text] : model_files()) {
        if (known == name) return std::string(text);
        names.emplace_back(known);
    }
    throw InputError(fmt::format("there is no model '{}'{}", name, advice_among(name, names)));
}

}  // namespace

void bind_commands(nb::module_& module) {
    const auto of_bytes = [](const std::optional<nb::bytes>& path) {
        return path ? std::optional(std::string(path->c_str(), path->size())) : std::nullopt;
    };
    const auto make = [of_bytes](RunRequest* request, const nb::bytes& target, std::optional<std::string> text,
                                 std::vector<std::string> settings, const std::optional<nb::bytes>& output,
                                 const std::optional<nb::bytes>& from, bool is_fresh,
                                 const std::map<std::string, Labelled<GivenValues>>& arrays) {
        new (request) RunRequest{of_bytes(target).value_or(""),
                                 std::move(settings),
                                 of_bytes(output),
                                 {},
                                 of_bytes(from),
                                 is_fresh,
                                 std::move(text)};
        for (const auto& [name, labelled] : arrays) request->arrays[name] = to_given_array(labelled);
    };
    nb::class_<RunRequest>(module, "Request")
        .def("__init__", make, nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg(),
             nb::arg());
    module.def("run", run_model, nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg());
    module.def("movie", make_movie, nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none(), nb::arg());
    module.def("sweep", sweep_model)
        .def("converge", converge_model)
        .def("gradient", differentiate_model)
        .def("branch", follow_model)
        .def("stability_of_run", analyse_run)
        .def("stability", analyse_model)
        .def("shipped_model", shipped_model);
}

}  // namespace dapple

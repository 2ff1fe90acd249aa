#include <fmt/format.h>

#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "app/commands/commands.hpp"
#include "app/console.hpp"
#include "app/kernel_cache.hpp"
#include "app/ranks/launch.hpp"
#include "app/ranks/team.hpp"
#include "solver/opencl/connection.hpp"
#include "solver/support/errors.hpp"

namespace dapple {
namespace {

int build_for_parent(const char* device) try {
    std::optional<Connection> connection;
    serve_builds([&](const std::string& source) {
        if (!connection) connection.emplace(std::stoul(device));
        connection->build(source);
    });
    return 0;
} catch (const std::exception&) {
    return static_cast<int>(ExitCode::device);  // the parent meets the same error, and reports it
}

ExitCode run_and_report(int argc, char** argv) {
    Options options;
    const auto fail = [&](ExitCode code, const std::string& message) {
        warn("dapple: " + message);
        try {
            if (options.json)
                print_json({{"status", "error"}, {"exit_code", static_cast<int>(code)}, {"message", message}});
        } catch (const FileError& error) {
            warn(error.what());
        }
        return code;
    };
    try {
        choose_kernel_cache(argv);
        join_ranks(argc, argv);
        return ranks().rank() == 0 ? dispatch(argc, argv, options) : static_cast<ExitCode>(serve());
    } catch (const InputError& error) {
        return fail(ExitCode::bad_input, error.what());
    } catch (const Divergence& error) {
        return fail(ExitCode::diverged, error.what());
    } catch (const DeviceError& error) {
        return fail(ExitCode::device, error.what());
    } catch (const std::bad_alloc&) {
        return fail(ExitCode::device, "the host is out of memory");
    } catch (const FileError& error) {
        return fail(ExitCode::file_system, error.what());
    } catch (const std::filesystem::filesystem_error& error) {
        return fail(ExitCode::file_system,
                    fmt::format("cannot use {}: {}", error.path1().string(), error.code().message()));
    } catch (const std::exception& error) {
        return fail(ExitCode::defect, fmt::format("internal error: {}", error.what()));
    }
}

}  // namespace
}  // namespace dapple

int main(int argc, char** argv) {
    if (argc == 3 && argv[1] == dapple::builder_argument) return dapple::build_for_parent(argv[2]);
    dapple::name_builder_program("/proc/self/exe");
    // A closed pipe must not end a run, and a file size limit is a full disk.
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
    static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
    const dapple::ExitCode code = dapple::run_and_report(argc, argv);
    dapple::leave_ranks(static_cast<int>(code), code != dapple::ExitCode::device && code != dapple::ExitCode::defect);
    return static_cast<int>(code);
}

#pragma once

#include <optional>
#include <string>
#include <vector>
#include "workflow/config/request.hpp"

namespace dapple {

enum class ExitCode {
    finished = 0,
    defect = 1,
    bad_input = 2,
    diverged = 3,
    device = 4,
    file_system = 5,
    stopped = 75
};

/// The command line, as typed.
struct Options : RunRequest {
    std::vector<std::string> variations, shown_fields;
    std::optional<double> frames_per_second;
    std::optional<std::string> max_steps, wall_time, stop_file, show;
    std::string of;
    std::vector<std::string> by;
    std::size_t eigenvalues = 6, most_points = 200, most_branches = 8;
    double tolerance = 1e-3;

    bool json = false, chain = false, tests_devices = false;
};

/// Parses the command line into `options`, and runs its command.
ExitCode dispatch(int argc, char** argv, Options& options);

ExitCode run_command(const Options& options);
ExitCode resume_command(const Options& options);
ExitCode check_command(const Options& options);
ExitCode devices_command(const Options& options);
ExitCode info_command(const Options& options);
ExitCode movie_command(const Options& options);
ExitCode new_command(const Options& options);
ExitCode schema_command(const Options& options);
ExitCode stability_command(const Options& options);
ExitCode gradient_command(const Options& options);
ExitCode branch_command(const Options& options);
ExitCode converge_command(const Options& options);
ExitCode sweep_command(const Options& options);

}  // namespace dapple

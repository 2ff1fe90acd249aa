#include "workflow/movie/movie.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "app/commands/commands.hpp"
#include "app/console.hpp"
#include "app/console_listener.hpp"

namespace dapple {

ExitCode movie_command(const Options& options) {
    ConsoleListener listener;
    const Movie movie =
        write_movie({options.target, options.output, options.shown_fields, options.frames_per_second}, listener);
    say(fmt::format("wrote {}, with {} frames that play for {:.1f} s", movie.path.string(), movie.frames,
                    movie.seconds));
    if (options.json)
        print_json({{"movie", movie.path.string()}, {"frames", movie.frames}, {"seconds", movie.seconds}});
    return ExitCode::finished;
}

}  // namespace dapple

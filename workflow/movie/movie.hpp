#pragma once

#include "solver/support/files.hpp"
#include "solver/support/listener.hpp"

namespace dapple {

struct MovieRequest {
    Path directory;                       ///< Of a run, which may still go on.
    std::optional<std::string> output{};  ///< By default movie.gif, in that directory.
    std::vector<std::string> fields{};    ///< None for those of the pictures.
    std::optional<double> frames_per_second{};
};

struct Movie {
    Path path;
    std::size_t frames = 0;
    double seconds = 0;
};

/// Draws all frames of a run, each field on one scale, as an animated GIF.
Movie write_movie(const MovieRequest& request, Listener& listener);

}  // namespace dapple

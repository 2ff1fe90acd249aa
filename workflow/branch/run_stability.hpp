#pragma once

#include <nlohmann/json.hpp>
#include "solver/support/listener.hpp"
#include "workflow/config/request.hpp"

namespace dapple {

/// So many eigenvalues about the newest checkpoint of the run that the request names.
nlohmann::ordered_json stability_of_run(const RunRequest& request, std::size_t count, Listener& listener);

}  // namespace dapple

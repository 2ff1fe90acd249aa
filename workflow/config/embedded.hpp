#pragma once

#include "kernels/embedded.hpp"

namespace dapple {

/// The models of configs/.
const EmbeddedFiles& model_files();
/// workflow/config/schema.json.
const EmbeddedFiles& schema_files();

}  // namespace dapple

#pragma once

#include "kernels/embedded.hpp"

namespace dapple {

/// The models of configs/.
const EmbeddedFiles& model_files();
/// The PNG and the PLY files that they read.
const EmbeddedFiles& picture_files();
const EmbeddedFiles& mesh_files();
/// workflow/config/schema.json.
const EmbeddedFiles& schema_files();

}  // namespace dapple

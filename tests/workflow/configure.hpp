#pragma once

#include "tests/support/model_run.hpp"
#include "workflow/config/configuration.hpp"
#include "workflow/config/overrides.hpp"
#include "workflow/config/yaml_reader.hpp"

namespace dapple::test {

inline Configuration configure(const std::string& yaml, const std::vector<std::string>& settings = {}) {
    Value document = parse_yaml(yaml, "model.yaml");
    apply_overrides(document, settings);
    return read_configuration(std::move(document), {{Path(".")}});
}

}  // namespace dapple::test

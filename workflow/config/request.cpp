#include "workflow/config/request.hpp"

#include "workflow/config/overrides.hpp"

namespace dapple {

Path apply_request(Value& document, const RunRequest& request) {
    if (document.kind == Value::Kind::empty) document.refuse("the configuration is empty");
    apply_overrides(document, request.settings);
    if (request.output) {
        Value& output = document.section("output");
        output.erase("directory");
        output.or_default("directory", *request.output).place = "--output";
    }
    return configured_directory(document, request.target);
}

DeviceRequest requested_devices(const RunRequest& request, const Configuration& configuration) {
    return request.devices ? read_device_request({Value::Kind::scalar, *request.devices, {}, "", "", "--devices"})
                           : configuration.devices;
}

}  // namespace dapple

#include <filesystem>
#include "python/bindings/call.hpp"
#include "solver/opencl/connection.hpp"
#include "solver/support/errors.hpp"

namespace dapple {
namespace {

template <class Error>
void translate_to(nb::handle type) {
    nb::register_exception_translator(
        [](const std::exception_ptr& thrown, void* own_type) {
            try {
                std::rethrow_exception(thrown);
            } catch (const Error& error) {
                PyErr_SetObject(static_cast<PyObject*>(own_type), to_text(error.what()).ptr());
            }
        },
        type.inc_ref().ptr());
}

}  // namespace
}  // namespace dapple

NB_MODULE(_core, module) {
    using namespace dapple;
    const nb::module_ errors = nb::module_::import_("dapple.errors");
    translate_to<InputError>(errors.attr("InputError"));
    translate_to<Divergence>(errors.attr("Divergence"));
    translate_to<DeviceError>(errors.attr("DeviceError"));
    translate_to<FileError>(PyExc_OSError);
    translate_to<std::filesystem::filesystem_error>(PyExc_OSError);
    nb::set_leak_warnings(false);  // notebooks keep objects until the end
    module.attr("version") = DAPPLE_VERSION;
    const auto package = nb::cast<nb::bytes>(nb::module_::import_("os").attr("fsencode")(errors.attr("__file__")));
    name_builder_program(std::filesystem::path(package.c_str()).parent_path() / "bin/dapple");
    keep_idle_connections();
    bind_commands(module);
    bind_snapshot(module);
    bind_simulation(module);
}

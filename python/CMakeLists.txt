find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_core PRIVATE dapple_workflow dapple_warnings ${CMAKE_DL_LIBS})
set_target_properties(nanobind-static PROPERTIES UNITY_BUILD OFF)

# A cluster's modules and conda keep libraries where the loader does not look.
set_target_properties(_core dapple PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS _core DESTINATION dapple)
install(TARGETS dapple DESTINATION dapple/bin)
if(SKBUILD)
  install(PROGRAMS scripts/dapple DESTINATION ${SKBUILD_SCRIPTS_DIR})
endif()

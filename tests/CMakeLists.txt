find_package(GTest REQUIRED)
find_library(FFTW_LIBRARY fftw3 REQUIRED)
# The distribution's Python, which has its pytest and h5py.
find_program(TEST_PYTHON python3 HINTS /usr/bin REQUIRED)

# One program of tests for each library that it links.
function(add_test_program name)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE test_support GTest::gmock_main)
  target_precompile_headers(${name} REUSE_FROM test_support)
endfunction()

# Clang shares precompiled headers only between targets that agree on this.
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
if(NOT DAPPLE_SANITIZE)
  add_compile_options(-O0)
endif()
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_precompile_headers(test_support PRIVATE ${common_headers} <gmock/gmock.h> <random>)
target_link_libraries(test_support PUBLIC dapple_solver GTest::gmock PRIVATE yaml-cpp::yaml-cpp ${FFTW_LIBRARY})

add_test_program(solver_tests solver/*.cpp)
add_test_program(workflow_tests checkpoints/*.cpp workflow/*.cpp)
target_link_libraries(workflow_tests PRIVATE dapple_workflow VTK::IOXML VTK::CommonDataModel VTK::CommonCore)

add_subdirectory(fuzz)

# Preloaded into the program, to fail its OpenCL and file calls from outside, and to stand in for NVIDIA's libraries.
foreach(shim fault_shim cuda_stand_in nvml_stand_in)
  add_library(${shim} MODULE shim/${shim}.cpp)
  target_include_directories(${shim} PRIVATE ${PROJECT_SOURCE_DIR})
  set_target_properties(${shim} PROPERTIES CXX_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${shim} PRIVATE -fno-sanitize=all)
  target_link_options(${shim} PRIVATE -fno-sanitize=all)
  target_link_libraries(${shim} PRIVATE ${CMAKE_DL_LIBS})
endforeach()
target_link_options(cuda_stand_in PRIVATE -Wl,-soname,libcuda.so.1)
target_link_options(nvml_stand_in PRIVATE -Wl,-soname,libnvidia-ml.so.1)
target_sources(cuda_stand_in PRIVATE shim/opencl_cards.cpp)
target_link_libraries(cuda_stand_in PRIVATE OpenCL::OpenCL)

# These go through every fault, size and layout, and most of their time is PoCL's compiler. See tools/test-long.
string(JOIN ":" long_library_tests Subdomains/* Named/Sizes.* RandomSizes/* Shapes/Batches.* Library/RandomEquations.*
  Schemes/Noise.* Vectors/Lanes.* *RaceCheck* Equations/InAShape.* Published/ShapeOrder.* PublishedNiederer.*
  ChoiceOfMethod.* MeasuredStiffness.* Kinds/* Programs.* Controls/Grouping.* Schemes/StoppingWithForcing.*
  Regions.* Spectra.* Tips.* Schemes/Order.* Schemes/Histories.* Cases/LocalValue.* AwkwardGrids/*)
set(long_command_tests test_branches test_gradients test_membranes test_manual
  test_chains test_choice test_coefficients test_converge
  test_device_faults test_devices test_drivers test_file_faults
  test_input_files test_install test_kernel_cache test_language test_links test_microscopes_and_maps test_molecules
  test_manufactured test_random_models test_space test_solved_models test_solves test_shapes test_watching test_sweep_ranks)

include(GoogleTest)
gtest_discover_tests(solver_tests DISCOVERY_MODE PRE_TEST WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  TEST_FILTER "-${long_library_tests}" PROPERTIES TIMEOUT 600)
gtest_discover_tests(solver_tests DISCOVERY_MODE PRE_TEST WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  TEST_FILTER "${long_library_tests}" PROPERTIES TIMEOUT 600 LABELS long)

gtest_discover_tests(workflow_tests DISCOVERY_MODE PRE_TEST WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} PROPERTIES TIMEOUT 600)

file(GLOB command_tests CONFIGURE_DEPENDS cli/test_*.py)
foreach(file IN LISTS command_tests)
  get_filename_component(name ${file} NAME_WE)
  add_test(NAME cli.${name} COMMAND ${TEST_PYTHON} -B -m pytest -q -p no:cacheprovider ${file})
  set_tests_properties(cli.${name} PROPERTIES ENVIRONMENT "DAPPLE=$<TARGET_FILE:dapple>" TIMEOUT 1800 COST 100)
  if(name IN_LIST long_command_tests)
    set_tests_properties(cli.${name} PROPERTIES LABELS long)
  endif()
endforeach()

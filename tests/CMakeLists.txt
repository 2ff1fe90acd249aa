find_package(GTest REQUIRED)
find_library(FFTW_LIBRARY fftw3 REQUIRED)
# The distribution's Python, which has its pytest and h5py.
find_program(TEST_PYTHON python3 HINTS /usr/bin REQUIRED)

file(GLOB test_sources CONFIGURE_DEPENDS app/*.cpp checkpoints/*.cpp solver/*.cpp support/*.cpp)
add_executable(dapple_tests ${test_sources})
target_precompile_headers(dapple_tests PRIVATE ${common_headers} <gmock/gmock.h> <random>)
if(NOT DAPPLE_SANITIZE)
  target_compile_options(dapple_tests PRIVATE -O1)
endif()
target_link_libraries(dapple_tests PRIVATE
  dapple_app GTest::gmock_main ${FFTW_LIBRARY} VTK::IOXML VTK::CommonDataModel VTK::CommonCore)

# Preloaded into the program, to fail its OpenCL and file calls from outside.
add_library(fault_shim MODULE shim/fault_shim.cpp)
set_target_properties(fault_shim PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_options(fault_shim PRIVATE -fno-sanitize=all)
target_link_options(fault_shim PRIVATE -fno-sanitize=all)
target_link_libraries(fault_shim PRIVATE ${CMAKE_DL_LIBS})

# These go through every fault, size and layout, and most of their time is PoCL's compiler. See tools/test-long.
set(long_library_tests "Shards/*:Named/Sizes.*:RandomSizes/*:Shapes/Batches.*:Library/RandomEquations.*:Schemes/Noise.*")
set(long_command_tests test_converge test_device_faults test_devices test_file_faults)

include(GoogleTest)
gtest_discover_tests(dapple_tests DISCOVERY_MODE PRE_TEST WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  TEST_FILTER "-${long_library_tests}" PROPERTIES TIMEOUT 600)
gtest_discover_tests(dapple_tests DISCOVERY_MODE PRE_TEST WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  TEST_FILTER "${long_library_tests}" PROPERTIES TIMEOUT 600 LABELS long)

file(GLOB command_tests CONFIGURE_DEPENDS cli/test_*.py)
foreach(file IN LISTS command_tests)
  get_filename_component(name ${file} NAME_WE)
  add_test(NAME cli.${name} COMMAND ${TEST_PYTHON} -B -m pytest -q -p no:cacheprovider ${file})
  set_tests_properties(cli.${name} PROPERTIES ENVIRONMENT "DAPPLE=$<TARGET_FILE:dapple>" TIMEOUT 1800 COST 100)
  if(name IN_LIST long_command_tests)
    set_tests_properties(cli.${name} PROPERTIES LABELS long)
  endif()
endforeach()

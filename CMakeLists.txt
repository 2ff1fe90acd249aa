cmake_minimum_required(VERSION 3.22)
# The HDF5 and VTK packages probe with a C compiler.
project(Dapple VERSION 0.4.0 LANGUAGES C CXX)

option(DAPPLE_TESTS "Build the tests" ON)
option(DAPPLE_BENCHMARKS "Build the programs that tools/bench needs" ON)
option(DAPPLE_MPI "Run across processes, if MPI is found" ON)
option(DAPPLE_PYTHON "Build the Python module, as pip does" OFF)
option(DAPPLE_WHEEL "With DAPPLE_PYTHON, link few and permissively licensed libraries, as tools/build-wheel does" OFF)
option(DAPPLE_WERROR "Treat compiler warnings in the product as errors" OFF)
option(DAPPLE_UNITY "Compile each library as one file, which is much quicker from scratch" OFF)
option(DAPPLE_FUZZ "Link the targets in tests/fuzz with libFuzzer, as tools/fuzz does" OFF)
set(DAPPLE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# The kernels do the heavy work, and are compiled as the program runs. More would only slow the build.
string(REPLACE "-O3" "-O1" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# The libraries also go into the Python module, which shares its process with other copies of HDF5 and VTK.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_UNITY_BUILD ${DAPPLE_UNITY})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Tables and times computed on the host must round alike on every machine that continues a run.
add_compile_options(-ffp-contract=off)
if(DAPPLE_SANITIZE)
  add_compile_options(-fsanitize=${DAPPLE_SANITIZE} -fno-sanitize-recover=all -g1 -O0 -D_GLIBCXX_ASSERTIONS
    -DDAPPLE_SANITIZED)
  add_link_options(-fsanitize=${DAPPLE_SANITIZE})
endif()

if(DAPPLE_WHEEL)
  include(cmake/wheel.cmake)
endif()
find_package(CLI11 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(Freetype REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C HL)
if(DAPPLE_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI COMPONENTS CXX)
endif()
find_package(nlohmann_json REQUIRED)
find_package(OpenCL REQUIRED)
find_package(PNG REQUIRED)
find_package(Threads REQUIRED)
find_package(TIFF REQUIRED)
find_package(VTK REQUIRED COMPONENTS IOXML IOXMLParser CommonDataModel CommonCore CommonMisc)
find_package(yaml-cpp REQUIRED)
find_file(DAPPLE_FONT DejaVuSansMono.ttf REQUIRED PATHS /usr/share/fonts $ENV{CONDA_PREFIX}/fonts
  PATH_SUFFIXES truetype/dejavu dejavu dejavu-sans-mono-fonts truetype TTF)
find_path(VKFFT_INCLUDE_DIR vkFFT.h PATH_SUFFIXES vkFFT vkfft REQUIRED)
if(NOT TARGET yaml-cpp::yaml-cpp)
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

add_library(dapple_warnings INTERFACE)
target_compile_options(dapple_warnings INTERFACE
  -Wall -Wextra -Wpedantic -Wconversion -Wshadow $<$<BOOL:${DAPPLE_WERROR}>:-Werror>)

# Parsing these takes longer than compiling most files.
set(common_headers <algorithm> <array> <cmath> <complex> <filesystem> <functional> <list> <map> <memory> <optional> <set>
  <span> <string> <unordered_map> <variant> <vector> <fmt/format.h> <fmt/ranges.h>)

# A static library of every source file under a folder.
function(add_folder_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(dapple_${folder} STATIC ${sources})
  target_include_directories(dapple_${folder} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(dapple_${folder} PRIVATE dapple_warnings)
  target_precompile_headers(dapple_${folder} PRIVATE ${common_headers})
endfunction()

include(cmake/embed.cmake)

add_folder_library(solver)
embed_files(dapple_solver kernels/embedded.hpp kernel_files kernels/*/*.cl)
target_include_directories(dapple_solver SYSTEM PRIVATE ${VKFFT_INCLUDE_DIR})
target_link_libraries(dapple_solver PUBLIC fmt::fmt Threads::Threads PRIVATE OpenCL::OpenCL Eigen3::Eigen ${CMAKE_DL_LIBS})
# VkFFT is one very large header that only prints kernel text; optimising it takes minutes and gains nothing.
set_source_files_properties(solver/opencl/library_transform.cpp PROPERTIES COMPILE_OPTIONS "-O0;-fno-sanitize=all"
  SKIP_PRECOMPILE_HEADERS ON)

add_folder_library(checkpoints)
target_link_libraries(dapple_checkpoints PUBLIC dapple_solver PRIVATE HDF5::HDF5)

# A shape takes hundreds of samples in each cut cell.
set_source_files_properties(solver/model/local/cell_cutter.cpp solver/model/local/shape_probe.cpp
  PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)

add_folder_library(workflow)
embed_files(dapple_workflow workflow/config/embedded.hpp model_files configs/*.yaml)
embed_files(dapple_workflow workflow/config/embedded.hpp picture_files configs/*.png)
embed_files(dapple_workflow workflow/config/embedded.hpp mesh_files configs/*.ply)
embed_files(dapple_workflow workflow/config/embedded.hpp schema_files workflow/config/schema.json)
embed_files(dapple_workflow workflow/pictures/font.hpp font_files ${DAPPLE_FONT})
# Its filter must run in vector lanes to keep up with a GPU.
set_source_files_properties(workflow/run/resolution/spectral_tail.cpp PROPERTIES COMPILE_OPTIONS -O3
  SKIP_PRECOMPILE_HEADERS ON)
target_compile_definitions(dapple_workflow PUBLIC DAPPLE_VERSION="${PROJECT_VERSION}")
target_link_libraries(dapple_workflow
  PUBLIC dapple_checkpoints nlohmann_json::nlohmann_json
  PRIVATE yaml-cpp::yaml-cpp hdf5::hdf5_hl HDF5::HDF5 PNG::PNG TIFF::TIFF Freetype::Freetype
          VTK::IOXML VTK::IOXMLParser VTK::CommonDataModel VTK::CommonCore VTK::CommonMisc)

add_folder_library(app)
target_link_libraries(dapple_app PUBLIC dapple_workflow PRIVATE CLI11::CLI11)

if(DAPPLE_MPI AND MPI_CXX_FOUND)
  set_source_files_properties(app/ranks/mpi_transport.cpp PROPERTIES COMPILE_DEFINITIONS DAPPLE_HAS_MPI)
  target_link_libraries(dapple_app PRIVATE MPI::MPI_CXX)
endif()

add_executable(dapple app/main.cpp)
target_link_libraries(dapple PRIVATE dapple_app dapple_warnings)
if(DAPPLE_PYTHON)
  add_subdirectory(python)
else()
  include(cmake/install.cmake)
endif()

if(DAPPLE_BENCHMARKS)
  foreach(program time_setup time_subdomain)
    add_executable(${program} tools/${program}.cpp)
    target_link_libraries(${program} PRIVATE dapple_workflow dapple_warnings OpenCL::OpenCL)
  endforeach()
endif()

if(DAPPLE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

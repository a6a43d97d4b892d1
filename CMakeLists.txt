cmake_minimum_required(VERSION 3.25)
project(tf2onnx-cpp VERSION 0.1.0 LANGUAGES CXX)

option(TF2ONNX_BUILD_TESTS "Build the unit tests" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

find_package(absl REQUIRED CONFIG)
find_package(Protobuf REQUIRED CONFIG)
find_package(ONNX REQUIRED CONFIG)
find_package(CLI11 REQUIRED CONFIG)
find_package(spdlog REQUIRED CONFIG)
find_package(nlohmann_json REQUIRED CONFIG)
find_package(Snappy REQUIRED CONFIG)

# Without contraction, folded weights are the same bytes on every processor.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off)
add_link_options(LINKER:--as-needed)

option(TF2ONNX_SANITIZE "Build with ASan and UBSan, and build the fuzz targets; needs clang" OFF)
if(TF2ONNX_SANITIZE)
  include(tests/fuzz/sanitizers.cmake)
endif()

add_subdirectory(proto)
add_subdirectory(src)
if(TF2ONNX_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

include("${PROJECT_SOURCE_DIR}/cmake/folders.cmake")

add_library(tf2onnx STATIC)
add_library(tf2onnx::tf2onnx ALIAS tf2onnx)
target_include_directories(tf2onnx PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_compile_features(tf2onnx INTERFACE cxx_std_20)
set(abseil absl::cleanup absl::flat_hash_map absl::flat_hash_set absl::node_hash_map absl::strings
  absl::str_format)
target_link_libraries(tf2onnx PUBLIC absl::status absl::statusor PRIVATE ${abseil} Threads::Threads)

# What every folder is compiled with. It has a source only so that it can own the precompiled header.
file(CONFIGURE OUTPUT common.cc CONTENT "")
add_library(src_common OBJECT "${CMAKE_CURRENT_BINARY_DIR}/common.cc")
target_include_directories(src_common
  PUBLIC "${PROJECT_SOURCE_DIR}/include" "${CMAKE_CURRENT_SOURCE_DIR}" "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_definitions(src_common PUBLIC TF2ONNX_VERSION="${PROJECT_VERSION}")
target_link_libraries(src_common PUBLIC absl::statusor ${abseil})
target_precompile_headers(src_common PRIVATE
  <algorithm> <cmath> <functional> <map> <ranges> <set> <span>
  <absl/container/flat_hash_map.h> <absl/status/statusor.h> <absl/strings/str_format.h>
  <absl/strings/str_join.h> <absl/strings/str_split.h> <ir/graph.h> <ir/traversal.h>)

# In the order of docs/architecture.md: a folder links only to those before it.
foreach(stage base ir onnx_ops tf_ops tflite_ops keras_ops loader interface normalize handlers
              optimizer legalize emitter pipeline verify api cli)
  add_subdirectory(${stage})
endforeach()

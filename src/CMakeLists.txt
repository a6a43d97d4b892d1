# A folder's time stamp tells of new files. With CONFIGURE_DEPENDS, no build would be up to date.
file(GLOB_RECURSE sources "*.cc")
list(FILTER sources EXCLUDE REGEX "/cli/")
add_library(tf2onnx STATIC ${sources})
add_library(tf2onnx::tf2onnx ALIAS tf2onnx)
target_include_directories(tf2onnx
  PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
  PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}" "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_features(tf2onnx INTERFACE cxx_std_20)
target_compile_definitions(tf2onnx PRIVATE TF2ONNX_VERSION="${PROJECT_VERSION}")
target_link_libraries(tf2onnx
  PUBLIC absl::status absl::statusor
  PRIVATE tf2onnx_proto ONNX::onnx ONNX::onnx_proto absl::cleanup absl::cord absl::flat_hash_map
          absl::flat_hash_set absl::node_hash_map absl::strings absl::str_format Crc32c::crc32c flatbuffers::flatbuffers
          nlohmann_json::nlohmann_json Snappy::snappy miniz::miniz Threads::Threads)

# Parsing these takes nearly half of each file's time.
target_precompile_headers(tf2onnx PRIVATE
  <algorithm> <cmath> <functional> <map> <memory> <optional> <ranges> <span> <string> <variant>
  <vector> <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h>
  <absl/status/statusor.h> <absl/strings/str_cat.h> <absl/strings/str_format.h>
  <absl/strings/str_join.h> <absl/strings/str_split.h>)

# The loops that every weight goes through.
set_source_files_properties(
  legalize/float16/halved_tensor.cc legalize/onnx/magnitudes.cc onnx_ops/strided_copy.cc onnx_ops/tensor_math.cc
  PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3>" SKIP_PRECOMPILE_HEADERS ON)

# Each table becomes a string literal that a source file includes.
foreach(table tf_ops/op_defs.txt legalize/onnx/kernels.txt api/lowest_opsets.txt)
  cmake_path(GET table FILENAME name)
  file(READ "${table}" content)
  file(CONFIGURE OUTPUT "${name}.inc" CONTENT "R\"table(@content@)table\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${table}")
endforeach()

# So does the Python side of `verify`, which then needs nothing installed beside the binary.
set(python_folder "${PROJECT_SOURCE_DIR}/python")
file(GLOB_RECURSE python_sources RELATIVE "${python_folder}"
  "${python_folder}/*.py" "${python_folder}/*.html")
set(entries "")
foreach(name IN LISTS python_sources)
  file(READ "${python_folder}/${name}" content)
  string(APPEND entries "{\"${name}\", R\"source(${content})source\"},\n")
  cmake_path(GET name PARENT_PATH folder)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
    "${python_folder}/${name}" "${python_folder}/${folder}")
endforeach()
file(CONFIGURE OUTPUT python_sources.inc CONTENT "@entries@" @ONLY)

add_executable(tf2onnx-cpp
  cli/command_line.cc
  cli/completion.cc
  cli/console.cc
  cli/flags.cc
  cli/main.cc
  cli/progress_bar.cc
  cli/summaries.cc
  cli/verdicts.cc)
target_include_directories(tf2onnx-cpp PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(tf2onnx-cpp
  PRIVATE tf2onnx CLI11::CLI11 spdlog::spdlog absl::log_globals absl::str_format)
set_property(SOURCE cli/command_line.cc PROPERTY COMPILE_DEFINITIONS
  "TF2ONNX_LIBRARIES=\"ONNX ${ONNX_VERSION}, Protocol Buffers ${Protobuf_VERSION}, Abseil ${absl_VERSION}\"")
if(TF2ONNX_USE_MIMALLOC)
  target_sources(tf2onnx-cpp PRIVATE cli/allocator.cc)
  target_link_libraries(tf2onnx-cpp PRIVATE mimalloc)
endif()

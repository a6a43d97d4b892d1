# Each NAME_fuzzer.cc is a libFuzzer target, and the other files are what they share.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}")
file(GLOB fuzzers *_fuzzer.cc)
file(GLOB shared_sources *.cc)
list(REMOVE_ITEM shared_sources ${fuzzers})

add_library(fuzzing STATIC EXCLUDE_FROM_ALL ${shared_sources})
target_include_directories(fuzzing
  PUBLIC "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(fuzzing PUBLIC tf2onnx tf2onnx_proto Crc32c::crc32c absl::log_globals Snappy::snappy)
if(NOT TF2ONNX_SANITIZE)
  # Never built, but this way the linter learns their flags.
  target_sources(fuzzing PRIVATE ${fuzzers})
  return()
endif()

add_custom_target(fuzzers)
foreach(source ${fuzzers})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE fuzzing)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer LINKER:--wrap=mmap,--undefined=__wrap_mmap)
  add_dependencies(fuzzers ${name})
endforeach()
